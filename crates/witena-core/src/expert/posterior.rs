//! The posterior: mean kᵀC⁻¹y and latent variance k(x, x) − kᵀC⁻¹k.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use faer::{Col, ColRef, Mat};
use rayon::prelude::*;

use super::Process;
use super::pools::Pools;
use crate::error::get_or_make;
use crate::kernel::{Kernel, Points, TilePair};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{apply, gram};
use crate::numerics::lanes::{EMPTY_TILE, Lanes, TILE};
use crate::{Error, Monitor, Result, Rows};

/// The belief about the underlying function at one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Moments {
    /// The posterior mean.
    pub mean: f64,
    /// The posterior variance, without noise. Never negative.
    pub latent_variance: f64,
}

/// kᵀC⁻¹y and kᵀC⁻¹k for a tile of queries.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Explained {
    pub means: [f64; TILE],
    pub variances: [f64; TILE],
}

/// A process conditioned on some rows.
#[derive(Debug)]
pub struct Posterior {
    pub(crate) process: Process,
    pub(crate) points: Points,
    pub(crate) factor: Cholesky,
    /// L⁻¹y
    pub(crate) whitened: Col<f64>,
    pub(crate) pools: Pools,
    /// C⁻¹y, once it has been needed.
    weights: OnceLock<Vec<f64>>,
    jitter: f64,
}

impl Posterior {
    pub(super) fn new(process: &Process, rows: &Rows, jitter: f64, monitor: &dyn Monitor) -> Result<Self> {
        let points = Points::of(&process.kernel, rows);
        let factor = process.factor(rows, &points, jitter, monitor)?;
        Self::of_factor(process, (rows, points), factor, jitter, monitor)
    }

    /// The process given `rows` whose noise is correlated: `covariance` is that of their targets.
    pub(crate) fn of_covariance(
        process: &Process,
        rows: &Rows,
        covariance: &Mat<f64>,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let scale = process.kernel.variance_at(rows.inputs(0));
        let factor = Cholesky::of(covariance.as_ref(), 1e-13 * scale, monitor)
            .or_else(|_| Cholesky::of(covariance.as_ref(), 1e-8 * scale, monitor))?;
        Self::of_factor(process, (rows, Points::of(&process.kernel, rows)), factor, 0.0, monitor)
    }

    fn of_factor(
        process: &Process,
        (rows, points): (&Rows, Points),
        factor: Cholesky,
        jitter: f64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut whitened = Col::from_fn(rows.len(), |i| rows.target(i));
        factor.whiten(whitened.as_mat_mut(), monitor)?;
        if !whitened.is_all_finite() {
            return Err(Error::NotPositiveDefinite);
        }
        Ok(Self {
            process: process.clone(),
            points,
            factor,
            whitened,
            pools: Pools::of(process, rows),
            weights: OnceLock::new(),
            jitter,
        })
    }

    /// The share of the prior variance that had to be added to the diagonal; usually zero.
    pub fn jitter(&self) -> f64 {
        self.jitter
    }

    /// The log marginal likelihood: −(yᵀC⁻¹y + ln det C + n ln 2π)/2.
    pub fn log_evidence(&self) -> f64 {
        self.pools.log_evidence
            - 0.5
                * (self.whitened.squared_norm_l2()
                    + self.factor.log_determinant()
                    + self.factor.size() as f64 * TAU.ln())
    }

    /// The moments at one query: the bits that [`predict`](Self::predict) gives, at far less than the cost of a tile.
    pub fn predict_one(&self, query: &[f64], monitor: &dyn Monitor) -> Result<Moments> {
        let points = self.points.companions(&self.process.kernel, &[query]);
        let (mut tile, mut cross) = (EMPTY_TILE, Vec::with_capacity(self.points.blocks()));
        for block in 0..self.points.blocks() {
            let pair = TilePair {
                kernel: &self.process.kernel,
                lanes: (&self.points, block),
                columns: (&points, 0),
            };
            pair.covariances(&mut tile);
            cross.push(tile[0]);
        }
        self.factor.whiten_alone(&mut cross, monitor)?;
        let terms = cross.iter().flat_map(|lanes| &lanes.0).zip(self.whitened.iter());
        let (mean, explained) =
            terms.fold((0.0, 0.0), |sums, (value, target)| (sums.0 + value * target, sums.1 + value * value));
        Ok(self.moments(query, mean, explained))
    }

