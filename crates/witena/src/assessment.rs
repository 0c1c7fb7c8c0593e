//! Judging a model row by row, beside a linear one.

use serde::{Deserialize, Serialize};
use witena_core::committee::Committee;
use witena_core::expert::Residual;
use witena_core::numerics::random::{Purpose, sample_below, stream};
use witena_core::scores::{DEFAULT_LEVEL, Scorer, gaussian_width};
use witena_core::{Prediction, Rows, baseline};

use crate::encoding::Encoder;
use crate::encoding::queries::{Encoded, Queries};
use crate::model::Engine;
use crate::predict::LARGEST_PREDICTION;
use crate::sample::Witness;
use crate::{Model, Monitor, Notice, PredictSettings, Result, Rule, ScoreSheet, Scores, Table};

/// With local experts of more rows than the first number, only the second number of rows are judged.
const DEAR_EXPERTS: (usize, usize) = (128, 1000);

/// A classical rule is judged on at most one row in this many, and on at most this many rows, held out together.
const HELD_TOGETHER: (usize, usize) = (10, 512);

/// The most rows, and cells, that the linear model is given besides the sample.
const BASELINE_ROWS: (usize, usize) = (20_000, 1 << 19);

/// The levels at which coverage is measured.
const LEVELS: [f64; 12] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99];

/// How rows were kept from the model that predicted them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trial {
    /// Training rows, each left out in turn. The hyperparameters may have seen them.
    OneAtATime,
    /// Training rows, all left out together. The hyperparameters may have seen them.
    Together,
    /// The rows of a table that the user gave.
    Table,
}

/// A model's predictions of rows whose targets are known.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Assessment {
    /// Which rows they are.
    pub trial: Trial,
    /// Each of them. There are none if the model has kept no rows, as a saved basis model has not.
    pub cases: Vec<Case>,
    /// What they come to. A file older than format version 3 has none.
    pub marks: Option<Marks>,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

/// One row and its prediction, in the data's units.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Case {
    /// Its row in the table, from 1 below the header. Rows that were added count on from the table's last.
    pub row: u64,
    /// Each input as [`Model::profile`] takes it.
    pub inputs: Vec<f64>,
    /// The true value.
    pub target: f64,
    /// The expected value.
    pub mean: f64,
    /// The ends of the 95% interval.
    pub interval: (f64, f64),
    /// The error in predicted sds, on the scale that the target is modelled on.
    pub z: f64,
}

/// What a model's errors come to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Marks {
    /// Its scores, with 95% intervals.
    pub scores: Scores,
    /// Those of ridge regression on the same features and rows, if there are enough rows.
    pub linear: Option<Scores>,
    /// The sd of the true values: the error of guessing their average.
    pub target_sd: f64,
    /// Levels of an interval, each with the share of true values that it held.
    pub coverage: Vec<(f64, f64)>,
}

impl Model {
    /// Judges the model on a sample of its training rows, each predicted without itself.
    pub fn assess(&self, monitor: &dyn Monitor) -> Result<Assessment> {
        let dear =
            self.committee().is_some_and(|own| !own.is_whole() && own.neighbours().near > DEAR_EXPERTS.0);
        let (trial, residuals) = self.left_out(if dear { DEAR_EXPERTS.1 } else { usize::MAX }, monitor)?;
        if residuals.is_empty() {
            return Ok(Assessment {
                trial,
                cases: Vec::new(),
                marks: self.sample.marks.clone(),
                notices: Vec::new(),
            });
        }
        let (witnesses, rows) = (&self.sample.witnesses[..residuals.len()], self.baseline_rows()?);
        let linear = (rows.len() > 2)
            .then(|| baseline::residuals(&rows, &rows.select(&rows.positions()[..residuals.len()]), true));
        self.assessment(trial, witnesses, &residuals, linear.and_then(std::result::Result::ok))
    }

