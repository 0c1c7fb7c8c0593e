//! The `bcm` rule: modules are independent given the function at a whole block of queries.
//!
//! Write that function as R w, with R Rᵀ its prior covariance and w standard normal. A module's targets are then
//! B w plus noise of covariance N = C − B Bᵀ, where B = K(rows, queries) R⁻ᵀ: a linear model. No covariance of
//! the queries is ever inverted, so close and repeated queries only lower the number of weights.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Col, Mat, Par};
use rayon::prelude::*;

use crate::committee::Committee;
use crate::expert::Posterior;
use crate::kernel::Kernel;
use crate::linear::{Form, Statistics, Weights};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{add_gram, apply, product};
use crate::{Monitor, Prediction, Result};

/// A query that the others fix to within this share of the prior variance adds no weight.
const REDUNDANT: f64 = 1e-12;

/// Blocks are answered in groups whose sums have about this many numbers. Each group is a pass over the modules.
const NUMBERS_AT_ONCE: usize = 1 << 20;

/// The function at a block of queries, in whitened coordinates.
pub(crate) struct QueryBasis<'a> {
    /// The queries that carry the weights, and their places in the block.
    pivots: Vec<&'a [f64]>,
    places: Vec<usize>,
    /// R, a row per query.
    root: Mat<f64>,
    /// The pivots' rows of R, which make a lower triangle.
    corner: Mat<f64>,
}

