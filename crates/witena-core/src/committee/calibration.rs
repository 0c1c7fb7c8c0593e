//! Error bars that follow the data: an expert's variance, scaled by how it fares nearby.
//!
//! The log of the scale is linear in a few features of the leave-one-out residuals of the query's nearest
//! rows. Its coefficients maximise the Gaussian likelihood of held-out rows. Real residuals have heavy
//! tails, so interval widths come separately, from the held-out rows' quantiles.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::judge::Trial;
use super::surroundings::{Surroundings, Weighing};
use crate::Spread;
use crate::expert::Residual;
use crate::numerics::newton::{Budget, Quadratic, maximise};
use crate::scores::gaussian_width;

/// The mean and variance of the prior on each coefficient, which decides when there are few rows.
const PRIORS: [(f64, f64); 4] = [(0.0, 1.0), (0.3, 0.05), (0.2, 0.05), (0.0, 0.1)];

/// The levels at which interval widths are measured.
const LEVELS: [f64; 9] = [0.25, 0.5, 0.68, 0.8, 0.9, 0.95, 0.98, 0.99, 0.997];

/// A quantile with this many rows beyond it counts as much as Student's.
const TAIL_ROWS: f64 = 8.0;

/// With fewer trials than this, the priors already keep the scale from falling far.
const FLOOR_ROWS: usize = 300;

/// Choosing among kernels flatters held-out rows too, so each parameter counts this many times. The value
/// gives 95% coverage on average over small public tables.
const OPTIMISM_MARGIN: f64 = 2.25;

/// How an expert's variance becomes an error bar.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    coefficients: [f64; 4],
    /// The log scale stays within these: a little beyond what the held-out rows tested.
    log_scale_range: (f64, f64),
    /// A factor on every variance, for hyperparameters that have seen the held-out rows.
    inflation: f64,
    /// A variance added everywhere. However calm a place looks, n trials cannot rule out an ordinary error
    /// there three times in n rows.
    floor: f64,
    /// Half-widths in sds, at each of [`LEVELS`].
    widths: [f64; LEVELS.len()],
    /// How the neighbours were weighed when it was fitted.
    #[serde(default)]
    pub(crate) weighing: Weighing,
}

impl Calibration {
    /// Fits the scale to trials of both kinds, and the widths to the scattered ones. `optimism` is the number
    /// of parameters per row that were trained on those very rows.
    pub(crate) fn fit(scattered: &[Trial], in_holes: &[Trial], optimism: f64) -> Self {
        let samples: Vec<_> = scattered
            .iter()
            .chain(in_holes)
            .map(|t| (t.surroundings.features(), t.residual.squared_z()))
            .collect();
        let coefficients = likeliest_coefficients(&samples);
        let log_scales = samples.iter().map(|(features, _)| dot(&coefficients, features));
        let (low, high) = log_scales.fold((0.0f64, 0.0f64), |(low, high), log| (low.min(log), high.max(log)));
        let log_scale_range = (low.max(-(samples.len().max(1) as f64).ln()), high + 1.0);
        let mean_square = Spread::of(scattered.iter().map(|t| t.residual.error)).mean_square();
        let floor = 3.0 * mean_square / samples.len().max(FLOOR_ROWS) as f64;
        let mut calibration = Self {
            coefficients,
            log_scale_range,
            inflation: 1.0,
            floor,
            widths: [0.0; LEVELS.len()],
            weighing: Weighing::Distance,
        };
        calibration.widths =
            widths(scattered.iter().map(|t| calibration.apply(t).squared_z().sqrt()).collect());
        calibration.inflation = inflation(optimism + 1.0 / scattered.len().max(1) as f64);
        calibration
    }

    /// Whether the numbers are ones that fitting could have given.
    pub fn is_valid(&self) -> bool {
        let (low, high) = self.log_scale_range;
        low <= high
            && self.inflation > 0.0
            && self.floor >= 0.0
            && self.widths[0] >= 0.0
            && self.widths.is_sorted()
    }

