//! The default model: a committee whose kernel is chosen from the data.
//!
//! 1. One Matérn 5/2 leaf is trained on small modules, which are cut again once its length-scales are known.
//! 2. The same is done on what a curve per input leaves unexplained; held-out rows pick one of the two.
//! 3. Candidates with one or two scales start from that leaf, are trained briefly, and meet the same rows.
//! 4. The winner is trained on a sample of full-sized modules at all scales.
//! 5. Held-out rows set the neighbour counts and the calibration.

mod candidates;
pub mod outliers;
mod pilot;
mod search;

pub use pilot::Pilot;

use crate::committee::Fitted;
use crate::committee::sites::{Repeats, Sites};
use crate::expert::Process;
use crate::trend::{Curves, Trend};
use crate::{Monitor, Result, Rows};
use search::Search;

/// With fewer inputs, a query's nearest rows are near in all of them, and curves add nothing.
const CURVES_FROM_INPUTS: usize = 3;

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
    /// Seeds the samples of modules and of held-out rows.
    pub seed: u64,
}

/// Fits the default model to two or more `rows`, from which `trend` was subtracted. If it adds curves to
/// `trend`, it takes them out of `rows` too.
pub fn fit(rows: &mut Rows, trend: &mut Trend, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    let sites = Sites::new(rows, Repeats::PooledWithoutCopies);
    let plain = Search::start(&sites, plan.start.as_ref(), plan.seed, monitor)?;
    let curves =
        if rows.dims() >= CURVES_FROM_INPUTS { Curves::fit(rows, plan.seed, monitor)? } else { None };
    let Some(curves) = curves else { return plain.finish(plan) };

    let (residuals, plain_scores) = (curves.residuals(rows), plain.rough_scores()?);
    if residuals.target_spread().sd > CURVES_WITHIN * plain_scores.rmse {
        drop(residuals);
        return plain.finish(plan);
    }
    let curved_sites = Sites::new(&residuals, Repeats::PooledWithoutCopies);
    let curved = Search::start(&curved_sites, None, plan.seed, monitor)?;
    let curved_scores = curved.rough_scores()?;
    let gain = (plain_scores.loss - curved_scores.loss).min((plain_scores.rmse / curved_scores.rmse).ln());
    if gain.is_nan() || gain < CURVES_MARGIN + curves.leverage {
        drop(curved);
        drop(curved_sites);
        drop(residuals);
        return plain.finish(plan);
    }
    drop(plain);
    drop(sites);
    let fitted = curved.finish(plan)?;
    (*rows, trend.curves) = (residuals, Some(curves));
    Ok(fitted)
}
