//! Reading a file, whole or in batches.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use csv::ByteRecord;
use flate2::bufread::MultiGzDecoder;

use crate::{Error, Place, Result, Table};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER: usize = 1 << 16;

/// Rows read between two calls of a caller's `proceed`.
const ROWS_BETWEEN_CALLS: usize = 1024;

/// An open table file, positioned below its header.
pub struct Reader {
    csv: csv::Reader<Box<dyn Read + Send>>,
    source: String,
    header: ByteRecord,
    names: Vec<String>,
    rows: u64,
    /// Whether a row's line feed is consumed with it, and not with the next row, as after a carriage return.
    eats_line_feed: bool,
    consumed: Arc<AtomicU64>,
    length: Option<u64>,
}

/// Some consecutive rows of a file.
#[derive(Debug)]
pub struct Batch {
    /// The rows as columns.
    pub table: Table,
    /// Their cells as they were written, row after row.
    pub(crate) cells: ByteRecord,
}

/// Counts the bytes taken from a file, before any decompression.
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
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|cause| Error::Io { path: source.clone(), cause })?;
        let length = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Ok(Self { length, ..Self::new(file, source)? })
    }

    /// Reads the header from any stream. Messages call it `source`.
    pub fn new(input: impl Read + Send + 'static, source: String) -> Result<Self> {
        let consumed = Arc::new(AtomicU64::new(0));
        let mut input = BufReader::with_capacity(BUFFER, Counted(input, consumed.clone()));
        let start = input.fill_buf().map_err(|cause| Error::Io { path: source.clone(), cause })?;
        let input: Box<dyn Read + Send> = if start.starts_with(&GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(input))
        } else {
            Box::new(input)
        };
        let csv = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER)
            .from_reader(input);
        let (header, names) = (ByteRecord::new(), Vec::new());
        let mut reader =
            Self { csv, source, header, names, rows: 0, eats_line_feed: true, consumed, length: None };

        let mut header = ByteRecord::new();
        let found = reader.next_record(&mut header)?;
        let fault = |cause| Error::Header { table: reader.source.clone(), cause };
        if !found {
            return Err(fault("the file is empty; it needs a header and rows of numbers"));
        }
        let name = |cell| {
            str::from_utf8(cell).ok().filter(|name| !name.contains('\0')).map(|name| name.trim().to_owned())
        };
        let names: Option<_> = header.iter().map(name).collect();
        reader.names =
            names.ok_or_else(|| fault("the header is not UTF-8 text; save the table as CSV in UTF-8"))?;
        reader.eats_line_feed =
            header.position().is_some_and(|start| reader.csv.position().line() > start.line());
        reader.header = header;
        Ok(reader)
    }

    /// A table with the file's columns and no rows.
    pub fn empty_table(&self) -> Table {
        Table::empty(self.source.clone(), self.names.clone(), self.rows)
    }

    /// The share of the file that has been read, if its length is known. Reading runs a buffer ahead of the rows.
    pub fn share_read(&self) -> Option<f64> {
        self.length.map(|length| self.consumed.load(Ordering::Relaxed) as f64 / length.max(1) as f64)
    }

    /// All remaining rows, or those up to the point where `proceed`, which is asked often, says no.
    pub fn read_all(&mut self, mut proceed: impl FnMut() -> bool) -> Result<Table> {
        let (mut table, mut record) = (self.empty_table(), ByteRecord::new());
        while (!table.rows().is_multiple_of(ROWS_BETWEEN_CALLS) || proceed())
            && self.next_row(&mut record, &mut table)?
        {}
        Ok(table)
    }

    /// Up to `rows` more rows; `None` at the end of the file.
    pub fn next_batch(&mut self, rows: usize) -> Result<Option<Batch>> {
        let (mut batch, mut record) =
            (Batch { table: self.empty_table(), cells: ByteRecord::new() }, ByteRecord::new());
        while batch.table.rows() < rows && self.next_row(&mut record, &mut batch.table)? {
            batch.cells.extend(&record);
        }
        Ok(Some(batch).filter(|batch| batch.table.rows() > 0))
    }

    pub(crate) fn header(&self) -> &ByteRecord {
        &self.header
    }

    fn next_row(&mut self, record: &mut ByteRecord, table: &mut Table) -> Result<bool> {
        if !self.next_record(record)? {
            return Ok(false);
        }
        self.rows += 1;
        // A record's own position is before the blank lines that precede it, so its end is the better guide.
        let start = record.position().map_or(0, csv::Position::line);
        let line =
            (self.csv.position().line() - u64::from(self.eats_line_feed)).max(start).max(self.rows + 1);
        let place = Place { row: self.rows, line: Some(line) };
        if record.len() != self.names.len() {
            return Err(Error::Ragged {
                table: self.source.clone(),
                place,
                found: record.len(),
                expected: self.names.len(),
            });
        }
        table.push(record.iter(), place);
        Ok(true)
    }

    /// The next record that has anything in it.
    fn next_record(&mut self, record: &mut ByteRecord) -> Result<bool> {
        let failed = |error: csv::Error| Error::Io { path: self.source.clone(), cause: error.into() };
        while self.csv.read_byte_record(record).map_err(failed)? {
            if !record.as_slice().trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
