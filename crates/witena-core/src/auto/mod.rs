//! The default model: a committee whose kernel is chosen from the data.
//!
//! 1. One Matérn 5/2 leaf is trained on small modules, which are cut again once its length-scales are known.
//! 2. The same is done on what a curve per input leaves unexplained; held-out rows pick one of the two.
//! 3. Candidates with one or two scales start from that leaf, are trained briefly, and meet the same rows.
//! 4. The winner is given a full metric, if that does better on modules that it has not seen.
//! 5. It is trained on a sample of modules at all scales.
//! 6. Its noise is raised, if that clearly predicts better.
//! 7. On dense, noisy rows, a global basis goes under the local experts.
//! 8. Held-out rows set the neighbour counts and the calibration.

mod candidates;
mod coach;
mod effort;
mod global;
mod large;
mod marks;
mod metric;
mod noise;
pub mod outliers;
mod pilot;
mod search;

pub use effort::Effort;
pub use global::Summer;
pub use large::fit_stored;
pub use pilot::Pilot;

use crate::committee::Fitted;
use crate::committee::sites::{Repeats, Sites};
use crate::expert::Process;
use crate::trend::{Curves, Trend};
use crate::{Monitor, Result, Rows};
use search::Search;

/// A table of more rows than this is searched through a sketch.
const LARGE_ROWS: usize = 1 << 19;

/// Curves are tried under the kernel only if, alone, their error is within this multiple of the kernel's.
const CURVES_WITHIN: f64 = 1.8;

/// Nats per row that curves must gain over the rough kernel, which the finished one improves on too. Their
/// leverage is charged on top, as their smoothness was chosen on the held-out rows among others.
const CURVES_MARGIN: f64 = 0.03;

/// What the user fixed of the default model.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The most rows in a module; chosen from the data if `None`.
    pub module_size: Option<usize>,
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
    /// What a [`Pilot`] on the same inputs found, which saves finding it again.
    pub start: Option<Process>,
    /// How much time to spend.
    pub effort: Effort,
    /// Seeds the samples of modules and of held-out rows.
    pub seed: u64,
}

/// Fits the default model to two or more `rows`, from which `trend` was subtracted. If it adds curves or axes to
/// `trend`, it changes `rows` to match. Of very many rows it leaves only a random sample.
pub fn fit(rows: &mut Rows, trend: &mut Trend, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    if rows.len() > LARGE_ROWS {
        return large::fit(rows, trend, plan, monitor);
    }
    let (curves, finish) =
        (|rows: &Rows| Curves::fit(rows, plan.seed, monitor), |search: Search| search.finish(plan));
    let fitted;
    ((fitted, trend.axes), trend.curves) = with_best_search(rows, plan, curves, finish, monitor)?;
    trend.prepare(rows);
    Ok(fitted)
}

/// What `finish` makes of a search on `rows`, or on what some `curves` leave of them if that does better; and those curves.
fn with_best_search<T>(
    rows: &Rows,
    plan: &Plan,
    curves: impl FnOnce(&Rows) -> Result<Option<Curves>>,
    finish: impl FnOnce(Search) -> Result<T>,
    monitor: &dyn Monitor,
) -> Result<(T, Option<Curves>)> {
    let sites = Sites::new(rows, Repeats::PooledWithoutCopies);
    let plain = Search::start(&sites, plan.start.as_ref(), plan, monitor)?;
    let Some(curves) = curves(rows)? else { return Ok((finish(plain)?, None)) };
    let (mut residuals, plain_scores) = (rows.clone(), plain.rough_scores()?);
    curves.take_out(&mut residuals);
    if residuals.target_spread().sd <= CURVES_WITHIN * plain_scores.rmse {
        let sites = Sites::new(&residuals, Repeats::PooledWithoutCopies);
        let curved = Search::start(&sites, None, plan, monitor)?;
        let scores = curved.rough_scores()?;
        if (plain_scores.loss - scores.loss).min((plain_scores.rmse / scores.rmse).ln())
            >= CURVES_MARGIN + curves.leverage
        {
            drop(plain);
            return Ok((finish(curved)?, Some(curves)));
        }
    }
    drop(residuals);
    Ok((finish(plain)?, None))
}
