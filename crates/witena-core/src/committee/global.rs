//! The global basis: a few hundred bumps of one kernel, whose weights come from the summed statistics of all rows.
//!
//! A local expert averages only its own rows, so on dense, noisy data its error stops falling; the basis's does not.
//! With K = R Rᵀ among the centres, the features are R⁻¹k and the weights are standard normal. The local expert then
//! serves to correct the basis, as far as what the basis leaves stands out from the expert's own noise.

use std::sync::OnceLock;

use faer::{Mat, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::get_or_make;
use crate::expert::{Moments, Posterior, Process};
use crate::kernel::{Family, Kernel, Leaf, Points};
use crate::linear::{Form, Statistics};
use crate::neighbours::BLOCK_ROWS;
use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{gram, product};
use crate::numerics::lanes::Lanes;
use crate::{Monitor, Result, Rows};

/// The most bumps.
pub(crate) const MOST_CENTRES: usize = 1024;

/// A pass is dealt to at most this many tasks, whatever the number of threads.
const MOST_TASKS: usize = 8;

/// Averaged runs that are gathered before they are added to the sums.
const RUNS_AT_ONCE: usize = 256;

/// A local expert that differs from the basis by the root of this many sds has found something that the basis lacks.
const BEYOND_CHANCE: f64 = 18.0;

/// The bumps, and how rows are summed for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub(crate) family: Family,
    pub(crate) variance: f64,
    pub(crate) length_scales: Vec<f64>,
    /// One after another.
    pub(crate) centres: Vec<f64>,
    /// The variance of a row about the function, on top of any that is known.
    pub(crate) noise_variance: f64,
    /// This many rows that are next to each other in the index, a power of two, enter as their average. They say almost
    /// the same of so smooth a function, at a fraction of the cost.
    pub(crate) run: usize,
    /// The variance of what the bumps were seen to miss of the function.
    pub(crate) misfit: f64,
}

/// A [`Shape`] with the sums of its rows.
#[derive(Debug)]
pub struct Global {
    pub(crate) shape: Shape,
    sums: Vec<f64>,
    posterior: OnceLock<Posterior>,
}

impl Shape {
    /// The number of bumps.
    pub fn size(&self) -> usize {
        self.centres.len() / self.length_scales.len().max(1)
    }

    /// Whether the numbers are ones that fitting to `dims` inputs could have given.
    pub fn is_valid(&self, dims: usize) -> bool {
        let positive =
            self.length_scales.iter().chain([&self.variance, &self.noise_variance]).all(|&value| value > 0.0);
        let sized = self.length_scales.len() == dims
            && self.size() * dims == self.centres.len()
            && (1..=MOST_CENTRES).contains(&self.size());
        let stationary = matches!(self.family, Family::Se | Family::Matern52 | Family::Matern32);
        positive
            && sized
            && stationary
            && self.misfit >= 0.0
            && self.run.is_power_of_two()
            && self.run <= BLOCK_ROWS
    }

    pub(crate) fn kernel(&self) -> Kernel {
        let Self { family, variance, .. } = *self;
        let columns = (0..self.length_scales.len()).collect();
        Kernel::sum(vec![Leaf {
            family,
            columns,
            variance,
            length_scales: self.length_scales.clone(),
            shape: 1.0,
        }])
    }

    /// The centres, with their covariance and its factor.
    fn prior(&self, monitor: &dyn Monitor) -> Result<(Points, Mat<f64>, Cholesky)> {
        let (kernel, dims) = (self.kernel(), self.length_scales.len());
        let centres = Points::new(&kernel, self.centres[..dims].to_vec(), self.size(), |i| {
            &self.centres[i * dims..][..dims]
        });
        let covariance = kernel.matrix(&centres, &centres);
        let factor = Cholesky::of(covariance.as_ref(), 1e-13 * self.variance, monitor)?;
        Ok((centres, covariance, factor))
    }

    /// The lower triangle of [Φ y]ᵀN⁻¹[Φ y], column after column, for `count` blocks of rows. Those of other blocks add to it.
    pub fn sums<R: AsRef<Rows>>(
        &self,
        count: usize,
        block: impl Fn(usize) -> Result<R> + Sync,
        monitor: &dyn Monitor,
    ) -> Result<Vec<f64>> {
        let ((centres, _, factor), kernel, size) = (self.prior(monitor)?, self.kernel(), self.size());
        let (runs_in_block, height) = (BLOCK_ROWS / self.run, centres.blocks());
        let task = |blocks: &[usize]| {
            let mut statistics = Statistics::new(Form::Sums, size);
            for blocks in blocks.chunks(RUNS_AT_ONCE.div_ceil(runs_in_block)) {
                let (mut bumps, mut targets) =
                    (vec![Lanes::ZERO; blocks.len() * runs_in_block * height], Vec::new());
                for &number in blocks {
                    let rows = block(number)?;
                    let (rows, first) = (rows.as_ref(), targets.len());
                    // Over the root of a run's summed precision, its weighted sum has noise of variance 1.
                    let mut weights: Vec<f64> = (0..rows.len())
                        .map(|i| rows.pool(i).0 / (self.noise_variance + rows.known_noise(i)))
                        .collect();
                    for (run, weights) in weights.chunks_mut(self.run).enumerate() {
                        let root = weights.iter().sum::<f64>().sqrt();
                        weights.iter_mut().for_each(|weight| *weight /= root);
                        targets.push(
                            (run * self.run..)
                                .zip(weights)
                                .map(|(i, weight)| *weight * rows.target(i))
                                .sum::<f64>(),
                        );
                    }
                    kernel.add_runs(
                        &centres,
                        (&centres.companions(&kernel, &rows.points()), &weights),
                        self.run,
                        &mut bumps[first * height..],
                    );
                }
                let mut features = Lanes::as_columns(&mut bumps[..targets.len() * height], targets.len())
                    .subrows_mut(0, size);
                factor.whiten(features.as_mut(), monitor)?;
                let mut design = Mat::from_fn(size + 1, targets.len(), |a, run| {
                    if a < size { features[(a, run)] } else { targets[run] }
                });
                statistics.add_block(design.as_mut().transpose_mut(), &(0..=size).collect::<Vec<_>>());
                monitor.check()?;
            }
            Ok(statistics)
        };
        let blocks: Vec<usize> = (0..count).collect();
        let mut parts: Vec<_> =
            blocks.par_chunks(count.div_ceil(MOST_TASKS).max(1)).map(task).collect::<Result<_>>()?;
        parts.push(Statistics::new(Form::Sums, size));
        Ok(Statistics::total(parts)
            .into_sums()
            .col_iter()
            .flat_map(|column| column.iter().copied())
            .collect())
    }
}

