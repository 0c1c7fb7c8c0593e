//! A column's cells, as they were read.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::cell::time::Zone;
use crate::cell::{self, number};

/// The cells of one column.
#[derive(Debug, Clone)]
pub struct Column(pub(crate) Cells);

#[derive(Debug, Clone)]
pub(crate) enum Cells {
    /// NaN is a gap.
    Numbers(Vec<f64>),
    /// Seconds since 1970; NaN is a gap.
    Times(Vec<f64>, Zone),
    /// Text that may yet turn out to be numbers or dates.
    Text(Texts),
    /// Text that its source declared to be categories.
    Categories(Texts),
}

/// Cells without their padding, end to end.
#[derive(Debug, Clone, Default)]
pub(crate) struct Texts {
    text: String,
    ends: Vec<usize>,
}

/// A column as categories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Levels {
    /// The different values, sorted. Gaps are the level with an empty name.
    pub names: Vec<String>,
    /// Each row's place in `names`.
    pub codes: Vec<u32>,
}

impl Column {
    /// Numbers, with NaN for a gap.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self(Cells::Numbers(values))
    }

    /// Times, as seconds since 1970, with NaN for a gap.
    pub fn times(seconds: Vec<f64>) -> Self {
        Self(Cells::Times(seconds, Zone::Utc))
    }

    /// Text, which is understood as the cells of a CSV file are.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Cells::Text(cells.into_iter().collect()))
    }

    /// The names of categories, even if they look like numbers. An empty one is a gap.
    pub fn categories(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Cells::Categories(cells.into_iter().collect()))
    }

    pub(crate) fn len(&self) -> usize {
        match &self.0 {
            Cells::Numbers(values) | Cells::Times(values, _) => values.len(),
            Cells::Text(texts) | Cells::Categories(texts) => texts.len(),
        }
    }

    pub(crate) fn cell(&self, row: usize) -> Cow<'_, str> {
        match &self.0 {
            Cells::Numbers(values) | Cells::Times(values, _) => number::text(values[row]).into(),
            Cells::Text(texts) | Cells::Categories(texts) => texts.get(row).into(),
        }
    }

    /// Adds the next rows of the same file. Numbers that meet text become text.
    pub(crate) fn append(&mut self, more: Self) {
        match (&mut self.0, &more.0) {
            (Cells::Numbers(values), _) if values.is_empty() => *self = more,
            (Cells::Numbers(values), Cells::Numbers(more))
            | (Cells::Times(values, _), Cells::Times(more, _)) => values.extend_from_slice(more),
            (Cells::Text(texts) | Cells::Categories(texts), Cells::Text(more) | Cells::Categories(more)) => {
                texts.ends.extend(more.ends.iter().map(|end| end + texts.text.len()));
                texts.text.push_str(&more.text);
            }
            _ => {
                let as_text = |column: &Self| Self::text((0..column.len()).map(|row| column.cell(row)));
                if !matches!(self.0, Cells::Text(_)) {
                    *self = as_text(self);
                }
                self.append(as_text(&more));
            }
        }
    }

    pub(crate) fn levels(&self) -> Levels {
        let (mut seen, mut spellings) = (HashMap::default(), Vec::new());
        let mut code = |row: usize| {
            *seen.entry(self.cell(row)).or_insert_with_key(|spelling| {
                spellings.push(cell::level(spelling).into_owned());
                spellings.len() as u32 - 1
            })
        };
        let mut codes: Vec<u32> = (0..self.len()).map(&mut code).collect();
        let mut names = spellings.clone();
        names.sort_unstable();
        names.dedup();
        let places: Vec<_> =
            spellings.iter().map(|name| names.partition_point(|other| other < name) as u32).collect();
        codes.iter_mut().for_each(|code| *code = places[*code as usize]);
        Levels { names, codes }
    }
}

impl Texts {
    /// The cells, which are expected to have this many `bytes`.
    pub fn with_room(cells: impl IntoIterator<Item = impl AsRef<str>>, bytes: usize) -> Self {
        let mut text = String::with_capacity(bytes);
        let ends = cells.into_iter().map(|cell| {
            text.push_str(cell::unguarded(cell::trim(cell.as_ref())));
            text.len()
        });
        Self { ends: ends.collect(), text }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }
}

impl<S: AsRef<str>> FromIterator<S> for Texts {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        Self::with_room(cells, 0)
    }
}
