use serde::{Deserialize, Serialize};
use witena_core::committee::Committee;

use crate::{Account, KernelSpec, Mean, Method, Neighbours, Notice, Spread, Trend};

/// A fitted model. It holds its training rows, and so does its file.
#[derive(Debug)]
pub struct Model {
    pub(crate) summary: Summary,
    pub(crate) known_noise: Option<KnownNoise>,
    pub(crate) committee: Committee,
}

/// What was read, what was chosen, and how well it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The kind of model.
    pub method: Method,
    /// The number of training rows.
    pub rows: usize,
    /// The column that it predicts.
    pub target: String,
    /// That column's average and sd in training.
    pub target_spread: Spread,
    /// The columns that it reads, in the order of the kernel's length-scales.
    pub inputs: Vec<Input>,
    /// The form of the mean function.
    pub mean: Mean,
    /// The fitted mean function.
    pub trend: Trend,
    /// The evidence and the held-out scores.
    pub account: Account,
    /// The seed that it was fitted with.
    pub seed: u64,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

/// A column that a model reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Its average and sd in training.
    pub spread: Spread,
    /// Its share, from 0 to 1, of how far predictions move when inputs are swapped between rows.
    pub importance: f64,
}

/// The column that gave each training row's noise.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct KnownNoise {
    pub column: String,
    /// What a query without that column is taken to have.
    pub mean_variance: f64,
}

impl Model {
    /// What was read, what was chosen, and how well it did.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The fitted kernel, with every value given. It prints as an expression.
    pub fn kernel(&self) -> KernelSpec {
        self.committee.process().kernel.spec(&self.summary.input_names())
    }

    /// The fitted noise variance, on top of any that is known for each row.
    pub fn noise_variance(&self) -> f64 {
        self.committee.process().noise_variance
    }

    /// The column that gave the known noise of each training row, if any did.
    pub fn noise_sd_column(&self) -> Option<&str> {
        self.known_noise.as_ref().map(|noise| noise.column.as_str())
    }

    /// How many training rows answer each query.
    pub fn neighbours(&self) -> Neighbours {
        self.committee.neighbours()
    }

    /// Whether variances and intervals are calibrated on held-out rows, and not the textbook posterior's.
    pub fn is_calibrated(&self) -> bool {
        self.committee.calibration().is_some()
    }
}

impl Summary {
    pub(crate) fn input_names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.name.clone()).collect()
    }
}
