//! The part of a prediction that comes from each term of a kernel sum.

use witena_core::expert::Moments;

use crate::encoding::queries::{Encoded, Queries};
use crate::settings::refuse;
use crate::{Model, Monitor, PredictSettings, Result, Rule, Spread, Table};

/// Parts that add up to each row's expected value. Under a transform they add up on its scale.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Components {
    /// The mean function, with any categories' offsets.
    pub base: Vec<f64>,
    /// The terms of the kernel's outermost sum, from left to right, and then any global basis.
    pub terms: Vec<Component>,
}

/// One term's part, for each query row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Component {
    /// The term's place, from 1, and its families, as in `2_se_periodic`.
    pub name: String,
    /// Its expected value.
    pub mean: Vec<f64>,
    /// Its sd. Terms that can stand in for each other are each less sure than their sum.
    pub sd: Vec<f64>,
}

impl Model {
    /// Takes the prediction of each row of `table` apart. It needs one expert to answer each row: the exact process, or
    /// [`Rule::Local`].
    pub fn components(
        &self,
        table: &Table,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Components> {
        let committee = match (self.committee(), self.rule(settings)?) {
            (Some(committee), Some((Rule::Local, _))) => committee,
            (None, _) => return refuse("the basis model has no kernel, and so no components".into()),
            _ => return refuse("components need the rule `local`, as the others mix several experts".into()),
        };
        let ask = |encoded: &Encoded| {
            let (points, _) = (encoded.each(), self.admit(encoded, settings)?);
            let mut rows = if points.is_empty() { Vec::new() } else { committee.terms(&points, monitor)? };
            for ((parts, point), addition) in rows.iter_mut().zip(points).zip(&encoded.additions) {
                parts.insert(
                    0,
                    Moments { mean: self.summary.trend.at(point) + addition.offset, latent_variance: 0.0 },
                );
            }
            Ok(rows)
        };
        let mix = |_, draws: &[Vec<Moments>]| {
            let part = |k: usize| {
                let [means, variances] = [|part: Moments| part.mean, |part: Moments| part.latent_variance]
                    .map(|of| Spread::of(draws.iter().map(|draw| of(draw[k]))));
                Moments { mean: means.mean, latent_variance: variances.mean + means.sd.powi(2) }
            };
            (0..draws[0].len()).map(part).collect()
        };
        let queries = Queries::read(self, table)?;
        let rows = queries.answers(ask, mix)?;
        for (row, parts) in rows.iter().enumerate() {
            parts.iter().try_for_each(|part| {
                self.check_size(&[part.mean, part.latent_variance.sqrt()], &queries, row)
            })?;
        }
        let means = |k: usize| rows.iter().map(|parts| parts[k].mean).collect();
        let term = |(k, families): (usize, String)| Component {
            name: format!("{k}_{families}"),
            mean: means(k),
            sd: rows.iter().map(|parts| parts[k].latent_variance.sqrt()).collect(),
        };
        Ok(Components { base: means(0), terms: (1..).zip(committee.term_names()).map(term).collect() })
    }
}