    /// The moments at each query. A query always has a vector lane to itself, so its result does not
    /// depend on the others.
    pub fn predict(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Moments>> {
        if let [query] = queries {
            return Ok(vec![self.predict_one(query, monitor)?]);
        }
        let mut moments = Vec::with_capacity(queries.len());
        for queries in queries.chunks(TILE) {
            let (_, Explained { means, variances }) = self.whitened_cross(queries, monitor)?;
            moments.extend(
                queries.iter().enumerate().map(|(lane, x)| self.moments(x, means[lane], variances[lane])),
            );
        }
        Ok(moments)
    }

    /// The means alone, at a cost that is linear in the rows.
    pub(crate) fn means(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let (kernel, alpha) = (&self.process.kernel, ColRef::from_slice(self.weights(monitor)?));
        let means = |queries: &[&[f64]]| {
            let cross = kernel.matrix(&self.points.companions(kernel, queries), &self.points);
            monitor.check().map(|()| apply(cross.as_ref(), alpha).iter().copied().collect())
        };
        Ok(queries.par_chunks(TILE).map(means).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }

    /// The posterior covariance of the underlying function among `queries`.
    pub fn covariance(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let points = self.points.companions(&self.process.kernel, queries);
        let mut cross = self.process.kernel.matrix(&self.points, &points);
        cross.par_col_chunks_mut(8 * TILE).try_for_each(|columns| self.factor.whiten(columns, monitor))?;
        Ok(self.process.kernel.matrix(&points, &points) - gram(cross.as_ref(), monitor)?)
    }

    /// L⁻¹K(rows, queries) for at most [`TILE`] queries, a lane each, and the moments that follow from it.
    pub(crate) fn whitened_cross(
        &self,
        queries: &[&[f64]],
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Lanes>, Explained)> {
        self.whitened_cross_of(&self.process.kernel, queries, monitor)
    }

    /// The same for one `term` of the kernel.
    pub(super) fn whitened_cross_of(
        &self,
        term: &Kernel,
        queries: &[&[f64]],
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Lanes>, Explained)> {
        let points = self.points.companions(&self.process.kernel, queries);
        let mut cross = vec![EMPTY_TILE; self.points.blocks()];
        for (block, tile) in cross.iter_mut().enumerate() {
            let pair = TilePair { kernel: term, lanes: (&points, 0), columns: (&self.points, block) };
            pair.covariances(tile);
        }
        let mut cross = cross.into_flattened();
        self.factor.whiten_lanes(&mut cross, queries.len(), monitor)?;
        cross.truncate(self.factor.size());
        let mut sums = Explained { means: [0.0; TILE], variances: [0.0; TILE] };
        for (row, target) in cross.iter().zip(self.whitened.iter()) {
            for (lane, value) in row.0.iter().enumerate() {
                sums.means[lane] += value * target;
                sums.variances[lane] += value * value;
            }
        }
        Ok((cross, sums))
    }

    pub(super) fn moments(&self, query: &[f64], mean: f64, explained: f64) -> Moments {
        Moments { mean, latent_variance: (self.process.kernel.variance_at(query) - explained).max(0.0) }
    }

    /// All of α = C⁻¹y.
    pub(super) fn weights(&self, monitor: &dyn Monitor) -> Result<&[f64]> {
        get_or_make(&self.weights, || Ok(self.alpha(self.factor.size(), monitor)?.iter().copied().collect()))
            .map(Vec::as_slice)
    }

    /// The last `count` entries of α = C⁻¹y.
    pub(super) fn alpha(&self, count: usize, monitor: &dyn Monitor) -> Result<Col<f64>> {
        let mut alpha = self.whitened.subrows(self.factor.size() - count, count).to_owned();
        self.factor.unwhiten(alpha.as_mat_mut(), monitor)?;
        Ok(alpha)
    }
}
