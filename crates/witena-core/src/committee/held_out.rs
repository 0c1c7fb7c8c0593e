//! Training rows predicted as if they were new: scattered ones, and ones inside holes cut in the data.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::Neighbours;
use super::calibration::{NEARBY, Surroundings};
use super::rules::local::LocalRule;
use crate::expert::{LeftOut, Residual};
use crate::neighbours::RowIndex;
use crate::numerics::random::{Purpose, sample, stream};
use crate::scores::{Scorer, Scores};
use crate::{Monitor, Result};

/// The numbers of rows that holes hide, as far as they are under a tenth of the table.
const HOLE_SIZES: [usize; 4] = [8, 64, 512, 4096];

/// Rows predicted in each hole.
const ROWS_PER_HOLE: usize = 3;

/// Scattered rows for each row in a hole.
const SCATTERED_PER_HOLE_ROW: usize = 3;

/// How many rows are looked at, in turn, for a row's copies. More copies than the last are a common value.
const COPY_SEARCHES: [usize; 2] = [1, 64];

/// A row to predict, and the sorted rows, it among them, that are hidden meanwhile.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    row: u32,
    hidden: Arc<[u32]>,
}

/// Held-out rows of both kinds.
#[derive(Debug)]
pub(crate) struct Exam {
    pub scattered: Vec<Case>,
    pub in_holes: Vec<Case>,
    /// Hyperparameters per row that were trained on these very rows, and so flatter the model on them.
    pub optimism: f64,
}

impl Exam {
    /// Up to `count` scattered rows from `candidates`, which are positions in the index, and some in holes.
    pub fn draw(
        index: &RowIndex,
        candidates: &[u32],
        count: usize,
        optimism: f64,
        seed: u64,
    ) -> Result<Self> {
        let mut rng = stream(seed, Purpose::HeldOut);
        let rows = sample(&mut rng, candidates, count);
        let in_holes =
            holes(index, &rows[..rows.len() / (SCATTERED_PER_HOLE_ROW * ROWS_PER_HOLE)], &mut rng)?;
        let case = |row: u32| Ok(Case { row, hidden: with_copies(index, row)?.into() });
        Ok(Self { scattered: rows.into_par_iter().map(case).collect::<Result<_>>()?, in_holes, optimism })
    }
}

/// `row`, with the rows at the same inputs if all of them have its target too. Such copies would give the answer
/// away. Repeats that differ are honest measurements, and stay.
fn with_copies(index: &RowIndex, row: u32) -> Result<Vec<u32>> {
    let own = index.select([row].into_iter())?;
    for count in COPY_SEARCHES.into_iter().map(|count| count.min(index.len() / 2)) {
        let near = index.nearest(own.inputs(0), count, &[row])?;
        let others = index.select(near.iter().copied())?;
        let repeats: Vec<_> = (0..near.len()).filter(|&i| others.inputs(i) == own.inputs(0)).collect();
        if repeats.iter().any(|&i| others.target(i) != own.target(0)) {
            break;
        }
        if repeats.len() < near.len() {
            let mut copies: Vec<_> = repeats.into_iter().map(|i| near[i]).chain([row]).collect();
            copies.sort_unstable();
            return Ok(copies);
        }
    }
    Ok(vec![row])
}

/// Random rows of a ball around each of `centres`. Most lie off-centre, as queries in a real gap do.
fn holes(index: &RowIndex, centres: &[u32], rng: &mut ChaCha8Rng) -> Result<Vec<Case>> {
    let sizes = HOLE_SIZES.into_iter().filter(|size| 10 * size <= index.len());
    let ball = |(&centre, size): (&u32, usize)| {
        let mut hidden = index.nearest(index.select([centre].into_iter())?.inputs(0), size, &[])?;
        hidden.sort_unstable();
        Ok(hidden.into())
    };
    let planned: Vec<_> = centres.iter().zip(sizes.cycle()).collect();
    let balls: Vec<Arc<[u32]>> = planned.into_par_iter().map(ball).collect::<Result<_>>()?;
    let cases = |hidden: Arc<[u32]>| {
        sample(rng, &hidden, ROWS_PER_HOLE).into_iter().map(move |row| Case { row, hidden: hidden.clone() })
    };
    Ok(balls.into_iter().flat_map(cases).collect())
}

/// What happened when a held-out row was predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub residual: Residual,
    pub surroundings: Surroundings,
}

/// Who predicts the held-out rows.
pub(crate) enum Judge<'a> {
    /// Local experts of this size.
    Local(LocalRule<'a>, Neighbours),
    /// The exact process on all other rows, in closed form.
    Whole(LocalRule<'a>, LeftOut),
}

impl<'a> Judge<'a> {
    pub fn new(rule: LocalRule<'a>, size: Neighbours, monitor: &dyn Monitor) -> Result<Self> {
        if size.near < rule.index.len() {
            return Ok(Self::Local(rule, size));
        }
        let posterior = rule.process.condition(&rule.index.all_rows()?, monitor)?;
        Ok(Self::Whole(rule, LeftOut::new(&posterior, monitor)?))
    }

    /// The trials of the scattered rows, and of those in holes.
    pub fn sit(&self, exam: &Exam, monitor: &dyn Monitor) -> Result<(Vec<Trial>, Vec<Trial>)> {
        Ok((self.run(&exam.scattered, monitor)?, self.run(&exam.in_holes, monitor)?))
    }

    /// A trial for each case, in order.
    pub fn run(&self, cases: &[Case], monitor: &dyn Monitor) -> Result<Vec<Trial>> {
        cases.par_iter().with_max_len(16).map(|case| self.trial(case, monitor)).collect()
    }

    fn trial(&self, case: &Case, monitor: &dyn Monitor) -> Result<Trial> {
        let (Self::Local(rule, _) | Self::Whole(rule, _)) = self;
        let row = rule.index.select([case.row].into_iter())?;
        match self {
            Self::Local(_, size) => {
                let estimate = rule.estimate(row.inputs(0), *size, &case.hidden, monitor)?;
                let variance =
                    estimate.moments.latent_variance + rule.process.noise_variance + row.known_noise(0);
                let residual = Residual { error: row.target(0) - estimate.moments.mean, variance };
                Ok(Trial { residual, surroundings: estimate.surroundings })
            }
            Self::Whole(_, left_out) => {
                monitor.check()?;
                let rows =
                    [vec![case.row], rule.index.nearest(row.inputs(0), NEARBY, &case.hidden)?].concat();
                let residuals = left_out.residuals(&case.hidden, &rows, monitor)?;
                let variance = residuals[0].variance - row.known_noise(0);
                Ok(Trial {
                    residual: residuals[0],
                    surroundings: Surroundings::new(variance, residuals[1..].iter().copied()),
                })
            }
        }
    }
}

/// The scores of `residuals`, with intervals of `width` sds.
pub(crate) fn scores(residuals: impl IntoIterator<Item = Residual>, width: f64) -> Option<Scores> {
    let mut scorer = Scorer::default();
    for Residual { error, variance } in residuals {
        scorer.add(error, variance.sqrt(), error.abs() <= width * variance.sqrt());
    }
    scorer.scores()
}
