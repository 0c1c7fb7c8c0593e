use serde::{Deserialize, Serialize};
use witena_core::basis::Basis;
use witena_core::committee::Committee;
use witena_core::expert::Process;

use crate::encoding::Encoder;
use crate::encoding::queries::Queries;
use crate::file::shards::Folder;
use crate::processes::Given;
use crate::sample::Sample;
use crate::settings::refuse;
use crate::{
    Account, BasisReport, Encoding, Hyperprior, KernelSpec, Mean, Method, Neighbours, Notice, Partition,
    Result, Rule, Spelling, Spread, Table, Train, Transform, Trend,
};

/// A fitted model. Unless it is a basis model it holds its training rows, and so does its file.
#[derive(Debug)]
pub struct Model {
    pub(crate) summary: Summary,
    pub(crate) known_noise: Option<KnownNoise>,
    pub(crate) engine: Engine,
    pub(crate) sample: Sample,
    /// Where its rows are, if they are in shards.
    pub(crate) folder: Option<Folder>,
    pub(crate) format_version: u32,
}

/// What predicts.
#[derive(Debug)]
pub(crate) enum Engine {
    Committee(Box<Committee>),
    Basis(Box<Basis>),
}

/// What was read, what was chosen, and how well it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The kind of model.
    pub method: Method,
    /// The number of training rows.
    pub rows: usize,
    /// How many of those were added since it was last trained, and so have no part in its held-out scores.
    #[serde(default)]
    pub added_rows: usize,
    /// The column that it predicts.
    pub target: String,
    /// That column's average and sd in training.
    pub target_spread: Spread,
    /// How that column's numbers were written.
    #[serde(default)]
    pub target_spelling: Spelling,
    /// The scale on which it is modelled, and to which the kernel, the noise and the mean function belong.
    #[serde(default)]
    pub transform: Transform,
    /// What that change of scale adds to the log evidence.
    #[serde(default)]
    pub(crate) log_jacobian: f64,
    /// The columns that it reads, in the order of their [features](Self::features).
    pub inputs: Vec<Input>,
    /// The table's columns that were not its target, in order, whether it reads them or not.
    #[serde(default)]
    pub columns: Vec<String>,
    /// The form of the mean function.
    pub mean: Mean,
    /// The fitted mean function.
    pub trend: Trend,
    /// How its Gaussian processes were trained, and how they predict; `None` for the basis model.
    pub procedure: Option<Procedure>,
    /// The evidence and the held-out scores.
    pub account: Account,
    /// The seed that it was fitted with.
    pub seed: u64,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

/// How a model's Gaussian processes were trained, and how they predict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Procedure {
    /// How the hyperparameters were trained.
    pub train: Train,
    /// The prior on their logs.
    pub hyperprior: Option<Hyperprior>,
    /// How rows became modules, unless a column gave them.
    pub partition: Partition,
    /// That column.
    pub module_column: Option<String>,
    /// The rule that it predicts by, unless another is asked for.
    pub rule: Rule,
    /// Queries in a block of [`Rule::Bcm`], unless another number is asked for.
    pub query_size: usize,
    /// Files before format version 3 do not say.
    #[serde(default)]
    pub(crate) given: Option<Given>,
}

