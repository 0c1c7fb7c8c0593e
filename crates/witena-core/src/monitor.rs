use crate::{Error, Result};

/// A phase of a fit, in the order that they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Looking for length-scales to start from.
    Starting,
    /// Comparing kernels.
    Choosing,
    /// Maximising the evidence.
    Training,
    /// Predicting held-out rows, to choose the neighbour count and the interval widths.
    Calibrating,
    /// Fitting the folds of a cross-validation, whose own stages are not reported.
    Validating,
}

impl Stage {
    /// What to call it on a progress bar, and the share of a whole fit that `done` of its `total` steps come to.
    pub fn on_bar(self, done: usize, total: usize) -> (&'static str, f64) {
        let (activity, from, to) = match self {
            Self::Starting => ("Finding length-scales", 0.0, 0.15),
            Self::Choosing => ("Comparing kernels", 0.15, 0.4),
            Self::Training => ("Training", 0.4, 0.7),
            Self::Calibrating => ("Checking on held-out rows", 0.7, 1.0),
            Self::Validating => ("Fitting the folds", 0.0, 1.0),
        };
        (activity, from + (to - from) * done as f64 / total.max(1) as f64)
    }
}

/// Receives progress and can cancel. It is called from worker threads.
pub trait Monitor: Sync {
    /// `done` of at most `total` steps of `stage` are finished.
    fn progress(&self, _stage: Stage, _done: usize, _total: usize) {}

    /// Polled many times a second; `true` ends the work with [`Error::Interrupted`].
    fn cancelled(&self) -> bool {
        false
    }
}

impl dyn Monitor + '_ {
    /// Fails if the work was cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// The monitor that ignores progress and never cancels.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Monitor for Silent {}
