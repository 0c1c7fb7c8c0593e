//! How a committee answers a query.

pub(crate) mod answering;
pub(super) mod joint;
pub(crate) mod local;
mod nested;
mod pointwise;

use serde::{Deserialize, Serialize};

use super::Committee;
use crate::{Monitor, Prediction, Result};

/// Queries in a block of the joint rule, unless another number is asked for.
pub const DEFAULT_QUERY_SIZE: usize = 256;

/// A way to predict from a committee.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Rule {
    /// The exact process on each query's nearest rows, calibrated on held-out rows
    #[default]
    Local,
    /// The Bayesian Committee Machine, jointly over blocks of queries
    Bcm,
    /// The Bayesian Committee Machine, one query at a time, on noisy variances
    BcmPointwise,
    /// The product of experts
    Poe,
    /// The generalised product of experts, with equal weights
    Gpoe,
    /// The robust committee, which weighs each expert by what it has learned
    Rbcm,
    /// The generalised robust committee, whose experts share a set of rows
    Grbcm,
    /// Nested kriging: the best linear mix of the experts' means; its time grows as the square of the rows
    Nested,
}

impl Rule {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Bcm => "bcm",
            Self::BcmPointwise => "bcm-pointwise",
            Self::Poe => "poe",
            Self::Gpoe => "gpoe",
            Self::Rbcm => "rbcm",
            Self::Grbcm => "grbcm",
            Self::Nested => "nested",
        }
    }

    /// Whether it compares rows of different modules, and so needs one kernel for all.
    pub fn needs_shared_hyperparameters(self) -> bool {
        matches!(self, Self::Local | Self::Grbcm | Self::Nested)
    }
}

impl Committee {
    /// Answers each query. Under [`Rule::Bcm`] the queries are taken in consecutive blocks of `query_size`, and
    /// each depends on its block. Under any other rule no answer depends on the other queries, to the bit.
    pub fn predict(
        &self,
        queries: &[&[f64]],
        rule: Rule,
        query_size: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Prediction>> {
        match rule {
            Rule::Local => answering::predict(self, queries, monitor),
            Rule::Bcm => joint::predict(self, queries, query_size, monitor),
            Rule::Nested => nested::predict(self, queries, monitor),
            _ => pointwise::predict(self, queries, rule, monitor),
        }
    }
}
