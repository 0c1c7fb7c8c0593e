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
