//! What the commands that predict share: a model, and a table of queries.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use witena::{Bundle, Model, Notice, PredictSettings, Rule, Table};
use witena_table::{Batch, Reader};

use crate::console::Console;
use crate::failure::Outcome;
use crate::format::count;
use crate::tables::TableOptions;

/// Batches start small, and grow while they are quick, up to this many cells. No result depends on their size.
const MOST_CELLS: usize = 1 << 18;
const FIRST_BATCH_ROWS: usize = 512;
const CLASSICAL_BATCH_ROWS: usize = 8192;
const QUICK: Duration = Duration::from_millis(400);

#[derive(Debug, Args)]
pub struct Queries {
    /// A model saved by `witena fit`
    pub model: PathBuf,
    /// A table with the model's inputs among its columns; - for standard input
    pub table: PathBuf,

    /// How a committee predicts [default: as it was fitted]
    #[arg(long)]
    rule: Option<Rule>,
    /// Queries in a block of the bcm rule [default: as it was fitted]
    #[arg(long, value_name = "N")]
    query_size: Option<usize>,
    #[command(flatten)]
    reading: TableOptions,
}

#[derive(Debug, Args)]
pub struct Interval {
    /// The share of new observations that an interval is meant to hold
    #[arg(long, default_value_t = PredictSettings::default().level, allow_negative_numbers = true)]
    pub level: f64,
}

/// An open model and table.
pub struct Job {
    pub models: Arc<Bundle>,
    pub reader: Reader,
    pub settings: PredictSettings,
}

impl Queries {
    /// Opens both, and checks that the table has the model's inputs.
    pub fn open(&self, level: f64, console: &Console) -> Outcome<Job> {
        let mut settings = PredictSettings::at_level(level);
        (settings.rule, settings.query_size) = (self.rule, self.query_size);
        settings.validate()?;
        let models = Bundle::load(&self.model)?;
        let reader = self.reading.open_for(&self.table, &models[0], console)?;

        let header = reader.empty_table();
        models.iter().try_for_each(|model| model.predict_with(&header, &settings, console).map(drop))?;
        console.notify(models.iter().flat_map(|model| model.unread_columns(&header)));
        Ok(Job { models: models.into(), reader, settings })
    }
}

impl Job {
    /// All the rows at once, unless there are none.
    pub fn all_rows(&mut self) -> Outcome<Option<Batch>> {
        Ok(self.reader.next_batch(usize::MAX)?)
    }

    /// Hands each batch to `take`, in order, with what `ask` gets of each model. Reading and `take` overlap with asking.
    pub fn run<T: Send>(
        &mut self,
        console: &Console,
        ask: impl Fn(&Model, &Table, &PredictSettings) -> witena::Result<(T, Vec<Notice>)> + Sync,
        mut take: impl FnMut(&Batch, &[T]) -> Outcome + Send,
    ) -> Outcome {
        let Self { models, reader, settings } = self;
        let most_rows = (MOST_CELLS / reader.empty_table().names().len()).max(FIRST_BATCH_ROWS);
        // A batch under a classical rule is a pass over all modules, so those are large from the start.
        let (mut rows, most_rows) = match models[0].rule(settings)? {
            None | Some((Rule::Local, _)) => (FIRST_BATCH_ROWS, most_rows),
            Some((Rule::Bcm, size)) => {
                (CLASSICAL_BATCH_ROWS.next_multiple_of(size), CLASSICAL_BATCH_ROWS.next_multiple_of(size))
            }
            Some(_) => (CLASSICAL_BATCH_ROWS, CLASSICAL_BATCH_ROWS),
        };
        let mut done = 0;
        let (mut next, mut finished) = (reader.next_batch(rows)?, None);
        while let Some(batch) = next {
            console.show(format!("Predicted {}", count(done, "row")), reader.share_read().unwrap_or(0.0));
            let started = Instant::now();
            let (read, predictions) = rayon::join(
                || {
                    finished
                        .take()
                        .map_or(Ok(()), |(batch, predictions): (Batch, Vec<T>)| take(&batch, &predictions))?;
                    Outcome::Ok(reader.next_batch(rows)?)
                },
                || {
                    models
                        .iter()
                        .map(|model| ask(model, &batch.table, settings))
                        .collect::<Result<Vec<_>, _>>()
                },
            );
            let (predictions, notices): (Vec<T>, Vec<_>) = predictions?.into_iter().unzip();
            console.notify(notices.iter().flatten());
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
