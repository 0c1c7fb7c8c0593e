//! Some training rows as they were given, on which a model can be judged and shown without its table.

use rand::seq::SliceRandom;
use witena_core::Rows;
use witena_core::numerics::random::{Purpose, sample_below, stream};

use crate::Marks;
use crate::encoding::training::Training;

/// The most rows that a model keeps so.
pub(crate) const SAMPLED_ROWS: usize = 2048;

/// What a stored row holds before its inputs.
pub(crate) const LEADING_COLUMNS: usize = 4;

/// Stands for a gap where only finite numbers will do. No table holds a number this large.
pub(crate) const GAP: f64 = f64::MAX;

/// One training row.
#[derive(Debug, Clone)]
pub(crate) struct Witness {
    /// Its row in the table, from 1. Rows that were added count on from the table's last.
    pub row: u64,
    /// Where it stands in a committee's index.
    pub position: u32,
    /// Its target, on the scale that it is modelled on; and that less its offset.
    pub target: f64,
    pub fitted: f64,
    pub raw: Vec<f64>,
}

/// Rows in random order, so that any first few are a fair sample too.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sample {
    pub witnesses: Vec<Witness>,
    /// The rows of all tables so far, used or not.
    pub table_rows: u64,
    /// What the rows showed, if a file kept that in their place.
    pub marks: Option<Marks>,
}

impl Sample {
    /// Up to `count` of the `rows` made from `training`, each at its own position among them.
    pub fn draw(training: &Training, rows: &Rows, count: usize, seed: u64) -> Self {
        let witness = |i: usize| Witness {
            row: u64::from(training.row_in_table(i as u32)) + 1,
            position: i as u32,
            target: training.target.values[i],
            fitted: rows.target(i),
            raw: training.columns.iter().map(|column| column[i]).collect(),
        };
        let drawn = sample_below(&mut stream(seed, Purpose::Sample), rows.len(), count);
        Self {
            witnesses: drawn.into_iter().map(witness).collect(),
            table_rows: training.table.rows() as u64,
            marks: None,
        }
    }

    /// Takes in a fair share of `added` rows, which join `before` others.
    pub fn admit(&mut self, (before, added): (usize, usize), seed: u64, witness: impl Fn(usize) -> Witness) {
        if self.witnesses.is_empty() {
            return;
        }
        let mut rng = stream(seed.wrapping_add(before as u64), Purpose::Sample);
        let share = (SAMPLED_ROWS as f64 * added as f64 / (before + added) as f64).round() as usize;
        let drawn = sample_below(&mut rng, added, share);
        self.witnesses.truncate(SAMPLED_ROWS - drawn.len());
        self.witnesses.extend(drawn.into_iter().map(witness));
        self.witnesses.shuffle(&mut rng);
    }

    /// Follows the rows to their new `positions`.
    pub fn relocate(&mut self, positions: &[u32]) {
        self.witnesses.iter_mut().for_each(|witness| witness.position = positions[witness.position as usize]);
    }

    /// The raw inputs, with a target of zero.
    pub fn raw_rows(&self, dims: usize) -> Rows {
        Rows::new(
            dims,
            false,
            self.witnesses.iter().flat_map(|witness| witness.raw.iter().copied().chain([0.0])).collect(),
        )
    }

    /// The rows as they are stored.
    pub fn values(&self) -> Vec<f64> {
        let row = |witness: &Witness| {
            let leading = [witness.row as f64, witness.position.into(), witness.target, witness.fitted];
            leading
                .into_iter()
                .chain(witness.raw.iter().map(|x| if x.is_nan() { GAP } else { *x }))
                .collect::<Vec<_>>()
        };
        self.witnesses.iter().flat_map(row).collect()
    }

    /// The rows of `dims` inputs that were stored as [`values`](Self::values).
    pub fn witnesses_from(values: &[f64], dims: usize) -> Vec<Witness> {
        let witness = |row: &[f64]| Witness {
            row: row[0] as u64,
            position: row[1] as u32,
            target: row[2],
            fitted: row[3],
            raw: row[LEADING_COLUMNS..].iter().map(|&x| if x == GAP { f64::NAN } else { x }).collect(),
        };
        values.chunks(LEADING_COLUMNS + dims).map(witness).collect()
    }
}
