//! The rules that combine the experts' Gaussians at each query on its own.
//!
//! Each expert i brings a mean mᵢ and a variance vᵢ, a base (m₀, v₀) that it started from, and a weight bᵢ:
//! 1/v = 1/v₀ + Σ bᵢ (1/vᵢ − 1/v₀), and m/v likewise from mᵢ/vᵢ and m₀/v₀.
//!
//! | Rule | bᵢ | Base |
//! |---|---|---|
//! | `poe` | 1 | none: 1/v₀ = 0 |
//! | `gpoe` | 1/M | none |
//! | `bcm-pointwise` | 1 | the prior |
//! | `rbcm` | (ln v₀ − ln vᵢ)/2 | the prior |
//! | `grbcm` | the same, but 1 for the first | the expert on the communication set |
//!
//! Where experts have priors of their own, the leading 1/v₀ is the last one's.

use rayon::prelude::*;

use super::Rule;
use crate::committee::Committee;
use crate::expert::Posterior;
use crate::numerics::lanes::TILE;
use crate::{Monitor, Prediction, Result};

/// A Gaussian as 1/v and m/v, in which evidence adds up.
#[derive(Debug, Clone, Copy, Default)]
struct Belief {
    precision: f64,
    pull: f64,
}

/// One expert at one query: its posterior and its prior, each for a new observation and for the function.
type Opinion = [(Belief, Belief); 2];

impl Belief {
    fn new(mean: f64, variance: f64) -> Self {
        Self { precision: 1.0 / variance, pull: mean / variance }
    }

    fn add(&mut self, weight: f64, more: Self, less: Self) {
        self.precision += weight * (more.precision - less.precision);
        self.pull += weight * (more.pull - less.pull);
    }
}

pub(super) fn predict(
    committee: &Committee,
    queries: &[&[f64]],
    rule: Rule,
    monitor: &dyn Monitor,
) -> Result<Vec<Prediction>> {
    let experts = if rule == Rule::Grbcm { committee.communicating_experts() } else { committee.experts() }?;
    let (count, none) = (experts.modules.len(), Belief::default());
    let (mut sums, mut first) = (vec![[none; 2]; queries.len()], Vec::new());
    let gather = |module: usize, opinions: Vec<Opinion>| {
        if module == 0 {
            first = opinions.clone();
        }
        for ((sums, opinion), first) in sums.iter_mut().zip(opinions).zip(&first) {
            for ((sum, (own, prior)), (communicated, _)) in sums.iter_mut().zip(opinion).zip(first) {
                let base = match rule {
                    Rule::Poe | Rule::Gpoe => none,
                    Rule::Grbcm => *communicated,
                    _ => prior,
                };
                let weight = match (rule, module) {
                    (Rule::Gpoe, _) => 1.0 / count as f64,
                    (Rule::Rbcm, _) | (Rule::Grbcm, 2..) => 0.5 * (own.precision / base.precision).ln(),
                    _ => 1.0,
                };
                sum.add(weight, own, base);
                if module + 1 == count {
                    sum.add(1.0, base, none);
                }
            }
        }
    };
    let jittered = experts.fold(committee, monitor, |expert| opinions(expert, queries, monitor), gather)?;
    let answer = |[noisy, latent]: [Belief; 2]| Prediction {
        mean: noisy.pull / noisy.precision,
        latent_variance: 1.0 / latent.precision,
        variance: 1.0 / noisy.precision,
        scale: 1.0,
        jittered,
    };
    Ok(sums.into_iter().map(answer).collect())
}

fn opinions(expert: &Posterior, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Opinion>> {
    let tiles: Vec<_> =
        queries.par_chunks(TILE).map(|some| expert.predict(some, monitor)).collect::<Result<_>>()?;
    let opinions = tiles.into_iter().flatten().zip(queries).map(|(moments, query)| {
        // An expert that is certain is taken to be as sure as rounding allows, which keeps precisions finite.
        let prior = expert.process.kernel.variance_at(query).max(1e-250);
        let latent = moments.latent_variance.max(f64::EPSILON * prior);
        [expert.process.noise_variance, 0.0]
            .map(|noise| (Belief::new(moments.mean, latent + noise), Belief::new(0.0, prior + noise)))
    });
    Ok(opinions.collect())
}
