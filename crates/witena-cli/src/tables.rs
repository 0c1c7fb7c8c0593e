//! Opening a table file, with the options that every command has for it.

use std::path::Path;

use clap::Args;
use witena::{Conventions, DateOrder, Decimal, Model, Monitor, ReadOptions, Table};
use witena_table::Reader;

use crate::console::Console;
use crate::failure::Outcome;

#[derive(Debug, Args)]
#[command(next_help_heading = "Reading the table")]
pub struct TableOptions {
    /// The sheet of an xlsx file [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The decimal mark, for a column whose numbers could be read with either
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The order of day, month and year, for dates that could be read in several
    #[arg(long)]
    date_order: Option<DateOrder>,
    /// The character between cells, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// The text's encoding, as in windows-1252 [default: found from the file]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character that is no quote or line end, or `tab`"),
    }
}

impl TableOptions {
    /// Opens a file, or standard input for `-`, in which the `expected` columns will be looked for.
    pub fn open(&self, path: &Path, expected: Vec<String>, console: &Console) -> Outcome<Reader> {
        let mut options = ReadOptions::default();
        (options.sheet, options.separator, options.encoding) =
            (self.sheet.clone(), self.separator, self.encoding.clone());
        (options.conventions, options.expected) =
            (Conventions { decimal: self.decimal, date_order: self.date_order }, expected);
        let reader = if path == "-" {
            Reader::new(std::io::stdin(), "standard input".into(), &options)
        } else {
            Reader::open(path, &options)
        }?;
        console.tell(reader.other_sheets());
        Ok(reader)
    }

    /// Opens a table of queries for `model`.
    pub fn open_for(&self, path: &Path, model: &Model, console: &Console) -> Outcome<Reader> {
        self.open(path, model.summary().inputs.iter().map(|input| input.name.clone()).collect(), console)
    }

    /// Reads all of such a table.
    pub fn read_for(&self, path: &Path, model: &Model, console: &Console) -> Outcome<Table> {
        read_all(&mut self.open_for(path, model, console)?, console)
    }
}

/// Reads a whole table.
pub fn read_all(reader: &mut Reader, console: &Console) -> Outcome<Table> {
    let table = reader.read_all(|| {
        console.show("Reading", 0.0);
        !console.cancelled()
    })?;
    console.check().map(|()| table)
}
