//! A scale on which a bounded target is modelled, and the way back from it.

use serde::{Deserialize, Serialize};

use crate::Prediction;

/// Averages over a Gaussian go this many sds to each side.
const REACH: f64 = 7.0;

/// The scale on which the target is modelled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Transform {
    /// The target as it is
    #[default]
    None,
    /// ln y, for a positive target
    Log,
    /// ln(y / (1 − y)), for a target between 0 and 1
    Logit,
}

impl Transform {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["none", "log", "logit"][self as usize]
    }

    /// `target` on this scale. It is not finite outside the range.
    pub fn apply(self, target: f64) -> f64 {
        match self {
            Self::None => target,
            Self::Log => target.ln(),
            Self::Logit => target.ln() - (-target).ln_1p(),
        }
    }

    /// The target that has this `value`.
    pub fn undo(self, value: f64) -> f64 {
        match self {
            Self::None => value,
            Self::Log => value.exp(),
            Self::Logit => 1.0 / (1.0 + (-value).exp()),
        }
    }

    /// The derivative of [`undo`](Self::undo).
    pub fn stretch(self, value: f64) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Log => value.exp(),
            Self::Logit => self.undo(value) * self.undo(-value),
        }
    }

    /// A noise `variance` in the target's units as one on this scale, near `value`. It is the log-normal's.
    pub fn noise(self, value: f64, variance: f64) -> f64 {
        if self == Self::None || variance == 0.0 {
            variance
        } else {
            (variance / self.stretch(value).powi(2)).ln_1p()
        }
    }

    /// The target's mean where the function has this `value`, and the noise this `variance`.
    pub fn expected(self, value: f64, variance: f64) -> f64 {
        match self {
            Self::None => value,
            Self::Log => (value + 0.5 * variance).exp(),
            Self::Logit => average(value, variance, |value| self.undo(value)),
        }
    }

    /// A belief on this scale in the target's units: its mean, its sd, the ends of the interval of `width` sds, and the
    /// sd of the function, which is [`expected`](Self::expected).
    pub fn outcome(self, belief: &Prediction, width: f64) -> [f64; 5] {
        let Prediction { mean: centre, variance, latent_variance, .. } = *belief;
        let (mean, reach) = (self.expected(centre, variance), width * variance.sqrt());
        let sd = |spread: f64| match self {
            Self::None => spread.sqrt(),
            Self::Log => mean * spread.exp_m1().sqrt(),
            Self::Logit => {
                average(centre, spread, |value| (self.expected(value, variance - spread) - mean).powi(2))
                    .sqrt()
            }
        };
        [mean, sd(variance), self.undo(centre - reach), self.undo(centre + reach), sd(latent_variance)]
    }
}

/// The mean of a `function` of a Gaussian, by the trapezoid rule. For functions as smooth as the logistic, steps of at
/// most 0.75 sds and at most 1 leave an error below 1e-8.
fn average(mean: f64, variance: f64, function: impl Fn(f64) -> f64) -> f64 {
    if variance <= 0.0 {
        return function(mean);
    }
    let (sd, step) = (variance.sqrt(), (1.0 / variance.sqrt()).clamp(0.05, 0.75));
    let (count, mut sums) = ((REACH / step) as i32, (0.0, 0.0));
    for z in (-count..=count).map(|k| f64::from(k) * step) {
        let weight = (-0.5 * z * z).exp();
        sums = (sums.0 + weight * function(mean + sd * z), sums.1 + weight);
    }
    sums.0 / sums.1
}
