//! The default model for a table that is spread over many processes. Whoever moves the data calls these steps:
//!
//! 1. [`Blueprint::draft`] fits a sample, which settles the encoding, the mean function and the regions.
//! 2. [`Blueprint::route`] encodes each part of the table, and says which region each row is in.
//! 3. [`Blueprint::write_shard`] sorts one region's rows into an index, in a folder that all processes share.
//! 4. [`Blueprint::finish`] trains and calibrates on rows that it reads from there, has [`sums`] called on each shard if
//!    it wants a global basis, and writes the manifest.
//!
//! Each step depends on its arguments alone, and may be run again. The shards together are one index, so a query meets its
//! nearest rows whichever shards they are in.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use witena_core::committee::Shape;
use witena_core::neighbours::{BLOCK_ROWS, BlockSource, LEAF_ROWS, Regions, RowIndex, tree_order};
use witena_core::{Extras, Rows, auto};

use crate::encoding::queries::Queries;
use crate::encoding::training::log_jacobian;
use crate::file::save::{failure, save};
use crate::file::shards::{Folder, MODEST_MEMORY, Shard};
use crate::model::Engine;
use crate::settings::{check_count, refuse};
use crate::{Bundle, Error, Method, Model, Monitor, Notice, Result, Settings, Spread, Table};

/// The rows that [`Blueprint::draft`] should be given, or all if there are fewer.
pub const SAMPLE_ROWS: usize = 1 << 16;

/// The rows in a shard, unless another number is asked for.
pub const SHARD_ROWS: usize = 1 << 18;

/// A region must have this many of the sample's rows for its size to be known well enough.
const LEAST_SAMPLED: usize = 8;

/// After its features, a routed row has its residual, its known noise, its target, its row in the table, and an input in
/// which it has a level that the sample lacks, or −1.
const ROUTED: usize = 5;

/// A draft's own experts only price gaps. Fixing their size spares it a global basis and the search for that size.
const DRAFT_NEIGHBOURS: usize = 64;

/// What every process must know to encode and place rows alike.
#[derive(Debug)]
pub struct Blueprint {
    /// The fit to the sample.
    pilot: Bundle,
    layout: Layout,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Layout {
    regions: Regions,
    region_count: usize,
    table_rows: u64,
    /// Whether the sample is all of the table.
    whole: bool,
    keep_outliers: bool,
    /// The size of the experts, if the user fixed it.
    neighbours: Option<usize>,
    extras: Extras,
}

/// What became of one region's rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    region: usize,
    shard: Option<Shard>,
    /// The inputs with levels that the sample lacks.
    unsampled: BTreeSet<usize>,
    boxes: Vec<f64>,
    /// The rows that did not fill a block. Those of all regions make the last shard.
    rest: Vec<f64>,
    observations: usize,
    target: Spread,
    log_jacobian: f64,
    outliers: Vec<u64>,
}

/// A request for one shard's part of a global basis's sums.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    folder: Folder,
    shape: Shape,
}

/// Does a `task`. The results of all are to be added, number by number, in a fixed order.
pub fn sums(task: &Task, monitor: &dyn Monitor) -> Result<Vec<f64>> {
    Ok(task.shape.sums(task.folder.blocks(), |block| task.folder.read(block), monitor)?)
}

