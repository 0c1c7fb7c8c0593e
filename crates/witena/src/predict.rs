//! Predicting and scoring.

use std::borrow::Cow;

use witena_core::Prediction;
use witena_core::scores::{DEFAULT_LEVEL, Scorer, gaussian_width};

use crate::encoding::DRAWS;
use crate::encoding::queries::{Encoded, Novelty, Queries};
use crate::encoding::training::noise_variances;
use crate::model::Engine;
use crate::settings::{check_count, check_rule, refuse};
use crate::{Error, Model, Monitor, Notice, Result, Rule, Scores, Silent, Spread, Table, TableError, memory};

/// Past this, the squares in a score would overflow.
const LARGEST_PREDICTION: f64 = 1e140;

/// Rows with a gap or an unseen level that are expanded into their draws at a time.
const OPEN_ROWS_AT_ONCE: usize = 4096;

/// However little a category seems to matter, a new level of it is this much less certain.
const LEAST_NOVELTY: f64 = 0.02;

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

impl Predictions {
    /// What follows the target's name in the name of each of the [`columns`](Self::columns).
    pub const NAMES: [&str; 5] = ["mean", "sd", "lower", "upper", "sd_latent"];

    /// Its five lists.
    pub fn columns(&self) -> [&[f64]; 5] {
        [&self.mean, &self.sd, &self.lower, &self.upper, &self.sd_latent]
    }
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
        let (mut queries, known_noise) = (Queries::read(self, table)?, self.known_noise(table)?);
        let (mut beliefs, width) = self.beliefs(&queries.encoded(), settings, monitor)?;
        for rows in queries.open_rows().chunks(OPEN_ROWS_AT_ONCE) {
            let (draws, _) = self.beliefs(&queries.draws(rows), settings, monitor)?;
            rows.iter()
                .zip(draws.chunks(DRAWS))
                .for_each(|(&row, draws)| beliefs[row] = mix(draws, queries.novelty(row)));
        }

        let mut predictions =
            Predictions { notices: std::mem::take(&mut queries.notices), ..Predictions::default() };
        for (row, &Prediction { mean, variance, latent_variance, .. }) in beliefs.iter().enumerate() {
            let sd = (variance + known_noise[row]).sqrt();
            if !(0.0..=LARGEST_PREDICTION).contains(&(mean.abs() + width * sd)) {
                let cause =
                    "the prediction overflows, as the inputs are too far from the training rows".into();
                return Err(table.cell_error(row, &self.summary.target, cause).into());
            }
            predictions.mean.push(mean);
            predictions.sd.push(sd);
            predictions.lower.push(mean - width * sd);
            predictions.upper.push(mean + width * sd);
            predictions.sd_latent.push(latent_variance.sqrt());
        }
        predictions.notices.extend(beliefs.iter().any(|belief| belief.jittered).then_some(Notice::Jitter));
        Ok(predictions)
    }

    /// The engine's answers with the mean function and each row's own additions, and the half-width of their
    /// intervals in sds.
    fn beliefs(
        &self,
        encoded: &Encoded,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Prediction>, f64)> {
        let (points, trend) = (encoded.each(), &self.summary.trend);
        let (mut answers, width) = self.answer(&points, settings, monitor)?;
        for ((answer, point), addition) in answers.iter_mut().zip(points).zip(&encoded.additions) {
            let curves = trend.curves.as_ref();
            let doubt =
                curves.map_or(0.0, |curves| curves.variance_at(point)) + answer.scale * addition.doubt;
            // The experts take the curves' own error for noise, but it is doubt about the function.
            answer.latent_variance += doubt
                + curves.map_or(0.0, |curves| curves.leverage * (answer.variance - answer.latent_variance));
            answer.variance += doubt;
            answer.mean += trend.at(point) + addition.offset;
        }
        Ok((answers, width))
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

    /// Scores predictions of `table` against its target column, in the rows that have one.
    pub fn score(&self, table: &Table) -> Result<Scores> {
        let mut sheet = ScoreSheet::default();
        sheet.add(&self.targets(table)?, &self.predict(table)?);
        sheet.scores(table.source())
    }

    /// The target column of `table`, with NaN for a gap, and for a last row of totals.
    pub fn targets<'a>(&self, table: &'a Table) -> Result<Cow<'a, [f64]>> {
        let mut values = table
            .numbers_at(self.position(table, &self.summary.target)?, Some(&self.summary.target_spelling))?
            .values;
        if table.ends_with_totals() {
            values.to_mut()[table.rows() - 1] = f64::NAN;
        }
        Ok(values)
    }

    /// Each row's known noise variance; the training rows' average where the table gives none.
    fn known_noise(&self, table: &Table) -> Result<Vec<f64>> {
        let Some(noise) = &self.known_noise else { return Ok(vec![0.0; table.rows()]) };
        let given = match self.position(table, &noise.column) {
            Err(Error::Table(TableError::UnknownColumn { .. })) => vec![f64::NAN; table.rows()],
            position => noise_variances(table, position?)?,
        };
        Ok(given
            .into_iter()
            .map(|variance| if variance.is_nan() { noise.mean_variance } else { variance })
            .collect())
    }
}

/// The moments of an even mixture of `draws`. A row with unseen levels is no surer than at the worst of the seen.
fn mix(draws: &[Prediction], novelty: Option<Novelty>) -> Prediction {
    let over = |part: fn(&Prediction) -> f64| Spread::of(draws.iter().map(part));
    let means = over(|draw| draw.mean);
    let between = means.sd.powi(2) * DRAWS as f64 / (DRAWS - 1) as f64;
    let variance = |part: fn(&Prediction) -> f64| match &novelty {
        Some(new) => {
            (1.0 + LEAST_NOVELTY) * draws.iter().map(part).fold(0.0, f64::max)
                + new.variance.max(new.stretch * between)
        }
        None => over(part).mean + between,
    };
    Prediction {
        mean: means.mean,
        variance: variance(|draw| draw.variance),
        latent_variance: variance(|draw| draw.latent_variance),
        scale: 1.0,
        jittered: draws.iter().any(|draw| draw.jittered),
    }
}

/// Scores gathered batch by batch.
#[derive(Debug, Clone, Default)]
pub struct ScoreSheet {
    scorer: Scorer,
    unscored: usize,
}

impl ScoreSheet {
    /// Counts each prediction against its member of `targets`, unless that is NaN.
    pub fn add(&mut self, targets: &[f64], predictions: &Predictions) {
        let Predictions { mean, sd, lower, upper, .. } = predictions;
        for (row, target) in targets.iter().enumerate().take(mean.len()) {
            if target.is_nan() {
                self.unscored += 1;
            } else {
                self.scorer.add(target - mean[row], sd[row], (lower[row]..=upper[row]).contains(target));
            }
        }
    }

    /// The notice of any rows so far that had no value of `target`.
    pub fn notice(&self, target: &str) -> Option<Notice> {
        (self.unscored > 0).then(|| Notice::NoTarget { column: target.into(), rows: self.unscored })
    }

    /// The scores so far. Fails if there were no rows, naming `source` as the table that had none.
    pub fn scores(&self, source: &str) -> Result<Scores> {
        self.scorer.scores().ok_or_else(|| Error::Data(format!("{source}: the table has no rows to score")))
    }
}
