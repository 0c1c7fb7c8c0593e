//! What stands in for a missing input.
//!
//! Where training had many gaps in a column, the model has learned what they mean, and a query's gap is encoded as
//! theirs were. Otherwise the query is predicted at several likely values, and the answers are mixed.

use serde::{Deserialize, Serialize};
use witena_core::features::line;

use crate::Spread;

/// The likely values that are tried.
pub(crate) const DRAWS: usize = 8;

/// The averages of a standard Gaussian's eighths, from the middle up.
const GAUSSIAN_EIGHTHS: [f64; DRAWS / 2] = [0.158, 0.491, 0.895, 1.647];

/// Training rows with a gap that earn the column a feature to mark them, and that show what a gap means.
const FLAGGED_FROM: usize = 4;
const LEARNED_FROM: usize = 20;

/// Another input predicts this one if they are correlated by this much, over this many rows.
const PARTNERED_FROM: (f64, usize) = (0.5, 30);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Gaps {
    /// Training rows with a gap.
    pub rows: usize,
    /// Whether a feature marks a gap.
    pub flagged: bool,
    /// The variance that a gap adds.
    pub doubt: f64,
    /// The square of how far a gap shifts the target, where no feature marks it and so no model can learn that.
    pub surprise: f64,
    /// The one value that stands in, and the likely ones.
    middle: f64,
    likely: [f64; DRAWS],
    partner: Option<Partner>,
}

/// The input that best predicts this one: value = slope × the partner's + one of the residuals.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Partner {
    input: usize,
    slope: f64,
    residuals: [f64; DRAWS],
    /// The sample's range, which no value leaves.
    range: (f64, f64),
}

impl Gaps {
    /// For a column of numbers, of whose observed values `sorted` is a sample.
    pub fn of_numbers(rows: usize, sorted: &[f64], may_flag: bool) -> Self {
        let (likely, middle) = (eighths(sorted), sorted[sorted.len() / 2]);
        Self { rows, flagged: may_flag && rows >= FLAGGED_FROM, middle, likely, ..Self::default() }
    }

    /// For a category, whose gaps are a level. `sorted` is a sample of the other levels, by their effect.
    pub fn of_levels(rows: usize, sorted: &[f64]) -> Self {
        let likely = std::array::from_fn(|k| sorted[(2 * k + 1) * sorted.len() / (2 * DRAWS)]);
        Self { rows, middle: if rows > 0 { 0.0 } else { likely[DRAWS / 2] }, likely, ..Self::default() }
    }

    pub fn gaussian(spread: Spread) -> Self {
        let z = GAUSSIAN_EIGHTHS.iter().rev().map(|z| -z).chain(GAUSSIAN_EIGHTHS);
        Self::of_numbers(0, &z.map(|z| spread.mean + z * spread.sd).collect::<Vec<_>>(), false)
    }

    /// Looks among `others`, which are inputs' positions with a sample of their values in the same rows as `own`.
    pub fn find_partner<'a>(&mut self, own: &[f64], others: impl Iterator<Item = (usize, &'a [f64])>) {
        let pairs = |other: &'a [f64]| {
            other.iter().copied().zip(own.iter().copied()).filter(|pair| !(pair.0 + pair.1).is_nan())
        };
        let lines = others
            .filter(|other| pairs(other.1).count() >= PARTNERED_FROM.1)
            .map(|other| (line(pairs(other.1)), other));
        let best = lines
            .filter(|found| found.0.1.abs() >= PARTNERED_FROM.0)
            .max_by(|a, b| a.0.1.abs().total_cmp(&b.0.1.abs()));
        self.partner = best.map(|((slope, _), (input, other))| {
            let mut residuals: Vec<f64> = pairs(other).map(|(x, y)| y - slope * x).collect();
            residuals.sort_unstable_by(f64::total_cmp);
            let range = pairs(other)
                .fold((f64::MAX, f64::MIN), |range, pair| (range.0.min(pair.1), range.1.max(pair.1)));
            Partner { input, slope, residuals: eighths(&residuals), range }
        });
    }

    /// Makes up for the removal of the input at position `gone`.
    pub fn forget(&mut self, gone: usize) {
        self.partner.take_if(|partner| partner.input == gone);
        self.partner.iter_mut().for_each(|partner| partner.input -= usize::from(partner.input > gone));
    }

    /// Whether a query's gap is encoded as training's were.
    pub fn are_learned(&self, is_category: bool) -> bool {
        self.rows >= LEARNED_FROM && (self.flagged || is_category)
    }

    /// The one value that stands in for a gap in `raw`.
    pub fn fill(&self, raw: &[f64]) -> f64 {
        self.beside(raw, |residuals| 0.5 * (residuals[DRAWS / 2 - 1] + residuals[DRAWS / 2]))
            .unwrap_or(self.middle)
    }

    /// The `k`th of the likely values, from low to high.
    pub fn draw(&self, raw: &[f64], k: usize) -> f64 {
        self.beside(raw, |residuals| residuals[k]).unwrap_or(self.likely[k])
    }

    /// The input that a stand-in `value` for a gap in `raw` moves with, and its slope in that.
    pub fn follows(&self, raw: &[f64], value: f64) -> Option<(usize, f64)> {
        let moves = |partner: &&Partner| {
            !raw[partner.input].is_nan() && partner.range.0 < value && value < partner.range.1
        };
        self.partner.as_ref().filter(moves).map(|partner| (partner.input, partner.slope))
    }

    /// A low, a middling and a high value.
    pub fn usual(&self) -> [f64; 3] {
        [self.likely[0], self.middle, self.likely[DRAWS - 1]]
    }

    fn beside(&self, raw: &[f64], residual: impl Fn(&[f64; DRAWS]) -> f64) -> Option<f64> {
        let Partner { input, slope, residuals, range } =
            self.partner.as_ref().filter(|partner| !raw[partner.input].is_nan())?;
        Some((slope * raw[*input] + residual(residuals)).max(range.0).min(range.1))
    }

    pub fn is_valid(&self, inputs: usize) -> bool {
        self.doubt.min(self.surprise) >= 0.0 && self.partner.iter().all(|partner| partner.input < inputs)
    }
}

/// The average of each eighth of `sorted`.
fn eighths(sorted: &[f64]) -> [f64; DRAWS] {
    std::array::from_fn(|k| {
        let from = k * sorted.len() / DRAWS;
        Spread::of(sorted[from..((k + 1) * sorted.len() / DRAWS).max(from + 1)].iter().copied()).mean
    })
}
