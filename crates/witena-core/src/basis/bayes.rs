//! The Bayesian fit: Gaussian priors on the weights, and the sds of greatest evidence.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::linear::{Ridge, Statistics, Weights};
use crate::{Monitor, Result, Spread};

/// The search for the sds ends at steps of this size in their logs.
const FINEST_STEP: f64 = 1e-6;

/// A prior sd more than this many times the noise's, over the root of the rows, is lost in rounding.
const WIDEST_PRIOR: f64 = 1e10;

/// The prior sds of the weights, whose prior means are zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    /// That of each bump's weight.
    pub prior_sd: f64,
    /// That of the intercept.
    pub intercept_sd: f64,
}

/// The three sds of a Bayesian fit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sds {
    pub noise: f64,
    pub priors: Priors,
}

/// A Bayesian fit to statistics of the target less `shift`.
pub(super) struct Solution {
    pub weights: Weights,
    pub log_evidence: f64,
    /// In the logs of the noise, prior and intercept sds.
    pub gradient: [f64; 3],
}

impl Sds {
    pub fn new(noise: f64, prior_sd: f64, plan: &Plan) -> Self {
        Self { noise, priors: Priors { prior_sd, intercept_sd: plan.intercept_sd.unwrap_or(prior_sd) } }
    }

    pub fn penalty(&self) -> f64 {
        (self.noise / self.priors.prior_sd).powi(2)
    }

    /// The given sds, with the others at their greatest evidence; and that evidence. `ridge` is of `rows` targets
    /// that had the spread `target` before their average was taken off.
    pub fn likeliest(ridge: &Ridge, rows: usize, target: Spread, plan: &Plan) -> (Self, f64) {
        // Noise-free rows would send the noise to zero, and rounding error would then decide the evidence.
        let (least, most) =
            ((1e-7 * target.scale()).ln(), (1e7 * target.scale().max(target.mean.abs())).ln());
        let at = |logs: [f64; 2]| {
            let [noise, prior] = logs.map(|log| log.clamp(least, most).exp());
            let ratio = WIDEST_PRIOR / (rows as f64).sqrt();
            let prior = plan.prior_sd.unwrap_or(prior.min(ratio * plan.noise_sd.unwrap_or(noise)));
            let sds = Self::new(plan.noise_sd.unwrap_or(noise.max(prior / ratio)), prior, plan);
            (sds, ridge.log_evidence(sds.noise, sds.priors.prior_sd, (-target.mean, sds.priors.intercept_sd)))
        };
        let better = |a: &(Self, f64), b: &(Self, f64)| a.1.total_cmp(&b.1);
        // A start for each penalty, since the evidence can have several peaks; then steps along each axis.
        let starts = (-60..=20).map(|power| {
            let penalty = f64::from(power).exp();
            let noise = plan.noise_sd.unwrap_or((ridge.least_error(penalty) / rows as f64).sqrt());
            at([noise.ln(), (noise / penalty.sqrt()).ln()])
        });
        let (mut best, mut step) = (starts.max_by(better).expect("there are starts"), 0.5);
        while step > FINEST_STEP {
            let [a, b] = [best.0.noise.ln(), best.0.priors.prior_sd.ln()];
            let moves = [[a + step, b], [a - step, b], [a, b + step], [a, b - step]].map(at);
            match moves.into_iter().max_by(better).filter(|moved| moved.1 > best.1) {
                Some(moved) => best = moved,
                None => step /= 2.0,
            }
        }
        best
    }

    /// The posterior from `statistics` of the target less `shift`, which the intercept's prior makes up for.
    pub fn solve(&self, statistics: &Statistics, shift: f64, monitor: &dyn Monitor) -> Result<Solution> {
        let mut priors = vec![(0.0, self.priors.prior_sd); statistics.features()];
        priors[0] = (-shift, self.priors.intercept_sd);
        let (weights, log_evidence) = statistics.posterior(&priors, self.noise, monitor)?;
        let squares = statistics.squared_errors(weights.mean.as_mat())[0] / self.noise.powi(2);
        let (mut gradient, _) = self.priors.terms(&weights, -shift);
        gradient[0] += squares - statistics.rows as f64;
        Ok(Solution { weights, log_evidence, gradient })
    }
}

impl Priors {
    /// What the weights add to the evidence's gradient, and the sum of their squares in prior sds. The rows add their
    /// squared errors over the noise variance, less their number, to the first slope.
    pub(super) fn terms(&self, weights: &Weights, intercept_mean: f64) -> ([f64; 3], f64) {
        let (mut gradient, mut squares) = ([0.0; 3], 0.0);
        for (a, weight) in weights.mean.iter().enumerate() {
            let (mean, sd) = if a == 0 { (intercept_mean, self.intercept_sd) } else { (0.0, self.prior_sd) };
            let (square, decided) =
                (((weight - mean) / sd).powi(2), 1.0 - weights.spread.col(a).squared_norm_l2() / (sd * sd));
            gradient[0] += decided;
            gradient[if a == 0 { 2 } else { 1 }] += square - decided;
            squares += square;
        }
        (gradient, squares)
    }
}
