//! Seeded random streams.

use rand::SeedableRng;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;

/// What a stream is for. Each use has its own, so that adding one leaves the others as they were.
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
}

/// The stream for one purpose under one seed.
pub fn stream(seed: u64, purpose: Purpose) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(purpose as u64);
    rng
}

/// Up to `count` different members of `from`, in random order.
pub fn sample(rng: &mut ChaCha8Rng, from: &[u32], count: usize) -> Vec<u32> {
    index::sample(rng, from.len(), count.min(from.len())).into_iter().map(|i| from[i]).collect()
}
