//! The Gaussian basis function model: an intercept plus a weighted sum of Gaussian bumps.
//!
//! Inputs are mapped to the unit domain first, so a bump is exp(−|u − centre|² / (2 width²)). The rows are read
//! once for each width, into a linear model's statistics for each fold; all else follows from those.

mod bayes;
mod bumps;
mod fit;
mod growth;
mod pass;
mod plan;
mod search;

use faer::{Col, Mat, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use bayes::Priors;
pub use bumps::{Bumps, Domain};
pub use fit::fit;
pub use plan::{MOST_BUMPS, Plan, Select, Validation};
pub use search::Grid;

use bumps::Places;

use crate::expert::Residual;
use crate::linear::Weights;
use crate::numerics::dense::{gram, product};
use crate::numerics::lanes::TILE;
use crate::numerics::random::{Purpose, normals, stream};
use crate::{Monitor, Prediction, Result, Rows, Slope};

/// A fitted basis model.
#[derive(Debug, Clone)]
pub struct Basis {
    report: Report,
    bumps: Bumps,
    weights: Weights,
}

/// What a fit of the basis model chose, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The lowest and highest value of each input that the bumps are laid out for.
    pub domain: Domain,
    /// The bumps' sd, as a fraction of the domain.
    pub width: f64,
    /// The number of bumps.
    pub bumps: usize,
    /// Whether the centres are training rows, and not a grid.
    pub centres_from_rows: bool,
    /// The penalty on the bumps' squared weights. In a Bayesian fit it is the noise variance over the prior's.
    pub penalty: f64,
    /// The sd of the noise: given, of greatest evidence, or estimated from the residuals of a penalised fit.
    pub noise_sd: f64,
    /// The priors of a Bayesian fit.
    pub priors: Option<Priors>,
    /// The gradient of a Bayesian fit's log evidence in the logs of the noise, prior and intercept sds.
    pub gradient: Option<[f64; 3]>,
    /// The held-out errors, if they were measured.
    pub grid: Option<Grid>,
    /// Each width with its greatest log evidence, if the evidence chose among several.
    pub evidence_by_width: Vec<(f64, f64)>,
}

impl Basis {
    /// Puts a model together from what [`report`](Self::report), [`Bumps::centres`], [`weights`](Self::weights)
    /// and [`spread`](Self::spread) gave.
    ///
    /// # Panics
    /// If their sizes disagree.
    pub fn from_parts(report: Report, centres: Vec<f64>, weights: &[f64], spread: &[f64]) -> Self {
        let size = report.bumps + 1;
        assert_eq!([centres.len(), weights.len()], [report.bumps * report.domain.0.len(), size]);
        let weights = Weights {
            mean: Col::from_fn(size, |a| weights[a]),
            spread: MatRef::from_row_major_slice(spread, size, size).to_owned(),
        };
        Self { bumps: Bumps::new(report.domain.0.len(), report.width, centres), report, weights }
    }

    /// What was chosen.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The bumps, in the unit domain.
    pub fn bumps(&self) -> &Bumps {
        &self.bumps
    }

    /// The intercept, and then each bump's weight.
    pub fn weights(&self) -> Vec<f64> {
        self.weights.mean.iter().copied().collect()
    }

    /// A square F, row after row, such that the weights' covariance is FᵀF.
    pub fn spread(&self) -> Vec<f64> {
        self.weights.spread.row_iter().flat_map(|row| row.iter().copied()).collect()
    }

    /// The design matrix: a row for each query, with 1 and then each bump's value.
    pub fn design(&self, queries: &[&[f64]]) -> Mat<f64> {
        let dims = self.report.domain.0.len();
        let unit: Vec<f64> = queries.iter().flat_map(|query| self.report.domain.to_unit(query)).collect();
        let all: Vec<usize> = (0..self.bumps.len()).collect();
        let mut design = Mat::zeros(queries.len(), all.len() + 1);
        self.bumps.fill(
            &Places::new(dims, queries.len(), |i| &unit[i * dims..][..dims]),
            &all,
            design.as_mut(),
        );
        design
    }

