//! The `local` rule: each query is answered by the exact process on its own nearest rows.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::committee::Committee;
use crate::committee::surroundings::{NEARBY, Neighbour, Surroundings, Weighing};
use crate::error::get_or_make;
use crate::expert::{Moments, Posterior, Process, Residual};
use crate::neighbours::RowIndex;
use crate::numerics::lanes::TILE;
use crate::{Monitor, Prediction, Result};

/// How many rows a local expert has. With every row, one exact process serves all queries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbours {
    /// For a query among the training rows.
    pub near: usize,
    /// For a query in a gap between them.
    pub far: usize,
}

impl Neighbours {
    /// The same count for every query.
    pub fn fixed(count: usize) -> Self {
        Self { near: count, far: count }
    }
}

/// An expert's answer before calibration.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    pub moments: Moments,
    /// The query's nearest rows, nearest first.
    pub nearby: Vec<Neighbour>,
    pub jittered: bool,
}

/// Asks an expert for its moments, and something more, at each of at most [`TILE`] queries.
pub(crate) trait Ask<T>:
    Fn(&Posterior, &[&[f64]], &dyn Monitor) -> Result<Vec<(Moments, T)>> + Sync
{
}

impl<T, F: Fn(&Posterior, &[&[f64]], &dyn Monitor) -> Result<Vec<(Moments, T)>> + Sync> Ask<T> for F {}

fn moments_alone(
    expert: &Posterior,
    queries: &[&[f64]],
    monitor: &dyn Monitor,
) -> Result<Vec<(Moments, ())>> {
    Ok(expert.predict(queries, monitor)?.into_iter().map(|moments| (moments, ())).collect())
}

/// A process, and the rows from which its local experts are drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LocalRule<'a> {
    pub process: &'a Process,
    pub index: &'a RowIndex,
    weighing: Weighing,
}

impl<'a> LocalRule<'a> {
    pub fn new(process: &'a Process, index: &'a RowIndex) -> Self {
        Self { process, index, weighing: Weighing::Distance }
    }

    /// The answer of an expert that does not see the sorted positions in `hidden`.
    pub fn estimate(
        &self,
        query: &[f64],
        size: Neighbours,
        hidden: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Estimate> {
        Ok(self.consult(query, size, hidden, &moments_alone, monitor)?.0)
    }

    /// The same, with whatever else `ask` gets of the expert.
    fn consult<T>(
        &self,
        query: &[f64],
        size: Neighbours,
        hidden: &[u32],
        ask: &impl Ask<T>,
        monitor: &dyn Monitor,
    ) -> Result<(Estimate, T)> {
        let expert = |count: usize| {
            // The nearest rows go last, where their leave-one-out residuals are almost free.
            let positions = self.index.nearest(query, count, hidden)?;
            let rows = self.index.select(positions.iter().copied().rev())?;
            let posterior = self.process.condition(&rows, monitor)?;
            let (moments, more) = ask(&posterior, &[query], monitor)?.remove(0);
            let residuals = posterior.leave_one_out(NEARBY.min(rows.len()), monitor)?;
            let nearby = positions.iter().zip(residuals.into_iter().rev());
            let nearby = nearby
                .map(|(&position, residual)| self.neighbour(query, position, residual))
                .collect::<Result<_>>()?;
            Ok((Estimate { moments, nearby, jittered: posterior.jitter() > 0.0 }, more))
        };
        let first = expert(size.near)?;
        if size.far > size.near && self.surroundings(&first.0).in_gap() {
            expert(size.far)
        } else {
            Ok(first)
        }
    }

    pub fn surroundings(&self, estimate: &Estimate) -> Surroundings {
        Surroundings::new(
            estimate.moments.latent_variance + self.process.noise_variance,
            &estimate.nearby,
            self.weighing,
        )
    }

    /// The row at `position`, given the residual of its target.
    pub fn neighbour(&self, query: &[f64], position: u32, residual: Residual) -> Result<Neighbour> {
        let (rows, i) = self.index.locate(position)?;
        let offsets = query.iter().zip(rows.inputs(i)).zip(self.index.metric());
        let distance = offsets.map(|((a, b), weight)| ((a - b) * weight).powi(2)).sum();
        Ok(Neighbour {
            residual: residual.of_one(rows.pool(i), self.process.noise(rows, i)),
            count: rows.pool(i).0,
            position,
            distance,
        })
    }
}

/// The expert that has every row.
#[derive(Debug)]
pub(crate) struct Whole {
    pub posterior: Posterior,
    /// Every row's leave-one-out residual; empty if there is no calibration to use them.
    residuals: Vec<Residual>,
}

pub(super) fn predict(
    committee: &Committee,
    queries: &[&[f64]],
    monitor: &dyn Monitor,
) -> Result<Vec<Prediction>> {
    committee.ask_locally(
        queries,
        moments_alone,
        |_, estimate, ()| Ok(committee.calibrate(&estimate)),
        monitor,
    )
}

impl Committee {
    pub(crate) fn local_rule(&self) -> LocalRule<'_> {
        let weighing = self.calibration().map_or(Weighing::Distance, |calibration| calibration.weighing);
        LocalRule { process: &self.process, index: &self.index, weighing }
    }

    /// Whether one expert with all the rows serves as every query's local one.
    pub fn is_whole(&self) -> bool {
        self.neighbours.near >= self.index.len() && self.members.processes.is_empty()
    }

    /// What `finish` makes of each query's estimate, and of whatever else `ask` gets of its expert.
    pub(crate) fn ask_locally<T, U: Send>(
        &self,
        queries: &[&[f64]],
        ask: impl Ask<T>,
        finish: impl Fn(&[f64], Estimate, T) -> Result<U> + Sync,
        monitor: &dyn Monitor,
    ) -> Result<Vec<U>> {
        let rule = self.local_rule();
        if !self.is_whole() {
            let answer = |query: &&[f64]| {
                rule.consult(query, self.neighbours, &[], &ask, monitor)
                    .and_then(|(estimate, more)| finish(query, estimate, more))
            };
            return queries.par_iter().with_max_len(16).map(answer).collect();
        }
        let Whole { posterior, residuals } = self.whole(monitor)?;
        let answer = |((moments, more), query): ((Moments, T), &&[f64])| {
            let nearby = rule.index.nearest(query, NEARBY.min(residuals.len()), &[])?;
            let nearby = nearby
                .iter()
                .map(|&row| rule.neighbour(query, row, residuals[row as usize]))
                .collect::<Result<_>>()?;
            finish(query, Estimate { moments, nearby, jittered: posterior.jitter() > 0.0 }, more)
        };
        let tile = |queries: &[&[f64]]| {
            ask(posterior, queries, monitor)?.into_iter().zip(queries).map(answer).collect()
        };
        Ok(queries
            .par_chunks(TILE)
            .map(tile)
            .collect::<Result<Vec<Vec<_>>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    pub(crate) fn calibrate(&self, estimate: &Estimate) -> Prediction {
        let (moments, surroundings) = (estimate.moments, self.local_rule().surroundings(estimate));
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
