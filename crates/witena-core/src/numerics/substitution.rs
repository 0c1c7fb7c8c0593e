//! L⁻¹B for a few columns of B, each in a vector lane of its own.
//!
//! Every entry goes through the same operations in the same order however many lanes are in use, so a query alone
//! gets the bits that it gets in a batch, at a quarter of a full tile's cost. A library solve promises no such thing.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::lanes::{Lanes, TILE, level};
use super::lower::Lower;
use crate::{Monitor, Result};

/// Overwrites the first `used` lanes of `rows`, which are padded to whole tiles, with L⁻¹ times them.
pub(super) fn forward(lower: &Lower, rows: &mut [Lanes], used: usize, monitor: &dyn Monitor) -> Result<()> {
    for first in (0..lower.size()).step_by(TILE) {
        dispatch!(level(), simd => eliminate(simd, lower, first, &mut rows[first..], used.div_ceil(8)));
        monitor.check()?;
    }
    Ok(())
}

/// Solves for the tile of rows from `first` on, and takes their part out of the rows below.
#[inline(always)]
fn eliminate<S: Simd>(simd: S, lower: &Lower, first: usize, rows: &mut [Lanes], vectors: usize) {
    let (width, (solved, below)) = ((lower.size() - first).min(TILE), rows.split_at_mut(TILE));
    for j in 0..width {
        let column = &lower.padded_column(first + j)[first..first + width];
        for v in 0..vectors {
            let value = solved[j].load(simd, v) * column[j].recip();
            solved[j].store(v, value);
            for (row, entry) in solved[j + 1..].iter_mut().zip(&column[j + 1..]) {
                row.store(v, (-value).mul_add(*entry, row.load(simd, v)));
            }
        }
    }
    if below.is_empty() {
        return;
    }
    let columns: [&[f64]; TILE] = std::array::from_fn(|j| &lower.padded_column(first + j)[first + TILE..]);
    // As many rows at once as there are registers for.
    if size_of::<S::f64s>() >= size_of::<f64x8<S>>() {
        subtract::<S, 8>(simd, &columns, solved, below, vectors)
    } else {
        subtract::<S, 4>(simd, &columns, solved, below, vectors)
    }
}

#[inline(always)]
fn subtract<S: Simd, const ROWS: usize>(
    simd: S,
    columns: &[&[f64]; TILE],
    solved: &[Lanes],
    below: &mut [Lanes],
    vectors: usize,
) {
    for (group, rows) in below.as_chunks_mut::<ROWS>().0.iter_mut().enumerate() {
        for v in 0..vectors {
            let mut sums = [f64x8::splat(simd, 0.0); ROWS];
            for (column, value) in columns.iter().zip(solved) {
                let (entries, value) = (&column[group * ROWS..][..ROWS], value.load(simd, v));
                for (sum, entry) in sums.iter_mut().zip(entries) {
                    *sum = value.mul_add(*entry, *sum);
                }
            }
            for (row, sum) in rows.iter_mut().zip(sums) {
                row.store(v, row.load(simd, v) - sum);
            }
        }
    }
}
