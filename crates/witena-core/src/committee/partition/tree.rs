//! Cutting rows into compact modules: recursively, at the median of the principal axis.

use std::ops::Range;

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Module;
use crate::{Rows, Spread};

/// Rows looked at to find an axis.
const AXIS_SAMPLE: usize = 256;
const POWER_ITERATIONS: usize = 8;

/// All of `members`, in modules of equal size, at most `size`, that are compact under `metric`.
pub fn tree(rows: &Rows, members: &[u32], metric: &[f64], size: usize) -> Vec<Module> {
    let count = members.len().div_ceil(size);
    Cutter { rows, metric, wanted: &(0..count).collect::<Vec<_>>() }.cut(&mut keyed(members), 0..count)
}

/// At most `wanted` of the [`tree`]'s modules, spread evenly through it. The others are never cut.
pub fn sample_of_tree(
    rows: &Rows,
    members: &[u32],
    metric: &[f64],
    (size, wanted): (usize, usize),
    rng: &mut ChaCha8Rng,
) -> Vec<Module> {
    let count = members.len().div_ceil(size);
    let wanted = wanted.min(count);
    let picks: Vec<_> =
        (0..wanted).map(|i| rng.random_range(i * count / wanted..(i + 1) * count / wanted)).collect();
    Cutter { rows, metric, wanted: &picks }.cut(&mut keyed(members), 0..count)
}

fn keyed(members: &[u32]) -> Vec<(f64, u32)> {
    members.iter().map(|&row| (0.0, row)).collect()
}

struct Cutter<'a> {
    rows: &'a Rows,
    metric: &'a [f64],
    wanted: &'a [usize],
}

impl Cutter<'_> {
    /// The wanted ones among the modules `numbers`, which share `members`.
    fn cut(&self, members: &mut [(f64, u32)], numbers: Range<usize>) -> Vec<Module> {
        let next_wanted = self.wanted.get(self.wanted.partition_point(|&number| number < numbers.start));
        if next_wanted.is_none_or(|&number| number >= numbers.end) {
            return Vec::new();
        }
        if numbers.len() == 1 {
            let mut module: Module = members.iter().map(|&(_, row)| row).collect();
            module.sort_unstable();
            return vec![module];
        }
        let (centre, axis) = self.principal_axis(members);
        for (key, row) in members.iter_mut() {
            let terms = self.rows.inputs(*row as usize).iter().zip(&centre).zip(&axis);
            *key = terms.map(|((x, centre), along)| (x - centre) * along).sum();
        }
        let half = numbers.len() / 2;
        let at = members.len() * half / numbers.len();
        members.select_nth_unstable_by(at, |a, b| a.0.total_cmp(&b.0));
        let ((left, right), middle) = (members.split_at_mut(at), numbers.start + half);
        let (mut modules, more) =
            rayon::join(|| self.cut(left, numbers.start..middle), || self.cut(right, middle..numbers.end));
        modules.extend(more);
        modules
    }

    /// A centre, and what to multiply offsets from it by to get places along the widest direction.
    fn principal_axis(&self, members: &[(f64, u32)]) -> (Vec<f64>, Vec<f64>) {
        let sample = members.iter().step_by(members.len().div_ceil(AXIS_SAMPLE));
        let sample = sample.map(|&(_, row)| self.rows.inputs(row as usize));
        let spreads: Vec<_> =
            (0..self.metric.len()).map(|d| Spread::of(sample.clone().map(|x| x[d]))).collect();
        let offsets =
            |x: &[f64]| x.iter().zip(&spreads).zip(self.metric).map(|((x, s), w)| (x - s.mean) * w).collect();
        let points: Vec<Vec<f64>> = sample.map(offsets).collect();
        // Unequal shares, so that two inputs that mirror each other do not cancel.
        let start = spreads.iter().zip(self.metric).enumerate();
        let mut axis: Vec<f64> = start.map(|(d, (s, w))| s.sd * w * (2.0 + (d as f64).sin())).collect();
        for _ in 0..POWER_ITERATIONS {
            let longest = axis.iter().fold(f64::MIN_POSITIVE, |longest, a| a.abs().max(longest));
            let mut next = vec![0.0; axis.len()];
            for point in &points {
                let along = point.iter().zip(&axis).map(|(z, a)| z * a).sum::<f64>() / longest;
                next.iter_mut().zip(point).for_each(|(sum, z)| *sum += along * z);
            }
            axis = next;
        }
        (spreads.iter().map(|s| s.mean).collect(), axis.iter().zip(self.metric).map(|(a, w)| a * w).collect())
    }
}
