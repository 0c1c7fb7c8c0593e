//! Delimited text: decoded, cut into chunks of whole rows, and parsed in parallel.

mod chunks;
mod decode;
mod grid;
mod header;

use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rayon::prelude::*;

use crate::table::Origin;
use crate::{Error, Place, ReadOptions, Result, Table};
use chunks::{CHUNK_BYTES, Chunk, Chunks};
use decode::Decoded;
pub(crate) use grid::Grid;

/// Chunks that are read ahead while as many are parsed.
const CHUNKS_PER_THREAD: usize = 8;

/// An open text table, positioned below its header.
pub(crate) struct Text {
    chunks: Chunks,
    pub layout: Layout,
    /// The header as it was written.
    pub header: Vec<String>,
    /// The chunk that batches are being taken from, and how many of its rows are gone.
    current: (Arc<Grid>, usize),
    /// What is out of the ordinary about the file.
    pub traits: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Layout {
    pub origin: Arc<Origin>,
    separator: u8,
    /// How many cells a row may have: columns at the end with no name may be left off.
    cells: RangeInclusive<usize>,
    /// Whether `1.234` might be over a thousand, and so must stay text until its column is understood.
    keep_points: bool,
}

/// Some rows of a chunk.
pub(crate) type Span = (Arc<Grid>, Range<usize>);

impl Text {
    /// Opens a stream. The rows of a sheet may stop short of the header or have notes beside them, and its numbers
    /// never group their thousands.
    pub fn open(
        input: Box<dyn Read + Send>,
        source: String,
        options: &ReadOptions,
        from_sheet: bool,
    ) -> Result<Self> {
        let fault = |cause: String| Error::File { table: source.clone(), cause };
        let (mut input, mut start) =
            (Decoded::new(input, options.encoding.as_deref()).map_err(fault)?, Vec::new());
        input.read(CHUNK_BYTES, &mut start).map_err(fault)?;
        let separator = options.separator.unwrap_or_else(|| header::separator(&start, &options.expected));
        let mut chunks = Chunks::new(input, start, separator);
        let first =
            chunks.next().and_then(|chunk| chunk.map(|chunk| Grid::parse(&chunk, separator)).transpose());
        let grid = first.map_err(fault)?.unwrap_or_default();

        let refuse = |cause| Error::Header { table: source.clone(), cause };
        let place = header::find(&grid, &options.expected)
            .ok_or_else(|| refuse("the file is empty; it needs a header and rows"))?;
        let row = &grid.rows[place];
        let header = header::names(&grid, place, &options.expected);
        if header.iter().any(|name| name.trim_end_matches('\0').contains('\0')) {
            return Err(refuse("the header is not text; if the file is UTF-16, choose --encoding utf-16le"));
        }
        let traits = [
            header::SEPARATORS[1..]
                .iter()
                .find(|known| known.0 == separator)
                .map(|known| format!("separated by {}", known.1)),
            chunks.input.unusual_encoding().map(String::from),
            (row.line > 1).then(|| format!("header on line {}", row.line)),
        ];

        let rows = place + 1..grid.rows.len();
        grid.check_size(rows.len(), header.len()).map_err(fault)?;
        let opening = |keep_points: bool| -> Vec<_> {
            (0..header.len())
                .into_par_iter()
                .map(|column| grid.column(rows.clone(), column, keep_points))
                .collect()
        };
        let plain = opening(false);
        let mut origin = Origin::new(source, header.clone(), options.conventions, &plain);
        let keep_points = !from_sheet && (origin.decimal_commas || separator != b',');
        origin.opening = if keep_points { opening(true) } else { plain };
        let named = header.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        let cells = if from_sheet { 0..=usize::MAX } else { named..=header.len() };
        let layout = Layout { origin: Arc::new(origin), separator, cells, keep_points };
        Ok(Self {
            chunks,
            layout,
            header,
            current: (Arc::new(grid), place + 1),
            traits: traits.into_iter().flatten().collect(),
        })
    }

    /// The bytes read so far, after any decompression.
    pub fn bytes_read(&self) -> u64 {
        self.chunks.input.taken
    }

    pub fn empty_rows_at_end(&self) -> usize {
        self.chunks.empty_rows_at_end
    }

