//! Choosing the width and the penalty, and the final fit to all rows.

use rayon::prelude::*;

use super::bayes::Sds;
use super::bumps::{Bumps, Domain};
use super::pass::Fold;
use super::plan::{Plan, Select, Validation};
use super::search::{Grid, errors};
use super::{Basis, Report};
use crate::committee::Account;
use crate::committee::partition::{equal_runs, shuffled};
use crate::linear::{Form, Ridge, Statistics};
use crate::numerics::random::{Purpose, sample, stream};
use crate::scores::{DEFAULT_LEVEL, Scores, gaussian_width, scores};
use crate::{Monitor, Result, Rows, Spread, Stage};

/// Sums lose about 1e-16 of the rows' number, so below these penalties per row QR factors take their place:
/// for held-out errors, which hardly feel the weak directions, and for the weights that are kept.
const SUMS_SEARCH_FROM: f64 = 1e-10;
const SUMS_FIT_FROM: f64 = 1e-9;

/// Errors this close, as a share, differ by rounding alone. The first width and the largest penalty then win.
const TIE: f64 = 1e-7;

const SCORED_ROWS: usize = 1000;

/// Widths are searched side by side while their folds' matrices have no more numbers than this.
const NUMBERS_AT_ONCE: usize = 1 << 20;

/// Fits the basis model to `rows`, of which there must be as many as `plan`'s validation needs.
pub fn fit(rows: &Rows, plan: &Plan, monitor: &dyn Monitor) -> Result<(Basis, Account)> {
    let domain = plan.domain.map_or_else(|| Domain::of(rows), |range| Domain(vec![range; rows.dims()]));
    let target = rows.target_spread();
    // The average is taken off the target only to keep digits: it goes back into the intercept.
    let mut values = rows.values().to_vec();
    values.par_chunks_exact_mut(rows.dims() + 1).enumerate().with_min_len(4096).for_each(|(i, row)| {
        let unit = domain.to_unit(rows.inputs(i)).chain([rows.target(i) - target.mean]);
        row.iter_mut().zip(unit).for_each(|(value, unit)| *value = unit);
    });
    let unit = Rows::new(rows.dims(), false, values);
    let validation = plan.validation(rows.len(), rows.dims());
    let job =
        Job { folds: folds(&unit, validation.as_deref(), plan), rows: rows.len(), target, plan, monitor };
    let all_bumps = plan.bumps(&unit);
    drop(unit);

    let choice = match (plan.selection(), validation) {
        (Select::Evidence, _) => job.by_evidence(all_bumps)?,
        (Select::Cv, validation) => job.by_held_out_rows(all_bumps, validation.as_deref())?,
    };
    let (mut basis, log_evidence) = job.finish(choice, domain)?;
    basis.weights.mean[0] += target.mean;
    basis.report.centres_from_rows = plan.centre_count(rows.len(), rows.dims()).is_some();
    let held_out = left_out_scores(&basis, rows, plan.seed, monitor)?;
    Ok((basis, Account { log_evidence, held_out }))
}

fn folds(rows: &Rows, validation: Option<&Validation>, plan: &Plan) -> Vec<Fold> {
    let all = rows.positions();
    let members = match validation {
        Some(&Validation::Folds(count)) => {
            equal_runs(&if plan.keep_order { all } else { shuffled(rows, plan.seed) }, count)
        }
        Some(Validation::Set(held)) => {
            <[Vec<u32>; 2]>::from(all.into_iter().partition(|&row| held[row as usize])).into()
        }
        _ => return vec![Fold::new(rows)],
    };
    members.par_iter().map(|fold| Fold::new(&rows.select(fold))).collect()
}

struct Job<'a> {
    folds: Vec<Fold>,
    rows: usize,
    target: Spread,
    plan: &'a Plan,
    monitor: &'a dyn Monitor,
}

/// The outcome of a search.
struct Choice {
    bumps: Bumps,
    /// Those of all rows, if the search made them.
    statistics: Option<Statistics>,
    penalty: f64,
    sds: Option<Sds>,
    grid: Option<Grid>,
    evidence_by_width: Vec<(f64, f64)>,
}

impl Choice {
    fn new(bumps: Bumps, statistics: Option<Statistics>, penalty: f64, sds: Option<Sds>) -> Self {
        Self { bumps, statistics, penalty, sds, grid: None, evidence_by_width: Vec::new() }
    }
}

