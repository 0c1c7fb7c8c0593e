//! The joint uncertainty of several predictions.

use crate::encoding::queries::Queries;
use crate::model::Engine;
use crate::{Model, Monitor, Result, Table, memory};

impl Model {
    /// The covariance of the underlying function among the rows of `table`, row after row, given the `sd_latent` of
    /// their predictions, whose squares are its diagonal. For new observations, put the squares of `sd` there instead.
    ///
    /// The exact process and the basis model give their posterior. Other models take their correlations from the exact
    /// process on the rows' nearest training rows.
    pub fn covariance(&self, table: &Table, sd_latent: &[f64], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let count = table.rows().min(sd_latent.len());
        memory::check(count, 4, &format!("the covariance of {count} rows"), "ask for fewer at a time")?;
        let encoded = Queries::read(self, table)?.encoded();
        let matrix = match &self.engine {
            _ if count == 0 => return Ok(Vec::new()),
            Engine::Basis(basis) => basis.covariance(&encoded.each(), monitor),
            Engine::Committee(committee) => committee.covariance(&encoded.each(), monitor),
        }?;
        // Where rounding is all that is left of a variance, so it is of the covariances.
        let correlation = |i: usize, j: usize| match matrix[(i, i)].min(matrix[(j, j)]) > 0.0 {
            _ if i == j => 1.0,
            true => (matrix[(i.max(j), i.min(j))] / (matrix[(i, i)].sqrt() * matrix[(j, j)].sqrt()))
                .clamp(-1.0, 1.0),
            false => 0.0,
        };
        Ok((0..count * count)
            .map(|at| (at / count, at % count))
            .map(|(i, j)| correlation(i, j) * (sd_latent[i] * sd_latent[j]))
            .collect())
    }
}
