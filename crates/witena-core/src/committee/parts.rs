//! A committee's answers taken apart: by input, and by the kernel's terms.

use super::rules::local::Estimate;
use super::{Committee, Rule};
use crate::expert::{Moments, Posterior};
use crate::{Monitor, Prediction, Result, Slope};

/// The step of a central difference, as a share of the range over which calibration changes, or the kernel.
const CALIBRATION_STEP: f64 = 1e-6;
const INPUT_STEP: f64 = 3e-4;

impl Committee {
    /// [`predict`](Self::predict), with each answer's slope in each input. Under [`Rule::Local`] a query keeps its
    /// nearest rows. The other rules are smooth, and are differenced, with a block of queries moving as one.
    pub fn slopes(
        &self,
        queries: &[&[f64]],
        rule: Rule,
        query_size: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<(Prediction, Vec<Slope>)>> {
        if rule == Rule::Local {
            let finish = |query: &[f64], estimate, slopes| self.calibrate_slopes(query, estimate, slopes);
            return self.ask_locally(queries, Posterior::slopes, finish, monitor);
        }
        let predict = |queries: &[&[f64]]| self.predict(queries, rule, query_size, monitor);
        let mut answers: Vec<_> = predict(queries)?.into_iter().map(|answer| (answer, Vec::new())).collect();
        for (input, (low, high)) in self.index.bounds().into_iter().enumerate() {
            let processes = (0..self.members.processes.len().max(1)).map(|module| self.process_of(module));
            let extent = if high > low { high - low } else { low.abs().max(1.0) };
            let step =
                INPUT_STEP * processes.map(|own| own.kernel.shortest_range(input)).fold(extent, f64::min);
            let moved = |step: f64| {
                let mut points: Vec<Vec<f64>> = queries.iter().map(|query| query.to_vec()).collect();
                points.iter_mut().for_each(|point| point[input] += step);
                predict(&points.iter().map(Vec::as_slice).collect::<Vec<_>>())
            };
            for ((answer, query), (below, above)) in
                answers.iter_mut().zip(queries).zip(moved(-step)?.iter().zip(moved(step)?))
            {
                // The step as it was rounded, far from zero.
                let distance = (query[input] + step) - (query[input] - step);
                answer.1.push(if distance > 0.0 { below.slope_to(&above, distance) } else { Slope::ZERO });
            }
        }
        Ok(answers)
    }

    /// Calibration depends on the query through the experts' moments and the neighbours' distances, which are all moved a
    /// little along their slopes.
    fn calibrate_slopes(
        &self,
        query: &[f64],
        estimate: Estimate,
        [local, global]: [Vec<Moments>; 2],
    ) -> Result<(Prediction, Vec<Slope>)> {
        let (answer, mut moved) = (self.calibrate(&estimate), estimate.clone());
        let nearby = self.index.select(estimate.nearby.iter().map(|row| row.position))?;
        let reach = estimate.nearby.iter().fold(0.0, |reach, row| row.distance.max(reach)).sqrt();
        // A variance that rounding has taken to zero is at its least.
        let rise =
            |at: Moments, slope: Moments| if at.latent_variance > 0.0 { slope.latent_variance } else { 0.0 };
        let slope = |(input, &own): (usize, &Moments)| {
            let (weight, other) =
                (self.index.metric()[input], estimate.global.zip(global.get(input).copied()));
            let ranges = [
                (estimate.local.latent_variance + self.process.noise_variance)
                    / rise(estimate.local, own).abs(),
                reach / weight,
            ];
            let step =
                CALIBRATION_STEP * ranges.into_iter().filter(|&range| range > 0.0).fold(1e100, f64::min);
            let [below, above] = [-step, step].map(|step| {
                // Only the means' difference matters, and leaving their level out keeps the digits of so small a step.
                let along = |at: Moments, slope: Moments| Moments {
                    mean: (at.mean - estimate.local.mean) + step * slope.mean,
                    latent_variance: at.latent_variance + step * rise(at, slope),
                };
                (moved.local, moved.global) =
                    (along(estimate.local, own), other.map(|(at, slope)| along(at, slope)));
                for (i, (moved, row)) in moved.nearby.iter_mut().zip(&estimate.nearby).enumerate() {
                    moved.distance = row.distance
                        + 2.0 * (step * weight) * (weight * (query[input] - nearby.inputs(i)[input]));
                }
                self.calibrate(&moved)
            });
            below.slope_to(&above, 2.0 * step)
        };
        Ok((answer, local.iter().enumerate().map(slope).collect()))
    }

    /// The name of each of its [`terms`](Self::terms).
    pub fn term_names(&self) -> Vec<String> {
        self.process
            .kernel
            .term_names()
            .into_iter()
            .chain(self.global.as_ref().map(|_| "global_basis".into()))
            .collect()
    }

    /// For each query, the moments of each term of the kernel's sum under [`Rule::Local`], and then those of any global
    /// basis. Their means add up to the answer's.
    pub fn terms(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Vec<Moments>>> {
        let finish = |_: &[f64], estimate: Estimate, [local, _]: [Vec<Moments>; 2]| {
            let (scale, share) = (self.calibrate(&estimate).scale, self.share_of_local(&estimate));
            let terms = local
                .into_iter()
                .map(|term| (share, term))
                .chain(estimate.global.map(|term| (1.0 - share, term)));
            Ok(terms
                .map(|(share, term)| Moments {
                    mean: share * term.mean,
                    latent_variance: scale * share * share * term.latent_variance,
                })
                .collect())
        };
        self.ask_locally(queries, Posterior::terms, finish, monitor)
    }

    fn share_of_local(&self, estimate: &Estimate) -> f64 {
        let both = self.global.as_ref().zip(estimate.global);
        both.map_or(1.0, |(global, own)| {
            global.correction(own, estimate.local, self.local_rule().surroundings(estimate).noise_scale()).0
        })
    }
}
