//! Whether a target repeats with the day, the week or the year.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::line;

/// A block of time holds whole periods, and at least this many rows.
const BLOCK_ROWS: usize = 12;

/// Standard errors by which the other blocks' pattern must agree with a block's own. Each pair of rows counts
/// twice in the sum, so this is about three.
const CONVINCING: f64 = 4.5;

/// A period that people and weather keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Cycle {
    Daily,
    Weekly,
    Yearly,
}

impl Cycle {
    /// Its name.
    pub fn name(self) -> &'static str {
        ["daily", "weekly", "yearly"][self as usize]
    }

    /// Its length in days, and the parts that a pattern gives it.
    fn shape(self) -> (f64, usize) {
        [(1.0, 12), (7.0, 7), (365.2425, 12)][self as usize]
    }

    /// A time in days, as a point on a circle.
    pub fn point(self, days: f64) -> [f64; 2] {
        let (sin, cos) = (TAU * (days.rem_euclid(self.shape().0) / self.shape().0)).sin_cos();
        [cos, sin]
    }

    /// How far that point moves in a day.
    pub fn slopes(self, days: f64) -> [f64; 2] {
        let ([cos, sin], speed) = (self.point(days), TAU / self.shape().0);
        [-speed * sin, speed * cos]
    }
}

/// The cycles whose pattern, learned with a block of time held out, predicts that block. `rows` hold a time in days,
/// and what other inputs leave of the target.
pub fn supported(mut rows: Vec<(f64, f64)>) -> Vec<Cycle> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (Some(&(start, _)), (slope, _)) = (rows.first(), line(rows.iter().copied())) else {
        return Vec::new();
    };
    rows.iter_mut().for_each(|row| row.1 -= slope * (row.0 - start));
    [Cycle::Daily, Cycle::Weekly, Cycle::Yearly]
        .into_iter()
        .filter(|&cycle| take_out(cycle, &mut rows))
        .collect()
}

/// Whether `cycle` is supported; if so, its pattern is subtracted.
fn take_out(cycle: Cycle, rows: &mut [(f64, f64)]) -> bool {
    let ((period, parts), start) = (cycle.shape(), rows[0].0);
    let part = |days: f64| ((days.rem_euclid(period) / period * parts as f64) as usize).min(parts - 1);
    let (mut blocks, mut open) = (Vec::new(), 0..0);
    for run in rows.chunk_by(|a, b| ((a.0 - start) / period).floor() == ((b.0 - start) / period).floor()) {
        open.end += run.len();
        if open.len() >= BLOCK_ROWS || open.end == rows.len() {
            blocks.push(open.clone());
            open.start = open.end;
        }
    }
    // Each block's own level is taken out, so that a slow drift hides nothing.
    let mut tallies = vec![vec![(0.0, 0.0); parts]; blocks.len()];
    let (mut totals, mut squares) = (vec![(0.0, 0.0); parts], 0.0);
    for (block, tally) in blocks.into_iter().zip(&mut tallies) {
        let level = crate::Spread::of(rows[block.clone()].iter().map(|row| row.1)).mean;
        for &(days, value) in &rows[block] {
            for sums in [&mut tally[part(days)], &mut totals[part(days)]] {
                *sums = (sums.0 + value - level, sums.1 + 1.0);
            }
            squares += (value - level).powi(2);
        }
    }
    let (mut agreement, mut size) = (0.0, 0.0);
    for (own, total) in tallies.iter().flat_map(|tally| tally.iter().zip(&totals)) {
        let expected = (total.0 - own.0) / (total.1 - own.1 + 1.0);
        (agreement, size) = (agreement + expected * own.0, size + expected * expected * own.1);
    }
    let convinced =
        agreement > CONVINCING * (size * squares / rows.len() as f64).sqrt() && agreement > 1e-4 * squares;
    if convinced {
        rows.iter_mut().for_each(|row| row.1 -= totals[part(row.0)].0 / totals[part(row.0)].1);
    }
    convinced
}
