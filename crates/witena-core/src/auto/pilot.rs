//! A quick, rough model, with which to judge one way of turning columns into inputs against another.

use super::Effort;
use super::search::Search;
use crate::committee::sites::{Repeats, Sites};
use crate::expert::Process;
use crate::importance::Function;
use crate::numerics::random::{Purpose, sample, stream};
use crate::{Monitor, Result, Rows};

/// Larger tables are sampled down to this for training and judging.
const MOST_ROWS: usize = 60_000;

/// Its function is the posterior mean on this many rows.
const ROWS_CONDITIONED_ON: usize = 1024;

/// One roughly trained leaf.
#[derive(Debug)]
pub struct Pilot {
    /// The leaf and its noise.
    pub process: Process,
    /// Nats per row on held-out rows. Pilots for the same targets and seed meet the same rows.
    pub loss: f64,
    /// The rows that its function is conditioned on.
    seen: Vec<u32>,
}

impl Pilot {
    /// Fits two or more `rows`, whose targets are centred.
    pub fn fit(rows: &Rows, effort: Effort, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let used = sample(&mut stream(seed, Purpose::Pilot), &rows.positions(), MOST_ROWS);
        let some = rows.select(&used);
        let sites = Sites::new(&some, Repeats::PooledWithoutCopies);
        let search = Search::glance(&sites, effort, seed, monitor)?;
        let seen = used[..used.len().min(ROWS_CONDITIONED_ON)].to_vec();
        Ok(Self { process: search.rough_process().clone(), loss: search.rough_scores()?.loss, seen })
    }

    /// Its function, for the same `rows` that it was fitted to, and what that leaves of each of their targets
    /// without having seen the row.
    pub fn condition<'a>(
        &self,
        rows: &Rows,
        monitor: &'a dyn Monitor,
    ) -> Result<(impl Function + use<'a>, Vec<f64>)> {
        let posterior = self.process.condition(&rows.select(&self.seen), monitor)?;
        let mut residuals = posterior.means(&rows.points(), monitor)?;
        residuals.iter_mut().enumerate().for_each(|(i, mean)| *mean = rows.target(i) - *mean);
        let left_out = posterior.leave_one_out(self.seen.len(), monitor)?;
        self.seen.iter().zip(left_out).for_each(|(&row, residual)| residuals[row as usize] = residual.error);
        Ok((move |points: &[&[f64]]| posterior.means(points, monitor), residuals))
    }
}
