//! More noise than the evidence asks for, where that predicts better.
//!
//! If some rows are exact and others noisy, the evidence takes the level of the exact ones, and the mean follows the others' noise.

use super::marks::Marks;
use crate::committee::Neighbours;
use crate::committee::exam::Exam;
use crate::committee::judge::Judge;
use crate::committee::rules::local::LocalRule;
use crate::expert::Process;
use crate::kernel::{Kernel, Leaf};
use crate::neighbours::RowIndex;
use crate::{Monitor, Result, Spread};

/// The levels that are tried in turn, as multiples of the held-out squared error.
const LEVELS: [f64; 4] = [0.0625, 0.25, 1.0, 4.0];

const NEIGHBOURS: usize = 64;

/// The standard errors, and the share of itself, by which the squared error must fall.
const CLEARLY: f64 = 2.5;
const LEAST_GAIN: f64 = 0.01;

/// `process`, with its noise raised to the level with the best marks among those at which the `exam`'s errors clearly fall.
pub(super) fn raise(
    process: Process,
    index: &RowIndex,
    exam: &Exam,
    monitor: &dyn Monitor,
) -> Result<Process> {
    let sit = |process: &Process| {
        Judge::new(LocalRule::new(process, index), Neighbours::fixed(NEIGHBOURS), monitor)?
            .run(&exam.scattered, monitor)
    };
    let first = sit(&process)?;
    let (Marks { mut loss, rmse }, mut best) = (Marks::of(&first, &[]), process.clone());
    let (error, mut gained) = (rmse * rmse, 0.0);
    for level in LEVELS.into_iter().filter(|level| level * error > 2.0 * process.noise_variance) {
        // Only the ratio moves the mean, and the noise cannot be more than all of the error.
        let shrunk = |leaf: &Leaf| Leaf { variance: leaf.variance / level.max(1.0), ..leaf.clone() };
        let kernel = Kernel::sum(process.kernel.leaves().iter().map(shrunk).collect());
        let raised = Process { kernel, noise_variance: level.min(1.0) * error };
        let trials = sit(&raised)?;
        let gain = Spread::of(
            first.iter().zip(&trials).map(|(a, b)| a.residual.error.powi(2) - b.residual.error.powi(2)),
        );
        if gain.mean <= std::mem::replace(&mut gained, gain.mean) {
            break;
        }
        let own = Marks::of(&trials, &[]).loss;
        if own < loss && gain.mean > (LEAST_GAIN * error).max(CLEARLY * gain.sd / (first.len() as f64).sqrt())
        {
            (best, loss) = (raised, own);
        }
    }
    Ok(best)
}
