//! Writing a table's rows out again with columns added, or those columns alone as JSON.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde_json::{Map, Value};
use witena::{Bundle, Model, Table};
use witena_table::{Batch, Format, OutputFile, Writer, same_name};

use crate::console::Console;
use crate::failure::{Failure, Outcome, refuse_overwriting};
use crate::format::count;
use crate::queries::{Job, Queries};

#[derive(Debug, Args)]
pub struct Output {
    /// Where to write: CSV, or as the name ends: .tsv, .gz or .parquet [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write one JSON object, with a list for each added column, in place of CSV
    #[arg(long)]
    json: bool,
}

/// Takes rows with their added columns.
pub struct Sink<'a> {
    models: Arc<Bundle>,
    path: Option<&'a std::path::Path>,
    /// `None` if the columns are gathered in `lists`.
    writer: Option<(Writer<&'a mut (dyn Write + Send)>, Format)>,
    lists: Vec<Vec<f64>>,
    /// The numbers of the rows, from 1, if only some are written.
    chosen: Option<Vec<usize>>,
    /// The columns that Parquet gets as numbers, once the first batch has settled that.
    typed: Option<Vec<usize>>,
}

impl Output {
    /// Writes whatever `work` hands to its sink, under the added columns' `names`.
    pub fn write(
        &self,
        (queries, mut job): (&Queries, Job),
        names: Vec<String>,
        console: &Console,
        work: impl FnOnce(&mut Job, &mut Sink) -> Outcome,
    ) -> Outcome {
        let Some(path) = &self.output else {
            if io::stdout().is_terminal() {
                console.hide_bar();
            }
            return self.fill(&mut job, (&mut io::stdout(), Format::Text(b',')), names, console, work);
        };
        refuse_overwriting(path, &[&queries.model, &queries.table])?;
        let format = Format::of(path).ok_or_else(|| {
            Failure::Usage(format!(
                "{}: predictions are written as CSV, TSV or Parquet, and only the first two may be gzipped",
                path.display()
            ))
        })?;
        let mut file = OutputFile::create_table(path).map_err(Failure::writing(Some(path)))?;
        self.fill(&mut job, (&mut file, format), names, console, work)?;
        console.check()?;
        file.commit().map_err(Failure::writing(Some(path)))
    }

    fn fill(
        &self,
        job: &mut Job,
        (output, format): (&mut (dyn Write + Send), Format),
        names: Vec<String>,
        console: &Console,
        work: impl FnOnce(&mut Job, &mut Sink) -> Outcome,
    ) -> Outcome {
        let (path, lists) = (self.output.as_deref(), vec![Vec::new(); names.len()]);
        let (writer, plain) = match self.json {
            true => (None, Some(output)),
            false => (Some((writer(output as _, format, job, &names, console)?, format)), None),
        };
        let mut sink = Sink { models: job.models.clone(), path, writer, lists, chosen: None, typed: None };
        work(job, &mut sink)?;
        let empty = Some(job.reader.empty_rows_at_end()).filter(|&rows| rows > 0);
        console
            .tell(empty.map(|rows| format!("left out {} at the end of the table", count(rows, "empty row"))));

        let Sink { writer, lists, chosen, .. } = sink;
        let Some(output) = plain else {
            return writer.map_or(Ok(()), |(writer, _)| writer.finish()).map_err(Failure::writing(path));
        };
        let rows = chosen.map(|rows| ("row".to_owned(), Value::from(rows)));
        let object: Map<_, _> =
            rows.into_iter().chain(names.into_iter().zip(lists.into_iter().map(Value::from))).collect();
        output.write_all(format!("{}\n", Value::Object(object)).as_bytes()).map_err(Failure::writing(path))
    }
}

fn writer<W: Write + Send>(
    output: W,
    format: Format,
    job: &Job,
    names: &[String],
    console: &Console,
) -> Outcome<Writer<W>> {
    let header = job.reader.empty_table();
    // A column of known noise is apt to have the very name of the predicted sd.
    let (known, taken): (Vec<_>, Vec<_>) = names
        .iter()
        .filter(|name| header.names().contains(name))
        .partition(|name| job.models[0].noise_sd_column().is_some_and(|noise| same_name(noise, name)));
    if let Some(name) = taken.first() {
        return Err(Failure::Refused(format!(
            "{}: there is already a column `{name}`; rename or remove it",
            header.source()
        )));
    }
    let mut writer = Writer::new(output, format, &job.reader, names);
    for name in known {
        writer.rename(header.position(name)?, &format!("{name}_known"));
        console.tell(Some(format!("the known noise `{name}` is written as `{name}_known`")));
    }
    Ok(writer)
}

impl Sink<'_> {
    /// Takes the given `rows` of `batch`, or all of them, with a member of each `added` column for each.
    pub fn take(&mut self, batch: &Batch, rows: Option<&[usize]>, added: &[&[f64]]) -> Outcome {
        let Some((writer, format)) = &mut self.writer else {
            self.chosen = rows.map(|rows| rows.iter().map(|row| row + 1).collect());
            self.lists.iter_mut().zip(added).for_each(|(list, column)| list.extend(*column));
            return Ok(());
        };
        let numbers = if *format == Format::Parquet {
            numbers(&self.models, &batch.table, &mut self.typed)?
        } else {
            Vec::new()
        };
        let numbers: Vec<_> = numbers.iter().map(|(position, values)| (*position, &values[..])).collect();
        match rows {
            Some(rows) => writer.write_rows(batch, rows, &numbers, added),
            None => writer.write(batch, &numbers, added),
        }
        .map_err(Failure::writing(self.path))
    }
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
