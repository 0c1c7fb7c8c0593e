use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Training rows, one after another: the inputs, the target, and then any [`Extras`].
#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    dims: usize,
    extras: Extras,
    width: usize,
    values: Vec<f64>,
}

/// What each row holds after its target, in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extras {
    /// The known noise variance of an observation.
    pub known_noise: bool,
    /// How many observations the target is the average of, and the sum of their squared deviations from it.
    pub pooled: bool,
}

impl Extras {
    /// The numbers in a row of `dims` inputs.
    pub fn width(self, dims: usize) -> usize {
        dims + 1 + usize::from(self.known_noise) + 2 * usize::from(self.pooled)
    }
}

impl AsRef<Rows> for Rows {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Rows {
    /// Wraps `values`, which hold whole rows of `dims + 1` numbers, or `dims + 2` with `known_noise`.
    ///
    /// # Panics
    /// If the last row is incomplete.
    pub fn new(dims: usize, known_noise: bool, values: Vec<f64>) -> Self {
        Self::with_extras(dims, Extras { known_noise, pooled: false }, values)
    }

    /// The same for rows with any extras.
    pub fn with_extras(dims: usize, extras: Extras, values: Vec<f64>) -> Self {
        let width = extras.width(dims);
        assert!(values.len().is_multiple_of(width), "{} values are not rows of {width}", values.len());
        Self { dims, extras, width, values }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of inputs.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// What each row holds after its target.
    pub fn extras(&self) -> Extras {
        self.extras
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn into_values(self) -> Vec<f64> {
        self.values
    }

    /// All values of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.width..][..self.width]
    }

    /// The inputs of row `i`.
    #[inline]
    pub fn inputs(&self, i: usize) -> &[f64] {
        &self.row(i)[..self.dims]
    }

    /// The target of row `i`.
    #[inline]
    pub fn target(&self, i: usize) -> f64 {
        self.row(i)[self.dims]
    }

    /// The known noise variance of row `i`, or zero.
    #[inline]
    pub fn known_noise(&self, i: usize) -> f64 {
        if self.extras.known_noise { self.row(i)[self.dims + 1] } else { 0.0 }
    }

    /// How many observations row `i` stands for, and the sum of their squared deviations from its target.
    #[inline]
    pub fn pool(&self, i: usize) -> (f64, f64) {
        if self.extras.pooled {
            (self.row(i)[self.width - 2], self.row(i)[self.width - 1])
        } else {
            (1.0, 0.0)
        }
    }

    /// A copy of the rows at `positions`, in that order.
    pub fn select(&self, positions: &[u32]) -> Self {
        let mut values = Vec::with_capacity(positions.len() * self.width);
        for &i in positions {
            values.extend_from_slice(self.row(i as usize));
        }
        Self { values, ..*self }
    }

    /// The inputs of every row.
    pub fn points(&self) -> Vec<&[f64]> {
        (0..self.len()).map(|i| self.inputs(i)).collect()
    }

    /// The same, to be changed.
    pub(crate) fn points_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f64]> {
        let dims = self.dims;
        self.values.par_chunks_exact_mut(self.width).map(move |row| &mut row[..dims])
    }

    /// The position of every row.
    pub fn positions(&self) -> Vec<u32> {
        (0..self.len() as u32).collect()
    }

