//! Cutting text between rows, so that the pieces can be parsed in parallel.

use memchr::{memchr, memchr_iter, memrchr2};

use super::decode::Decoded;
use crate::limits::LONGEST_ROW;

/// Small enough that a piece and its cells stay in the cache.
pub(super) const CHUNK_BYTES: usize = 1 << 19;

/// Old programs end a file with this.
const DOS_END: u8 = 0x1a;

/// Whole rows.
pub(super) struct Chunk {
    pub text: Vec<u8>,
    pub first_line: u64,
    pub lines: u64,
}

pub(super) struct Chunks {
    pub input: Decoded,
    separator: u8,
    /// Text that has been read, and is not yet part of a chunk.
    rest: Vec<u8>,
    line: u64,
    /// Rows of bare separators below the last row with anything in it, once the end is reached.
    pub empty_rows_at_end: usize,
}

impl Chunks {
    /// `start` is the text that has been taken from `input` already.
    pub fn new(input: Decoded, start: Vec<u8>, separator: u8) -> Self {
        Self { input, separator, rest: start, line: 1, empty_rows_at_end: 0 }
    }

    pub fn next(&mut self) -> Result<Option<Chunk>, String> {
        let mut wanted = CHUNK_BYTES.saturating_sub(self.rest.len());
        loop {
            if wanted > 0 && !self.input.ended {
                self.input.read(wanted, &mut self.rest)?;
            }
            let (end, open_quote) = self.last_row_end();
            let too_long = self.rest.len() > LONGEST_ROW;
            if let Some(quote) = open_quote.filter(|_| self.input.ended || end == 0 && too_long) {
                return Err(format!(
                    "the quote that opens on line {} is not closed",
                    self.line + line_ends(&self.rest[..quote])
                ));
            }
            // Empty rows wait until it is known that something follows them.
            let is_filling =
                |byte: &u8| ![self.separator, DOS_END].contains(byte) && !byte.is_ascii_whitespace();
            let filled =
                self.rest[..end].iter().rposition(is_filling).map(|last| row_end(&self.rest[..end], last));
            if let Some(cut) = filled {
                let rest = self.rest.split_off(cut);
                let text = std::mem::replace(&mut self.rest, rest);
                let lines = line_ends(&text) + u64::from(!matches!(text.last(), Some(b'\r' | b'\n')));
                let chunk = Chunk { text, first_line: self.line, lines };
                self.line += lines;
                return Ok(Some(chunk));
            }
            if self.input.ended {
                let rest = std::mem::take(&mut self.rest);
                self.empty_rows_at_end += rest
                    .split(|byte| b"\r\n".contains(byte))
                    .filter(|row| row.contains(&self.separator))
                    .count();
                return Ok(None);
            }
            if too_long {
                return Err(format!(
                    "line {}: no row with anything in it ends within the limit of {} MiB",
                    self.line,
                    LONGEST_ROW >> 20
                ));
            }
            wanted = self.rest.len().max(CHUNK_BYTES);
        }
    }

    /// The end of the last whole row, and the place of any quote that is still open. A quote opens a cell only
    /// at its start, so one that follows padding is moved in front of it.
    fn last_row_end(&mut self) -> (usize, Option<usize>) {
        let (text, separator) = (&mut self.rest[..], self.separator);
        let (mut outside, mut from, mut spans) = (0, 0, Vec::new());
        let mut open = None;
        while let Some(quote) = next_quote(text, from) {
            from = quote + 1;
            let start = text[outside..quote]
                .iter()
                .rposition(|&byte| byte != b' ' || byte == separator)
                .map_or(outside, |at| outside + at + 1);
            if start > 0 && ![separator, b'\n', b'\r'].contains(&text[start - 1]) {
                continue;
            }
            text.swap(start, quote);
            spans.push(outside..start);
            let Some(close) = closing_quote(text, from) else {
                (open, outside) = (Some(start), text.len());
                break;
            };
            (outside, from) = (close + 1, close + 1);
        }
        if self.input.ended && open.is_none() {
            return (text.len(), None);
        }
        // The last byte may be the first half of a line end.
        spans.push(outside.min(text.len().saturating_sub(1))..text.len().saturating_sub(1));
        let end = spans
            .into_iter()
            .rev()
            .find_map(|span| memrchr2(b'\n', b'\r', &text[span.clone()]).map(|at| span.start + at));
        (end.map_or(0, |end| row_end(text, end)), open)
    }
}

/// Quotes come close together or not at all, so the next few bytes are tried before the vector search.
#[inline]
fn next_quote(text: &[u8], from: usize) -> Option<usize> {
    let rest = &text[from..];
    rest.iter().take(4).position(|&byte| byte == b'"').or_else(|| memchr(b'"', rest)).map(|at| from + at)
}

fn closing_quote(text: &[u8], mut from: usize) -> Option<usize> {
    loop {
        match next_quote(text, from)? {
            quote if text.get(quote + 1) == Some(&b'"') => from = quote + 2,
            quote => return Some(quote),
        }
    }
}

/// Just past the end of the line that `place` is on.
fn row_end(text: &[u8], place: usize) -> usize {
    match text[place..].iter().position(|byte| b"\r\n".contains(byte)).map(|at| place + at) {
        Some(end) if text[end..].starts_with(b"\r\n") => end + 2,
        Some(end) => end + 1,
        None => text.len(),
    }
}

/// The number of line ends, of any kind.
pub(super) fn line_ends(text: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', text).count() + lone_returns) as u64
}
