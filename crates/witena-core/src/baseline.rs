//! The linear model that any other must beat: ridge regression on standardised inputs.

use faer::Mat;

use crate::expert::Residual;
use crate::linear::{Form, Ridge, Statistics};
use crate::numerics::dense::{apply, product};
use crate::{Result, Rows};

/// The residuals of `tested` under a fit to two or more `rows`. If they are `among` those, each is left out in closed
/// form. Generalised cross-validation picks the penalty.
pub fn residuals(rows: &Rows, tested: &Rows, among: bool) -> Result<Vec<Residual>> {
    let (spreads, level, dims, len) =
        (rows.input_spreads(), rows.target_spread().mean, rows.dims(), rows.len() as f64);
    let design = |rows: &Rows| {
        Mat::from_fn(rows.len(), dims + 2, |i, a| match a.checked_sub(1) {
            None => 1.0,
            Some(d) if d == dims => rows.target(i) - level,
            Some(d) => (rows.inputs(i)[d] - spreads[d].mean) / spreads[d].scale(),
        })
    };
    let mut statistics = Statistics::new(Form::Sums, dims + 1);
    statistics.add_block(design(rows).as_mut(), &(0..dims + 2).collect::<Vec<_>>());
    let ridge = Ridge::new(&statistics)?;
    let trial = |power: i32| {
        let penalty = len * 10f64.powf(0.5 * f64::from(power));
        let free = (len - ridge.effective_parameters(penalty)).max(0.5);
        let variance = statistics.squared_errors(ridge.weights(penalty).as_mat())[0] / free;
        (variance / free, penalty, variance)
    };
    let (_, penalty, variance) =
        (-16..=4).map(trial).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are penalties");

    let (weights, design) = (ridge.posterior(penalty, 1.0), design(tested));
    let fitted = apply(design.get(.., ..dims + 1), weights.mean.as_ref());
    let turned = product(weights.spread.as_ref(), design.get(.., ..dims + 1).transpose());
    let residual = |i: usize| {
        let (error, leverage) = (design[(i, dims + 1)] - fitted[i], turned.col(i).squared_norm_l2());
        let growth = if among { 1.0 / (1.0 - leverage).max(1e-9) } else { 1.0 + leverage };
        Residual { error: if among { error * growth } else { error }, variance: variance * growth }
    };
    Ok((0..tested.len()).map(residual).collect())
}
