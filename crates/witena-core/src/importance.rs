//! Which inputs matter: how far the fitted function moves when one input is swapped for another row's.
//!
//! This is Jansen's estimate of Sobol's total effects. The function is the posterior mean on a random
//! sample of the rows, which is cheap and keeps the broad shape that decides the answer.

use rayon::prelude::*;

use crate::expert::Process;
use crate::numerics::random::{Purpose, sample, stream};
use crate::trend::Trend;
use crate::{Monitor, Result, Rows};

const ROWS_CONDITIONED_ON: usize = 512;
const ROWS_SWAPPED: usize = 128;

/// Each input's share of the summed effects, for `rows` from which `trend` was subtracted. All are zero
/// if the function is flat.
pub fn shares(
    process: &Process,
    trend: &Trend,
    rows: &Rows,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<Vec<f64>> {
    let rows =
        rows.select(&sample(&mut stream(seed, Purpose::Importance), &rows.positions(), ROWS_CONDITIONED_ON));
    let (posterior, count) = (process.condition(&rows, monitor)?, rows.len().min(ROWS_SWAPPED));
    let means = |swapped: Option<usize>| -> Result<Vec<f64>> {
        let point = |i: usize| {
            let mut point = rows.inputs(i).to_vec();
            swapped.inspect(|&d| point[d] = rows.inputs((i + 1) % count)[d]);
            point
        };
        let points: Vec<Vec<f64>> = (0..count).map(point).collect();
        let points: Vec<&[f64]> = points.iter().map(Vec::as_slice).collect();
        Ok(posterior
            .predict(&points, monitor)?
            .iter()
            .zip(&points)
            .map(|(m, x)| m.mean + trend.at(x))
            .collect())
    };
    let unchanged = means(None)?;
    let effect = |d: usize| Ok(means(Some(d))?.iter().zip(&unchanged).map(|(a, b)| (a - b).powi(2)).sum());
    let effects: Vec<f64> = (0..rows.dims()).into_par_iter().map(effect).collect::<Result<_>>()?;
    let total: f64 = effects.iter().sum();
    Ok(effects.into_iter().map(|effect| if total > 0.0 { effect / total } else { 0.0 }).collect())
}
