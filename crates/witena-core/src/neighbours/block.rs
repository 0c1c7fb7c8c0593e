//! A block of rows, with the single-precision copy that searches scan.

use fearless_simd::{f32x16, prelude::*};

use super::{BLOCK_ROWS, LEAF_ROWS};
use crate::Rows;

/// Coordinates are kept within this, so that sums of their squares stay finite.
const FURTHEST: f64 = 1e17;

/// One coordinate of each row in a leaf, or of each leaf in a block.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
struct Singles([f32; LEAF_ROWS]);

const _: () = assert!(LEAF_ROWS == 32 && BLOCK_ROWS == LEAF_ROWS * LEAF_ROWS);

/// Squared distances to 32 rows, or to the boxes of 32 leaves.
pub(super) struct Distances<S: Simd>([f32x16<S>; 2]);

impl<S: Simd> Distances<S> {
    /// A bit for each distance below `limit`.
    #[inline(always)]
    pub fn below(&self, limit: f32) -> u32 {
        (self.0[0].simd_lt(limit).to_bitmask() | self.0[1].simd_lt(limit).to_bitmask() << 16) as u32
    }

    #[inline(always)]
    pub fn to_array(&self) -> [f32; LEAF_ROWS] {
        bytemuck::cast([self.0[0].to_array(), self.0[1].to_array()])
    }
}

/// Coordinates are weighted offsets from one of the block's own rows, which single precision holds well.
/// Places that no row fills are infinitely far away.
#[derive(Debug)]
pub(super) struct Block {
    pub rows: Rows,
    /// Leaf after leaf, one member per input.
    coordinates: Vec<Singles>,
    /// For each input, the lowest and highest coordinate in each leaf.
    leaf_boxes: Vec<[Singles; 2]>,
}

impl Block {
    pub fn new(rows: Rows, metric: &[f64]) -> Self {
        let (dims, far) = (metric.len(), Singles([f32::INFINITY; LEAF_ROWS]));
        let mut coordinates = vec![far; rows.len().div_ceil(LEAF_ROWS) * dims];
        for i in 0..rows.len() {
            let leaf = &mut coordinates[i / LEAF_ROWS * dims..][..dims];
            for (own, z) in leaf.iter_mut().zip(project(&rows, metric, rows.inputs(i))) {
                own.0[i % LEAF_ROWS] = z;
            }
        }
        let mut leaf_boxes = vec![[far, Singles([f32::NEG_INFINITY; LEAF_ROWS])]; dims];
        for (d, [low, high]) in leaf_boxes.iter_mut().enumerate() {
            for (leaf, first) in (0..rows.len()).step_by(LEAF_ROWS).enumerate() {
                let filled = &coordinates[leaf * dims + d].0[..LEAF_ROWS.min(rows.len() - first)];
                low.0[leaf] = filled.iter().copied().fold(f32::INFINITY, f32::min);
                high.0[leaf] = filled.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            }
        }
        Self { rows, coordinates, leaf_boxes }
    }

    /// Squared distances from a [projected](project) query to each leaf's box.
    #[inline(always)]
    pub fn to_leaves<S: Simd>(&self, simd: S, query: &[f32]) -> Distances<S> {
        let mut sums = [f32x16::splat(simd, 0.0); 2];
        for ([low, high], &z) in self.leaf_boxes.iter().zip(query) {
            for (half, sum) in sums.iter_mut().enumerate() {
                let outside = (low.load(simd, half) - z).max(-high.load(simd, half) + z).max(0.0);
                *sum = outside.mul_add(outside, *sum);
            }
        }
        Distances(sums)
    }

    /// Squared distances from a [projected](project) query to each row of a leaf.
    #[inline(always)]
    pub fn to_rows<S: Simd>(&self, simd: S, query: &[f32], leaf: usize) -> Distances<S> {
        let mut sums = [f32x16::splat(simd, 0.0); 2];
        for (coordinates, &z) in self.coordinates[leaf * query.len()..].iter().zip(query) {
            for (half, sum) in sums.iter_mut().enumerate() {
                let difference = coordinates.load(simd, half) - z;
                *sum = difference.mul_add(difference, *sum);
            }
        }
        Distances(sums)
    }
}

impl Singles {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0[16 * half..][..16])
    }
}

/// The coordinates of `inputs` in the block of `rows`.
#[inline(always)]
pub(super) fn project(rows: &Rows, metric: &[f64], inputs: &[f64]) -> impl Iterator<Item = f32> {
    let offsets = inputs.iter().zip(rows.inputs(rows.len() / 2)).zip(metric);
    offsets.map(|((x, origin), weight)| ((x - origin) * weight).clamp(-FURTHEST, FURTHEST) as f32)
}
