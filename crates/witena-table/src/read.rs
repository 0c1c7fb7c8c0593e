//! Reading a file of any format, whole or in batches. Its first bytes tell the format, whatever its name.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::RecordBatch;
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use crate::arrow::Parquet;
use crate::error::excerpt;
use crate::table::Origin;
use crate::text::{Span, Text};
use crate::{Column, Error, ReadOptions, Result, Table, limits, sheet};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const PARQUET: &[u8] = b"PAR1";
const OTHER_PACKERS: [&[u8]; 3] = [b"BZh9", b"\xfd7zX", b"\x28\xb5\x2f\xfd"];
const OLD_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

/// Cells of a Parquet file that are read between two calls of a caller's `proceed`.
const CELLS_BETWEEN_CALLS: usize = 1 << 21;

/// An open table file, positioned below its header.
pub struct Reader {
    pub(crate) source: Source,
    origin: Arc<Origin>,
    rows: u64,
    /// Bytes taken from the file, before any decompression, and its length if that is known.
    consumed: Arc<AtomicU64>,
    length: Option<u64>,
    other_sheets: Option<String>,
    /// For each column, whether a batch so far has had the label of a total in it.
    labelled: Vec<bool>,
}

pub(crate) enum Source {
    Text(Box<Text>),
    Parquet(Parquet),
}

/// Some consecutive rows of a file.
#[derive(Debug)]
pub struct Batch {
    /// The rows as columns.
    pub table: Table,
    pub(crate) cells: Original,
}

/// Cells as the file had them.
#[derive(Debug)]
pub(crate) enum Original {
    Text(Vec<Span>),
    Arrow(Vec<RecordBatch>),
}

impl Original {
    /// Only these `rows`, in this order.
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T>(
            pieces: &[T],
            rows: &[usize],
            len: impl Fn(&T) -> usize,
            one: impl Fn(&T, usize) -> T,
        ) -> Vec<T> {
            let starts: Vec<usize> =
                pieces.iter().scan(0, |end, piece| Some(std::mem::replace(end, *end + len(piece)))).collect();
            let piece_of = |row: usize| starts.partition_point(|&start| start <= row) - 1;
            rows.iter().map(|&row| one(&pieces[piece_of(row)], row - starts[piece_of(row)])).collect()
        }
        match self {
            Self::Text(spans) => Self::Text(pick(
                spans,
                rows,
                |span| span.1.len(),
                |(grid, all), at| (grid.clone(), all.start + at..all.start + at + 1),
            )),
            Self::Arrow(batches) => {
                Self::Arrow(pick(batches, rows, RecordBatch::num_rows, |batch, at| batch.slice(at, 1)))
            }
        }
    }
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| {
            self.1.fetch_add(count as u64, Ordering::Relaxed);
        })
    }
}

