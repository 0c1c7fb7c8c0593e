//! Whether the default model gets a global basis, and which.
//!
//! What it gains is far too small to see in the errors of held-out rows. So all of it is settled on averages of many
//! rows, whose noise is small: the kernel, by their evidence; and the gain, by the variances that the two models state,
//! with what the basis is seen to miss added to its own.

use rayon::prelude::*;

use crate::committee::Neighbours;
use crate::committee::global::{Global, MOST_CENTRES, Shape};
use crate::committee::partition::rows_in;
use crate::committee::rules::local::LocalRule;
use crate::committee::start::Sampler;
use crate::committee::training::{Limits, Trainer};
use crate::committee::tuning::LADDER;
use crate::error::if_factorable;
use crate::expert::Process;
use crate::kernel::{Family, Kernel, Leaf};
use crate::neighbours::{BLOCK_ROWS, RowIndex};
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Rows, Spread};

/// A basis is tried if targets vary among a large expert's rows by at most this multiple of their noise; or if that expert's
/// variance is at most this share of the noise's. Either way it is noise, and not the function, that holds it back.
const CALM: f64 = 1.3;
const SURE: f64 = 0.025;

/// The blocks that are looked at: to see how calm they are, to train the kernel, and to measure the misfit.
const GLANCED_BLOCKS: usize = 32;
const TRAINING_BLOCKS: usize = 1024;
const TESTED_BLOCKS: usize = 384;

/// Averages of this many rows hide detail that all rows will show, so the length-scales that they give are cut to this share.
const CAUTIOUS_FROM: usize = 256;
const CAUTION: f64 = 0.88;

/// The rows at which variances are compared, and those among which centres are picked.
const PROBES: usize = 32;
const CANDIDATES: usize = 2048;

/// Centres are added until the variance that they leave is this share of what the rows will.
const LEFT_OVER: f64 = 0.1;

/// Rows are averaged in runs just long enough to keep the sums within this many products, and this many runs.
const SUMS_BUDGET: (f64, f64) = (4e9, 65_536.0);

/// The basis is kept if its variance with its misfit is at most this multiple of the largest local expert's; even then it takes
/// a third off. So is one that is surer than that expert, which then mends any misfit.
const WORTHWHILE: f64 = 2.0;

/// The share of the function's variance that a small local expert may give away to the largest.
const ALLOWED_LOSS: f64 = 0.1;

/// Gives the [`sums`](Shape::sums) of all an index's rows, wherever they are held.
pub trait Summer: Fn(&Shape, &RowIndex) -> Result<Vec<f64>> + Sync {}

impl<F: Fn(&Shape, &RowIndex) -> Result<Vec<f64>> + Sync> Summer for F {}

/// The summer that reads every row itself.
pub(super) fn sum_here(monitor: &dyn Monitor) -> impl Summer {
    move |shape: &Shape, index: &RowIndex| {
        shape.sums(index.block_count(), |block| index.rows_of(block), monitor)
    }
}

/// The basis for the rows of `rule`, if one is worth having, and the size of local expert that it needs. `rough` is where
/// its kernel starts.
pub(super) fn choose(
    rule: LocalRule,
    rough: &Leaf,
    sum: &dyn Summer,
    monitor: &dyn Monitor,
) -> Result<Option<(Global, usize)>> {
    let index = rule.index;
    if rough.columns.is_empty() {
        return Ok(None);
    }
    let probes = spread_rows(index, PROBES)?;
    let latent = |count: usize| {
        let variance = |i: usize| {
            Ok(rule.estimate(probes.inputs(i), Neighbours::fixed(count), &[], monitor)?.local.latent_variance)
        };
        Ok(Spread::of(
            (0..probes.len()).into_par_iter().map(variance).collect::<Result<Vec<_>>>()?.into_iter(),
        )
        .mean)
    };
    let noise = Spread::of((0..probes.len()).map(|i| rule.process.noise(&probes, i) / probes.pool(i).0)).mean
        + latent(LADDER[1])?;
    let [smaller @ .., largest] = LADDER;
    let least = latent(largest)?;
    if least > SURE * noise && scatter(index)? > CALM * noise {
        return Ok(None);
    }
    let attempt = || {
        let shape = lay_out(
            index,
            train(index, rough, rule.process.noise_variance, monitor)?,
            rule.process.noise_variance,
            monitor,
        )?;
        let sums = sum(&shape, index)?;
        let mut global = Global::new(shape, sums);
        let stated = global.posterior(monitor)?.predict(&probes.points(), monitor)?;
        let stated = Spread::of(stated.iter().map(|moments| moments.latent_variance)).mean;
        global.shape.misfit =
            if stated < WORTHWHILE * least { misfit(&global, index, stated / noise, monitor)? } else { 0.0 };

        Ok((global, stated))
    };
    let worthwhile = |(global, stated): &(Global, f64)| {
        stated + global.shape.misfit < WORTHWHILE * least || *stated < least
    };
    let Some((global, stated)) = if_factorable(attempt())?.filter(worthwhile) else { return Ok(None) };
    // Only the misfit is left for a local expert to mend.
    let left = |local: f64| stated + global.shape.misfit * local / (global.shape.misfit + local);

    for count in smaller {
        if left(latent(count)?) <= (1.0 + ALLOWED_LOSS) * left(least) {
            return Ok(Some((global, count)));
        }
    }
    Ok(Some((global, largest)))
}

