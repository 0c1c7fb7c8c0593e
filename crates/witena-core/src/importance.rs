//! Which inputs matter: how far the fitted function moves when one input is swapped for another row's.
//!
//! This is Jansen's estimate of Sobol's total effects.

use rayon::prelude::*;

use crate::expert::Process;
use crate::numerics::random::{Purpose, sample, stream};
use crate::trend::Trend;
use crate::{Monitor, Result, Rows};

const ROWS_CONDITIONED_ON: usize = 512;
const ROWS_SWAPPED: usize = 128;

/// Gives a value at each of some points.
pub trait Function: Fn(&[&[f64]]) -> Result<Vec<f64>> + Sync {}

impl<F: Fn(&[&[f64]]) -> Result<Vec<f64>> + Sync> Function for F {}

/// A stand-in for a process on `rows`, from which `trend` was subtracted: the posterior mean on a random sample of
/// the rows, which is cheap and keeps the broad shape that decides the answer.
pub fn stand_in<'a>(
    process: &Process,
    trend: &'a Trend,
    rows: &Rows,
    seed: u64,
    monitor: &'a dyn Monitor,
) -> Result<impl Function + use<'a>> {
    let posterior = process.condition(&some_of(rows, ROWS_CONDITIONED_ON, seed), monitor)?;
    Ok(move |points: &[&[f64]]| {
        Ok(posterior.means(points, monitor)?.iter().zip(points).map(|(mean, x)| mean + trend.at(x)).collect())
    })
}

/// Each input's share of the summed effects on `function`, among `rows`. All are zero if it is flat.
pub fn shares(
    rows: &Rows,
    seed: u64,
    function: impl Fn(&[&[f64]]) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let effects = effects(rows, &(0..rows.dims()).collect::<Vec<_>>(), seed, function)?;
    let total: f64 = effects.iter().sum();
    Ok(effects.into_iter().map(|effect| if total > 0.0 { effect / total } else { 0.0 }).collect())
}

/// For each of `inputs`, the variance of `function` that is left when all the others are known.
pub fn effects(
    rows: &Rows,
    inputs: &[usize],
    seed: u64,
    function: impl Fn(&[&[f64]]) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let rows = some_of(rows, ROWS_SWAPPED, seed);
    let means = |swapped: Option<usize>| {
        let point = |i: usize| {
            let mut point = rows.inputs(i).to_vec();
            swapped.inspect(|&d| point[d] = rows.inputs((i + 1) % rows.len())[d]);
            point
        };
        let points: Vec<Vec<f64>> = (0..rows.len()).map(point).collect();
        function(&points.iter().map(Vec::as_slice).collect::<Vec<_>>())
    };
    let unchanged = means(None)?;
    let effect = |&d: &usize| {
        let squares: f64 = means(Some(d))?.iter().zip(&unchanged).map(|(a, b)| (a - b).powi(2)).sum();
        Ok(0.5 * squares / rows.len() as f64)
    };
    inputs.par_iter().map(effect).collect()
}

fn some_of(rows: &Rows, count: usize, seed: u64) -> Rows {
    rows.select(&sample(&mut stream(seed, Purpose::Importance), &rows.positions(), count))
}
