//! `witena predict`

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value};
use witena::{Model, Predictions, Table};
use witena_table::{Batch, Format, OutputFile, Writer, same_name};

use crate::console::Console;
use crate::failure::{Failure, Outcome, refuse_overwriting};
use crate::queries::{Job, Queries};

#[derive(Debug, Args)]
pub struct Predict {
    /// Where to write: CSV, or as the name ends: .tsv, .gz or .parquet [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write one JSON object, with a list for each added column, in place of CSV
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    queries: Queries,
}

fn columns(predictions: &[Predictions]) -> Vec<&[f64]> {
    predictions.iter().flat_map(Predictions::columns).collect()
}

impl Predict {
    pub fn run(&self, console: &Console) -> Outcome {
        let job = self.queries.open(console)?;
        let Some(path) = &self.output else {
            if io::stdout().is_terminal() {
                console.hide_bar();
            }
            return self.write(job, &mut io::stdout(), Format::Text(b','), console);
        };
        refuse_overwriting(path, &[&self.queries.model, &self.queries.table])?;
        let format = Format::of(path).ok_or_else(|| {
            Failure::Usage(format!("{}: predictions are written as CSV, TSV or Parquet", path.display()))
        })?;
        let mut file = OutputFile::create_table(path).map_err(Failure::writing(Some(path)))?;
        self.write(job, &mut file, format, console)?;
        console.check()?;
        file.commit().map_err(Failure::writing(Some(path)))
    }

    fn write(
        &self,
        mut job: Job,
        output: &mut (dyn Write + Send),
        format: Format,
        console: &Console,
    ) -> Outcome {
        let failed = Failure::writing(self.output.as_deref());
        let models = job.models.clone();
        let names: Vec<_> = models
            .iter()
            .flat_map(|model| Predictions::NAMES.map(|suffix| format!("{}_{suffix}", model.summary().target)))
            .collect();
        if self.json {
            let mut lists = vec![Vec::<f64>::new(); names.len()];
            run(&mut job, console, |_, predictions| {
                lists.iter_mut().zip(columns(predictions)).for_each(|(list, column)| list.extend(column));
                Ok(())
            })?;
            let object: Map<_, _> = names.into_iter().zip(lists.into_iter().map(Value::from)).collect();
            return output.write_all(format!("{}\n", Value::Object(object)).as_bytes()).map_err(failed);
        }

        let header = job.reader.empty_table();
        // A column of known noise is apt to have the very name of the predicted sd.
        let (known, taken): (Vec<_>, Vec<_>) = names
            .iter()
            .filter(|name| header.names().contains(name))
            .partition(|name| models[0].noise_sd_column().is_some_and(|noise| same_name(noise, name)));
        if let Some(name) = taken.first() {
            let table = header.source();
            return Err(Failure::Refused(format!(
                "{table}: there is already a column `{name}`; rename or remove it"
            )));
        }
        let (mut writer, mut typed) = (Writer::new(output, format, &job.reader, &names), None);
        for name in known {
            writer.rename(header.position(name)?, &format!("{name}_known"));
            console.tell(Some(format!("the known noise `{name}` is written as `{name}_known`")));
        }
        run(&mut job, console, |batch, predictions| {
            let numbers = if format == Format::Parquet {
                numbers(&models, &batch.table, &mut typed)?
            } else {
                Vec::new()
            };
            let numbers: Vec<_> = numbers.iter().map(|(position, values)| (*position, &values[..])).collect();
            writer.write(batch, &numbers, &columns(predictions)).map_err(failed)
        })?;
        writer.finish().map_err(failed)
    }
}

/// [`Job::run`], with a notice if the output is a row short of what the file seems to have.
fn run(
    job: &mut Job,
    console: &Console,
    take: impl FnMut(&Batch, &[Predictions]) -> Outcome + Send,
) -> Outcome {
    job.run(console, take)?;
    let empty = Some(job.reader.empty_rows_at_end()).filter(|&rows| rows > 0);
    console.tell(
        empty.map(|rows| {
            format!("left out {} at the end of the table", crate::format::count(rows, "empty row"))
        }),
    );
    Ok(())
}

/// The models' inputs and targets that are numbers, with their positions. The first batch settles which are `typed` so.
fn numbers<'a>(
    models: &[Model],
    table: &'a Table,
    typed: &mut Option<Vec<usize>>,
) -> Outcome<Vec<(usize, Cow<'a, [f64]>)>> {
    let mut found = Vec::new();
    for model in models {
        let summary = model.summary();
        let inputs =
            summary.inputs.iter().filter_map(|input| Some((&input.name, input.encoding.number_spelling()?)));
        for (name, spelling) in inputs
            .chain([(&summary.target, &summary.target_spelling)])
            .filter(|column| column.1.unit.is_empty())
        {
            let Ok(position) = model.position(table, name) else { continue };
            match (
                table.numbers_at(position, Some(spelling)),
                typed.as_ref().map(|typed| typed.contains(&position)),
            ) {
                (Err(_), None) | (_, Some(false)) => {}
                (values, _) => found.push((position, values?.values)),
            }
        }
    }
    typed.get_or_insert_with(|| found.iter().map(|column| column.0).collect());
    Ok(found)
}
