//! Training rows predicted as if they were new: scattered ones, and ones inside holes cut in the data.

use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::calibration::{NEARBY, Surroundings};
use super::{Committee, Neighbours};
use crate::expert::{LeftOut, Posterior, Residual};
use crate::neighbours::RowIndex;
use crate::numerics::random::sample;
use crate::scores::{DEFAULT_LEVEL, Scorer, Scores, gaussian_width};
use crate::{Monitor, Result};

/// The numbers of rows that holes hide, as far as they are under a tenth of the table.
const HOLE_SIZES: [usize; 4] = [8, 64, 512, 4096];

/// Rows predicted in each hole.
const ROWS_PER_HOLE: usize = 4;

/// Rows to predict, and the sorted rows, they among them, that are hidden meanwhile.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    rows: Vec<u32>,
    hidden: Vec<u32>,
}

/// What happened when a held-out row was predicted.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub residual: Residual,
    pub surroundings: Surroundings,
}

/// Each of `rows`, hidden alone.
pub(crate) fn scattered(rows: &[u32]) -> Vec<Case> {
    rows.iter().map(|&row| Case { rows: vec![row], hidden: vec![row] }).collect()
}

/// About `count` rows in holes: balls of several sizes, each around a random row.
pub(crate) fn holes(index: &RowIndex, count: usize, rng: &mut ChaCha8Rng) -> Result<Vec<Case>> {
    let sizes = HOLE_SIZES.into_iter().filter(|size| 10 * size <= index.len());
    let centres = rand::seq::index::sample(rng, index.len(), count.min(index.len()) / ROWS_PER_HOLE);
    let ball = |(centre, size): (usize, usize)| {
        let mut hidden = index.nearest(index.select([centre as u32].into_iter())?.inputs(0), size, &[])?;
        hidden.sort_unstable();
        Ok(hidden)
    };
    let planned: Vec<_> = centres.into_iter().zip(sizes.cycle()).collect();
    let balls: Vec<Vec<u32>> = planned.into_par_iter().map(ball).collect::<Result<_>>()?;
    Ok(balls.into_iter().map(|hidden| Case { rows: sample(rng, &hidden, ROWS_PER_HOLE), hidden }).collect())
}

/// Who predicts the held-out rows.
pub(crate) enum Judge<'a> {
    /// Local experts of this size.
    Local(&'a Committee, Neighbours),
    /// The exact process on all other rows, in closed form.
    Whole(&'a Committee, LeftOut),
}

impl<'a> Judge<'a> {
    pub fn new(committee: &'a Committee, size: Neighbours, monitor: &dyn Monitor) -> Result<Self> {
        if size.near < committee.index().len() {
            return Ok(Self::Local(committee, size));
        }
        let posterior = committee.process().condition(&committee.index().all_rows()?, monitor)?;
        Ok(Self::Whole(committee, LeftOut::new(&posterior, monitor)?))
    }

    /// A trial for each row of each case, in order.
    pub fn run(&self, cases: &[Case], monitor: &dyn Monitor) -> Result<Vec<Trial>> {
        let rows: Vec<_> =
            cases.iter().flat_map(|case| case.rows.iter().map(|&row| (row, &case.hidden))).collect();
        rows.into_par_iter().with_max_len(16).map(|(row, hidden)| self.trial(row, hidden, monitor)).collect()
    }

    fn trial(&self, position: u32, hidden: &[u32], monitor: &dyn Monitor) -> Result<Trial> {
        let (Self::Local(committee, _) | Self::Whole(committee, _)) = self;
        let row = committee.index().select([position].into_iter())?;
        match self {
            Self::Local(_, size) => {
                let estimate = committee.estimate(row.inputs(0), *size, hidden, monitor)?;
                let variance = estimate.moments.latent_variance
                    + committee.process().noise_variance
                    + row.known_noise(0);
                let residual = Residual { error: row.target(0) - estimate.moments.mean, variance };
                Ok(Trial { residual, surroundings: estimate.surroundings })
            }
            Self::Whole(_, left_out) => {
                let rows =
                    [vec![position], committee.index().nearest(row.inputs(0), NEARBY, hidden)?].concat();
                let residuals = left_out.residuals(hidden, &rows, monitor)?;
                let variance = residuals[0].variance - row.known_noise(0);
                Ok(Trial {
                    residual: residuals[0],
                    surroundings: Surroundings::new(variance, residuals[1..].iter().copied()),
                })
            }
        }
    }
}

/// The leave-one-out scores of the textbook posterior on `count` rows.
pub(super) fn textbook_scores(
    posterior: &Posterior,
    count: usize,
    monitor: &dyn Monitor,
) -> Result<Option<Scores>> {
    Ok(scores(posterior.leave_one_out(count, monitor)?.into_iter(), gaussian_width(DEFAULT_LEVEL)))
}

/// Scores for intervals of `width` sds.
pub(super) fn scores(residuals: impl Iterator<Item = Residual>, width: f64) -> Option<Scores> {
    let mut scorer = Scorer::default();
    for Residual { error, variance } in residuals {
        scorer.add(error, variance.sqrt(), error.abs() <= width * variance.sqrt());
    }
    scorer.scores()
}
