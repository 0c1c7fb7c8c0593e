//! The evidence of a fitted committee: module by module, and exactly.

use rayon::prelude::*;

use super::Committee;
use super::experts::Experts;
use super::rules::joint::QueryBasis;
use crate::linear::{Form, Statistics};
use crate::{Monitor, Result};

/// One module's part of the summed evidence.
#[derive(Debug, Clone, PartialEq)]
pub struct ModuleEvidence {
    /// The log marginal likelihood of its rows.
    pub log_evidence: f64,
    /// The gradient of that in the logs of the module's hyperparameters.
    pub gradient: Vec<f64>,
}

impl Committee {
    /// The sum of the modules' log evidence, and whether any of them needed jitter.
    pub fn log_evidence(&self, monitor: &dyn Monitor) -> Result<(f64, bool)> {
        let (experts, mut sum) = (Experts::passing(self.modules()?), 0.0);
        let jittered =
            experts.fold(self, monitor, |expert| Ok(expert.log_evidence()), |_, term| sum += term)?;
        Ok((sum, jittered))
    }

    /// Each module's evidence. One that needs jitter to factor is taken with it.
    pub fn module_evidence(&self, monitor: &dyn Monitor) -> Result<Vec<ModuleEvidence>> {
        let evidence = |(number, module): (usize, Vec<u32>)| {
            let (process, rows) = (self.process_of(number), self.index.select(module.into_iter())?);
            let found = process.condition(&rows, monitor)?.evidence(monitor)?;
            Ok(ModuleEvidence { log_evidence: found.value, gradient: found.gradient })
        };
        self.modules()?.into_par_iter().enumerate().with_max_len(1).map(evidence).collect()
    }

    /// The log marginal likelihood of all rows under the model that the joint rule assumes: modules that are
    /// independent given the function at `queries`. Hyperparameters must be shared.
    ///
    /// That covariance is block-diagonal plus low rank, so it is a linear model with block noise.
    pub fn exact_log_evidence(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<f64> {
        let basis = QueryBasis::new(&self.process.kernel, &self.index.middle()?, queries, monitor)?;
        let mut sums = Statistics::new(Form::Sums, basis.rank());
        let experts = Experts::passing(self.modules()?);
        experts.fold(
            self,
            monitor,
            |expert| basis.statistics(expert, monitor),
            |_, module| sums.add(&module),
        )?;
        Ok(basis.posterior(&sums, monitor)?.1)
    }
}
