//! Text to cells, and cells to columns.

use std::ops::Range;

use csv_core::ReadRecordResult;

use super::chunks::{Chunk, line_ends};
use crate::Column;
use crate::cell::{self, number};
use crate::limits::{self, LONGEST_CELL, MOST_COLUMNS};

/// Rows of cells as they were written, but for their quotes.
#[derive(Debug, Default)]
pub(crate) struct Grid {
    text: Vec<u8>,
    /// Where each cell ends, from the start of its row.
    ends: Vec<usize>,
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    start: usize,
    first_cell: usize,
    pub cells: usize,
    pub line: u64,
}

impl Grid {
    /// The rows of `chunk`, without its blank lines.
    pub(super) fn parse(chunk: &Chunk, separator: u8) -> Result<Self, String> {
        let mut parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        let input = &chunk.text[..];
        let most_cells = memchr::memchr3_iter(separator, b'\n', b'\r', input);
        // One row of bare separators must not cost eight times its length before it is refused.
        let room = if input.len() > 4 * super::chunks::CHUNK_BYTES {
            MOST_COLUMNS + 2
        } else {
            most_cells.count() + 2
        };
        let mut grid = Self { text: vec![0; input.len() + 1], ends: vec![0; room], rows: Vec::new() };
        let (mut read, mut written, mut cells, mut counted) = (0, 0, 0, (0, chunk.first_line));
        // Counting line ends row by row is needed only if some row is not exactly one line.
        let mut starts = Vec::new();
        loop {
            read += input[read..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            let (from, mut row) = (read, Row { start: written, first_cell: cells, cells: 0, line: 0 });
            let result = loop {
                let (result, bytes, output, ends) =
                    parser.read_record(&input[read..], &mut grid.text[written..], &mut grid.ends[cells..]);
                (read, written, cells) = (read + bytes, written + output, cells + ends);
                limits::check_columns(cells - row.first_cell)?;
                match result {
                    ReadRecordResult::OutputEndsFull => grid.ends.resize(2 * cells, 0),
                    ReadRecordResult::InputEmpty => {}
                    result => break result,
                }
            };
            if result != ReadRecordResult::Record {
                break;
            }
            if separator == b' ' {
                // Spaces that line columns up part no cells.
                let mut ends = grid.ends[row.first_cell..cells].to_vec();
                ends.retain(|&end| end > 0);
                ends.dedup();
                cells = row.first_cell + ends.len();
                grid.ends[row.first_cell..cells].copy_from_slice(&ends);
            }
            row.cells = cells - row.first_cell;
            if written - row.start > LONGEST_CELL
                && (0..row.cells).any(|place| grid.cell(&row, place).len() > LONGEST_CELL)
            {
                let line = chunk.first_line + line_ends(&input[..from]);
                return Err(format!(
                    "line {line}: a cell is longer than the limit of {} MiB",
                    LONGEST_CELL >> 20
                ));
            }
            if row.cells > 1 || !input[from..read].trim_ascii().is_empty() {
                grid.rows.push(row);
                starts.push(from);
            }
        }
        let a_line_each = line_ends(input.trim_ascii_end()) + 1 == grid.rows.len() as u64;
        for (number, (row, start)) in grid.rows.iter_mut().zip(starts).enumerate() {
            let line = if a_line_each {
                chunk.first_line + number as u64
            } else {
                counted.1 + line_ends(&input[counted.0..start])
            };
            (row.line, counted) = (line, (start, line));
        }
        Ok(grid)
    }

    /// A cell past the end of its row is empty.
    #[inline]
    pub fn cell(&self, row: &Row, place: usize) -> &[u8] {
        if place >= row.cells {
            return b"";
        }
        let from = if place == 0 { 0 } else { self.ends[row.first_cell + place - 1] };
        &self.text[row.start + from..row.start + self.ends[row.first_cell + place]]
    }

    /// The decoder has checked the text, and it is only ever cut at ASCII characters.
    pub fn text(&self, row: &Row, place: usize) -> &str {
        str::from_utf8(self.cell(row, place)).unwrap_or_default()
    }

    /// The number of cells up to the last that has anything in it.
    pub fn extent(&self, row: &Row) -> usize {
        (0..row.cells)
            .rposition(|place| !self.cell(row, place).trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    /// One column of some rows: numbers if all are plain ones, and otherwise text. Beside `decimal_commas` a
    /// point may group thousands, so a number with one is not plain.
    pub fn column(&self, rows: Range<usize>, place: usize, decimal_commas: bool) -> Column {
        let rows = &self.rows[rows];
        let mut values = Vec::with_capacity(rows.len());
        for row in rows {
            let cell = self.cell(row, place).trim_ascii();
            match number::plain(cell) {
                Some(value) if !(decimal_commas && cell.contains(&b'.')) => values.push(value),
                None if cell::is_gap(cell) => values.push(f64::NAN),
                _ => return Column::text(rows.iter().map(|row| self.text(row, place))),
            }
        }
        Column::numbers(values)
    }
}
