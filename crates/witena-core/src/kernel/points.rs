//! Inputs as each leaf sees them: shifted, scaled and laid out for the vector code.

use std::f64::consts::TAU;

use super::{Family, Kernel, Leaf};
use crate::Rows;
use crate::numerics::lanes::{Lanes, TILE};

/// A set of inputs, prepared for one kernel.
///
/// A stationary leaf has a coordinate (x − origin)/ℓ per column. A periodic one has all cos φ/ℓ, then
/// all sin φ/ℓ, then all φ = 2π (x − origin)/period. A linear one has x itself. Subtracting an origin
/// near the data, before scaling, keeps distances exact for inputs far from zero.
#[derive(Debug)]
pub(crate) struct Points {
    len: usize,
    origin: Vec<f64>,
    /// For each leaf, block after block of [`TILE`] points, one `Lanes` per coordinate.
    leaves: Vec<Vec<Lanes>>,
}

impl Points {
    /// The inputs of `rows`, which must not be empty.
    pub fn of(kernel: &Kernel, rows: &Rows) -> Self {
        // A median of three, so that one wild row cannot become the origin.
        let [a, b, c] = [0, rows.len() / 2, rows.len() - 1].map(|i| rows.inputs(i));
        let origin = (0..rows.dims()).map(|d| c[d].clamp(a[d].min(b[d]), a[d].max(b[d]))).collect();
        Self::new(kernel, origin, rows.len(), |i| rows.inputs(i))
    }

    /// Other inputs, prepared to be compared with these.
    pub fn companions(&self, kernel: &Kernel, inputs: &[&[f64]]) -> Self {
        Self::new(kernel, self.origin.clone(), inputs.len(), |i| inputs[i])
    }

    /// `len` inputs, which can be compared with any others that have the same `origin`.
    pub fn new<'a>(
        kernel: &Kernel,
        origin: Vec<f64>,
        len: usize,
        inputs: impl Fn(usize) -> &'a [f64],
    ) -> Self {
        let leaves = kernel.leaves.iter().map(|leaf| coordinates(leaf, &origin, len, &inputs)).collect();
        Self { len, origin, leaves }
    }

    /// The same points for a kernel of stationary leaves whose length-scales are all `factor` times as long.
    pub fn stretched(&self, factor: f64) -> Self {
        let shrink = 1.0 / factor;
        let leaf =
            |lanes: &Vec<Lanes>| lanes.iter().map(|lanes| Lanes(lanes.0.map(|z| z * shrink))).collect();
        Self { len: self.len, origin: self.origin.clone(), leaves: self.leaves.iter().map(leaf).collect() }
    }

    pub fn origin(&self) -> &[f64] {
        &self.origin
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The number of blocks of [`TILE`] points; the last may be short.
    pub fn blocks(&self) -> usize {
        self.len.div_ceil(TILE)
    }

    /// The number of points in `block`.
    pub fn block_len(&self, block: usize) -> usize {
        (self.len - block * TILE).min(TILE)
    }

    /// The coordinates of one block under one leaf.
    pub(super) fn block(&self, leaf: usize, block: usize) -> &[Lanes] {
        let width = self.leaves[leaf].len() / self.blocks();
        &self.leaves[leaf][block * width..][..width]
    }
}

fn coordinates<'a>(
    leaf: &Leaf,
    origin: &[f64],
    len: usize,
    inputs: &impl Fn(usize) -> &'a [f64],
) -> Vec<Lanes> {
    let count = leaf.columns.len();
    let width = if leaf.family == Family::Periodic { 3 * count } else { count };
    let mut lanes = vec![Lanes::ZERO; len.div_ceil(TILE) * width];
    for (block, lanes) in lanes.chunks_exact_mut(width.max(1)).enumerate() {
        let filled = (len - block * TILE).min(TILE);
        let points: [&[f64]; TILE] = std::array::from_fn(|lane| inputs(block * TILE + lane.min(filled - 1)));
        for (k, &column) in leaf.columns.iter().enumerate() {
            let values = points[..filled].iter().map(|point| point[column]).enumerate();
            match leaf.family {
                Family::Linear => values.for_each(|(lane, x)| lanes[k].0[lane] = x),
                Family::Periodic => values.for_each(|(lane, x)| {
                    let phase = (x - origin[column]) / leaf.shape * TAU;
                    let (sin, cos) = phase.sin_cos();
                    lanes[k].0[lane] = cos / leaf.length_scale(k);
                    lanes[count + k].0[lane] = sin / leaf.length_scale(k);
                    lanes[2 * count + k].0[lane] = phase;
                }),
                _ => {
                    let (origin, scale, out) = (origin[column], 1.0 / leaf.length_scale(k), &mut lanes[k].0);
                    values.for_each(|(lane, x)| out[lane] = (x - origin) * scale);
                }
            }
        }
    }
    lanes
}
