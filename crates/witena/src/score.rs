//! Scoring predictions against true values.

use std::borrow::Cow;

use witena_core::scores::Scorer;

use crate::encoding::training::transformed;
use crate::{Error, Model, Notice, Predictions, Result, Scores, Table};

impl Model {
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

    /// The rows of `table` that have a target, those targets on the scale that they are modelled on, and the notice of any
    /// other rows.
    pub(crate) fn known_targets(&self, table: &Table) -> Result<(Vec<u32>, Vec<f64>, Vec<Notice>)> {
        let (name, all) = (&self.summary.target, self.targets(table)?);
        let (rows, given): (Vec<u32>, Vec<f64>) =
            (0..).zip(all.iter().copied()).filter(|row| !row.1.is_nan()).unzip();
        let values = transformed(self.summary.transform, &given, |i, cause| {
            table.cell_error(rows[i] as usize, name, cause)
        })?;
        let notice = ScoreSheet { unscored: all.len() - rows.len(), ..ScoreSheet::default() }.notice(name);
        Ok((rows, values, notice.into_iter().collect()))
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
