//! A tile of predictions taken apart: by input, and by the kernel's terms.

use super::{Explained, Moments, Posterior};
use crate::kernel::TilePair;
use crate::numerics::lanes::{Lanes, TILE};
use crate::{Monitor, Result};

impl Posterior {
    /// The moments at each of at most [`TILE`] queries, and their derivatives in each input: αᵀ∂k for the mean, and
    /// ∂k(x, x) − 2 (C⁻¹k)ᵀ∂k for the variance.
    pub(crate) fn slopes(
        &self,
        queries: &[&[f64]],
        monitor: &dyn Monitor,
    ) -> Result<Vec<(Moments, Vec<Moments>)>> {
        let (mut solved, Explained { means, variances }) = self.whitened_cross(queries, monitor)?;
        self.factor.unwhiten_lanes(&mut solved, queries.len(), monitor)?;
        let alpha = self.weights(monitor)?;
        let kernel = &self.process.kernel;
        let (points, mut sums) =
            (self.points.companions(kernel, queries), vec![[Lanes::ZERO; 2]; queries[0].len()]);
        for (block, weights) in alpha.chunks(TILE).zip(solved.chunks(TILE)).enumerate() {
            TilePair { kernel, lanes: (&points, 0), columns: (&self.points, block) }
                .add_slopes(weights, &mut sums);
        }
        let answer = |(lane, query): (usize, &&[f64])| {
            let slope = |(input, [mean, explained]): (usize, &[Lanes; 2])| Moments {
                mean: mean.0[lane],
                latent_variance: kernel.variance_slope(query, input) - 2.0 * explained.0[lane],
            };
            (self.moments(query, means[lane], variances[lane]), sums.iter().enumerate().map(slope).collect())
        };
        Ok(queries.iter().enumerate().map(answer).collect())
    }

    /// The moments at each of at most [`TILE`] queries, and those of each term of the kernel's sum. A term's own k
    /// takes the place of the kernel's, while C stays whole.
    pub(crate) fn terms(
        &self,
        queries: &[&[f64]],
        monitor: &dyn Monitor,
    ) -> Result<Vec<(Moments, Vec<Moments>)>> {
        let mut answers: Vec<_> =
            self.predict(queries, monitor)?.into_iter().map(|whole| (whole, Vec::new())).collect();
        for term in self.process.kernel.terms() {
            let (_, Explained { means, variances }) = self.whitened_cross_of(&term, queries, monitor)?;
            for (lane, (answer, query)) in answers.iter_mut().zip(queries).enumerate() {
                let latent_variance = (term.variance_at(query) - variances[lane]).max(0.0);
                answer.1.push(Moments { mean: means[lane], latent_variance });
            }
        }
        Ok(answers)
    }
}
