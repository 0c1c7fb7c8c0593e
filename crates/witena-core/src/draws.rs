//! Joint draws at any number of queries, with no matrix of them all.
//!
//! The queries are halved again and again. Each group first draws a few of its queries, most of them along its cut, given
//! the nearest of those that larger groups have drawn; its halves then go on apart. The covariance of what has been
//! drawn is carried along, so that every query's variance is exactly 1 whatever is lost of the correlations.

use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatRef, Par};

use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{lower_product, product};
use crate::numerics::outside;
use crate::numerics::random::{Purpose, normals, stream};
use crate::{Monitor, Result, Spread};

/// A group draws all its queries if it has no more than this many.
const LAST_GROUP: usize = 256;

/// Otherwise it draws this many along its cut, and this many from all over.
const ALONG_CUT: usize = 96;
const ALL_OVER: usize = 48;

/// The most queries that a group is told of.
const HANDED_DOWN: usize = 192;

/// Groups differ a little in their idea of the covariance, so what is handed down counts as having this much noise.
const MISTRUST: f64 = 1e-4;

/// The covariance among some queries, which are given by their positions.
pub trait Covariance: Fn(&[usize]) -> Result<Mat<f64>> + Sync {}

impl<F: Fn(&[usize]) -> Result<Mat<f64>> + Sync> Covariance for F {}

/// What to draw.
pub struct Plan<'a, C> {
    /// The queries.
    pub queries: &'a [&'a [f64]],
    /// The weight of each input in a distance.
    pub metric: &'a [f64],
    /// Their covariance.
    pub covariance: C,
    /// A variance below this is mostly rounding error.
    pub resolution: f64,
    /// Whether all queries are drawn as one group, which keeps every correlation.
    pub at_once: bool,
    /// The number of draws.
    pub count: usize,
    /// Seeds them.
    pub seed: u64,
    /// Can cancel.
    pub monitor: &'a dyn Monitor,
}

/// Some queries' draws, a row each, and the covariance that those really have.
struct Drawn {
    members: Vec<usize>,
    values: Mat<f64>,
    covariance: Mat<f64>,
}

impl Drawn {
    fn only(&self, places: &[usize]) -> Self {
        Self {
            members: places.iter().map(|&a| self.members[a]).collect(),
            values: Mat::from_fn(places.len(), self.values.ncols(), |a, draw| self.values[(places[a], draw)]),
            covariance: Mat::from_fn(places.len(), places.len(), |a, b| {
                self.covariance[(places[a], places[b])]
            }),
        }
    }
}

