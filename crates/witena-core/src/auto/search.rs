//! From a rough kernel to a finished committee, on one set of rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::global::{self, Summer};
use super::{Plan, candidates};
use crate::committee::held_out::{Exam, Judge, Trial, UNFIT, scores};
use crate::committee::partition::{Module, rows_in};
use crate::committee::rules::local::LocalRule;
use crate::committee::sites::Sites;
use crate::committee::start::{Sampler, ranked_starts, target_variance};
use crate::committee::training::{Limits, Trained, Trainer};
use crate::committee::tuning::{EXAM_ROWS, tune};
use crate::committee::{
    ANCHORED_DIMS, Account, Calibration, Committee, DEFAULT_MODULE_SIZE, Fitted, Members, Neighbours,
};
use crate::expert::Process;
use crate::kernel::{Family, Kernel, Leaf, LeafSpec};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Stage};

/// Modules are this small until the kernel is chosen: half the rows cost a sixth of the time.
const SMALL_MODULE: usize = 256;
const COMPACT_MODULES: usize = 12;

/// Compact modules in the final sample. More hardly move a kernel with a length-scale per input.
const FINAL_MODULES: usize = 18;

/// Up to this many rows, the final training is the exact process's.
const EXACT_ROWS: usize = 1500;

/// Evaluations, and the gain per row at which to stop: before the kernel is chosen, and after.
const BRIEF: (usize, f64) = (12, 3e-4);
const THOROUGH: (usize, f64) = (16, 1e-4);

const CONTEST_ROWS: usize = 1200;
const CONTEST_NEIGHBOURS: usize = 64;

/// Nats charged for each hyperparameter that the rows have decided: candidates with more must earn them.
const PARAMETER_COST: f64 = 3.0;

/// A search that has got as far as one roughly trained leaf.
pub(super) struct Search<'a> {
    coach: Coach<'a>,
    sampler: Sampler<'a>,
    rough: Trained,
    /// The rows under the rough metric, and those of them that every candidate is judged on.
    index: RowIndex,
    exam: Exam,
}

/// What training comes to.
pub(super) struct Kernels {
    process: Process,
    pub metric: Vec<f64>,
    /// Where the kernel of a global basis starts.
    rough: Leaf,
    module_size: usize,
}

impl Kernels {
    /// The committee on the rows of `index`, with any global basis, tuned by the `exam`. Its positions are left empty.
    pub fn settle(
        self,
        index: RowIndex,
        exam: &Exam,
        plan: &Plan,
        sum: &dyn Summer,
        monitor: &dyn Monitor,
    ) -> Result<Fitted> {
        let (mut rule, free) = (LocalRule::new(&self.process, &index), plan.neighbours.is_none());
        let (global, near) =
            if free { global::choose(rule, &self.rough, sum, monitor)? } else { None }.unzip();
        let anchored = free && (1..=ANCHORED_DIMS).contains(&self.metric.len());
        (rule.global, rule.anchored) = (global.as_ref(), anchored);
        let (neighbours, calibration, held_out) = tune(rule, (plan.neighbours, near), exam, monitor)?;
        let members = Members::on_demand(index.len(), self.module_size, plan.seed);
        let committee = Committee::new(self.process, index, members, neighbours, Some(calibration))
            .with(global, anchored);
        // Training backs away from noise too small to factor, so this model needs no jitter.
        Ok(Fitted {
            committee,
            account: Account { log_evidence: None, held_out },
            positions: Vec::new(),
            jittered: false,
        })
    }
}

/// How a kernel did on held-out rows.
pub(super) struct Marks {
    /// Nats per row, counting the error bars and the means alike.
    pub loss: f64,
    pub rmse: f64,
}

impl<'a> Search<'a> {
    /// The quickest search that gives a usable leaf.
    pub fn glance(sites: &'a Sites<'a>, seed: u64, monitor: &'a dyn Monitor) -> Result<Self> {
        let (coach, mut sampler) = Coach::new(sites, seed, monitor);
        let first = coach.first(&mut sampler)?;
        Self::around(first, coach, sampler, seed)
    }

