//! Training the default model's kernels.

use super::effort::Stint;
use crate::committee::partition::{Module, rows_in};
use crate::committee::sites::Sites;
use crate::committee::start::{Sampler, ranked_starts, target_variance};
use crate::committee::training::{Limits, Trained, Trainer};
use crate::expert::Process;
use crate::kernel::{Family, Kernel, Leaf, LeafSpec};
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Rows, Stage};

/// Maximises the summed evidence under weak priors, which keep small tables from overfitting.
pub(super) struct Coach<'a> {
    pub sites: &'a Sites<'a>,
    /// The sites' rows, on any new axes.
    rows: &'a Rows,
    /// A leaf of the data's own size, on which bounds and priors are centred.
    pub typical: Leaf,
    pub monitor: &'a dyn Monitor,
}

impl<'a> Coach<'a> {
    pub fn new(sites: &'a Sites<'a>, seed: u64, monitor: &'a dyn Monitor) -> (Self, Sampler<'a>) {
        Self::on(sites, sites.rows(), seed, monitor)
    }

    pub fn on(
        sites: &'a Sites<'a>,
        rows: &'a Rows,
        seed: u64,
        monitor: &'a dyn Monitor,
    ) -> (Self, Sampler<'a>) {
        let (sampler, columns) = (Sampler::new(rows, seed), (0..rows.dims()).collect());
        let typical = LeafSpec::from(Family::Matern52).typical(
            columns,
            &sampler.inputs,
            target_variance(sites.observed),
            1.0,
        );
        (Self { sites, rows, typical, monitor }, sampler)
    }

    /// One leaf, trained from the likeliest start on a few modules.
    pub fn first(&self, sampler: &mut Sampler, stint: Stint) -> Result<Trained> {
        let typical = self.typical(1);
        let modules = sampler.at_all_scales(&typical, stint.module_size, stint.modules);
        let starts = ranked_starts(
            &typical,
            &vec![None; typical.values().len()],
            self.sites.rows(),
            &modules,
            self.monitor,
        )?;
        self.train(&starts[0], &modules, Some(Stage::Starting), stint)
    }

    /// The hyperparameters that each observation has decided.
    pub fn per_observation(&self, trained: &Trained) -> f64 {
        trained.effective_parameters / self.sites.count()
    }

    pub fn train(
        &self,
        start: &Process,
        modules: &[Module],
        stage: Option<Stage>,
        stint: Stint,
    ) -> Result<Trained> {
        let limits = Limits::around(&self.typical(start.kernel.leaves().len()));
        let budget =
            Budget { evaluations: stint.evaluations, tolerance: stint.tolerance * rows_in(modules) as f64 };
        Trainer { rows: self.rows, limits: &limits, prior: None, stage, monitor: self.monitor }
            .train(start, modules, budget)
    }

    fn typical(&self, scales: usize) -> Process {
        Process {
            kernel: Kernel::sum(vec![self.typical.clone(); scales]),
            noise_variance: self.typical.variance,
        }
    }
}
