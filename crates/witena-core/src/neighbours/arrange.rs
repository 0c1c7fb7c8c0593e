//! Sorting rows into tree order.

use std::ops::Range;

use super::{BLOCK_ROWS, LEAF_ROWS};
use crate::{Rows, Spread};

/// Rows looked at to decide which input to cut.
const SPREAD_SAMPLE: usize = 48;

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