impl<C: Covariance> Plan<'_, C> {
    /// The draws of the function's departure from its mean, in sds: a row for each query.
    pub fn draw(&self) -> Result<Mat<f64>> {
        let nothing =
            Drawn { members: Vec::new(), values: Mat::zeros(0, self.count), covariance: Mat::new() };
        let mut draws = Mat::zeros(self.queries.len(), self.count);
        for (members, values) in self.descend((0..self.queries.len()).collect(), &nothing, 1)? {
            members
                .into_iter()
                .zip(values.row_iter())
                .for_each(|(query, row)| draws.row_mut(query).copy_from(row));
        }
        Ok(draws)
    }

    /// The draws of the group of this `number`, in pieces.
    fn descend(
        &self,
        mut group: Vec<usize>,
        known: &Drawn,
        number: u64,
    ) -> Result<Vec<(Vec<usize>, Mat<f64>)>> {
        if self.at_once || group.len() <= LAST_GROUP {
            let (values, ..) = self.extend(known, &group, number)?;
            return Ok(vec![(group, values)]);
        }
        let width =
            |d: usize| self.metric[d] * Spread::of(group.iter().map(|&query| self.queries[query][d])).sd;
        if let Some((_, widest)) =
            (0..self.metric.len()).map(|d| (width(d), d)).max_by(|a, b| a.0.total_cmp(&b.0))
        {
            group.sort_by(|&a, &b| self.queries[a][widest].total_cmp(&self.queries[b][widest]));
        }
        // A large group's cut is long, so its band is several times the number drawn, and is thinned.
        let (middle, band) = (group.len() / 2, (2 * group.len().isqrt()).max(ALONG_CUT));
        let mut places: Vec<usize> =
            (0..ALONG_CUT).map(|k| middle - band / 2 + k * band / ALONG_CUT).collect();
        places.extend(
            (0..ALL_OVER).map(|k| ((k as f64 * 0.618_033_988_749_895).fract() * group.len() as f64) as usize),
        );
        places.sort_unstable();
        places.dedup();
        let new: Vec<usize> = places.iter().map(|&place| group[place]).collect();
        let (values, regression, innovation) = self.extend(known, &new, number)?;
        let all = joined(known, &new, &values, regression.as_ref(), innovation.as_ref());

        let half = |range: std::ops::Range<usize>, number: u64| {
            let rest: Vec<usize> = range
                .filter(|place| places.binary_search(place).is_err())
                .map(|place| group[place])
                .collect();
            let told = all.only(&self.nearest(&all.members, &rest));
            self.descend(rest, &told, number)
        };
        let (left, right) =
            rayon::join(|| half(0..middle, 2 * number), || half(middle..group.len(), 2 * number + 1));
        Ok([(new, values)].into_iter().chain(left?).chain(right?).collect())
    }

    /// The places among `drawn` of those nearest to the box around `group`.
    fn nearest(&self, drawn: &[usize], group: &[usize]) -> Vec<usize> {
        let mut distances = vec![0.0; drawn.len()];
        for (d, weight) in self.metric.iter().enumerate() {
            let along = group.iter().map(|&query| self.queries[query][d]);
            let (low, high) = along.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
            for (distance, x) in distances.iter_mut().zip(drawn.iter().map(|&query| self.queries[query][d])) {
                *distance += (weight * outside(x, low, high)).powi(2);
            }
        }
        let mut places: Vec<usize> = (0..drawn.len()).rev().collect();
        places.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        places.truncate(HANDED_DOWN);
        places
    }

    /// Draws of `new` as A u + B z, for the `known` draws u and fresh normals z; and A and B.
    fn extend(&self, known: &Drawn, new: &[usize], number: u64) -> Result<(Mat<f64>, Mat<f64>, Mat<f64>)> {
        let (old, mut matrix) = (known.members.len(), (self.covariance)(&[&known.members, new].concat())?);
        let least = self.resolution.max(f64::MIN_POSITIVE);
        let shrink: Vec<f64> = matrix
            .diagonal()
            .column_vector()
            .iter()
            .map(|variance| variance.max(least).sqrt().recip())
            .collect();
        for (j, column) in matrix.col_iter_mut().enumerate() {
            column.iter_mut().zip(&shrink).for_each(|(entry, own)| *entry *= own * shrink[j]);
        }
        (0..shrink.len()).for_each(|a| matrix[(a, a)] = if a < old { 1.0 + MISTRUST } else { 1.0 });
        let factor = Cholesky::of_nearly_singular(matrix.as_ref(), self.monitor)?;
        let (corner, _, below, own) = factor.lower().split_at(old, old);

        let (mut regression, mut innovation) = (below.to_owned(), matrix);
        solve_upper_triangular_in_place(corner.transpose(), regression.as_mut().transpose_mut(), Par::Seq);
        innovation.truncate(new.len(), new.len());
        innovation.fill(0.0);
        innovation.copy_from_triangular_lower(own);
        let pushed = product(regression.as_ref(), known.covariance.as_ref());
        let mut variances: Vec<f64> =
            (0..new.len()).map(|a| pushed.row(a) * regression.row(a).transpose()).collect();
        for column in innovation.col_iter() {
            variances.iter_mut().zip(column.iter()).for_each(|(variance, entry)| *variance += entry * entry);
        }
        let sds: Vec<f64> = variances.into_iter().map(f64::sqrt).collect();
        for column in regression.col_iter_mut().chain(innovation.col_iter_mut()) {
            column.iter_mut().zip(&sds).for_each(|(entry, sd)| *entry /= sd);
        }

        let mut rng = stream(self.seed, Purpose::Draws);
        rng.set_word_pos(u128::from(number) << 38);
        let fresh = lower_product(innovation.as_ref(), normals(&mut rng, new.len(), self.count).as_ref());
        Ok((fresh + product(regression.as_ref(), known.values.as_ref()), regression, innovation))
    }
}

/// What was `known`, and the `new` draws A u + B z after it.
fn joined(known: &Drawn, new: &[usize], values: &Mat<f64>, a: MatRef<f64>, b: MatRef<f64>) -> Drawn {
    let cross = product(a, known.covariance.as_ref());
    let own = product(cross.as_ref(), a.transpose()) + product(b, b.transpose());
    let (old, size) = (known.members.len(), known.members.len() + new.len());
    Drawn {
        members: [&known.members, new].concat(),
        values: Mat::from_fn(size, values.ncols(), |i, draw| {
            if i < old { known.values[(i, draw)] } else { values[(i - old, draw)] }
        }),
        covariance: Mat::from_fn(size, size, |i, j| match (i.max(j), i.min(j)) {
            (i, j) if i < old => known.covariance[(i, j)],
            (i, j) if j < old => cross[(i - old, j)],
            (i, j) => own[(i - old, j - old)],
        }),
    }
}

/// The correlation of queries `i` and `j`. Where rounding is all that is left of a variance, so it is of the covariances.
pub fn correlation(covariance: &Mat<f64>, i: usize, j: usize) -> f64 {
    let (first, second) = (covariance[(i, i)], covariance[(j, j)]);
    match first.min(second) > 0.0 {
        _ if i == j => 1.0,
        true => (covariance[(i.max(j), i.min(j))] / (first.sqrt() * second.sqrt())).clamp(-1.0, 1.0),
        false => 0.0,
    }
}
