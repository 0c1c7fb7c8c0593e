//! An effect for each level of each factor, summed: y = Σ e_f[level] + noise.
//!
//! A factor's effects share a Gaussian prior, whose variance maximises their evidence. Factors are fitted in turn
//! to each other's residuals.

use rayon::prelude::*;

use crate::{Monitor, Result, Spread};

/// Sweeps end when one removes less than this share of the squared error.
const LEAST_GAIN: f64 = 2e-3;
const MOST_SWEEPS: usize = 12;

const ROWS_PER_BIN: usize = 30;
const BINS: (usize, usize) = (3, 48);

/// Each row's level.
#[derive(Debug, Clone)]
pub struct Factor {
    /// From 0 up to the number of levels.
    pub codes: Vec<u32>,
    /// The rows in each level.
    pub counts: Vec<f64>,
}

impl Factor {
    /// A factor of `levels` levels.
    pub fn new(codes: Vec<u32>, levels: usize) -> Self {
        let mut counts = vec![0.0; levels];
        codes.iter().for_each(|&code| counts[code as usize] += 1.0);
        Self { codes, counts }
    }

    /// Numbers in bins of like size, with one more for NaN. `sorted` is a sample of the others.
    pub fn binned(values: &[f64], sorted: &[f64]) -> Self {
        let bins = (values.len() / ROWS_PER_BIN).clamp(BINS.0, BINS.1);
        let mut edges: Vec<f64> = sorted.chunk_by(|a, b| a == b).skip(1).map(|ties| ties[0]).collect();
        if edges.len() >= bins {
            edges = (1..bins).map(|bin| sorted[bin * sorted.len() / bins]).collect();
        }
        let code = |x: &f64| if x.is_nan() { edges.len() + 1 } else { edges.partition_point(|edge| edge <= x) } as u32;
        Self::new(values.par_iter().with_min_len(8192).map(code).collect(), edges.len() + 2)
    }
}

/// One factor's part of the fit.
#[derive(Debug, Clone)]
pub struct Effects {
    /// For each level, the sum of what the other factors leave of its rows' targets.
    pub sums: Vec<f64>,
    /// Each level's effect: its sum over its count plus `prior_rows`.
    pub values: Vec<f64>,
    /// The noise variance over the effects' prior variance; infinite if the factor has no effect.
    pub prior_rows: f64,
}

/// The fit of all factors.
#[derive(Debug, Clone)]
pub struct Additive {
    /// One for each factor.
    pub effects: Vec<Effects>,
    /// What they leave of each target, less the average.
    pub residuals: Vec<f64>,
    /// The variance of the noise.
    pub noise: f64,
}

impl Additive {
    /// Fits `factors` to `targets`.
    pub fn fit(factors: &[&Factor], mut targets: Vec<f64>, monitor: &dyn Monitor) -> Result<Self> {
        let (spread, rows) = (Spread::of(targets.iter().copied()), targets.len() as f64);
        targets.iter_mut().for_each(|target| *target -= spread.mean);
        let none = |factor: &&Factor| {
            let zeros = vec![0.0; factor.counts.len()];
            Effects { sums: zeros.clone(), values: zeros, prior_rows: f64::INFINITY }
        };
        let mut fit = Self {
            effects: factors.iter().map(none).collect(),
            residuals: targets,
            noise: spread.sd * spread.sd,
        };
        for _ in (0..MOST_SWEEPS).filter(|_| spread.sd > 0.0) {
            let each = fit.effects.iter_mut().zip(factors);
            let parameters: f64 =
                each.map(|(effects, factor)| effects.refit(factor, &mut fit.residuals, fit.noise)).sum();
            let noise =
                fit.residuals.iter().map(|r| r * r).sum::<f64>() / (rows - parameters).max(0.1 * rows);
            let before = std::mem::replace(&mut fit.noise, noise.max(1e-12 * spread.sd * spread.sd));
            monitor.check()?;
            if (before - fit.noise).abs() < LEAST_GAIN * before {
                break;
            }
        }
        Ok(fit)
    }
}

impl Effects {
    /// Fits the effects to what the others leave, updates `residuals`, and returns the effective parameters.
    fn refit(&mut self, factor: &Factor, residuals: &mut [f64], noise: f64) -> f64 {
        self.sums = self.values.iter().zip(&factor.counts).map(|(value, count)| value * count).collect();
        factor
            .codes
            .iter()
            .zip(&*residuals)
            .for_each(|(&code, residual)| self.sums[code as usize] += residual);

        // Levels of one size count alike, and there are far fewer sizes than levels.
        let mut levels: Vec<_> =
            factor.counts.iter().zip(&self.sums).map(|(&count, sum)| (count, sum * sum / noise)).collect();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        let sizes: Vec<(f64, f64, f64)> = levels
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.len() as f64, run.iter().map(|level| level.1).sum()))
            .collect();
        let evidence = |prior_rows: f64| -> f64 {
            sizes
                .iter()
                .map(|(count, levels, squares)| {
                    squares / (count + prior_rows) - levels * (count / prior_rows).ln_1p()
                })
                .sum()
        };
        let tried = (-24..36).map(|step| (0.35 * f64::from(step)).exp()).chain([f64::INFINITY]);
        self.prior_rows = tried
            .map(|rows| (evidence(rows), rows))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(f64::INFINITY, |best| best.1);

        let values: Vec<f64> = self
            .sums
            .iter()
            .zip(&factor.counts)
            .map(|(sum, count)| sum / (count + self.prior_rows))
            .collect();
        let changes: Vec<f64> = values.iter().zip(&self.values).map(|(new, old)| new - old).collect();
        factor.codes.iter().zip(residuals).for_each(|(&code, residual)| *residual -= changes[code as usize]);
        self.values = values;
        factor.counts.iter().map(|count| count / (count + self.prior_rows)).sum()
    }
}
