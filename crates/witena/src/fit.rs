use witena_core::committee::partition::{Module, by_label};
use witena_core::committee::{self, DEFAULT_MODULE_SIZE, DEFAULT_QUERY_SIZE, Fitted};
use witena_core::expert::Process;
use witena_core::{Rows, auto, importance};

use crate::encoding::Encoder;
use crate::encoding::learn::Learner;
use crate::encoding::training::Training;
use crate::model::{Engine, KnownNoise};
use crate::settings::refuse;
use crate::{
    Account, Error, Family, Mean, Method, Model, Monitor, Notice, Partition, Prior, Procedure, Result, Rule,
    Settings, Silent, Spread, Summary, Table, Train, Trend,
};
use crate::{FORMAT_VERSION, memory};

/// Rows are numbered in 32 bits.
const MOST_ROWS: usize = u32::MAX as usize;

/// Fits a model to `table`.
pub fn fit(table: &Table, settings: &Settings) -> Result<Model> {
    fit_with(table, settings, &Silent)
}

/// [`fit`], with a monitor that sees progress and can cancel.
pub fn fit_with(table: &Table, settings: &Settings, monitor: &dyn Monitor) -> Result<Model> {
    let prior = settings.hyperprior.as_ref().map(|prior| prior as &dyn Prior);
    Job { table, settings, method: settings.effective_method(), prior, monitor }.run()
}

/// [`fit_with`] for the exact process or a committee, under any prior on the logs of the hyperparameters. The
/// model does not keep the prior: pass it to [`Model::objective`] again.
pub fn fit_with_prior(
    table: &Table,
    settings: &Settings,
    prior: &dyn Prior,
    monitor: &dyn Monitor,
) -> Result<Model> {
    if !matches!(settings.method, Method::Gp | Method::Committee) || settings.hyperprior.is_some() {
        return refuse(
            "a prior of your own needs the exact process or the committee, and no hyperprior".into(),
        );
    }
    Job { table, settings, method: settings.method, prior: Some(prior), monitor }.run()
}

struct Job<'a> {
    table: &'a Table,
    settings: &'a Settings,
    method: Method,
    prior: Option<&'a dyn Prior>,
    monitor: &'a dyn Monitor,
}

/// What a method makes of the rows.
struct Outcome {
    engine: Engine,
    account: Account,
    procedure: Option<Procedure>,
    jittered: bool,
}

impl<'a> Job<'a> {
    fn run(&self) -> Result<Model> {
        let Self { settings, method, monitor, .. } = *self;
        settings.validate()?;
        let mut learner = self.draft(&[])?;
        if method == Method::Auto && !settings.keep_outliers {
            let outliers =
                learner.training.outliers_among(auto::outliers::find(&learner.rows_without_offsets()));
            if !outliers.is_empty() {
                learner = self.draft(&outliers)?;
            }
        }
        let start = learner.refine()?;
        let (mut rows, raw_sample) = (learner.rows(), learner.raw_sample());
        let mut training = learner.into_training();
        training.columns.clear();

        let mean = if method == Method::Basis { Mean::Zero } else { settings.mean };
        let mut trend = Trend::fit(mean, &rows);
        let Outcome { engine, account, procedure, jittered } = if method == Method::Basis {
            let (basis, account) = settings.basis.fit(&training, &rows, settings.seed, monitor)?;
            Outcome { engine: Engine::Basis(basis.into()), account, procedure: None, jittered: false }
        } else {
            self.processes(&training, &mut rows, &mut trend, start)?
        };
        let shares = |function: &dyn importance::Function| {
            importance::shares(&raw_sample, settings.seed, |raws| {
                Encoder(&training.inputs).through(function, raws)
            })
        };
        let shares = match &engine {
            Engine::Basis(basis) => shares(&|points: &[&[f64]]| {
                Ok(basis.predict(points, monitor)?.iter().map(|answer| answer.mean).collect())
            }),
            Engine::Committee(committee) => {
                shares(&importance::stand_in(committee.process(), &trend, &rows, settings.seed, monitor)?)
            }
        }?;

        let Training { mut inputs, mut notices, target, target_spread, noise, .. } = training;
        inputs.iter_mut().zip(shares).for_each(|(input, share)| input.importance = share);
        notices.extend(jittered.then_some(Notice::Jitter));
        let known_noise = settings.noise_sd_column.clone().zip(noise);
        let known_noise = known_noise
            .map(|(column, noise)| KnownNoise { column, mean_variance: Spread::of(noise.into_iter()).mean });
        let target_at = self.table.position(&settings.target)?;
        let summary = Summary {
            method,
            rows: rows.len(),
            target: settings.target.trim().into(),
            target_spread,
            target_spelling: target.spelling,
            inputs,
            columns: self
                .table
                .names()
                .iter()
                .enumerate()
                .filter(|(at, _)| *at != target_at)
                .map(|(_, name)| name.clone())
                .collect(),
            mean,
            trend,
            procedure,
            account,
            seed: settings.seed,
            notices,
        };
        Ok(Model { summary, known_noise, engine, format_version: FORMAT_VERSION })
    }

