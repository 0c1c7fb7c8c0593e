//! What the leave-one-out residuals of a query's nearest rows say of its error bar.

use serde::{Deserialize, Serialize};

use crate::expert::Residual;

/// The rows whose residuals are looked at.
pub(crate) const NEARBY: usize = 32;

/// A query is in a gap if it is this many times as uncertain as its neighbours are when left out.
const GAP: f64 = 2.0;

/// The outer share of the neighbours' range of squared distances, over which their weight falls to nothing.
const FADE: f64 = 0.15;

/// How neighbours are weighed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Weighing {
    /// By their order, as in model files before format version 3. An error bar then moves in small steps.
    #[default]
    Rank,
    /// By their distance, so that an error bar is continuous and has a slope.
    Distance,
}

/// What the rows around a query say about its error bar.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Surroundings {
    /// The query's variance over the mean leave-one-out variance of its neighbours.
    gap: f64,
    /// The log of their mean |z|, squared, with the nearest weighing most: sharp, and calm about outliers.
    close: f64,
    /// The log of their mean z².
    wide: f64,
}

/// The observations in one row, predicted without it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Neighbour {
    /// Of one observation: if there are several, the error is their root mean square.
    pub residual: Residual,
    pub count: f64,
    /// The row's position in the index, and its squared distance from the query.
    pub position: u32,
    pub distance: f64,
}

impl Residual {
    /// From that of the average of `count` observations, whose squared deviations sum to `squares`, that of one of them.
    pub(crate) fn of_one(self, (count, squares): (f64, f64), noise: f64) -> Self {
        let error = if count > 1.0 {
            (self.error.powi(2) + squares / count).sqrt().copysign(self.error)
        } else {
            self.error
        };
        Self { error, variance: self.variance + noise * (1.0 - 1.0 / count) }
    }
}

impl Surroundings {
    /// From the query's variance, and its neighbours, nearest first.
    pub fn new(variance: f64, nearby: &[Neighbour], weighing: Weighing) -> Self {
        let (nearest, furthest) = nearby
            .iter()
            .fold((f64::MAX, 0.0f64), |ends, row| (ends.0.min(row.distance), ends.1.max(row.distance)));
        // How far out a row is, from 0 to 1, and how much of it counts.
        let place = |row: &Neighbour| match (weighing, furthest - nearest) {
            (Weighing::Distance, range @ 1e-300..=f64::MAX) => {
                let out = (row.distance - nearest) / range;
                (out, ((1.0 - out) / FADE).min(1.0))
            }
            _ => (0.0, 1.0),
        };
        let total: f64 = nearby.iter().map(|row| place(row).1 * row.count.min(NEARBY as f64)).sum();
        // Both means start with a little of the value that a Gaussian would give, so neither reaches zero.
        let mean_size = (2.0 / std::f64::consts::PI).sqrt();
        let (mut sizes, mut weights, mut squares, mut variances, mut count) = (0.1, 0.1, 0.5, 0.0, 0.0);
        for row in nearby {
            let (Neighbour { residual, count: pooled, .. }, (out, share)) = (row, place(row));
            let (square, several) = (residual.squared_z(), pooled.min(NEARBY as f64));
            let rank = if weighing == Weighing::Rank { count } else { out * total };
            // The sum of 1/(rank + 4) over its observations. Their root mean square needs ever less correcting.
            let weight =
                share * if *pooled > 1.0 { (several / (rank + 3.5)).ln_1p() } else { 1.0 / (rank + 4.0) };
            sizes += weight * square.sqrt() / (1.0 - (1.0 - mean_size) / pooled);
            weights += weight;
            squares += share * several * square;
            variances += share * several * residual.variance;
            count += share * several;
        }
        let gap = if variances > 0.0 { variance * count / variances } else { 1.0 };
        Self { gap, close: 2.0 * f64::ln(sizes / weights), wide: f64::ln(squares / (count + 0.5)) }
    }

    /// The neighbours' squared residuals over what they should be.
    pub fn noise_scale(&self) -> f64 {
        self.wide.exp()
    }

    pub fn in_gap(&self) -> bool {
        self.gap > GAP
    }

    /// Residuals at short range say little about errors at long range, so their weight fades with the gap.
    pub fn features(&self) -> [f64; 4] {
        let trust = ((1.0 + GAP) / (self.gap + GAP)).min(1.0);
        [trust, trust * self.close, trust * self.wide, 1.0 - trust]
    }
}
