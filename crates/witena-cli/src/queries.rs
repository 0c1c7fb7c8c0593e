//! What `predict` and `score` share: a model, and a table that is predicted in batches.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use witena::{Model, Notice, PredictSettings, Predictions};
use witena_table::{Batch, Reader};

use crate::console::Console;
use crate::describe;
use crate::failure::Outcome;

/// Batches start small, and grow while they are quick, up to this many cells. No result depends on their size.
const MOST_CELLS: usize = 1 << 17;
const FIRST_BATCH_ROWS: usize = 512;
const QUICK: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub struct Queries {
    /// A model saved by `witena fit`
    pub model: PathBuf,
    /// A CSV file, plain or gzipped, with the model's inputs among its columns; - for standard input
    pub table: PathBuf,
    /// The share of new observations that an interval is meant to hold
    #[arg(long, default_value_t = PredictSettings::default().level, allow_negative_numbers = true)]
    pub level: f64,
    /// How the committee predicts
    #[arg(long, default_value = "local")]
    rule: RuleChoice,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum RuleChoice {
    /// The exact process on each query's nearest rows
    Local,
}

/// An open model and table.
pub struct Job {
    pub model: Model,
    pub reader: Reader,
    settings: PredictSettings,
}

/// Opens a table file, or standard input for `-`.
pub fn open(path: &Path) -> Outcome<Reader> {
    Ok(if path == "-" { Reader::new(std::io::stdin(), "standard input".into()) } else { Reader::open(path) }?)
}

impl Queries {
    /// Opens both, and checks that the table has the model's inputs.
    pub fn open(&self, console: &Console) -> Outcome<Job> {
        let settings = PredictSettings::at_level(self.level);
        settings.validate()?;
        let (model, reader) = (Model::load(&self.model)?, open(&self.table)?);
        let header = reader.empty_table();
        model.predict(&header)?;
        let unread = |notice: &&Notice| matches!(notice, Notice::ConstantColumn(name) if header.names().contains(name));
        console.notify(model.summary().notices.iter().filter(unread));
        Ok(Job { model, reader, settings })
    }
}

impl Job {
    /// Hands each batch, with its predictions, to `take`, in order. Reading and `take` overlap with predicting.
    pub fn run(
        &mut self,
        console: &Console,
        mut take: impl FnMut(&Batch, &Predictions) -> Outcome + Send,
    ) -> Outcome {
        let Self { model, reader, settings } = self;
        let most_rows = (MOST_CELLS / reader.empty_table().names().len()).max(FIRST_BATCH_ROWS);
        let (mut rows, mut done) = (FIRST_BATCH_ROWS, 0);
        let (mut next, mut finished) = (reader.next_batch(rows)?, None);
        while let Some(batch) = next {
            console.show(
                format!("Predicted {}", describe::count(done, "row")),
                reader.share_read().unwrap_or(0.0),
            );
            let started = Instant::now();
            let (read, predictions) = rayon::join(
                || {
                    finished.take().map_or(Ok(()), |(batch, predictions)| take(&batch, &predictions))?;
                    Outcome::Ok(reader.next_batch(rows)?)
                },
                || model.predict_with(&batch.table, settings, console),
            );
            let predictions = predictions?;
            console.notify(&predictions.notices);
            console.check()?;
            if started.elapsed() < QUICK {
                rows = (2 * rows).min(most_rows);
            }
            done += batch.table.rows();
            (next, finished) = (read?, Some((batch, predictions)));
        }
        finished.map_or(Ok(()), |(batch, predictions)| take(&batch, &predictions))
    }
}
