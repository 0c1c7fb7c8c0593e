//! Numbers as programs write them, and as people do.

use crate::Decimal;

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];

/// What groups thousands, apart from the mark that is not the decimal one.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Doubles hold every whole number below this.
pub(crate) const EXACT_BELOW: f64 = 9e15;

const LONGEST_UNIT: usize = 12;

/// The unit of a time of day or a duration, which is read as seconds.
const CLOCK: &str = "h:mm";

/// A number as a program writes it. A whole number with more digits than a double holds may be a name, so it
/// is left to [`written`].
#[inline]
pub(crate) fn plain(cell: &[u8]) -> Option<f64> {
    let value: f64 = fast_float2::parse(cell).ok()?;
    (value.abs() < EXACT_BELOW || !cell.iter().all(u8::is_ascii_digit)).then_some(value)
}

/// The shortest text that reads back as `value`; empty for a gap.
pub(crate) fn text(value: f64) -> String {
    if value.is_nan() {
        String::new()
    } else {
        zmij::Buffer::new().format(value).trim_end_matches(".0").replace("e+", "e")
    }
}

/// A number as a person or a spreadsheet writes it, as in `$1,234.50`, `(12)`, `7,5 kg`, `40%` or `1:30`,
/// with its unit.
pub(crate) fn written(cell: &str, decimal: Decimal) -> Option<(f64, &str)> {
    if let Some(value) =
        fast_float2::parse(cell).ok().filter(|_| decimal == Decimal::Point || !cell.contains('.'))
    {
        return Some((value, ""));
    }
    if cell.contains(':') {
        let (days, time) =
            cell.split_once(" days ").or_else(|| cell.split_once(" day ")).unwrap_or(("0", cell));
        return Some((
            86_400.0 * f64::from(days.parse::<i32>().ok()?)
                + super::time::clock(time.trim_start_matches('+'))?,
            CLOCK,
        ));
    }
    let (bracketed, cell) = signed(in_brackets(cell), cell);
    let (minus, cell) = signed(cell.strip_prefix(['-', '−']), cell.strip_prefix('+').unwrap_or(cell));
    let (currency, cell) = cell.split_at(cell.len() - cell.strip_prefix(CURRENCIES).unwrap_or(cell).len());
    let (inner_minus, cell) =
        signed(cell.strip_prefix('-').or(in_brackets(cell)).filter(|_| !currency.is_empty()), cell);

    let (digits, suffix) = cell.split_at(cell.rfind(|c: char| c.is_ascii_digit())? + 1);
    let unit = match (currency, suffix.trim_start()) {
        (unit, "") => unit,
        ("", unit) if is_unit(unit) => unit,
        _ => return None,
    };
    let size = ungrouped(digits.trim_start(), decimal)? / if unit == "%" { 100.0 } else { 1.0 };
    Some((if bracketed || minus || inner_minus { -size } else { size }, unit))
}

/// Whether a cell is a number under either decimal mark.
pub(crate) fn either(cell: &str) -> Option<(f64, &str)> {
    written(cell, Decimal::Point).or_else(|| written(cell, Decimal::Comma))
}

fn in_brackets(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix('(')?.strip_suffix(')')
}

fn signed<'a>(negative: Option<&'a str>, otherwise: &'a str) -> (bool, &'a str) {
    (negative.is_some(), negative.unwrap_or(otherwise))
}

fn is_unit(text: &str) -> bool {
    let belongs = |c: char| c.is_alphanumeric() || CURRENCIES.contains(&c) || "%‰°℃℉".contains(c);
    text.len() <= LONGEST_UNIT && text.starts_with(belongs) && text.chars().all(|c| belongs(c) || c == '/')
}

/// An unsigned number whose whole part may be in groups: of three, or of two before the last as in India.
fn ungrouped(digits: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { (b'.', ',') } else { (b',', '.') };
    let (whole, rest) = digits.split_at(digits.bytes().position(|b| b == mark).unwrap_or(digits.len()));
    let (mut clean, mut length) = ([0; 80], 0);
    let mut push = |bytes: &[u8]| {
        clean.get_mut(length..length + bytes.len())?.copy_from_slice(bytes);
        length += bytes.len();
        Some(())
    };
    let mut groups = whole.split(|c| c == other || SPACERS.contains(&c)).enumerate().peekable();
    while let Some((number, group)) = groups.next() {
        let fits = match (number, groups.peek()) {
            (0, None) => !group.starts_with(|c: char| !c.is_ascii_digit()),
            (0, Some(_)) => group.len() <= 3 && group.starts_with(|c| matches!(c, '1'..='9')),
            (_, None) => group.len() == 3,
            _ => matches!(group.len(), 2 | 3),
        };
        fits.then(|| push(group.as_bytes()))??;
    }
    if !rest.is_empty() {
        push(b".").and(push(&rest.as_bytes()[1..]))?;
    }
    fast_float2::parse(&clean[..length]).ok()
}

/// A time of day or a duration, as text that [`written`] reads.
pub(crate) fn clock_text(seconds: f64) -> String {
    let micros = (seconds * 1e6).round() as i64;
    let (days, rest) = (micros.div_euclid(86_400_000_000), micros.rem_euclid(86_400_000_000));
    let time = format!(
        "{:02}:{:02}:{:02}.{:06}",
        rest / 3_600_000_000,
        rest / 60_000_000 % 60,
        rest / 1_000_000 % 60,
        rest % 1_000_000
    );
    let time = time.trim_end_matches('0').trim_end_matches('.');
    if days == 0 { time.into() } else { format!("{days} days {time}") }
}
