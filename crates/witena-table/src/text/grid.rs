//! Text to cells, and cells to columns.

use std::ops::Range;

use csv_core::ReadRecordResult;

use super::chunks::{Chunk, line_ends};
use super::header::NO_SEPARATOR;
use crate::Column;
use crate::cell::{self, number};
use crate::column::{Cells, Texts};
use crate::limits::{self, LONGEST_CELL};

/// A chunk may have this many cells, or one for each of its bytes if that is more.
const MOST_CELLS: usize = 1 << 24;

/// Rows of cells as they were written, but for their quotes.
#[derive(Debug, Default)]
pub(crate) struct Grid {
    text: String,
    /// Where each cell ends, from the start of its row.
    ends: Vec<usize>,
    pub rows: Vec<Row>,
    pub starts_with_quote: bool,
    bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    start: usize,
    first_cell: usize,
    pub cells: usize,
    pub line: u64,
}

impl Grid {
    /// The rows of `chunk`. A blank line is none, unless the table has one column, where it is a gap.
    pub(super) fn parse(chunk: &Chunk, separator: u8) -> Result<Self, String> {
        let (mut parser, input) =
            (csv_core::ReaderBuilder::new().delimiter(separator).build(), &chunk.text[..]);
        let (mut text, mut ends) = (vec![0; input.len() + 1], vec![0; 16 + (input.len() / 6).min(1 << 17)]);
        let (mut rows, mut spans) = (Vec::with_capacity(chunk.lines.min(1 << 16) as usize), Vec::new());
        let (mut read, mut written, mut cells) = (0, 0, 0);
        loop {
            read += input[read..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
            let (from, mut row) = (
                read,
                Row {
                    start: written,
                    first_cell: cells,
                    cells: 0,
                    line: chunk.first_line + rows.len() as u64,
                },
            );
            let result = loop {
                let (result, bytes, output, ended) =
                    parser.read_record(&input[read..], &mut text[written..], &mut ends[cells..]);
                (read, written, cells) = (read + bytes, written + output, cells + ended);
                limits::check_columns(cells - row.first_cell)?;
                match result {
                    ReadRecordResult::OutputEndsFull => ends.resize(2 * cells, 0),
                    ReadRecordResult::InputEmpty => {}
                    result => break result,
                }
            };
            if result != ReadRecordResult::Record {
                break;
            }
            if separator == b' ' {
                cells = row.first_cell + drop_empty(&mut ends[row.first_cell..cells]);
            }
            row.cells = cells - row.first_cell;
            if row.cells > 1 || !input[from..read].trim_ascii().is_empty() {
                rows.push(row);
                spans.push(from..read);
            }
        }
        text.truncate(written);
        // The decoder has checked the text, and it is only ever cut at ASCII characters.
        let text = String::from_utf8(text).map_err(|cause| cause.to_string())?;
        let mut grid =
            Self { text, ends, rows, starts_with_quote: input.starts_with(b"\""), bytes: input.len() };
        if chunk.lines != grid.rows.len() as u64 {
            grid.count_lines(chunk, &spans, separator)?;
        }
        let mut long_rows = grid.rows.iter().zip(&spans).filter(|(_, span)| span.len() > LONGEST_CELL);
        match long_rows
            .find(|(row, _)| (0..row.cells).any(|place| grid.cell(row, place).len() > LONGEST_CELL))
        {
            Some((row, _)) => Err(format!(
                "line {}: a cell is longer than the limit of {} MiB",
                row.line,
                LONGEST_CELL >> 20
            )),
            None => Ok(grid),
        }
    }

    /// Gives each row its line, when some row is not exactly one. `spans` are the rows' places in the chunk.
    fn count_lines(&mut self, chunk: &Chunk, spans: &[Range<usize>], separator: u8) -> Result<(), String> {
        let (mut counted, mut line, mut next_line) = (0, chunk.first_line, chunk.first_line);
        for (row, span) in std::mem::take(&mut self.rows).into_iter().zip(spans) {
            line += line_ends(&chunk.text[counted..span.start]);
            let written = chunk.text[span.clone()].trim_ascii_end();
            let mut lines =
                written.split(|byte| matches!(byte, b'\r' | b'\n')).filter(|line| !line.is_empty());
            let is_row =
                |line: &[u8]| line.iter().filter(|&&byte| byte == separator).count() + 1 == row.cells;
            // An address of a few lines may look like rows of two cells by chance.
            if lines.clone().count() > 2
                && lines.clone().count() * row.cells.saturating_sub(1) > 5
                && lines.all(is_row)
            {
                return Err(format!(
                    "the quote that opens on line {line} takes in whole rows before it is closed; remove it, or quote its cell"
                ));
            }
            self.rows.extend((next_line..line).filter(|_| separator == NO_SEPARATOR).map(|line| Row {
                cells: 0,
                line,
                ..row
            }));
            self.rows.push(Row { line, ..row });
            (counted, next_line) = (span.start, line + line_ends(written) + 1);
        }
        Ok(())
    }

    /// Fails with the cause if rows that stop short would be padded to far more cells than were written.
    pub fn check_size(&self, rows: usize, columns: usize) -> Result<(), String> {
        if rows.saturating_mul(columns) <= MOST_CELLS.max(self.bytes) {
            return Ok(());
        }
        Err(format!(
            "the header has {columns} columns, nearly all empty, which is past the limit; remove whatever stands far to the right of the table"
        ))
    }

    /// A cell past the end of its row is empty.
    #[inline]
    fn span(&self, row: &Row, place: usize) -> Range<usize> {
        if place >= row.cells {
            return 0..0;
        }
        let from = if place == 0 { 0 } else { self.ends[row.first_cell + place - 1] };
        row.start + from..row.start + self.ends[row.first_cell + place]
    }

    #[inline]
    pub fn cell(&self, row: &Row, place: usize) -> &[u8] {
        &self.text.as_bytes()[self.span(row, place)]
    }

    #[inline(always)]
    pub fn text(&self, row: &Row, place: usize) -> &str {
        &self.text[self.span(row, place)]
    }

    /// The number of cells up to the last that has anything in it.
    pub fn extent(&self, row: &Row) -> usize {
        (0..row.cells)
            .rposition(|place| !self.cell(row, place).trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    /// One column of some rows: numbers if all are plain ones, and otherwise text. With `keep_points`, so it is if
    /// every point in it could group thousands.
    pub fn column(&self, rows: Range<usize>, place: usize, keep_points: bool) -> Column {
        let rows = &self.rows[rows];
        let cells = rows.iter().map(|row| self.text(row, place));
        let text = || {
            Column(Cells::Text(Texts::with_room(
                cells.clone(),
                rows.len() * cells.clone().next().map_or(0, |cell| cell.len().min(64)),
            )))
        };
        let mut values = Vec::with_capacity(rows.len());
        for row in rows {
            let cell = self.cell(row, place).trim_ascii();
            match number::plain(cell) {
                Some(value) => values.push(value),
                None if cell::is_gap(cell) => values.push(f64::NAN),
                None => return text(),
            }
        }
        let mut pointed = cells.clone().filter(|cell| cell.contains('.')).peekable();
        let could_group = |cell: &str| number::written(cell.trim(), crate::Decimal::Comma).is_some();
        if keep_points && pointed.peek().is_some() && pointed.all(could_group) {
            text()
        } else {
            Column::numbers(values)
        }
    }
}

/// Moves the ends of the cells that are not empty to the front, and counts them: spaces that line columns up part no cells.
fn drop_empty(ends: &mut [usize]) -> usize {
    let (mut kept, mut last) = (0, 0);
    for place in 0..ends.len() {
        if ends[place] > last {
            (ends[kept], last, kept) = (ends[place], ends[place], kept + 1);
        }
    }
    kept
}
