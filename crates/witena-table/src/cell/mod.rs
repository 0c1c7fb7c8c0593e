//! What the text of one cell can mean.

pub(crate) mod number;
pub(crate) mod time;

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// What programs write for a gap.
const GAPS: [&str; 9] = ["", "NA", "N/A", "NaN", "-NaN", "null", "#N/A", "<NA>", "NaT"];

/// These are gaps among numbers or dates, but may be the names of categories.
const GAPS_AMONG_VALUES: [&str; 3] = ["None", "?", "."];

/// Whether a cell is a gap in any kind of column.
pub(crate) fn is_gap(cell: &[u8]) -> bool {
    cell.len() <= 4 && GAPS.iter().any(|gap| gap.as_bytes().eq_ignore_ascii_case(cell))
}

/// Whether a cell is a gap among numbers or dates.
pub(crate) fn lacks_value(cell: &str) -> bool {
    cell.len() <= 4 && (is_gap(cell.as_bytes()) || GAPS_AMONG_VALUES.contains(&cell))
}

/// Without its padding, which may be any white space, or the NULs of a fixed-width export.
#[inline]
pub(crate) fn trim(cell: &str) -> &str {
    if cell
        .bytes()
        .next()
        .zip(cell.bytes().next_back())
        .is_none_or(|(a, b)| a.is_ascii_graphic() && b.is_ascii_graphic())
    {
        return cell;
    }
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}

/// Whether a spreadsheet would take a cell that is no number for a formula.
pub(crate) fn starts_formula(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
}

/// Without the apostrophe that such a cell is written with.
#[inline]
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_formula(rest.as_bytes())).map_or(cell, trim)
}

pub(crate) fn boolean(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(cell))
        .map(|pair| pair.1)
}

/// The category that a cell names: empty for a gap, and one spelling for what programs spell in several ways.
pub(crate) fn level(cell: &str) -> Cow<'_, str> {
    match (number::plain(cell.as_bytes()), boolean(cell)) {
        (Some(value), _) => number::text(value + 0.0).into(),
        (_, Some(value)) => value.to_string().into(),
        _ if is_gap(cell.as_bytes()) => "".into(),
        _ if is_nfc(cell) => cell.into(),
        _ => cell.nfc().collect(),
    }
}
