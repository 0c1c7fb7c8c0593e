//! How a kernel did on held-out rows.

use crate::committee::Calibration;
use crate::committee::judge::Trial;
use crate::scores::scores;

pub(super) struct Marks {
    /// Nats per row, counting the calibrated error bars and the means alike.
    pub loss: f64,
    /// Of the scattered rows.
    pub rmse: f64,
}

impl Marks {
    pub fn of(scattered: &[Trial], in_holes: &[Trial]) -> Self {
        let calibration = Calibration::fit(scattered, in_holes, 0.0);
        let kinds =
            [scattered, in_holes].map(|trials| scores(trials.iter().map(|t| calibration.apply(t)), 1.0));
        let losses = kinds
            .iter()
            .flatten()
            .map(|s| s.rows as f64 * 0.5 * (s.nll + s.rmse.max(f64::MIN_POSITIVE).ln()));
        Self {
            loss: losses.sum::<f64>() / (scattered.len() + in_holes.len()) as f64,
            rmse: kinds[0].map_or(0.0, |scores| scores.rmse),
        }
    }
}