    /// Up to `count` more rows, which follow `rows_before` others.
    pub fn next_spans(&mut self, mut count: usize, mut rows_before: u64) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        while count > 0 && self.has_more()? {
            let (grid, taken) = &mut self.current;
            let rows = *taken..grid.rows.len().min(taken.saturating_add(count));
            *taken = rows.end;
            let span = (grid.clone(), rows);
            self.layout.check(&span, rows_before)?;
            (count, rows_before) = (count - span.1.len(), rows_before + span.1.len() as u64);
            spans.push(span);
        }
        Ok(spans)
    }

    /// Reads on until there is a row that has not been taken, if any is left.
    pub fn has_more(&mut self) -> Result<bool> {
        while self.current.1 >= self.current.0.rows.len() {
            let Some(chunk) = self.next_chunk()? else { return Ok(false) };
            self.current = (self.layout.parse(&chunk)?, 0);
        }
        Ok(true)
    }

    /// Adds all remaining rows to `table`, or those up to the point where `proceed` says no. It is given the
    /// number of bytes read.
    pub fn read_into(
        &mut self,
        table: &mut Table,
        rows_before: u64,
        mut proceed: impl FnMut(u64) -> Result<bool>,
    ) -> Result<()> {
        let (layout, threads) = (self.layout.clone(), rayon::current_num_threads());
        let begun = self.next_spans(self.current.0.rows.len() - self.current.1, rows_before)?;
        let mut pieces: Vec<_> = begun.iter().map(|span| layout.table(span)).collect();
        let (mut rows, mut wave) =
            (rows_before + pieces.iter().map(|piece| piece.rows() as u64).sum::<u64>(), Vec::new());
        loop {
            let parse = |chunk: Chunk| {
                let grid = layout.parse(&chunk)?;
                let span = (grid.clone(), 0..grid.rows.len());
                // Only a faulty chunk is kept, until the number of rows before it is known.
                Ok(if layout.check(&span, 0).is_ok() { Ok(layout.table(&span)) } else { Err(span) })
            };
            // Waves start small, as nothing can be parsed while the first is read.
            let ahead = (2 * wave.len()).clamp(threads, CHUNKS_PER_THREAD * threads);
            let (parsed, next) = rayon::join(
                || wave.into_par_iter().with_max_len(1).map(parse).collect::<Vec<Result<_>>>(),
                || {
                    table.append(std::mem::take(&mut pieces));
                    (0..ahead).map_while(|_| self.next_chunk().transpose()).collect::<Result<Vec<_>>>()
                },
            );
            for piece in parsed {
                let piece = piece?.or_else(|span| layout.check(&span, rows).map(|()| layout.table(&span)))?;
                rows += piece.rows() as u64;
                pieces.push(piece);
            }
            wave = next?;
            if wave.is_empty() || !proceed(self.bytes_read())? {
                table.append(pieces);
                return Ok(());
            }
        }
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        self.chunks.next().map_err(|cause| self.layout.fault(cause))
    }
}

impl Layout {
    /// The rows of `span` as a table.
    pub fn table(&self, (grid, rows): &Span) -> Table {
        let column = |place: usize| grid.column(rows.clone(), place, self.keep_points);
        let lines = grid.rows[rows.clone()].iter().map(|row| row.line).enumerate();
        let mut lines: Vec<_> = lines.collect();
        lines.dedup_by_key(|(row, line)| *line - *row as u64);
        lines.shrink_to_fit();
        Table::of(self.origin.clone(), (0..self.origin.names.len()).map(column).collect(), 0, lines)
    }

    fn parse(&self, chunk: &Chunk) -> Result<Arc<Grid>> {
        Grid::parse(chunk, self.separator).map(Arc::new).map_err(|cause| self.fault(cause))
    }

    /// Fails at the first row whose cells do not line up with the header's.
    fn check(&self, (grid, rows): &Span, rows_before: u64) -> Result<()> {
        let expected = self.origin.names.len();
        grid.check_size(rows.len(), expected).map_err(|cause| self.fault(cause))?;
        let ragged = |row: &grid::Row| {
            (row.cells < *self.cells.start() && grid.extent(row) > 0)
                || (row.cells > *self.cells.end() && grid.extent(row) > expected)
        };
        match grid.rows[rows.clone()].iter().zip(rows_before + 1..).find(|(row, _)| ragged(row)) {
            Some((row, number)) => Err(Error::Ragged {
                table: self.origin.source.clone(),
                place: Place { row: number, line: Some(row.line) },
                found: row.cells,
                expected,
            }),
            None => Ok(()),
        }
    }

    fn fault(&self, cause: String) -> Error {
        Error::File { table: self.origin.source.clone(), cause }
    }
}
