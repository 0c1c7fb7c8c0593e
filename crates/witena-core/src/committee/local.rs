//! The `local` rule: each query is answered by the exact process on its own nearest rows.

use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::calibration::{Calibration, NEARBY, Surroundings};
use crate::expert::{Moments, Posterior, Process, Residual};
use crate::neighbours::RowIndex;
use crate::numerics::lanes::TILE;
use crate::scores::gaussian_width;
use crate::{Monitor, Result};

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

/// A committee's answer to one query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// The posterior mean.
    pub mean: f64,
    /// The variance of the underlying function.
    pub latent_variance: f64,
    /// The variance of a new observation's noise, apart from any that is known for its row.
    pub noise_variance: f64,
    /// Whether the expert's covariance matrix needed jitter to factor.
    pub jittered: bool,
}

/// An expert's answer before calibration.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Estimate {
    pub moments: Moments,
    pub surroundings: Surroundings,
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
            let nearby = posterior.leave_one_out(NEARBY.min(rows.len()), monitor)?;
            let surroundings = self.surroundings(moments, nearby.into_iter().rev());
            Ok(Estimate { moments, surroundings, jittered: posterior.jitter() > 0.0 })
        };
        let first = expert(size.near)?;
        if size.far > size.near && first.surroundings.in_gap() { expert(size.far) } else { Ok(first) }
    }

    fn surroundings(&self, moments: Moments, nearby: impl Iterator<Item = Residual>) -> Surroundings {
        Surroundings::new(moments.latent_variance + self.process.noise_variance, nearby)
    }
}

/// The expert that has every row.
#[derive(Debug)]
pub(crate) struct Whole {
    pub posterior: Posterior,
    /// Every row's leave-one-out residual; empty if there is no calibration to use them.
    residuals: Vec<Residual>,
}

/// A trained process with the rows that it predicts from.
#[derive(Debug)]
pub struct Committee {
    process: Process,
    index: RowIndex,
    neighbours: Neighbours,
    calibration: Option<Calibration>,
    whole: OnceLock<Whole>,
}

impl Committee {
    /// Puts a committee together. Nothing is read or factored until it predicts.
    pub fn new(
        process: Process,
        index: RowIndex,
        neighbours: Neighbours,
        calibration: Option<Calibration>,
    ) -> Self {
        Self { process, index, neighbours, calibration, whole: OnceLock::new() }
    }

    /// The kernel and noise.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The training rows.
    pub fn index(&self) -> &RowIndex {
        &self.index
    }

    /// The size of its experts.
    pub fn neighbours(&self) -> Neighbours {
        self.neighbours
    }

    /// Its calibration; `None` if it gives the textbook posterior.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref()
    }

    /// The half-width, in sds, of the interval meant to hold `level` of new observations.
    pub fn interval_width(&self, level: f64) -> f64 {
        self.calibration
            .as_ref()
            .map_or(gaussian_width(level), |calibration| calibration.interval_width(level))
    }

    /// Answers each query. No answer depends on the other queries, to the bit.
    pub fn predict(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Prediction>> {
        if self.neighbours.near < self.index.len() {
            let predict = |query: &&[f64]| {
                Ok(self.calibrate(&self.rule().estimate(query, self.neighbours, &[], monitor)?))
            };
            return queries.par_iter().with_max_len(16).map(predict).collect();
        }
        let whole = self.whole(monitor)?;
        let predict = |queries: &[&[f64]]| {
            let answer = |(moments, query): (Moments, &&[f64])| {
                let nearby = if whole.residuals.is_empty() {
                    Vec::new()
                } else {
                    self.index.nearest(query, NEARBY, &[])?
                };
                let surroundings = self
                    .rule()
                    .surroundings(moments, nearby.iter().map(|&row| whole.residuals[row as usize]));
                Ok(self.calibrate(&Estimate {
                    moments,
                    surroundings,
                    jittered: whole.posterior.jitter() > 0.0,
                }))
            };
            whole.posterior.predict(queries, monitor)?.into_iter().zip(queries).map(answer).collect()
        };
        Ok(queries.par_chunks(TILE).map(predict).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }

    pub(crate) fn whole(&self, monitor: &dyn Monitor) -> Result<&Whole> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole);
        }
        let posterior = self.process.condition(&self.index.all_rows()?, monitor)?;
        let residuals = if self.calibration.is_some() {
            posterior.leave_one_out(self.index.len(), monitor)?
        } else {
            Vec::new()
        };
        Ok(self.whole.get_or_init(|| Whole { posterior, residuals }))
    }

    fn rule(&self) -> LocalRule<'_> {
        LocalRule { process: &self.process, index: &self.index }
    }

    fn calibrate(&self, estimate: &Estimate) -> Prediction {
        let variance = estimate.moments.latent_variance + self.process.noise_variance;
        let factor = self
            .calibration
            .as_ref()
            .map_or(1.0, |calibration| calibration.factor(variance, &estimate.surroundings));
        Prediction {
            mean: estimate.moments.mean,
            latent_variance: factor * estimate.moments.latent_variance,
            noise_variance: factor * self.process.noise_variance,
            jittered: estimate.jittered,
        }
    }
}
