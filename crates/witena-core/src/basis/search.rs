//! Held-out errors at one width, for all penalties at once.

use faer::{Mat, MatMut};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bumps::Bumps;
use super::pass::Fold;
use super::plan::Validation;
use crate::linear::{Form, Ridge, Statistics};
use crate::numerics::dense::product;
use crate::{Monitor, Result};

/// Held-out errors over widths and penalties.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The widths.
    pub widths: Vec<f64>,
    /// The penalties.
    pub penalties: Vec<f64>,
    /// A row of mean squared errors for each width. Folds count equally, whatever their sizes.
    pub mse: Vec<Vec<f64>>,
}

/// The error at each penalty, and the statistics of all rows. A validation set is the first of two `folds`.
/// The intercept is free, unless it has a prior: a mean, and an sd in units of the noise's.
pub(super) fn errors(
    bumps: &Bumps,
    folds: &[Fold],
    validation: &Validation,
    penalties: &[f64],
    intercept_prior: Option<(f64, f64)>,
    form: Form,
    monitor: &dyn Monitor,
) -> Result<(Vec<f64>, Statistics)> {
    let parts = folds.par_iter().with_max_len(1).map(|fold| fold.statistics(bumps, form, monitor));
    let mut parts: Vec<_> = parts.collect::<Result<_>>()?;
    let with_prior = |mut statistics: Statistics| {
        intercept_prior.inspect(|&(mean, sd)| statistics.add_prior(0, mean, sd));
        statistics
    };
    if *validation == Validation::LeaveOneOut {
        let all = parts.remove(0);
        return Ok((
            leave_one_out(bumps, &folds[0], &with_prior(all.clone()).finish(), penalties, monitor)?,
            all,
        ));
    }
    let errors_of = |others: Statistics, own: &Statistics| {
        monitor.check()?;
        let sums = own.squared_errors(with_prior(others).ridge_weights(penalties)?.as_ref());
        Ok(sums.into_iter().map(|sum| sum / own.rows as f64).collect::<Vec<_>>())
    };
    let errors = match validation {
        Validation::Set(_) => vec![errors_of(parts[1].clone(), &parts[0])?],
        _ => each_left_out(&parts, Statistics::new(form, bumps.len() + 1), &errors_of)?,
    };
    let average = |p: usize| errors.iter().map(|fold| fold[p]).sum::<f64>() / errors.len() as f64;
    Ok(((0..penalties.len()).map(average).collect(), Statistics::total(parts)))
}

/// `test` on each of `parts`, after the statistics of all the others and of `outside`. Halving shares the additions
/// among the folds, and nothing is subtracted, so nothing cancels.
fn each_left_out<T: Send>(
    parts: &[Statistics],
    outside: Statistics,
    test: &(impl Fn(Statistics, &Statistics) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    if let [own] = parts {
        return Ok(vec![test(outside, own)?]);
    }
    let half = |tested: &[Statistics], others: &[Statistics], mut outside: Statistics| {
        others.iter().for_each(|part| outside.add(part));
        each_left_out(tested, outside, test)
    };
    let ((left, right), copy) = (parts.split_at(parts.len() / 2), outside.clone());
    let (first, second) = rayon::join(|| half(left, right, copy), || half(right, left, outside));
    Ok(first?.into_iter().chain(second?).collect())
}

/// A row's error when left out is its residual over 1 − h, where h is its entry on the hat matrix's diagonal.
fn leave_one_out(
    bumps: &Bumps,
    fold: &Fold,
    all: &Statistics,
    penalties: &[f64],
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let (ridge, rows) = (Ridge::new(all)?, all.rows as f64);
    let gains = Mat::from_fn(bumps.len(), penalties.len(), |j, p| 1.0 / (ridge.strengths[j] + penalties[p]));
    let weights = Mat::from_fn(bumps.len(), penalties.len(), |j, p| ridge.moments[j] * gains[(j, p)]);
    let take = |sums: &mut Vec<f64>, block: MatMut<'_, f64>, columns: &[usize]| {
        // The intercept's column takes the averages off, so this gives the centred and turned features.
        let last = columns.len() - 1;
        let turn = Mat::from_fn(last, bumps.len(), |a, j| {
            if a == 0 { -ridge.means[j] } else { ridge.directions[(columns[a] - 1, j)] }
        });
        let mut turned = product(block.as_ref().get(.., ..last), turn.as_ref());
        let fitted = product(turned.as_ref(), weights.as_ref());
        turned.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|value| *value *= *value);
        let leverages = product(turned.as_ref(), gains.as_ref());
        for (p, sum) in sums.iter_mut().enumerate() {
            let error = |i: usize| {
                (block[(i, last)] - ridge.target_mean - fitted[(i, p)])
                    / (1.0 - 1.0 / ridge.weight - leverages[(i, p)]).max(f64::EPSILON)
            };
            *sum += (0..block.nrows()).map(|i| error(i).powi(2)).sum::<f64>();
        }
    };
    let parts = fold.scan(bumps, || vec![0.0; penalties.len()], take, monitor)?;
    Ok((0..penalties.len()).map(|p| parts.iter().map(|sums| sums[p]).sum::<f64>() / rows).collect())
}
