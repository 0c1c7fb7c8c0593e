//! Damped Newton ascent within bounds (Levenberg and Marquardt's method).
//!
//! The evidence comes with a cheap estimate of its curvature, so a search takes about ten evaluations
//! where a quasi-Newton method, which has to learn the curvature, takes fifty.

use faer::{Col, Mat};

use super::cholesky::Cholesky;
use super::dense::apply;
use crate::{Error, Result, Silent};

/// The longest move of one coordinate in one step. Coordinates are logs, so this is a factor of 7.
const LONGEST_STEP: f64 = 2.0;

/// The latest steps by which the estimated curvature is corrected.
const SECANTS_KEPT: usize = 2;

/// A function near a point.
#[derive(Debug, Clone)]
pub struct Quadratic {
    /// The function's value.
    pub value: f64,
    /// Its gradient.
    pub gradient: Vec<f64>,
    /// A positive semi-definite estimate of minus its Hessian.
    pub curvature: Mat<f64>,
}

impl Quadratic {
    /// The function that is zero everywhere.
    pub fn zero(size: usize) -> Self {
        Self { value: 0.0, gradient: vec![0.0; size], curvature: Mat::zeros(size, size) }
    }

    /// Adds another function of the same coordinates.
    pub fn add(&mut self, other: &Self) {
        self.value += other.value;
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(sum, term)| *sum += term);
        self.curvature += &other.curvature;
    }

    /// Adds the log density of a Gaussian on one coordinate, less its constant.
    pub fn add_prior(&mut self, coordinate: usize, deviation: f64, variance: f64) {
        self.value -= 0.5 * deviation * deviation / variance;
        self.gradient[coordinate] -= deviation / variance;
        self.curvature[(coordinate, coordinate)] += 1.0 / variance;
    }

    fn is_finite(&self) -> bool {
        self.value.is_finite()
            && self.gradient.iter().all(|g| g.is_finite())
            && self.curvature.is_all_finite()
    }

    /// The same function, with its curvature made to agree with each (step, fall of the gradient) in turn.
    /// These are BFGS updates, damped as Powell's so that the curvature stays positive.
    fn corrected(&self, secants: &[(Col<f64>, Col<f64>)]) -> Self {
        let mut model = self.clone();
        for (step, fall) in secants {
            let bent = apply(model.curvature.as_ref(), step.as_ref());
            let (expected, measured) = (step.transpose() * &bent, step.transpose() * fall);
            if expected > 1e-12 {
                let share =
                    if measured < 0.2 * expected { 0.8 * expected / (expected - measured) } else { 1.0 };
                let fall = share * fall + (1.0 - share) * &bent;
                let measured = step.transpose() * &fall;
                model.curvature += &fall * fall.transpose() / measured - &bent * bent.transpose() / expected;
            }
        }
        model
    }

    /// The gain that this model promises for `step`.
    fn gain(&self, step: &[f64]) -> f64 {
        let bent =
            |a: usize| step.iter().zip(self.curvature.col_as_slice(a)).map(|(s, h)| s * h).sum::<f64>();
        (0..step.len()).map(|a| step[a] * (self.gradient[a] - 0.5 * bent(a))).sum()
    }

    /// The damped Newton step, with each coordinate that would leave its `room` pinned at the edge.
    fn step(&self, room: &[(f64, f64)], damping: f64) -> Option<Vec<f64>> {
        let mut step = vec![0.0; room.len()];
        let can_rise = |&a: &usize| if self.gradient[a] > 0.0 { room[a].1 > 0.0 } else { room[a].0 < 0.0 };
        let mut free: Vec<usize> = (0..room.len()).filter(can_rise).collect();
        while !free.is_empty() {
            let system = Mat::from_fn(free.len(), free.len(), |i, j| self.curvature[(free[i], free[j])]);
            let pinned_pull =
                |a: usize| (0..step.len()).map(|b| self.curvature[(b, a)] * step[b]).sum::<f64>();
            let mut moves = Col::from_fn(free.len(), |i| self.gradient[free[i]] - pinned_pull(free[i]));
            let factor = Cholesky::of(system.as_ref(), damping, &Silent).ok()?;
            factor.whiten(moves.as_mat_mut(), &Silent).ok()?;
            factor.unwhiten(moves.as_mat_mut(), &Silent).ok()?;
            let excess = |a: usize, wanted: f64| wanted / if wanted > 0.0 { room[a].1 } else { room[a].0 };
            let worst = free.iter().zip(moves.iter()).map(|(&a, &m)| excess(a, m).abs()).fold(0.0, f64::max);
            // Pinning the worst first often brings the others back inside.
            let pin_from = if worst > 1.0 { (0.5 * worst).max(1.0) } else { 0.0 };
            let mut moves = moves.iter();
            free.retain(|&a| {
                let wanted = moves.next().copied().unwrap_or(0.0);
                let stays_free = excess(a, wanted).abs() < pin_from;
                if !stays_free {
                    step[a] = wanted.clamp(room[a].0, room[a].1);
                }
                stays_free
            });
        }
        Some(step)
    }
}

