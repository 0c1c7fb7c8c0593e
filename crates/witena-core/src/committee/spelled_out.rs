//! Fitting a kernel that the user chose: the exact process, or a committee on all of its modules.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::exam::Exam;
use super::partition::{Module, Partition, rows_in};
use super::period::strongest_period;
use super::rules::local::LocalRule;
use super::sites::{Repeats, Sites};
use super::start::{Sampler, ranked_starts};
use super::training::{Limits, Trainer};
use super::tuning::{Tuning, tune};
use super::{Account, Committee, Fitted, Members, Neighbours, Origin, Prior};
use crate::expert::Process;
use crate::kernel::{BindError, Family, Kernel, KernelSpec, Role};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::scores::{DEFAULT_LEVEL, gaussian_width, scores};
use crate::{Monitor, Result, Rows, Stage};

/// The size and number of the modules on which starts are compared and first trained.
const ROUGH_MODULES: (usize, usize) = (256, 8);
const ROUGH_BUDGET: Budget = Budget { evaluations: 25, tolerance: 0.02 };

/// Rough searches that end within this many nats of each other have climbed the same peak.
const SAME_PEAK: f64 = 0.2;
const FEW_ROWS: usize = 80;

/// How hyperparameters are trained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Train {
    /// One set for all modules, maximising their summed evidence
    #[default]
    Shared,
    /// A set for each module, maximising its own evidence
    Individual,
    /// Not at all: given values are kept
    None,
}

/// A kernel bound to a table, and what to do with it.
#[derive(Debug, Clone)]
pub struct Plan {
    typical: Process,
    given: Vec<Option<f64>>,
    /// How to train.
    pub train: Train,
    /// The most rows in a module; `None` for the exact process, which is not calibrated.
    pub module_size: Option<usize>,
    /// How rows become modules.
    pub partition: Partition,
    /// The modules, if the user named them; they take the place of the partition.
    pub modules: Option<Vec<Module>>,
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
    /// Whether repeated inputs are pooled into one row each. That needs some noise, and no named modules.
    pub pool_repeats: bool,
    /// Seeds the samples of modules and of held-out rows.
    pub seed: u64,
}

impl Plan {
    /// A plan to train the exact process on `rows`, whose inputs are called `names`.
    pub fn new(
        kernel: &KernelSpec,
        noise_variance: Option<f64>,
        rows: &Rows,
        names: &[String],
    ) -> std::result::Result<Self, BindError> {
        let variance = super::start::target_variance(rows);
        let typical = kernel.typical(names, &rows.input_spreads(), variance)?;
        let mut given = kernel.given(&typical);
        let typical = with_periods(&typical, &given, rows);
        given.push(noise_variance);
        let typical = Process { kernel: typical, noise_variance: variance };
        Ok(Self {
            typical,
            given,
            train: Train::Shared,
            module_size: None,
            partition: Partition::Tree,
            modules: None,
            neighbours: None,
            pool_repeats: false,
            seed: 0,
        })
    }
}

fn with_periods(kernel: &Kernel, given: &[Option<f64>], rows: &Rows) -> Kernel {
    let mut values = kernel.values();
    for (((leaf, role), given), value) in kernel.roles().zip(given).zip(&mut values) {
        let leaf = &kernel.leaves()[leaf];
        if (leaf.family, role, *given) == (Family::Periodic, Role::Shape, None) {
            *value =
                leaf.columns.first().and_then(|&column| strongest_period(rows, column)).unwrap_or(*value);
        }
    }
    kernel.with_values(&values)
}

/// Carries out `plan` on `rows`, which must not be empty. Training adds the log density of any `prior`, once
/// for each set of hyperparameters.
pub fn fit(rows: &Rows, plan: &Plan, prior: Option<&dyn Prior>, monitor: &dyn Monitor) -> Result<Fitted> {
    let sites = Sites::new(rows, if plan.pool_repeats { Repeats::Pooled } else { Repeats::Kept });
    let rows = sites.rows();
    let mut sampler = Sampler::new(rows, plan.seed);
    let mut limits = Limits::around(&plan.typical);
    limits.admit(&plan.given);
    let trainer = Trainer { rows, limits: &limits, prior: None, stage: Some(Stage::Starting), monitor };
    let start = first_guess(plan, &mut sampler, trainer)?;

    let (size, metric) = (plan.module_size.unwrap_or(rows.len()), start.kernel.metric(&sampler.inputs));
    let (modules, origin) = match &plan.modules {
        Some(named) => (named.clone(), Origin::Column),
        None => (plan.partition.cut(rows, &metric, size, plan.seed, monitor)?, Origin::Partition),
    };
    let trainer =
        Trainer { limits: &limits.without_priors(), prior, stage: Some(Stage::Training), ..trainer };
    let (process, processes) = match plan.train {
        Train::Shared => (climb(plan, trainer, &start, &modules)?, Vec::new()),
        Train::Individual => {
            let done = AtomicUsize::new(0);
            let own = |module: &Module| {
                monitor.progress(Stage::Training, done.fetch_add(1, Ordering::Relaxed), modules.len());
                climb(plan, Trainer { stage: None, ..trainer }, &start, std::slice::from_ref(module))
            };
            (start.clone(), modules.par_iter().with_max_len(1).map(own).collect::<Result<_>>()?)
        }
        Train::None => (start, Vec::new()),
    };

    let (index, positions) = RowIndex::build(rows, process.kernel.metric(&sampler.inputs));
    let members = Members { processes, ..Members::listed(&modules, &positions, origin, plan.seed) };
    let committee = Committee::new(process, index, members, Neighbours::fixed(rows.len()), None);
    if plan.module_size.is_some() {
        assess_committee(committee, plan, &sites, &positions, monitor)
    } else {
        assess_exact(committee, positions, monitor)
    }
}

