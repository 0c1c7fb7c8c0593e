//! Which row names the columns, and what parts them.

use csv_nose::Sniffer;

use super::grid::{Grid, Row};
use crate::cell::number;
use crate::same_name;

/// Rows looked at: the header must be among them.
const ROWS_SEARCHED: usize = 200;

/// Text shown to the sniffer.
const SNIFFED_BYTES: usize = 1 << 14;

/// The separators in common use, and what to call them. The sniffer knows rarer ones, which real cells contain.
pub(super) const SEPARATORS: [(u8, &str); 5] =
    [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b'|', "bars"), (b' ', "spaces")];

/// A table of one column has no separator, and no text has this one.
const NO_SEPARATOR: u8 = 0x1f;

/// The sniffer's choice. A title misleads it, so it is shown the text from the line that names an `expected` column.
pub(super) fn separator(text: &[u8], expected: &[String]) -> u8 {
    let text = String::from_utf8_lossy(&text[..text.len().min(8 * SNIFFED_BYTES)]);
    let lines: Vec<&str> = text.split_inclusive(['\r', '\n']).take(2 * ROWS_SEARCHED).collect();
    let is_expected = |cell: &str| is_among(cell.trim().trim_matches('"'), expected);
    let header = lines
        .iter()
        .position(|line| !is_expected(line) && line.split([',', ';', '\t', '|']).any(is_expected));
    if header.is_none() && lines.iter().any(|line| is_expected(line)) {
        return NO_SEPARATOR;
    }
    let mut sample = String::new();
    for line in &lines[header.unwrap_or(0)..] {
        if sample.len() < SNIFFED_BYTES {
            sample.push_str(line);
        }
    }
    let found = Sniffer::new().sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
    let possible = |found: &u8| header.is_none_or(|line| lines[line].as_bytes().contains(found));
    found
        .ok()
        .filter(|found| possible(found) && SEPARATORS.iter().any(|known| known.0 == *found))
        .unwrap_or(b',')
}

fn is_among(cell: &str, expected: &[String]) -> bool {
    expected.iter().filter(|name| !name.is_empty()).take(8).any(|name| same_name(cell, name))
}

/// The header's place among the rows of `grid`. Titles and notes are narrower than the table below them, and
/// do not name the `expected` columns.
pub(super) fn find(grid: &Grid, expected: &[String]) -> Option<usize> {
    let rows = &grid.rows[..grid.rows.len().min(ROWS_SEARCHED)];
    let extents: Vec<usize> = rows.iter().map(|row| grid.extent(row)).collect();
    let mut lower: Vec<usize> =
        extents[extents.len() / 2..].iter().copied().filter(|&extent| extent > 0).collect();
    lower.sort_unstable();
    let width = lower.get(lower.len() / 2).map_or(1, |&width| width);

    let cells = |row: Row| (0..row.cells).map(move |place| grid.text(&row, place));
    let names_any = |row: Row| cells(row).any(|cell| is_among(cell, expected));
    let has_numbers =
        |row: Row| cells(row).any(|cell| number::either(cell.trim()).is_some_and(|found| found.1.is_empty()));
    let mut wide = (0..rows.len()).filter(|&place| extents[place] >= width);
    let named = wide.clone().chain(0..rows.len()).find(|&place| names_any(rows[place]));
    named
        .or(wide.next().filter(|&place| !has_numbers(rows[place])))
        .or(extents.iter().position(|&extent| extent > 0))
}
