//! Many small Gaussian processes acting as one. The exact process is the committee of one module.
//!
//! Hyperparameters are trained on the modules' summed evidence. A [`Rule`] then answers each query: by an
//! expert on the query's own nearest rows, calibrated on held-out rows, or by combining the modules' experts.

mod calibration;
mod covariance;
mod evidence;
pub(crate) mod exam;
mod experts;
pub(crate) mod global;
mod growth;
pub(crate) mod judge;
mod members;
pub mod partition;
mod parts;
mod period;
mod prior;
pub(crate) mod rules;
pub(crate) mod sites;
mod spelled_out;
pub(crate) mod start;
mod surroundings;
pub mod training;
pub(crate) mod tuning;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use calibration::Calibration;
pub use evidence::ModuleEvidence;
pub use global::{Global, Shape};
pub use growth::{Growth, Placement};
pub use members::{LabelSource, Members, Origin, Roster};
pub use prior::{Hyperprior, Prior};
pub use rules::local::{ANCHORED_DIMS, Neighbours};
pub use rules::{DEFAULT_QUERY_SIZE, Rule};
pub use sites::Repeats;
pub use spelled_out::{Plan, Train, fit};

use crate::expert::Process;
use crate::neighbours::RowIndex;
use crate::scores::{Scores, gaussian_width};

/// The most rows in a module, unless another size is asked for.
pub const DEFAULT_MODULE_SIZE: usize = 512;

/// A trained process with the rows that it predicts from.
#[derive(Debug)]
pub struct Committee {
    process: Process,
    index: RowIndex,
    members: Members,
    neighbours: Neighbours,
    calibration: Option<Calibration>,
    global: Option<Global>,
    anchored: bool,
    whole: OnceLock<rules::answering::Whole>,
    /// The modules' experts, and those of the `grbcm` rule.
    experts: [OnceLock<experts::Experts>; 2],
}

impl Committee {
    /// Puts a committee together. Nothing is read or factored until it predicts.
    pub fn new(
        process: Process,
        index: RowIndex,
        members: Members,
        neighbours: Neighbours,
        calibration: Option<Calibration>,
    ) -> Self {
        Self {
            process,
            index,
            members,
            neighbours,
            calibration,
            global: None,
            anchored: false,
            whole: OnceLock::new(),
            experts: Default::default(),
        }
    }

    /// The same with a `global` basis under its local experts, which are `anchored` to a lattice or not.
    pub fn with(self, global: Option<Global>, anchored: bool) -> Self {
        Self { global, anchored, ..self }
    }

    /// The basis under its local experts, if it has one.
    pub fn global(&self) -> Option<&Global> {
        self.global.as_ref()
    }

    /// Whether a query takes the nearest rows of a lattice point near it, and not its own.
    pub fn is_anchored(&self) -> bool {
        self.anchored
    }

    /// The shared kernel and noise; after individual training, those that every module started from.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The training rows.
    pub fn index(&self) -> &RowIndex {
        &self.index
    }

    /// The modules.
    pub fn members(&self) -> &Members {
        &self.members
    }

    /// The size of its local experts.
    pub fn neighbours(&self) -> Neighbours {
        self.neighbours
    }

    /// The calibration of its local experts; `None` if they give the textbook posterior.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref()
    }

    /// The half-width, in sds, of the interval meant to hold `level` of new observations.
    pub fn interval_width(&self, rule: Rule, level: f64) -> f64 {
        let calibration = self.calibration.as_ref().filter(|_| rule == Rule::Local);
        calibration.map_or(gaussian_width(level), |calibration| calibration.interval_width(level))
    }

    /// The kernel and noise of one module.
    fn process_of(&self, module: usize) -> &Process {
        self.members.processes.get(module).unwrap_or(&self.process)
    }
}

/// A committee with what was learned about it on the way.
#[derive(Debug)]
pub struct Fitted {
    /// What predicts.
    pub committee: Committee,
    /// How well it did.
    pub account: Account,
    /// Where each of the given rows stands in the committee's index.
    pub positions: Vec<u32>,
    /// Whether any covariance matrix needed jitter to factor.
    pub jittered: bool,
}

/// How well a model explains its training rows, and predicts those held out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// The log marginal likelihood, summed over any modules. `None` if the fit did not need it.
    pub log_evidence: Option<f64>,
    /// Scores on scattered training rows, each predicted without itself.
    pub held_out: Option<Scores>,
}
