//! Fitting a kernel that the user chose: the exact process, or a committee on all of its modules.

use super::held_out::{Exam, scores};
use super::partition::{self, Module};
use super::period::strongest_period;
use super::start::{Sampler, ranked_starts};
use super::training::{Limits, Trainer, each};
use super::tuning::{EXAM_ROWS, tune};
use super::{Account, Committee, Fitted, Neighbours};
use crate::expert::Process;
use crate::kernel::{BindError, Family, Kernel, KernelSpec, Role};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::scores::{DEFAULT_LEVEL, gaussian_width};
use crate::{Monitor, Result, Rows, Stage};

/// The size and number of the modules on which starts are compared and first trained.
const ROUGH_MODULES: (usize, usize) = (256, 8);
const ROUGH_BUDGET: Budget = Budget { evaluations: 25, tolerance: 0.02 };
const STARTS_TRAINED: usize = 3;

/// How hyperparameters are trained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Train {
    /// One set for all modules, maximising their summed evidence.
    #[default]
    Shared,
    /// Not at all: given values are kept.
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
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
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
        given.push(noise_variance.or(rows.has_known_noise().then_some(0.0)));
        let typical = Process { kernel: typical, noise_variance: variance };
        Ok(Self { typical, given, train: Train::Shared, module_size: None, neighbours: None, seed: 0 })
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

/// Carries out `plan` on `rows`, which must not be empty.
pub fn fit(rows: &Rows, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    let mut sampler = Sampler::new(rows, plan.seed);
    let mut limits = Limits::around(&plan.typical);
    limits.admit(&plan.given);
    let trainer = Trainer { rows, limits: &limits, stage: Some(Stage::Starting), monitor };
    let mut process = first_guess(plan, &mut sampler, trainer)?;

    let size = plan.module_size.unwrap_or(rows.len());
    let modules: Vec<Module> =
        partition::tree(rows, &rows.positions(), &process.kernel.metric(&sampler.inputs), size);
    let mut parameters = 0.0;
    if plan.train == Train::Shared {
        let trainer = Trainer { limits: &limits.without_priors(), stage: Some(Stage::Training), ..trainer };
        let tolerance =
            if modules.len() == 1 { 1e-6 } else { 1e-6 * modules.len().pow(2).min(100_000) as f64 };
        process = trainer.train(&process, &modules, Budget { evaluations: 100, tolerance })?.process;
        parameters = process.values().len() as f64;
        // Training may have needed a trace of noise to factor. That is jitter, and is reported as such below.
        if plan.given.last() == Some(&Some(0.0)) {
            process.noise_variance = 0.0;
        }
    }

    let (index, _) = RowIndex::build(rows, process.kernel.metric(&sampler.inputs));
    let (committee, log_evidence, held_out, jittered);
    if plan.module_size.is_some() {
        let terms = each(&modules, rows, |module| {
            process.condition(module, monitor).map(|p| (p.log_evidence(), p.jitter()))
        })?;
        (log_evidence, jittered) =
            (terms.iter().map(|term| term.0).sum(), terms.iter().any(|term| term.1 > 0.0));
        let exam =
            Exam::draw(&index, &rows.positions(), EXAM_ROWS, parameters / rows.len() as f64, plan.seed)?;
        (committee, held_out) = tune(process, index, plan.neighbours, &exam, monitor)?;
    } else {
        committee = Committee::new(process, index, Neighbours::fixed(rows.len()), None);
        let posterior = &committee.whole(monitor)?.posterior;
        (log_evidence, jittered) = (posterior.log_evidence(), posterior.jitter() > 0.0);
        held_out = scores(posterior.leave_one_out(rows.len(), monitor)?, gaussian_width(DEFAULT_LEVEL));
    }
    let account = Account { modules: modules.len(), log_evidence: Some(log_evidence), held_out };
    Ok(Fitted { committee, account, jittered })
}

/// The given values, with the others from the data: cheaply trained on small modules, if training is wanted.
fn first_guess(plan: &Plan, sampler: &mut Sampler, trainer: Trainer) -> Result<Process> {
    let (size, count) = ROUGH_MODULES;
    let modules = sampler.at_all_scales(&plan.typical, size, count);
    let mut starts = ranked_starts(&plan.typical, &plan.given, trainer.rows, &modules, trainer.monitor)?;
    if plan.train == Train::None || starts.len() == 1 {
        return Ok(starts.swap_remove(0));
    }
    let mut best = trainer.train(&starts[0], &modules, ROUGH_BUDGET)?;
    for start in starts.iter().take(STARTS_TRAINED).skip(1) {
        let trained = trainer.train(start, &modules, ROUGH_BUDGET)?;
        if trained.objective > best.objective {
            best = trained;
        }
    }
    let modules = sampler.at_all_scales(&best.process, size, count);
    Ok(trainer.train(&best.process, &modules, ROUGH_BUDGET)?.process)
}
