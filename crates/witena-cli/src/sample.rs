//! `witena sample`

use clap::Args;
use witena::DrawSettings;

use crate::console::Console;
use crate::failure::Outcome;
use crate::output::Output;
use crate::queries::Queries;

#[derive(Debug, Args)]
pub struct Sample {
    /// The number of draws, each of which is a column
    #[arg(long, value_name = "N", default_value_t = 1)]
    draws: usize,
    /// Draw the underlying function, without the noise of a new observation
    #[arg(long)]
    latent: bool,
    /// Seeds the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    queries: Queries,
}

impl Sample {
    pub fn run(&self, console: &Console) -> Outcome {
        let mut settings = DrawSettings::new(self.draws);
        settings.validate()?;
        let job = self.queries.open(settings.predict.level, console)?;
        (settings.latent, settings.seed, settings.predict) = (self.latent, self.seed, job.settings.clone());
        let names = job
            .models
            .targets()
            .into_iter()
            .flat_map(|target| (1..=self.draws).map(move |draw| format!("{target}_draw_{draw}")))
            .collect();
        self.output.write((&self.queries, job), names, console, |job, sink| {
            let (Some(batch), mut columns) = (job.all_rows()?, Vec::new()) else { return Ok(()) };
            for (place, model) in job.models.iter().enumerate() {
                console.show("Drawing", place as f64 / job.models.len() as f64);
                let draws = model.sample(&batch.table, &settings.for_target(place), console)?;
                console.notify(&draws.notices);
                columns.extend(draws.values);
            }
            sink.take(&batch, None, &columns.iter().map(Vec::as_slice).collect::<Vec<_>>())
        })
    }
}
