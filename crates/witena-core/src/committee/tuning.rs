//! Choosing the neighbour counts and the calibration on held-out rows.

use super::calibration::Calibration;
use super::exam::{Case, Exam};
use super::judge::{Judge, Trial};
use super::rules::local::{LocalRule, Neighbours};
use crate::scores::{DEFAULT_LEVEL, Scores, scores};
use crate::{Monitor, Result, Stage};

/// Up to this many rows, one exact process predicts faster than local experts would.
pub(super) const WHOLE_ROWS: usize = 2048;

/// The neighbour counts to choose from. Each costs two to three times as much as the last.
pub(crate) const LADDER: [usize; 6] = [32, 64, 128, 192, 288, 416];

/// Those that a [`Tuning`] may go on to.
const LONGER: [usize; 2] = [608, 896];

/// Held-out rows on which counts are compared, and the fewest worth comparing on.
const LADDER_ROWS: std::ops::RangeInclusive<usize> = 24..=320;

/// What tuning may spend.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tuning {
    /// Scattered rows to calibrate on. 3,000 fix the coverage of a 95% interval to ± 0.4%.
    pub exam_rows: usize,
    /// For a query's own expert, and for one that queries share and which so costs less.
    pub own: Allowance,
    pub shared: Allowance,
}

/// How large an expert may grow.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// The most rows in it.
    pub largest: usize,
    /// The share of squared error that a count may give away, per neighbour: dear experts must earn their cost.
    pub loss: f64,
}

impl Tuning {
    pub const THOROUGH: Self = {
        let both = Allowance { largest: 416, loss: 1e-4 };
        Self { exam_rows: 3000, own: both, shared: both }
    };
}

/// The size of the local experts and their calibration, with their scores on scattered held-out rows. Either
/// count may be settled already: `neighbours` for every query, or `near` for those among the rows.
pub(crate) fn tune(
    rule: LocalRule,
    (neighbours, near): (Option<usize>, Option<usize>),
    tuning: Tuning,
    exam: &Exam,
    monitor: &dyn Monitor,
) -> Result<(Neighbours, Calibration, Option<Scores>)> {
    monitor.progress(Stage::Calibrating, 0, 3);
    let len = rule.index.len();
    let neighbours = match neighbours {
        None if len > WHOLE_ROWS => choose_neighbours(rule, near, tuning, exam, monitor)?,
        given => Neighbours::fixed(given.unwrap_or(len).min(len)),
    };

    monitor.progress(Stage::Calibrating, 1, 3);
    let (scattered, in_holes) = Judge::new(rule, neighbours, monitor)?.sit(exam, monitor)?;
    let calibration = Calibration::fit(&scattered, &in_holes, exam.optimism);
    let held_out = scores(
        scattered.iter().map(|trial| calibration.apply(trial)),
        calibration.interval_width(DEFAULT_LEVEL),
    );
    Ok((neighbours, calibration, held_out))
}

fn choose_neighbours(
    rule: LocalRule,
    near: Option<usize>,
    tuning: Tuning,
    exam: &Exam,
    monitor: &dyn Monitor,
) -> Result<Neighbours> {
    let allowance = if rule.anchored { tuning.shared } else { tuning.own };
    let probe = Judge::Local(rule, Neighbours::fixed(LADDER[0]));
    let keep = |cases: &[Case], in_gap: bool| -> Result<Vec<Case>> {
        let kept =
            cases.iter().zip(probe.run(cases, monitor)?).filter(|(_, t)| t.surroundings.in_gap() == in_gap);
        Ok(kept.map(|(case, _)| case.clone()).take(*LADDER_ROWS.end()).collect())
    };
    let scattered = &exam.scattered[..exam.scattered.len().min(2 * LADDER_ROWS.end())];
    let near = near
        .map_or_else(|| smallest_enough(rule, &keep(scattered, false)?, LADDER[0], allowance, monitor), Ok)?;
    let far = smallest_enough(rule, &keep(&exam.in_holes, true)?, near, allowance, monitor)?;
    Ok(Neighbours { near, far })
}

/// The first count from `least` on whose predictions are all but those of the largest. What a smaller expert
/// loses is the square of its difference from the larger, which is far less noisy than the errors themselves.
fn smallest_enough(
    rule: LocalRule,
    cases: &[Case],
    least: usize,
    allowance: Allowance,
    monitor: &dyn Monitor,
) -> Result<usize> {
    let ladder = || LADDER.into_iter().chain(LONGER);
    let largest = ladder().rfind(|&count| count <= allowance.largest).unwrap_or(least);
    if least >= largest || cases.len() < *LADDER_ROWS.start() {
        return Ok(least.max(LADDER[2].min(largest)));
    }
    let run = |count: usize| Judge::Local(rule, Neighbours::fixed(count)).run(cases, monitor);
    let best: Vec<Trial> = run(largest)?;
    let squared_error: f64 = best.iter().map(|trial| trial.residual.error.powi(2)).sum();
    for count in ladder().filter(|count| (least..largest).contains(count)) {
        let lost: f64 =
            run(count)?.iter().zip(&best).map(|(a, b)| (a.residual.error - b.residual.error).powi(2)).sum();
        if lost <= allowance.loss * count as f64 * squared_error {
            return Ok(count);
        }
    }
    Ok(largest)
}
