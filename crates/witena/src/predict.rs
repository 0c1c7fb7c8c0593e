//! Predicting and scoring.

use witena_core::Prediction;
use witena_core::scores::{DEFAULT_LEVEL, Scorer, gaussian_width};

use crate::columns::{self, Queries};
use crate::model::Engine;
use crate::settings::{check_count, check_rule, refuse};
use crate::{Error, Model, Monitor, Notice, Result, Rule, Scores, Silent, Table, memory};

/// Past this, the squares in a score would overflow.
const LARGEST_PREDICTION: f64 = 1e140;

/// How to predict.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PredictSettings {
    /// The share of new observations that an interval is meant to hold. Default 0.95.
    pub level: f64,
    /// How a committee predicts; as it was fitted to if `None`.
    pub rule: Option<Rule>,
    /// Queries in a block of [`Rule::Bcm`]; as it was fitted if `None`.
    pub query_size: Option<usize>,
}

impl Default for PredictSettings {
    fn default() -> Self {
        Self::at_level(DEFAULT_LEVEL)
    }
}

impl PredictSettings {
    /// Settings for intervals that hold `level` of new observations.
    pub fn at_level(level: f64) -> Self {
        Self { level, rule: None, query_size: None }
    }

    /// Checks the settings. Predicting does so too.
    pub fn validate(&self) -> Result<()> {
        if self.level > 0.0 && self.level < 1.0 {
            return check_count("query size", self.query_size);
        }
        Err(Error::Settings(format!("the level must lie between 0 and 1, as in 0.95, and is {}", self.level)))
    }
}

/// One value for each query row, in order.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Predictions {
    /// The expected value.
    pub mean: Vec<f64>,
    /// The sd of a new observation.
    pub sd: Vec<f64>,
    /// The lower end of the interval for a new observation.
    pub lower: Vec<f64>,
    /// Its upper end.
    pub upper: Vec<f64>,
    /// The sd of the underlying function.
    pub sd_latent: Vec<f64>,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

impl Model {
    /// Predicts each row of `table`, with 95% intervals. Columns are matched by name, and others are ignored.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.predict_with(table, &PredictSettings::default(), &Silent)
    }

    /// [`predict`](Self::predict), with settings and a monitor that can cancel. A row's result does not
    /// depend on the other rows, so a long file may be predicted in batches. Under [`Rule::Bcm`] it depends on
    /// its block, and batches must be multiples of the query size.
    pub fn predict_with(
        &self,
        table: &Table,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Predictions> {
        settings.validate()?;
        let (queries, known_noise) = (Queries::read(table, &self.summary.inputs)?, self.known_noise(table)?);
        let queries = queries.each();
        let (answers, width) = self.answer(&queries, settings, monitor)?;

        let mut predictions = Predictions::default();
        for (row, (answer, query)) in answers.iter().zip(queries).enumerate() {
            let mean = answer.mean + self.summary.trend.at(query);
            let curves = self.summary.trend.curves.as_ref();
            let beyond = curves.map_or(0.0, |curves| curves.variance_at(query));
            let sd = (answer.variance + beyond + known_noise[row]).sqrt();
            // The experts take the curves' own error for noise, but it is doubt about the function.
            let latent = answer.latent_variance
                + beyond
                + curves.map_or(0.0, |curves| curves.leverage * (answer.variance - answer.latent_variance));
            if !(0.0..=LARGEST_PREDICTION).contains(&(mean.abs() + width * sd)) {
                let cause =
                    "the prediction overflows, as the inputs are too far from the training rows".into();
                return Err(table.cell_error(row, &self.summary.target, cause).into());
            }
            predictions.mean.push(mean);
            predictions.sd.push(sd);
            predictions.lower.push(mean - width * sd);
            predictions.upper.push(mean + width * sd);
            predictions.sd_latent.push(latent.sqrt());
        }
        predictions.notices.extend(answers.iter().any(|answer| answer.jittered).then_some(Notice::Jitter));
        Ok(predictions)
    }

    /// The rule and the query size that `settings` come to for this model; `None` for the basis model.
    pub fn rule(&self, settings: &PredictSettings) -> Result<Option<(Rule, usize)>> {
        let Some(procedure) = &self.summary.procedure else {
            let asked = settings.rule.is_some() || settings.query_size.is_some();
            return if asked {
                refuse("the basis model takes no rule or query size".into())
            } else {
                Ok(None)
            };
        };
        let rule = settings.rule.unwrap_or(procedure.rule);
        check_rule(rule, procedure.train)?;
        memory::check_modules(rule, self.modules())?;
        Ok(Some((rule, settings.query_size.unwrap_or(procedure.query_size))))
    }

    /// The engine's answers, and the half-width of their intervals in sds.
    fn answer(
        &self,
        queries: &[&[f64]],
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Prediction>, f64)> {
        let (rule, query_size) = self.rule(settings)?.unwrap_or_default();
        let committee = match &self.engine {
            _ if queries.is_empty() => return Ok((Vec::new(), 0.0)),
            Engine::Basis(basis) => {
                return Ok((basis.predict(queries, monitor)?, gaussian_width(settings.level)));
            }
            Engine::Committee(committee) => committee,
        };
        let query_size = query_size.min(queries.len());
        match rule {
            Rule::Local => memory::check_experts(
                committee.neighbours().far,
                self.summary.rows,
                "this model's expert",
                "use a larger machine",
            ),
            Rule::Bcm => memory::check_joint(query_size, "choose a smaller query size")
                .and(self.check_modules_fit(committee, 1)),
            _ => self.check_modules_fit(committee, if rule == Rule::Grbcm { 2 } else { 1 }),
        }?;
        Ok((
            committee.predict(queries, rule, query_size, monitor)?,
            committee.interval_width(rule, settings.level),
        ))
    }

    /// Scores predictions of `table` against its target column.
    pub fn score(&self, table: &Table) -> Result<Scores> {
        let mut sheet = ScoreSheet::default();
        sheet.add(table.numbers(&self.summary.target)?, &self.predict(table)?);
        sheet.scores(table.source())
    }

    fn known_noise(&self, table: &Table) -> Result<Vec<f64>> {
        match &self.known_noise {
            Some(noise) if table.names().contains(&noise.column) => {
                columns::noise_variances(table, &noise.column)
            }
            other => Ok(vec![other.as_ref().map_or(0.0, |noise| noise.mean_variance); table.rows()]),
        }
    }
}

/// Scores gathered batch by batch.
#[derive(Debug, Clone, Default)]
pub struct ScoreSheet(Scorer);

impl ScoreSheet {
    /// Counts each prediction against its member of `targets`.
    pub fn add(&mut self, targets: &[f64], predictions: &Predictions) {
        let Predictions { mean, sd, lower, upper, .. } = predictions;
        for (row, target) in targets.iter().enumerate().take(mean.len()) {
            self.0.add(target - mean[row], sd[row], (lower[row]..=upper[row]).contains(target));
        }
    }

    /// The scores so far. Fails if there were no rows, naming `source` as the table that had none.
    pub fn scores(&self, source: &str) -> Result<Scores> {
        self.0.scores().ok_or_else(|| Error::Data(format!("{source}: the table has no rows to score")))
    }
}
