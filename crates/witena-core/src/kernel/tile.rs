//! One tile of a kernel matrix.

use faer::{Mat, MatMut};
use fearless_simd::{dispatch, f64x8, prelude::*};

use super::{Family, Formula, Kernel, Leaf, Points};
use crate::numerics::lanes::{EMPTY_TILE, Lanes, TILE, Tile, VECTORS, level};

/// Two blocks of points: one runs along the lanes of a tile, the other along its columns.
#[derive(Clone, Copy)]
pub(crate) struct TilePair<'a> {
    pub kernel: &'a Kernel,
    pub lanes: (&'a Points, usize),
    pub columns: (&'a Points, usize),
}

/// What a leaf needs of a [`TilePair`].
#[derive(Clone, Copy)]
pub(super) struct LeafPair<'a> {
    pub leaf: &'a Leaf,
    pub lanes: &'a [Lanes],
    pub columns: &'a [Lanes],
}

/// What multiplies a leaf's formula: its variance and any other factors of a product.
pub(super) struct Multiplier<'a, S> {
    pub simd: S,
    pub variance: f64,
    pub outer: Option<&'a Tile>,
}

impl<S: Simd> Multiplier<'_, S> {
    #[inline(always)]
    pub fn at(&self, column: usize, v: usize) -> f64x8<S> {
        match self.outer {
            Some(outer) => outer[column].load(self.simd, v) * self.variance,
            None => f64x8::splat(self.simd, self.variance),
        }
    }
}

impl Kernel {
    /// The covariances of `rows` with `columns`.
    pub(crate) fn matrix(&self, rows: &Points, columns: &Points) -> Mat<f64> {
        let mut matrix = Mat::zeros(rows.len(), columns.len());
        self.fill(rows, columns, matrix.as_mut());
        matrix
    }

    /// Adds to each column of `sums` the covariances of `rows` with one run of `columns`, each times its weight. A run
    /// is a power of two long, and the columns of `sums` are whole tiles high.
    pub(crate) fn add_runs(
        &self,
        rows: &Points,
        (columns, weights): (&Points, &[f64]),
        run: usize,
        sums: &mut [Lanes],
    ) {
        let mut tile = EMPTY_TILE;
        for (b, a) in (0..columns.blocks()).flat_map(|b| (0..rows.blocks()).map(move |a| (b, a))) {
            TilePair { kernel: self, lanes: (rows, a), columns: (columns, b) }.covariances(&mut tile);
            dispatch!(level(), simd => {
                for (c, (lanes, &weight)) in (b * TILE..).zip(tile.iter().zip(&weights[b * TILE..])) {
                    let sum = &mut sums[(c >> run.ilog2()) * rows.blocks() + a];
                    for v in 0..VECTORS {
                        sum.store(v, lanes.load(simd, v).mul_add(weight, sum.load(simd, v)));
                    }
                }
            });
        }
    }

    /// Overwrites `matrix`, whose columns must be contiguous, with the same.
    pub(crate) fn fill(&self, rows: &Points, columns: &Points, mut matrix: MatMut<'_, f64>) {
        let mut tile = EMPTY_TILE;
        for (b, a) in (0..columns.blocks()).flat_map(|b| (0..rows.blocks()).map(move |a| (b, a))) {
            let (height, width) = (rows.block_len(a), columns.block_len(b));
            TilePair { kernel: self, lanes: (rows, a), columns: (columns, b) }.covariances(&mut tile);
            for (c, lanes) in tile.iter().enumerate().take(width) {
                let column = matrix
                    .as_mut()
                    .col_mut(b * TILE + c)
                    .try_as_col_major_mut()
                    .expect("columns are contiguous");
                match &mut column.as_slice_mut()[a * TILE..] {
                    // A copy of a known length needs no call.
                    whole if height == TILE => whole[..TILE].copy_from_slice(&lanes.0),
                    part => part[..height].copy_from_slice(&lanes.0[..height]),
                }
            }
        }
    }
}

impl<'a> TilePair<'a> {
    /// The number of columns that hold points.
    pub fn width(&self) -> usize {
        self.columns.0.block_len(self.columns.1)
    }

    /// Writes the covariances to the first [`width`](Self::width) columns of `out`.
    pub fn covariances(&self, out: &mut Tile) {
        self.evaluate(&self.kernel.formula, out);
    }

