//! Which runs to make next.

use witena_core::expert::Moments;
use witena_core::{Prediction, design};

use crate::encoding::queries::{Encoded, Queries};
use crate::joint::ROWS_FOR_GROUP;
use crate::settings::{check_count, refuse};
use crate::{Error, Model, Monitor, Notice, PredictSettings, Predictions, Result, Table};

/// Each pick is conditioned on all before it, so the time grows as the cube of their number.
const MOST_SUGGESTIONS: usize = 1000;

/// The best value so far is sought among this many of the best targets.
const CONTENDERS: usize = 32;

/// What the next runs are for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Goal {
    /// Learn the function where it is least known
    #[default]
    Explore,
    /// Find its lowest value, by expected improvement
    #[cfg_attr(feature = "clap", value(alias = "minimize"))]
    Minimise,
    /// Find its highest value, by expected improvement
    #[cfg_attr(feature = "clap", value(alias = "maximize"))]
    Maximise,
}

/// The candidates most worth measuring, best first.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Suggestions {
    /// Their positions among the candidates, from 0.
    pub rows: Vec<usize>,
    /// What each is worth once those before it are measured: the function's sd there, or its expected improvement. Under
    /// a transform it is on that scale.
    pub worth: Vec<f64>,
    /// Their predictions as the model stands, with any notices.
    pub predictions: Predictions,
}

impl Model {
    /// Picks `count` different rows of `candidates`. Each pick is taken to fix the function there, so a batch spreads out.
    /// So is each training row, so that a candidate that has been measured comes last.
    pub fn suggest(
        &self,
        candidates: &Table,
        goal: Goal,
        count: usize,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Suggestions> {
        check_count("count", Some(count))?;
        if count > MOST_SUGGESTIONS {
            return refuse(format!(
                "the limit is {MOST_SUGGESTIONS} suggestions at a time, and {count} were asked for"
            ));
        }
        let queries = Queries::read(self, candidates)?;
        if candidates.rows() == 0 {
            return Err(Error::Data(format!("{}: the table has no candidates", candidates.source())));
        }
        let beliefs = self.beliefs(&queries, settings, monitor)?;
        let all = self.outcomes(&queries, &beliefs, settings)?;
        let sign = if goal == Goal::Maximise { -1.0 } else { 1.0 };
        let encoded = queries.encoded();
        let (points, index) = (encoded.each(), self.committee().map(|committee| committee.index()));
        let rows = index.map_or(Ok(vec![None; points.len()]), |index| index.rows_at(&points))?;
        let moments = |(belief, row): (&Prediction, Option<u32>)| Moments {
            mean: sign * belief.mean,
            latent_variance: if row.is_some() { 0.0 } else { belief.latent_variance },
        };
        let moments: Vec<_> = beliefs.iter().zip(rows).map(moments).collect();
        let to_beat = match goal {
            Goal::Explore => None,
            _ => self
                .least_so_far(sign, settings, monitor)?
                .or_else(|| moments.iter().map(|belief| belief.mean).reduce(f64::min)),
        };
        let picks = design::choose(
            &moments,
            to_beat,
            count,
            self.covariance_among(&points, ROWS_FOR_GROUP, monitor),
            monitor,
        )?;

        let ((rows, worth), mut predictions): ((Vec<_>, _), _) =
            (picks.into_iter().unzip(), Predictions::default());
        rows.iter().for_each(|&row| predictions.push(all.row(row)));
        predictions.notices = all.notices;
        predictions.notices.extend((rows.len() < count).then_some(Notice::FewCandidates(rows.len())));
        Ok(Suggestions { rows, worth, predictions })
    }

    /// The least of `sign` times the expected value at the training rows, as a lucky measurement is nothing to beat. `None`
    /// if the model has not kept its rows, or their offsets.
    fn least_so_far(
        &self,
        sign: f64,
        settings: &PredictSettings,
        monitor: &dyn Monitor,
    ) -> Result<Option<f64>> {
        let mut categories =
            self.summary.inputs.iter().filter_map(|input| input.encoding.form().categories());
        let Some(committee) = self.committee().filter(|_| !categories.any(|levels| levels.has_offsets()))
        else {
            return Ok(None);
        };
        let mut best: Vec<(f64, Vec<f64>)> = Vec::new();
        for rows in committee.index().blocks() {
            let rows = rows?;
            best.extend((0..rows.len()).map(|i| {
                (sign * self.summary.trend.restore(rows.inputs(i), rows.target(i)), rows.inputs(i).to_vec())
            }));
            if best.len() > CONTENDERS {
                best.select_nth_unstable_by(CONTENDERS, |a, b| a.0.total_cmp(&b.0));
                best.truncate(CONTENDERS);
            }
        }
        let encoded = Encoded::of_features(&best.iter().map(|row| &row.1[..]).collect::<Vec<_>>());
        Ok(self.answer(&encoded, settings, monitor)?.iter().map(|answer| sign * answer.mean).reduce(f64::min))
    }
}
