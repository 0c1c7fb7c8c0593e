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

/// [`shares`] for a process on `rows`, from which `trend` was subtracted. The function is the posterior mean on
/// a random sample of the rows, which is cheap and keeps the broad shape that decides the answer.
pub fn of_process(
    process: &Process,
    trend: &Trend,
    rows: &Rows,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let posterior = process.condition(&some_of(rows, ROWS_CONDITIONED_ON, seed), monitor)?;
    shares(rows, seed, |points| {
        Ok(posterior
            .predict(points, monitor)?
            .iter()
            .zip(points)
            .map(|(m, x)| m.mean + trend.at(x))
            .collect())
    })
}

/// Each input's share of the summed effects on `function`, among `rows`. All are zero if it is flat.
pub fn shares(
    rows: &Rows,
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
    let effect = |d: usize| Ok(means(Some(d))?.iter().zip(&unchanged).map(|(a, b)| (a - b).powi(2)).sum());
    let effects: Vec<f64> = (0..rows.dims()).into_par_iter().map(effect).collect::<Result<_>>()?;
    let total: f64 = effects.iter().sum();
    Ok(effects.into_iter().map(|effect| if total > 0.0 { effect / total } else { 0.0 }).collect())
}

fn some_of(rows: &Rows, count: usize, seed: u64) -> Rows {
    rows.select(&sample(&mut stream(seed, Purpose::Importance), &rows.positions(), count))
}
