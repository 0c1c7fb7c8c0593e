//! A full metric for each scale of the kernel, so that it can follow directions that mix the inputs.
//!
//! Each leaf's coordinates are z = u B, for standardised inputs u. B starts diagonal, and takes natural-gradient steps on a
//! few fresh modules at a time. The curvature is the spread of the modules' gradients, as a Kronecker product of its two
//! sides. Any two metrics are diagonal on some common axes, so a round ends in such [`Axes`] and an ordinary kernel on them.
//! Rounds go on while modules that no step has seen gain by them.

use faer::{Mat, Scale};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::effort::Climb;
use crate::committee::partition::rows_in;
use crate::committee::start::Sampler;
use crate::committee::training::summed_log_evidence;
use crate::error::if_factorable;
use crate::expert::Process;
use crate::features::Axes;
use crate::kernel::{Kernel, Leaf};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{eigen, product};
use crate::numerics::random::{Purpose, stream};
use crate::{Monitor, Result, Rows, Spread, Stage};

/// With fewer rows, too few modules are left to train on once some are held out.
const LEAST_ROWS: usize = 2000;
const MOST_INPUTS: usize = 100;

const MODULES_PER_STEP: usize = 8;

/// Nats per held-out row that the first round must gain. Under that, a length-scale per input is kept.
const WORTH_AXES: f64 = 0.005;

/// The prior sd of an entry of E in one round, which damps the steps, and the most that it moves in one.
const PRIOR_SD: f64 = 0.2;
const LONGEST_STEP: f64 = 0.3;

/// The share of a Newton step that is taken at first, and the steps after which it is half of that.
const FIRST_RATE: f64 = 0.6;
const HALVING_STEPS: f64 = 4.0;

/// The share of the curvature's sums that each step keeps.
const MEMORY: f64 = 0.8;

/// What was learned.
pub(super) struct Metric {
    pub axes: Axes,
    /// The process on those axes.
    pub process: Process,
    /// How many of its entries the rows have decided.
    pub effective_parameters: f64,
}

