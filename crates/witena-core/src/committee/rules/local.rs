//! The `local` rule: each query is answered by the exact process on its own nearest rows.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::committee::Committee;
use crate::committee::calibration::{NEARBY, Neighbour, Surroundings};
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

/// A process, and the rows from which its local experts are drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LocalRule<'a> {
    pub process: &'a Process,
    pub index: &'a RowIndex,
}

impl LocalRule<'_> {
    /// The answer of an expert that does not see the sorted positions in `hidden`.
    pub fn estimate(
        &self,
        query: &[f64],
        size: Neighbours,
        hidden: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Estimate> {
        let expert = |count: usize| {
            // The nearest rows go last, where their leave-one-out residuals are almost free.
            let rows = self.index.select(self.index.nearest(query, count, hidden)?.into_iter().rev())?;
            let posterior = self.process.condition(&rows, monitor)?;
            let moments = posterior.predict_one(query, monitor)?;
            let residuals = posterior.leave_one_out(NEARBY.min(rows.len()), monitor)?;
            let nearby = residuals.into_iter().rev().zip((0..rows.len()).rev());
            let nearby =
                nearby.map(|(residual, i)| Neighbour::of(residual, self.process, (&rows, i))).collect();
            Ok(Estimate { moments, nearby, jittered: posterior.jitter() > 0.0 })
        };
        let first = expert(size.near)?;
        if size.far > size.near && self.surroundings(&first).in_gap() { expert(size.far) } else { Ok(first) }
    }

    pub fn surroundings(&self, estimate: &Estimate) -> Surroundings {
        Surroundings::new(
            estimate.moments.latent_variance + self.process.noise_variance,
            estimate.nearby.iter().copied(),
        )
    }

    /// The row at `position`, given the residual of its target.
    pub fn neighbour(&self, position: u32, residual: Residual) -> Result<Neighbour> {
        Ok(Neighbour::of(residual, self.process, self.index.locate(position)?))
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
    let rule = LocalRule { process: &committee.process, index: &committee.index };
    let calibrate = |estimate: Estimate| {
        let (moments, surroundings) = (estimate.moments, rule.surroundings(&estimate));
        let variance = moments.latent_variance + rule.process.noise_variance;
        let factor =
            committee.calibration().map_or(1.0, |calibration| calibration.factor(variance, &surroundings));
        Prediction {
            mean: moments.mean,
            latent_variance: factor * moments.latent_variance,
            variance: factor * variance,
            scale: committee.calibration().map_or(1.0, |calibration| calibration.scale(&surroundings)),
            jittered: estimate.jittered,
        }
    };
    if committee.neighbours.near < rule.index.len() {
        let predict =
            |query: &&[f64]| rule.estimate(query, committee.neighbours, &[], monitor).map(calibrate);
        return queries.par_iter().with_max_len(16).map(predict).collect();
    }
    let Whole { posterior, residuals } = committee.whole(monitor)?;
    let answer = |(moments, query): (Moments, &&[f64])| {
        let nearby = rule.index.nearest(query, NEARBY.min(residuals.len()), &[])?;
        let nearby =
            nearby.iter().map(|&row| rule.neighbour(row, residuals[row as usize])).collect::<Result<_>>()?;
        Ok(calibrate(Estimate { moments, nearby, jittered: posterior.jitter() > 0.0 }))
    };
    let predict = |queries: &[&[f64]]| {
        posterior.predict(queries, monitor)?.into_iter().zip(queries).map(answer).collect()
    };
    Ok(queries.par_chunks(TILE).map(predict).collect::<Result<Vec<Vec<_>>>>()?.concat())
}

impl Committee {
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
