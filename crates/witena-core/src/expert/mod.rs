//! One Gaussian process on one block of rows: evidence, gradient, posterior and left-out predictions.

mod coordinates;
mod evidence;
mod left_out;
mod parts;
mod pools;
mod posterior;

pub use left_out::{LeftOut, Residual};
pub(crate) use posterior::Explained;
pub use posterior::{Moments, Posterior};

use crate::error::if_factorable;
use crate::kernel::{Kernel, Points, TilePair};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::lanes::{EMPTY_TILE, TILE};
use crate::numerics::lower::Lower;
use crate::{Error, Monitor, Result, Rows};

/// Shares of the prior variance that are tried in turn on a diagonal that will not factor.
const JITTERS: [f64; 5] = [0.0, 1e-12, 1e-10, 1e-8, 1e-6];

/// A zero-mean Gaussian process observed with noise.
#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    /// The covariance of the underlying function.
    pub kernel: Kernel,
    /// The variance of the noise, on top of any that the rows carry.
    pub noise_variance: f64,
}

impl Process {
    /// The kernel's hyperparameters, then the noise variance: the order of every gradient.
    pub fn values(&self) -> Vec<f64> {
        [self.kernel.values(), vec![self.noise_variance]].concat()
    }

    /// A name for each of the [`values`](Self::values).
    pub fn names(&self) -> Vec<String> {
        self.kernel.names().chain(["noise_variance".into()]).collect()
    }

    /// The same process with other hyperparameters.
    pub fn with_values(&self, values: &[f64]) -> Self {
        Self { kernel: self.kernel.with_values(values), noise_variance: values[values.len() - 1] }
    }

    /// Factors the covariance of `rows`, which must not be empty. If that fails, the least jitter that
    /// helps is added to the diagonal.
    pub fn condition(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<Posterior> {
        for jitter in JITTERS {
            if let Some(posterior) = if_factorable(Posterior::new(self, rows, jitter, monitor))? {
                return Ok(posterior);
            }
        }
        Err(Error::NotPositiveDefinite)
    }

    /// The log marginal likelihood of `rows`, with its 2π term and no jitter.
    pub fn log_evidence(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<f64> {
        Ok(Posterior::new(self, rows, 0.0, monitor)?.log_evidence())
    }

    /// The noise variance of one observation in row `i`.
    pub(crate) fn noise(&self, rows: &Rows, i: usize) -> f64 {
        self.noise_variance + rows.known_noise(i)
    }

    fn factor(&self, rows: &Rows, points: &Points, jitter: f64, monitor: &dyn Monitor) -> Result<Cholesky> {
        let mut matrix = Lower::new(rows.len())?;
        matrix.fill_panels(|block, mut panel| {
            let mut tile = EMPTY_TILE;
            for lane_block in block..points.blocks() {
                let pair =
                    TilePair { kernel: &self.kernel, lanes: (points, lane_block), columns: (points, block) };
                pair.covariances(&mut tile);
                for (column, lanes) in panel.as_mut().col_iter_mut().zip(&tile) {
                    let column =
                        column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut();
                    column[lane_block * TILE..][..TILE].copy_from_slice(&lanes.0);
                }
            }
            for c in 0..panel.ncols() {
                let row = block * TILE + c;
                panel[(row, c)] += jitter * panel[(row, c)] + self.noise(rows, row) / rows.pool(row).0;
            }
            monitor.check()
        })?;
        Cholesky::new(matrix, monitor)
    }
}
