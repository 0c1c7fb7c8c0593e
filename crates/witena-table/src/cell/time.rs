//! Dates and times, as seconds since 1970. One without an offset is taken as it stands, whatever the machine's zone.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{DateOrder, Decimal};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Two-digit years from this one on are in the 1900s, as in POSIX.
const PIVOT_YEAR: i16 = 69;

/// What a column's times say of their zone. A local time means another moment when it gains or loses its offset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Zone {
    #[default]
    Unstated,
    Utc,
    Elsewhere,
}

impl Zone {
    /// The zone of a cell that [`read`] takes.
    pub fn of(cell: &str) -> Self {
        let time = cell.split_once(':').map_or("", |(_, time)| time);
        match time.split_once(['+', '-']) {
            Some((_, offset)) => Self::named(offset),
            None if ["Z", "UTC", "GMT"].iter().any(|zone| time.ends_with(zone)) => Self::Utc,
            None => Self::Unstated,
        }
    }

    /// The zone with this name or offset.
    pub fn named(name: &str) -> Self {
        if name.ends_with("UTC") || name.bytes().all(|byte| b"+-0:Z".contains(&byte)) {
            Self::Utc
        } else {
            Self::Elsewhere
        }
    }
}

/// A date with an optional time. `order` is for dates that do not show their own, and the flag says if it was used.
pub(crate) fn read(cell: &str, order: DateOrder) -> Option<(f64, bool)> {
    if let Some(seconds) = iso(cell.as_bytes()) {
        return Some((seconds, false));
    }
    let (date, by_order, seconds) = match cell.bytes().position(|b| b == b':') {
        Some(colon) => {
            let (day, time) =
                cell.split_at(cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
            // C's own form has the year last.
            let (time, year) = time
                .rsplit_once(' ')
                .filter(|(_, year)| year.len() == 4 && whole(year).is_some())
                .unwrap_or((time, ""));
            let (date, by_order) = date(parts(day.trim_end_matches('T')).chain(parts(year)), day, order)?;
            (date, by_order, time_in_utc(time)?)
        }
        None => date(parts(cell), cell, order).map(|(date, by_order)| (date, by_order, 0.0))?,
    };
    Some((midnight(date) + seconds, by_order))
}

#[inline]
fn midnight(date: Date) -> f64 {
    date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() as f64
}

/// `2024-03-14 13:30:00`, which most long files have, and `20240314T133000`.
#[inline]
fn iso(cell: &[u8]) -> Option<f64> {
    let places = match cell.strip_suffix(b"Z").unwrap_or(cell) {
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] => {
            [0, 2, 5, 8, 11, 14, 17]
        }
        [_, _, _, _, _, _, _, _, b'T', _, _, _, _, _, _] => [0, 2, 4, 6, 9, 11, 13],
        _ => return None,
    };
    let pairs = places.map(|at| [cell[at].wrapping_sub(b'0'), cell[at + 1].wrapping_sub(b'0')]);
    let [century, year, month, day, hour, minute, second] =
        pairs.map(|[tens, units]| 10 * i32::from(tens) + i32::from(units));
    if pairs.as_flattened().iter().any(|&digit| digit > 9) || hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    let date = Date::new((100 * century + year) as i16, month as i8, day as i8).ok()?;
    Some(midnight(date) + f64::from(3600 * hour + 60 * minute + second))
}

/// The runs of digits, and of other characters, between a date's separators.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let is_separator = |byte: u8| b"-/., ".contains(&byte);
        rest = &rest[rest.bytes().position(|byte| !is_separator(byte))?..];
        let digits = rest.as_bytes()[0].is_ascii_digit();
        let part;
        (part, rest) = rest.split_at(
            rest.bytes()
                .position(|byte| is_separator(byte) || byte.is_ascii_digit() != digits)
                .unwrap_or(rest.len()),
        );
        Some(part)
    })
}

/// The seconds in `h:mm`, `h:mm:ss` or `h:mm:ss.fff`, with any AM or PM.
pub(crate) fn clock(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let mut parts = digits.trim_end().split(':');
    let (hours, minutes) =
        (parts.next().and_then(whole)?, parts.next().filter(|part| part.len() == 2).and_then(whole)?);
    let seconds = parts.next().map_or(Some(0.0), |part| {
        super::number::written(part, if part.contains(',') { Decimal::Comma } else { Decimal::Point })
            .filter(|found| found.1.is_empty())
            .map(|found| found.0)
    })?;
    let hours = match &text[digits.len()..] {
        "" => hours,
        "AM" | "am" if hours <= 12 => hours % 12,
        "PM" | "pm" if hours <= 12 => hours % 12 + 12,
        _ => return None,
    };
    (parts.next().is_none() && minutes < 60 && (0.0..61.0).contains(&seconds))
        .then(|| 3600.0 * f64::from(hours) + 60.0 * f64::from(minutes) + seconds)
}