impl Reader {
    /// Opens a file and reads its header.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let failed = |cause| Error::Io { path: name.clone(), cause };
        let file = File::open(path).map_err(failed)?;
        let length = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        let seekable = length.map(|_| file.try_clone()).transpose().map_err(failed)?;
        let reader = Self::start(file, seekable, name, options)?;
        Ok(Self { length: reader.length.or(length), ..reader })
    }

    /// Reads the header from any stream. Messages call it `name`.
    pub fn new(input: impl Read + Send + 'static, name: String, options: &ReadOptions) -> Result<Self> {
        Self::start(input, None, name, options)
    }

    fn start(
        mut input: impl Read + Send + 'static,
        seekable: Option<File>,
        name: String,
        options: &ReadOptions,
    ) -> Result<Self> {
        let failed = |cause| Error::Io { path: name.clone(), cause };
        let fault = |cause| Error::File { table: name.clone(), cause };
        let mut bytes = Vec::new();
        input.by_ref().take(4).read_to_end(&mut bytes).map_err(failed)?;
        if options.sheet.is_some() && bytes != ZIP {
            return Err(fault("only an xlsx file has sheets, and this is none".into()));
        }
        let (consumed, mut length, mut other_sheets) = (Arc::new(AtomicU64::new(0)), None, None);
        let source = match &bytes[..] {
            OLD_OFFICE => {
                return Err(fault(
                    "this is an xls file, or one with a password; save it as xlsx or CSV".into(),
                ));
            }
            start if OTHER_PACKERS.iter().any(|packer| start.starts_with(packer)) => {
                return Err(fault(
                    "the file is compressed with bzip2, xz or Zstandard; unpack it, or use gzip".into(),
                ));
            }
            PARQUET => Source::Parquet(
                match seekable {
                    Some(file) => Parquet::open(file),
                    None => input
                        .read_to_end(&mut bytes)
                        .map_err(failed)
                        .map(|_| Parquet::open(bytes::Bytes::from(bytes)))?,
                }
                .map_err(fault)?,
            ),
            ZIP => {
                input.read_to_end(&mut bytes).map_err(failed)?;
                let sheet = sheet::read(&bytes, options.sheet.as_deref()).map_err(fault)?;
                let others: Vec<_> =
                    sheet.others.iter().take(20).map(|name| format!("`{}`", excerpt(name))).collect();
                other_sheets = (options.sheet.is_none() && !others.is_empty()).then(|| others.join(", "));
                length = Some(sheet.csv.len() as u64);
                let options =
                    ReadOptions { separator: Some(b','), encoding: Some("utf-8".into()), ..options.clone() };
                let (text, name) = (
                    Counted(Cursor::new(sheet.csv), consumed.clone()),
                    format!("{name}, sheet `{}`", excerpt(&sheet.name)),
                );
                Source::Text(Text::open(Box::new(text), name, &options, true)?.into())
            }
            start => {
                let (zipped, input) = (
                    start.starts_with(GZIP),
                    Counted(Cursor::new(start.to_vec()).chain(input), consumed.clone()),
                );
                let input: Box<dyn Read + Send> = if zipped {
                    Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, input)))
                } else {
                    Box::new(input)
                };
                Source::Text(Text::open(input, name.clone(), options, false)?.into())
            }
        };
        let origin = match &source {
            Source::Text(text) => text.layout.origin.clone(),
            Source::Parquet(file) => {
                let names = file.schema.fields().iter().map(|field| field.name().clone()).collect();
                Arc::new(Origin::new(name, names, options.conventions, &[]))
            }
        };
        Ok(Self {
            labelled: vec![false; origin.names.len()],
            source,
            origin,
            rows: 0,
            consumed,
            length,
            other_sheets,
        })
    }

    /// A table with the file's columns and no rows.
    pub fn empty_table(&self) -> Table {
        let columns = vec![Column::numbers(Vec::new()); self.origin.names.len()];
        Table::of(self.origin.clone(), columns, self.rows, Vec::new())
    }

    /// What was found to be out of the ordinary, as in `separated by semicolons`.
    pub fn traits(&self) -> Vec<String> {
        let Source::Text(text) = &self.source else { return vec!["Parquet".into()] };
        text.traits
            .iter()
            .cloned()
            .chain(self.origin.decimal_commas.then(|| "decimal commas".into()))
            .collect()
    }

    /// A sentence on the workbook's other sheets, if there are any and none was asked for.
    pub fn other_sheets(&self) -> Option<String> {
        let others = self.other_sheets.as_ref()?;
        Some(format!(
            "reading {}; the workbook also has {others}, which --sheet can choose",
            self.origin.source
        ))
    }

    /// The rows of bare separators at the end of the file, which are left out, once they have been reached.
    pub fn empty_rows_at_end(&self) -> usize {
        if let Source::Text(text) = &self.source { text.empty_rows_at_end() } else { 0 }
    }

    /// The share of the file that has been read, if its length is known. Reading runs a buffer ahead of the rows.
    pub fn share_read(&self) -> Option<f64> {
        match &self.source {
            Source::Parquet(file) => Some(self.rows as f64 / file.rows.max(1) as f64),
            Source::Text(_) => {
                self.length.map(|length| self.consumed.load(Ordering::Relaxed) as f64 / length.max(1) as f64)
            }
        }
    }

    /// All remaining rows, or those up to the point where `proceed`, which is asked often, says no.
    pub fn read_all(&mut self, mut proceed: impl FnMut() -> bool) -> Result<Table> {
        let (mut table, origin) = (self.empty_table(), self.origin.clone());
        let fault = |cause| Error::File { table: origin.source.clone(), cause };
        match &mut self.source {
            Source::Text(text) => {
                let within = |expanded| {
                    limits::ZIPPED.check(self.consumed.load(Ordering::Relaxed), expanded).map_err(fault)
                };
                text.read_into(&mut table, self.rows, |expanded| within(expanded).map(|()| proceed()))?;
                self.rows += table.rows() as u64;
            }
            Source::Parquet(file) => {
                limits::COLUMNAR.check(file.bytes.0, file.bytes.1).map_err(fault)?;
                while let Some(batch) =
                    self.next_batch(CELLS_BETWEEN_CALLS / origin.names.len().max(1))?.filter(|_| proceed())
                {
                    table.append(vec![batch.table]);
                }
            }
        }
        Ok(table)
    }

    /// Up to `rows` more rows; `None` at the end of the file.
    pub fn next_batch(&mut self, rows: usize) -> Result<Option<Batch>> {
        let mut table = self.empty_table();
        let cells = match &mut self.source {
            Source::Text(text) => {
                let spans = text.next_spans(rows, self.rows)?;
                table.append(spans.iter().map(|span| text.layout.table(span)).collect());
                Original::Text(spans)
            }
            Source::Parquet(file) => {
                let fault = |cause| Error::File { table: self.origin.source.clone(), cause };
                let batches = file.next_batches(rows).map_err(fault)?;
                let column = |(place, name): (usize, &String)| {
                    Column::from_arrow(batches.iter().map(|batch| batch.column(place).as_ref()))
                        .map_err(|cause| fault(format!("column `{}`: {cause}", excerpt(name))))
                };
                let columns = self.origin.names.par_iter().enumerate().map(column).collect::<Result<_>>()?;
                table = Table::of(self.origin.clone(), columns, self.rows, Vec::new());
                Original::Arrow(batches)
            }
        };
        self.rows += table.rows() as u64;
        if let Some(position) = table.totals_column()
            && (self.labelled[position] || self.has_more()?)
        {
            table.totals = None.into();
        }
        self.labelled
            .iter_mut()
            .enumerate()
            .for_each(|(position, seen)| *seen = *seen || table.labels_in(position) > 0);
        Ok((table.rows() > 0).then_some(Batch { table, cells }))
    }

    fn has_more(&mut self) -> Result<bool> {
        match &mut self.source {
            Source::Text(text) => text.has_more(),
            Source::Parquet(file) => Ok(self.rows < file.rows),
        }
    }
}
