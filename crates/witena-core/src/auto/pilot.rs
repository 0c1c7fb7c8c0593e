//! A quick, rough model, with which to judge one way of turning columns into inputs against another.

use super::search::Search;
use crate::committee::sites::{Repeats, Sites};
use crate::expert::{Posterior, Process};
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
    /// The rows that it was trained on, in random order.
    used: Vec<u32>,
}

impl Pilot {
    /// Fits two or more `rows`, whose targets are centred.
    pub fn fit(rows: &Rows, seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let used = sample(&mut stream(seed, Purpose::Pilot), &rows.positions(), MOST_ROWS);
        let some = rows.select(&used);
        let sites = Sites::new(&some, Repeats::PooledWithoutCopies);
        let search = Search::glance(&sites, seed, monitor)?;
        Ok(Self { process: search.rough_process().clone(), loss: search.rough_scores()?.loss, used })
    }

    /// Its function, for the same `rows` that it was fitted to.
    pub fn function<'a>(
        &self,
        rows: &Rows,
        monitor: &'a dyn Monitor,
    ) -> Result<impl Fn(&[&[f64]]) -> Result<Vec<f64>> + Sync + use<'a>> {
        let posterior = self.posterior(rows, monitor)?;
        Ok(move |points: &[&[f64]]| posterior.means(points, monitor))
    }

    /// What its function leaves of each target of `rows`, without having seen that row.
    pub fn residuals(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let (posterior, points): (_, Vec<_>) =
            (self.posterior(rows, monitor)?, (0..rows.len()).map(|i| rows.inputs(i)).collect());
        let mut residuals = posterior.means(&points, monitor)?;
        residuals.iter_mut().enumerate().for_each(|(i, mean)| *mean = rows.target(i) - *mean);
        let seen = posterior.leave_one_out(self.seen().len(), monitor)?;
        self.seen().iter().zip(seen).for_each(|(&row, residual)| residuals[row as usize] = residual.error);
        Ok(residuals)
    }

    fn seen(&self) -> &[u32] {
        &self.used[..self.used.len().min(ROWS_CONDITIONED_ON)]
    }

    fn posterior(&self, rows: &Rows, monitor: &dyn Monitor) -> Result<Posterior> {
        self.process.condition(&rows.select(self.seen()), monitor)
    }
}
