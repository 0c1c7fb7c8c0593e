//! Learning each column's encoding from the training rows: a draft, and then trials of what is still in doubt.

mod draft;
mod trials;

use rayon::prelude::*;
use witena_core::features::effects::Factor;
use witena_core::{Extras, Rows};

use super::training::Training;
use super::{Addition, Encoder};
use crate::{Effort, Method, Monitor};

/// Raw rows on which the inputs' effects are measured.
const SAMPLED_ROWS: usize = 256;

/// Training rows, and their encoding so far.
pub(crate) struct Learner<'a> {
    pub training: Training<'a>,
    method: Method,
    effort: Effort,
    seed: u64,
    monitor: &'a dyn Monitor,
    /// Rows drawn at random.
    surveyed: Vec<u32>,
    /// Each input as a factor of the additive fit, if one is needed.
    factors: Vec<Factor>,
    /// For each row, what leaving it out changes in its offset and its doubt; empty if there are no offsets.
    left_out: Vec<Addition>,
}

impl<'a> Learner<'a> {
    /// The features and the target, less its offset, with the doubt as known noise. The basis model takes none.
    pub fn rows(&self) -> Rows {
        self.build(true, None)
    }

    /// The features and the target as it stands.
    pub fn rows_without_offsets(&self) -> Rows {
        self.build(false, None)
    }

    pub fn into_training(self) -> Training<'a> {
        self.training
    }

    /// Raw rows drawn at random, with a target of zero.
    pub fn raw_sample(&self) -> Rows {
        let raw = |row: &u32| {
            self.training.columns.iter().map(|column| column[*row as usize]).chain([0.0]).collect::<Vec<_>>()
        };
        Rows::new(
            self.training.columns.len(),
            false,
            self.surveyed.iter().take(SAMPLED_ROWS).flat_map(raw).collect(),
        )
    }

    /// `without` is an input that is left out, which must be a plain number.
    fn build(&self, offsets: bool, without: Option<usize>) -> Rows {
        const RUN: usize = 4096;
        let Training { inputs, columns, target, noise, .. } = &self.training;
        let doubtful =
            !self.left_out.is_empty() || inputs.iter().any(|input| input.encoding.gaps.doubt > 0.0);
        let extras = Extras {
            known_noise: noise.is_some() || doubtful && self.method != Method::Basis,
            pooled: false,
        };
        let features_of = |count: usize| Encoder(&inputs[..count]).feature_names().len();
        let (dims, skipped) =
            (features_of(inputs.len()) - usize::from(without.is_some()), without.map(features_of));
        let mut values = vec![0.0; self.training.rows() * extras.width(dims)];
        values.par_chunks_mut(RUN * extras.width(dims)).enumerate().for_each(|(run, values)| {
            let (mut raw, mut encoded) = (Vec::new(), Vec::new());
            for (row, values) in (run * RUN..).zip(values.chunks_exact_mut(extras.width(dims))) {
                raw.clear();
                raw.extend(columns.iter().map(|column| column[row]));
                encoded.clear();
                let (addition, change) = (
                    Encoder(inputs).encode(&raw, &mut encoded),
                    self.left_out.get(row).copied().unwrap_or_default(),
                );
                skipped.map(|feature| encoded.remove(feature));
                encoded
                    .push(target.values[row] - if offsets { addition.offset + change.offset } else { 0.0 });
                encoded.extend(
                    extras.known_noise.then(|| {
                        noise.as_ref().map_or(0.0, |noise| noise[row]) + addition.doubt + change.doubt
                    }),
                );
                values.copy_from_slice(&encoded);
            }
        });
        Rows::with_extras(dims, extras, values)
    }
}
