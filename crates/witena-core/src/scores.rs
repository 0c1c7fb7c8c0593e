//! How good predictions are.

use std::f64::consts::{PI, SQRT_2, TAU};

use serde::{Deserialize, Serialize};
use statrs::function::erf::{erf, erf_inv};

use crate::expert::Residual;

/// The share of new observations that an interval is meant to hold, unless another is asked for.
pub const DEFAULT_LEVEL: f64 = 0.95;

/// Averages over predicted rows, in the target's units.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// The number of rows scored.
    pub rows: usize,
    /// The root mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The mean Gaussian negative log density.
    pub nll: f64,
    /// The mean continuous ranked probability score of the Gaussian.
    pub crps: f64,
    /// The share of targets inside their interval.
    pub coverage: f64,
}

/// Running sums for [`Scores`].
#[derive(Debug, Clone, Default)]
pub struct Scorer {
    rows: usize,
    sums: [f64; 5],
}

impl Scorer {
    /// Counts one row: its target less the predicted mean, the predicted sd, and whether its interval held.
    pub fn add(&mut self, error: f64, sd: f64, covered: bool) {
        // A prediction of sd zero scores as one that is as sharp as rounding allows, which is finite.
        let sd = sd.max(f64::EPSILON * error.abs()).max(1e-150);
        let z = error / sd;
        let nll = sd.ln() + 0.5 * (z * z + TAU.ln());
        let crps = sd * (z * erf(z / SQRT_2) + (2.0 / PI).sqrt() * (-0.5 * z * z).exp() - 1.0 / PI.sqrt());
        let terms = [error * error, error.abs(), nll, crps, f64::from(u8::from(covered))];
        self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        self.rows += 1;
    }

    /// The averages, if there are any rows.
    pub fn scores(&self) -> Option<Scores> {
        let [square, mae, nll, crps, coverage] = self.sums.map(|sum| sum / self.rows as f64);
        (self.rows > 0).then(|| Scores { rows: self.rows, rmse: square.sqrt(), mae, nll, crps, coverage })
    }
}

/// The scores of `residuals`, with intervals of `width` sds.
pub(crate) fn scores(residuals: impl IntoIterator<Item = Residual>, width: f64) -> Option<Scores> {
    let mut scorer = Scorer::default();
    for residual in residuals {
        scorer.add(residual.error, residual.variance.sqrt(), residual.is_within(width));
    }
    scorer.scores()
}

/// The half-width, in sds, of the central interval that holds `level` of a Gaussian.
pub fn gaussian_width(level: f64) -> f64 {
    SQRT_2 * erf_inv(level)
}

/// The value that a standard Gaussian stays below with this `probability`.
pub(crate) fn gaussian_quantile(probability: f64) -> f64 {
    gaussian_width(2.0 * probability - 1.0)
}
