//! `witena fit`

use std::path::{Path, PathBuf};

use clap::Args;
use witena::{Bundle, Model, Validation};

use crate::console::Console;
use crate::failure::{Failure, Outcome, check_output};
use crate::format::count;
use crate::training::Training;
use crate::{describe, json, report};

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// Where to save the model, which contains the training rows unless it is a basis model
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Also write the page that `witena report` does
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: Training,
    /// Search by this many folds [default: 10]
    #[arg(long, value_name = "N", group = "held_out", help_heading = "The basis model")]
    folds: Option<usize>,
    /// Make the folds of consecutive rows
    #[arg(long, help_heading = "The basis model")]
    no_shuffle: bool,
    /// Search by leaving out each row in turn, in closed form
    #[arg(long, group = "held_out", help_heading = "The basis model")]
    loo: bool,
}

impl Fit {
    pub fn run(&self, console: &Console) -> Outcome {
        let mut settings = self.training.settings()?;
        let basis = &mut settings.basis;
        basis.validation = Validation::one_of(self.folds, self.loo, None)?.or(basis.validation.take());
        basis.no_shuffle = self.no_shuffle;
        settings.validate()?;
        check_output(&self.output, &[&self.training.table])?;
        if let Some(page) = &self.report {
            report::check(page, &[&self.training.table, &self.output])?;
            if std::path::absolute(page).ok() == std::path::absolute(&self.output).ok() {
                return Err(Failure::Usage(format!(
                    "{}: the report would replace the model",
                    page.display()
                )));
            }
        }

        let (table, targets, traits) = self.training.read(console)?;
        let models = witena::fit_each(&table, &settings, &targets, console)?;
        console.notify(models.iter().flat_map(|model| &model.summary().notices));
        models.save(&self.output, console)?;
        self.report.iter().try_for_each(|page| report::write(&models, None, page, console))?;
        let traits = if traits.is_empty() { String::new() } else { format!(" ({})", traits.join(", ")) };
        let opening = format!("Read {} in {}{traits}.", count(table.rows(), "row"), table.source());
        print_saved(&models, &opening, &self.output, self.json, console)
    }
}

/// Prints the summary of `models` that were just saved to `path`.
pub fn print_saved(models: &Bundle, opening: &str, path: &Path, as_json: bool, console: &Console) -> Outcome {
    if as_json {
        return console.print(json::by_target(&models.targets(), models.iter().map(json::model)));
    }
    console.print(format_args!(
        "{opening}\n\n{}\n\nSaved to {}{}.",
        models.iter().map(describe::summary).collect::<Vec<_>>().join("\n\n"),
        path.display(),
        if models.iter().any(Model::contains_training_rows) { ", which contains training rows" } else { "" },
    ))
}
