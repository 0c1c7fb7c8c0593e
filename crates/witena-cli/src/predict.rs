//! `witena predict`

use clap::Args;
use witena::{Model, Notice, PredictSettings, Predictions, Table};

use crate::console::Console;
use crate::failure::Outcome;
use crate::output::Output;
use crate::queries::{Interval, Queries};

#[derive(Debug, Args)]
pub struct Predict {
    #[command(flatten)]
    output: Output,
    /// Add the derivatives of the mean and the sds in each input that is not a category
    #[arg(long)]
    gradients: bool,
    /// Add the part of the mean that comes from each term of the kernel's sum
    #[arg(long)]
    components: bool,
    #[command(flatten)]
    interval: Interval,
    #[command(flatten)]
    queries: Queries,
}

/// Columns, each with what follows the target's name in its own.
type Columns = Vec<(String, Vec<f64>)>;

impl Predict {
    pub fn run(&self, console: &Console) -> Outcome {
        let (job, mut names) = (self.queries.open(self.interval.level, console)?, Vec::new());
        let ask = |model: &Model, table: &Table, settings: &PredictSettings| {
            self.columns(model, table, settings, console)
        };
        for model in job.models.iter() {
            let (columns, _) = ask(model, &job.reader.empty_table(), &job.settings)?;
            names.extend(columns.iter().map(|(suffix, _)| format!("{}_{suffix}", model.summary().target)));
        }
        self.output.write((&self.queries, job), names, console, |job, sink| {
            job.run(console, ask, |batch, found| {
                sink.take(
                    batch,
                    None,
                    &found.iter().flatten().map(|column| &column.1[..]).collect::<Vec<_>>(),
                )
            })
        })
    }

    fn columns(
        &self,
        model: &Model,
        table: &Table,
        settings: &PredictSettings,
        console: &Console,
    ) -> witena::Result<(Columns, Vec<Notice>)> {
        let (predictions, gradients) = if self.gradients {
            model.gradients(table, settings, console).map(|found| (found.predictions, found.inputs))?
        } else {
            (model.predict_with(table, settings, console)?, Vec::new())
        };
        let Predictions { mean, sd, lower, upper, sd_latent, notices, .. } = predictions;
        let mut columns: Columns = Predictions::NAMES
            .map(String::from)
            .into_iter()
            .zip([mean, sd, lower, upper, sd_latent])
            .collect();
        for gradient in gradients {
            let parts = [("mean", gradient.mean), ("sd", gradient.sd), ("sd_latent", gradient.sd_latent)];
            columns.extend(parts.map(|(part, values)| (format!("{part}_per_{}", gradient.input), values)));
        }
        if self.components {
            let parts = model.components(table, settings, console)?;
            columns.push(("part_base".into(), parts.base));
            for term in parts.terms {
                columns.extend([
                    (format!("part_{}", term.name), term.mean),
                    (format!("part_{}_sd", term.name), term.sd),
                ]);
            }
        }
        Ok((columns, notices))
    }
}
