//! The evidence with its derivatives in the logs of the hyperparameters.
//!
//! With α = C⁻¹y and D = ∂C/∂ln θ, the gradient is ½ Σ (ααᵀ − C⁻¹) ∘ D. The curvature is the average
//! information ½ (Dα)ᵀC⁻¹(D′α), whose expectation is Fisher's information, at n² per hyperparameter.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::{Posterior, Process};
use crate::kernel::{Contraction, TilePair};
use crate::numerics::lanes::{Lanes, TILE, VECTORS, level};
use crate::numerics::lower::SERIAL_ROWS;
use crate::numerics::newton::Quadratic;
use crate::{Monitor, Result, Rows};

/// A large matrix's panels are dealt out to at most this many tasks, whatever the number of threads.
const MOST_TASKS: usize = 48;

impl Process {
    /// The log marginal likelihood of `rows`, with its gradient and curvature in the logs of
    /// [`values`](Self::values).
    pub fn evidence(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<Quadratic> {
        Posterior::new(self, rows, 0.0, monitor)?.evidence(monitor)
    }
}

impl Posterior {
    /// [`Process::evidence`] of the rows that this was conditioned on.
    pub(crate) fn evidence(&self, monitor: &dyn Monitor) -> Result<Quadratic> {
        let (size, blocks) = (self.factor.size(), self.points.blocks());
        let mut alpha = vec![Lanes::ZERO; blocks];
        Lanes::as_columns(&mut alpha, 1)
            .col_mut(0)
            .subrows_mut(0, size)
            .copy_from(self.alpha(size, monitor)?);

        let tasks = if size <= SERIAL_ROWS { 1 } else { (blocks / 2).min(MOST_TASKS) };
        let run = |task: usize| self.contract(&alpha, (task..blocks).step_by(tasks), monitor);
        let mut parts: Vec<_> = (0..tasks).into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
        let mut sums = parts.remove(0);
        parts.iter().for_each(|part| sums.add(part));

        let count = sums.gradient.len();
        let by_noise = sums.pushed[(count - 1) * blocks..].iter_mut().flat_map(|lanes| &mut lanes.0);
        for (row, (pushed, alpha)) in by_noise.zip(alpha.iter().flat_map(|lanes| &lanes.0)).enumerate() {
            *pushed = alpha * self.process.noise_variance * self.pools.noise_share(row);
        }
        let mut pushed = Lanes::as_columns(&mut sums.pushed, count).subrows_mut(0, size);
        self.factor.whiten(pushed.as_mut(), monitor)?;
        let mut curvature = Mat::zeros(count, count);
        matmul(&mut curvature, Accum::Replace, pushed.as_ref().transpose(), &pushed, 0.5, Par::Seq);
        sums.gradient[count - 1] += self.pools.slope;
        curvature[(count - 1, count - 1)] += self.pools.curvature;
        Ok(Quadratic { value: self.log_evidence(), gradient: sums.gradient, curvature })
    }

    /// Makes each of the given panels of C⁻¹, and contracts it while it is in the cache.
    fn contract<'a>(
        &self,
        alpha: &'a [Lanes],
        panels: impl Iterator<Item = usize>,
        monitor: &dyn Monitor,
    ) -> Result<Contraction<'a>> {
        let (points, noise) = (&self.points, self.process.kernel.roles().count());
        let (mut sums, mut panel) = (Contraction::new(noise + 1, alpha), Vec::new());
        for lane_block in panels {
            self.factor.inverse_panel(lane_block * TILE, &mut panel, monitor)?;
            for (block, weights) in (lane_block..).zip(panel.chunks_mut(TILE)) {
                // A tile off the diagonal stands for its mirror image too.
                let share = if block == lane_block { 0.5 } else { 1.0 };
                dispatch!(level(), simd => {
                    for (weights, &a) in weights.iter_mut().zip(&alpha[block].0) {
                        for v in 0..VECTORS {
                            let weight = alpha[lane_block].load(simd, v).mul_sub(a, weights.load(simd, v));
                            weights.store(v, weight * share);
                        }
                    }
                });
                sums.add_tile(
                    &TilePair {
                        kernel: &self.process.kernel,
                        lanes: (points, lane_block),
                        columns: (points, block),
                    },
                    weights,
                );
            }
            let diagonal = panel.iter().take(TILE).enumerate();
            let trace: f64 = diagonal
                .map(|(c, weights)| weights.0[c] * self.pools.noise_share(lane_block * TILE + c))
                .sum();
            sums.gradient[noise] += self.process.noise_variance * trace;
            monitor.check()?;
        }
        Ok(sums)
    }
}
