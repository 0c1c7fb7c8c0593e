//! The `nested` rule: the experts' means are observations too, and a query is kriged from them.
//!
//! With aᵢ = Cᵢ⁻¹kᵢ, expert i's mean aᵢᵀyᵢ has the covariance qᵢ = aᵢᵀkᵢ both with the function at the query and
//! with itself, and aᵢᵀKᵢⱼaⱼ with expert j's. Every pair of rows enters, so a query costs the square of the rows.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use crate::committee::Committee;
use crate::expert::{Explained, Posterior};
use crate::kernel::{Kernel, Points};
use crate::numerics::cholesky::Cholesky;
use crate::numerics::lanes::{Lanes, TILE};
use crate::{Monitor, Prediction, Result};

/// Queries are answered in groups whose weights and covariances are about this many numbers.
const NUMBERS_AT_ONCE: usize = 32 << 20;

/// One expert's weights aᵢ for a tile of queries, a lane each, and its moments there.
struct Vote {
    weights: Vec<Lanes>,
    explained: Explained,
}

pub(super) fn predict(
    committee: &Committee,
    queries: &[&[f64]],
    monitor: &dyn Monitor,
) -> Result<Vec<Prediction>> {
    let (experts, index, process) = (committee.experts()?, &committee.index, &committee.process);
    let origin = index.middle()?;
    let points = |module: &Vec<u32>| {
        let rows = index.select(module.iter().copied())?;
        Ok(Points::new(&process.kernel, origin.clone(), rows.len(), |i| rows.inputs(i)))
    };
    let points: Vec<Points> = experts.modules.par_iter().map(points).collect::<Result<_>>()?;

    let per_tile = TILE * (index.len() + points.len().pow(2) / 2);
    let mut answers = Vec::with_capacity(queries.len());
    for group in queries.chunks(TILE * (NUMBERS_AT_ONCE / per_tile).max(1)) {
        let vote = |expert: &Posterior, tile: &[&[f64]]| {
            let (mut weights, explained) = expert.whitened_cross(tile, monitor)?;
            expert.factor.unwhiten(Lanes::as_rows(&mut weights), monitor)?;
            Ok(Vote { weights, explained })
        };
        let mut votes: Vec<Vec<Vote>> = Vec::new();
        let work = |expert: &Posterior| group.par_chunks(TILE).map(|tile| vote(expert, tile)).collect();
        let jittered = experts.fold(committee, monitor, work, |_, tiles| votes.push(tiles))?;

        let pairs: Vec<_> = (0..points.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
        let between = |scratch: &mut Mat<f64>, &(i, j): &(usize, usize)| {
            monitor.check().map(|()| {
                covariances(&process.kernel, [&points[i], &points[j]], [&votes[i], &votes[j]], scratch)
            })
        };
        let between: Vec<_> = pairs.par_iter().map_init(Mat::new, between).collect::<Result<_>>()?;

        let answer = |(place, query): (usize, &&[f64])| {
            let (tile, lane) = (place / TILE, place % TILE);
            let own = |i: usize| votes[i][tile].explained;
            // Each mean is scaled to variance 1, so that experts that know little are not lost in rounding.
            let sds: Vec<f64> = (0..points.len()).map(|i| own(i).variances[lane].sqrt()).collect();
            let scaled = |value: f64, i: usize| if sds[i] > 0.0 { value / sds[i] } else { 0.0 };
            let mut correlations = Mat::identity(sds.len(), sds.len());
            for (&(i, j), covariances) in pairs.iter().zip(&between) {
                correlations[(i, j)] = scaled(scaled(covariances[tile].0[lane], i), j);
            }
            let mut columns =
                Mat::from_fn(sds.len(), 2, |i, column| [sds[i], scaled(own(i).means[lane], i)][column]);
            Cholesky::of_nearly_singular(correlations.as_ref(), monitor)?
                .whiten(columns.as_mut(), monitor)?;
            let latent_variance =
                (process.kernel.variance_at(query) - columns.col(0).squared_norm_l2()).max(0.0);
            let mean = columns.col(0).transpose() * columns.col(1);
            Ok(Prediction::textbook(mean, latent_variance, process.noise_variance, jittered))
        };
        answers.extend(group.par_iter().enumerate().map(answer).collect::<Result<Vec<_>>>()?);
    }
    Ok(answers)
}

/// aᵢᵀKᵢⱼaⱼ for each tile of queries.
fn covariances(
    kernel: &Kernel,
    points: [&Points; 2],
    votes: [&[Vote]; 2],
    matrix: &mut Mat<f64>,
) -> Vec<Lanes> {
    matrix.resize_with(points[1].len(), points[0].len(), |_, _| 0.0);
    kernel.fill(points[1], points[0], matrix.as_mut());
    let mut pushed = vec![Lanes::ZERO; points[0].len()];
    let covariance = |(first, second): (&Vote, &Vote)| {
        let weights = MatRef::<f64>::from_row_major_slice(
            bytemuck::cast_slice(&second.weights),
            second.weights.len(),
            TILE,
        );
        matmul(Lanes::as_rows(&mut pushed), Accum::Replace, matrix.transpose(), weights, 1.0, Par::Seq);
        let mut sums = Lanes::ZERO;
        for (a, b) in first.weights.iter().zip(&pushed) {
            (0..TILE).for_each(|lane| sums.0[lane] += a.0[lane] * b.0[lane]);
        }
        sums
    };
    votes[0].iter().zip(votes[1]).map(covariance).collect()
}
