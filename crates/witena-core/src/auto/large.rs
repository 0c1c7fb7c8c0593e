//! The default model for very many rows. They are sorted into an index once, and the kernel is found on a sketch of that.

use super::search::Search;
use super::{Plan, Summer, global, with_best_search};
use crate::committee::Fitted;
use crate::committee::exam::Exam;
use crate::committee::sites::{Repeats, Sites};

use crate::neighbours::{BLOCK_ROWS, LEAF_ROWS, RowIndex};
use crate::numerics::random::{Purpose, sample_below, stream};
use crate::trend::{Curves, Trend};
use crate::{Monitor, Result, Rows};

/// A sketch has this many patches of this many rows, which show the short range as densely as the table does.
const PATCHES: (usize, usize) = (24, 4096);

/// For the long range they are joined by a row from each leaf of up to this many blocks.
const THINNED_BLOCKS: usize = 1024;

/// The random rows that settle the curves, the axes, and the metric by which all are sorted.
const GLANCED_ROWS: usize = 1 << 16;

/// [`fit`](super::fit), which leaves only a random sample in `rows` so that they are not held twice.
pub(super) fn fit(rows: &mut Rows, trend: &mut Trend, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    let drawn = sample_below(&mut stream(plan.seed, Purpose::Pilot), rows.len(), GLANCED_ROWS);
    let mut sample = rows.select(&drawn.into_iter().map(|row| row as u32).collect::<Vec<_>>());
    let (curves, train) =
        (|_: &Rows| Curves::fit(rows, plan.seed, monitor), |search: Search| Ok(search.train(plan, true)?.0));
    let (pilot, curves) = with_best_search(&sample, plan, curves, train, monitor)?;
    (trend.curves, trend.axes) = (curves, pilot.axes);
    [&mut *rows, &mut sample].into_iter().for_each(|rows| trend.prepare(rows));
    let all = std::mem::replace(rows, sample);
    let (index, positions) = match Sites::new(&all, Repeats::PooledWithoutCopies).pooled {
        None => RowIndex::consume(all, pilot.metric),
        Some((pools, pool_of)) => {
            drop(all);
            let (index, positions) = RowIndex::consume(pools, pilot.metric);
            (index, pool_of.into_iter().map(|pool| positions[pool as usize]).collect())
        }
    };
    Ok(Fitted { positions, ..fit_stored(index, plan, &global::sum_here(monitor), monitor)? })
}

/// Fits the default model to the two or more rows of `index`, from which the trend was subtracted, and which need not fit in
/// memory. The [positions](Fitted::positions) are left empty.
pub fn fit_stored(index: RowIndex, plan: &Plan, sum: &dyn Summer, monitor: &dyn Monitor) -> Result<Fitted> {
    let (kernels, ..) =
        Search::start(&Sites::new(&sketch(&index, plan.seed)?, Repeats::Kept), None, plan, monitor)?
            .train(plan, false)?;
    let index = index.reweighted(kernels.metric.clone());
    let exam = Exam::of_index(&index, kernels.recipe.tuning.exam_rows, plan.seed)?;
    kernels.settle(index, &exam, plan, sum, monitor)
}

fn sketch(index: &RowIndex, seed: u64) -> Result<Rows> {
    let blocks = (0..index.block_count()).step_by(index.block_count().div_ceil(THINNED_BLOCKS));
    let step = if index.len() <= PATCHES.0 * PATCHES.1 { 1 } else { LEAF_ROWS };
    let thinned = blocks
        .flat_map(|block| (block * BLOCK_ROWS..index.len().min((block + 1) * BLOCK_ROWS)).step_by(step));
    let mut positions: Vec<u32> = thinned.map(|row| row as u32).collect();
    let centres = sample_below(&mut stream(seed, Purpose::Pilot), index.len(), PATCHES.0);
    let patch =
        |&centre: &usize| index.nearest(index.select([centre as u32].into_iter())?.inputs(0), PATCHES.1, &[]);
    positions.extend(index.visit(&centres, |&centre| centre as u32, patch)?.concat());
    positions.sort_unstable();
    positions.dedup();
    index.gather(&positions)
}
