//! Training rows to predict as if they were new: scattered ones, and ones inside holes cut in the data.

use std::sync::Arc;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use rand_distr::{ChiSquared, StandardNormal};
use rayon::prelude::*;

use super::sites::Sites;
use crate::Result;
use crate::neighbours::RowIndex;
use crate::numerics::random::{Purpose, sample, sample_below, stream};

/// The numbers of rows that holes hide, as far as they are under a tenth of the table.
const HOLE_SIZES: [usize; 4] = [8, 64, 512, 4096];

/// Rows predicted in each hole.
const ROWS_PER_HOLE: usize = 3;

/// Scattered rows for each row in a hole.
const SCATTERED_PER_HOLE_ROW: usize = 3;

/// How many rows are looked at, in turn, for a row's copies. More copies than the last are a common value.
const COPY_SEARCHES: [usize; 2] = [1, 64];

/// In place of a position, marks a row that is not to be held out.
pub(crate) const UNFIT: u32 = u32::MAX;

/// A row to predict, and the sorted rows, it among them, that are hidden meanwhile.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub row: u32,
    pub hidden: Arc<[u32]>,
    /// The one observation in the row that is held out, if any others stay.
    pub target: Option<f64>,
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
    /// Up to `count` scattered observations, and some rows in holes. `positions` says where each of the sites' rows
    /// is in the index, or is [`UNFIT`] for one that must not be drawn.
    pub fn draw(
        index: &RowIndex,
        sites: &Sites,
        positions: &[u32],
        count: usize,
        optimism: f64,
        seed: u64,
    ) -> Result<Self> {
        let (mut rng, mut candidates) = (stream(seed, Purpose::HeldOut), sites.observed.positions());
        let row_of = |observation: u32| positions[sites.site_of(observation)];
        candidates.retain(|&observation| row_of(observation) != UNFIT);
        let drawn = sample(&mut rng, &candidates, count);
        let in_holes = holes(index, &drawn.iter().copied().map(row_of).collect::<Vec<_>>(), &mut rng)?;
        let case = |observation: u32| {
            let (row, (count, squares)) =
                (row_of(observation), sites.rows().pool(sites.site_of(observation)));
            let others_stay = squares > 0.0 || count > 1.0 && !sites.mostly_agree;
            let hidden = with_copies(index, row)?;
            Ok(Case {
                row,
                hidden: hidden.into(),
                target: others_stay.then(|| sites.observed.target(observation as usize)),
            })
        };
        Ok(Self { scattered: drawn.into_par_iter().map(case).collect::<Result<_>>()?, in_holes, optimism })
    }

    /// The same for an index whose observations are not at hand. One of a pool's is made up from the pool's spread.
    pub fn of_index(index: &RowIndex, count: usize, seed: u64) -> Result<Self> {
        let mut rng = stream(seed, Purpose::HeldOut);
        let mut drawn: Vec<u32> =
            sample_below(&mut rng, index.len(), count).into_iter().map(|row| row as u32).collect();
        let rows = index.select(drawn.iter().copied())?;
        let mut pools: Vec<f64> = (0..rows.len()).map(|i| rows.pool(i).0).collect();
        // It is observations that are drawn, and a large pool has more of them.
        if let (true, Ok(weights)) = (rows.extras().pooled, WeightedIndex::new(&pools)) {
            (drawn, pools) = (0..count).map(|_| rng.sample(&weights)).map(|k| (drawn[k], pools[k])).unzip();
        }
        let in_holes = holes(index, &drawn, &mut rng)?;
        let drawn: Vec<_> =
            drawn.into_iter().zip(pools).map(|(row, count)| (row, deviation(&mut rng, count))).collect();
        let case = |&(row, deviation): &(u32, f64)| {
            let (rows, i) = index.locate(row)?;
            let ((count, squares), hidden) = (rows.pool(i), with_copies(index, row)?);

            Ok(Case {
                row,
                hidden: hidden.into(),
                target: (squares > 0.0).then(|| rows.target(i) + deviation * (squares / count).sqrt()),
            })
        };
        Ok(Self { scattered: index.visit(&drawn, |own| own.0, case)?, in_holes, optimism: 0.0 })
    }
}

/// How many of their own sds one of n normal values lies from their average: √(n − 1) g / √(g² + χ²), with n − 2 degrees.
fn deviation(rng: &mut ChaCha8Rng, n: f64) -> f64 {
    let g: f64 = rng.sample(StandardNormal);
    let rest = ChiSquared::new(n - 2.0).map_or(0.0, |squares| rng.sample(squares));
    (n - 1.0).sqrt() * g / (g * g + rest).sqrt()
}

/// `row`, with the rows at the same inputs if all of them have its target too. Such copies would give the answer
/// away. Repeats that differ are honest measurements, and stay. A pool has taken in its copies already.
fn with_copies(index: &RowIndex, row: u32) -> Result<Vec<u32>> {
    let own = index.select([row].into_iter())?;
    if own.extras().pooled {
        return Ok(vec![row]);
    }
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

/// Random rows of a ball around each of the first few `scattered` rows. Most lie off-centre, as queries in a real gap do.
fn holes(index: &RowIndex, scattered: &[u32], rng: &mut ChaCha8Rng) -> Result<Vec<Case>> {
    let centres = &scattered[..scattered.len() / (SCATTERED_PER_HOLE_ROW * ROWS_PER_HOLE)];
    let sizes = HOLE_SIZES.into_iter().filter(|size| 10 * size <= index.len());
    let ball = |&(&centre, size): &(&u32, usize)| {
        let mut hidden = index.nearest(index.select([centre].into_iter())?.inputs(0), size, &[])?;
        hidden.sort_unstable();
        Ok(hidden.into())
    };
    let planned: Vec<_> = centres.iter().zip(sizes.cycle()).collect();
    let balls: Vec<Arc<[u32]>> = index.visit(&planned, |own| *own.0, ball)?;
    let cases = |hidden: Arc<[u32]>| {
        sample(rng, &hidden, ROWS_PER_HOLE).into_iter().map(move |row| Case {
            row,
            hidden: hidden.clone(),
            target: None,
        })
    };
    Ok(balls.into_iter().flat_map(cases).collect())
}