    /// The covariance of the function among `queries`.
    pub fn covariance(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Mat<f64>> {
        gram(product(self.weights.spread.as_ref(), self.design(queries).transpose()).as_ref(), monitor)
    }

    /// `count` joint draws of the function's departure from its mean, in sds: a row for each query.
    pub fn draws(
        &self,
        queries: &[&[f64]],
        count: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        let normals = normals(&mut stream(seed, Purpose::Draws), self.weights.spread.nrows(), count);
        let mut draws = Mat::zeros(queries.len(), count);
        draws.par_row_chunks_mut(8 * TILE).zip(queries.par_chunks(8 * TILE)).try_for_each(
            |(mut draws, queries)| {
                let mut turned = product(self.design(queries).as_ref(), self.weights.spread.transpose());
                for mut row in turned.row_iter_mut() {
                    row /= row.norm_l2().max(f64::MIN_POSITIVE);
                }
                draws.copy_from(product(turned.as_ref(), normals.as_ref()));
                monitor.check()
            },
        )?;
        Ok(draws)
    }

    /// Each of some training `rows`, left out in closed form. Its leverage is its latent variance over the noise's.
    pub fn leave_one_out(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<Vec<Residual>> {
        let answers = self.predict(&rows.points(), monitor)?;
        let noise = self.report.noise_sd.powi(2);
        let residual = |(i, answer): (usize, &Prediction)| {
            let rest =
                if noise > 0.0 { (1.0 - answer.latent_variance / noise).max(f64::EPSILON) } else { 1.0 };
            Residual { error: (rows.target(i) - answer.mean) / rest, variance: noise / rest }
        };
        Ok(answers.iter().enumerate().map(residual).collect())
    }

    /// Answers each query. No answer depends on the other queries, to the bit.
    pub fn predict(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Prediction>> {
        let tile = |queries| monitor.check().map(|()| self.tile(queries).0);
        Ok(queries.par_chunks(TILE).map(tile).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The same, with each answer's slope in each input. A bump φ has the slope φ (centre − u)/width².
    pub fn slopes(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<(Prediction, Vec<Slope>)>> {
        let (domain, count) = (&self.report.domain, self.bumps.len());
        let centres = MatRef::from_row_major_slice(self.bumps.centres(), count, domain.0.len());
        let mut centres = centres.to_owned();
        centres.resize_with(count, domain.0.len() + 1, |_, _| 1.0);
        let tile = |queries: &[&[f64]]| {
            let (answers, design, turned) = self.tile(queries);
            let pushed = product(turned.as_ref(), self.weights.spread.as_ref());
            let weighted = Mat::from_fn(2 * TILE, count, |i, bump| {
                design[(i % TILE, bump + 1)]
                    * if i < TILE { self.weights.mean[bump + 1] } else { 2.0 * pushed[(i - TILE, bump + 1)] }
            });
            let sums = product(weighted.as_ref(), centres.as_ref());
            let slopes = |i: usize| {
                let slope = |(d, (u, (low, high))): (usize, (f64, &(f64, f64)))| {
                    let [mean, variance] = [i, TILE + i].map(|i| {
                        (sums[(i, d)] - u * sums[(i, domain.0.len())])
                            / self.report.width.powi(2)
                            / (high - low)
                    });
                    Slope { mean, variance, latent_variance: variance, ..Slope::ZERO }
                };
                domain.to_unit(queries[i]).zip(&domain.0).enumerate().map(slope).collect()
            };
            monitor.check().map(|()| answers.into_iter().zip((0..).map(slopes)).collect())
        };
        Ok(queries
            .par_chunks(TILE)
            .map(tile)
            .collect::<Result<Vec<Vec<_>>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The answers to at most [`TILE`] queries, with their design matrix Φ and ΦFᵀ.
    fn tile(&self, queries: &[&[f64]]) -> (Vec<Prediction>, Mat<f64>, Mat<f64>) {
        // Products of one fixed shape round alike in every row.
        let mut design = self.design(queries);
        design.resize_with(TILE, design.ncols(), |_, _| 0.0);
        let (mut means, mut variances) = ([0.0; TILE], [0.0; TILE]);
        let turned = product(design.as_ref(), self.weights.spread.transpose());
        for (a, weight) in self.weights.mean.iter().enumerate() {
            means.iter_mut().zip(design.col_as_slice(a)).for_each(|(sum, value)| *sum += weight * value);
            variances.iter_mut().zip(turned.col_as_slice(a)).for_each(|(sum, value)| *sum += value * value);
        }
        let noise = self.report.noise_sd.powi(2);
        let answer = |(mean, latent_variance)| Prediction::textbook(mean, latent_variance, noise, false);
        (means.into_iter().zip(variances).take(queries.len()).map(answer).collect(), design, turned)
    }
}