/// When to stop searching.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// The most evaluations to make.
    pub evaluations: usize,
    /// The search ends when the next step promises less gain than this.
    pub tolerance: f64,
}

/// The highest point found from `start`, with the function there. An evaluation that fails to factor,
/// or is not finite, only shortens the step; at the start it is an error.
pub fn maximise(
    mut function: impl FnMut(&[f64]) -> Result<Quadratic>,
    start: &[f64],
    bounds: &[(f64, f64)],
    budget: Budget,
) -> Result<(Vec<f64>, Quadratic)> {
    let mut evaluate = |point: &[f64]| {
        crate::error::if_factorable(function(point)).map(|found| found.filter(Quadratic::is_finite))
    };
    let mut point: Vec<f64> = start.iter().zip(bounds).map(|(x, &(low, high))| x.clamp(low, high)).collect();
    let mut here = evaluate(&point)?.ok_or(Error::NotPositiveDefinite)?;
    let (mut damping, mut reach, mut evaluations) = (1.0, LONGEST_STEP, 1);
    let (mut model, mut secants) = (here.clone(), Vec::new());
    while evaluations < budget.evaluations && damping < 1e20 {
        let room: Vec<_> = point
            .iter()
            .zip(bounds)
            .map(|(x, (low, high))| ((low - x).max(-reach), (high - x).min(reach)))
            .collect();
        let Some(step) = model.step(&room, damping).filter(|step| model.gain(step) >= 0.0) else {
            damping *= 4.0;
            continue;
        };
        let promised = model.gain(&step);
        if promised <= budget.tolerance {
            break;
        }
        let trial: Vec<f64> = point
            .iter()
            .zip(&step)
            .zip(bounds)
            .map(|((x, s), &(low, high))| (x + s).clamp(low, high))
            .collect();
        let found = evaluate(&trial)?;
        evaluations += 1;
        let kept = found.as_ref().map_or(-1.0, |there| (there.value - here.value) / promised);
        if kept < 0.25 {
            // Enough damping to halve a step in this direction.
            let length: f64 = step.iter().map(|s| s * s).sum();
            damping = (4.0 * damping).max(promised / length);
            reach = 0.5 * step.iter().fold(0.0, |longest, s| s.abs().max(longest));
        } else if kept > 0.6 {
            damping = (damping / 4.0).max(1e-6);
            reach = (2.0 * reach).min(LONGEST_STEP);
        }
        if let Some(there) = found.filter(|_| kept > 0.0) {
            let fall = Col::from_fn(step.len(), |a| here.gradient[a] - there.gradient[a]);
            secants.push((Col::from_fn(step.len(), |a| step[a]), fall));
            model = there.corrected(&secants[secants.len().saturating_sub(SECANTS_KEPT)..]);
            (point, here) = (trial, there);
        }
    }
    Ok((point, here))
}
