//! The joint uncertainty of several predictions: their covariance, and draws.

use rayon::prelude::*;
use witena_core::draws::{self, Covariance, correlation};
use witena_core::numerics::random::{Purpose, normals, stream};

use crate::encoding::queries::Queries;
use crate::model::Engine;
use crate::settings::{check_count, refuse};
use crate::{Method, Model, Monitor, Notice, PredictSettings, Result, Table, memory};

/// The queries' nearest training rows are cut down to this many: for one matrix of all queries, and for one of many.
const ROWS_FOR_ALL: usize = 4096;
pub(crate) const ROWS_FOR_GROUP: usize = 512;

/// The most queries that are drawn from one matrix: by the exact process, and by any other.
const EXACT_AT_ONCE: usize = 10_000;
const AT_ONCE: usize = 4096;

const MOST_DRAWS: usize = 10_000_000;

/// What to draw.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DrawSettings {
    /// The number of draws.
    pub draws: usize,
    /// Whether they are of the underlying function, and not of new observations.
    pub latent: bool,
    /// Seeds them.
    pub seed: u64,
    /// How the rows are predicted.
    pub predict: PredictSettings,
}

impl DrawSettings {
    /// This many draws of new observations.
    pub fn new(draws: usize) -> Self {
        Self { draws, latent: false, seed: 0, predict: PredictSettings::default() }
    }

    /// Checks the settings. Drawing does so too.
    pub fn validate(&self) -> Result<()> {
        if self.draws > MOST_DRAWS {
            return refuse(format!("the limit is {MOST_DRAWS} draws, and {} were asked for", self.draws));
        }
        check_count("number of draws", Some(self.draws))
    }

    /// The same for the model at this place in a [`Bundle`](crate::Bundle), so that the targets' draws are independent.
    pub fn for_target(&self, place: usize) -> Self {
        Self { seed: self.seed ^ (place as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15), ..self.clone() }
    }
}

/// Joint draws from the posterior.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Draws {
    /// For each draw, a value for each query row.
    pub values: Vec<Vec<f64>>,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

impl Model {
    /// The covariance of the underlying function among the rows of `table`, row after row, given the `sd_latent` of
    /// their predictions, whose squares are its diagonal. For new observations, put the squares of `sd` there instead.
    ///
    /// The exact process and the basis model give their posterior. Other models take their correlations from the exact
    /// process on the rows' nearest training rows. Under a transform, the correlations are those on its scale.
    pub fn covariance(&self, table: &Table, sd_latent: &[f64], monitor: &dyn Monitor) -> Result<Vec<f64>> {
        let count = table.rows().min(sd_latent.len());
        memory::check(count, 4, &format!("the covariance of {count} rows"), "ask for fewer at a time")?;
        let encoded = Queries::read(self, table)?.encoded();
        if count == 0 {
            return Ok(Vec::new());
        }
        let matrix =
            self.covariance_among(&encoded.each(), ROWS_FOR_ALL, monitor)(&(0..count).collect::<Vec<_>>())?;
        let entry = |at: usize| {
            correlation(&matrix, at / count, at % count) * (sd_latent[at / count] * sd_latent[at % count])
        };
        Ok((0..count * count).map(entry).collect())
    }

    /// Draws all the rows of `table` jointly. Each row's draws have the mean and the sd that it is predicted with, and the
    /// rows have the correlations of [`covariance`](Self::covariance). Thousands of rows are drawn in groups, which keeps
    /// the correlations between near rows best.
    pub fn sample(&self, table: &Table, settings: &DrawSettings, monitor: &dyn Monitor) -> Result<Draws> {
        settings.validate()?;
        let (&DrawSettings { draws: count, latent, seed, .. }, rows) = (settings, table.rows());
        let exact = self.summary.method == Method::Gp;
        let at_once = rows <= if exact { EXACT_AT_ONCE } else { AT_ONCE };
        let size = if at_once { rows as f64 } else { 0.0 };
        let what = format!("{count} draws of {rows} rows");
        memory::check_numbers(
            3.0 * (rows + 2) as f64 * count as f64 + 4.0 * size * size,
            &what,
            "ask for fewer",
        )?;

        let queries = Queries::read(self, table)?;
        let beliefs = self.beliefs(&queries, &settings.predict, monitor)?;
        let mut notices = self.outcomes(&queries, &beliefs, &settings.predict)?.notices;
        notices.extend((exact && !at_once).then_some(Notice::DrawnInGroups));
        let encoded = queries.encoded();
        let points = encoded.each();
        let departures = match &self.engine {
            _ if rows == 0 => return Ok(Draws { values: vec![Vec::new(); count], notices }),
            Engine::Basis(basis) => basis.draws(&points, count, seed, monitor)?,
            Engine::Committee(committee) => draws::Plan {
                queries: &points,
                metric: committee.index().metric(),
                covariance: self.covariance_among(
                    &points,
                    if at_once { ROWS_FOR_ALL } else { ROWS_FOR_GROUP },
                    monitor,
                ),
                resolution: 1e-11 * committee.process().kernel.variance_at(&committee.index().middle()?),
                at_once,
                count,
                seed,
                monitor,
            }
            .draw()?,
        };
        let noise = normals(&mut stream(seed, Purpose::Noise), if latent { 0 } else { rows }, count);
        let value = |row: usize, draw: usize| {
            let (belief, transform) = (&beliefs[row], self.summary.transform);
            let function = belief.mean + belief.latent_variance.sqrt() * departures[(row, draw)];
            let variance = (belief.variance - belief.latent_variance).max(0.0);
            let value = if latent {
                transform.expected(function, variance)
            } else {
                transform.undo(function + variance.sqrt() * noise[(row, draw)])
            };
            self.check_size(&[value], &queries, row).map(|()| value)
        };
        let draw = |draw: usize| {
            monitor.check().map_err(Into::into).and_then(|()| (0..rows).map(|row| value(row, draw)).collect())
        };
        Ok(Draws { values: (0..count).into_par_iter().map(draw).collect::<Result<_>>()?, notices })
    }

    /// The engine's covariance among any of `points`, from at most `most_rows` training rows unless it is exact.
    pub(crate) fn covariance_among(
        &self,
        points: &[&[f64]],
        most_rows: usize,
        monitor: &dyn Monitor,
    ) -> impl Covariance {
        move |members: &[usize]| {
            let points: Vec<_> = members.iter().map(|&member| points[member]).collect();
            match &self.engine {
                Engine::Basis(basis) => basis.covariance(&points, monitor),
                Engine::Committee(committee) => committee.covariance(&points, most_rows, monitor),
            }
        }
    }
}
