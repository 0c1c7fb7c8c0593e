//! The fixed shapes that the vector code works on.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use faer::MatMut;
use fearless_simd::{Level, f64x8, prelude::*};

/// Rows and columns of a [`Tile`]. A few tiles fit in the first-level cache together.
pub const TILE: usize = 32;

/// Vectors of 8 in one [`Lanes`].
pub const VECTORS: usize = TILE / 8;

/// One value for each of [`TILE`] consecutive rows.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; TILE]);

/// A square piece of a matrix, column by column.
pub type Tile = [Lanes; TILE];

/// A tile of zeros.
pub const EMPTY_TILE: Tile = [Lanes::ZERO; TILE];

impl Lanes {
    /// All zeros.
    pub const ZERO: Self = Self([0.0; TILE]);

    /// A matrix with each of `lanes` as a row.
    pub fn as_rows(lanes: &mut [Self]) -> MatMut<'_, f64> {
        let rows = lanes.len();
        MatMut::from_row_major_slice_mut(bytemuck::cast_slice_mut(lanes), rows, TILE)
    }

    /// A matrix of `count` columns, each made of consecutive members of `lanes`.
    pub fn as_columns(lanes: &mut [Self], count: usize) -> MatMut<'_, f64> {
        let rows = lanes.len() / count * TILE;
        MatMut::from_column_major_slice_mut(bytemuck::cast_slice_mut(lanes), rows, count)
    }

    /// Vector `v` of the [`VECTORS`].
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, v: usize) -> f64x8<S> {
        f64x8::from_slice(simd, &self.0[8 * v..8 * v + 8])
    }

    /// Overwrites vector `v`.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, v: usize, value: f64x8<S>) {
        value.store_slice(&mut self.0[8 * v..8 * v + 8]);
    }
}

/// The widest instruction set of this machine.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);
    *LEVEL
}
