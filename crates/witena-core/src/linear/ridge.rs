//! Penalised least squares at any penalty, from one decomposition. Feature 0 is an intercept, and is free.
//!
//! With the other features centred and their Gram matrix V diag(s) Vᵀ, the weights under the penalty λ are
//! V (z / (s + λ)), where z holds the products of the turned features with the target.

use std::f64::consts::TAU;

use faer::{Col, Mat};

use super::{Form, Statistics, Weights};
use crate::Result;
use crate::numerics::dense::{add_gram, apply, eigen, singular, solve_shifted};

/// Singular values below this share of the intercept's are rounding error, and count as zero.
const SMALLEST_SINGULAR: f64 = 1e-12;

#[derive(Debug)]
pub(crate) struct Ridge {
    rows: f64,
    /// The intercept's sum of squares: the number of rows, and more if it has a prior.
    pub weight: f64,
    /// The averages of the other features, turned by V.
    pub means: Col<f64>,
    pub target_mean: f64,
    /// The target's sum of squares about its average.
    total: f64,
    /// V, s and z.
    pub directions: Mat<f64>,
    pub strengths: Col<f64>,
    pub moments: Col<f64>,
}

impl Statistics {
    /// [`Ridge::weights`] at each penalty, as columns. Sums need penalties far above their rounding error.
    pub fn ridge_weights(self, penalties: &[f64]) -> Result<Mat<f64>> {
        let count = self.features() - 1;
        let mut weights = Mat::zeros(count + 1, penalties.len());
        if self.form == Form::Root {
            let ridge = Ridge::new(&self.finish())?;
            weights
                .col_iter_mut()
                .zip(penalties)
                .for_each(|(mut column, &penalty)| column.copy_from(ridge.weights(penalty)));
            return Ok(weights);
        }
        let (means, mut centred) = self.centred_sums();
        let (gram, moments) = centred.get_mut(1.., 1..count + 1).split_at_row_mut(count);
        let slopes = solve_shifted(gram, moments.as_ref().row(0).transpose(), penalties);
        for (p, slopes) in slopes.col_iter().enumerate() {
            weights[(0, p)] = means[count] - means.get(..count).transpose() * slopes;
            weights.get_mut(1.., p).copy_from(slopes);
        }
        Ok(weights)
    }

    /// The averages of all columns after the intercept, and the sums with those columns centred.
    fn centred_sums(mut self) -> (Col<f64>, Mat<f64>) {
        let weight = self.matrix[(0, 0)];
        let means = self.matrix.get(1.., 0) / weight;
        add_gram(self.matrix.get_mut(1.., 1..), means.transpose().as_mat(), -weight);
        (means, self.matrix)
    }
}

impl Ridge {
    /// Decomposes the [finished](Statistics::finish) statistics of one or more rows.
    pub fn new(statistics: &Statistics) -> Result<Self> {
        let (matrix, rows, count) = (&statistics.matrix, statistics.rows as f64, statistics.features() - 1);
        let least = SMALLEST_SINGULAR.powi(2) * rows;
        let (means, total, directions, strengths, moments);
        if statistics.form == Form::Sums {
            let centred;
            (means, centred) = statistics.clone().centred_sums();
            let centred = centred.get(1.., 1..);
            (strengths, directions) = eigen(centred.get(..count, ..count))?;
            moments = apply(directions.transpose(), centred.get(count, ..count).transpose());
            total = centred[(count, count)];
        } else {
            means = matrix.get(0, 1..).transpose() / matrix[(0, 0)];
            let (left, values, right) = singular(matrix.submatrix(1, 1, count, count))?;
            let along = apply(left.transpose(), matrix.col(count + 1).subrows(1, count));
            (strengths, directions) = (Col::from_fn(count, |j| values[j].powi(2)), right);
            moments = Col::from_fn(count, |j| if strengths[j] > least { values[j] * along[j] } else { 0.0 });
            total = matrix.get(1.., count + 1).squared_norm_l2();
        }
        Ok(Self {
            rows,
            weight: matrix[(0, 0)].powi(if statistics.form == Form::Sums { 1 } else { 2 }),
            target_mean: means[count],
            means: apply(directions.transpose(), means.get(..count)),
            total,
            directions,
            strengths: Col::from_fn(count, |j| strengths[j].max(least)),
            moments,
        })
    }

    /// The weights, intercept first, that minimise |y − Φw|² + `penalty` |w[1..]|².
    pub fn weights(&self, penalty: f64) -> Col<f64> {
        let turned = Col::from_fn(self.moments.nrows(), |j| self.moments[j] / (self.strengths[j] + penalty));
        let intercept = self.target_mean - self.means.transpose() * &turned;
        [intercept]
            .into_iter()
            .chain(apply(self.directions.as_ref(), turned.as_ref()).iter().copied())
            .collect()
    }

    /// The trace of the hat matrix.
    pub fn effective_parameters(&self, penalty: f64) -> f64 {
        let informed =
            self.strengths.iter().filter(|&&strength| strength > SMALLEST_SINGULAR.powi(2) * self.rows);
        1.0 + informed.map(|strength| strength / (strength + penalty)).sum::<f64>()
    }

    /// The weights with the covariance that they have if the penalty is read as a prior: the noise variance
    /// times the inverse of the penalised Gram matrix.
    pub fn posterior(&self, penalty: f64, noise_sd: f64) -> Weights {
        let size = self.moments.nrows() + 1;
        let entry = |row: usize, feature: usize| match (row.checked_sub(1), feature.checked_sub(1)) {
            (None, None) => 1.0 / self.rows.sqrt(),
            (None, Some(_)) => 0.0,
            (Some(j), bump) => {
                bump.map_or(-self.means[j], |bump| self.directions[(bump, j)])
                    / (self.strengths[j] + penalty).sqrt()
            }
        };
        Weights { mean: self.weights(penalty), spread: noise_sd * Mat::from_fn(size, size, entry) }
    }

    /// The least penalised squared error, which over the number of rows is the likeliest noise variance.
    pub fn least_error(&self, penalty: f64) -> f64 {
        let explained: f64 =
            self.moments.iter().zip(self.strengths.iter()).map(|(z, s)| z * z / (s + penalty)).sum();
        (self.total - explained).max(f64::EPSILON * self.total)
    }

    /// The log evidence under a prior sd for the other weights and a prior (mean, sd) for the intercept, in time
    /// linear in the features: that with a flat intercept, times the prior density of the intercept's estimate.
    pub fn log_evidence(&self, noise_sd: f64, prior_sd: f64, (prior_mean, intercept_sd): (f64, f64)) -> f64 {
        let (variance, penalty) = (noise_sd * noise_sd, (noise_sd / prior_sd).powi(2));
        let (mut log_determinant, mut intercept, mut doubt) =
            (self.rows.ln(), self.target_mean, 1.0 / self.rows);
        for ((mean, moment), strength) in
            self.means.iter().zip(self.moments.iter()).zip(self.strengths.iter())
        {
            log_determinant += (strength / penalty).ln_1p();
            intercept -= mean * moment / (strength + penalty);
            doubt += mean * mean / (strength + penalty);
        }
        let flat = (self.rows - 1.0) * (TAU * variance).ln()
            + log_determinant
            + self.least_error(penalty) / variance;
        let spread = variance * doubt + intercept_sd * intercept_sd;
        -0.5 * (flat + (TAU * spread).ln() + (intercept - prior_mean).powi(2) / spread)
    }
}
