use witena_core::committee::partition::{Module, by_label};
use witena_core::committee::{self, DEFAULT_MODULE_SIZE, DEFAULT_QUERY_SIZE, Fitted};
use witena_core::{Rows, auto, importance};

use crate::model::{Engine, KnownNoise};
use crate::settings::refuse;
use crate::{
    Account, Error, Family, Input, Mean, Method, Model, Monitor, Notice, Prior, Procedure, Result, Rule,
    Settings, Silent, Spread, Summary, Table, Train, Trend,
};
use crate::{columns, memory};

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
    importance: Vec<f64>,
    jittered: bool,
}

impl Job<'_> {
    fn run(&self) -> Result<Model> {
        let Self { table, settings, method, .. } = *self;
        settings.validate()?;
        let (names, mut notices) = columns::choose_inputs(table, settings)?;
        self.check_row_count()?;
        let mut rows = columns::training_rows(table, &names, settings)?;
        if method == Method::Auto && !settings.keep_outliers {
            notices.extend(set_outliers_aside(&mut rows));
        }
        let mean = if method == Method::Basis { Mean::Zero } else { settings.mean };
        let (target_spread, mut trend) = (rows.target_spread(), Trend::fit(mean, &rows));
        let Outcome { engine, account, procedure, importance, jittered } = if method == Method::Basis {
            self.basis(&rows)
        } else {
            self.processes(&mut rows, &mut trend, &names)
        }?;
        notices.extend(jittered.then_some(Notice::Jitter));

        let inputs = names.into_iter().zip(rows.input_spreads()).zip(importance);
        let known_noise = settings.noise_sd_column.clone().map(|column| {
            let mean_variance = Spread::of((0..rows.len()).map(|i| rows.known_noise(i))).mean;
            KnownNoise { column, mean_variance }
        });
        let summary = Summary {
            method,
            rows: rows.len(),
            target: settings.target.clone(),
            target_spread,
            inputs: inputs.map(|((name, spread), importance)| Input { name, spread, importance }).collect(),
            mean,
            trend,
            procedure,
            account,
            seed: settings.seed,
            notices,
        };
        Ok(Model { summary, known_noise, engine })
    }

    fn check_row_count(&self) -> Result<()> {
        let (rows, basis) = (self.table.rows(), &self.settings.basis);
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
            "{}: the table has {found} row{plural}, and this model needs {needed}",
            self.table.source()
        )))
    }

    fn basis(&self, rows: &Rows) -> Result<Outcome> {
        let (basis, account) = self.settings.basis.fit(self.table, rows, self.settings.seed, self.monitor)?;
        let means = |points: &[&[f64]]| {
            Ok(basis.predict(points, self.monitor)?.iter().map(|answer| answer.mean).collect())
        };
        let importance = importance::shares(rows, self.settings.seed, means)?;
        Ok(Outcome {
            engine: Engine::Basis(basis.into()),
            account,
            procedure: None,
            importance,
            jittered: false,
        })
    }

    fn processes(&self, rows: &mut Rows, trend: &mut Trend, names: &[String]) -> Result<Outcome> {
        let Self { settings, method, monitor, .. } = *self;
        let Settings { module_size, neighbours, seed, train, partition, hyperprior, .. } = *settings;
        let labels = settings.module_column.as_ref().map(|name| self.table.numbers(name)).transpose()?;
        let modules = labels.map(|labels| by_label(labels, |a, b| (a + 0.0).total_cmp(&(b + 0.0))));
        self.check_memory(modules.as_deref())?;

        rows.map_targets(|inputs, target| target - trend.at(inputs));
        let Fitted { committee, mut account, jittered } = if method == Method::Auto {
            auto::fit(rows, trend, &auto::Plan { module_size, neighbours, seed }, monitor)?
        } else {
            let kernel = settings.kernel.clone().unwrap_or_else(|| Family::Matern52.into());
            let mut plan = committee::Plan::new(&kernel, settings.noise_variance, rows, names)?;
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
        let importance = importance::of_process(committee.process(), trend, rows, seed, monitor)?;
        Ok(Outcome {
            engine: Engine::Committee(committee.into()),
            account,
            procedure: Some(procedure),
            importance,
            jittered,
        })
    }

    fn check_memory(&self, named_modules: Option<&[Module]>) -> Result<()> {
        let (rows, source) = (self.table.rows(), self.table.source());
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

fn set_outliers_aside(rows: &mut Rows) -> Option<Notice> {
    let outliers = Some(auto::outliers::find(rows)).filter(|found| !found.is_empty())?;
    let mut kept = rows.positions();
    kept.retain(|row| outliers.binary_search(row).is_err());
    *rows = rows.select(&kept);
    Some(Notice::Outliers(outliers.into_iter().map(|row| u64::from(row) + 1).collect()))
}