impl Job<'_> {
    fn by_held_out_rows(&self, mut all_bumps: Vec<Bumps>, validation: Option<&Validation>) -> Result<Choice> {
        let penalties = self.plan.penalties(self.rows);
        let Some(validation) = validation else {
            return Ok(Choice::new(all_bumps.remove(0), None, penalties[0], None));
        };
        let form = self.form(penalties.iter().copied().fold(f64::INFINITY, f64::min), SUMS_SEARCH_FROM);
        let mut grid =
            Grid { widths: all_bumps.iter().map(Bumps::width).collect(), penalties, mse: Vec::new() };
        let mut best: Option<(f64, Choice)> = None;
        let penalties = grid.penalties.clone();
        let intercept_prior =
            self.given_sds().map(|sds| (-self.target.mean, sds.priors.intercept_sd / sds.noise));
        let search = |bumps: &Bumps| {
            errors(bumps, &self.folds, validation, &penalties, intercept_prior, form, self.monitor)
        };
        self.each_width(all_bumps, search, |bumps, (mse, statistics)| {
            // Errors too large for a number are still to be printed as numbers.
            let mse: Vec<f64> = mse.into_iter().map(|error| error.min(f64::MAX)).collect();
            let error = mse.iter().copied().fold(f64::MAX, f64::min);
            let tied = mse.iter().zip(&grid.penalties).filter(|(other, _)| **other - error <= TIE * error);
            let penalty = tied.map(|(_, penalty)| *penalty).fold(0.0, f64::max);
            if best.as_ref().is_none_or(|best| error < (1.0 - TIE) * best.0) {
                best = Some((error, Choice::new(bumps, Some(statistics), penalty, None)));
            }
            grid.mse.push(mse);
        })?;
        Ok(Choice { grid: Some(grid), ..best.expect("there is a width").1 })
    }

    fn by_evidence(&self, all_bumps: Vec<Bumps>) -> Result<Choice> {
        let (count, mut by_width) = (all_bumps.len(), Vec::new());
        let mut best: Option<(f64, Choice)> = None;
        let search = |bumps: &Bumps| {
            let statistics = self.root(bumps)?;
            Ok((Sds::likeliest(&Ridge::new(&statistics)?, self.rows, self.target, self.plan), statistics))
        };
        self.each_width(all_bumps, search, |bumps, ((sds, evidence), statistics)| {
            by_width.push((bumps.width(), evidence));
            if best.as_ref().is_none_or(|best| evidence > best.0) {
                best = Some((evidence, Choice::new(bumps, Some(statistics), sds.penalty(), Some(sds))));
            }
        })?;
        by_width.retain(|_| count > 1);
        Ok(Choice { evidence_by_width: by_width, ..best.expect("there is a width").1 })
    }

    /// Runs `search` at each width, and hands the results to `take` in order.
    fn each_width<T: Send>(
        &self,
        all_bumps: Vec<Bumps>,
        search: impl Fn(&Bumps) -> Result<T> + Sync,
        mut take: impl FnMut(Bumps, T),
    ) -> Result<()> {
        let (count, mut waiting) = (all_bumps.len(), all_bumps);
        while !waiting.is_empty() {
            self.monitor.progress(Stage::Choosing, count - waiting.len(), count);
            let mut numbers = 0;
            let fits = |bumps: &&Bumps| {
                numbers += self.folds.len() * bumps.len().pow(2);
                numbers <= NUMBERS_AT_ONCE
            };
            let some: Vec<_> = waiting.drain(..waiting.iter().take_while(fits).count().max(1)).collect();
            let results: Vec<_> = some.par_iter().with_max_len(1).map(&search).collect::<Result<_>>()?;
            some.into_iter().zip(results).for_each(|(bumps, result)| take(bumps, result));
        }
        Ok(())
    }

    /// The model, for the target less its average, and its log evidence if it is Bayesian.
    fn finish(&self, choice: Choice, domain: Domain) -> Result<(Basis, Option<f64>)> {
        let Choice { bumps, statistics, penalty, sds, grid, evidence_by_width } = choice;
        let (plan, form) = (self.plan, self.form(penalty, SUMS_FIT_FROM));
        let statistics = match statistics.filter(|made| made.form() == Form::Root || form == Form::Sums) {
            Some(statistics) => statistics,
            None => self.root(&bumps)?,
        };
        let sds = sds.or(self.given_sds());
        let (weights, noise_sd, log_evidence, gradient) = if let Some(sds) = sds {
            let solution = sds.solve(&statistics, self.target.mean, self.monitor)?;
            (solution.weights, sds.noise, Some(solution.log_evidence), Some(solution.gradient))
        } else {
            let ridge = Ridge::new(&statistics)?;
            let noise_sd = plan.noise_sd.unwrap_or_else(|| self.residual_sd(&ridge, &statistics, penalty));
            (ridge.posterior(penalty, noise_sd), noise_sd, None, None)
        };
        let (width, priors) = (bumps.width(), sds.map(|sds| sds.priors));
        let report = Report {
            domain,
            width,
            bumps: bumps.len(),
            centres_from_rows: false,
            penalty,
            noise_sd,
            priors,
            gradient,
            grid,
            evidence_by_width,
        };
        Ok((Basis { report, bumps, weights }, log_evidence))
    }

    /// The residuals' root mean square over their degrees of freedom. A fit that leaves less than one of those says
    /// little of the noise, and the target's own spread stands in for the rest.
    fn residual_sd(&self, ridge: &Ridge, statistics: &Statistics, penalty: f64) -> f64 {
        let freedom = (self.rows as f64 - ridge.effective_parameters(penalty)).max(0.0);
        let squares = statistics.squared_errors(ridge.weights(penalty).as_mat())[0];
        ((squares + (1.0 - freedom).max(0.0) * self.target.sd.powi(2)) / freedom.max(1.0)).sqrt()
    }

    fn given_sds(&self) -> Option<Sds> {
        self.plan
            .noise_sd
            .zip(self.plan.prior_sd)
            .map(|(noise, prior_sd)| Sds::new(noise, prior_sd, self.plan))
    }

    /// The statistics of all rows, from QR factors.
    fn root(&self, bumps: &Bumps) -> Result<Statistics> {
        let parts: Vec<_> = self
            .folds
            .par_iter()
            .map(|fold| fold.statistics(bumps, Form::Root, self.monitor))
            .collect::<Result<_>>()?;
        Ok(Statistics::total(parts))
    }

    fn form(&self, penalty: f64, sums_from: f64) -> Form {
        if penalty >= sums_from * self.rows as f64 { Form::Sums } else { Form::Root }
    }
}

fn left_out_scores(basis: &Basis, rows: &Rows, seed: u64, monitor: &dyn Monitor) -> Result<Option<Scores>> {
    let rows = rows.select(&sample(&mut stream(seed, Purpose::HeldOut), &rows.positions(), SCORED_ROWS));
    Ok(scores(basis.leave_one_out(&rows, monitor)?, gaussian_width(DEFAULT_LEVEL)))
}
