//! How the function's values at several queries vary together.

use faer::Mat;
use rayon::prelude::*;

use super::Committee;
use crate::{Monitor, Result};

/// The queries' neighbours together are cut down to about this many rows.
const MOST_ROWS: usize = 4096;

impl Committee {
    /// The uncalibrated posterior covariance among `queries`. It is exact if one process has all rows; otherwise it is
    /// that of the exact process on the queries' nearest rows.
    pub fn covariance(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Mat<f64>> {
        if self.neighbours.near >= self.index.len() && self.members.processes.is_empty() {
            return self.whole(monitor)?.posterior.covariance(queries, monitor);
        }
        let count = self.neighbours.far.min(MOST_ROWS);
        let nearest: Vec<Vec<u32>> =
            queries.par_iter().map(|query| self.index.nearest(query, count, &[])).collect::<Result<_>>()?;
        // Every query's nearest row comes before any query's second.
        let by_rank =
            (0..count).flat_map(|rank| nearest.iter().filter_map(move |rows| rows.get(rank).copied()));
        let mut taken = std::collections::HashSet::new();
        let rows: Vec<u32> = by_rank.filter(|&row| taken.insert(row)).take(MOST_ROWS).collect();
        self.process.condition(&self.index.select(rows.into_iter())?, monitor)?.covariance(queries, monitor)
    }
}
