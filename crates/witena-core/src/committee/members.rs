//! Which rows make up each module, and each module's own hyperparameters if it has any.

use serde::{Deserialize, Serialize};

use super::Committee;
use super::partition::{self, Module};
use crate::expert::Process;
use crate::{Error, Result};

/// Where the modules come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// They are cut by the tree when first needed, and so are not stored.
    OnDemand,
    /// A partition made them.
    Partition,
    /// The user named each row's module.
    Column,
}

/// The modules in brief.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    /// How many there are.
    pub count: usize,
    /// The most rows in one.
    pub largest: usize,
    /// Where they come from.
    pub origin: Origin,
    /// Seeds the random module of the `grbcm` rule.
    pub seed: u64,
}

/// Holds the number of each row's module, for the rows in the index's order.
pub trait LabelSource: Send + Sync + std::fmt::Debug {
    /// The numbers; none if the modules are cut on demand.
    fn labels(&self) -> Result<Vec<u32>>;
}

impl LabelSource for Vec<u32> {
    fn labels(&self) -> Result<Vec<u32>> {
        Ok(self.clone())
    }
}

/// A committee's modules.
#[derive(Debug)]
pub struct Members {
    /// Their number and size.
    pub roster: Roster,
    /// Their rows.
    pub labels: Box<dyn LabelSource>,
    /// A process for each after individual training; otherwise none.
    pub processes: Vec<Process>,
}

impl Members {
    /// Modules of at most `size` out of `rows` rows, to be cut if anything ever needs them.
    pub fn on_demand(rows: usize, size: usize, seed: u64) -> Self {
        let roster =
            Roster { count: rows.div_ceil(size), largest: size.min(rows), origin: Origin::OnDemand, seed };
        Self { roster, labels: Box::new(Vec::new()), processes: Vec::new() }
    }

    /// The given `modules`, of rows that stand at `positions` in the index.
    pub fn listed(modules: &[Module], positions: &[u32], origin: Origin, seed: u64) -> Self {
        let mut labels = vec![0; positions.len()];
        for (label, module) in (0..).zip(modules) {
            module.iter().for_each(|&row| labels[positions[row as usize] as usize] = label);
        }
        let largest = modules.iter().map(Vec::len).max().unwrap_or(0);
        Self {
            roster: Roster { count: modules.len(), largest, origin, seed },
            labels: Box::new(labels),
            processes: Vec::new(),
        }
    }
}

impl Committee {
    /// The positions in the index of each module's rows.
    pub(super) fn modules(&self) -> Result<Vec<Module>> {
        let Roster { count, largest, origin, .. } = self.members.roster;
        if origin == Origin::OnDemand {
            let rows = self.index.all_rows()?;
            return Ok(partition::tree(&rows, &rows.positions(), self.index.metric(), largest));
        }
        let modules = partition::by_label(&self.members.labels.labels()?, u32::cmp);
        if modules.len() != count || modules.iter().any(|module| module.len() > largest) {
            return Err(Error::Storage(
                "the model is damaged: its modules are not those that it describes".into(),
            ));
        }
        Ok(modules)
    }
}
