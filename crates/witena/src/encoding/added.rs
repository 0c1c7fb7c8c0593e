//! Training rows that come after the encoding was learned.

use witena_core::{Prediction, Rows};

use super::queries::Queries;
use super::training::NEEDED;
use crate::{Model, Monitor, PredictSettings, Result};

impl Model {
    /// Each new row's known noise variance, on the scale of the `targets`.
    pub(crate) fn given_noise(&self, queries: &Queries, targets: &[f64]) -> Result<Vec<f64>> {
        let Some(column) = self.noise_sd_column() else { return Ok(vec![0.0; targets.len()]) };
        match queries.noise.iter().position(|variance| variance.is_nan()) {
            Some(row) => Err(queries.fault(row, column, NEEDED)),
            None => Ok(targets
                .iter()
                .zip(&queries.noise)
                .map(|(&value, &variance)| self.summary.transform.noise(value, variance))
                .collect()),
        }
    }

    /// The new rows' features and targets, less their offsets. A row that stands at a made-up value, for a gap or a level
    /// that training did not have, gets as much more noise as that could be wrong by.
    pub(crate) fn rows_to_add(
        &self,
        queries: &Queries,
        targets: &[f64],
        known: &[f64],
        monitor: &dyn Monitor,
    ) -> Result<Rows> {
        let (encoded, settings) = (queries.encoded(), PredictSettings::default());
        let mut noise: Vec<f64> =
            encoded.additions.iter().zip(known).map(|(addition, known)| addition.doubt + known).collect();
        let open = if self.committee().is_some() { queries.open_rows() } else { Vec::new() };
        let unsure = queries.only(&open);
        let (mixed, plain) =
            (self.beliefs(&unsure, &settings, monitor)?, self.answer(&unsure.encoded(), &settings, monitor)?);
        for (&row, (mixed, plain)) in open.iter().zip(mixed.iter().zip(plain)) {
            let Prediction { mean, latent_variance, .. } = mixed.plus(-1.0, &plain);
            noise[row as usize] += latent_variance.max(0.0) + mean * mean;
        }
        let noisy = self.committee().is_some() && noise.iter().any(|&variance| variance > 0.0);
        let mut values = Vec::new();
        for (i, point) in encoded.each().into_iter().enumerate() {
            self.check_size(&[noise[i].sqrt()], queries, i)?;
            values.extend(
                point
                    .iter()
                    .copied()
                    .chain([targets[i] - encoded.additions[i].offset])
                    .chain(noisy.then_some(noise[i])),
            );
        }
        Ok(Rows::new(self.summary.features().len(), noisy, values))
    }
}