impl Blueprint {
    /// Starts a fit to a table of `table_rows` rows, from a random `sample` of them, which stand at `places` from 0.
    pub fn draft(
        (sample, places): (&Table, &[u64]),
        table_rows: u64,
        settings: &Settings,
        shard_rows: usize,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        check_count("number of rows in a shard", Some(shard_rows))?;
        if settings.effective_method() != Method::Auto {
            return refuse(
                "a cluster fits the default model, which takes no kernel, noise variance, partition or rule"
                    .into(),
            );
        }
        if places.len() != sample.rows() {
            return refuse("each row of the sample needs its place in the table".into());
        }
        if table_rows > u64::from(u32::MAX) {
            return Err(Error::TooLarge(format!(
                "a model has at most {} rows, and the table has {table_rows}",
                u32::MAX
            )));
        }
        let whole = sample.rows() as u64 == table_rows;
        let neighbours = settings.neighbours.or((!whole).then_some(DRAFT_NEIGHBOURS));
        let mut pilot = crate::fit_with(sample, &Settings { neighbours, ..settings.clone() }, monitor)
            .map_err(|error| renumbered(error, places))?;
        pilot
            .sample
            .witnesses
            .iter_mut()
            .for_each(|witness| witness.row = places[witness.row as usize - 1] + 1);
        // Only the sample's rows have had a say in the curves.
        pilot
            .summary
            .trend
            .curves
            .iter_mut()
            .for_each(|curves| curves.leverage *= sample.rows() as f64 / table_rows as f64);
        let index = index_of(&pilot)?;
        let (rows, region_count) = (
            index.all_rows()?,
            (table_rows as usize).div_ceil(shard_rows).min(index.len().div_ceil(LEAST_SAMPLED)),
        );
        let (regions, extras) = (
            Regions::new(&rows, index.metric(), region_count),
            Extras { known_noise: true, ..rows.extras() },
        );
        let layout = Layout {
            regions,
            region_count,
            table_rows,
            whole,
            neighbours: settings.neighbours,
            keep_outliers: settings.keep_outliers,
            extras,
        };
        Ok(Self { pilot: pilot.into(), layout })
    }

    /// What [`from_bytes`](Self::from_bytes) takes.
    pub fn to_bytes(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        Ok((
            self.pilot.to_bytes()?,
            serde_json::to_vec(&self.layout).map_err(|cause| Error::ModelFile(cause.to_string()))?,
        ))
    }

    /// The blueprint that gave these bytes.
    pub fn from_bytes(pilot: Vec<u8>, layout: &[u8]) -> Result<Self> {
        Ok(Self {
            pilot: Bundle::from_bytes(pilot)?,
            layout: serde_json::from_slice(layout).map_err(|cause| Error::ModelFile(cause.to_string()))?,
        })
    }

    /// The number of regions.
    pub fn regions(&self) -> usize {
        self.layout.region_count
    }

    /// The numbers in a routed row.
    pub fn width(&self) -> usize {
        self.pilot[0].summary.features().len() + ROUTED
    }

    /// Those rows of a `part` of the table that have a target, one after another, and the region of each.
    /// `rows_before` come before the part.
    pub fn route(
        &self,
        part: Table,
        rows_before: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<f64>, Vec<u32>)> {
        let (pilot, part) = (&self.pilot[0], part.part_of(rows_before, self.layout.table_rows));
        let (kept, targets, _) = pilot.known_targets(&part)?;
        let queries = Queries::read(pilot, &part)?.only(&kept);
        let rows = pilot.rows_to_add(&queries, &targets, &pilot.given_noise(&queries, &targets)?, monitor)?;
        let mut values = Vec::with_capacity(rows.len() * self.width());
        for (i, point) in rows.points().into_iter().enumerate() {
            let (residual, row) =
                (pilot.summary.trend.residual(point, rows.target(i)), rows_before + u64::from(kept[i]) + 1);
            // Rows take turns among such inputs, so that none is always hidden behind another.
            let unseen: Vec<usize> = queries.unseen(i).collect();
            let unsampled =
                unseen.get(row as usize % unseen.len().max(1)).map_or(-1.0, |&input| input as f64);
            let rest: [f64; ROUTED] = [residual, rows.known_noise(i), targets[i], row as f64, unsampled];
            values.extend(point.iter().chain(&rest));
        }
        Ok((values, rows.points().into_iter().map(|point| self.layout.regions.of(point) as u32).collect()))
    }