    /// What to multiply an expert's `variance` for a new observation by.
    pub(crate) fn factor(&self, variance: f64, surroundings: &Surroundings) -> f64 {
        self.scale(surroundings) + if variance > 0.0 { self.inflation * self.floor / variance } else { 0.0 }
    }

    /// The same without the floor.
    pub(crate) fn scale(&self, surroundings: &Surroundings) -> f64 {
        let (low, high) = self.log_scale_range;
        self.inflation * dot(&self.coefficients, &surroundings.features()).clamp(low, high).exp()
    }

    /// A trial's residual under the fitted scale. Inflation is left out: it is for rows that are really new.
    pub(crate) fn apply(&self, trial: &Trial) -> Residual {
        let Residual { error, variance } = trial.residual;
        Residual { error, variance: variance * self.factor(variance, &trial.surroundings) / self.inflation }
    }

    /// The half-width in sds at `level`: piecewise linear in the Gaussian's, and in proportion beyond the last.
    pub(crate) fn interval_width(&self, level: f64) -> f64 {
        let (wanted, mut before) = (gaussian_width(level), (0.0, 0.0));
        for knot in LEVELS.map(gaussian_width).into_iter().zip(self.widths) {
            if wanted <= knot.0 {
                return before.1 + (knot.1 - before.1) * (wanted - before.0) / (knot.0 - before.0);
            }
            before = knot;
        }
        wanted * before.1 / before.0
    }
}

/// Akaike's final prediction error: squared errors on new rows, over those on rows that were trained on.
fn inflation(optimism: f64) -> f64 {
    let optimism = (OPTIMISM_MARGIN * optimism).min(0.75);
    (1.0 + optimism) / (1.0 - optimism)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Maximises Σ −(s + z² e⁻ˢ)/2 over the coefficients of s, which is concave.
fn likeliest_coefficients(samples: &[([f64; 4], f64)]) -> [f64; 4] {
    let objective = |coefficients: &[f64]| {
        let mut sum = Quadratic::zero(PRIORS.len());
        for (features, square) in samples {
            let log_scale = dot(coefficients, features);
            let scaled = square * (-log_scale).exp();
            sum.value -= 0.5 * (log_scale + scaled);
            for (a, feature) in features.iter().enumerate() {
                sum.gradient[a] += 0.5 * (scaled - 1.0) * feature;
                let column = sum.curvature.col_as_slice_mut(a).iter_mut();
                column.zip(features).for_each(|(entry, other)| *entry += 0.5 * scaled * feature * other);
            }
        }
        for (a, (mean, variance)) in PRIORS.into_iter().enumerate() {
            sum.add_prior(a, coefficients[a] - mean, variance);
        }
        Ok(sum)
    };
    let start = PRIORS.map(|prior| prior.0);
    // Real gaps are less kind than cut holes, so held-out rows may raise the variance deep in a gap but not lower it.
    let bounds = [(-8.0, 8.0), (0.0, 2.0), (-1.0, 2.0), (0.0, 3.0)];
    let found = maximise(objective, &start, &bounds, Budget { evaluations: 40, tolerance: 1e-4 });
    found.ok().and_then(|(point, _)| point.try_into().ok()).unwrap_or(start)
}

/// The quantiles of `sizes` at each level, drawn towards Student's t where few rows lie beyond them.
fn widths(mut sizes: Vec<f64>) -> [f64; LEVELS.len()] {
    sizes.sort_by(f64::total_cmp);
    let count = sizes.len() as f64;
    let student =
        StudentsT::new(0.0, 1.0, (count - 1.0).max(1.0)).expect("the degrees of freedom are positive");
    let mut least = 0.0;
    LEVELS.map(|level| {
        let measured = sizes.get((level * (count + 1.0)).round().clamp(1.0, count.max(1.0)) as usize - 1);
        let beyond = (1.0 - level) * count;
        let weight = beyond * beyond / (beyond * beyond + TAIL_ROWS * TAIL_ROWS);
        let width =
            weight * measured.unwrap_or(&0.0) + (1.0 - weight) * student.inverse_cdf(0.5 + 0.5 * level);
        least = width.max(least);
        least
    })
}
