//! Choosing the kernel: its profiles, and whether it has one scale or two.

use rayon::prelude::*;

use super::{examine, rows_in};
use crate::committee::held_out::{Exam, Judge, scores};
use crate::committee::local::LocalRule;
use crate::committee::partition::Module;
use crate::committee::start::{Sampler, ranked_starts, target_variance};
use crate::committee::training::{Limits, Trained, Trainer};
use crate::committee::{Calibration, Neighbours};
use crate::expert::Process;
use crate::kernel::Family::{self, Matern12, Matern32, Matern52, Se};
use crate::kernel::{Kernel, Leaf};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Rows, Spread, Stage};

/// The profiles of each candidate, from short range to long.
const CANDIDATES: [&[Family]; 8] = [
    &[Se, Se],
    &[Matern52, Matern52],
    &[Matern32, Matern12],
    &[Matern32, Se],
    &[Matern12, Matern52],
    &[Se],
    &[Matern52],
    &[Matern32],
];

/// Where two scales start, from the one: a share of its variance, and a multiple of its length-scales.
const SCALES: [(f64, f64); 2] = [(0.2, 0.6), (0.6, 3.0)];

/// A second scale can overfit only small tables, so larger ones skip the candidates without it.
const ALWAYS_TWO_SCALES: usize = 3000;

/// Modules are this small until the kernel is chosen: half the rows cost a sixth of the time.
const SMALL_MODULE: usize = 256;
const COMPACT_MODULES: usize = 12;

/// Nats charged for each hyperparameter that the rows have decided: candidates with more must earn them.
const PARAMETER_COST: f64 = 3.0;

const CONTEST_ROWS: usize = 1200;
const CONTEST_NEIGHBOURS: usize = 64;

/// What the searches of one fit share.
pub(super) struct Contest<'a> {
    rows: &'a Rows,
    /// A leaf of the data's own size, on which bounds and priors are centred.
    typical: Leaf,
    monitor: &'a dyn Monitor,
}

impl<'a> Contest<'a> {
    pub fn new(rows: &'a Rows, inputs: &[Spread], monitor: &'a dyn Monitor) -> Self {
        let typical = crate::kernel::LeafSpec::from(Matern52).typical(
            (0..rows.dims()).collect(),
            inputs,
            target_variance(rows),
            1.0,
        );
        Self { rows, typical, monitor }
    }

    /// One Matérn 5/2 leaf, roughly trained.
    pub fn rough(&self, sampler: &mut Sampler) -> Result<Trained> {
        let typical = self.typical(1);
        let modules = sampler.at_all_scales(&typical, SMALL_MODULE, COMPACT_MODULES / 2);
        let starts =
            ranked_starts(&typical, &vec![None; typical.values().len()], self.rows, &modules, self.monitor)?;
        let first = self.train(&starts[0], &modules, Some(Stage::Starting), brief(&modules))?;
        let modules = sampler.at_all_scales(&first.process, SMALL_MODULE, COMPACT_MODULES);
        self.train(&first.process, &modules, None, brief(&modules))
    }

    /// The candidate that does best on held-out rows, after brief training from `rough`.
    pub fn choose(&self, rough: &Trained, sampler: &mut Sampler, seed: u64) -> Result<Process> {
        let modules = sampler.at_all_scales(&rough.process, SMALL_MODULE, COMPACT_MODULES);
        let (index, exam) = examine(self.rows, rough, &modules, sampler, CONTEST_ROWS, seed)?;
        let entrants: Vec<_> =
            CANDIDATES.iter().filter(|c| c.len() == 2 || self.rows.len() < ALWAYS_TWO_SCALES).collect();
        let done = std::sync::atomic::AtomicUsize::new(0);
        let enter = |profiles: &&&[Family]| {
            let trained =
                self.train(&self.start(&rough.process, profiles), &modules, None, brief(&modules))?;
            let loss = self.loss(&trained, &index, &exam)?;
            self.monitor.progress(
                Stage::Choosing,
                done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1,
                entrants.len(),
            );
            Ok((loss, trained.process))
        };
        let results: Vec<_> = entrants.par_iter().with_max_len(1).map(enter).collect::<Result<_>>()?;
        Ok(results
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or_else(|| rough.process.clone(), |best| best.1))
    }

    /// Maximises the summed evidence under weak priors, which keep small tables from overfitting.
    pub fn train(
        &self,
        start: &Process,
        modules: &[Module],
        stage: Option<Stage>,
        budget: Budget,
    ) -> Result<Trained> {
        let limits = Limits::around(&self.typical(start.kernel.leaves().len()));
        Trainer { rows: self.rows, limits: &limits, stage, monitor: self.monitor }
            .train(start, modules, budget)
    }

    fn typical(&self, scales: usize) -> Process {
        Process {
            kernel: Kernel::sum(vec![self.typical.clone(); scales]),
            noise_variance: self.typical.variance,
        }
    }

    fn start(&self, rough: &Process, profiles: &[Family]) -> Process {
        let one = &rough.kernel.leaves()[0];
        let scales = if profiles.len() == 1 { &[(1.0, 1.0)][..] } else { &SCALES };
        let leaf = |(&family, &(share, stretch)): (&Family, &(f64, f64))| Leaf {
            family,
            variance: one.variance * share,
            length_scales: one.length_scales.iter().map(|scale| scale * stretch).collect(),
            ..one.clone()
        };
        let kernel = Kernel::sum(profiles.iter().zip(scales).map(leaf).collect());
        Process { kernel, noise_variance: rough.noise_variance.max(1e-4 * self.typical.variance) }
    }

    /// Nats per held-out row, counting the error bars and the means alike.
    fn loss(&self, trained: &Trained, index: &RowIndex, exam: &Exam) -> Result<f64> {
        let rule = LocalRule { process: &trained.process, index };
        let neighbours = if index.len() <= 2 * SMALL_MODULE { index.len() } else { CONTEST_NEIGHBOURS };
        let (scattered, in_holes) =
            Judge::new(rule, Neighbours::fixed(neighbours), self.monitor)?.sit(exam, self.monitor)?;
        let calibration = Calibration::fit(&scattered, &in_holes, 0.0);
        let (mut sum, mut count) = (0.0, 0.0);
        for scores in [scattered, in_holes]
            .iter()
            .filter_map(|trials| scores(trials.iter().map(|t| calibration.apply(t)), 1.0))
        {
            sum += scores.rows as f64 * 0.5 * (scores.nll + scores.rmse.max(f64::MIN_POSITIVE).ln());
            count += scores.rows as f64;
        }
        Ok(sum / count + PARAMETER_COST * trained.effective_parameters / index.len() as f64)
    }
}

fn brief(modules: &[Module]) -> Budget {
    Budget { evaluations: 12, tolerance: 3e-4 * rows_in(modules) as f64 }
}