impl<'a> QueryBasis<'a> {
    /// Factors the prior covariance of `queries`, taking the least determined query at each step. `origin` is
    /// any point among the training rows.
    pub fn new(
        kernel: &Kernel,
        origin: &[f64],
        queries: &[&'a [f64]],
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (places, root) = kernel.pivots(origin, queries, |_, left| left > REDUNDANT, monitor)?;
        let rank = places.len();
        let corner = Mat::from_fn(rank, rank, |a, b| root[(places[a], b)]);
        Ok(Self { pivots: places.iter().map(|&i| queries[i]).collect(), places, root, corner })
    }

    /// The number of weights.
    pub fn rank(&self) -> usize {
        self.pivots.len()
    }

    /// What a module with this basis's kernel says of the weights.
    pub fn statistics(&self, expert: &Posterior, monitor: &dyn Monitor) -> Result<Statistics> {
        self.statistics_in(None, expert, monitor)
    }

    /// What a module with a kernel of its own says of them. Its weights are a linear function of these.
    fn foreign_statistics(&self, expert: &Posterior, monitor: &dyn Monitor) -> Result<Statistics> {
        let own = Self::new(&expert.process.kernel, expert.points.origin(), &self.pivots, monitor)?;
        let mut change = Mat::from_fn(own.rank(), self.rank(), |a, b| self.corner[(own.places[a], b)]);
        solve_lower_triangular_in_place(own.corner.as_ref(), change.as_mut(), Par::Seq);
        own.statistics_in(Some(&change), expert, monitor)
    }

    /// With G = BᵀC⁻¹B, g = BᵀC⁻¹y and I − G = U Uᵀ, Woodbury's identity gives [B y]ᵀN⁻¹[B y] as
    /// [B y]ᵀC⁻¹[B y] + ZᵀZ, where Z = U⁻¹[G g]; and det N = det C det(I − G). So the module's one factor serves.
    fn statistics_in(
        &self,
        change: Option<&Mat<f64>>,
        expert: &Posterior,
        monitor: &dyn Monitor,
    ) -> Result<Statistics> {
        let (kernel, rank, rows) = (&expert.process.kernel, self.rank(), expert.points.len());
        let mut columns = Mat::zeros(rows, rank + 1);
        let mut features = columns.get_mut(.., ..rank);
        kernel.fill(&expert.points, &expert.points.companions(kernel, &self.pivots), features.as_mut());
        solve_lower_triangular_in_place(self.corner.as_ref(), features.as_mut().transpose_mut(), Par::Seq);
        expert.factor.whiten(features, monitor)?;
        columns.col_mut(rank).copy_from(&expert.whitened);

        let mut sums = Mat::zeros(rank + 1, rank + 1);
        add_gram(sums.as_mut(), columns.as_ref(), 1.0);
        let left = Mat::<f64>::identity(rank, rank) - sums.get(..rank, ..rank);
        let factor = Cholesky::of_nearly_singular(left.as_ref(), monitor)?;
        let mut z = Mat::from_fn(rank, rank + 1, |a, b| sums[(a.max(b), a.min(b))]);
        factor.whiten(z.as_mut(), monitor)?;
        add_gram(sums.as_mut(), z.as_ref(), 1.0);

        if let Some(change) = change {
            let whole = Mat::from_fn(rank + 1, rank + 1, |a, b| sums[(a.max(b), a.min(b))]);
            let mut change = change.clone();
            let width = change.ncols();
            change.resize_with(rank + 1, width + 1, |a, b| f64::from(u8::from((a, b) == (rank, width))));
            sums = product(change.transpose(), product(whole.as_ref(), change.as_ref()).as_ref());
        }
        // The scatter within pooled rows does not depend on the weights, and so counts as the determinant does.
        let log_determinant =
            expert.factor.log_determinant() + factor.log_determinant() - 2.0 * expert.pools.log_evidence;
        Ok(Statistics::from_sums(sums, rows, log_determinant))
    }

    /// The weights given all modules' `sums`, and the log evidence.
    pub fn posterior(&self, sums: &Statistics, monitor: &dyn Monitor) -> Result<(Weights, f64)> {
        sums.posterior(&vec![(0.0, 1.0); self.rank()], 1.0, monitor)
    }
}

/// After individual training the basis is the last module's, so its prior is the one that is not divided out,
/// and the noise is the average over the rows.
pub(super) fn predict(
    committee: &Committee,
    queries: &[&[f64]],
    size: usize,
    monitor: &dyn Monitor,
) -> Result<Vec<Prediction>> {
    let (experts, origin) = (committee.experts()?, committee.index.middle()?);
    let process = committee.process_of(experts.modules.len() - 1);
    let excess = |(module, rows): (usize, &Vec<u32>)| {
        (committee.process_of(module).noise_variance - process.noise_variance) * rows.len() as f64
    };
    let noise_variance = process.noise_variance
        + experts.modules.iter().enumerate().map(excess).sum::<f64>() / committee.index.len() as f64;
    let mut answers = Vec::with_capacity(queries.len());
    for group in queries.chunks(size * (NUMBERS_AT_ONCE / (size + 8).pow(2)).max(1)) {
        let bases =
            group.par_chunks(size).map(|block| QueryBasis::new(&process.kernel, &origin, block, monitor));
        let bases: Vec<_> = bases.collect::<Result<_>>()?;
        let work = |expert: &Posterior| {
            let ask = if expert.process.kernel == process.kernel {
                QueryBasis::statistics
            } else {
                QueryBasis::foreign_statistics
            };
            bases.par_iter().map(|basis| ask(basis, expert, monitor)).collect::<Result<Vec<_>>>()
        };
        let mut sums: Vec<_> = bases.iter().map(|basis| Statistics::new(Form::Sums, basis.rank())).collect();
        let gather =
            |_, module: Vec<Statistics>| sums.iter_mut().zip(&module).for_each(|(sum, term)| sum.add(term));
        let jittered = experts.fold(committee, monitor, work, gather)?;

        let finish = |(basis, sums): (&QueryBasis, &Statistics)| -> Result<(Col<f64>, Mat<f64>)> {
            let (Weights { mean, spread }, _) = basis.posterior(sums, monitor)?;
            Ok((apply(basis.root.as_ref(), mean.as_ref()), product(spread.as_ref(), basis.root.transpose())))
        };
        for (means, spreads) in bases.par_iter().zip(&sums).map(finish).collect::<Result<Vec<_>>>()? {
            answers.extend(means.iter().zip(spreads.col_iter()).map(|(&mean, spread)| {
                let latent_variance = spread.squared_norm_l2();
                Prediction::textbook(mean, latent_variance, noise_variance, jittered)
            }));
        }
    }
    Ok(answers)
}
