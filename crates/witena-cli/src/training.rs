//! What `fit` and `cv` share: a table, and the settings for a model of it.

use std::path::PathBuf;

use clap::Args;
use witena::{Effort, Settings, Table, Transform};

use crate::console::Console;
use crate::failure::Outcome;
use crate::model_options::ModelOptions;
use crate::tables::{self, TableOptions};

#[derive(Debug, Args)]
pub struct Training {
    /// A table with a header: CSV or TSV, plain or gzipped, xlsx or Parquet; - for standard input
    pub table: PathBuf,
    /// The column to predict, or several
    #[arg(long, value_name = "COL,...")]
    target: String,
    /// The columns to predict from [default: all but the target]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    inputs: Option<Vec<String>>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Inputs to take as categories, even if they look like numbers, dates or free text
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    categories: Vec<String>,
    /// Model the target on another scale; results are in its own units all the same
    #[arg(long, default_value = "none")]
    transform: Transform,
    /// How much time the default model spends for its accuracy
    #[arg(long, default_value = "normal")]
    effort: Effort,
    /// Fit gross outliers in the target too, which the default model leaves out with a notice
    #[arg(long)]
    keep_outliers: bool,
    /// Seeds every random choice: modules, folds and held-out rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    reading: TableOptions,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn trimmed(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim().to_owned()).collect()
}

impl Training {
    pub fn settings(&self) -> witena::Result<Settings> {
        let mut settings = Settings::new(self.target.trim());
        settings.inputs = self.inputs.as_deref().map(trimmed);
        settings.ignore = trimmed(&self.ignore);
        settings.categories = trimmed(&self.categories);
        (settings.transform, settings.effort) = (self.transform, self.effort);
        settings.keep_outliers = self.keep_outliers;
        settings.seed = self.seed;
        self.model.apply(&mut settings)?;
        Ok(settings)
    }

    /// The table, its targets, and anything out of the ordinary in how it was written.
    pub fn read(&self, console: &Console) -> Outcome<(Table, Vec<String>, Vec<String>)> {
        let whole = self.target.trim().to_owned();
        let listed: Vec<String> = whole.split(',').map(|name| name.trim().into()).collect();
        let mut reader =
            self.reading.open(&self.table, listed.iter().chain([&whole]).cloned().collect(), console)?;
        // One column's name may have a comma in it.
        let targets = if reader.empty_table().position(&whole).is_ok() { vec![whole] } else { listed };
        targets.iter().try_for_each(|target| reader.empty_table().position(target).map(drop))?;
        Ok((tables::read_all(&mut reader, console)?, targets, reader.traits()))
    }
}
