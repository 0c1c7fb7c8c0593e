//! The kernel's derivatives, contracted as they are made: no matrix per hyperparameter is ever stored.
//!
//! For each hyperparameter θ, with D = ∂K/∂ln θ, one pass over the lower tiles gathers Σ W ∘ D, which
//! is the gradient, and D α, from which the curvature follows.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::tile::{LeafPair, Multiplier, TilePair};
use super::{Family, Leaf};
use crate::numerics::lanes::{EMPTY_TILE, Lanes, TILE, Tile, VECTORS, level};

/// The running sums over the tiles seen so far.
pub(crate) struct Contraction<'a> {
    /// α, in blocks, padded with zeros.
    alpha: &'a [Lanes],
    /// Σ W ∘ D for each hyperparameter.
    pub gradient: Vec<f64>,
    /// D α for each hyperparameter in turn, in blocks.
    pub pushed: Vec<Lanes>,
}

/// One tile's view of a [`Contraction`].
struct Sink<'a, 'b> {
    sums: &'a mut Contraction<'b>,
    weights: &'a [Lanes],
    lane_block: usize,
    column_block: usize,
    /// The first hyperparameter of the next leaf.
    next: usize,
}

impl<'a> Contraction<'a> {
    pub fn new(parameters: usize, alpha: &'a [Lanes]) -> Self {
        Self { alpha, gradient: vec![0.0; parameters], pushed: vec![Lanes::ZERO; parameters * alpha.len()] }
    }

    /// Takes in a tile and, if it is off the diagonal, its mirror image, which `weights` must count too.
    pub fn add_tile(&mut self, pair: &TilePair, weights: &[Lanes]) {
        let mut sink =
            Sink { sums: self, weights, lane_block: pair.lanes.1, column_block: pair.columns.1, next: 0 };
        pair.each_leaf(&mut |pair, outer| {
            dispatch!(level(), simd => sink.differentiate(simd, pair, outer));
            sink.next += pair.leaf.roles().count();
        });
    }

    pub fn add(&mut self, other: &Self) {
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(sum, term)| *sum += term);
        let terms = other.pushed.iter().flat_map(|lanes| &lanes.0);
        self.pushed.iter_mut().flat_map(|lanes| &mut lanes.0).zip(terms).for_each(|(sum, term)| *sum += term);
    }
}

impl Sink<'_, '_> {
    #[inline(always)]
    fn differentiate<S: Simd>(&mut self, simd: S, pair: LeafPair, outer: Option<&Tile>) {
        let LeafPair { leaf, lanes, columns } = pair;
        let Leaf { family, variance, shape, .. } = *leaf;
        let multiplier = Multiplier { simd, variance, outer };
        let by_shape = self.next + 1 + leaf.length_scales.len();

        // Holds r² at first, and the slopes once the variance is done.
        let mut tile = EMPTY_TILE;
        pair.arguments(simd, &mut tile[..self.weights.len()]);
        if !family.has_length_scale() {
            self.absorb(
                simd,
                self.next,
                #[inline(always)]
                |c, v| tile[c].load(simd, v) * multiplier.at(c, v),
            );
            if family == Family::Linear {
                self.absorb(
                    simd,
                    by_shape,
                    #[inline(always)]
                    |c, v| multiplier.at(c, v) * (2.0 * shape * shape),
                );
            }
            return;
        }
        if family == Family::Rq {
            self.absorb(
                simd,
                by_shape,
                #[inline(always)]
                |c, v| family.profile(simd, tile[c].load(simd, v), shape).by_alpha * multiplier.at(c, v),
            );
        }
        self.absorb(
            simd,
            self.next,
            #[inline(always)]
            |c, v| {
                let profile = family.profile(simd, tile[c].load(simd, v), shape);
                tile[c].store(v, profile.slope * multiplier.at(c, v));
                profile.value * multiplier.at(c, v)
            },
        );

        let count = leaf.columns.len();
        let circles = if family == Family::Periodic { count } else { 0 };
        for k in 0..count + circles {
            let (lanes, columns) = (&lanes[k], &columns[k]);
            self.absorb(
                simd,
                self.next + 1 + leaf.scale_of(k % count),
                #[inline(always)]
                |c, v| {
                    let difference = lanes.load(simd, v) - columns.0[c];
                    difference * difference * tile[c].load(simd, v)
                },
            );
        }
        // ∂k/∂ln period = slope · Σ Δφ sin Δφ / ℓ²
        for k in 0..circles {
            let [cos, sin, phase] = [k, count + k, 2 * count + k];
            self.absorb(
                simd,
                by_shape,
                #[inline(always)]
                |c, v| {
                    let sine = lanes[sin].load(simd, v) * columns[cos].0[c]
                        - lanes[cos].load(simd, v) * columns[sin].0[c];
                    sine * (lanes[phase].load(simd, v) - columns[phase].0[c]) * tile[c].load(simd, v)
                },
            );
        }
    }

    /// Adds a tile of D, given as `derivative(column, vector)`, to one hyperparameter's sums.
    #[inline(always)]
    fn absorb<S: Simd>(
        &mut self,
        simd: S,
        parameter: usize,
        mut derivative: impl FnMut(usize, usize) -> f64x8<S>,
    ) {
        let alpha = self.sums.alpha;
        let (lane_alpha, column_alpha) = (&alpha[self.lane_block], &alpha[self.column_block]);
        let zero = f64x8::splat(simd, 0.0);
        let (mut weighted, mut along_lanes, mut along_columns) =
            ([zero; VECTORS], [zero; VECTORS], Lanes::ZERO);
        for (c, weights) in self.weights.iter().enumerate().take(TILE) {
            let mut mirrored = zero;
            for v in 0..VECTORS {
                let d = derivative(c, v);
                weighted[v] = d.mul_add(weights.load(simd, v), weighted[v]);
                along_lanes[v] = d.mul_add(column_alpha.0[c], along_lanes[v]);
                mirrored = d.mul_add(lane_alpha.load(simd, v), mirrored);
            }
            along_columns.0[c] = mirrored.reduce_sum();
        }
        let pushed = &mut self.sums.pushed[parameter * alpha.len()..];
        let mut total = zero;
        for v in 0..VECTORS {
            total += weighted[v];
            let sum = pushed[self.lane_block].load(simd, v) + along_lanes[v];
            pushed[self.lane_block].store(v, sum);
            if self.lane_block != self.column_block {
                let sum = pushed[self.column_block].load(simd, v) + along_columns.load(simd, v);
                pushed[self.column_block].store(v, sum);
            }
        }
        self.sums.gradient[parameter] += total.reduce_sum();
    }
}
