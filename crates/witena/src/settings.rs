use serde::{Deserialize, Serialize};

use crate::{
    BasisSettings, Effort, Error, Hyperprior, KernelSpec, Mean, Partition, Result, Rule, Train, Transform,
    Validation,
};

/// The kind of model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Method {
    /// A calibrated committee with everything chosen from the data; it becomes a committee as spelled out once
    /// a kernel, a noise variance, a way to train, a partition or a rule is given
    #[default]
    Auto,
    /// The exact Gaussian process, for up to some thousands of rows
    Gp,
    /// Gaussian processes on modules of the rows, trained on their summed evidence
    Committee,
    /// An intercept plus a weighted sum of Gaussian bumps
    Basis,
}

/// What to fit, and how. Start from [`Settings::new`], and change fields as needed.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The column to predict.
    pub target: String,
    /// The columns to predict from; every other column if `None`.
    pub inputs: Option<Vec<String>>,
    /// Columns to leave out of the inputs.
    pub ignore: Vec<String>,
    /// Inputs to take as categories, even if they look like numbers, dates or free text.
    pub categories: Vec<String>,
    /// Whether the default model fits gross outliers in the target too. Other models always do.
    pub keep_outliers: bool,
    /// The scale on which the target is modelled. Predictions and scores are in its own units all the same.
    pub transform: Transform,
    /// The kind of model.
    pub method: Method,
    /// How much time the default model spends for its accuracy.
    pub effort: Effort,
    /// The kernel; `matern52()` for a spelled-out model if `None`. Given values are where training starts.
    pub kernel: Option<KernelSpec>,
    /// Where the noise variance starts. Zero stays zero.
    pub noise_variance: Option<f64>,
    /// A column that holds the known sd of each row's noise.
    pub noise_sd_column: Option<String>,
    /// The mean function. It does not apply to the basis model, whose intercept serves.
    pub mean: Mean,
    /// How hyperparameters are trained.
    pub train: Train,
    /// A prior on their logs, counted once.
    pub hyperprior: Option<Hyperprior>,
    /// The rows in a module; 512 if `None`.
    pub module_size: Option<usize>,
    /// How rows become modules.
    pub partition: Partition,
    /// A column whose values name each row's module, in place of a partition. It is not an input.
    pub module_column: Option<String>,
    /// How the committee predicts; if `None`, [`Rule::Local`], or [`Rule::Bcm`] after individual training.
    pub rule: Option<Rule>,
    /// Queries in a block of [`Rule::Bcm`]; 256 if `None`.
    pub query_size: Option<usize>,
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
    /// The settings of [`Method::Basis`].
    pub basis: BasisSettings,
    /// Seeds every random choice: modules, folds and held-out rows.
    pub seed: u64,
}

impl Settings {
    /// The default model for `target`, from all other columns.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// Checks what can be checked without a table. [`fit`](crate::fit) does so too.
    pub fn validate(&self) -> Result<()> {
        self.check_values()?;
        self.check_method()?;
        if self.effort != Effort::Normal && self.effective_method() != Method::Auto {
            return refuse(
                "the effort belongs to the default model, and a model that is spelled out takes none".into(),
            );
        }
        self.basis.validate()?;
        check_rule(self.effective_rule(), self.train)?;
        let named = self.inputs.iter().flatten().chain(self.special_columns());
        match named.clone().enumerate().find(|(i, name)| named.clone().take(*i).any(|other| other == *name)) {
            Some((_, name)) => named_twice(name),
            None => Ok(()),
        }
    }

    pub(crate) fn check_values(&self) -> Result<()> {
        if let Some(noise) = self.noise_variance.filter(|noise| !(0.0..=1e200).contains(noise)) {
            return refuse(format!(
                "the noise variance must be zero or a finite positive number, not {noise}"
            ));
        }
        if let Some(Hyperprior { mean, variance }) = self.hyperprior {
            check_positive("hyperprior's variance", variance)?;
            if !(-700.0..=700.0).contains(&mean) {
                return refuse(format!("the hyperprior's mean is a natural log, and cannot be {mean}"));
            }
        }
        check_count("module size", self.module_size)?;
        check_count("number of neighbours", self.neighbours)?;
        check_count("query size", self.query_size)
    }

