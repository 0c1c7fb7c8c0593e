//! `witena cv`

use clap::Args;
use witena::{CrossValidation, Folds};

use crate::console::Console;
use crate::failure::Outcome;
use crate::format::{grid, number};
use crate::queries::Interval;
use crate::training::{Training, trimmed};
use crate::{describe, json};

const MOST_FOLDS_SHOWN: usize = 20;

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Cv {
    /// The number of folds [default: 5]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Make the folds of consecutive rows
    #[arg(long)]
    no_shuffle: bool,
    /// Hold out together the rows that share a value of this column, which is then not an input
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Hold out spatial blocks in these columns [default: latitude and longitude, or all numeric inputs]
    #[arg(long, value_name = "COL,...", value_delimiter = ',', num_args = 0..=1)]
    blocks: Option<Vec<String>>,
    /// The number of spatial blocks; fewer make larger gaps [default: 4 for each fold]
    #[arg(long, value_name = "N")]
    block_count: Option<usize>,
    /// Leave out each row in turn, in closed form, with the hyperparameters, mean and encoding of all rows
    #[arg(long)]
    loo: bool,
    #[command(flatten)]
    interval: Interval,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: Training,
}

impl Cv {
    pub fn run(&self, console: &Console) -> Outcome {
        let (settings, blocks) =
            (self.training.settings()?, (self.blocks.as_deref().map(trimmed), self.block_count));
        let folds = Folds::one_of(self.folds, self.no_shuffle, self.group.clone(), blocks, self.loo)?;
        settings.validate()?;
        let (table, targets, _) = self.training.read(console)?;
        let mut found = Vec::new();
        for own in settings.for_each_target(&table, &targets)? {
            console.notify(
                &found
                    .push_mut(witena::cross_validate(&table, &own, &folds, self.interval.level, console)?)
                    .notices,
            );
        }
        if self.json {
            return console.print(json::by_target(
                &targets,
                found.iter().map(|found| json::cross_validation(found, &folds)),
            ));
        }
        console.print(describe::by_target(&targets, found.iter().map(|found| self.text(found, &folds))))
    }

    fn text(&self, CrossValidation { scores, folds: each, .. }: &CrossValidation, folds: &Folds) -> String {
        let all = format!(
            "{}\n{}",
            describe::folds(folds, each.len()).1,
            describe::scores(scores, self.interval.level)
        );
        if !(1..=MOST_FOLDS_SHOWN).contains(&each.len()) {
            return all;
        }
        let rows = (1..).zip(each).map(|(fold, own): (usize, _)| {
            vec![
                fold.to_string(),
                own.rows.to_string(),
                number(own.rmse),
                number(own.nll),
                format!("{:.3}", own.coverage),
            ]
        });
        let header = ["fold", "rows", "rmse", "nll", "coverage"].map(String::from).into();
        format!("{all}\n\nBy fold\n{}", grid([header].into_iter().chain(rows)))
    }
}
