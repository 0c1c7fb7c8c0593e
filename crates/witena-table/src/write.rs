//! Writing a file's rows out again, with columns of numbers added.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::cell::{self, number};
use crate::read::{Original, Source};
use crate::{Batch, Reader};

/// Rows that a Parquet writer holds before it writes them.
const GROUP_ROWS: usize = 1 << 17;

/// The format of an output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// UTF-8 text with this separator.
    Text(u8),
    /// Parquet.
    Parquet,
}

impl Format {
    /// The format that a file's name asks for: CSV, unless it ends in `.tsv` or `.parquet`. `None` for a
    /// spreadsheet, which cannot be written, and for gzipped Parquet, which could not be read.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.').map(|(_, ending)| ending) {
            Some("parquet" | "pq") => (!name.ends_with(".gz")).then_some(Self::Parquet),
            Some("tsv") => Some(Self::Text(b'\t')),
            Some("xlsx") => None,
            _ => Some(Self::Text(b',')),
        }
    }
}

/// Writes the cells that were read, and then the added numbers at full precision. Nothing is written until there
/// are rows, so a table that fails at once leaves no header.
pub struct Writer<W: Write + Send> {
    fields: Vec<Field>,
    added: usize,
    sink: Sink<W>,
}

enum Sink<W: Write + Send> {
    Text {
        csv: Box<csv::Writer<W>>,
        started: bool,
    },
    /// The output, until the first batch fixes the columns' types.
    Parquet(Option<W>, Option<Box<(ArrowWriter<W>, SchemaRef)>>),
}

impl<W: Write + Send> Writer<W> {
    /// A writer for `reader`'s columns and then `added`.
    pub fn new(output: W, format: Format, reader: &Reader, added: &[String]) -> Self {
        let mut fields: Vec<Field> = match &reader.source {
            Source::Text(text) => {
                text.header.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect()
            }
            Source::Parquet(file) => file.schema.fields().iter().map(|field| Field::clone(field)).collect(),
        };
        fields.extend(added.iter().map(|name| Field::new(name, DataType::Float64, true)));
        let sink = match format {
            Format::Text(separator) => {
                let csv = csv::WriterBuilder::new()
                    .delimiter(separator)
                    .buffer_capacity(1 << 16)
                    .from_writer(output);
                Sink::Text { csv: csv.into(), started: false }
            }
            Format::Parquet => Sink::Parquet(Some(output), None),
        };
        Self { fields, added: added.len(), sink }
    }

    /// Gives the column at `position` another name in the output.
    pub fn rename(&mut self, position: usize, name: &str) {
        self.fields[position].set_name(name);
    }

    /// Writes the rows of `batch`, each followed by its member of each `added` column. From text to Parquet, the
    /// columns at the positions in `numbers` are written as those numbers, and all others as text; every batch
    /// must give the same positions.
    pub fn write(&mut self, batch: &Batch, numbers: &[(usize, &[f64])], added: &[&[f64]]) -> io::Result<()> {
        self.write_cells(&batch.cells, numbers, added)
    }

    /// The same for some `rows` of `batch`, in that order. `numbers` are for all its rows, and `added` for these alone.
    pub fn write_rows(
        &mut self,
        batch: &Batch,
        rows: &[usize],
        numbers: &[(usize, &[f64])],
        added: &[&[f64]],
    ) -> io::Result<()> {
        let chosen: Vec<Vec<f64>> =
            numbers.iter().map(|(_, values)| rows.iter().map(|&row| values[row]).collect()).collect();
        let numbers: Vec<_> =
            numbers.iter().zip(&chosen).map(|((place, _), values)| (*place, &values[..])).collect();
        self.write_cells(&batch.cells.select(rows), &numbers, added)
    }

    fn write_cells(
        &mut self,
        cells: &Original,
        numbers: &[(usize, &[f64])],
        added: &[&[f64]],
    ) -> io::Result<()> {
        let width = self.fields.len() - self.added;
        if let (Original::Text(_), Sink::Parquet(..)) = (cells, &self.sink) {
            numbers.iter().for_each(|&(place, _)| self.fields[place].set_data_type(DataType::Float64));
        }
        self.start()?;
        match &mut self.sink {
            Sink::Text { csv, .. } => write_text(csv, cells, width, added),
            Sink::Parquet(_, open) => {
                open.iter_mut().try_for_each(|open| write_parquet(open, cells, width, numbers, added))
            }
        }
    }

