//! A column as numbers or times, under the convention that its cells, or else its user, settle.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cell::time::{self, Zone};
use crate::cell::{self, number};
use crate::column::{Cells, Texts};
use crate::error::excerpt;
use crate::kind::{Kind, kind_of, sample, usual_unit};
use crate::limits::LARGEST_NUMBER;
use crate::{Column, DateOrder, Decimal, Result, Table};

/// How a column's values were written, as far as that could matter in reading another file like it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spelling {
    /// The decimal mark, if there were commas.
    pub decimal: Option<Decimal>,
    /// Whether points grouped its thousands.
    pub points_group: bool,
    /// The unit beside the numbers, if any.
    pub unit: String,
    /// The order of dates that do not show their own.
    pub date_order: Option<DateOrder>,
    zone: Zone,
}

/// A column as numbers.
#[derive(Debug, Clone)]
pub struct Values<'a> {
    /// A finite number for each row, or NaN for a gap.
    pub values: Cow<'a, [f64]>,
    /// How they were written.
    pub spelling: Spelling,
}

impl Table {
    /// The column at `position` as numbers; true and false are 1 and 0. `like` is how it was written in another
    /// file, which settles cells that could mean two things, and fixes the unit.
    pub fn numbers_at(&self, position: usize, like: Option<&Spelling>) -> Result<Values<'_>> {
        let column = Reading { table: self, position, like };
        let found = match &self.columns[position].0 {
            Cells::Numbers(values) => Values { values: values.into(), spelling: Spelling::default() },
            Cells::Times(values, _) => {
                return column.only_gaps(values, "this is a date, and a number is needed");
            }
            Cells::Text(texts) | Cells::Categories(texts) => column.numbers(texts)?,
        };
        let Some(row) = first_too_large(&found.values) else {
            return Ok(found);
        };
        Err(column.fault(
            row,
            &match found.values[row].is_finite() {
                true => format!("is too large; the limit is {LARGEST_NUMBER:e}"),
                false => "is not a finite number".into(),
            },
        ))
    }

    /// The column at `position` as seconds since 1970; `like` is as for [`numbers_at`](Self::numbers_at).
    pub fn times_at(&self, position: usize, like: Option<&Spelling>) -> Result<Values<'_>> {
        let column = Reading { table: self, position, like };
        let (mut found, zone) = match &self.columns[position].0 {
            Cells::Times(values, _) if first_too_large(values).is_some() => {
                return column.only_gaps(values, "these times are not all finite");
            }
            Cells::Times(values, zone) => {
                (Values { values: values.into(), spelling: Spelling::default() }, *zone)
            }
            Cells::Numbers(values) => {
                return column.only_gaps(values, "this is a number, and a date is needed");
            }
            Cells::Text(texts) | Cells::Categories(texts) => (
                column.times(texts)?,
                texts.iter().find(|cell| !cell::lacks_value(cell)).map_or(Zone::Utc, Zone::of),
            ),
        };
        let cause = match (like.map(|like| like.zone), zone) {
            (Some(Zone::Elsewhere), Zone::Unstated) => {
                "this time has no time zone, and those in training had one; give its offset"
            }
            (Some(Zone::Unstated), Zone::Elsewhere) => {
                "this time has a time zone, and those in training had none; give it as they were"
            }
            _ => {
                found.spelling.zone = zone;
                return Ok(found);
            }
        };
        column.only_gaps(&found.values, cause).map(drop).map(|()| found)
    }
}

fn first_too_large(values: &[f64]) -> Option<usize> {
    let too_large = |value: &f64| value.abs() > LARGEST_NUMBER;
    // Counting is a vector loop, and searching is not.
    (values.iter().filter(|value| too_large(value)).count() > 0).then(|| values.iter().position(too_large))?
}

/// One column being read.
struct Reading<'a> {
    table: &'a Table,
    position: usize,
    like: Option<&'a Spelling>,
}

/// A cell's value under one convention, if it has one, and whether the convention mattered.
type Parsed = (Option<f64>, bool);

