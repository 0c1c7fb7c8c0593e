//! Numbers for people to read.

/// As in `1,024 rows`.
pub fn count(number: usize, noun: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if number == 1 { "" } else { "s" })
}

/// Four significant digits.
pub fn number(value: f64) -> String {
    match value.abs().log10().floor() {
        _ if value == 0.0 => "0".into(),
        magnitude @ -4.0..6.0 => format!("{value:.*}", (3.0 - magnitude).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// A setting as it might be typed: no more than four digits, and no zeros to pad it.
pub fn short(value: f64) -> String {
    format!("{:?}", format!("{value:.3e}").parse().unwrap_or(value)).trim_end_matches(".0").into()
}

/// A number with as many digits as it takes to show a difference of `resolution`, and no more.
pub(crate) fn to_within(value: f64, resolution: f64) -> String {
    let last = resolution.abs().max(f64::MIN_POSITIVE).log10().floor();
    match value.abs().log10().floor() {
        first if first < last - 1.0 => "0".into(),
        first @ -5.0..10.0 => format!("{value:.*}", (-last).clamp(0.0, 15.0 - first) as usize),
        first => format!("{value:.*e}", (first - last).clamp(0.0, 15.0) as usize),
    }
}

/// A share as a percentage, with more digits near the ends so that it reaches neither too soon.
pub(crate) fn percent(share: f64) -> String {
    let decimals = match share.min(1.0 - share) {
        margin if margin <= 0.0 || margin >= 0.01 => 0,
        0.001.. => 1,
        0.0001.. => 2,
        _ => return if share < 0.5 { "under 0.01%" } else { "over 99.99%" }.into(),
    };
    format!("{:.decimals$}%", 100.0 * share)
}

/// An input's share of the importance.
pub(crate) fn importance(share: f64) -> String {
    if share < 0.001 { "under 0.1%".into() } else { percent(share) }
}

/// At most `length` characters of a name.
pub(crate) fn clipped(text: &str, length: usize) -> String {
    if text.chars().count() <= length {
        text.into()
    } else {
        text.chars().take(length - 1).chain(['…']).collect()
    }
}

/// A column's name with its unit.
pub(crate) fn titled(name: &str, unit: &str) -> String {
    if unit.is_empty() { clipped(name, 44) } else { format!("{} ({})", clipped(name, 36), clipped(unit, 12)) }
}
