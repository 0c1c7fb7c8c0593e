//! Predicting.

use rayon::prelude::*;
use witena_core::Prediction;
use witena_core::scores::{DEFAULT_LEVEL, gaussian_width};

use crate::encoding::queries::{Encoded, Novelty, Queries};
use crate::encoding::{Addition, DRAWS};
use crate::model::Engine;
use crate::settings::{check_count, check_rule, refuse};
use crate::{Error, Model, Monitor, Notice, Result, Rule, Silent, Spread, Table, memory};

/// Past this, the squares in a score would overflow.
pub(crate) const LARGEST_PREDICTION: f64 = 1e140;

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

    pub(crate) fn push(&mut self, row: [f64; 5]) {
        let Self { mean, sd, lower, upper, sd_latent, .. } = self;
        [mean, sd, lower, upper, sd_latent]
            .into_iter()
            .zip(row)
            .for_each(|(column, value)| column.push(value));
    }

    pub(crate) fn row(&self, row: usize) -> [f64; 5] {
        self.columns().map(|column| column[row])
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
        let queries = Queries::read(self, table)?;
        self.outcomes(&queries, &self.beliefs(&queries, settings, monitor)?, settings)
    }

    /// The notices of the columns in `table` that training set aside as constant or empty, and which may no longer be so.
    pub fn unread_columns(&self, table: &Table) -> impl Iterator<Item = &Notice> {
        let unread = |notice: &&Notice| matches!(notice, Notice::ConstantColumn(name) | Notice::EmptyColumn(name) if table.position(name).is_ok());
        self.summary.notices.iter().filter(unread)
    }

    /// What is believed of each query, on the scale that the target is modelled on.
    pub(crate) fn beliefs(
        &self,
        queries: &Queries,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Prediction>> {
        let beliefs = queries.answers(
            |encoded| self.answer(encoded, settings, monitor),
            |row, draws| mix(draws, queries.novelty(row)),
        )?;
        Ok(beliefs
            .into_iter()
            .enumerate()
            .map(|(row, belief)| self.with_known_noise(belief, queries, row))
            .collect())
    }

    /// A query that has no known noise of its own is given the training rows' average.
    pub(crate) fn with_known_noise(
        &self,
        mut belief: Prediction,
        queries: &Queries,
        row: usize,
    ) -> Prediction {
        belief.variance += match queries.noise.get(row).filter(|variance| !variance.is_nan()) {
            Some(&variance) => self.summary.transform.noise(belief.mean, variance),
            None => self.known_noise.as_ref().map_or(0.0, |noise| noise.mean_variance),
        };
        belief
    }

    /// The `beliefs` of `queries` in the target's units.
    pub(crate) fn outcomes(
        &self,
        queries: &Queries,
        beliefs: &[Prediction],
        settings: &PredictSettings,
    ) -> Result<Predictions> {
        let (width, mut predictions) = (self.interval_width(settings)?, Predictions::default());
        let outcome = |belief: &Prediction| self.summary.transform.outcome(belief, width);
        for (row, outcome) in
            beliefs.par_iter().with_min_len(1024).map(outcome).collect::<Vec<_>>().into_iter().enumerate()
        {
            self.check_size(&outcome, queries, row)?;
            predictions.push(outcome);
        }
        predictions.notices = notices(queries, beliefs);
        Ok(predictions)
    }

    /// Fails if any of some `values` for one query is too large to be of use, or is no number.
    pub(crate) fn check_size(&self, values: &[f64], queries: &Queries, row: usize) -> Result<()> {
        if values.iter().all(|value| value.abs() <= LARGEST_PREDICTION) {
            return Ok(());
        }
        let cause = "the prediction overflows, as the inputs are too far from the training rows";
        Err(queries.fault(row, &self.summary.target, cause))
    }

    /// The half-width of an interval, in sds.
    pub(crate) fn interval_width(&self, settings: &PredictSettings) -> Result<f64> {
        let own = self.committee().zip(self.rule(settings)?);
        Ok(own.map_or(gaussian_width(settings.level), |(committee, (rule, _))| {
            committee.interval_width(rule, settings.level)
        }))
    }

    /// The engine's answers, with the mean function and each row's own additions.
    pub(crate) fn answer(
        &self,
        encoded: &Encoded,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Prediction>> {
        let (points, (rule, query_size)) = (encoded.each(), self.admit(encoded, settings)?);
        let answers = match &self.engine {
            _ if points.is_empty() => Vec::new(),
            Engine::Basis(basis) => basis.predict(&points, monitor)?,
            Engine::Committee(committee) => committee.predict(&points, rule, query_size, monitor)?,
        };
        let each = answers.into_iter().zip(points).zip(&encoded.additions);
        Ok(each.map(|((answer, point), addition)| self.complete(answer, point, addition)).collect())
    }

    pub(crate) fn complete(&self, answer: Prediction, point: &[f64], addition: &Addition) -> Prediction {
        let trend = &self.summary.trend;
        self.shifted(answer, (trend.at(point) + addition.offset, trend.variance_at(point)), addition.doubt)
    }

    /// `answer` with a mean and a variance added, and a row's `doubt`. It is linear, and so serves slopes too.
    pub(crate) fn shifted(
        &self,
        mut answer: Prediction,
        (mean, variance): (f64, f64),
        doubt: f64,
    ) -> Prediction {
        let doubt = variance + answer.scale * doubt;
        // The experts take the curves' own error for noise, but it is doubt about the function.
        answer.latent_variance +=
            doubt + self.summary.trend.leverage() * (answer.variance - answer.latent_variance);
        answer.variance += doubt;
        answer.mean += mean;
        answer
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

    /// The rule and the query size for some queries, once `settings` are found in order and there is memory for them.
    pub(crate) fn admit(&self, encoded: &Encoded, settings: &PredictSettings) -> Result<(Rule, usize)> {
        settings.validate()?;
        let (rule, query_size) = self.rule(settings)?.unwrap_or_default();
        let query_size = query_size.min(encoded.additions.len());
        match (self.committee().filter(|_| query_size > 0), rule) {
            (None, _) => Ok(()),
            (Some(committee), Rule::Local) => self.check_expert_fits(committee.neighbours().far),
            (Some(committee), Rule::Bcm) => memory::check_joint(query_size, "choose a smaller query size")
                .and(self.check_modules_fit(committee, 1)),
            (Some(committee), _) => {
                self.check_modules_fit(committee, if rule == Rule::Grbcm { 2 } else { 1 })
            }
        }?;
        Ok((rule, query_size))
    }
}

/// What was done on the user's behalf in coming to these `beliefs`.
pub(crate) fn notices(queries: &Queries, beliefs: &[Prediction]) -> Vec<Notice> {
    let jittered = beliefs.iter().any(|belief| belief.jittered);
    queries.notices.iter().cloned().chain(jittered.then_some(Notice::Jitter)).collect()
}

/// The moments of an even mixture of `draws`. A row with unseen levels is no surer than at the worst of the seen.
pub(crate) fn mix(draws: &[Prediction], novelty: Option<Novelty>) -> Prediction {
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