    /// Judges the model on the rows of `table` that have a target.
    pub fn assess_on(&self, table: &Table, monitor: &dyn Monitor) -> Result<Assessment> {
        let (kept, targets, mut notices) = self.known_targets(table)?;
        if kept.is_empty() {
            ScoreSheet::default().scores(table.source())?;
        }
        let queries = Queries::read(self, table)?.only(&kept);
        let (settings, encoded) = (PredictSettings::default(), queries.encoded());
        let beliefs = self.beliefs(&queries, &settings, monitor)?;
        notices.extend(self.outcomes(&queries, &beliefs, &settings)?.notices);
        let witness = |(i, &target): (usize, &f64)| Witness {
            row: u64::from(kept[i]) + 1,
            position: 0,
            target,
            fitted: target - encoded.additions[i].offset,
            raw: queries.raw(i).collect(),
        };
        let witnesses: Vec<_> = targets.iter().enumerate().map(witness).collect();
        let residual = |(belief, target): (&Prediction, &f64)| Residual {
            error: target - belief.mean,
            variance: belief.variance,
        };
        let residuals: Vec<_> = beliefs.iter().zip(&targets).map(residual).collect();
        // Without training rows, the linear model is left to learn from the table's other rows.
        let (own, tested) = (self.baseline_rows()?, self.rows_of(&witnesses));
        let rows = if own.is_empty() { &tested } else { &own };
        let linear = (rows.len() > 2).then(|| baseline::residuals(rows, &tested, own.is_empty()));
        Ok(Assessment {
            notices,
            ..self.assessment(
                Trial::Table,
                &witnesses,
                &residuals,
                linear.and_then(std::result::Result::ok),
            )?
        })
    }

    /// The residuals of up to `count` first rows of the sample.
    pub(crate) fn left_out(&self, count: usize, monitor: &dyn Monitor) -> Result<(Trial, Vec<Residual>)> {
        let witnesses = &self.sample.witnesses[..count.min(self.sample.witnesses.len())];
        let (rule, query_size) = self.rule(&PredictSettings::default())?.unwrap_or_default();
        let committee = match &self.engine {
            _ if witnesses.is_empty() || self.summary.rows < 2 => return Ok((Trial::OneAtATime, Vec::new())),
            Engine::Basis(basis) => {
                return Ok((Trial::OneAtATime, basis.leave_one_out(&self.rows_of(witnesses), monitor)?));
            }
            Engine::Committee(committee) => committee,
        };
        if rule != Rule::Local {
            let count =
                (committee.index().len() / HELD_TOGETHER.0).clamp(1, HELD_TOGETHER.1).min(witnesses.len());
            return Ok((
                Trial::Together,
                held_together(committee, &witnesses[..count], (rule, query_size), monitor)?,
            ));
        }
        self.check_expert_fits(committee.neighbours().far)?;
        let rows = self.rows_of(witnesses);
        let observation = |(i, witness): (usize, &Witness)| {
            (witness.position, self.summary.trend.residual(rows.inputs(i), rows.target(i)))
        };
        let observations: Vec<_> = witnesses.iter().enumerate().map(observation).collect();
        Ok((Trial::OneAtATime, committee.leave_one_out(&observations, monitor)?))
    }

    /// What a witness was predicted to be, in the order of [`Predictions::NAMES`](crate::Predictions::NAMES).
    pub(crate) fn outcome_of(&self, witness: &Witness, residual: &Residual, width: f64) -> [f64; 5] {
        let belief = Prediction {
            mean: witness.target - residual.error,
            variance: residual.variance,
            ..Prediction::ZERO
        };
        self.summary
            .transform
            .outcome(&belief, width)
            .map(|value| value.clamp(-LARGEST_PREDICTION, LARGEST_PREDICTION))
    }

    /// The scores of the sample's `residuals`, or of other `witnesses`', with intervals of `width` sds.
    pub(crate) fn scores_of(
        &self,
        witnesses: &[Witness],
        residuals: &[Residual],
        width: f64,
    ) -> Option<Scores> {
        let mut scorer = Scorer::default();
        for (witness, residual) in witnesses.iter().zip(residuals) {
            let [mean, sd, ..] = self.outcome_of(witness, residual, width);
            scorer.add(self.summary.transform.undo(witness.target) - mean, sd, residual.is_within(width));
        }
        scorer.scores()
    }

