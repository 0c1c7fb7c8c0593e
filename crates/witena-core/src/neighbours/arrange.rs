//! Sorting rows into tree order.

use std::ops::Range;

use rayon::prelude::*;

use super::{BLOCK_ROWS, LEAF_ROWS};
use crate::{Rows, Spread};

/// Rows looked at to decide which input to cut.
const SPREAD_SAMPLE: usize = 48;

const ROWS_DEALT_AT_ONCE: usize = 1 << 19;

/// How the tree cuts a run of blocks, or of leaves.
pub(super) fn halves(run: &Range<usize>) -> [Range<usize>; 2] {
    let cut = run.start + run.len().div_ceil(2);
    [run.start..cut, cut..run.end]
}

/// The positions of `rows` in tree order, down to runs of at most `finest` rows.
pub fn tree_order(rows: &Rows, metric: &[f64], finest: usize) -> Vec<u32> {
    let mut keyed: Vec<(f64, u32)> = (0..rows.len() as u32).map(|row| (0.0, row)).collect();
    arrange(rows, metric, finest, &mut keyed);
    keyed.into_iter().map(|(_, row)| row).collect()
}

/// Where each row stands in an `order`.
pub(super) fn inverse(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    (0..).zip(order).for_each(|(position, &row)| positions[row as usize] = position);
    positions
}

/// Moves `rows` to their `positions` in blocks. A block's memory is first touched as its rows come, while theirs is given back.
pub(super) fn deal(rows: Rows, positions: &[u32]) -> Vec<Rows> {
    let (dims, extras, width, mut values) =
        (rows.dims(), rows.extras(), rows.row(0).len(), rows.into_values());
    let room = |block: &[u32]| (Vec::with_capacity(block.len() * width), Vec::with_capacity(block.len()));
    let mut blocks: Vec<(Vec<f64>, Vec<u16>)> = positions.chunks(BLOCK_ROWS).map(room).collect();
    for some in positions.rchunks(ROWS_DEALT_AT_ONCE) {
        let kept = values.len() - some.len() * width;
        for (row, &position) in values[kept..].chunks_exact(width).zip(some) {
            let (own, places) = &mut blocks[position as usize / BLOCK_ROWS];
            own.extend_from_slice(row);
            places.push((position as usize % BLOCK_ROWS) as u16);
        }
        values.truncate(kept);
        values.shrink_to_fit();
    }
    let sort = |(mut own, places): (Vec<f64>, Vec<u16>)| {
        for (row, place) in own.clone().chunks_exact(width).zip(places) {
            own[usize::from(place) * width..][..width].copy_from_slice(row);
        }
        Rows::with_extras(dims, extras, own)
    };
    blocks.into_par_iter().map(sort).collect()
}

fn arrange(rows: &Rows, metric: &[f64], finest: usize, keyed: &mut [(f64, u32)]) {
    if keyed.len() <= finest.max(LEAF_ROWS) || metric.is_empty() {
        return;
    }
    let sample = keyed.iter().step_by(keyed.len().div_ceil(SPREAD_SAMPLE));
    let width =
        |d: usize| metric[d] * Spread::of(sample.clone().map(|&(_, row)| rows.inputs(row as usize)[d])).sd;
    let (_, widest) =
        (0..metric.len()).map(|d| (width(d), d)).fold((0.0, 0), |a, b| if b.0 > a.0 { b } else { a });
    for (key, row) in keyed.iter_mut() {
        *key = rows.inputs(*row as usize)[widest];
    }
    let unit = if keyed.len() > BLOCK_ROWS { BLOCK_ROWS } else { LEAF_ROWS };
    let cut = unit * halves(&(0..keyed.len().div_ceil(unit)))[1].start;
    keyed.select_nth_unstable_by(cut, |a, b| a.0.total_cmp(&b.0));
    let (left, right) = keyed.split_at_mut(cut);
    if unit == BLOCK_ROWS {
        rayon::join(|| arrange(rows, metric, finest, left), || arrange(rows, metric, finest, right));
    } else {
        arrange(rows, metric, finest, left);
        arrange(rows, metric, finest, right);
    }
}
