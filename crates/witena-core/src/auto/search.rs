//! From a rough kernel to a finished committee, on one set of rows.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::coach::Coach;
use super::effort::Recipe;
use super::global::{self, Summer};
use super::marks::Marks;
use super::{Effort, Plan, candidates, metric, noise};
use crate::committee::exam::{Exam, UNFIT};
use crate::committee::judge::{Judge, Trial};
use crate::committee::partition::{Module, rows_in};
use crate::committee::rules::local::LocalRule;
use crate::committee::sites::Sites;
use crate::committee::start::Sampler;
use crate::committee::training::Trained;
use crate::committee::tuning::tune;
use crate::committee::{ANCHORED_DIMS, Account, Committee, DEFAULT_MODULE_SIZE, Fitted, Members, Neighbours};
use crate::expert::Process;
use crate::features::Axes;
use crate::kernel::Leaf;
use crate::neighbours::RowIndex;
use crate::{Monitor, Result, Rows, Stage};

/// Up to this many rows, the final training is the exact process's, if the effort allows so large a module.
const EXACT_ROWS: usize = 1500;

/// Candidates are judged by the exact process up to this many rows, and else by experts of so many.
const CONTEST_WHOLE: usize = 512;
const CONTEST_NEIGHBOURS: usize = 64;

/// Nats charged for each hyperparameter that the rows have decided: candidates with more must earn them.
const PARAMETER_COST: f64 = 3.0;

/// The share of a metric's decided entries that flatter it on its own rows. Its steps stop well short of the optimum.
const METRIC_OPTIMISM: f64 = 0.3;

/// A search that has got as far as one roughly trained leaf.
pub(super) struct Search<'a> {
    coach: Coach<'a>,
    sampler: Sampler<'a>,
    recipe: Recipe,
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
    /// Those that the process is on, if any, and what they add to the hyperparameters per observation.
    pub axes: Option<Axes>,
    metric_optimism: f64,
    module_size: usize,
    pub recipe: Recipe,
}