/// At most `count` of the numbers below `end`, evenly apart.
fn spread(end: usize, count: usize) -> impl IndexedParallelIterator<Item = usize> {
    let count = count.min(end);
    (0..count).into_par_iter().map(move |k| (2 * k + 1) * end / (2 * count))
}

fn spread_rows(index: &RowIndex, count: usize) -> Result<Rows> {
    index.gather(&spread(index.len(), count).map(|row| row as u32).collect::<Vec<_>>())
}

/// The variance of the targets within half a block.
fn scatter(index: &RowIndex) -> Result<f64> {
    let variance = |block: usize| {
        index
            .rows_of(block)
            .map(|rows| Spread::of((0..rows.len().min(BLOCK_ROWS / 2)).map(|i| rows.target(i))).sd.powi(2))
    };
    Ok(Spread::of(
        spread(index.block_count(), GLANCED_BLOCKS).map(variance).collect::<Result<Vec<_>>>()?.into_iter(),
    )
    .mean)
}

/// The precision-weighted average of each `run` of `rows`, as rows of known noise. Where the function bends, its average is not its
/// value at the average place. That error counts as noise, by what the `rough` kernel expects of it.
fn averages(rows: &Rows, run: usize, noise: f64, rough: &Leaf) -> Vec<f64> {
    let mut values = Vec::new();
    for members in rows.positions().chunks(run) {
        let (first, mut sums, mut total) = (rows.row(members[0] as usize), vec![0.0; rows.dims() + 1], 0.0);
        for i in members.iter().map(|&i| i as usize) {
            let weight = rows.pool(i).0 / (noise + rows.known_noise(i));
            sums.iter_mut()
                .zip(rows.row(i).iter().zip(first))
                .for_each(|(sum, (x, first))| *sum += weight * (x - first));
            total += weight;
        }
        let extent = |d: usize| {
            (Spread::of(members.iter().map(|&i| rows.inputs(i as usize)[d])).sd / rough.length_scale(d))
                .powi(2)
        };
        let bend = rough.variance * (0..rows.dims()).map(extent).sum::<f64>().powi(2);
        values.extend(
            sums.iter().zip(first).map(|(sum, first)| first + sum / total).chain([1.0 / total + bend]),
        );
    }
    values
}

