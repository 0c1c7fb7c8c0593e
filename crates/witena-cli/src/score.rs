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
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    queries: Queries,
}

impl Score {
    pub fn run(&self, console: &Console) -> Outcome {
        let mut job = self.queries.open(console)?;
        let (header, models) = (job.reader.empty_table(), job.models.clone());
        models.iter().try_for_each(|model| model.targets(&header).map(drop))?;
        let mut sheets = vec![ScoreSheet::default(); models.len()];
        job.run(console, |batch, predictions| {
            for ((sheet, model), predictions) in sheets.iter_mut().zip(models.iter()).zip(predictions) {
                sheet.add(&model.targets(&batch.table)?, predictions);
            }
            Ok(())
        })?;
        for (sheet, model) in sheets.iter().zip(models.iter()) {
            console.notify(&sheet.notice(&model.summary().target));
        }
        let scores =
            sheets.iter().map(|sheet| sheet.scores(header.source())).collect::<Result<Vec<_>, _>>()?;
        if self.json {
            console.print(crate::json::by_target(&models, scores.iter().map(|scores| json!(scores))))
        } else {
            console.print(describe::by_target(
                &models,
                scores.iter().map(|scores| describe::scores(scores, self.queries.level)),
            ))
        }
    }
}
