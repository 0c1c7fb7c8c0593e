//! `witena evidence`

use std::path::PathBuf;

use clap::Args;
use witena::{Bundle, Evidence};

use crate::console::Console;
use crate::failure::Outcome;
use crate::format::{grid, number};
use crate::tables::TableOptions;
use crate::{describe, json};

const MOST_MODULES_SHOWN: usize = 40;

#[derive(Debug, Args)]
pub struct Options {
    /// A model saved by `witena fit`
    model: PathBuf,
    /// A table of queries: also give the exact evidence of the committee that predicts them jointly
    #[arg(long, value_name = "TABLE")]
    query: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: TableOptions,
}

impl Options {
    pub fn run(&self, console: &Console) -> Outcome {
        let models = Bundle::load(&self.model)?;

        let queries =
            self.query.as_ref().map(|path| self.reading.read_for(path, &models[0], console)).transpose()?;
        let mut found = Vec::new();
        for model in models.iter() {
            console.show("Summing the evidence", found.len() as f64 / models.len() as f64);
            let exact =
                queries.as_ref().map(|queries| model.exact_log_evidence(queries, console)).transpose()?;
            found.push((model, model.evidence(console)?, exact));
        }
        if self.json {
            let objects =
                found.iter().map(|(model, evidence, exact)| json::evidence(model, evidence, *exact));
            return console.print(json::by_target(&models.targets(), objects));
        }
        console.print(describe::by_target(
            &models.targets(),
            found.iter().map(|(_, evidence, exact)| text(evidence, *exact)),
        ))
    }
}

fn text(evidence: &Evidence, exact: Option<f64>) -> String {
    let totals = [
        ("log evidence", Some(evidence.log_evidence), "summed over the modules; higher is better"),
        ("log prior", Some(evidence.log_prior), "of the hyperparameters"),
        ("exact log evidence", exact, "with the modules joined through the queries"),
    ];
    let totals = totals.into_iter().filter_map(|(name, value, meaning)| {
        Some(vec![name.into(), format!("{:.4}", value?), meaning.into()])
    });
    let gradient =
        evidence.names.iter().zip(&evidence.gradient).map(|(name, slope)| vec![name.clone(), number(*slope)]);
    let modules = evidence.modules.iter().take(MOST_MODULES_SHOWN).enumerate();
    let more = evidence.modules.len().checked_sub(MOST_MODULES_SHOWN + 1);
    format!(
        "{}\n\nGradient of the log evidence in the log of each hyperparameter\n{}\n\nLog evidence by module\n{}{}",
        grid(totals),
        grid(gradient),
        grid(modules.map(|(module, value)| vec![module.to_string(), format!("{value:.4}")])),
        more.map_or(String::new(), |more| format!("\n  and {} more, which --json lists", more + 1)),
    )
}
