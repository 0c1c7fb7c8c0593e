//! Choosing which candidates to measure next, one after another.
//!
//! Each pick is taken to come out as predicted, and to fix the function there. That lowers the variance around it, so the
//! next goes elsewhere. No candidate's worth can rise, so only those that were worth most are looked at again.

use std::f64::consts::{SQRT_2, TAU};

use faer::Mat;
use statrs::function::erf::erfc;

use crate::draws::{Covariance, correlation};
use crate::expert::Moments;
use crate::numerics::cholesky::Cholesky;
use crate::{Monitor, Result};

/// Candidates that are looked at again together.
const AT_ONCE: usize = 256;

/// The share of its variance that a pick keeps, so that picks close together can be told apart.
const KEPT: f64 = 1e-6;

/// A log of worth below this serves only to keep the order.
const NOTHING: f64 = -300.0;

/// Up to `count` positions among `candidates` in the order to measure them, each with what it is worth: its expected
/// improvement on the lowest value so far, `to_beat`, or without one its sd.
pub fn choose(
    candidates: &[Moments],
    mut to_beat: Option<f64>,
    count: usize,
    covariance: impl Covariance,
    monitor: &dyn Monitor,
) -> Result<Vec<(usize, f64)>> {
    let log_worth = |Moments { mean, latent_variance }: Moments, to_beat: Option<f64>| {
        let sd = latent_variance.sqrt().max(1e-150);
        sd.ln() + to_beat.map_or(0.0, |best| log_improvement((best - mean) / sd))
    };
    // The log of each one's worth, the picks that it allows for, and its position; the best last.
    let mut ranked: Vec<_> =
        candidates.iter().enumerate().map(|(i, &belief)| (log_worth(belief, to_beat), 0, i)).collect();
    let rank =
        |ranked: &mut [(f64, usize, usize)]| ranked.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.2.cmp(&a.2)));
    let (mut picks, mut batch): (Vec<(usize, f64)>, usize) = (Vec::new(), AT_ONCE);
    rank(&mut ranked);
    while let Some(&(worth, allowed_for, best)) = ranked.last().filter(|_| picks.len() < count) {
        if allowed_for == picks.len() {
            ranked.pop();
            picks.push((best, if worth > NOTHING { worth.exp() } else { 0.0 }));
            (to_beat, batch) = (to_beat.map(|value| value.min(candidates[best].mean)), AT_ONCE);
            continue;
        }
        let mut stale: Vec<_> =
            ranked.iter_mut().rev().filter(|entry| entry.1 < picks.len()).take(batch).collect();
        for stale in stale.chunks_mut(AT_ONCE) {
            let members: Vec<usize> =
                picks.iter().map(|pick| pick.0).chain(stale.iter().map(|entry| entry.2)).collect();
            let shares = shares_left(&covariance(&members)?, picks.len(), monitor)?;
            for (entry, share) in stale.iter_mut().zip(shares) {
                let Moments { mean, latent_variance } = candidates[entry.2];
                (entry.0, entry.1) = (
                    log_worth(Moments { mean, latent_variance: share * latent_variance }, to_beat),
                    picks.len(),
                );
            }
        }
        rank(&mut ranked);
        batch *= 2;
    }
    Ok(picks)
}

/// The share of each later query's variance that is left once the first `picks` are known.
fn shares_left(covariance: &Mat<f64>, picks: usize, monitor: &dyn Monitor) -> Result<Vec<f64>> {
    let among = Mat::from_fn(picks, picks, |a, b| correlation(covariance, a, b));
    // Correlations that are mostly rounding error need not factor, and adding their number to the diagonal always helps.
    let factor = Cholesky::of(among.as_ref(), KEPT, monitor)
        .or_else(|_| Cholesky::of(among.as_ref(), picks as f64, monitor))?;
    let mut cross =
        Mat::from_fn(picks, covariance.ncols() - picks, |a, b| correlation(covariance, a, picks + b));
    factor.whiten(cross.as_mut(), monitor)?;
    monitor
        .check()
        .map(|()| cross.col_iter().map(|column| (1.0 - column.squared_norm_l2()).max(0.0)).collect())
}

/// ln E[max(z + standard normal, 0)]. Far below zero that would underflow, and its asymptote keeps the order.
fn log_improvement(z: f64) -> f64 {
    let log_density = -0.5 * (z * z + TAU.ln());
    if z > -20.0 {
        (log_density.exp() + 0.5 * z * erfc(-z / SQRT_2)).ln()
    } else {
        log_density - (z * z + 3.0).ln()
    }
}
