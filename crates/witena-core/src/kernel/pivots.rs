//! The few points, among many, at which a function all but fixes the others: a pivoted Cholesky factor.

use faer::{Col, Mat};

use super::{Kernel, Points};
use crate::numerics::dense::apply;
use crate::{Monitor, Result};

impl Kernel {
    /// Takes the least determined of `points` at each step, while `wanted(number so far, share of its variance that is
    /// left)`. Returns their places, and an R with a row for each point such that R Rᵀ is what they fix of the covariance.
    pub(crate) fn pivots(
        &self,
        origin: &[f64],
        points: &[&[f64]],
        wanted: impl Fn(usize, f64) -> bool,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<usize>, Mat<f64>)> {
        let all = Points::new(self, origin.to_vec(), points.len(), |i| points[i]);
        let variances: Vec<f64> = points.iter().map(|point| self.variance_at(point)).collect();
        let (mut left, mut places, mut root) =
            (vec![1.0f64; points.len()], Vec::new(), Mat::zeros(points.len(), 0));
        let loosest = |left: &[f64]| {
            (0..left.len()).filter(|&i| variances[i] > 0.0).max_by(|&a, &b| left[a].total_cmp(&left[b]))
        };
        while let Some(pivot) = loosest(&left).filter(|&pivot| wanted(places.len(), left[pivot])) {
            let (rank, sd) = (places.len(), (left[pivot] * variances[pivot]).sqrt());
            let prior = self.matrix(&all, &all.companions(self, &points[pivot..=pivot]));
            let mut column: Col<f64> = prior.col(0) - apply(root.as_ref(), root.row(pivot).transpose());
            left[pivot] = f64::NEG_INFINITY;
            for (i, entry) in column.iter_mut().enumerate() {
                *entry = if left[i].is_finite() && variances[i] > 0.0 { *entry / sd } else { 0.0 };
                left[i] -= entry.powi(2) / variances[i].max(f64::MIN_POSITIVE);
            }
            column[pivot] = sd;
            root.reserve(points.len(), (rank + 1).next_power_of_two());
            root.resize_with(points.len(), rank + 1, |i, _| column[i]);
            places.push(pivot);
            monitor.check()?;
        }
        Ok((places, root))
    }
}