    /// Starts from what a [`glance`](Self::glance) at like rows found, or else with one.
    pub fn start(
        sites: &'a Sites<'a>,
        glanced: Option<&Process>,
        seed: u64,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (coach, mut sampler) = Coach::new(sites, seed, monitor);
        let first =
            glanced.cloned().map_or_else(|| coach.first(&mut sampler).map(|first| first.process), Ok)?;
        let modules = sampler.at_all_scales(&first, SMALL_MODULE, COMPACT_MODULES);
        let rough = coach.train(&first, &modules, None, BRIEF)?;
        Self::around(rough, coach, sampler, seed)
    }

    fn around(rough: Trained, coach: Coach<'a>, sampler: Sampler<'a>, seed: u64) -> Result<Self> {
        let (index, positions) =
            RowIndex::build(coach.sites.rows(), rough.process.kernel.metric(&sampler.inputs));
        let exam = Exam::draw(&index, coach.sites, &positions, CONTEST_ROWS, 0.0, seed)?;
        Ok(Self { coach, sampler, rough, index, exam })
    }

    pub fn rough_process(&self) -> &Process {
        &self.rough.process
    }

    /// The rough leaf on scattered rows, which are the same for any search on this table and seed.
    pub fn rough_scores(&self) -> Result<Marks> {
        let scattered = self.judge(&self.rough)?.run(&self.exam.scattered, self.coach.monitor)?;
        Ok(self.marks(&self.rough, &scattered, &[]))
    }

    /// Chooses the kernel, trains it in full, and calibrates it.
    pub fn finish(self, plan: &Plan) -> Result<Fitted> {
        let (sites, monitor, len) = (self.coach.sites, self.coach.monitor, self.index.len());
        let (kernels, modules, mut optimism) = self.train(plan)?;
        let (index, mut positions) = RowIndex::build(sites.rows(), kernels.metric.clone());
        let located = sites.locate(&positions);
        // Rows that training never saw are the better test, unless they are few and so lie in a few places.
        if 4 * rows_in(&modules) < len {
            modules.iter().flatten().for_each(|&row| positions[row as usize] = UNFIT);
            optimism = 0.0;
        }
        let exam = Exam::draw(&index, sites, &positions, EXAM_ROWS, optimism, plan.seed)?;
        Ok(Fitted {
            positions: located,
            ..kernels.settle(index, &exam, plan, &global::sum_here(monitor), monitor)?
        })
    }

    /// Chooses the kernel and trains it in full. Also returns the modules, and the hyperparameters that each observation
    /// has decided.
    pub fn train(mut self, plan: &Plan) -> Result<(Kernels, Vec<Module>, f64)> {
        let winner = self.choose()?;
        let Self { coach, mut sampler, index, rough, .. } = self;
        drop(index);
        let len = coach.sites.rows().len();
        let size = plan.module_size.unwrap_or(if len <= EXACT_ROWS { len } else { DEFAULT_MODULE_SIZE });
        let modules = sampler.at_all_scales(&winner, size, FINAL_MODULES);
        let trained = coach.train(&winner, &modules, Some(Stage::Training), THOROUGH)?;
        let (metric, optimism) =
            (trained.process.kernel.metric(&sampler.inputs), coach.per_observation(&trained));
        let rough = rough.process.kernel.leaves()[0].clone();
        Ok((Kernels { process: trained.process, metric, rough, module_size: size }, modules, optimism))
    }

    /// The candidate that does best after brief training. Held-out rows are the fairer judge but a noisy one,
    /// so the evidence per row counts as much.
    fn choose(&mut self) -> Result<Process> {
        let (rough, monitor) = (&self.rough.process, self.coach.monitor);
        let modules = self.sampler.at_all_scales(rough, SMALL_MODULE, COMPACT_MODULES);
        let noise_variance = rough.noise_variance.max(1e-4 * self.coach.typical.variance);
        let starts = candidates::starts(&rough.kernel.leaves()[0], noise_variance, self.index.len());
        let done = AtomicUsize::new(0);
        let enter = |start: &Process| {
            let trained = self.coach.train(start, &modules, None, BRIEF)?;
            let (scattered, in_holes) = self.judge(&trained)?.sit(&self.exam, monitor)?;
            monitor.progress(Stage::Choosing, done.fetch_add(1, Ordering::Relaxed) + 1, starts.len());
            let evidence = trained.objective / rows_in(&modules) as f64;
            Ok((self.marks(&trained, &scattered, &in_holes).loss - evidence, trained.process))
        };
        let results: Vec<_> = starts.par_iter().with_max_len(1).map(enter).collect::<Result<_>>()?;
        Ok(results
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or_else(|| rough.clone(), |best| best.1))
    }

