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

    /// Calibration depends on the query through the expert's variance and the neighbours' distances, which are all moved
    /// a little along their `slopes`.
    fn calibrate_slopes(
        &self,
        query: &[f64],
        estimate: Estimate,
        slopes: Vec<Moments>,
    ) -> Result<(Prediction, Vec<Slope>)> {
        let (answer, latent, mut moved) =
            (self.calibrate(&estimate), estimate.moments.latent_variance, estimate.clone());
        let nearby = self.index.select(estimate.nearby.iter().map(|row| row.position))?;
        let reach = estimate.nearby.last().map_or(0.0, |row| row.distance.sqrt());
        let slope = |(input, raw): (usize, Moments)| {
            // A variance that rounding has taken to zero is at its least.
            let (rise, weight) =
                (if latent > 0.0 { raw.latent_variance } else { 0.0 }, self.index.metric()[input]);
            let ranges = [(latent + self.process.noise_variance) / rise.abs(), reach / weight];
            let step =
                CALIBRATION_STEP * ranges.into_iter().filter(|&range| range > 0.0).fold(1e100, f64::min);
            let [below, above] = [-step, step].map(|step| {
                moved.moments.latent_variance = latent + step * rise;
                for (i, (moved, row)) in moved.nearby.iter_mut().zip(&estimate.nearby).enumerate() {
                    moved.distance = row.distance
                        + 2.0 * (step * weight) * (weight * (query[input] - nearby.inputs(i)[input]));
                }
                self.calibrate(&moved)
            });
            Slope { mean: raw.mean, ..below.slope_to(&above, 2.0 * step) }
        };
        Ok((answer, slopes.into_iter().enumerate().map(slope).collect()))
    }

    /// For each query, the moments of each term of the kernel's sum under [`Rule::Local`]. Their means add up to the
    /// answer's.
    pub fn terms(&self, queries: &[&[f64]], monitor: &dyn Monitor) -> Result<Vec<Vec<Moments>>> {
        let finish = |_: &[f64], estimate: Estimate, mut terms: Vec<Moments>| {
            let scale = self.calibrate(&estimate).scale;
            terms.iter_mut().for_each(|term| term.latent_variance *= scale);
            Ok(terms)
        };
        self.ask_locally(queries, Posterior::terms, finish, monitor)
    }
}
