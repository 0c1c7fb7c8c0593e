//! `witena fit`

use std::path::PathBuf;

use clap::Args;
use witena::{Model, Settings};
use witena_table::OutputFile;

use crate::console::Console;
use crate::failure::{Failure, Outcome, refuse_overwriting};
use crate::format::count;
use crate::model_options::ModelOptions;
use crate::tables::{self, TableOptions};
use crate::{describe, json};

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// A table with a header: CSV or TSV, plain or gzipped, xlsx or Parquet; - for standard input
    table: PathBuf,
    /// The column to predict, or several
    #[arg(long, value_name = "COL,...")]
    target: String,
    /// Where to save the model, which contains the training rows unless it is a basis model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The columns to predict from [default: all but the target]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    inputs: Option<Vec<String>>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Inputs to take as categories, even if they look like numbers, dates or free text
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    categories: Vec<String>,
    /// Fit gross outliers in the target too, which the default model leaves out with a notice
    #[arg(long)]
    keep_outliers: bool,
    /// Seeds every random choice: modules, folds and held-out rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: TableOptions,
    #[command(flatten)]
    model: ModelOptions,
}

impl Fit {
    pub fn run(&self, console: &Console) -> Outcome {
        let settings = self.settings()?;
        settings.validate()?;
        refuse_overwriting(&self.output, &[&self.table])?;
        // Better to learn now than after the fit that the model cannot be saved. A pipe can be opened only once.
        if self.output.is_file() || self.output.is_dir() || !self.output.exists() {
            OutputFile::create(&self.output).map_err(Failure::writing(Some(&self.output)))?;
        }

        let listed: Vec<String> = self.target.split(',').map(|name| name.trim().into()).collect();
        let mut reader = self.reading.open(
            &self.table,
            listed.iter().chain([&settings.target]).cloned().collect(),
            console,
        )?;
        // One column's name may have a comma in it.
        let targets = if reader.empty_table().position(&settings.target).is_ok() {
            vec![settings.target.clone()]
        } else {
            listed
        };
        targets.iter().try_for_each(|target| reader.empty_table().position(target).map(drop))?;
        let table = tables::read_all(&mut reader, console)?;
        let models = witena::fit_each(&table, &settings, &targets, console)?;
        console.notify(models.iter().flat_map(|model| &model.summary().notices));
        models.save(&self.output, console)?;

        if self.json {
            return console.print(json::by_target(&models, models.iter().map(json::model)));
        }
        let traits = reader.traits();
        console.print(format_args!(
            "Read {} in {}{}.\n\n{}\n\nSaved to {}{}.",
            count(table.rows(), "row"),
            table.source(),
            if traits.is_empty() { String::new() } else { format!(" ({})", traits.join(", ")) },
            models.iter().map(describe::summary).collect::<Vec<_>>().join("\n\n"),
            self.output.display(),
            if models.iter().any(Model::contains_training_rows) {
                ", which contains training rows"
            } else {
                ""
            },
        ))
    }

    fn settings(&self) -> witena::Result<Settings> {
        let mut settings = Settings::new(self.target.trim());
        let trimmed = |names: &Vec<String>| names.iter().map(|name| name.trim().to_owned()).collect();
        settings.inputs = self.inputs.as_ref().map(trimmed);
        settings.ignore = trimmed(&self.ignore);
        settings.categories = trimmed(&self.categories);
        settings.keep_outliers = self.keep_outliers;
        settings.seed = self.seed;
        self.model.apply(&mut settings)?;
        Ok(settings)
    }
}
