//! Many small Gaussian processes acting as one. The exact process is the committee of one module.
//!
//! Hyperparameters are trained on the modules' summed evidence. Each query is then answered by an
//! expert on its own nearest rows, and that expert's variance is calibrated on held-out rows.

mod calibration;
pub(crate) mod held_out;
pub(crate) mod local;
pub mod partition;
mod period;
mod spelled_out;
pub(crate) mod start;
pub mod training;
pub(crate) mod tuning;

use serde::{Deserialize, Serialize};

pub use calibration::Calibration;
pub use local::{Committee, Neighbours, Prediction};
pub use spelled_out::{Plan, Train, fit};

use crate::scores::Scores;

/// The most rows in a module, unless another size is asked for.
pub const DEFAULT_MODULE_SIZE: usize = 512;

/// A committee with what was learned about it on the way.
#[derive(Debug)]
pub struct Fitted {
    /// What predicts.
    pub committee: Committee,
    /// How it was trained, and how well it did.
    pub account: Account,
    /// Whether any covariance matrix needed jitter to factor.
    pub jittered: bool,
}

/// How a committee was trained, and how well it predicted held-out training rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// The number of modules that the hyperparameters were trained on.
    pub modules: usize,
    /// The log marginal likelihood, summed over the modules. `None` if they were only a sample of the rows.
    pub log_evidence: Option<f64>,
    /// Scores on scattered training rows, each predicted without itself.
    pub held_out: Option<Scores>,
}
