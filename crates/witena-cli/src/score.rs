//! `witena score`

use clap::Args;
use serde_json::json;
use witena::ScoreSheet;

use crate::console::Console;
use crate::describe;
use crate::failure::Outcome;
use crate::queries::Queries;

#[derive(Debug, Args)]
pub struct Score {
    #[command(flatten)]
    queries: Queries,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Score {
    pub fn run(&self, console: &Console) -> Outcome {
        let mut job = self.queries.open(console)?;
        let (header, target) = (job.reader.empty_table(), job.model.summary().target.clone());
        header.position(&target)?;
        let mut sheet = ScoreSheet::default();
        job.run(console, |batch, predictions| {
            sheet.add(batch.table.numbers(&target)?, predictions);
            Ok(())
        })?;
        let scores = sheet.scores(header.source())?;
        if self.json {
            console.print(json!(scores))
        } else {
            console.print(describe::scores(&scores, self.queries.level))
        }
    }
}
