//! A monotone warp that evens out a skewed input: asinh((x − centre)/scale), which is a logarithm in the tails.

use serde::{Deserialize, Serialize};

use super::effects::Factor;
use super::line;

/// An input is skewed if its correlation with its own ranks is below this. A Gaussian's is 0.98.
const SKEWED_BELOW: f64 = 0.95;

/// A warp must raise that correlation by this much.
const LEAST_GAIN: f64 = 0.025;

/// A curve is all but straight if its correlation with the input is above this.
const STRAIGHT_FROM: f64 = 0.9;

/// With fewer values than this, a warp changes too little.
const LEAST_VALUES: usize = 8;

/// Each scale that is tried is half the last, from the input's range down.
const HALVINGS: i32 = 48;

/// A warp for one input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    centre: f64,
    scale: f64,
    /// The training range. Beyond it the warp goes on straight, so that far queries stay far.
    low: f64,
    high: f64,
}

impl Warp {
    /// The warp that makes `sorted`, a sample of an input that runs from `low` to `high`, most like its ranks;
    /// `None` if it is not skewed.
    pub fn evening_out(sorted: &[f64], (low, high): (f64, f64)) -> Option<Self> {
        // Ties share their middle rank, and count as its square root, so that a heap of zeros does not decide all.
        let (mut ranked, mut rank) = (Vec::new(), 0.0);
        for ties in sorted.chunk_by(|a, b| a == b) {
            let weight = (ties.len() as f64).sqrt().round();
            ranked.extend(std::iter::repeat_n((ties[0], rank + 0.5 * weight), weight as usize));
            rank += weight;
        }
        let evenness = |warp: Option<Self>| {
            let points: Vec<_> = ranked
                .iter()
                .step_by(ranked.len().div_ceil(256))
                .chain(ranked.last())
                .map(|&(x, rank)| (warp.map_or(x, |warp| warp.at(x)), rank))
                .collect();
            line(points.into_iter()).1
        };
        if sorted.chunk_by(|a, b| a == b).count() < LEAST_VALUES || evenness(None) >= SKEWED_BELOW {
            return None;
        }
        // A plain logarithm is the likeliest truth, so zero comes first and keeps a close call.
        let centres = [(0.0, 0.005), (low, 0.0), (high, 0.0), (sorted[sorted.len() / 2], -0.01)];
        let warps = centres.into_iter().flat_map(|(centre, favour)| {
            (1..HALVINGS).map(move |step| {
                (Self { centre, scale: (high - low) * 0.5f64.powi(step), low, high }, favour)
            })
        });
        let scored = warps.map(|(warp, favour)| (evenness(Some(warp)) + favour, warp));
        let (best, warp) = scored.reduce(|best, next| if next.0 > best.0 + 1e-4 { next } else { best })?;
        (best > evenness(None) + LEAST_GAIN).then_some(warp)
    }

    /// Whether it would bend a curve that is all but straight. The curve has a value for each bin of `factor`, which
    /// came from `inputs`.
    pub fn bends(&self, inputs: &[f64], factor: &Factor, curve: &[f64]) -> bool {
        let mut sums = vec![[0.0; 3]; curve.len()];
        let rows = inputs.iter().zip(&factor.codes).step_by(inputs.len().div_ceil(1 << 14));
        for (&x, &bin) in rows.filter(|row| !row.0.is_nan()) {
            sums[bin as usize].iter_mut().zip([x, self.at(x), 1.0]).for_each(|(sum, term)| *sum += term);
        }
        let bins = sums.iter().zip(curve).filter(|bin| bin.0[2] > 0.0);
        let straightness =
            |axis: usize| line(bins.clone().map(|(sums, &value)| (sums[axis] / sums[2], value))).1.abs();
        straightness(0) > straightness(1).max(STRAIGHT_FROM)
    }

    /// The warped value of `x`.
    pub fn at(&self, x: f64) -> f64 {
        let within = x.max(self.low).min(self.high);
        ((within - self.centre) / self.scale).asinh() + (x - within) / self.scale.hypot(within - self.centre)
    }

    /// The derivative of that.
    pub fn slope(&self, x: f64) -> f64 {
        self.scale.hypot(x.max(self.low).min(self.high) - self.centre).recip()
    }

    /// Whether the numbers are ones that fitting could have given.
    pub fn is_valid(&self) -> bool {
        self.scale > 0.0 && self.low < self.high
    }
}
