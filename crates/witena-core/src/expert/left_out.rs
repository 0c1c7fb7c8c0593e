//! Predictions of training rows from the others, in closed form.
//!
//! With A = C⁻¹ and α = Ay, the rows H, predicted from all others, have errors A_HH⁻¹ α_H and covariance
//! A_HH⁻¹. For one row that is αᵢ/Aᵢᵢ and 1/Aᵢᵢ.

use faer::{Col, Mat};
use rayon::prelude::*;

use super::Posterior;
use crate::numerics::cholesky::Cholesky;
use crate::numerics::lanes::TILE;
use crate::numerics::lower::Lower;
use crate::{Monitor, Result};

/// How a row's target differs from a prediction that did not see it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Residual {
    /// The target less the predicted mean.
    pub error: f64,
    /// The predicted variance, noise included.
    pub variance: f64,
}

impl Residual {
    /// Whether an interval of `width` sds holds the true value.
    pub fn is_within(&self, width: f64) -> bool {
        self.error.abs() <= width * self.variance.sqrt()
    }

    fn from_precision(alpha: f64, precision: f64) -> Self {
        Self { error: alpha / precision, variance: 1.0 / precision }
    }

    /// The squared error in predicted variances: 1 on average if the model is right.
    pub fn squared_z(&self) -> f64 {
        self.error * self.error / self.variance
    }
}

impl Posterior {
    /// The leave-one-out residuals of the last `count` rows, which need only L's last rows and columns.
    pub fn leave_one_out(&self, count: usize, monitor: &dyn Monitor) -> Result<Vec<Residual>> {
        let (first, alpha) = (self.factor.size() - count, self.alpha(count, monitor)?);
        let residuals = |block: usize| {
            let mut panel = Vec::new();
            self.factor.inverse_panel(first + block * TILE, &mut panel, monitor)?;
            let rows = panel.iter().take(TILE).enumerate();
            Ok(rows.map(|(a, row)| Residual::from_precision(alpha[block * TILE + a], row.0[a])).collect())
        };
        if count <= TILE {
            return residuals(0);
        }
        let blocks = (0..count.div_ceil(TILE)).into_par_iter().with_max_len(1);
        Ok(blocks.map(residuals).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }
}

/// What is needed to leave out any set of rows.
#[derive(Debug)]
pub struct LeftOut {
    precision: Lower,
    alpha: Col<f64>,
}

impl LeftOut {
    /// Inverts the posterior's covariance matrix.
    pub fn new(posterior: &Posterior, monitor: &dyn Monitor) -> Result<Self> {
        let alpha = posterior.alpha(posterior.factor.size(), monitor)?;
        Ok(Self { precision: posterior.factor.inverse(monitor)?, alpha })
    }

    /// The residual of each of `rows` from a posterior that saw neither that row nor any of `hole`.
    pub fn residuals(&self, hole: &[u32], rows: &[u32], monitor: &dyn Monitor) -> Result<Vec<Residual>> {
        let entry = |i: u32, j: u32| self.precision.symmetric(i as usize, j as usize);
        let block = Mat::from_fn(hole.len(), hole.len(), |a, b| entry(hole[a], hole[b]));
        // With A_HH = R Rᵀ, the columns are R⁻¹α_H and then, for each row, R⁻¹eᵢ inside the hole or R⁻¹A_Hi outside.
        let mut columns = Mat::from_fn(hole.len(), rows.len() + 1, |a, b| entry(hole[a], rows[b.max(1) - 1]));
        columns.col_mut(0).copy_from(Col::from_fn(hole.len(), |a| self.alpha[hole[a] as usize]));
        let places: Vec<_> = rows.iter().map(|row| hole.iter().position(|inside| inside == row)).collect();
        for (b, place) in places.iter().enumerate() {
            if let Some(a) = *place {
                columns.col_mut(b + 1).fill(0.0);
                columns[(a, b + 1)] = 1.0;
            }
        }
        Cholesky::of_nearly_singular(block.as_ref(), monitor)?.whiten(columns.as_mut(), monitor)?;
        let residual = |(b, &row): (usize, &u32)| {
            let column = columns.col(b + 1);
            let (along, square) = (column.transpose() * columns.col(0), column.transpose() * column);
            let own = entry(row, row);
            match places[b] {
                Some(_) => Residual { error: along, variance: square },
                None => Residual::from_precision(
                    self.alpha[row as usize] - along,
                    (own - square).max(1e-15 * own),
                ),
            }
        };
        Ok(rows.iter().enumerate().map(residual).collect())
    }
}