/// The metric for `rows`, from a trained sum of one or two leaves, if it is better than that.
pub(super) fn learn(
    rows: &Rows,
    start: &Process,
    plan: Climb,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Option<Metric>> {
    let (rounds, size) = (plan.rounds, plan.module_size);
    if rows.len() < LEAST_ROWS || !(2..=MOST_INPUTS).contains(&rows.dims()) {
        return Ok(None);
    }
    let held = Sampler::new(rows, seed).at_all_scales(start, size, (rows.len() / size / 8).clamp(1, 12));
    let mut free = vec![true; rows.len()];
    held.iter().flatten().for_each(|&row| free[row as usize] = false);
    let free: Vec<u32> = (0..rows.len() as u32).filter(|&row| free[row as usize]).collect();
    let score = |process: &Process, rows: &Rows| {
        Ok(if_factorable(summed_log_evidence(process, rows, &held, monitor))?
            .map(|sum| sum / rows_in(&held) as f64))
    };

    let (mut turned, mut best, mut found): (_, _, Option<Metric>) = (rows.clone(), score(start, rows)?, None);
    let mut misses = 0;
    for round in 0..rounds {
        monitor.progress(Stage::Training, round, 2 * rounds);
        let process = found.as_ref().map_or(start, |found| &found.process);
        let Some(next) = if_factorable(climb(
            &turned.select(&free),
            process,
            plan,
            seed.wrapping_add(round as u64 + 1),
            monitor,
        ))?
        else {
            break;
        };
        let mut tried = turned.clone();
        next.axes.apply_to(&mut tried);
        let (before, after) = (best, score(&next.process, &tried)?);
        let gain = after.zip(before).map_or(f64::NEG_INFINITY, |(after, before)| after - before);

        if gain > 0.0 && (found.is_some() || gain > WORTH_AXES) {
            let axes = found.map_or(next.axes.clone(), |found| found.axes.then(&next.axes));
            (turned, best, found) = (tried, after, Some(Metric { axes, ..next }));
        }
        misses += usize::from(gain.is_nan() || gain < plan.least_gain);
        if misses > plan.second_tries || found.is_none() {
            break;
        }
    }
    Ok(found)
}

/// One leaf's B = diag(start) + diag(reach) E, and the sums from which E's curvature follows.
struct Map {
    matrix: Mat<f64>,
    reach: Vec<f64>,
    /// Σ G Gᵀ and Σ GᵀG over the gradients G in E, each less its step's average.
    sides: [Mat<f64>; 2],
}

impl Map {
    fn new(leaf: &Leaf, inputs: &[Spread]) -> Self {
        let (dims, start): (_, Vec<f64>) = (
            inputs.len(),
            inputs.iter().enumerate().map(|(k, input)| input.scale() / leaf.length_scale(k)).collect(),
        );
        // An input that matters little by itself may still matter in a mixture, but is slower to be believed.
        let strongest = start.iter().copied().fold(0.0, f64::max);
        Self {
            matrix: Mat::from_fn(dims, dims, |i, j| if i == j { start[i] } else { 0.0 }),
            reach: start.iter().map(|own| (strongest * own).sqrt()).collect(),
            sides: [Mat::zeros(dims, dims), Mat::zeros(dims, dims)],
        }
    }

    /// Moves by `rate` of a damped Newton step for the modules' `gradients` in B. `seen` is the weight of the sums with those.
    /// Returns the effective parameters.
    fn step(&mut self, gradients: Vec<&Mat<f64>>, (rate, damping): (f64, f64), seen: f64) -> Result<f64> {
        let dims = self.reach.len();
        let gradients: Vec<_> = gradients
            .into_iter()
            .map(|gradient| Mat::from_fn(dims, dims, |i, j| self.reach[i] * gradient[(i, j)]))
            .collect();
        let average =
            gradients.iter().fold(Mat::zeros(dims, dims), |sum, own| sum + own) / gradients.len() as f64;
        self.sides.iter_mut().for_each(|side| *side *= Scale(MEMORY));
        for own in gradients.iter().map(|own| own - &average) {
            self.sides[0] += product(own.as_ref(), own.transpose());
            self.sides[1] += product(own.transpose(), own.as_ref());
        }
        let ((left, rows), (right, columns)) =
            (eigen(self.sides[0].as_ref())?, eigen(self.sides[1].as_ref())?);
        let (total, mut decided) = (seen * left.sum().max(f64::MIN_POSITIVE), 0.0);
        let mut step = product(product(rows.transpose(), average.as_ref()).as_ref(), columns.as_ref());
        for (i, j) in (0..dims).flat_map(|i| (0..dims).map(move |j| (i, j))) {
            let curvature = (left[i] * right[j] / total).max(0.0);
            step[(i, j)] *= rate / (curvature + damping);
            decided += curvature / (curvature + damping);
        }
        let step = product(product(rows.as_ref(), step.as_ref()).as_ref(), columns.transpose());
        let shrink = (LONGEST_STEP / step.norm_max()).min(1.0);
        self.matrix += Mat::from_fn(dims, dims, |i, j| shrink * self.reach[i] * step[(i, j)]);
        Ok(decided)
    }
}

/// One round.
fn climb(rows: &Rows, start: &Process, plan: Climb, seed: u64, monitor: &dyn Monitor) -> Result<Metric> {
    let (steps, dims, mut sampler) = (plan.steps, rows.dims(), Sampler::new(rows, seed));
    let mut modules = sampler.at_all_scales(start, plan.module_size, steps * MODULES_PER_STEP * 2 / 3);
    modules.shuffle(&mut stream(seed, Purpose::Shuffle));
    let (inputs, damping) = (sampler.inputs, 1.0 / (modules.len() as f64 * PRIOR_SD.powi(2)));
    let mut maps: Vec<Map> = start.kernel.leaves().iter().map(|leaf| Map::new(leaf, &inputs)).collect();
    let own_columns = |(number, leaf): (usize, &Leaf)| Leaf {
        columns: (number * dims..(number + 1) * dims).collect(),
        length_scales: vec![1.0],
        ..leaf.clone()
    };
    let mut leaves: Vec<Leaf> = start.kernel.leaves().iter().enumerate().map(own_columns).collect();
    let (mut noise_variance, mut spreads, mut seen, mut decided) =
        (start.noise_variance, vec![0.0; leaves.len() + 1], 0.0, 0.0);

    for step in 0..steps {
        let process = Process { kernel: Kernel::sum(leaves.clone()), noise_variance };
        let module = |k: usize| {
            gradients(
                &rows.select(&modules[(step * MODULES_PER_STEP + k) % modules.len()]),
                &inputs,
                &maps,
                &process,
                monitor,
            )
        };
        let each: Vec<_> =
            (0..MODULES_PER_STEP).into_par_iter().with_max_len(1).map(module).collect::<Result<_>>()?;
        let rate = FIRST_RATE / (1.0 + step as f64 / HALVING_STEPS);
        seen = MEMORY * seen + (MODULES_PER_STEP - 1) as f64;
        let moved = maps.par_iter_mut().enumerate().map(|(leaf, map)| {
            map.step(each.iter().map(|own| &own.0[leaf]).collect(), (rate, damping), seen)
        });
        decided = moved.collect::<Result<Vec<_>>>()?.iter().sum();
        for (a, variance) in
            leaves.iter_mut().map(|leaf| &mut leaf.variance).chain([&mut noise_variance]).enumerate()
        {
            let slope = Spread::of(each.iter().map(|own| own.1[a]));
            spreads[a] = MEMORY * spreads[a] + MODULES_PER_STEP as f64 * slope.sd.powi(2);
            *variance *=
                (rate * slope.mean / (spreads[a] / seen + 1.0)).clamp(-LONGEST_STEP, LONGEST_STEP).exp();
        }
    }
    let (axes, length_scales) = common_axes(&maps, &inputs, monitor)?;
    let on_axes = |(leaf, length_scales): (Leaf, Vec<f64>)| Leaf {
        columns: (0..dims).collect(),
        length_scales,
        ..leaf
    };
    let kernel = Kernel::sum(leaves.into_iter().zip(length_scales).map(on_axes).collect());
    Ok(Metric { axes, process: Process { kernel, noise_variance }, effective_parameters: decided })
}

/// One module's gradient in each B, and in the logs of the variances.
fn gradients(
    module: &Rows,
    inputs: &[Spread],
    maps: &[Map],
    process: &Process,
    monitor: &dyn Monitor,
) -> Result<(Vec<Mat<f64>>, Vec<f64>)> {
    let (dims, middle) = (inputs.len(), module.inputs(module.len() / 2));
    let standard =
        Mat::from_fn(module.len(), dims, |i, k| (module.inputs(i)[k] - middle[k]) / inputs[k].scale());
    let coordinates: Vec<_> =
        maps.iter().map(|map| product(standard.as_ref(), map.matrix.as_ref())).collect();
    let row = |i: usize| {
        coordinates.iter().flat_map(move |own| own.row(i).iter()).chain(&module.row(i)[dims..]).copied()
    };
    let rows =
        Rows::with_extras(maps.len() * dims, module.extras(), (0..module.len()).flat_map(row).collect());
    let (by_coordinates, by_variances) = process.coordinate_gradients(&rows, monitor)?;
    Ok((by_coordinates.iter().map(|own| product(standard.transpose(), own.as_ref())).collect(), by_variances))
}

/// Axes on which each map's metric M = B Bᵀ is diagonal, and each one's length-scales there. With the metrics' sum L Lᵀ, and Q
/// the eigenvectors of L⁻¹M L⁻ᵀ for either of two, they are L Q.
fn common_axes(maps: &[Map], inputs: &[Spread], monitor: &dyn Monitor) -> Result<(Axes, Vec<Vec<f64>>)> {
    let (dims, identity) = (inputs.len(), Mat::<f64>::identity(inputs.len(), inputs.len()));
    let sizes: Vec<f64> = maps.iter().map(|map| map.matrix.squared_norm_l2()).collect();
    let metrics: Vec<Mat<f64>> = maps
        .iter()
        .zip(&sizes)
        .map(|(map, size)| product(map.matrix.as_ref(), map.matrix.transpose()) / size + 1e-7 * &identity)
        .collect();
    let sum = if let [first, second] = &metrics[..] { first + second } else { identity };
    let inverse = Cholesky::of(sum.as_ref(), 0.0, monitor)?.inverse_factor(monitor)?;
    let (shares, vectors) = eigen(
        product(product(inverse.as_ref(), metrics[0].as_ref()).as_ref(), inverse.transpose()).as_ref(),
    )?;
    let backward = product(vectors.transpose(), inverse.as_ref());
    let forward = product(sum.as_ref(), backward.transpose());
    let axes = Axes::new(
        inputs.iter().map(|input| input.mean).collect(),
        &Mat::from_fn(dims, dims, |i, j| forward[(i, j)] / inputs[i].scale()),
        &Mat::from_fn(dims, dims, |j, i| backward[(j, i)] * inputs[i].scale()),
    );
    let scales = |(leaf, size): (usize, &f64)| {
        shares
            .iter()
            .map(|&share| (size * if leaf == 0 { share } else { 1.0 - share }.max(1e-9)).sqrt().recip())
            .collect()
    };
    Ok((axes, sizes.iter().enumerate().map(scales).collect()))
}