    /// Refuses a setting that the model would have to ignore.
    fn check_method(&self) -> Result<()> {
        let partitioned =
            [("module size", self.module_size.is_some()), ("partition", self.partition != Partition::Tree)];
        let of_committees = [
            ("module column", self.module_column.is_some()),
            ("number of neighbours", self.neighbours.is_some()),
            ("rule", self.rule.is_some_and(|rule| rule != Rule::Local)),
            ("query size", self.query_size.is_some()),
            ("individual training", self.train == Train::Individual),
        ];
        let of_processes = [
            ("kernel", self.kernel.is_some()),
            ("noise variance, but a noise sd", self.noise_variance.is_some()),
            ("noise sd column", self.noise_sd_column.is_some()),
            ("hyperprior", self.hyperprior.is_some()),
            ("choice of mean", self.mean != Mean::default()),
        ];
        let first = |lists: &[&[(&'static str, bool)]]| {
            lists.concat().into_iter().find(|entry| entry.1).map(|entry| entry.0)
        };
        let (why, unwanted) = match self.method {
            Method::Basis => ("the basis model", first(&[&partitioned, &of_committees, &of_processes])),
            _ if self.basis != BasisSettings::default() => {
                return refuse(
                    "widths, penalties, folds and the like belong to the basis model; choose that model"
                        .into(),
                );
            }
            Method::Gp => {
                ("the exact process uses all rows at once, so it", first(&[&partitioned, &of_committees]))
            }
            _ if self.module_column.is_some() => {
                ("a column gives the modules, so the committee", first(&[&partitioned]))
            }
            _ => return Ok(()),
        };
        unwanted.map_or(Ok(()), |name| refuse(format!("{why} takes no {name}")))
    }

    /// The columns with a role other than input.
    pub(crate) fn special_columns(&self) -> impl Iterator<Item = &String> + Clone {
        let validation =
            if let Some(Validation::Column(name)) = &self.basis.validation { Some(name) } else { None };
        [&self.target].into_iter().chain(&self.noise_sd_column).chain(&self.module_column).chain(validation)
    }

    /// The kind of model that these settings come to.
    pub(crate) fn effective_method(&self) -> Method {
        let kernel_given =
            self.kernel.is_some() || self.noise_variance.is_some() || self.hyperprior.is_some();
        let modules_given = self.partition != Partition::Tree || self.module_column.is_some();
        let spelled_out = kernel_given
            || modules_given
            || self.train != Train::Shared
            || self.effective_rule() != Rule::Local;
        if self.method == Method::Auto && spelled_out { Method::Committee } else { self.method }
    }

    pub(crate) fn effective_rule(&self) -> Rule {
        self.rule.unwrap_or(if self.train == Train::Individual { Rule::Bcm } else { Rule::Local })
    }
}

pub(crate) fn refuse<T>(message: String) -> Result<T> {
    Err(Error::Settings(message))
}

pub(crate) fn named_twice<T>(name: &str) -> Result<T> {
    refuse(format!("column `{name}` is named twice; a column can have only one role"))
}

pub(crate) fn check_rule(rule: Rule, train: Train) -> Result<()> {
    if rule.needs_shared_hyperparameters() && train == Train::Individual {
        return refuse(format!(
            "the rule `{}` needs shared hyperparameters, and individual training gives each module its own",
            rule.name()
        ));
    }
    Ok(())
}

pub(crate) fn check_count(name: &str, count: Option<usize>) -> Result<()> {
    if count == Some(0) { refuse(format!("the {name} must be at least 1")) } else { Ok(()) }
}

/// Beyond these bounds a square, or its inverse, is no longer a number.
pub(crate) fn check_positive(name: &str, value: f64) -> Result<()> {
    match value {
        1e-100..=1e100 => Ok(()),
        _ if value > 0.0 => refuse(format!("the {name} must lie between 1e-100 and 1e100, and is {value:e}")),
        _ => refuse(format!("the {name} must be positive, not {value}")),
    }
}
