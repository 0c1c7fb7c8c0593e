//! Writing a file's rows out again, with columns of numbers added.

use std::io::{self, Write};

use crate::table::parse;
use crate::{Batch, Reader};

/// Writes CSV: the cells that were read, then the added numbers at full precision.
#[derive(Debug)]
pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
    /// Held back until there are rows, so that a table that fails at once writes nothing.
    header: Option<csv::ByteRecord>,
}

impl<W: Write> Writer<W> {
    /// A writer for `reader`'s columns and then `added`.
    pub fn new(output: W, reader: &Reader, added: &[String]) -> Self {
        let header = reader.header().iter().chain(added.iter().map(String::as_bytes)).collect();
        Self {
            csv: csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output),
            header: Some(header),
        }
    }

    /// Writes the rows of `batch`, each followed by its member of each `added` column.
    pub fn write(&mut self, batch: &Batch, added: &[&[f64]]) -> io::Result<()> {
        self.start()?;
        let (mut cells, mut digits) = (batch.cells.iter(), zmij::Buffer::new());
        for row in 0..batch.table.rows() {
            for cell in cells.by_ref().take(batch.table.names().len()) {
                self.text(cell)?;
            }
            for column in added {
                self.csv.write_field(digits.format(column[row])).map_err(io_error)?;
            }
            self.end_row()?;
        }
        Ok(())
    }

    /// Writes out whatever is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.start()?;
        self.csv.flush()
    }

    fn start(&mut self) -> io::Result<()> {
        let Some(header) = self.header.take() else { return Ok(()) };
        header.iter().try_for_each(|name| self.text(name))?;
        self.end_row()
    }

    /// Text that a spreadsheet would run as a formula gains a leading apostrophe.
    fn text(&mut self, cell: &[u8]) -> io::Result<()> {
        let is_formula = matches!(cell.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
            && !parse(cell).is_some_and(f64::is_finite);
        if is_formula { self.csv.write_field([b"'", cell].concat()) } else { self.csv.write_field(cell) }
            .map_err(io_error)
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(io_error)
    }
}

/// Keeps the kind of an I/O error, which csv's own conversion loses.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
