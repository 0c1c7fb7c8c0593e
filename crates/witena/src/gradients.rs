//! How predictions change with the inputs.

use rayon::prelude::*;
use witena_core::{Prediction, Slope};

use crate::encoding::queries::{Encoded, Queries};
use crate::model::Engine;
use crate::predict::mix;
use crate::{Model, Monitor, PredictSettings, Predictions, Result, Table, Transform};

/// Mixtures and transforms are differenced over this share of a variance or an sd.
const STEP: f64 = 1e-4;

/// Predictions, and their derivatives in each input that is not a category.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Gradients {
    /// What [`Model::predict_with`] gives.
    pub predictions: Predictions,
    /// In the order of the model's inputs.
    pub inputs: Vec<Gradient>,
}

/// Derivatives in one input, for each query row: in the target's units, per unit of the input or per day. They are zero
/// where the input is missing.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Gradient {
    /// The input's name.
    pub input: String,
    /// That of the expected value.
    pub mean: Vec<f64>,
    /// That of the sd of a new observation.
    pub sd: Vec<f64>,
    /// That of the sd of the underlying function.
    pub sd_latent: Vec<f64>,
}

/// A belief, and its slope in each input.
type Sloped = (Prediction, Vec<Slope>);

impl Model {
    /// Predicts each row of `table`, with derivatives. Under [`Rule::Local`](crate::Rule::Local) they are those of the
    /// query's own expert, and do not show the small steps where its nearest rows change.
    pub fn gradients(
        &self,
        table: &Table,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Gradients> {
        let mut queries = Queries::read(self, table)?;
        queries.linked = true;
        let mixed = |row: usize, draws: &[Sloped]| {
            let at = |d: usize, step: f64| {
                let moved: Vec<_> = draws.iter().map(|(draw, slopes)| draw.plus(step, &slopes[d])).collect();
                mix(&moved, queries.novelty(row))
            };
            let slope = |d: usize| {
                let step =
                    draws.iter().map(|(draw, slopes)| step_along(draw, &slopes[d])).fold(f64::MAX, f64::min);
                at(d, -step).slope_to(&at(d, step), 2.0 * step)
            };
            let plain: Vec<_> = draws.iter().map(|draw| draw.0).collect();
            (mix(&plain, queries.novelty(row)), (0..draws[0].1.len()).map(slope).collect())
        };
        let sloped = queries.answers(|encoded| self.slopes(encoded, settings, monitor), mixed)?;
        let beliefs: Vec<_> = sloped
            .iter()
            .enumerate()
            .map(|(row, (belief, _))| self.with_known_noise(*belief, &queries, row))
            .collect();
        let predictions = self.outcomes(&queries, &beliefs, settings)?;

        let gradient = |d: usize| {
            let mut gradient = Gradient { input: self.summary.inputs[d].name.clone(), ..Gradient::default() };
            for (row, (belief, slopes)) in sloped.iter().enumerate() {
                let found = match self.summary.transform {
                    Transform::None => {
                        let of_sd = |slope: f64, sd: f64| if sd > 0.0 { 0.5 * slope / sd } else { 0.0 };
                        let Slope { mean, variance, latent_variance, .. } = slopes[d];
                        [
                            mean,
                            of_sd(variance, predictions.sd[row]),
                            of_sd(latent_variance, predictions.sd_latent[row]),
                        ]
                    }
                    _ => self.through_transform(belief, &slopes[d], &queries, row),
                };
                self.check_size(&found, &queries, row)?;
                [&mut gradient.mean, &mut gradient.sd, &mut gradient.sd_latent]
                    .into_iter()
                    .zip(found)
                    .for_each(|(column, value)| column.push(value));
            }
            Ok(gradient)
        };
        let numeric = (0..self.summary.inputs.len())
            .into_par_iter()
            .filter(|&d| self.summary.inputs[d].encoding.form().categories().is_none());
        let inputs = numeric.map(gradient).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(Gradients { predictions, inputs })
    }

    /// [`answer`](Self::answer), with slopes in the inputs.
    fn slopes(
        &self,
        encoded: &Encoded,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Sloped>> {
        let (points, (rule, query_size)) = (encoded.each(), self.admit(encoded, settings)?);
        let answers = match &self.engine {
            _ if points.is_empty() => Vec::new(),
            Engine::Basis(basis) => basis.slopes(&points, monitor)?,
            Engine::Committee(committee) => committee.slopes(&points, rule, query_size, monitor)?,
        };
        let pull_back = |(row, (answer, by_feature)): (usize, Sloped)| {
            let (point, addition) = (points[row], &encoded.additions[row]);
            let mut slopes = vec![Slope::ZERO; self.summary.inputs.len()];
            let (trend, mut by_feature) = (self.summary.trend.slopes_at(point), by_feature);
            if let Some(axes) = &self.summary.trend.axes {
                let along = |feature: usize| {
                    axes.slopes(feature)
                        .iter()
                        .zip(&by_feature)
                        .fold(Slope::ZERO, |sum, (&share, slope)| sum.plus(share, slope))
                };
                by_feature = (0..point.len()).map(along).collect();
            }
            for link in &encoded.links[row] {
                let slope = self.shifted(by_feature[link.feature], trend[link.feature], addition.doubt);
                slopes[link.input] = slopes[link.input].plus(link.slope, &slope);
            }
            (self.complete(answer, point, addition), slopes)
        };
        Ok(answers.into_par_iter().enumerate().with_min_len(256).map(pull_back).collect())
    }

    /// The slopes of the mean, the sd and the latent sd in the target's units.
    fn through_transform(
        &self,
        belief: &Prediction,
        slope: &Slope,
        queries: &Queries,
        row: usize,
    ) -> [f64; 3] {
        let step = step_along(belief, slope).min(STEP / slope.mean.abs().max(slope.variance.abs()));
        let [below, above] = [-step, step].map(|step| {
            self.summary
                .transform
                .outcome(&self.with_known_noise(belief.plus(step, slope), queries, row), 0.0)
        });
        [0, 1, 4].map(|part| (above[part] - below[part]) / (2.0 * step))
    }
}

/// A step in an input over which `belief` changes little. A variance of zero is at its least, and takes no part.
fn step_along(belief: &Prediction, slope: &Slope) -> f64 {
    let sizes = [
        (belief.variance.sqrt(), slope.mean),
        (belief.variance, slope.variance),
        (belief.latent_variance, slope.latent_variance),
    ];
    STEP * sizes
        .into_iter()
        .filter(|size| size.0 > 0.0)
        .map(|(size, slope)| size / slope.abs())
        .fold(1e100, f64::min)
}
