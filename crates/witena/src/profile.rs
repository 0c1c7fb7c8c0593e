//! Predictions at rows that are made up to show the model, as along one input or over a map.

use witena_core::scores::gaussian_width;

use crate::encoding::queries::Queries;
use crate::settings::refuse;
use crate::{Model, Monitor, PredictSettings, Predictions, Result};

/// Predictions, with an interval for the function too.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// One for each row.
    pub predictions: Predictions,
    /// The ends of the 95% interval for the underlying function.
    pub band: Vec<(f64, f64)>,
}

impl Model {
    /// Predicts rows that hold one number for each input: a number as it is, a time as days since 1970, a category as the
    /// place of its level, and a gap as NaN.
    pub fn profile(&self, rows: &[Vec<f64>], monitor: &dyn Monitor) -> Result<Profile> {
        let (dims, settings) = (self.summary.inputs.len(), PredictSettings::default());
        if let Some(row) = rows.iter().find(|row| row.len() != dims) {
            return refuse(format!("the model has {dims} inputs, and a row has {}", row.len()));
        }
        let queries = Queries::of_raws(self, rows);
        let beliefs = self.beliefs(&queries, &settings, monitor)?;
        let band = beliefs.iter().map(|belief| {
            let (reach, noise) = (
                gaussian_width(settings.level) * belief.latent_variance.sqrt(),
                belief.variance - belief.latent_variance,
            );
            [-reach, reach]
                .map(|reach| self.summary.transform.expected(belief.mean + reach, noise.max(0.0)))
                .into()
        });
        Ok(Profile { band: band.collect(), predictions: self.outcomes(&queries, &beliefs, &settings)? })
    }

    /// The lowest, a typical and the highest value of each input, as [`profile`](Self::profile) takes them. They are those
    /// of a sample of the training rows, or of what the model has kept in its place.
    pub fn input_ranges(&self) -> Vec<[f64; 3]> {
        let (features, ends) =
            (self.summary.features(), self.committee().map(|committee| committee.index().bounds()));
        let ends = ends.or_else(|| self.basis().map(|report| report.domain.0.clone())).unwrap_or_default();
        let range = |(d, input): (usize, &crate::Input)| {
            let mut values: Vec<f64> =
                self.sample.witnesses.iter().map(|witness| witness.raw[d]).filter(|x| !x.is_nan()).collect();
            values.sort_unstable_by(f64::total_cmp);
            let ([low, middle, high], form) = (input.encoding.usual(), input.encoding.form());
            if let Some(categories) = form.categories() {
                let commonest =
                    values.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(middle, |run| run[0]);
                return [0.0, commonest, (categories.levels().len() - 1) as f64];
            }
            let own_feature = self.summary.trend.axes.is_none()
                && matches!(form, crate::Form::Number(None) | crate::Form::Time(_));
            match (&values[..], features.iter().position(|name| own_feature && *name == input.name)) {
                ([], Some(feature)) => [ends[feature].0, middle, ends[feature].1],
                ([], None) => [low, middle, high],
                _ => [values[0], values[values.len() / 2], values[values.len() - 1]],
            }
        };
        self.summary.inputs.iter().enumerate().map(range).collect()
    }
}