    /// The table without its `outliers`, and a first encoding of it.
    fn draft(&self, outliers: &[u32]) -> Result<Learner<'a>> {
        if self.table.rows() > MOST_ROWS {
            self.check_row_count(self.table.rows())?;
        }
        let training = Training::read(self.table, self.settings, outliers)?;
        self.check_row_count(training.rows())?;
        Learner::draft(training, self.method, self.settings.seed, self.monitor)
    }

    fn check_row_count(&self, rows: usize) -> Result<()> {
        let basis = &self.settings.basis;
        // One row says nothing of the noise, so it must be given.
        let all_given = if self.method == Method::Basis {
            basis.noise_sd.is_some() && basis.prior_sd.is_some() && basis.validation.is_none()
        } else {
            self.settings.train == Train::None
        };
        let least = if all_given { 1 } else { 2 };
        if (least..=MOST_ROWS).contains(&rows) {
            return Ok(());
        }
        let (found, plural) =
            (if rows == 0 { "no".into() } else { rows.to_string() }, if rows == 1 { "" } else { "s" });
        let needed = if rows < least { format!("at least {least}") } else { format!("at most {MOST_ROWS}") };
        Err(Error::Data(format!(
            "{}: the table has {found} row{plural}{}, and this model needs {needed}",
            self.table.source(),
            if rows < self.table.rows() {
                format!(" with a value of `{}`", self.settings.target)
            } else {
                String::new()
            },
        )))
    }

    fn processes(
        &self,
        training: &Training,
        rows: &mut Rows,
        trend: &mut Trend,
        start: Option<Process>,
    ) -> Result<Outcome> {
        let Self { settings, method, monitor, .. } = *self;
        let Settings { module_size, neighbours, seed, train, partition, hyperprior, .. } = *settings;
        let labels = settings.module_column.as_ref().map(|name| training.labels(name)).transpose()?;
        let modules = labels.map(|labels| by_label(&labels, |a, b| (a + 0.0).total_cmp(&(b + 0.0))));
        self.check_memory(rows.len(), modules.as_deref())?;

        rows.map_targets(|inputs, target| target - trend.at(inputs));
        let Fitted { committee, mut account, jittered } = if method == Method::Auto {
            auto::fit(rows, trend, &auto::Plan { module_size, neighbours, start, seed }, monitor)?
        } else {
            let kernel = settings.kernel.clone().unwrap_or_else(|| Family::Matern52.into());
            let noise_variance = settings.noise_variance.or(training.noise.is_some().then_some(0.0));
            let mut plan = committee::Plan::new(
                &kernel,
                noise_variance,
                rows,
                &Encoder(&training.inputs).feature_names(),
            )?;
            let own_modules =
                method == Method::Committee && partition == Partition::Tree && modules.is_none();
            plan.pool_repeats =
                own_modules && settings.effective_rule() == Rule::Local && noise_variance != Some(0.0);
            plan.module_size =
                (method == Method::Committee).then_some(module_size.unwrap_or(DEFAULT_MODULE_SIZE));
            (plan.train, plan.partition, plan.modules, plan.neighbours, plan.seed) =
                (train, partition, modules, neighbours, seed);
            committee::fit(rows, &plan, self.prior, monitor)?
        };
        let procedure = Procedure {
            train,
            hyperprior,
            partition,
            module_column: settings.module_column.clone(),
            rule: settings.effective_rule(),
            query_size: settings.query_size.unwrap_or(DEFAULT_QUERY_SIZE),
        };
        // The scores are the local rule's, and would flatter another.
        account.held_out.take_if(|_| procedure.rule != Rule::Local);
        Ok(Outcome {
            engine: Engine::Committee(committee.into()),
            account,
            procedure: Some(procedure),
            jittered,
        })
    }

    fn check_memory(&self, rows: usize, named_modules: Option<&[Module]>) -> Result<()> {
        let source = self.table.source();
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
