//! The kernel's derivatives in its inputs.

use std::f64::consts::TAU;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::tile::{LeafPair, Multiplier, TilePair};
use super::{Family, Kernel, Leaf, Points};
use crate::numerics::lanes::{EMPTY_TILE, Lanes, TILE, Tile, VECTORS, level};
use crate::numerics::lower::Lower;

impl Kernel {
    /// The derivative of k(x, x) in one input. Only linear leaves give it one.
    pub(crate) fn variance_slope(&self, inputs: &[f64], input: usize) -> f64 {
        let own = |index: usize| {
            let leaf = &self.leaves[index];
            if leaf.family != Family::Linear {
                return (leaf.variance, 0.0);
            }
            let slope = if leaf.columns.contains(&input) { 2.0 * leaf.variance * inputs[input] } else { 0.0 };
            (leaf.own_variance(|c| inputs[c] * inputs[c]), slope)
        };
        self.formula.fold(&own, |a, b| (a.0 + b.0, a.1 + b.1), |a, b| (a.0 * b.0, a.0 * b.1 + a.1 * b.0)).1
    }

    /// For one stationary leaf and a symmetric W, writes W ∘ (−2 ∂k/∂r²) to `slopes` and returns Σ W ∘ k. `weights` must be zero
    /// outside its lower triangle.
    pub(crate) fn weigh_leaf(
        &self,
        leaf: usize,
        points: &Points,
        weights: &Lower,
        slopes: &mut Lower,
    ) -> f64 {
        let (Leaf { family, variance, shape, .. }, mut tile, mut lower_sum) =
            (self.leaves[leaf].clone(), EMPTY_TILE, 0.0);
        for (b, a) in (0..points.blocks()).flat_map(|b| (b..points.blocks()).map(move |a| (b, a))) {
            let pair = TilePair { kernel: self, lanes: (points, a), columns: (points, b) };
            let tile = &mut tile[..pair.width()];
            dispatch!(level(), simd => {
                pair.leaf(leaf).arguments(simd, tile);
                let mut sum = f64x8::splat(simd, 0.0);
                for (column, squares) in (b * TILE..).zip(&*tile) {
                    let (own, out) = (&weights.padded_column(column)[a * TILE..], &mut slopes.padded_column_mut(column)[a * TILE..]);
                    for v in 0..VECTORS {
                        let (profile, weight) = (family.profile(simd, squares.load(simd, v), shape), f64x8::from_slice(simd, &own[8 * v..][..8]) * variance);
                        sum = profile.value.mul_add(weight, sum);
                        // The roughest profile has no finite slope at zero, where it would move nothing anyway.
                        (profile.slope.min(1e6) * weight).store_slice(&mut out[8 * v..][..8]);
                    }
                }
                lower_sum += sum.reduce_sum();
            });
        }
        2.0 * lower_sum - variance * (0..points.len()).map(|i| weights.symmetric(i, i)).sum::<f64>()
    }

    /// The shortest distance in one input over which any leaf changes much; infinite if none does.
    pub(crate) fn shortest_range(&self, input: usize) -> f64 {
        let range = |leaf: &Leaf| {
            let k =
                leaf.columns.iter().position(|&c| c == input).filter(|_| leaf.family.has_length_scale())?;
            let scale = leaf.length_scale(k);
            Some(if leaf.family == Family::Periodic { scale.min(1.0) * leaf.shape / TAU } else { scale })
        };
        self.leaves.iter().filter_map(range).fold(f64::INFINITY, f64::min)
    }
}

impl TilePair<'_> {
    /// With queries along the lanes, adds Σ weight · ∂k/∂x over the columns to `sums[x]`, under two sets of weights:
    /// one that all queries share, and one with a lane for each.
    pub fn add_slopes(&self, weights: (&[f64], &[Lanes]), sums: &mut [[Lanes; 2]]) {
        let vectors = self.lanes.0.block_len(self.lanes.1).div_ceil(8);
        self.each_leaf(&mut |pair, outer| {
            dispatch!(level(), simd => add_leaf(simd, pair, outer, vectors, weights, sums));
        });
    }
}

#[inline(always)]
fn add_leaf<S: Simd>(
    simd: S,
    pair: LeafPair,
    outer: Option<&Tile>,
    vectors: usize,
    (shared, own): (&[f64], &[Lanes]),
    sums: &mut [[Lanes; 2]],
) {
    let LeafPair { leaf, lanes, columns } = pair;
    let Leaf { family, variance, shape, .. } = *leaf;
    let (multiplier, count, mut tile) =
        (Multiplier { simd, variance, outer }, leaf.columns.len(), EMPTY_TILE);
    let tile = &mut tile[..shared.len()];
    pair.arguments(simd, tile);
    for v in 0..vectors {
        for (c, column) in tile.iter_mut().enumerate() {
            let slope = match family {
                Family::Linear => multiplier.at(c, v),
                _ => family.profile(simd, column.load(simd, v), shape).slope * multiplier.at(c, v),
            };
            column.store(v, slope);
        }
        for (k, &input) in leaf.columns.iter().enumerate() {
            let mut totals = [f64x8::splat(simd, 0.0); 2];
            for (c, column) in tile.iter().enumerate() {
                // −½ ∂r²/∂x, less the factor below.
                let pull = match family {
                    Family::Linear => f64x8::splat(simd, columns[k].0[c]),
                    Family::Periodic => {
                        lanes[k].load(simd, v) * columns[count + k].0[c]
                            - lanes[count + k].load(simd, v) * columns[k].0[c]
                    }
                    _ => -lanes[k].load(simd, v) + columns[k].0[c],
                };
                let slope = pull * column.load(simd, v);
                totals =
                    [slope.mul_add(shared[c], totals[0]), slope.mul_add(own[c].load(simd, v), totals[1])];
            }
            let factor = match family {
                Family::Linear => 1.0,
                Family::Periodic => TAU / shape,
                _ => 1.0 / leaf.length_scale(k),
            };
            for (sum, total) in sums[input].iter_mut().zip(totals) {
                sum.store(v, total.mul_add(factor, sum.load(simd, v)));
            }
        }
    }
}
