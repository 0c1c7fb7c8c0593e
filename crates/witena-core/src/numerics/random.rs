//! Seeded random streams.

use faer::Mat;
use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// What a stream is for. Unlike uses have their own, so that adding one leaves the others as they were.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    /// Thinning rows and picking modules to train on.
    Modules,
    /// Picking rows to hold out.
    HeldOut,
    /// Picking rows to measure the inputs' effects on.
    Importance,
    /// Picking rows to fit curves to.
    Curves,
    /// Dealing rows into random modules or folds.
    Shuffle,
    /// Picking the rows that every expert of the `grbcm` rule has.
    Communication,
    /// Picking rows for a pilot model.
    Pilot,
    /// Picking rows to describe the columns by.
    Survey,
    /// Picking the rows that a model keeps as they were given.
    Sample,
    /// Drawing from the posterior of the function.
    Draws,
    /// Drawing the noise on top of that.
    Noise,
    /// Dealing rows into the folds of a cross-validation.
    Folds,
}

/// The stream for one purpose under one seed.
pub fn stream(seed: u64, purpose: Purpose) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(purpose as u64);
    rng
}

/// Up to `count` different members of `from`, in random order.
pub fn sample(rng: &mut ChaCha8Rng, from: &[u32], count: usize) -> Vec<u32> {
    sample_below(rng, from.len(), count).into_iter().map(|i| from[i]).collect()
}

/// The same for the numbers below `end`.
pub fn sample_below(rng: &mut ChaCha8Rng, end: usize, count: usize) -> Vec<usize> {
    index::sample(rng, end, count.min(end)).into_vec()
}

/// Independent standard normals. More columns leave the first ones as they were.
pub fn normals(rng: &mut ChaCha8Rng, rows: usize, columns: usize) -> Mat<f64> {
    let mut normals = Mat::zeros(rows, columns);
    normals.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|z| *z = rng.sample(StandardNormal));
    normals
}