fn time_in_utc(text: &str) -> Option<f64> {
    let (time, offset) =
        text.split_at(text.bytes().position(|b| matches!(b, b'+' | b'-')).unwrap_or(text.len()));
    let time = time.trim_end();
    // A zone's letters do not fix its offset, so such a time is taken as it stands.
    let zone = time.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let time = if matches!(time.len() - zone.len(), 3 | 4) || time.ends_with('Z') { zone } else { time };
    let ahead = match offset.get(1..).map(|size| (size.len(), size)) {
        None => 0.0,
        Some((2, hours)) => 3600.0 * f64::from(whole(hours)?),
        Some((4, both)) => {
            whole(both).map(|both| 3600.0 * f64::from(both / 100) + 60.0 * f64::from(both % 100))?
        }
        Some((_, size)) => clock(size)?,
    };
    let seconds = clock(time.trim_end()).filter(|&seconds| seconds <= 86_400.0)?;
    Some(if offset.starts_with('-') { seconds + ahead } else { seconds - ahead })
}

fn date<'a>(parts: impl Iterator<Item = &'a str>, text: &str, order: DateOrder) -> Option<(Date, bool)> {
    let (mut numbers, mut count, mut month) = ([""; 3], 0, None);
    let mut quarterly = false;
    for part in parts {
        if part.starts_with(|c: char| c.is_ascii_digit()) {
            *numbers.get_mut(count)? = part;
            count += 1;
        } else if part == "Q" {
            quarterly = true;
        } else if named(part, &WEEKDAYS).is_none() && month.replace(named(part, &MONTHS)?).is_some() {
            return None;
        }
    }
    let [a, b, c] = numbers;
    let (year, month, day, by_order) = match (month, [a.len(), b.len(), c.len()]) {
        (None, [4, 1, 0]) if quarterly => (a, 3 * whole(b)? - 2, "1", false),
        (None, [1, 4, 0]) if quarterly => (b, 3 * whole(a)? - 2, "1", false),
        _ if quarterly => return None,
        (None, [2, 4, 0]) if text.contains('/') => (b, whole(a)?, "1", false),
        (Some(month), [4, 1 | 2, 0]) => (a, month, b, false),
        (Some(month), [1 | 2, 2 | 4, 0]) => (b, month, a, false),
        (Some(month), [4, 0, 0]) => (a, month, "1", false),
        (None, [4, 1 | 2, 1 | 2]) => (a, whole(b)?, c, false),
        (None, [4, 2, 0]) if text.contains(['-', '/']) => (a, whole(b)?, "1", false),
        // With points and few digits it is more likely a version, as in 1.2.10.
        (None, [1 | 2, 1 | 2, 2]) if text.contains('.') && text.len() < 8 => return None,
        (None, [2, 1 | 2, 1 | 2]) if order == DateOrder::Ymd => (a, whole(b)?, c, true),
        (None, [1 | 2, 1 | 2, 2 | 4]) if order == DateOrder::Dmy => (c, whole(b)?, a, true),
        (None, [1 | 2, 1 | 2, 2 | 4]) if order == DateOrder::Mdy => (c, whole(a)?, b, true),
        _ => return None,
    };
    let year = match (year.len(), whole(year)?) {
        (4, year) => year,
        (_, year) => year + if year < PIVOT_YEAR { 2000 } else { 1900 },
    };
    Some((Date::new(year, month as i8, whole(day)? as i8).ok()?, by_order))
}

/// Which of `names`, counted from 1, starts with `word`, if that has three letters or more.
fn named(word: &str, names: &[&str]) -> Option<i16> {
    let starts = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    names.iter().position(starts).filter(|_| word.len() >= 3).map(|place| place as i16 + 1)
}

/// One to four digits.
fn whole(digits: &str) -> Option<i16> {
    let add = |sum: i16, digit: u8| digit.is_ascii_digit().then(|| 10 * sum + i16::from(digit - b'0'));
    (1..=4).contains(&digits.len()).then(|| digits.bytes().try_fold(0, add))?
}
