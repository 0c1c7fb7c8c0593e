/// A model's answer to one query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// The posterior mean.
    pub mean: f64,
    /// The variance of the underlying function.
    pub latent_variance: f64,
    /// The variance of a new observation, apart from any noise that is known for its row.
    pub variance: f64,
    /// What calibration has multiplied the variances by, for any that the caller adds; 1 without it.
    pub scale: f64,
    /// Whether a covariance matrix needed jitter to factor.
    pub jittered: bool,
}

/// The derivative of each number of a [`Prediction`] in one input.
pub type Slope = Prediction;

impl Prediction {
    /// All zeros.
    pub const ZERO: Self =
        Self { mean: 0.0, latent_variance: 0.0, variance: 0.0, scale: 0.0, jittered: false };

    /// An answer that nothing has calibrated.
    pub(crate) fn textbook(mean: f64, latent_variance: f64, noise_variance: f64, jittered: bool) -> Self {
        Self { mean, latent_variance, variance: latent_variance + noise_variance, scale: 1.0, jittered }
    }

    /// Each number plus `factor` times that of `other`.
    pub fn plus(&self, factor: f64, other: &Self) -> Self {
        Self {
            mean: self.mean + factor * other.mean,
            latent_variance: self.latent_variance + factor * other.latent_variance,
            variance: self.variance + factor * other.variance,
            scale: self.scale + factor * other.scale,
            jittered: self.jittered,
        }
    }

    /// The slope from this to an answer `distance` further on.
    pub fn slope_to(&self, other: &Self, distance: f64) -> Slope {
        Self::ZERO.plus(1.0 / distance, &other.plus(-1.0, self))
    }
}
