//! What a whole column holds.

use foldhash::HashSet;

use crate::cell::{self, number, time};
use crate::column::{Cells, Texts};
use crate::{Column, DateOrder, Decimal, Table};

/// Cells looked at to tell a column's kind.
const SAMPLE: usize = 2000;

/// With up to this many different numbers, a column may be categories such as 0, 1, 2 and 3+.
const FEW_NUMBERS: usize = 12;

/// With more different words than this, a column may be codes of which some happen to be all digits.
const MANY_WORDS: usize = 10;

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Nothing but gaps.
    Empty,
    /// Numbers. Any stray word among them is an error when they are read.
    Numbers,
    /// Dates, with or without times; likewise.
    Times,
    /// Other text.
    Text,
    /// What its source declared to be categories.
    Categories,
}

impl Table {
    /// What the column at `position` holds.
    pub fn kind_at(&self, position: usize) -> Kind {
        match &self.columns[position].0 {
            Cells::Numbers(values) | Cells::Times(values, _) if values.iter().all(|value| value.is_nan()) => {
                Kind::Empty
            }
            Cells::Numbers(_) => Kind::Numbers,
            Cells::Times(..) => Kind::Times,
            Cells::Categories(_) => Kind::Categories,
            Cells::Text(texts) => kind_of(&sample(texts)),
        }
    }
}

impl Column {
    /// Whether it is numbers, some of which make sense only with a decimal comma.
    pub(crate) fn has_decimal_commas(&self) -> bool {
        let Cells::Text(texts) = &self.0 else { return false };
        let mut cells = texts.iter().filter(|cell| !cell::lacks_value(cell)).take(SAMPLE);
        cells.clone().all(|cell| number::written(cell, Decimal::Comma).is_some())
            && cells.any(|cell| cell.contains(',') && number::written(cell, Decimal::Point).is_none())
    }
}

/// Cells with something in them, from all through the column.
pub(crate) fn sample(texts: &Texts) -> Vec<&str> {
    let spaced = |step: usize| {
        (0..texts.len())
            .step_by(step)
            .map(|row| texts.get(row))
            .filter(|cell| !cell::lacks_value(cell))
            .take(2 * SAMPLE)
            .collect()
    };
    let quick: Vec<_> = spaced((texts.len() / SAMPLE).max(1));
    if quick.len() < SAMPLE / 10 { spaced(1) } else { quick }
}

/// The unit of most of `cells`.
pub(crate) fn usual_unit<'a>(cells: &[&'a str]) -> &'a str {
    let mut units: Vec<_> = cells.iter().filter_map(|cell| Some(number::either(cell)?.1)).collect();
    units.sort_unstable();
    units.chunk_by(|a, b| a == b).rev().max_by_key(|run| run.len()).map_or("", |run| run[0])
}

pub(crate) fn kind_of(cells: &[&str]) -> Kind {
    let unit = usual_unit(cells);
    let is_number = |cell: &&str| number::either(cell).is_some_and(|found| found.1 == unit);
    let is_time = |cell: &&str| {
        [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd]
            .iter()
            .any(|&order| time::read(cell, order).is_some())
    };
    let all_but_strays = |is_value: &dyn Fn(&&str) -> bool| {
        let (values, words): (Vec<&str>, Vec<&str>) = cells.iter().copied().partition(is_value);
        let different = |cells: &[&str]| cells.iter().collect::<HashSet<_>>().len();
        let rare = words.len() <= (cells.len() / 20).max(if unit.is_empty() { 2 } else { 1 });
        values.len() >= words.len()
            && (rare || different(&values) > FEW_NUMBERS && different(&words) <= MANY_WORDS)
    };
    match () {
        _ if cells.is_empty() => Kind::Empty,
        // Rooms 1A and 1B are no amounts of A and B, however few there are.
        _ if all_but_strays(&is_number)
            && (unit.is_empty() || cells.len() > 3 || cells.iter().all(is_number)) =>
        {
            Kind::Numbers
        }
        _ if all_but_strays(&is_time) => Kind::Times,
        _ => Kind::Text,
    }
}