impl Reading<'_> {
    fn numbers(&self, texts: &Texts) -> Result<Values<'static>> {
        let (origin, cells) = (&self.table.origin, sample(texts));
        // Booleans may stand for 1 and 0, but one among other numbers is a stray word.
        let booleans = cells.iter().all(|cell| cell::boolean(cell).is_some());
        let unit = self.like.map_or_else(|| usual_unit(&cells), |like| &like.unit);
        let parse = |cell: &str, decimal: Decimal| match number::written(cell, decimal) {
            Some((value, found)) if found == unit || found.is_empty() && self.like.is_some() => {
                (Some(value), cell.contains([',', '.']))
            }
            _ => (cell::boolean(cell).filter(|_| booleans).map(f64::from), cell.contains([',', '.'])),
        };
        let learned = self.like.and_then(|like| like.decimal);
        let doubt = |cell: &str| match (origin.conventions.decimal, cell.contains(','), origin.decimal_commas)
        {
            (Some(given), ..) => Some(given),
            (_, false, _) if self.like.is_some_and(|like| like.points_group) => Some(Decimal::Comma),
            // No program writes 950 beside 1.950, unless that is nearly two thousand.
            (_, false, false)
                if cells.iter().any(|cell| !cell.contains('.'))
                    && cells.iter().any(|cell| cell.contains('.') && cell.ends_with('0')) =>
            {
                None
            }
            (_, false, false) => Some(Decimal::Point),
            (_, true, true) => Some(Decimal::Comma),
            _ => learned,
        };
        let choice = Choice {
            both: [Decimal::Point, Decimal::Comma],
            fixed: origin.settled[self.position].get().and_then(|settled| settled.decimal),
            ambiguous: "could have a decimal mark or a thousands separator; choose --decimal point or --decimal comma",
        };
        let (values, decimal) =
            self.convert(texts, choice, parse, doubt, |cell| match number::either(cell) {
                Some((_, found)) if found == unit => {
                    "does not have the decimal mark of the column's other numbers; choose --decimal".into()
                }
                _ if unit.is_empty() => "is not a number".into(),
                _ => format!("is not a number in the column's unit, `{}`", excerpt(unit)),
            })?;
        let decimal =
            decimal.filter(|&mark| mark == Decimal::Comma || cells.iter().any(|cell| cell.contains(',')));
        let points_group = decimal == Some(Decimal::Comma) && cells.iter().any(|cell| cell.contains('.'));
        Ok(self.settle(values, Spelling { decimal, points_group, unit: unit.into(), ..Spelling::default() }))
    }

    fn times(&self, texts: &Texts) -> Result<Values<'static>> {
        let origin = &self.table.origin;
        let parse = |cell: &str, order: DateOrder| {
            time::read(cell, order).map_or((None, true), |(seconds, used)| (Some(seconds), used))
        };
        // Dates with points have the day first wherever they are in use.
        let doubt = |cell: &str| {
            self.like.and_then(|like| like.date_order).or(cell
                .bytes()
                .take(3)
                .any(|b| b == b'.')
                .then_some(DateOrder::Dmy))
        };
        let choice = Choice {
            both: [DateOrder::Dmy, DateOrder::Mdy],
            fixed: origin
                .conventions
                .date_order
                .or(origin.settled[self.position].get().and_then(|settled| settled.date_order))
                .or(self.like.and_then(|like| like.date_order).filter(|&order| order == DateOrder::Ymd)),
            ambiguous: "is ambiguous, as no date in the column shows if the day or the month is first; choose --date-order dmy, mdy or ymd",
        };
        let unsettled = choice.fixed.is_none() && self.like.is_none();
        let (values, date_order) = self.convert(texts, choice, parse, doubt, |cell| match kind_of(&[cell]) {
            Kind::Times => "does not have its day and month in the order that the column was read in; choose --date-order".into(),
            _ => "is not a date".into(),
        })?;
        if unsettled && date_order.is_some() {
            // Dates such as 24-01-31 can nearly always be read with the year first, but seldom lie closer together so.
            let span = |values: &[f64]| {
                values.iter().copied().fold(f64::MIN, f64::max)
                    - values.iter().copied().fold(f64::MAX, f64::min)
            };
            let year_first = Attempt::of(texts, DateOrder::Ymd, &parse);
            if year_first.failures.is_empty() && span(&year_first.values) < span(&values) {
                let row = values.iter().position(|value| !value.is_nan()).unwrap_or(0);
                return Err(self.fault(
                    row,
                    "is ambiguous, as the year could be first; choose --date-order ymd, dmy or mdy",
                ));
            }
        }
        Ok(self.settle(values, Spelling { date_order, ..Spelling::default() }))
    }

    fn settle(&self, values: Vec<f64>, spelling: Spelling) -> Values<'static> {
        if spelling.decimal.is_some() || spelling.date_order.is_some() {
            self.table.origin.settled[self.position].get_or_init(|| spelling.clone());
        }
        Values { values: values.into(), spelling }
    }

    /// The cells under the convention that suits most of them, and that convention if it mattered. Where both
    /// suit as many and give different values, `doubt` is asked about a cell on which they differ.
    fn convert<C: Copy + Sync>(
        &self,
        texts: &Texts,
        choice: Choice<C>,
        parse: impl Fn(&str, C) -> Parsed + Sync,
        doubt: impl Fn(&str) -> Option<C>,
        cause: impl Fn(&str) -> String,
    ) -> Result<(Vec<f64>, Option<C>)> {
        let attempt = |texts: &Texts, convention: C| Attempt::of(texts, convention, &parse);
        let mut best = attempt(texts, choice.fixed.unwrap_or(choice.both[0]));
        if best.mattered && choice.fixed.is_none() {
            let other = attempt(texts, choice.both[1]);
            let differ = best.values.iter().zip(&other.values).position(|(a, b)| (a - b).abs() > 0.0);
            let failures = |attempt: &Attempt<C>| match self.table.origin.opening.get(self.position) {
                Some(Column(Cells::Text(opening))) => {
                    attempt.failures.len() + Attempt::of(opening, attempt.convention, &parse).failures.len()
                }
                _ => attempt.failures.len(),
            };
            best = match (failures(&best).cmp(&failures(&other)), differ) {
                (std::cmp::Ordering::Greater, _) => other,
                (std::cmp::Ordering::Equal, Some(row)) => {
                    attempt(texts, doubt(texts.get(row)).ok_or_else(|| self.fault(row, choice.ambiguous))?)
                }
                (std::cmp::Ordering::Equal, None) => Attempt { mattered: false, ..best },
                _ => best,
            };
        }
        // The label of a row of totals is a gap.
        let label = (self.table.totals_column() == Some(self.position)).then(|| texts.len() - 1);
        match best.failures.first().filter(|&&row| Some(row) != label) {
            Some(&row) => Err(self.fault(row, &cause(texts.get(row)))),
            None => Ok((best.values, best.mattered.then_some(best.convention))),
        }
    }

    fn only_gaps<'a>(&self, values: &'a [f64], cause: &str) -> Result<Values<'a>> {
        match values.iter().position(|value| !value.is_nan()) {
            Some(row) => Err(self.table.cell_error(row, &self.table.names()[self.position], cause.into())),
            None => Ok(Values { values: values.into(), spelling: Spelling::default() }),
        }
    }

    fn fault(&self, row: usize, cause: &str) -> crate::Error {
        let cell = excerpt(&self.table.columns[self.position].cell(row));
        self.table.cell_error(row, &self.table.names()[self.position], format!("`{cell}` {cause}"))
    }
}