impl Global {
    /// The basis of a valid `shape`, from its [`sums`](Shape::sums).
    pub fn new(shape: Shape, sums: Vec<f64>) -> Self {
        Self { shape, sums, posterior: OnceLock::new() }
    }

    /// Its bumps.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The sums of its rows.
    pub fn sums(&self) -> &[f64] {
        &self.sums
    }

    /// The same with `more` rows, which lie in no order and so are summed one by one.
    pub(crate) fn grown(&self, more: &Rows, monitor: &dyn Monitor) -> Result<Self> {
        let positions = more.positions();
        let blocks: Vec<_> = positions.chunks(BLOCK_ROWS).collect();
        let sums = Shape { run: 1, ..self.shape.clone() }.sums(
            blocks.len(),
            |block| Ok(more.select(blocks[block])),
            monitor,
        )?;
        Ok(Self::new(self.shape.clone(), self.sums.iter().zip(sums).map(|(old, new)| old + new).collect()))
    }

    /// Sums A and b say as much as would observations R A⁻¹b at the centres, with the noise R A⁻¹Rᵀ. So this is a process
    /// like any other, whose variance returns to the prior's away from the centres.
    pub(crate) fn posterior(&self, monitor: &dyn Monitor) -> Result<&Posterior> {
        get_or_make(&self.posterior, || {
            let ((_, prior, factor), size, dims) =
                (self.shape.prior(monitor)?, self.shape.size(), self.shape.length_scales.len());
            let (sums, root) =
                (MatRef::from_column_major_slice(&self.sums, size + 1, size + 1), factor.lower());
            let mut columns = Mat::from_fn(size, size + 1, |a, b| {
                if b == size {
                    sums[(size, a)]
                } else if a <= b {
                    root[(b, a)]
                } else {
                    0.0
                }
            });
            Cholesky::of_nearly_singular(sums.get(..size, ..size), monitor)?
                .whiten(columns.as_mut(), monitor)?;
            let (whitened, targets) = columns.as_ref().split_at_col(size);
            let targets = product(whitened.transpose(), targets);
            let rows = self
                .shape
                .centres
                .chunks(dims)
                .enumerate()
                .flat_map(|(a, centre)| centre.iter().copied().chain([targets[(a, 0)]]));
            let process = Process { kernel: self.shape.kernel(), noise_variance: 0.0 };
            Posterior::of_covariance(
                &process,
                &Rows::new(dims, false, rows.collect()),
                &(prior + gram(whitened, monitor)?),
                monitor,
            )
        })
    }

    /// The moments at the `inputs` of one of its rows, had it not seen that row's `target`, of this `noise`.
    pub(crate) fn without(
        &self,
        inputs: &[f64],
        (target, noise): (f64, f64),
        monitor: &dyn Monitor,
    ) -> Result<Moments> {
        let Moments { mean, latent_variance } = self.posterior(monitor)?.predict_one(inputs, monitor)?;
        let rest = 1.0 - (latent_variance / noise).min(0.5);
        Ok(Moments { mean: target - (target - mean) / rest, latent_variance: latent_variance / rest })
    }

    /// The share of the way that an answer moves from the basis's `own` moments to a `local` expert's, and the variance of the
    /// basis with what it misses. Noise has `scale` times its usual variance here.
    pub(crate) fn correction(&self, own: Moments, local: Moments, scale: f64) -> (f64, f64) {
        let usual = own.latent_variance + self.shape.misfit;
        // A narrow peak is too small a part of the table to show in the misfit, but is not to be smoothed away.
        let surprise = (local.mean - own.mean).powi(2)
            - BEYOND_CHANCE * scale.max(1.0) * (usual + local.latent_variance);
        let variance = usual + surprise.max(0.0);
        (
            if variance + local.latent_variance > 0.0 {
                variance / (variance + local.latent_variance)
            } else {
                1.0
            },
            variance,
        )
    }

    /// The basis's `own` moments, so corrected. Both have seen the query's nearest rows, so their errors are taken to share all
    /// of the smaller variance.
    pub(crate) fn corrected(&self, own: Moments, local: Moments, scale: f64) -> Moments {
        let ((share, first), second) = (self.correction(own, local, scale), local.latent_variance);
        let latent_variance = (1.0 - share).powi(2) * first
            + share.powi(2) * second
            + 2.0 * share * (1.0 - share) * first.min(second);
        Moments { mean: own.mean + share * (local.mean - own.mean), latent_variance }
    }
}
