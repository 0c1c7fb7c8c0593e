//! Predicting training rows while they are hidden.

use super::exam::{Case, Exam};
use super::rules::local::{Estimate, LocalRule};
use super::surroundings::{NEARBY, Neighbour, Surroundings};
use super::{Committee, Neighbours};
use crate::expert::{LeftOut, Moments, Residual};
use crate::{Monitor, Result};

/// What happened when a held-out row was predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub residual: Residual,
    pub surroundings: Surroundings,
}

/// Who predicts the held-out rows.
pub(crate) enum Judge<'a> {
    /// Local experts of this size.
    Local(LocalRule<'a>, Neighbours),
    /// The exact process on all other rows, in closed form.
    Whole(LocalRule<'a>, LeftOut),
}

impl<'a> Judge<'a> {
    pub fn new(rule: LocalRule<'a>, size: Neighbours, monitor: &dyn Monitor) -> Result<Self> {
        if size.near < rule.index.len() {
            return Ok(Self::Local(rule, size));
        }
        let posterior = rule.process.condition(&rule.index.all_rows()?, monitor)?;
        Ok(Self::Whole(rule, LeftOut::new(&posterior, monitor)?))
    }

    fn rule(&self) -> &LocalRule<'a> {
        let (Self::Local(rule, _) | Self::Whole(rule, _)) = self;
        rule
    }

    /// The trials of the scattered rows, and of those in holes.
    pub fn sit(&self, exam: &Exam, monitor: &dyn Monitor) -> Result<(Vec<Trial>, Vec<Trial>)> {
        Ok((self.run(&exam.scattered, monitor)?, self.run(&exam.in_holes, monitor)?))
    }

    /// A trial for each case, in order.
    pub fn run(&self, cases: &[Case], monitor: &dyn Monitor) -> Result<Vec<Trial>> {
        self.rule().index.visit(cases, |case| case.row, |case| self.trial(case, monitor))
    }

    fn trial(&self, case: &Case, monitor: &dyn Monitor) -> Result<Trial> {
        let rule = self.rule();
        let (rows, i) = rule.index.locate(case.row)?;
        let (average, (count, squares), noise) = (rows.target(i), rows.pool(i), rule.process.noise(&rows, i));
        let mut estimate = self.estimate(case, monitor)?;
        let Moments { mean, latent_variance } = estimate.local;

        let held = case.target.map_or((average, count), |target| (target, 1.0));
        estimate.global = rule
            .global
            .map(|global| global.without(rows.inputs(i), (held.0, noise / held.1), monitor))
            .transpose()?;
        let Some(target) = case.target else {
            let (Moments { mean, latent_variance }, surroundings) = rule.belief(&estimate);
            let residual = Residual { error: average - mean, variance: latent_variance + noise / count }
                .of_one((count, squares), noise);
            return Ok(Trial { residual, surroundings });
        };
        // The row's other observations are put back, as one more row at the query itself.
        let others = count - 1.0;
        let rest = Residual {
            error: average + (average - target) / others - mean,
            variance: latent_variance + noise / others,
        };
        let squares = (squares - (target - average).powi(2) * count / others).max(0.0);
        let gain = latent_variance / rest.variance;
        estimate.local = Moments { mean: mean + gain * rest.error, latent_variance: gain * noise / others };
        estimate.nearby.truncate(NEARBY - 1);
        estimate.nearby.insert(
            0,
            Neighbour {
                residual: rest.of_one((others, squares), noise),
                count: others,
                position: case.row,
                distance: 0.0,
            },
        );
        let (Moments { mean, latent_variance }, surroundings) = rule.belief(&estimate);
        let residual = Residual { error: target - mean, variance: latent_variance + noise };
        Ok(Trial { residual, surroundings })
    }

    /// What the rows that are not hidden say of the function at the case's row.
    fn estimate(&self, case: &Case, monitor: &dyn Monitor) -> Result<Estimate> {
        let rule = self.rule();
        let (rows, i) = rule.index.locate(case.row)?;
        match self {
            Self::Local(_, size) => rule.estimate(rows.inputs(i), *size, &case.hidden, monitor),
            Self::Whole(_, left_out) => {
                monitor.check()?;
                let near = rule.index.nearest(rows.inputs(i), NEARBY, &case.hidden)?;
                let residuals =
                    left_out.residuals(&case.hidden, &[&[case.row], &near[..]].concat(), monitor)?;
                let latent_variance =
                    (residuals[0].variance - rule.process.noise(&rows, i) / rows.pool(i).0).max(0.0);
                let nearby = near
                    .iter()
                    .zip(&residuals[1..])
                    .map(|(&row, &residual)| rule.neighbour(rows.inputs(i), row, residual));
                let local = Moments { mean: rows.target(i) - residuals[0].error, latent_variance };
                Ok(Estimate { local, global: None, nearby: nearby.collect::<Result<_>>()?, jittered: false })
            }
        }
    }
}

impl Committee {
    /// Each of some observations, predicted by [`Rule::Local`](super::Rule::Local) from all the others. They are
    /// given as the position of their row, and their own target.
    pub fn leave_one_out(&self, observations: &[(u32, f64)], monitor: &dyn Monitor) -> Result<Vec<Residual>> {
        if self.is_whole() && self.calibration.is_none() {
            let all = self.whole(monitor)?.posterior.leave_one_out(self.index.len(), monitor)?;
            return Ok(observations.iter().map(|&(row, _)| all[row as usize]).collect());
        }
        let judge = Judge::new(self.local_rule(), self.neighbours, monitor)?;
        let residual = |&(row, target): &(u32, f64)| {
            let (rows, i) = self.index.locate(row)?;
            let case = Case { row, hidden: [row].into(), target: (rows.pool(i).0 > 1.0).then_some(target) };
            let trial = judge.trial(&case, monitor)?;
            Ok(self.calibration().map_or(trial.residual, |calibration| calibration.apply(&trial)))
        };
        self.index.visit(observations, |own| own.0, residual)
    }
}