impl Kernels {
    /// The committee on the rows of `index`, with any global basis, tuned by the `exam`. Its positions are left empty.
    pub fn settle(
        mut self,
        index: RowIndex,
        exam: &Exam,
        plan: &Plan,
        sum: &dyn Summer,
        monitor: &dyn Monitor,
    ) -> Result<Fitted> {
        self.process = noise::raise(self.process, &index, exam, monitor)?;
        let (mut rule, free) = (LocalRule::new(&self.process, &index), plan.neighbours.is_none());
        let (global, near) = if free && index.len() >= self.recipe.basis_from {
            global::choose(rule, &self.rough, sum, monitor)?
        } else {
            None
        }
        .unzip();

        let anchored = free && (1..=ANCHORED_DIMS).contains(&self.metric.len());
        (rule.global, rule.anchored) = (global.as_ref(), anchored);
        let (neighbours, calibration, held_out) =
            tune(rule, (plan.neighbours, near), self.recipe.tuning, exam, monitor)?;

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

impl<'a> Search<'a> {
    /// The quickest search that gives a usable leaf.
    pub fn glance(sites: &'a Sites<'a>, effort: Effort, seed: u64, monitor: &'a dyn Monitor) -> Result<Self> {
        let (coach, mut sampler) = Coach::new(sites, seed, monitor);
        let recipe = effort.recipe(sites.rows().len());
        Self::around(coach.first(&mut sampler, recipe.first)?, coach, sampler, recipe, seed)
    }

    /// Starts from what a [`glance`](Self::glance) at like rows found, or else with one.
    pub fn start(
        sites: &'a Sites<'a>,
        glanced: Option<&Process>,
        plan: &Plan,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (coach, mut sampler) = Coach::new(sites, plan.seed, monitor);
        let recipe = plan.effort.recipe(sites.rows().len());
        let first = glanced
            .cloned()
            .map_or_else(|| coach.first(&mut sampler, recipe.first).map(|first| first.process), Ok)?;
        let modules = sampler.at_all_scales(&first, recipe.rough.module_size, recipe.rough.modules);
        let rough = coach.train(&first, &modules, None, recipe.rough)?;
        Self::around(rough, coach, sampler, recipe, plan.seed)
    }

    fn around(
        rough: Trained,
        coach: Coach<'a>,
        sampler: Sampler<'a>,
        recipe: Recipe,
        seed: u64,
    ) -> Result<Self> {
        let (index, positions) =
            RowIndex::build(coach.sites.rows(), rough.process.kernel.metric(&sampler.inputs));
        let exam = Exam::draw(&index, coach.sites, &positions, recipe.contest_rows, 0.0, seed)?;
        Ok(Self { coach, sampler, recipe, rough, index, exam })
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
    pub fn finish(self, plan: &Plan) -> Result<(Fitted, Option<Axes>)> {
        let (sites, monitor, len) = (self.coach.sites, self.coach.monitor, self.index.len());
        let (kernels, modules, mut optimism) = self.train(plan, true)?;
        let axes = kernels.axes.clone();
        let (index, mut positions) =
            RowIndex::build(&on_axes(sites.rows(), axes.as_ref()), kernels.metric.clone());
        let located = sites.locate(&positions);
        // Rows that training never saw are the better test, unless they are few and so lie in a few places.
        if 4 * rows_in(&modules) < len {
            modules.iter().flatten().for_each(|&row| positions[row as usize] = UNFIT);
            optimism = 0.0;
        }
        let exam = Exam::draw(
            &index,
            sites,
            &positions,
            kernels.recipe.tuning.exam_rows,
            optimism + kernels.metric_optimism,
            plan.seed,
        )?;
        Ok((
            Fitted {
                positions: located,
                ..kernels.settle(index, &exam, plan, &global::sum_here(monitor), monitor)?
            },
            axes,
        ))
    }

    /// Chooses the kernel and trains it in full. Also returns the modules, and the hyperparameters that each observation
    /// has decided.
    pub fn train(mut self, plan: &Plan, may_turn: bool) -> Result<(Kernels, Vec<Module>, f64)> {
        let winner = self.choose()?;

        let Self { coach: Coach { sites, monitor, .. }, sampler, recipe, index, rough, .. } = self;
        drop(index);
        // A map has wide gaps, where the long range counts, and the climb's small modules see little of that.
        let is_map = sites.rows().dims() <= ANCHORED_DIMS;
        let climb = if is_map { recipe.climb.while_steep() } else { recipe.climb };
        let found =
            if may_turn { metric::learn(sites.rows(), &winner, climb, plan.seed, monitor)? } else { None };

        let rows = on_axes(sites.rows(), found.as_ref().map(|found| &found.axes));
        let (coach, fresh) = Coach::on(sites, &rows, plan.seed, monitor);
        let (start, mut sampler) = found.as_ref().map_or((&winner, sampler), |found| (&found.process, fresh));
        let size = plan.module_size.unwrap_or(if rows.len() <= EXACT_ROWS {
            rows.len()
        } else {
            DEFAULT_MODULE_SIZE
        });
        let stint = if found.is_some() && !is_map { recipe.polish } else { recipe.training };
        let modules = sampler.at_all_scales(start, size.min(stint.module_size), stint.modules);
        let mut trained = coach.train(start, &modules, Some(Stage::Training), stint)?;
        if recipe.finer {
            trained =
                coach.train(&candidates::finer(&trained.process), &modules, Some(Stage::Training), stint)?;
        }

        let (metric, optimism) =
            (trained.process.kernel.metric(&sampler.inputs), coach.per_observation(&trained));
        let rough =
            if found.is_some() { trained.process.kernel.leaves() } else { rough.process.kernel.leaves() };
        let rough = rough
            .iter()
            .max_by(|a, b| a.variance.total_cmp(&b.variance))
            .expect("a kernel has a leaf")
            .clone();
        let (axes, decided) = found.map(|found| (found.axes, found.effective_parameters)).unzip();
        let metric_optimism = METRIC_OPTIMISM * decided.unwrap_or(0.0) / sites.count();
        Ok((
            Kernels {
                process: trained.process,
                metric,
                rough,
                axes,
                metric_optimism,
                module_size: size,
                recipe,
            },
            modules,
            optimism,
        ))
    }

    /// The candidate that does best after brief training. Held-out rows are the fairer judge but a noisy one,
    /// so the evidence per row counts as much.
    fn choose(&mut self) -> Result<Process> {
        let (rough, monitor) = (&self.rough.process, self.coach.monitor);

        let noise_variance = rough.noise_variance.max(1e-4 * self.coach.typical.variance);
        let starts = candidates::starts(&rough.kernel.leaves()[0], noise_variance, self.index.len());
        let Some(stint) = self.recipe.contest else { return Ok(starts[candidates::SAFEST].clone()) };
        let modules = self.sampler.at_all_scales(rough, stint.module_size, stint.modules);
        let done = AtomicUsize::new(0);
        let enter = |start: &Process| {
            let trained = self.coach.train(start, &modules, None, stint)?;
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
        let neighbours = if len <= CONTEST_WHOLE { len } else { CONTEST_NEIGHBOURS };
        let rule = LocalRule::new(&trained.process, &self.index);
        Judge::new(rule, Neighbours::fixed(neighbours), self.coach.monitor)
    }

    fn marks(&self, trained: &Trained, scattered: &[Trial], in_holes: &[Trial]) -> Marks {
        let marks = Marks::of(scattered, in_holes);
        Marks { loss: marks.loss + PARAMETER_COST * self.coach.per_observation(trained), ..marks }
    }
}

fn on_axes<'a>(rows: &'a Rows, axes: Option<&Axes>) -> Cow<'a, Rows> {
    let mut rows = Cow::Borrowed(rows);
    axes.inspect(|axes| axes.apply_to(rows.to_mut()));
    rows
}