    /// Writes the shard of one `region`, given all its `routed` rows in any order. There must be some.
    pub fn write_shard(&self, folder: &Path, region: usize, routed: &[f64]) -> Result<Receipt> {
        let (pilot, dims) = (&self.pilot[0], self.width() - ROUTED);
        let mut routed: Vec<&[f64]> = routed.chunks_exact(self.width()).collect();
        routed.sort_unstable_by_key(|row| row[dims + 3] as u64);
        if routed.is_empty() {
            return Err(Error::Data("a shard needs a row".into()));
        }
        let as_rows = |routed: &[&[f64]]| {
            Rows::new(dims, true, routed.iter().flat_map(|row| &row[..dims + 2]).copied().collect())
        };
        let suspects =
            if self.layout.keep_outliers { Vec::new() } else { auto::outliers::find(&as_rows(&routed)) };
        // A level that the sample lacks may be far from the others.
        let known = suspects.iter().map(|&i| routed[i as usize]).filter(|row| row[dims + 4] < 0.0);
        let outliers: Vec<u64> = known.map(|row| row[dims + 3] as u64).collect();
        routed.retain(|row| outliers.binary_search(&(row[dims + 3] as u64)).is_err());

        let rows = if self.layout.extras.pooled { as_rows(&routed).pools() } else { as_rows(&routed) };
        let order = tree_order(&rows, index_of(pilot)?.metric(), LEAF_ROWS);
        let (whole, rest) = order.split_at(order.len() / BLOCK_ROWS * BLOCK_ROWS);
        let (shard, boxes) = write(folder, region, &rows, whole)?;
        let (transform, targets): (_, Vec<f64>) =
            (pilot.summary.transform, routed.iter().map(|row| row[dims + 2]).collect());
        Ok(Receipt {
            region,
            shard,
            unsampled: routed
                .iter()
                .map(|row| row[dims + 4])
                .filter(|&input| input >= 0.0)
                .map(|input| input as usize)
                .collect(),
            boxes,
            rest: rows.select(rest).values().into(),
            observations: routed.len(),
            target: Spread::of(targets.iter().map(|&value| transform.undo(value))),
            log_jacobian: log_jacobian(transform, &targets),
            outliers,
        })
    }

    /// Finishes the model in `folder`, given the `receipts` of all regions that have rows. `sum` adds up the [`sums`] of some
    /// tasks. Any model that the folder held stays whole until this one is. If the sample was all of the table, its fit is the
    /// model, in no shards.
    pub fn finish(
        &self,
        folder: &Path,
        mut receipts: Vec<Receipt>,
        sum: impl Fn(Vec<Task>) -> Option<Vec<f64>> + Sync,
        monitor: &dyn Monitor,
    ) -> Result<Model> {
        let (pilot, dims, extras) = (&self.pilot[0], self.width() - ROUTED, self.layout.extras);
        if self.layout.whole {
            std::fs::create_dir_all(folder).map_err(failure(folder))?;
            return save(&self.pilot, folder, true, monitor).and_then(|()| Model::load(folder));
        }
        let metric = index_of(pilot)?.metric();
        receipts.sort_by_key(|receipt| receipt.region);
        let rest = Rows::with_extras(
            dims,
            extras,
            receipts.iter().flat_map(|receipt| &receipt.rest).copied().collect(),
        );
        let (last, last_boxes) = write(folder, self.regions(), &rest, &tree_order(&rest, metric, LEAF_ROWS))?;
        let shards = Folder::new(
            folder,
            receipts.iter().filter_map(|receipt| receipt.shard).chain(last).collect(),
            dims,
            extras,
        );
        let index = shards.index(
            metric.into(),
            receipts.iter().flat_map(|receipt| &receipt.boxes).copied().chain(last_boxes).collect(),
            MODEST_MEMORY,
        );
        shards.check(index.len()).map_err(|cause| {
            Error::ModelFile(format!("{}: {cause}; every worker must share this folder", folder.display()))
        })?;

        let sum = |shape: &Shape, _: &RowIndex| {
            let tasks =
                shards.shards.iter().map(|&shard| Task { folder: shards.only(shard), shape: shape.clone() });
            sum(tasks.collect())
                .filter(|sums| sums.len() == (shape.size() + 1).pow(2))
                .ok_or(witena_core::Error::Interrupted)
        };
        let mut summary = pilot.summary.clone();
        let given =
            summary.procedure.as_mut().and_then(|procedure| procedure.given.as_mut()).ok_or_else(no_rows)?;
        given.neighbours = self.layout.neighbours;
        let plan = auto::Plan {
            module_size: given.module_size,
            neighbours: given.neighbours,
            start: None,
            effort: given.effort,
            seed: pilot.summary.seed,
        };
        let fitted = auto::fit_stored(index, &plan, &sum, monitor)?;

        let (mut sample, index) = (pilot.sample.clone(), fitted.committee.index());

        let places = index.rows_at(&pilot.rows_of(&sample.witnesses).points())?;
        let placed = std::mem::take(&mut sample.witnesses).into_iter().zip(places);
        sample.witnesses = placed
            .filter_map(|(witness, place)| Some(crate::sample::Witness { position: place?, ..witness }))
            .collect();
        sample.table_rows = self.layout.table_rows;

        self.tally(&receipts, &mut summary);
        summary.account = fitted.account;
        let engine = Engine::Committee(fitted.committee.into());
        let mut model = Model {
            summary,
            known_noise: pilot.known_noise.clone(),
            engine,
            sample,
            folder: Some(shards),
            format_version: pilot.format_version,
        };
        // The pilot has said which inputs matter.
        let none = Rows::new(0, false, Vec::new());
        model.appraise(&none, &none, monitor)?;
        // Opened anew, it may keep more of its blocks than the fit did.
        model.save_with(folder, monitor).and_then(|()| Model::load(folder))
    }

