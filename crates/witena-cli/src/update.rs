//! `witena update`

use std::path::PathBuf;

use clap::Args;
use witena::{Bundle, UpdateSettings, Updated};

use crate::console::Console;
use crate::failure::{Outcome, check_output};
use crate::fit::print_saved;
use crate::format::count;
use crate::tables::TableOptions;

#[derive(Debug, Args)]
pub struct Update {
    /// A model saved by `witena fit`
    model: PathBuf,
    /// The rows to add, with the model's inputs and target among their columns; - for standard input
    table: PathBuf,
    /// Where to save the new model, which may be over the old one
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Learn the mean, the hyperparameters and the calibration again from all rows
    #[arg(long)]
    retrain: bool,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: TableOptions,
}

impl Update {
    pub fn run(&self, console: &Console) -> Outcome {
        check_output(&self.output, &[&self.table])?;
        let (old, mut settings) = (Bundle::load(&self.model)?, UpdateSettings::default());
        settings.retrain = self.retrain;
        let table = self.reading.read_for(&self.table, &old[0], console)?;
        let Updated { model: models, notices, .. } = old.update(&table, &settings, console)?;
        console.notify(&notices);
        models.save(&self.output, console)?;
        let added =
            models.iter().zip(old.iter()).map(|(new, old)| new.summary().rows - old.summary().rows).max();
        let retrained = if self.retrain { "and retrained" } else { "without retraining" };
        let opening =
            format!("Added {} from {}, {retrained}.", count(added.unwrap_or(0), "row"), table.source());
        print_saved(&models, &opening, &self.output, self.json, console)
    }
}
