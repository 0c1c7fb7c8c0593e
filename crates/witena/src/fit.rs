//! Fitting a model to a table.

use witena_core::committee::partition::Module;
use witena_core::{Rows, auto, importance};

use crate::encoding::Encoder;
use crate::encoding::learn::Learner;
use crate::encoding::training::{Training, log_jacobian};
use crate::model::{Engine, KnownNoise};
use crate::processes::Processes;
use crate::sample::{SAMPLED_ROWS, Sample};
use crate::settings::refuse;
use crate::{
    Error, FORMAT_VERSION, Mean, Method, Model, Monitor, Notice, PredictSettings, Prior, Result, Settings,
    Silent, Spread, Summary, Table, Train, Transform, Trend,
};

/// Rows are numbered in 32 bits.
const MOST_ROWS: usize = u32::MAX as usize;

/// Fits a model to `table`.
pub fn fit(table: &Table, settings: &Settings) -> Result<Model> {
    fit_with(table, settings, &Silent)
}

/// [`fit`], with a monitor that sees progress and can cancel.
pub fn fit_with(table: &Table, settings: &Settings, monitor: &dyn Monitor) -> Result<Model> {
    Job::new(table, settings, monitor).run()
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
    Job { prior: Some(prior), ..Job::new(table, settings, monitor) }.run()
}

pub(crate) struct Job<'a> {
    pub table: &'a Table,
    pub settings: &'a Settings,
    pub method: Method,
    pub prior: Option<&'a dyn Prior>,
    /// The sorted rows of the table that the fit does not see.
    pub held_out: &'a [u32],
    /// The most rows in the model's sample.
    pub sampled_rows: usize,
    pub monitor: &'a dyn Monitor,
}

impl<'a> Job<'a> {
    pub fn new(table: &'a Table, settings: &'a Settings, monitor: &'a dyn Monitor) -> Self {
        let (method, prior) =
            (settings.effective_method(), settings.hyperprior.as_ref().map(|prior| prior as &dyn Prior));
        Self { table, settings, method, prior, held_out: &[], sampled_rows: SAMPLED_ROWS, monitor }
    }

    pub fn run(&self) -> Result<Model> {
        let Self { table, settings, method, prior, monitor, .. } = *self;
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
        let mut sample = Sample::draw(&training, &rows, self.sampled_rows, settings.seed);
        training.columns.clear();

        let (engine, account, mean, trend, procedure);
        if method == Method::Basis {
            let basis;
            (basis, account) = settings.basis.fit(&training, &rows, settings.seed, monitor)?;
            (engine, mean, trend, procedure) =
                (Engine::Basis(basis.into()), Mean::Zero, Trend::fit(Mean::Zero, &rows), None);
        } else {
            let modules =
                settings.module_column.as_ref().map(|name| named_modules(&training, name)).transpose()?;
            let features = Encoder(&training.inputs).feature_names();
            let (fitted, fitted_trend, used) =
                Processes { settings, method, prior, source: table.source(), features, monitor }
                    .fit(&mut rows, modules, start)?;
            sample.relocate(&fitted.positions);
            training.notices.extend(fitted.jittered.then_some(Notice::Jitter));
            (engine, account) = (Engine::Committee(fitted.committee.into()), fitted.account);
            (mean, trend, procedure) = (settings.mean, fitted_trend, Some(used));
        }

        let Training { inputs, notices, target, target_spread, noise, .. } = training;
        let known_noise = settings.noise_sd_column.clone().zip(noise);
        let known_noise = known_noise
            .map(|(column, noise)| KnownNoise { column, mean_variance: Spread::of(noise.into_iter()).mean });
        let mut columns = table.names().to_vec();
        columns.remove(table.position(&settings.target)?);
        let summary = Summary {
            method,
            rows: target.values.len(),
            added_rows: 0,
            target: settings.target.trim().into(),
            target_spread,
            transform: settings.transform,
            log_jacobian: log_jacobian(settings.transform, &target.values),
            target_spelling: target.spelling,
            inputs,
            columns,
            mean,
            trend,
            procedure,
            account,
            seed: settings.seed,
            notices,
        };
        let mut model =
            Model { summary, known_noise, engine, sample, folder: None, format_version: FORMAT_VERSION };
        model.appraise(&rows, &raw_sample, monitor)?;
        Ok(model)
    }

    /// The table without its `outliers`, and a first encoding of it.
    fn draft(&self, outliers: &[u32]) -> Result<Learner<'a>> {
        if self.table.rows() > MOST_ROWS {
            self.check_row_count(self.table.rows())?;
        }
        let training = Training::read(self.table, self.settings, outliers, self.held_out)?;
        self.check_row_count(training.rows())?;
        Learner::draft(training, self.settings, self.monitor)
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
            if !self.held_out.is_empty() {
                " outside a fold".into()
            } else if rows < self.table.rows() {
                format!(" with a value of `{}`", self.settings.target)
            } else {
                String::new()
            },
        )))
    }
}

/// The modules that the column `name` gives, and its value in each.
fn named_modules(training: &Training, name: &str) -> Result<(Vec<Module>, Vec<String>)> {
    let modules = training.groups(name)?;
    let levels = training.table.levels_at(training.table.position(name)?);
    let name = |module: &Module| {
        levels.names[levels.codes[training.row_in_table(module[0]) as usize] as usize].clone()
    };
    let names = modules.iter().map(name).collect();
    Ok((modules, names))
}

impl Model {
    /// Completes the account of a model just trained on `rows`: which inputs matter among the `raw_sample`, and what a
    /// transform makes of the evidence and the scores.
    pub(crate) fn appraise(&mut self, rows: &Rows, raw_sample: &Rows, monitor: &dyn Monitor) -> Result<()> {
        let Summary { inputs, trend, seed, .. } = &self.summary;
        let shares = |function: &dyn importance::Function| {
            importance::shares(raw_sample, *seed, |raws| {
                Encoder(inputs).through(trend.axes.as_ref(), function, raws)
            })
        };
        let shares = match &self.engine {
            _ if raw_sample.is_empty() => Ok(Vec::new()),
            Engine::Basis(basis) => shares(&|points: &[&[f64]]| {
                Ok(basis.predict(points, monitor)?.iter().map(|answer| answer.mean).collect())
            }),
            Engine::Committee(committee) => {
                shares(&importance::stand_in(committee.process(), trend, rows, *seed, monitor)?)
            }
        }?;
        self.summary.inputs.iter_mut().zip(shares).for_each(|(input, share)| input.importance = share);

        self.summary.account.log_evidence.iter_mut().for_each(|value| *value += self.summary.log_jacobian);
        if self.summary.transform != Transform::None && self.summary.account.held_out.is_some() {
            let ((_, residuals), width) =
                (self.left_out(SAMPLED_ROWS, monitor)?, self.interval_width(&PredictSettings::default())?);
            self.summary.account.held_out = self.scores_of(&self.sample.witnesses, &residuals, width);
        }
        Ok(())
    }
}