/// Two conventions that a column may follow.
struct Choice<C> {
    both: [C; 2],
    /// The one that is already decided, if any.
    fixed: Option<C>,
    /// What to say of a cell when nothing decides.
    ambiguous: &'static str,
}

/// A column read under one convention.
struct Attempt<C> {
    convention: C,
    values: Vec<f64>,
    /// The rows that would not parse.
    failures: Vec<usize>,
    mattered: bool,
}

impl<C: Copy + Sync> Attempt<C> {
    fn of(texts: &Texts, convention: C, parse: &(impl Fn(&str, C) -> Parsed + Sync)) -> Self {
        const RUN: usize = 8192;
        let mut values = vec![0.0; texts.len()];
        let fill = |(run, values): (usize, &mut [f64])| {
            let (mut failures, mut mattered) = (Vec::new(), false);
            values.fill(f64::NAN);
            for (row, value) in
                (run * RUN..).zip(values).filter(|(row, _)| !cell::lacks_value(texts.get(*row)))
            {
                let (parsed, used) = parse(texts.get(row), convention);
                mattered |= used;
                parsed.map_or_else(|| failures.push(row), |parsed| *value = parsed);
            }
            (failures, mattered)
        };
        let (failures, mattered): (Vec<_>, Vec<_>) = values.par_chunks_mut(RUN).enumerate().map(fill).unzip();
        Self { convention, values, failures: failures.concat(), mattered: mattered.contains(&true) }
    }
}