    /// Writes out whatever is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.start()?;
        match self.sink {
            Sink::Text { mut csv, .. } => csv.flush(),
            Sink::Parquet(_, open) => {
                open.map_or(Ok(()), |open| open.0.close().map(drop).map_err(io::Error::other))
            }
        }
    }

    fn start(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Text { csv, started } if !*started => {
                *started = true;
                self.fields.iter().try_for_each(|field| write_cell(csv, field.name().as_bytes()))?;
                end_row(csv, &[], 0)
            }
            Sink::Text { .. } => Ok(()),
            Sink::Parquet(output, open) => {
                let Some(output) = output.take() else { return Ok(()) };
                let schema = Arc::new(Schema::new(self.fields.clone()));
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_max_row_group_row_count(Some(GROUP_ROWS));
                let writer = ArrowWriter::try_new(output, schema.clone(), Some(properties.build()))
                    .map_err(io::Error::other)?;
                *open = Some((writer, schema).into());
                Ok(())
            }
        }
    }
}

fn write_text<W: Write>(
    csv: &mut csv::Writer<W>,
    cells: &Original,
    width: usize,
    added: &[&[f64]],
) -> io::Result<()> {
    let mut number = 0;
    let mut finish_row = |csv: &mut csv::Writer<W>| {
        number += 1;
        end_row(csv, added, number - 1)
    };
    match cells {
        Original::Text(spans) => spans.iter().try_for_each(|(grid, rows)| {
            grid.rows[rows.clone()].iter().try_for_each(|row| {
                (0..width).try_for_each(|place| write_cell(csv, grid.cell(row, place)))?;
                finish_row(csv)
            })
        }),
        Original::Arrow(batches) => batches.iter().try_for_each(|batch| {
            let columns: Result<Vec<_>, _> =
                batch.columns().iter().map(|array| crate::arrow::texts(array)).collect();
            let columns = columns.map_err(io::Error::other)?;
            (0..batch.num_rows()).try_for_each(|row| {
                columns.iter().try_for_each(|column| write_cell(csv, column[row].as_bytes()))?;
                finish_row(csv)
            })
        }),
    }
}

/// Text that a spreadsheet would run as a formula gains a leading apostrophe.
fn write_cell<W: Write>(csv: &mut csv::Writer<W>, cell: &[u8]) -> io::Result<()> {
    let is_number = || {
        let found = str::from_utf8(cell).ok().and_then(|cell| number::either(cell::trim(cell)));
        found.is_some_and(|(value, unit)| value.is_finite() && !unit.contains(char::is_alphabetic))
    };
    let is_formula = cell::starts_formula(cell) && !is_number();
    if is_formula { csv.write_field([b"'", cell].concat()) } else { csv.write_field(cell) }.map_err(io_error)
}

fn end_row<W: Write>(csv: &mut csv::Writer<W>, added: &[&[f64]], row: usize) -> io::Result<()> {
    let mut digits = zmij::Buffer::new();
    added.iter().try_for_each(|column| csv.write_field(digits.format(column[row]))).map_err(io_error)?;
    csv.write_record(None::<&[u8]>).map_err(io_error)
}

fn write_parquet<W: Write + Send>(
    (writer, schema): &mut (ArrowWriter<W>, SchemaRef),
    cells: &Original,
    width: usize,
    numbers: &[(usize, &[f64])],
    added: &[&[f64]],
) -> io::Result<()> {
    let floats = |values: &[f64]| -> ArrayRef {
        Arc::new(
            values.iter().map(|value| Some(*value).filter(|value| !value.is_nan())).collect::<Float64Array>(),
        )
    };
    let pieces: Vec<Vec<ArrayRef>> = match cells {
        Original::Arrow(batches) => batches.iter().map(|batch| batch.columns().to_vec()).collect(),
        Original::Text(spans) => {
            let column = |place: usize| match numbers.iter().find(|column| column.0 == place) {
                Some((_, values)) => floats(values),
                None => {
                    let cells = spans.iter().flat_map(|(grid, rows)| {
                        grid.rows[rows.clone()].iter().map(move |row| grid.text(row, place))
                    });
                    Arc::new(
                        cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty())).collect::<StringArray>(),
                    )
                }
            };
            vec![(0..width).map(column).collect()]
        }
    };
    let mut first = 0;
    for mut columns in pieces {
        let rows = first..first + columns.first().map_or(0, |column| column.len());
        columns.extend(added.iter().map(|column| floats(&column[rows.clone()])));
        writer
            .write(&RecordBatch::try_new(schema.clone(), columns).map_err(io::Error::other)?)
            .map_err(io::Error::other)?;
        first = rows.end;
    }
    Ok(())
}

/// Keeps the kind of an I/O error, which csv's own conversion loses.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
