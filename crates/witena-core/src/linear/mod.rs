//! A Gaussian linear model, y = Φw + noise, from statistics that are summed over blocks of rows.
//!
//! It serves the basis model, the global basis, the joint committee rule, the exact committee evidence and the report's baseline.

mod ridge;
mod statistics;

use std::f64::consts::TAU;

use faer::{Col, Mat};

pub(crate) use ridge::Ridge;
pub(crate) use statistics::{Form, Statistics};

use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::apply;
use crate::{Monitor, Result};

/// The belief about the weights.
#[derive(Debug, Clone)]
pub(crate) struct Weights {
    pub mean: Col<f64>,
    /// F, such that their covariance is FᵀF.
    pub spread: Mat<f64>,
}

impl Statistics {
    /// The posterior and the log evidence, for noise of `noise_sd` and a prior (mean, sd) on each weight.
    pub fn posterior(
        &self,
        priors: &[(f64, f64)],
        noise_sd: f64,
        monitor: &dyn Monitor,
    ) -> Result<(Weights, f64)> {
        let (count, mut all) = (self.features(), self.clone());
        priors.iter().enumerate().for_each(|(a, (mean, sd))| all.add_prior(a, *mean, sd / noise_sd));
        let matrix = all.finish().matrix;
        let (factor, whitened, unexplained) = match self.form {
            Form::Sums => {
                let factor = Cholesky::of_nearly_singular(matrix.get(..count, ..count), monitor)?;
                let mut whitened = matrix.get(count, ..count).transpose().to_owned();
                factor.whiten(whitened.as_mat_mut(), monitor)?;
                let unexplained = matrix[(count, count)] - whitened.transpose() * &whitened;
                (factor, whitened, unexplained)
            }
            Form::Root => (
                Cholesky::from_transpose(matrix.get(..count, ..count))?,
                Col::from_fn(count, |a| matrix[(a, count)] * matrix[(a, a)].signum()),
                matrix[(count, count)].powi(2),
            ),
        };
        let prior_ratio: f64 = priors.iter().map(|(_, sd)| 2.0 * (sd / noise_sd).ln()).sum();
        let log_determinant = self.noise_log_determinant + factor.log_determinant() + prior_ratio;
        let variance = noise_sd * noise_sd;
        let log_evidence =
            -0.5 * (self.rows as f64 * (TAU * variance).ln() + log_determinant + unexplained / variance);
        let inverse = factor.inverse_factor(monitor)?;
        let mean = apply(inverse.transpose(), whitened.as_ref());
        Ok((Weights { mean, spread: noise_sd * inverse }, log_evidence))
    }
}
