//! A start for a period. The evidence has a peak at every wrong period too, so climbing cannot find it.

use std::f64::consts::TAU;

use crate::{Rows, Spread};

const MOST_ROWS: usize = 2000;

/// Frequencies tried for each whole cycle over the input's range.
const OVERSAMPLING: usize = 6;

/// The period in input `column` at which the periodogram of the target, less its straight line, peaks.
/// It is sought between two cycles in the range and one cycle in three rows.
pub(super) fn strongest_period(rows: &Rows, column: usize) -> Option<f64> {
    let mut points: Vec<_> = (0..rows.len()).map(|i| (rows.inputs(i)[column], rows.target(i))).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    // A long series is looked at twice: in part at full resolution, and as a whole in averaged runs.
    let run = points.len().div_ceil(MOST_ROWS);
    let average = |some: &[(f64, f64)]| {
        (Spread::of(some.iter().map(|p| p.0)).mean, Spread::of(some.iter().map(|p| p.1)).mean)
    };
    let whole = peak(&points.chunks(run).map(average).collect::<Vec<_>>());
    let part = (run > 1).then(|| peak(&points[..MOST_ROWS])).flatten();
    whole.into_iter().chain(part).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, period)| period)
}

/// The greatest power per row among sorted `points`, and its period.
fn peak(points: &[(f64, f64)]) -> Option<(f64, f64)> {
    let (x, y) = (Spread::of(points.iter().map(|p| p.0)), Spread::of(points.iter().map(|p| p.1)));
    let range = points.last()?.0 - points[0].0;
    let distinct = points.chunk_by(|a, b| a.0 == b.0).count();
    let frequencies = 2 * OVERSAMPLING..OVERSAMPLING * distinct / 3;
    if frequencies.is_empty() {
        return None;
    }
    let standard = |value: f64| (value - x.mean) / x.sd;
    let slope = points.iter().map(|p| standard(p.0) * (p.1 - y.mean)).sum::<f64>() / points.len() as f64;
    let mut sums = vec![(0.0, 0.0); frequencies.end];
    for point in points {
        // Each frequency's phase is the last one's, turned by a fixed angle.
        let (sin, cos) = (TAU * (point.0 - x.mean) / (range * OVERSAMPLING as f64)).sin_cos();
        let mut wave = (point.1 - y.mean - slope * standard(point.0), 0.0);
        for sum in &mut sums {
            *sum = (sum.0 + wave.0, sum.1 + wave.1);
            wave = (wave.0 * cos - wave.1 * sin, wave.0 * sin + wave.1 * cos);
        }
    }
    let power =
        |f: usize| (sums[f].0.hypot(sums[f].1) / points.len() as f64, range * OVERSAMPLING as f64 / f as f64);
    frequencies.map(power).max_by(|a, b| a.0.total_cmp(&b.0))
}
