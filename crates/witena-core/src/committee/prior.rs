//! Priors on the natural logs of the hyperparameters.

use std::f64::consts::TAU;

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::expert::Process;
use crate::numerics::newton::Quadratic;

/// The step of the differences that give a prior's curvature.
const STEP: f64 = 1e-5;

/// Any prior, as a value and a gradient. A closure of the same form is one.
pub trait Prior: Sync {
    /// The log density and its gradient, at the natural logs of the kernel's hyperparameters and then the noise
    /// variance. A hyperparameter that is fixed at zero has the log −∞.
    fn log_density(&self, logs: &[f64]) -> (f64, Vec<f64>);
}

impl<F: Fn(&[f64]) -> (f64, Vec<f64>) + Sync> Prior for F {
    fn log_density(&self, logs: &[f64]) -> (f64, Vec<f64>) {
        self(logs)
    }
}

/// The same Gaussian on the log of each hyperparameter that is not fixed at zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hyperprior {
    /// The mean of each log.
    pub mean: f64,
    /// The variance of each log.
    pub variance: f64,
}

impl Prior for Hyperprior {
    fn log_density(&self, logs: &[f64]) -> (f64, Vec<f64>) {
        let term = |log: &f64| match log - self.mean {
            f64::NEG_INFINITY => (0.0, 0.0),
            deviation => (
                -0.5 * (deviation * deviation / self.variance + (TAU * self.variance).ln()),
                -deviation / self.variance,
            ),
        };
        (logs.iter().map(|log| term(log).0).sum(), logs.iter().map(|log| term(log).1).collect())
    }
}

impl Process {
    /// The natural logs of the [`values`](Self::values).
    pub fn logs(&self) -> Vec<f64> {
        self.values().into_iter().map(f64::ln).collect()
    }
}

/// `prior` near `logs`. Its curvature, which only guides the search, comes from differences of its gradient.
pub(super) fn expand(prior: &dyn Prior, logs: &[f64]) -> Quadratic {
    let (value, gradient) = prior.log_density(logs);
    let mut curvature = Mat::zeros(logs.len(), logs.len());
    for a in 0..logs.len() {
        let mut moved = logs.to_vec();
        moved[a] += STEP;
        for (b, (here, there)) in
            gradient.iter().zip(prior.log_density(&moved).1).enumerate().take(logs.len())
        {
            let half = Some(0.5 * (here - there) / STEP).filter(|half| half.is_finite()).unwrap_or(0.0);
            curvature[(a, b)] += half;
            curvature[(b, a)] += half;
        }
    }
    Quadratic { value, gradient, curvature }
}
