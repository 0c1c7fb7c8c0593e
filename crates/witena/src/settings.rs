use serde::{Deserialize, Serialize};

use crate::{Error, KernelSpec, Mean, Result, Train};

/// The kind of model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// A calibrated committee whose kernel is chosen from the data. If the settings give a kernel, a noise
    /// variance or [`Train::None`], there is no kernel to choose, and this is [`Committee`](Self::Committee).
    #[default]
    Auto,
    /// The exact Gaussian process, with the textbook posterior. Time grows as rows³ and memory as rows².
    Gp,
    /// One kernel trained on all modules, with calibrated local experts.
    Committee,
}

/// What to fit, and how. Start from [`Settings::new`], and change fields as needed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The column to predict.
    pub target: String,
    /// The columns to predict from; every other column if `None`.
    pub inputs: Option<Vec<String>>,
    /// Columns to leave out of the inputs.
    pub ignore: Vec<String>,
    /// Whether the default model fits gross outliers in the target too. Other models always do.
    pub keep_outliers: bool,
    /// The kind of model.
    pub method: Method,
    /// The kernel; `matern52()` for a spelled-out model if `None`. Given values are where training starts.
    pub kernel: Option<KernelSpec>,
    /// Where the noise variance starts. Zero stays zero.
    pub noise_variance: Option<f64>,
    /// A column that holds the known sd of each row's noise.
    pub noise_sd_column: Option<String>,
    /// The mean function.
    pub mean: Mean,
    /// How hyperparameters are trained.
    pub train: Train,
    /// The most rows in a module; 512 if `None`.
    pub module_size: Option<usize>,
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
    /// Seeds the samples of modules and of held-out rows.
    pub seed: u64,
}

impl Settings {
    /// The default model for `target`, from all other columns.
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            target: target.into(),
            inputs: None,
            ignore: Vec::new(),
            keep_outliers: false,
            method: Method::default(),
            kernel: None,
            noise_variance: None,
            noise_sd_column: None,
            mean: Mean::default(),
            train: Train::default(),
            module_size: None,
            neighbours: None,
            seed: 0,
        }
    }

    /// Checks what can be checked without a table. [`fit`](crate::fit) does so too.
    pub fn validate(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::Settings(message));
        if let Some(noise) = self.noise_variance.filter(|noise| !(0.0..=1e200).contains(noise)) {
            return refuse(format!(
                "the noise variance must be zero or a finite positive number, not {noise}"
            ));
        }
        for (name, count) in [("module size", self.module_size), ("number of neighbours", self.neighbours)] {
            match count {
                Some(0) => return refuse(format!("the {name} must be at least 1")),
                Some(_) if self.method == Method::Gp => {
                    return refuse(format!("the exact process uses all rows at once, so it takes no {name}"));
                }
                _ => {}
            }
        }
        let named = self.inputs.iter().flatten().chain([&self.target]).chain(&self.noise_sd_column);
        match named.clone().enumerate().find(|(i, name)| named.clone().take(*i).any(|other| other == *name)) {
            Some((_, name)) => {
                refuse(format!("column `{name}` is named twice among the inputs, the target and the noise"))
            }
            None => Ok(()),
        }
    }

    /// The kind of model that these settings come to.
    pub(crate) fn effective_method(&self) -> Method {
        let spelled_out = self.kernel.is_some() || self.noise_variance.is_some() || self.train == Train::None;
        if self.method == Method::Auto && spelled_out { Method::Committee } else { self.method }
    }
}
