//! The evidence's gradient in the rows' own coordinates, from which that in any metric follows.
//!
//! With W = (ααᵀ − C⁻¹)/2 and U = W ∘ (−2 ∂k/∂r²), a leaf's coordinates Z have the gradient 2 (U − diag(U1)) Z.

use faer::Mat;

use super::{Posterior, Process};
use crate::numerics::dense::symmetric_product;
use crate::numerics::lower::Lower;
use crate::{Monitor, Result, Rows};

impl Process {
    /// For a sum of stationary leaves whose length-scales are 1: the gradient of the log evidence in each leaf's columns of
    /// `rows`, and that in the logs of the leaves' variances and then of the noise's.
    pub(crate) fn coordinate_gradients(
        &self,
        rows: &Rows,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Mat<f64>>, Vec<f64>)> {
        let posterior = Posterior::new(self, rows, 0.0, monitor)?;
        let (alpha, mut weights, len) =
            (posterior.weights(monitor)?, posterior.factor.inverse(monitor)?, rows.len());
        for j in 0..len {
            let column = weights.padded_column_mut(j);
            column[..j].fill(0.0);
            column[len..].fill(0.0);
            column[j..]
                .iter_mut()
                .zip(&alpha[j..])
                .for_each(|(entry, own)| *entry = 0.5 * (own * alpha[j] - *entry));
        }
        let trace: f64 = (0..len).map(|i| weights.symmetric(i, i) * posterior.pools.noise_share(i)).sum();
        let (mut slopes, mut by_coordinates, mut by_variances) = (Lower::new(len)?, Vec::new(), Vec::new());
        for (number, leaf) in self.kernel.leaves().iter().enumerate() {
            by_variances.push(self.kernel.weigh_leaf(number, &posterior.points, &weights, &mut slopes));
            let dims = leaf.columns.len();
            let points = Mat::from_fn(len, dims + 1, |i, k| {
                leaf.columns.get(k).map_or(1.0, |&column| rows.inputs(i)[column])
            });
            let pushed = symmetric_product(slopes.view(), points.as_ref());
            by_coordinates.push(Mat::from_fn(len, dims, |i, k| {
                2.0 * (pushed[(i, k)] - pushed[(i, dims)] * points[(i, k)])
            }));
        }
        by_variances.push(self.noise_variance * trace + posterior.pools.slope);
        Ok((by_coordinates, by_variances))
    }
}
