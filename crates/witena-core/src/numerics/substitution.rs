//! L⁻¹B and L⁻ᵀB for a few columns of B, each in a vector lane of its own.
//!
//! Every entry goes through the same operations in the same order however many lanes are in use, so a query alone
//! gets the bits that it gets in a batch. A library solve promises no such thing.

use fearless_simd::{dispatch, f64x8, prelude::*};

use rayon::prelude::*;

use super::lanes::{Lanes, TILE, VECTORS, level};
use super::lower::Lower;
use crate::{Monitor, Result};

/// Blocks of rows that one thread solves for, before all take them out of the rest.
const STEP: usize = 8;

/// Rows that back substitution solves for at once.
const BACK: usize = 8;

/// Overwrites the first `used` lanes of `rows`, which are padded to whole tiles, with L⁻¹ times them.
pub(super) fn forward(lower: &Lower, rows: &mut [Lanes], used: usize, monitor: &dyn Monitor) -> Result<()> {
    for first in (0..lower.size()).step_by(TILE) {
        dispatch!(level(), simd => eliminate(simd, lower, first, &mut rows[first..], used.div_ceil(8)));
        monitor.check()?;
    }
    Ok(())
}

/// Overwrites the first `used` lanes of `rows` with L⁻ᵀ times them.
pub(super) fn backward(lower: &Lower, rows: &mut [Lanes], used: usize, monitor: &dyn Monitor) -> Result<()> {
    for first in (0..lower.size()).step_by(BACK).rev() {
        dispatch!(level(), simd => substitute_back(simd, lower, first, &mut rows[first..], used.div_ceil(8)));
        monitor.check()?;
    }
    Ok(())
}

/// Solves for the [`BACK`] rows from `first` on, given all the rows below them.
#[inline(always)]
fn substitute_back<S: Simd>(simd: S, lower: &Lower, first: usize, rows: &mut [Lanes], vectors: usize) {
    let (width, len) = (rows.len().min(BACK), rows.len());
    let columns: [&[f64]; BACK] =
        std::array::from_fn(|j| &lower.padded_column(first + j.min(width - 1))[first..][..len]);
    for v in 0..vectors {
        let mut sums = [f64x8::splat(simd, 0.0); BACK];
        for (i, row) in rows.iter().enumerate().skip(width) {
            let value = row.load(simd, v);
            for (sum, column) in sums.iter_mut().zip(&columns) {
                *sum = value.mul_add(column[i], *sum);
            }
        }
        for j in (0..width).rev() {
            let mut rest = rows[j].load(simd, v) - sums[j];
            for i in j + 1..width {
                rest = rows[i].load(simd, v).mul_add(-columns[j][i], rest);
            }
            rows[j].store(v, rest * columns[j][j].recip());
        }
    }
}

/// [`forward`] for one column, which runs along the lanes of `blocks`: an eighth of the arithmetic, to the same bits.
pub(super) fn forward_alone(lower: &Lower, blocks: &mut [Lanes], monitor: &dyn Monitor) -> Result<()> {
    for first in (0..blocks.len()).step_by(STEP) {
        let (step, below) = {
            let rest = &mut blocks[first..];
            rest.split_at_mut(STEP.min(rest.len()))
        };
        for block in 0..step.len() {
            let (solved, rest) = step[block..].split_at_mut(1);
            dispatch!(level(), simd => {
                solve_block(simd, lower, first + block, &mut solved[0]);
                subtract_alone(simd, lower, (first + block, &solved[0]), (first + block + 1, rest));
            });
        }
        let take_out = |(piece, rows): (usize, &mut [Lanes]), length: usize| {
            for (block, solved) in (first..).zip(&*step) {
                let from = first + step.len() + piece * length;
                dispatch!(level(), simd => subtract_alone(simd, lower, (block, solved), (from, rows)));
            }
        };
        // One core cannot read a large factor as fast as two can.
        let length = below.len().div_ceil(rayon::current_num_threads()).max(STEP);
        below.par_chunks_mut(length).enumerate().for_each(|piece| take_out(piece, length));
        monitor.check()?;
    }
    Ok(())
}

#[inline(always)]
fn solve_block<S: Simd>(simd: S, lower: &Lower, block: usize, values: &mut Lanes) {
    // Lanes that are solved already meet whatever is above the diagonal, so the answers are kept apart.
    let mut rest = *values;
    for j in 0..(lower.size() - block * TILE).min(TILE) {
        let column = &lower.padded_column(block * TILE + j)[block * TILE..][..TILE];
        values.0[j] = rest.0[j] * column[j].recip();
        for v in j / 8..VECTORS {
            let entries = f64x8::from_slice(simd, &column[8 * v..][..8]);
            rest.store(v, f64x8::splat(simd, -values.0[j]).mul_add(entries, rest.load(simd, v)));
        }
    }
}

/// Takes the part of one `solved` block out of the `rows` from a later block on.
#[inline(always)]
fn subtract_alone<S: Simd>(
    simd: S,
    lower: &Lower,
    (block, solved): (usize, &Lanes),
    (from, rows): (usize, &mut [Lanes]),
) {
    const COLUMNS: usize = 4;
    for (from, rows) in (from..).step_by(TILE).zip(rows.chunks_mut(TILE)) {
        let mut sums = [Lanes::ZERO; TILE];
        for (j, values) in solved.0.as_chunks::<COLUMNS>().0.iter().enumerate() {
            let columns: [&[[f64; TILE]]; COLUMNS] = std::array::from_fn(|c| {
                &lower.padded_column(block * TILE + j * COLUMNS + c).as_chunks().0[from..][..rows.len()]
            });
            for (at, sums) in sums[..rows.len()].iter_mut().enumerate() {
                for v in 0..VECTORS {
                    let mut sum = sums.load(simd, v);
                    for (column, &value) in columns.iter().zip(values) {
                        sum = f64x8::splat(simd, value)
                            .mul_add(f64x8::from_slice(simd, &column[at][8 * v..][..8]), sum);
                    }
                    sums.store(v, sum);
                }
            }
        }
        for (row, sums) in rows.iter_mut().zip(&sums) {
            for v in 0..VECTORS {
                row.store(v, row.load(simd, v) - sums.load(simd, v));
            }
        }
    }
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