    fn judge<'b>(&'b self, trained: &'b Trained) -> Result<Judge<'b>> {
        let len = self.index.len();
        let neighbours = if len <= 2 * SMALL_MODULE { len } else { CONTEST_NEIGHBOURS };
        let rule = LocalRule::new(&trained.process, &self.index);
        Judge::new(rule, Neighbours::fixed(neighbours), self.coach.monitor)
    }

    fn marks(&self, trained: &Trained, scattered: &[Trial], in_holes: &[Trial]) -> Marks {
        let calibration = Calibration::fit(scattered, in_holes, 0.0);
        let kinds =
            [scattered, in_holes].map(|trials| scores(trials.iter().map(|t| calibration.apply(t)), 1.0));
        let losses = kinds
            .iter()
            .flatten()
            .map(|s| s.rows as f64 * 0.5 * (s.nll + s.rmse.max(f64::MIN_POSITIVE).ln()));
        let cost = PARAMETER_COST * self.coach.per_observation(trained);
        Marks {
            loss: losses.sum::<f64>() / (scattered.len() + in_holes.len()) as f64 + cost,
            rmse: kinds[0].map_or(0.0, |scores| scores.rmse),
        }
    }
}

/// Maximises the summed evidence under weak priors, which keep small tables from overfitting.
struct Coach<'a> {
    sites: &'a Sites<'a>,
    /// A leaf of the data's own size, on which bounds and priors are centred.
    typical: Leaf,
    monitor: &'a dyn Monitor,
}

impl<'a> Coach<'a> {
    fn new(sites: &'a Sites<'a>, seed: u64, monitor: &'a dyn Monitor) -> (Self, Sampler<'a>) {
        let (sampler, columns) = (Sampler::new(sites.rows(), seed), (0..sites.rows().dims()).collect());
        let typical = LeafSpec::from(Family::Matern52).typical(
            columns,
            &sampler.inputs,
            target_variance(sites.observed),
            1.0,
        );
        (Self { sites, typical, monitor }, sampler)
    }

    /// One leaf, trained from the likeliest start on a few modules.
    fn first(&self, sampler: &mut Sampler) -> Result<Trained> {
        let typical = self.typical(1);
        let modules = sampler.at_all_scales(&typical, SMALL_MODULE, COMPACT_MODULES / 2);
        let starts = ranked_starts(
            &typical,
            &vec![None; typical.values().len()],
            self.sites.rows(),
            &modules,
            self.monitor,
        )?;
        self.train(&starts[0], &modules, Some(Stage::Starting), BRIEF)
    }

    /// The hyperparameters that each observation has decided.
    fn per_observation(&self, trained: &Trained) -> f64 {
        trained.effective_parameters / self.sites.count()
    }

    fn train(
        &self,
        start: &Process,
        modules: &[Module],
        stage: Option<Stage>,
        effort: (usize, f64),
    ) -> Result<Trained> {
        let limits = Limits::around(&self.typical(start.kernel.leaves().len()));
        let budget = Budget { evaluations: effort.0, tolerance: effort.1 * rows_in(modules) as f64 };
        Trainer { rows: self.sites.rows(), limits: &limits, prior: None, stage, monitor: self.monitor }
            .train(start, modules, budget)
    }

    fn typical(&self, scales: usize) -> Process {
        Process {
            kernel: Kernel::sum(vec![self.typical.clone(); scales]),
            noise_variance: self.typical.variance,
        }
    }
}
