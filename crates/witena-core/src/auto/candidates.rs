//! The kernels that the default model chooses among.

use crate::expert::Process;
use crate::kernel::Family::{self, Matern12, Matern32, Matern52, Se};
use crate::kernel::{Kernel, Leaf};

/// The profiles of each candidate, from short range to long.
const CANDIDATES: [&[Family]; 8] = [
    &[Se, Se],
    &[Matern52, Matern52],
    &[Matern32, Matern12],
    &[Matern32, Se],
    &[Matern12, Matern52],
    &[Se],
    &[Matern52],
    &[Matern32],
];

/// The candidate that is seldom far from the best.
pub(super) const SAFEST: usize = 1;

/// Where two scales start, from the one: a share of its variance, and a multiple of its length-scales.
const SCALES: [(f64, f64); 2] = [(0.2, 0.6), (0.6, 3.0)];

/// A second scale can overfit only small tables, so larger ones skip the candidates without it.
const ALWAYS_TWO_SCALES: usize = 3000;

/// A start for each candidate that suits a table of `rows` rows, made from one roughly trained leaf.
pub(super) fn starts(rough: &Leaf, noise_variance: f64, rows: usize) -> Vec<Process> {
    let leaf = |(&family, &scale): (&Family, &(f64, f64))| rescaled(rough, family, scale);
    let start = |profiles: &[Family]| {
        let scales = if profiles.len() == 1 { &[(1.0, 1.0)][..] } else { &SCALES };
        Process { kernel: Kernel::sum(profiles.iter().zip(scales).map(leaf).collect()), noise_variance }
    };
    CANDIDATES
        .into_iter()
        .filter(|profiles| profiles.len() == 2 || rows < ALWAYS_TWO_SCALES)
        .map(start)
        .collect()
}

/// A trained candidate with one more leaf, at a shorter range than its first: smooth if that is, and else as rough as can be.
pub(super) fn finer(process: &Process) -> Process {
    let (leaves, short) = (process.kernel.leaves(), &process.kernel.leaves()[0]);
    let (family, stretch) = if short.family == Se { (Se, 0.5) } else { (Matern12, 0.25) };
    let finer = rescaled(short, family, (stretch * stretch, stretch));
    Process { kernel: Kernel::sum([&[finer], leaves].concat()), ..process.clone() }
}

/// `leaf` in another family, with a share of its variance and a multiple of its length-scales.
fn rescaled(leaf: &Leaf, family: Family, (share, stretch): (f64, f64)) -> Leaf {
    let length_scales = leaf.length_scales.iter().map(|scale| scale * stretch).collect();
    Leaf { family, variance: leaf.variance * share, length_scales, ..leaf.clone() }
}