    /// Hands each leaf in turn to `visit`, with the product of the factors that multiply it.
    pub(super) fn each_leaf(&self, visit: &mut impl FnMut(LeafPair, Option<&Tile>)) {
        self.descend(&self.kernel.formula, None, visit);
    }

    fn descend(
        &self,
        formula: &Formula,
        outer: Option<&Tile>,
        visit: &mut impl FnMut(LeafPair, Option<&Tile>),
    ) {
        match formula {
            Formula::Leaf(index) => visit(self.leaf(*index), outer),
            Formula::Sum(terms) => terms.iter().for_each(|term| self.descend(term, outer, visit)),
            Formula::Product(factors) => {
                for (i, factor) in factors.iter().enumerate() {
                    let mut others = outer.copied().unwrap_or([Lanes([1.0; TILE]); TILE]);
                    for other in factors[..i].iter().chain(&factors[i + 1..]) {
                        self.join(other, false, &mut others);
                    }
                    self.descend(factor, Some(&others), visit);
                }
            }
        }
    }

    pub(super) fn leaf(&self, index: usize) -> LeafPair<'a> {
        LeafPair {
            leaf: &self.kernel.leaves[index],
            lanes: self.lanes.0.block(index, self.lanes.1),
            columns: self.columns.0.block(index, self.columns.1),
        }
    }

    fn evaluate(&self, formula: &Formula, out: &mut Tile) {
        match formula {
            Formula::Leaf(index) => {
                dispatch!(level(), simd => self.leaf(*index).fill(simd, &mut out[..self.width()]))
            }
            Formula::Sum(parts) | Formula::Product(parts) => {
                self.evaluate(&parts[0], out);
                for part in &parts[1..] {
                    self.join(part, matches!(formula, Formula::Sum(_)), out);
                }
            }
        }
    }

    /// Adds `part` to `out`, or multiplies by it.
    fn join(&self, part: &Formula, add: bool, out: &mut Tile) {
        let mut values = EMPTY_TILE;
        self.evaluate(part, &mut values);
        dispatch!(level(), simd => {
            for (out, values) in out.iter_mut().zip(&values).take(self.width()) {
                for v in 0..VECTORS {
                    let (a, b) = (out.load(simd, v), values.load(simd, v));
                    out.store(v, if add { a + b } else { a * b });
                }
            }
        });
    }
}

impl LeafPair<'_> {
    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, out: &mut [Lanes]) {
        self.arguments(simd, out);
        // A constant family gives each of the usual ones a loop of its own, with no branch in it.
        match self.leaf.family {
            Family::Se => self.apply(simd, Family::Se, out),
            Family::Matern12 => self.apply(simd, Family::Matern12, out),
            Family::Matern32 => self.apply(simd, Family::Matern32, out),
            Family::Matern52 => self.apply(simd, Family::Matern52, out),
            other => self.apply(simd, other, out),
        }
    }

    /// Turns arguments into the leaf's values.
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, family: Family, out: &mut [Lanes]) {
        let Leaf { variance, shape, .. } = *self.leaf;
        for column in out {
            for v in 0..VECTORS {
                let argument = column.load(simd, v);
                let value = if family.has_length_scale() {
                    family.profile(simd, argument, shape).value
                } else {
                    argument
                };
                column.store(v, value * variance);
            }
        }
    }

    /// What the family's formula is applied to: r², or for the two others the formula itself.
    #[inline(always)]
    pub fn arguments<S: Simd>(&self, simd: S, out: &mut [Lanes]) {
        let (start, used) = match self.leaf.family {
            Family::Constant => (1.0, 0),
            Family::Linear => (self.leaf.shape.powi(2), self.lanes.len()),
            Family::Periodic => (0.0, 2 * self.leaf.columns.len()),
            _ => (0.0, self.lanes.len()),
        };
        let pairs = self.lanes[..used].iter().zip(self.columns);
        for (c, out) in out.iter_mut().enumerate() {
            let mut sums = [f64x8::splat(simd, start); VECTORS];
            if self.leaf.family == Family::Linear {
                for (lanes, columns) in pairs.clone() {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = lanes.load(simd, v).mul_add(columns.0[c], *sum);
                    }
                }
            } else {
                for (lanes, columns) in pairs.clone() {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        let difference = lanes.load(simd, v) - columns.0[c];
                        *sum = difference.mul_add(difference, *sum);
                    }
                }
            }
            for (v, sum) in sums.into_iter().enumerate() {
                out.store(v, sum);
            }
        }
    }
}
