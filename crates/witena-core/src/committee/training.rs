//! Training shared hyperparameters on the modules' summed evidence.

use rayon::prelude::*;

use super::partition::Module;
use super::prior::{Prior, expand};
use crate::expert::Process;
use crate::kernel::{Family, Role};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::newton::{Budget, Quadratic, maximise};
use crate::{Monitor, Result, Rows, Stage};

/// Modules evaluated before their results are added up, which bounds the memory held by results.
const MODULES_AT_ONCE: usize = 256;

/// The sum of the modules' log evidence, with its derivatives in the logs of the hyperparameters.
pub fn summed_evidence(
    process: &Process,
    rows: &Rows,
    modules: &[Module],
    monitor: &dyn Monitor,
) -> Result<Quadratic> {
    let mut sum = Quadratic::zero(process.values().len());
    for some in modules.chunks(MODULES_AT_ONCE) {
        each(some, rows, |module| process.evidence(module, monitor))?.iter().for_each(|term| sum.add(term));
    }
    Ok(sum)
}

/// The sum of the modules' log evidence alone, at a third of the cost.
pub fn summed_log_evidence(
    process: &Process,
    rows: &Rows,
    modules: &[Module],
    monitor: &dyn Monitor,
) -> Result<f64> {
    Ok(each(modules, rows, |module| process.log_evidence(module, monitor))?.iter().sum())
}

/// `work` on each module's rows, in parallel; the results are in module order.
fn each<T: Send>(
    modules: &[Module],
    rows: &Rows,
    work: impl Fn(&Rows) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    modules.par_iter().with_max_len(1).map(|module| work(&rows.select(module))).collect()
}

/// Where the logs of the hyperparameters may go, and where they are expected.
#[derive(Debug, Clone)]
pub(crate) struct Limits {
    pub bounds: Vec<(f64, f64)>,
    /// The mean and variance of a Gaussian prior on each, or none.
    pub priors: Vec<(f64, f64)>,
}

impl Limits {
    /// Wide bounds and weak priors around values of the data's own size. `typical`'s noise is the
    /// target's whole variance.
    pub fn around(typical: &Process) -> Self {
        let leaves = typical.kernel.leaves();
        // Factors of ten below and above, and the prior's offset and sd in natural logs.
        let ranges = typical.kernel.roles().map(|(leaf, role)| match (role, leaves[leaf].family) {
            (Role::Variance, _) => (-10.0, 6.0, 0.0, 2.0),
            (Role::LengthScale(_), _) => (-7.0, 6.0, 0.7, 1.2),
            (Role::Shape, Family::Rq) => (-3.0, 6.0, 0.0, 2.0),
            (Role::Shape, _) => (-7.0, 4.0, 0.0, 5.0),
        });
        let limit = |((below, above, offset, sd), value): ((f64, f64, f64, f64), f64)| {
            let (centre, decade) = (value.ln(), std::f64::consts::LN_10);
            ((centre + below * decade, centre + above * decade), (centre + offset, sd * sd))
        };
        let (bounds, priors) =
            ranges.chain([(-10.0, 1.0, -2.0, 2.0)]).zip(typical.values()).map(limit).unzip();
        Self { bounds, priors }
    }

    /// Makes room for the values that a user gave. One that is zero stays zero.
    pub fn admit(&mut self, given: &[Option<f64>]) {
        for ((bounds, prior), value) in self.bounds.iter_mut().zip(&mut self.priors).zip(given) {
            match value.map(f64::ln) {
                Some(f64::NEG_INFINITY) => *bounds = (FIXED_AT_ZERO, FIXED_AT_ZERO),
                Some(log) => (*bounds, prior.0) = ((bounds.0.min(log - 2.0), bounds.1.max(log + 2.0)), log),
                None => {}
            }
        }
    }

    /// The same bounds, for maximising the evidence alone.
    pub fn without_priors(&self) -> Self {
        Self { bounds: self.bounds.clone(), priors: Vec::new() }
    }
}

/// A finite log whose exponential is zero.
const FIXED_AT_ZERO: f64 = -800.0;

/// The end of a search.
#[derive(Debug, Clone)]
pub(crate) struct Trained {
    pub process: Process,
    /// The summed log evidence plus the log prior.
    pub objective: f64,
    /// How many of the hyperparameters the rows, not the priors, have decided.
    pub effective_parameters: f64,
}

/// What stays the same through the searches of one fit.
#[derive(Clone, Copy)]
pub(crate) struct Trainer<'a> {
    pub rows: &'a Rows,
    pub limits: &'a Limits,
    /// The user's prior, on top of any in the limits.
    pub prior: Option<&'a dyn Prior>,
    /// Where each evaluation is reported, if anywhere.
    pub stage: Option<Stage>,
    pub monitor: &'a dyn Monitor,
}

impl Trainer<'_> {
    /// Climbs from `start`. If the start itself will not factor, its noise is raised until it does.
    pub fn train(&self, start: &Process, modules: &[Module], budget: Budget) -> Result<Trained> {
        let at = |logs: &[f64]| start.with_values(&logs.iter().map(|log| log.exp()).collect::<Vec<_>>());
        let mut evaluations = 0;
        let mut objective = |logs: &[f64]| {
            self.stage.inspect(|&stage| self.monitor.progress(stage, evaluations, budget.evaluations));
            evaluations += 1;
            let mut sum = summed_evidence(&at(logs), self.rows, modules, self.monitor)?;
            for (a, (mean, variance)) in self.limits.priors.iter().enumerate() {
                if self.limits.bounds[a].0 < self.limits.bounds[a].1 {
                    sum.add_prior(a, logs[a] - mean, *variance);
                }
            }
            self.prior.inspect(|&prior| sum.add(&expand(prior, &at(logs).logs())));
            Ok(sum)
        };
        let (mut logs, mut bounds) = (start.logs(), self.limits.bounds.clone());
        let noise = logs.len() - 1;
        let least_noise = (1e-13 * start.kernel.variance_at(self.rows.inputs(0))).ln();
        for retry in 1.. {
            match maximise(&mut objective, &logs, &bounds, budget) {
                Err(crate::Error::NotPositiveDefinite) if retry < 6 => {
                    logs[noise] = logs[noise].max(least_noise) + 4.0;
                    bounds[noise].1 = bounds[noise].1.max(logs[noise]);
                }
                found => {
                    let (logs, top) = found?;
                    let effective_parameters = self.effective_parameters(&top);
                    return Ok(Trained { process: at(&logs), objective: top.value, effective_parameters });
                }
            }
        }
        Err(crate::Error::NotPositiveDefinite)
    }

    /// Σ (1 − posterior variance / prior variance).
    fn effective_parameters(&self, top: &Quadratic) -> f64 {
        let count = top.gradient.len() as f64;
        let factor = Cholesky::of(top.curvature.as_ref(), 0.0, self.monitor);
        factor.and_then(|factor| factor.inverse_factor(self.monitor)).map_or(count, |inverse| {
            let priors = self.limits.priors.iter().enumerate();
            count
                - priors.map(|(a, prior)| (inverse.col(a).squared_norm_l2() / prior.1).min(1.0)).sum::<f64>()
        })
    }
}
