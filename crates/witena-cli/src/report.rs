//! `witena report`

use std::path::{Path, PathBuf};

use clap::Args;
use witena::{Bundle, Model, Table};
use witena_table::OutputFile;

use crate::console::Console;
use crate::failure::{Failure, Outcome, check_output};
use crate::tables::TableOptions;

#[derive(Debug, Args)]
pub struct Report {
    /// A model saved by `witena fit`
    model: PathBuf,
    /// Where to write the page; - for standard output
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Judge the model on this table's rows [default: on its training rows, held out]
    #[arg(long)]
    table: Option<PathBuf>,
    /// The target to report on, if the model has several [default: the first four]
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    #[command(flatten)]
    reading: TableOptions,
}

impl Report {
    pub fn run(&self, console: &Console) -> Outcome {
        check(
            &self.output,
            &[&self.model].into_iter().chain(&self.table).map(PathBuf::as_path).collect::<Vec<_>>(),
        )?;
        let all = Bundle::load(&self.model)?;
        let models = self
            .target
            .as_deref()
            .map_or(Ok(&all[..]), |target| all.of_target(Some(target)).map(std::slice::from_ref))?;
        let table =
            self.table.as_ref().map(|path| self.reading.read_for(path, &models[0], console)).transpose()?;
        write(models, table.as_ref(), &self.output, console)
    }
}

/// [`check_output`], unless the page goes to standard output.
pub fn check(page: &Path, inputs: &[&Path]) -> Outcome {
    if page == "-" { Ok(()) } else { check_output(page, inputs) }
}

pub fn write(models: &[Model], table: Option<&Table>, path: &Path, console: &Console) -> Outcome {
    console.show("Drawing the report", 0.0);
    let page = witena_report::page(models, table, console)?;
    console.notify(&page.notices);
    console.check()?;
    if path == "-" {
        return console.print(page.html);
    }
    OutputFile::write_whole(path, page.html.as_bytes()).map_err(Failure::writing(Some(path)))
}
