//! `witena suggest`

use clap::Args;
use witena::{Goal, Predictions};

use crate::console::Console;
use crate::failure::Outcome;
use crate::output::Output;
use crate::queries::{Interval, Queries};

#[derive(Debug, Args)]
pub struct Suggest {
    /// How many of the table's rows to pick
    #[arg(long, value_name = "N", default_value_t = 1)]
    count: usize,
    /// What the next runs are for
    #[arg(long, default_value = "explore")]
    goal: Goal,
    /// The target that they are for, if the model has several
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    interval: Interval,
    #[command(flatten)]
    queries: Queries,
}

impl Suggest {
    pub fn run(&self, console: &Console) -> Outcome {
        let job = self.queries.open(self.interval.level, console)?;
        let models = job.models.clone();
        let model = models.of_target(self.target.as_deref())?;
        let names = Predictions::NAMES
            .iter()
            .chain(&["worth"])
            .map(|suffix| format!("{}_{suffix}", model.summary().target))
            .collect();
        self.output.write((&self.queries, job), names, console, |job, sink| {
            let (batch, header) = (job.all_rows()?, job.reader.empty_table());
            console.show("Comparing candidates", 0.0);
            let candidates = batch.as_ref().map_or(&header, |batch| &batch.table);
            let picks = model.suggest(candidates, self.goal, self.count, &job.settings, console)?;
            console.notify(&picks.predictions.notices);
            let columns = [&picks.predictions.columns()[..], &[&picks.worth]].concat();
            batch.iter().try_for_each(|batch| sink.take(batch, Some(&picks.rows), &columns))
        })
    }
}
