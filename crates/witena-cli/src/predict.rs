//! `witena predict`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value};
use witena::Predictions;
use witena_table::{OutputFile, Writer};

use crate::console::Console;
use crate::failure::{Failure, Outcome, refuse_overwriting};
use crate::queries::{Job, Queries};

/// What is added to the target's name, for each of [`columns`].
const SUFFIXES: [&str; 5] = ["mean", "sd", "lower", "upper", "sd_latent"];

#[derive(Debug, Args)]
pub struct Predict {
    #[command(flatten)]
    queries: Queries,
    /// Where to write; gzipped if the name ends in .gz [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write one JSON object, with a list for each added column, in place of CSV
    #[arg(long)]
    json: bool,
}

fn columns(predictions: &Predictions) -> [&[f64]; 5] {
    [&predictions.mean, &predictions.sd, &predictions.lower, &predictions.upper, &predictions.sd_latent]
}

impl Predict {
    pub fn run(&self, console: &Console) -> Outcome {
        let job = self.queries.open(console)?;
        let Some(path) = &self.output else {
            if io::stdout().is_terminal() {
                console.hide_bar();
            }
            return self.write(job, &mut io::stdout(), console);
        };
        refuse_overwriting(path, &[&self.queries.model, &self.queries.table])?;
        let mut file = OutputFile::create_table(path).map_err(Failure::writing(Some(path)))?;
        self.write(job, &mut file, console)?;
        console.check()?;
        file.commit().map_err(Failure::writing(Some(path)))
    }

    fn write(&self, mut job: Job, output: &mut (dyn Write + Send), console: &Console) -> Outcome {
        let failed = Failure::writing(self.output.as_deref());
        let names = SUFFIXES.map(|suffix| format!("{}_{suffix}", job.model.summary().target));
        if self.json {
            let mut lists: [Vec<f64>; 5] = Default::default();
            job.run(console, |_, predictions| {
                lists.iter_mut().zip(columns(predictions)).for_each(|(list, column)| list.extend(column));
                Ok(())
            })?;
            let object: Map<_, _> = names.into_iter().zip(lists.map(Value::from)).collect();
            return output.write_all(format!("{}\n", Value::Object(object)).as_bytes()).map_err(failed);
        }

        let header = job.reader.empty_table();
        if let Some(name) = names.iter().find(|name| header.names().contains(name)) {
            let table = header.source();
            return Err(Failure::Refused(format!(
                "{table}: there is already a column `{name}`; rename or remove it"
            )));
        }
        let mut writer = Writer::new(output, &job.reader, &names);
        job.run(console, |batch, predictions| writer.write(batch, &columns(predictions)).map_err(failed))?;
        writer.finish().map_err(failed)
    }
}
