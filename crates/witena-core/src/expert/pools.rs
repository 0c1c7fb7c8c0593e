//! Rows that stand for several observations at the same inputs.
//!
//! m observations with noise n say as much of the function as their average does with noise n/m. Their squared
//! deviations S add −((m − 1) ln 2πn + S/n + ln m)/2 to the log evidence.

use std::f64::consts::TAU;

use super::Process;
use crate::Rows;

/// What the scatter within the pools adds to the evidence.
#[derive(Debug, Default)]
pub(crate) struct Pools {
    /// Each row's observations; empty if the rows are not pooled.
    counts: Vec<f64>,
    pub log_evidence: f64,
    /// Its slope in the log of the noise variance, and an estimate of minus its curvature.
    pub slope: f64,
    pub curvature: f64,
}

impl Pools {
    pub fn of(process: &Process, rows: &Rows) -> Self {
        let mut pools = Self::default();
        for i in (0..rows.len()).filter(|_| rows.extras().pooled) {
            let ((count, squares), noise) = (rows.pool(i), process.noise(rows, i));
            pools.counts.push(count);
            if count > 1.0 {
                let (share, free, scaled) = (process.noise_variance / noise, count - 1.0, squares / noise);
                pools.log_evidence -= 0.5 * (free * (TAU * noise).ln() + scaled + count.ln());
                pools.slope += 0.5 * share * (scaled - free);
                pools.curvature += 0.25 * share * share * (scaled + free);
            }
        }
        pools
    }

    /// The share of the noise variance that is on the diagonal in row `i`.
    pub fn noise_share(&self, i: usize) -> f64 {
        self.counts.get(i).map_or(1.0, |count| 1.0 / count)
    }
}
