//! `witena score`

use clap::Args;
use serde_json::json;
use witena::{Model, PredictSettings, ScoreSheet, Table};

use crate::console::Console;
use crate::describe;
use crate::failure::Outcome;
use crate::queries::{Interval, Queries};

#[derive(Debug, Args)]
pub struct Score {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    interval: Interval,
    #[command(flatten)]
    queries: Queries,
}

impl Score {
    pub fn run(&self, console: &Console) -> Outcome {
        let mut job = self.queries.open(self.interval.level, console)?;
        let (header, models) = (job.reader.empty_table(), job.models.clone());
        models.iter().try_for_each(|model| model.targets(&header).map(drop))?;
        let mut sheets = vec![ScoreSheet::default(); models.len()];
        let ask = |model: &Model, table: &Table, settings: &PredictSettings| {
            let found = model.predict_with(table, settings, console)?;
            let notices = found.notices.clone();
            Ok((found, notices))
        };
        job.run(console, ask, |batch, predictions| {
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
            console
                .print(crate::json::by_target(&models.targets(), scores.iter().map(|scores| json!(scores))))
        } else {
            console.print(describe::by_target(
                &models.targets(),
                scores.iter().map(|scores| describe::scores(scores, self.interval.level)),
            ))
        }
    }
}
