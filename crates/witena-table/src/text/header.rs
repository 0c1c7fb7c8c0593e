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
pub(super) const NO_SEPARATOR: u8 = 0x1f;

/// The sniffer's choice. A title misleads it, so it is shown the text from the line that names an `expected` column;
/// and a separator that does not set that name apart is wrong.
pub(super) fn separator(text: &[u8], expected: &[String]) -> u8 {
    let text = String::from_utf8_lossy(&text[..text.len().min(8 * SNIFFED_BYTES)]);
    let lines: Vec<&str> = text.split_inclusive(['\r', '\n']).take(2 * ROWS_SEARCHED).collect();
    let is_expected = |cell: &str| is_among(cell.trim().trim_matches('"'), expected);
    let parts =
        |line: &str, separator: u8| !is_expected(line) && line.split(char::from(separator)).any(is_expected);
    let known = SEPARATORS.map(|known| known.0);
    let header_under = |separators: &[u8]| {
        lines.iter().position(|line| separators.iter().any(|&separator| parts(line, separator)))
    };
    // Any title has spaces, so they come last.
    let header = match header_under(&known[..known.len() - 1]) {
        None if lines.iter().any(|line| is_expected(line)) => return NO_SEPARATOR,
        found => found.or_else(|| {
            header_under(b" ").filter(|&line| {
                !lines[line..].iter().take(2).any(|line| line.contains([',', ';', '\t', '|']))
            })
        }),
    };
    let possible = |separator: &u8| header.is_none_or(|line| parts(lines[line], *separator));
    let possible: Vec<u8> = known.into_iter().filter(possible).collect();
    // The sniffer takes longer to start than a small table takes to fit.
    if let [only] = possible[..] {
        return only;
    }
    let mut sample = String::new();
    for line in &lines[header.unwrap_or(0)..] {
        if sample.len() < SNIFFED_BYTES {
            sample.push_str(line);
        }
    }
    let sniffed = Sniffer::new().sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
    sniffed
        .ok()
        .filter(|separator| possible.contains(separator))
        .or(possible.first().copied())
        .unwrap_or(b',')
}

fn is_among(cell: &str, expected: &[String]) -> bool {
    expected
        .iter()
        .filter(|name| !name.is_empty())
        .take(8)
        .any(|name| same_name(cell.strip_prefix("# ").unwrap_or(cell), name) || same_name(cell, name))
}

/// The columns' names, from the row at `place`. Columns at the end with no name and nothing in them are left out.
pub(super) fn names(grid: &Grid, place: usize, expected: &[String]) -> Vec<String> {
    let (header, below) = (&grid.rows[place], &grid.rows[place + 1..]);
    let width =
        below.iter().map(|row| grid.extent(row)).fold(grid.extent(header), usize::max).min(header.cells);
    let mut names: Vec<String> = (0..width).map(|cell| grid.text(header, cell).to_owned()).collect();
    let all_have = |cells: usize| !below.is_empty() && below.iter().all(|row| grid.extent(row) == cells);
    match &names[0][..] {
        // NumPy marks its header as a comment.
        "#" if all_have(width - 1) => drop(names.remove(0)),
        first
            if first.starts_with("# ")
                && header.line == 1
                && !expected.contains(&names[0])
                && !first[2..].contains(' ') =>
        {
            drop(names[0].drain(..2))
        }
        // R's write.table quotes the names, and gives its row labels none.
        _ if grid.starts_with_quote && place == 0 && all_have(header.cells + 1) => {
            names.insert(0, String::new())
        }
        _ => {}
    }
    names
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