    fn assessment(
        &self,
        trial: Trial,
        witnesses: &[Witness],
        residuals: &[Residual],
        linear: Option<Vec<Residual>>,
    ) -> Result<Assessment> {
        let width_at = |level: f64| self.interval_width(&PredictSettings::at_level(level));
        let width = width_at(DEFAULT_LEVEL)?;
        let case = |(witness, residual): (&Witness, &Residual)| {
            let [mean, _, lower, upper, _] = self.outcome_of(witness, residual, width);
            let (target, z) = (
                self.summary.transform.undo(witness.target),
                residual.error / residual.variance.sqrt().max(1e-150),
            );
            Case { row: witness.row, inputs: witness.raw.clone(), target, mean, interval: (lower, upper), z }
        };
        let cases: Vec<Case> = witnesses.iter().zip(residuals).map(case).collect();
        let held = |width: f64| {
            residuals.iter().filter(|residual| residual.is_within(width)).count() as f64 / cases.len() as f64
        };
        let coverage =
            LEVELS.into_iter().map(|level| Ok((level, held(width_at(level)?)))).collect::<Result<_>>()?;
        let marks = self.scores_of(witnesses, residuals, width).map(|scores| Marks {
            scores,
            linear: linear
                .and_then(|linear| self.scores_of(witnesses, &linear, gaussian_width(DEFAULT_LEVEL))),
            target_sd: crate::Spread::of(cases.iter().map(|case| case.target)).sd,
            coverage,
        });
        Ok(Assessment { trial, cases, marks, notices: Vec::new() })
    }

    /// The features of `witnesses`, with their targets less any offsets.
    pub(crate) fn rows_of(&self, witnesses: &[Witness]) -> Rows {
        let encoded = Encoded::of(
            Encoder(&self.summary.inputs),
            self.summary.trend.axes.as_ref(),
            witnesses.iter().map(|witness| &witness.raw[..]),
        );
        let rows = encoded
            .each()
            .into_iter()
            .zip(witnesses)
            .flat_map(|(point, witness)| point.iter().chain([&witness.fitted]));
        Rows::new(self.summary.features().len(), false, rows.copied().collect())
    }

    /// The sample, and then more training rows if the model has them one by one.
    fn baseline_rows(&self) -> Result<Rows> {
        let sampled = self.rows_of(&self.sample.witnesses);
        let Some(index) =
            self.committee().map(Committee::index).filter(|index| index.len() == self.summary.rows)
        else {
            return Ok(sampled);
        };
        let mut taken: Vec<u32> = self.sample.witnesses.iter().map(|witness| witness.position).collect();
        taken.sort_unstable();
        let count = BASELINE_ROWS.0.min(BASELINE_ROWS.1 / sampled.dims().max(1));
        let drawn = sample_below(&mut stream(self.summary.seed, Purpose::Pilot), index.len(), count);
        let others: Vec<u32> =
            drawn.into_iter().map(|row| row as u32).filter(|row| taken.binary_search(row).is_err()).collect();
        let mut others = index.select(others.into_iter())?;
        others.map_targets(|inputs, residual| self.summary.trend.restore(inputs, residual));
        Ok(sampled.joined(&others))
    }
}

fn held_together(
    committee: &Committee,
    witnesses: &[Witness],
    (rule, query_size): (Rule, usize),
    monitor: &dyn Monitor,
) -> Result<Vec<Residual>> {
    let mut positions: Vec<u32> = witnesses.iter().map(|witness| witness.position).collect();
    let rows = committee.index().select(positions.iter().copied())?;
    positions.sort_unstable();
    let answers =
        committee.without(&positions)?.predict(&rows.points(), rule, query_size.min(rows.len()), monitor)?;
    let residual = |(i, answer): (usize, &Prediction)| Residual {
        error: rows.target(i) - answer.mean,
        variance: answer.variance + rows.known_noise(i),
    };
    Ok(answers.iter().enumerate().map(residual).collect())
}