fn climb(plan: &Plan, trainer: Trainer, start: &Process, modules: &[Module]) -> Result<Process> {
    // Small problems are polished for nothing; in large ones, a tenth of a nat is far inside the posterior.
    let tolerance = (1e-19 * (rows_in(modules) as f64).powi(4)).clamp(1e-11, 0.1);
    let mut process = trainer.train(start, modules, Budget { evaluations: 100, tolerance })?.process;
    // Training may have needed a trace of noise to factor. That is jitter, and is reported as such later.
    if plan.given.last() == Some(&Some(0.0)) {
        process.noise_variance = 0.0;
    }
    Ok(process)
}

fn assess_exact(committee: Committee, positions: Vec<u32>, monitor: &dyn Monitor) -> Result<Fitted> {
    let posterior = &committee.whole(monitor)?.posterior;
    let held_out =
        scores(posterior.leave_one_out(committee.index.len(), monitor)?, gaussian_width(DEFAULT_LEVEL));
    let (account, jittered) =
        (Account { log_evidence: Some(posterior.log_evidence()), held_out }, posterior.jitter() > 0.0);
    Ok(Fitted { committee, account, positions, jittered })
}

/// Sums the evidence and, if the `local` rule can be used, prepares it.
fn assess_committee(
    mut committee: Committee,
    plan: &Plan,
    sites: &Sites,
    positions: &[u32],
    monitor: &dyn Monitor,
) -> Result<Fitted> {
    let ((log_evidence, jittered), mut held_out) = (committee.log_evidence(monitor)?, None);
    if plan.train != Train::Individual && sites.observed.len() > 1 {
        let Committee { process, index, .. } = &committee;
        let trained = if plan.train == Train::None { 0 } else { process.values().len() };
        let exam = Exam::draw(
            index,
            sites,
            positions,
            Tuning::THOROUGH.exam_rows,
            trained as f64 / sites.observed.len() as f64,
            plan.seed,
        )?;
        let (neighbours, calibration, scores) =
            tune(LocalRule::new(process, index), (plan.neighbours, None), Tuning::THOROUGH, &exam, monitor)?;
        (committee.neighbours, committee.calibration, held_out) = (neighbours, Some(calibration), scores);
    }
    Ok(Fitted {
        committee,
        account: Account { log_evidence: Some(log_evidence), held_out },
        positions: sites.locate(positions),
        jittered,
    })
}

/// The given values, with the others from the data: cheaply trained on small modules, if training is wanted.
fn first_guess(plan: &Plan, sampler: &mut Sampler, trainer: Trainer) -> Result<Process> {
    let (size, count) = ROUGH_MODULES;
    let modules = sampler.at_all_scales(&plan.typical, size, count);
    let mut starts = ranked_starts(&plan.typical, &plan.given, trainer.rows, &modules, trainer.monitor)?;
    if plan.train == Train::None || starts.len() == 1 {
        return Ok(starts.swap_remove(0));
    }
    let train = |start: &Process| trainer.train(start, &modules, ROUGH_BUDGET);
    let (first, second) = rayon::join(|| train(&starts[0]), || train(&starts[1]));
    let mut trained = vec![first?, second?];
    // The evidence has several peaks if two starts end apart, and often if there are few rows.
    if (trained[0].objective - trained[1].objective).abs() > SAME_PEAK || trainer.rows.len() < FEW_ROWS {
        trained.extend(starts.get(2).map(train).transpose()?);
    }
    trained.sort_by(|a, b| b.objective.total_cmp(&a.objective));
    let best = trained.swap_remove(0);
    if trainer.rows.len() <= size {
        return Ok(best.process);
    }
    let modules = sampler.at_all_scales(&best.process, size, count);
    Ok(trainer.train(&best.process, &modules, ROUGH_BUDGET)?.process)
}
