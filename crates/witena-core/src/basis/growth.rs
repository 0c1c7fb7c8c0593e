//! More rows for a basis model, which has kept none of its own: its posterior is their prior.
//!
//! With w = mean + Fᵀu and u standard normal, the new rows' errors are ΦFᵀu plus noise: a linear model in u.

use faer::Mat;

use super::Basis;
use crate::linear::{Form, Statistics, Weights};
use crate::numerics::dense::{apply, product};
use crate::{Monitor, Result, Rows};

const ROWS_AT_ONCE: usize = 2048;

impl Basis {
    /// The model with `more` rows at the same bumps, penalty and noise, and what they add to the log evidence. The
    /// noise must not be zero.
    pub fn grown(&self, more: &Rows, monitor: &dyn Monitor) -> Result<(Self, f64)> {
        let (Weights { mean, spread }, noise_sd) = (&self.weights, self.report.noise_sd);
        let (size, mut statistics) = (mean.nrows(), Statistics::new(Form::Root, mean.nrows()));
        for (piece, points) in more.points().chunks(ROWS_AT_ONCE).enumerate() {
            let design = self.design(points);
            let (mut block, fitted): (Mat<f64>, _) =
                (product(design.as_ref(), spread.transpose()), apply(design.as_ref(), mean.as_ref()));
            block.resize_with(points.len(), size + 1, |i, _| {
                more.target(piece * ROWS_AT_ONCE + i) - fitted[i]
            });
            statistics.add_block(block.as_mut(), &(0..=size).collect::<Vec<_>>());
            monitor.check()?;
        }
        let (change, log_evidence) = statistics.posterior(&vec![(0.0, 1.0); size], noise_sd, monitor)?;
        let weights = Weights {
            mean: mean + apply(spread.transpose(), change.mean.as_ref()),
            spread: product(change.spread.as_ref(), spread.as_ref()),
        };
        let mut report = self.report.clone();
        report.gradient = report.priors.zip(report.gradient).map(|(priors, old)| {
            let [(before, squares_before), (mut after, squares_after)] =
                [&self.weights, &weights].map(|weights| priors.terms(weights, 0.0));
            // The old rows' squared errors and the weights' squares together rise by |u|².
            let old_rows =
                old[0] - before[0] + change.mean.squared_norm_l2() + squares_before - squares_after;
            let new_rows =
                statistics.squared_errors(change.mean.as_mat())[0] / noise_sd.powi(2) - more.len() as f64;
            after[0] += old_rows + new_rows;
            after
        });
        Ok((Self { report, bumps: self.bumps.clone(), weights }, log_evidence))
    }
}
