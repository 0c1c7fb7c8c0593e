//! How the function's values at several queries vary together.

use faer::Mat;
use rayon::prelude::*;

use super::Committee;
use crate::expert::Moments;
use crate::{Monitor, Result};

impl Committee {
    /// The uncalibrated posterior covariance among `queries`. It is exact if one process has all rows; otherwise it is
    /// that of the exact process on at most `most_rows` of the queries' nearest rows.
    pub fn covariance(
        &self,
        queries: &[&[f64]],
        most_rows: usize,
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        if self.is_whole() {
            return self.whole(monitor)?.posterior.covariance(queries, monitor);
        }
        let count = self.neighbours.far.min(most_rows);
        // Many queries fill the rows with their very nearest, unless they share those; a few deep searches cover that.
        let stride = (queries.len() * count / (32 * most_rows)).max(1);
        let search = |(i, query): (usize, &&[f64])| {
            self.index.nearest(query, if i % stride == 0 { count } else { count.min(4) }, &[])
        };
        let nearest: Vec<Vec<u32>> = queries.par_iter().enumerate().map(search).collect::<Result<_>>()?;
        // Every query's nearest row comes before any query's second.
        let by_rank =
            (0..count).flat_map(|rank| nearest.iter().filter_map(move |rows| rows.get(rank).copied()));
        let mut taken = std::collections::HashSet::new();
        let rows: Vec<u32> = by_rank.filter(|&row| taken.insert(row)).take(most_rows).collect();
        let local = self
            .process
            .condition(&self.index.select(rows.into_iter())?, monitor)?
            .covariance(queries, monitor)?;
        let Some(global) = &self.global else { return Ok(local) };
        let own = global.posterior(monitor)?.covariance(queries, monitor)?;
        let at = |covariance: &Mat<f64>, i: usize| Moments {
            mean: 0.0,
            latent_variance: covariance[(i, i)].max(0.0),
        };
        let shares: Vec<f64> =
            (0..queries.len()).map(|i| global.correction(at(&own, i), at(&local, i), 1.0).0).collect();
        Ok(Mat::from_fn(shares.len(), shares.len(), |i, j| {
            (1.0 - shares[i]) * (1.0 - shares[j]) * own[(i, j)] + shares[i] * shares[j] * local[(i, j)]
        }))
    }
}