    /// Puts the counts of the whole table in place of the sample's.
    fn tally(&self, receipts: &[Receipt], summary: &mut crate::Summary) {
        (summary.rows, summary.log_jacobian) = (0, receipts.iter().map(|receipt| receipt.log_jacobian).sum());
        for receipt in receipts {
            summary.rows += receipt.observations;
            summary.target_spread = summary
                .target_spread
                .merged(receipt.target, receipt.observations as f64 / summary.rows as f64);
        }
        let mut outliers: Vec<u64> = receipts.iter().flat_map(|receipt| &receipt.outliers).copied().collect();
        outliers.sort_unstable();
        let rows = (self.layout.table_rows as usize).saturating_sub(summary.rows + outliers.len());
        summary.notices.retain(|notice| {
            !matches!(notice, Notice::Outliers(_) | Notice::NoTarget { .. } | Notice::TotalsRow(_))
        });
        summary.notices.extend((rows > 0).then(|| Notice::NoTarget { column: summary.target.clone(), rows }));
        summary.notices.extend((!outliers.is_empty()).then_some(Notice::Outliers(outliers)));
        let unsampled = |d: &usize| receipts.iter().any(|receipt| receipt.unsampled.contains(d));
        let unsampled = (0..summary.inputs.len()).filter(unsampled).map(|d| summary.inputs[d].name.clone());
        summary.notices.extend(unsampled.map(Notice::UnsampledLevel));
    }
}

fn index_of(pilot: &Model) -> Result<&RowIndex> {
    pilot.committee().map(|committee| committee.index()).ok_or_else(no_rows)
}

fn no_rows() -> Error {
    Error::ModelFile("the blueprint has no rows".into())
}

/// Writes the `rows` at `positions`, if there are any, as a shard. Also returns its blocks' boxes.
fn write(folder: &Path, number: usize, rows: &Rows, positions: &[u32]) -> Result<(Option<Shard>, Vec<f64>)> {
    std::fs::create_dir_all(folder).map_err(failure(folder))?;
    let shard =
        (!positions.is_empty()).then(|| Shard::write(folder, number, &rows.select(positions))).transpose()?;
    Ok((shard, positions.chunks(BLOCK_ROWS).flat_map(|block| rows.select(block).bounding_box()).collect()))
}

/// An `error` in a sample, with its row as the table counts it.
fn renumbered(mut error: Error, places: &[u64]) -> Error {
    if let Error::Table(crate::TableError::Cell { place, .. }) = &mut error {
        place.row = places[place.row as usize - 1] + 1;
    }
    error
}
