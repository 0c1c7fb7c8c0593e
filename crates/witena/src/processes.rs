//! Fitting Gaussian processes to rows that are already encoded.

use serde::{Deserialize, Serialize};
use witena_core::committee::partition::Module;
use witena_core::committee::{self, DEFAULT_MODULE_SIZE, DEFAULT_QUERY_SIZE, Fitted};
use witena_core::expert::Process;
use witena_core::{Rows, auto};

use crate::{
    Effort, Family, Method, Monitor, Partition, Prior, Procedure, Result, Rule, Settings, Trend, memory,
};

/// What the user fixed that a fitted model does not show, kept for adding rows and training again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Given {
    pub kernel: Option<String>,
    pub noise_variance: Option<f64>,
    pub module_size: Option<usize>,
    pub neighbours: Option<usize>,
    pub effort: Effort,
    /// The value of the module column in each module.
    pub module_names: Vec<String>,
}

/// A fit of any model but the basis model.
pub(crate) struct Processes<'a> {
    pub settings: &'a Settings,
    pub method: Method,
    pub prior: Option<&'a dyn Prior>,
    /// What messages call the rows.
    pub source: &'a str,
    pub features: Vec<String>,
    pub monitor: &'a dyn Monitor,
}

impl Settings {
    /// Whether a committee with these settings pools repeated inputs. The default model always does.
    pub(crate) fn pools_repeats(&self) -> bool {
        let own_modules = self.partition == Partition::Tree && self.module_column.is_none();
        self.effective_method() == Method::Committee
            && own_modules
            && self.effective_rule() == Rule::Local
            && self.starting_noise() != Some(0.0)
    }

    fn starting_noise(&self) -> Option<f64> {
        self.noise_variance.or(self.noise_sd_column.is_some().then_some(0.0))
    }
}

impl Processes<'_> {
    /// Fits `rows`, and takes the trend out of them; of very many it leaves a sample. `modules` are any that a column gives, with their names; `start` is
    /// what a pilot found.
    pub fn fit(
        &self,
        rows: &mut Rows,
        modules: Option<(Vec<Module>, Vec<String>)>,
        start: Option<Process>,
    ) -> Result<(Fitted, Trend, Procedure)> {
        let Self { settings, method, monitor, .. } = *self;
        let Settings { module_size, neighbours, seed, train, partition, hyperprior, noise_variance, .. } =
            *settings;
        let (modules, module_names) = modules.unzip();
        self.check_memory(rows.len(), modules.as_deref())?;

        let mut trend = Trend::fit(settings.mean, rows);
        rows.map_targets(|inputs, target| target - trend.at(inputs));
        let mut fitted = if method == Method::Auto {
            auto::fit(
                rows,
                &mut trend,
                &auto::Plan { module_size, neighbours, start, effort: settings.effort, seed },
                monitor,
            )?
        } else {
            let kernel = settings.kernel.clone().unwrap_or_else(|| Family::Matern52.into());
            let mut plan = committee::Plan::new(&kernel, settings.starting_noise(), rows, &self.features)?;
            plan.pool_repeats = settings.pools_repeats();
            plan.module_size =
                (method == Method::Committee).then_some(module_size.unwrap_or(DEFAULT_MODULE_SIZE));
            (plan.train, plan.partition, plan.modules, plan.neighbours, plan.seed) =
                (train, partition, modules, neighbours, seed);
            committee::fit(rows, &plan, self.prior, monitor)?
        };
        let (kernel, module_names) =
            (settings.kernel.as_ref().map(ToString::to_string), module_names.unwrap_or_default());
        let procedure = Procedure {
            train,
            hyperprior,
            partition,
            module_column: settings.module_column.clone(),
            rule: settings.effective_rule(),
            query_size: settings.query_size.unwrap_or(DEFAULT_QUERY_SIZE),
            given: Some(Given {
                kernel,
                noise_variance,
                module_size,
                neighbours,
                effort: settings.effort,
                module_names,
            }),
        };
        // The scores are the local rule's, and would flatter another.
        fitted.account.held_out.take_if(|_| procedure.rule != Rule::Local);
        Ok((fitted, trend, procedure))
    }

    fn check_memory(&self, rows: usize, named_modules: Option<&[Module]>) -> Result<()> {
        let source = self.source;
        if self.method == Method::Gp {
            let advice = "the default model and the committee take any number of rows";
            return memory::check_experts(rows, rows, &format!("{source}: the exact process"), advice);
        }
        let size = self.settings.module_size.unwrap_or(DEFAULT_MODULE_SIZE);
        let largest = named_modules.and_then(|modules| modules.iter().map(Vec::len).max());
        memory::check_experts(
            largest.unwrap_or(size),
            rows,
            &format!("{source}: a module"),
            "choose smaller modules",
        )?;
        memory::check_modules(
            self.settings.effective_rule(),
            named_modules.map_or(rows.div_ceil(size), <[_]>::len),
        )?;
        // Calibration keeps an inverse beside the factor.
        let (neighbours, copies) =
            (self.settings.neighbours.unwrap_or(0).min(rows), rayon::current_num_threads().max(2));
        memory::check(
            neighbours,
            copies,
            &format!("{source}: a local expert on {neighbours} rows"),
            "choose fewer neighbours",
        )
    }
}
