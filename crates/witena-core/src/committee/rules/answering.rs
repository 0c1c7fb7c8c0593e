//! How a committee answers under the `local` rule: by local experts or by one that has every row, and then calibrated.

use rayon::prelude::*;

use super::local::{Answer, Ask, Estimate, Finish, LocalRule, flattened};
use crate::committee::Committee;
use crate::committee::surroundings::{NEARBY, Weighing};
use crate::error::get_or_make;
use crate::expert::{Posterior, Residual};
use crate::numerics::lanes::TILE;
use crate::{Monitor, Prediction, Result};

/// Queries that are sorted by their anchors at a time.
const QUERIES_AT_ONCE: usize = 1 << 17;

/// The expert that has every row.
#[derive(Debug)]
pub(crate) struct Whole {
    pub posterior: Posterior,
    /// Every row's leave-one-out residual; empty if there is no calibration to use them.
    residuals: Vec<Residual>,
}

fn moments_alone(expert: &Posterior, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Answer>> {
    Ok(expert.predict(queries, monitor)?.into_iter().map(|moments| (moments, Vec::new())).collect())
}

pub(super) fn predict(
    committee: &Committee,
    queries: &[&[f64]],
    monitor: &dyn Monitor,
) -> Result<Vec<Prediction>> {
    committee.ask_locally(
        queries,
        moments_alone,
        |_, estimate, _| Ok(committee.calibrate(&estimate)),
        monitor,
    )
}

impl Committee {
    pub(crate) fn local_rule(&self) -> LocalRule<'_> {
        let weighing = self.calibration().map_or(Weighing::Distance, |calibration| calibration.weighing);
        LocalRule {
            process: &self.process,
            index: &self.index,
            global: self.global.as_ref(),
            anchored: self.anchored,
            weighing,
        }
    }

    /// Whether one expert with all the rows serves as every query's local one.
    pub fn is_whole(&self) -> bool {
        self.neighbours.near >= self.index.len() && self.members.processes.is_empty()
    }

    /// What `finish` makes of each query's estimate, and of the parts that `ask` gets.
    pub(crate) fn ask_locally<U: Send>(
        &self,
        queries: &[&[f64]],
        ask: Ask,
        finish: impl Finish<U>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<U>> {
        let (rule, mut made) = (self.local_rule(), Vec::with_capacity(queries.len()));
        if !self.is_whole() {
            for queries in queries.chunks(QUERIES_AT_ONCE) {
                made.extend(
                    rule.ask_all(queries, self.neighbours, ask, &finish, monitor)?
                        .into_iter()
                        .map(|own| own.1),
                );
            }
            return Ok(made);
        }
        let Whole { posterior, residuals } = self.whole(monitor)?;
        let answer = |((local, parts), query): (Answer, &&[f64])| {
            let nearest = rule.index.nearest(query, NEARBY.min(residuals.len()), &[])?;
            let nearest: Vec<_> = nearest.into_iter().map(|row| (row, residuals[row as usize])).collect();
            finish(query, rule.estimate_of(query, local, &nearest, posterior)?, [parts, Vec::new()])
        };
        flattened(
            queries
                .par_chunks(TILE)
                .map(|tile| ask(posterior, tile, monitor)?.into_iter().zip(tile).map(answer).collect()),
        )
    }

    pub(crate) fn calibrate(&self, estimate: &Estimate) -> Prediction {
        let (moments, surroundings) = self.local_rule().belief(estimate);
        let variance = moments.latent_variance + self.process.noise_variance;
        let factor =
            self.calibration().map_or(1.0, |calibration| calibration.factor(variance, &surroundings));
        Prediction {
            mean: moments.mean,
            latent_variance: factor * moments.latent_variance,
            variance: factor * variance,
            scale: self.calibration().map_or(1.0, |calibration| calibration.scale(&surroundings)),
            jittered: estimate.jittered,
        }
    }

    pub(crate) fn whole(&self, monitor: &dyn Monitor) -> Result<&Whole> {
        get_or_make(&self.whole, || {
            let posterior = self.process.condition(&self.index.all_rows()?, monitor)?;
            let residuals = if self.calibration.is_some() {
                posterior.leave_one_out(self.index.len(), monitor)?
            } else {
                Vec::new()
            };
            Ok(Whole { posterior, residuals })
        })
    }
}