/// The likeliest leaf for averages of two sizes.
fn train(index: &RowIndex, rough: &Leaf, noise: f64, monitor: &dyn Monitor) -> Result<Leaf> {
    let (dims, longest) = (rough.columns.len(), (index.len() / 1024).next_power_of_two().min(BLOCK_ROWS));
    let both = |block: usize| {
        index
            .rows_of(block)
            .map(|rows| [longest, longest.div_ceil(16)].map(|run| averages(&rows, run, noise, rough)).into())
    };
    let (coarse, fine): (Vec<Vec<f64>>, Vec<Vec<f64>>) = spread(index.block_count(), TRAINING_BLOCKS)
        .map(both)
        .collect::<Result<Vec<(_, _)>>>()?
        .into_iter()
        .unzip();
    let [coarse, fine] = [coarse, fine].map(|blocks| Rows::new(dims, true, blocks.concat()));
    let start = |family| Process {
        kernel: Kernel::sum(vec![Leaf { family, ..rough.clone() }]),
        noise_variance: 0.03 * coarse.known_noise(0),
    };
    let mut modules = Sampler::new(&coarse, 0).at_all_scales(&start(Family::Se), 256, 4);
    let finer = Sampler::new(&fine, 0).at_all_scales(&start(Family::Se), 256, 3);
    modules.extend(
        finer.into_iter().map(|module| module.into_iter().map(|row| row + coarse.len() as u32).collect()),
    );

    let (rows, limits) = (coarse.joined(&fine), Limits::around(&start(Family::Se)));
    let trainer = Trainer { rows: &rows, limits: &limits, prior: None, stage: None, monitor };
    let budget = Budget { evaluations: 14, tolerance: 1e-4 * rows_in(&modules) as f64 };
    let families = [Family::Se, Family::Matern52, Family::Matern32].into_par_iter();
    let trained: Vec<_> =
        families.map(|family| trainer.train(&start(family), &modules, budget)).collect::<Result<_>>()?;
    let best = trained.iter().max_by(|a, b| a.objective.total_cmp(&b.objective));
    let mut leaf = best.map_or(rough, |best| &best.process.kernel.leaves()[0]).clone();
    if longest >= CAUTIOUS_FROM {
        leaf.length_scales.iter_mut().for_each(|scale| *scale *= CAUTION);
    }
    Ok(leaf)
}

/// As many centres as the rows can tell apart. Each adds about noise/rows to the variance.
fn lay_out(index: &RowIndex, leaf: Leaf, noise_variance: f64, monitor: &dyn Monitor) -> Result<Shape> {
    let (candidates, len) = (spread_rows(index, CANDIDATES)?, index.len() as f64);
    let (points, most) = (candidates.points(), MOST_CENTRES.min(index.len() / 16));
    let wanted = |size: usize, left: f64| {
        size < most
            && left > (LEFT_OVER * noise_variance * size as f64 / len / leaf.variance).clamp(1e-9, 0.5)
    };
    let (places, _) = Kernel::sum(vec![leaf.clone()]).pivots(points[0], &points, wanted, monitor)?;
    let runs = (SUMS_BUDGET.0 / (places.len() as f64).powi(2)).min(SUMS_BUDGET.1);
    let Leaf { family, variance, length_scales, .. } = leaf;
    Ok(Shape {
        family,
        variance,
        length_scales,
        centres: places.iter().flat_map(|&place| points[place]).copied().collect(),
        noise_variance,
        run: ((len / runs) as usize).next_power_of_two().min(BLOCK_ROWS),
        misfit: 0.0,
    })
}

/// By how much the averages of runs of residuals vary more than their rows' own scatter explains, by over two standard errors, at the
/// length where that is most. The basis has taken `leverage` of each row's noise.
fn misfit(global: &Global, index: &RowIndex, leverage: f64, monitor: &dyn Monitor) -> Result<f64> {
    let posterior = global.posterior(monitor)?;
    let residuals = |block: usize| {
        let rows = index.rows_of(block)?;
        Ok(posterior
            .means(&rows.points(), monitor)?
            .iter()
            .enumerate()
            .map(|(i, mean)| rows.target(i) - mean)
            .collect::<Vec<_>>())
    };
    let blocks: Vec<Vec<f64>> =
        spread(index.block_count(), TESTED_BLOCKS).map(residuals).collect::<Result<_>>()?;
    let excess = |run: usize| {
        let (kept, runs) =
            ((1.0 - leverage * run as f64).max(0.5), blocks.iter().flat_map(|block| block.chunks_exact(run)));
        let each = runs
            .map(|run| Spread::of(run.iter().copied()))
            .map(|own| own.mean.powi(2) / kept - own.sd.powi(2) / (run - 1) as f64);
        let all = Spread::of(each.clone());
        all.mean - 2.0 * all.sd / (each.count().max(1) as f64).sqrt()
    };
    Ok([32, 256].map(excess).into_iter().fold(0.0, f64::max))
}