/// A column that a model reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Its average and sd in training: for a time, in days since 1970; for a category, zero.
    pub spread: Spread,
    /// Its share, from 0 to 1, of how far predictions move when inputs are swapped between rows.
    pub importance: f64,
    /// How it is read.
    #[serde(default)]
    pub encoding: Encoding,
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

    /// The fitted kernel, with every value given; it prints as an expression. After individual training it is the
    /// one that every module started from. The basis model has none. If the default model mixes its features into
    /// new [axes](Trend::axes), these are the length-scales along each feature, and the mixing is left out.
    pub fn kernel(&self) -> Option<KernelSpec> {
        let kernel = &self.committee()?.process().kernel;
        let unmixed = self.summary.trend.axes.as_ref().map(|axes| axes.along_inputs(kernel));
        Some(unmixed.as_ref().unwrap_or(kernel).spec(&self.summary.features()))
    }

    /// The fitted noise variance, on top of any that is known for each row.
    pub fn noise_variance(&self) -> f64 {
        match &self.engine {
            Engine::Committee(committee) => committee.process().noise_variance,
            Engine::Basis(basis) => basis.report().noise_sd.powi(2),
        }
    }

    /// The column that gave the known noise of each training row, if any did.
    pub fn noise_sd_column(&self) -> Option<&str> {
        self.known_noise.as_ref().map(|noise| noise.column.as_str())
    }

    /// The number of modules; 1 for the exact process and the basis model.
    pub fn modules(&self) -> usize {
        self.committee().map_or(1, |committee| committee.members().roster.count)
    }

    /// The rows that its processes have: fewer than the training rows if repeated inputs were pooled.
    pub fn pooled_rows(&self) -> usize {
        self.committee().map_or(self.summary.rows, |committee| committee.index().len())
    }

    /// Each module's kernel and noise variance after individual training; otherwise nothing.
    pub fn module_hyperparameters(&self) -> Vec<(KernelSpec, f64)> {
        let names = self.summary.features();
        let own = |process: &Process| (process.kernel.spec(&names), process.noise_variance);
        self.committee()
            .map_or(Vec::new(), |committee| committee.members().processes.iter().map(own).collect())
    }

    /// How many training rows answer each query under [`Rule::Local`], if the model can use that rule.
    pub fn neighbours(&self) -> Option<Neighbours> {
        self.committee()
            .filter(|committee| committee.members().processes.is_empty())
            .map(Committee::neighbours)
    }

    /// The number of bumps in the global basis under its local experts; 0 if it has none.
    pub fn global_basis(&self) -> usize {
        self.committee().and_then(Committee::global).map_or(0, |global| global.shape().size())
    }

    /// Whether its own rule's variances and intervals are calibrated on held-out rows, and not the textbook's.
    pub fn is_calibrated(&self) -> bool {
        let local = self.summary.procedure.as_ref().is_some_and(|procedure| procedure.rule == Rule::Local);
        local && self.committee().is_some_and(|committee| committee.calibration().is_some())
    }

    /// Whether the model, and so its file, holds training rows: all of them, or the inputs of some as centres.
    pub fn contains_training_rows(&self) -> bool {
        self.basis().is_none_or(|report| report.centres_from_rows)
    }

    /// What a basis model chose, with its grid of errors.
    pub fn basis(&self) -> Option<&BasisReport> {
        self.bumps().map(Basis::report)
    }

    /// A basis model's intercept, and then each bump's weight.
    pub fn weights(&self) -> Option<Vec<f64>> {
        self.bumps().map(Basis::weights)
    }

    /// The centre of each of a basis model's bumps, in the inputs' units.
    pub fn centres(&self) -> Option<Vec<Vec<f64>>> {
        let (basis, dims) = (self.bumps()?, self.summary.features().len().max(1));
        Some(
            basis
                .bumps()
                .centres()
                .chunks(dims)
                .map(|centre| basis.report().domain.from_unit(centre).collect())
                .collect(),
        )
    }

    /// A basis model's design matrix: for each row of `table`, 1 and then each bump's value.
    pub fn design_matrix(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        let Some(basis) = self.bumps() else {
            return refuse("only the basis model has a design matrix".into());
        };
        let design = basis.design(&Queries::read(self, table)?.encoded().each());
        Ok(design.row_iter().map(|row| row.iter().copied().collect()).collect())
    }

    /// The folder that holds its rows, if it was fitted in shards.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.folder.as_ref().map(|folder| folder.path.as_path())
    }

    /// The format version of the file that it came from, or else the one that it would be saved in.
    pub fn format_version(&self) -> u32 {
        self.format_version
    }

    /// Where one of its columns stands in `table`. A name in another case will do, unless that is exactly the name
    /// of another of its columns.
    pub fn position(&self, table: &Table, name: &str) -> Result<usize> {
        let position = table.position(name)?;
        let (found, inputs) =
            (&table.names()[position], self.summary.inputs.iter().map(|input| input.name.as_str()));
        let mut own = inputs.chain([self.summary.target.as_str()]).chain(self.noise_sd_column());
        if found != name && own.any(|other| other == found) {
            Err(table.unknown_column(name).into())
        } else {
            Ok(position)
        }
    }

    pub(crate) fn committee(&self) -> Option<&Committee> {
        if let Engine::Committee(committee) = &self.engine { Some(committee) } else { None }
    }

    pub(crate) fn bumps(&self) -> Option<&Basis> {
        if let Engine::Basis(basis) = &self.engine { Some(basis) } else { None }
    }
}

impl Summary {
    /// The names of the numbers that the inputs become, in the order of the kernel's length-scales. An input that
    /// is a plain number is its own one feature.
    pub fn features(&self) -> Vec<String> {
        Encoder(&self.inputs).feature_names()
    }
}