    /// False if no two rows have the same inputs. It is far quicker than finding those that do.
    pub(crate) fn may_repeat(&self) -> bool {
        let hasher = foldhash::quality::FixedState::default();
        let hash = |i: usize| {
            let mut state = hasher.build_hasher();
            self.inputs(i).iter().for_each(|x| state.write_u64((x + 0.0).to_bits()));
            state.finish()
        };
        let mut hashes: Vec<u64> = (0..self.len()).into_par_iter().with_min_len(4096).map(hash).collect();
        hashes.par_sort_unstable();
        hashes.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Sorts `members` by their inputs, and cuts them into sets with the same inputs and known noise.
    pub(crate) fn repeats<'a>(&self, members: &'a mut [u32]) -> Vec<&'a [u32]> {
        let place = |row: &u32| (self.inputs(*row as usize), self.known_noise(*row as usize));
        let mut keyed: Vec<_> =
            members.iter().map(|row| (place(row).0.first().map_or(0.0, |x| x + 0.0), *row)).collect();
        let tie =
            |a: &u32, b: &u32| place(a).partial_cmp(&place(b)).unwrap_or(Ordering::Equal).then(a.cmp(b));
        keyed.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| tie(&a.1, &b.1)));
        members.iter_mut().zip(&keyed).for_each(|(member, (_, row))| *member = *row);
        let mut rest = &*members;
        let runs = keyed.chunk_by(|a, b| a.0 == b.0 && place(&a.1) == place(&b.1));
        runs.filter_map(|run| rest.split_off(..run.len())).collect()
    }

    /// The average of all observations in `members`, their number, and their summed squared deviations.
    pub(crate) fn pooled(&self, members: &[u32]) -> (f64, f64, f64) {
        let first = self.target(members[0] as usize);
        let each = members.iter().map(|&row| (self.target(row as usize) - first, self.pool(row as usize)));
        let count: f64 = each.clone().map(|(_, pool)| pool.0).sum();
        let shift = each.clone().map(|(offset, pool)| offset * pool.0).sum::<f64>() / count;
        (first + shift, count, each.map(|(offset, pool)| pool.1 + pool.0 * (offset - shift).powi(2)).sum())
    }

    /// These rows and then `more`, with every extra that either has.
    pub fn joined(&self, more: &Self) -> Self {
        let extras = Extras {
            known_noise: self.extras.known_noise || more.extras.known_noise,
            pooled: self.extras.pooled || more.extras.pooled,
        };
        let mut values = Vec::with_capacity((self.len() + more.len()) * extras.width(self.dims));
        for (rows, i) in [self, more].into_iter().flat_map(|rows| (0..rows.len()).map(move |i| (rows, i))) {
            values.extend_from_slice(&rows.row(i)[..=self.dims]);
            values.extend(extras.known_noise.then(|| rows.known_noise(i)));
            values.extend(extras.pooled.then(|| <[f64; 2]>::from(rows.pool(i))).into_iter().flatten());
        }
        Self::with_extras(self.dims, extras, values)
    }

    /// Whether all of `members` have the same target.
    pub(crate) fn agree(&self, members: &[u32]) -> bool {
        members[1..].iter().all(|&row| self.target(row as usize) == self.target(members[0] as usize))
    }

    /// Sorts `members` by their inputs, and cuts them into sets of copies: repeated inputs whose targets all
    /// agree. Repeats that differ are measurements, and each is a set of its own, as is any other row.
    pub(crate) fn copies<'a>(&self, members: &'a mut [u32]) -> Vec<&'a [u32]> {
        self.repeats(members)
            .into_iter()
            .flat_map(|set| set.chunks(if self.agree(set) { set.len() } else { 1 }))
            .collect()
    }

    /// Replaces each target by `change(inputs, target)`.
    pub fn map_targets(&mut self, change: impl Fn(&[f64], f64) -> f64 + Sync) {
        let rows = self.values.par_chunks_exact_mut(self.width).with_min_len(4096);
        rows.for_each(|row| row[self.dims] = change(&row[..self.dims], row[self.dims]));
    }

    /// The lowest and highest of each input.
    pub(crate) fn bounds(&self) -> Vec<(f64, f64)> {
        let extremes = |d: usize| {
            let values = (0..self.len()).map(|i| self.inputs(i)[d]);
            values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)))
        };
        (0..self.dims).map(extremes).collect()
    }

    /// The lowest and then the highest of each input.
    pub fn bounding_box(&self) -> Vec<f64> {
        let (lowest, highest): (Vec<f64>, Vec<f64>) = self.bounds().into_iter().unzip();
        [lowest, highest].concat()
    }

    /// The spread of each input.
    pub fn input_spreads(&self) -> Vec<Spread> {
        (0..self.dims).map(|column| self.spread(column)).collect()
    }

    /// The spread of the target.
    pub fn target_spread(&self) -> Spread {
        self.spread(self.dims)
    }

    fn spread(&self, column: usize) -> Spread {
        Spread::of(self.values.iter().skip(column).step_by(self.width).copied())
    }
}

/// Where a column lies and how much it varies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The average.
    pub mean: f64,
    /// The root mean squared deviation: exactly zero for a constant column.
    pub sd: f64,
}

impl Spread {
    /// The spread of `values`; zeros if there are none.
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        // Summing differences from the first value keeps the digits of columns far from zero.
        let first = values.clone().next().unwrap_or(0.0);
        let (count, sum) = values.clone().fold((0usize, 0.0), |(n, sum), x| (n + 1, sum + (x - first)));
        let (count, shift) = (count as f64, sum / count.max(1) as f64);
        let squares: f64 = values.map(|x| (x - first - shift).powi(2)).sum();
        Self { mean: first + shift, sd: (squares / count.max(1.0)).sqrt().abs() }
    }

    /// The spread of two sets of values together, of which the `other` is this `share`.
    pub fn merged(self, other: Self, share: f64) -> Self {
        let apart = other.mean - self.mean;
        let variance = (1.0 - share) * (self.sd.powi(2) + share * apart * apart) + share * other.sd.powi(2);
        Self { mean: self.mean + share * apart, sd: variance.sqrt() }
    }

    /// A positive size for the column: its sd, or for a constant its magnitude, or 1.
    pub fn scale(&self) -> f64 {
        [self.sd, self.mean.abs()].into_iter().find(|&size| size > 0.0).unwrap_or(1.0)
    }

    /// The mean of the squared values.
    pub fn mean_square(&self) -> f64 {
        self.mean * self.mean + self.sd * self.sd
    }
}
