//! An axis: where values fall along it, and its ticks.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use crate::format::to_within;

const DAY: f64 = 86_400.0;

/// A logarithmic axis is worth having when its ends are this many times apart.
const LOG_FROM: f64 = 20.0;

/// How values are spaced and written.
#[derive(Debug, Clone, PartialEq)]
pub enum Scale {
    Linear,
    /// Logarithmic, if the values allow it and span enough.
    Log,
    /// Shares, written as percentages.
    Share,
    /// Days since 1970.
    Time,
    /// A name at 0, at 1, and so on.
    Names(Vec<String>),
}

#[derive(Debug, Clone)]
pub struct Axis {
    pub title: String,
    scale: Scale,
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// An axis that just holds `values`.
    pub fn tight(title: impl Into<String>, scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let ends = values
            .into_iter()
            .filter(|x| x.is_finite())
            .map(|x| (x, x))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let scale =
            if scale == Scale::Log && !(low > 0.0 && high > LOG_FROM * low) { Scale::Linear } else { scale };
        let room = if high - low > 1e-13 * low.abs() {
            0.0
        } else if low == 0.0 {
            1.0
        } else {
            0.01 * low.abs()
        };
        Self { title: title.into(), scale, low: low - room, high: high + room }
    }

    /// The same, with a margin.
    pub fn around(title: impl Into<String>, scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let axis = Self::tight(title, scale, values);
        Self { low: axis.at(-0.04), high: axis.at(1.04), ..axis }
    }

    pub fn of_names(title: impl Into<String>, names: Vec<String>) -> Self {
        Self {
            title: title.into(),
            low: -0.5,
            high: names.len().max(1) as f64 - 0.5,
            scale: Scale::Names(names),
        }
    }

    pub fn has_names(&self) -> bool {
        matches!(self.scale, Scale::Names(_))
    }

    /// The same kind of axis around other `values`.
    pub fn fitted_to(&self, values: impl IntoIterator<Item = f64>) -> Self {
        Self::around(&self.title, self.scale.clone(), values)
    }

    /// The same with another title.
    pub fn titled(&self, title: String) -> Self {
        Self { title, ..self.clone() }
    }

    /// How far along `value` lies. Anything beyond an end is at that end.
    pub fn share(&self, value: f64) -> f64 {
        let value = value.max(self.low).min(self.high);
        match self.scale {
            Scale::Log => (value / self.low).ln() / (self.high / self.low).ln(),
            _ => (value - self.low) / (self.high - self.low),
        }
    }

    /// The value that lies this `share` of the way along.
    pub fn at(&self, share: f64) -> f64 {
        match self.scale {
            Scale::Log => self.low * (self.high / self.low).powf(share),
            _ => self.low + share * (self.high - self.low),
        }
    }

    /// At most about `most` round values, each with its label.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let (most, step) = (most.max(2), round_step((self.high - self.low) / most.max(2) as f64));
        let ticks: Vec<(f64, String)> = match &self.scale {
            Scale::Names(names) => (0..)
                .map(f64::from)
                .zip(names.iter().cloned())
                .step_by(names.len().div_ceil(most).max(1))
                .collect(),
            Scale::Share => {
                self.multiples(step).map(|x| (x, to_within(100.0 * x, 100.0 * step) + "%")).collect()
            }
            Scale::Log => {
                let decades = (self.high / self.low).log10();
                let within: &[f64] = match most as f64 / decades {
                    3.0.. => &[1.0, 2.0, 5.0],
                    1.5.. => &[1.0, 3.0],
                    _ => &[1.0],
                };
                let powers = (self.low.log10().floor() as i32..=self.high.log10() as i32)
                    .step_by((decades / most as f64).ceil().max(1.0) as usize);
                powers
                    .flat_map(|power| within.iter().map(move |digit| digit * 10f64.powi(power)))
                    .map(|x| (x, to_within(x, 1.01 * x)))
                    .collect()
            }
            Scale::Time if clock(self.low).and(clock(self.high)).is_some() => {
                self.times((self.high - self.low) / most as f64)
            }
            _ => self.multiples(step).map(|x| (x, to_within(x, 1.01 * step))).collect(),
        };
        ticks.into_iter().filter(|tick| (self.low..=self.high).contains(&tick.0)).collect()
    }

    pub fn multiples(&self, step: f64) -> impl Iterator<Item = f64> {
        let first = (self.low / step).ceil();
        (0..400).map(move |k| (first + f64::from(k)) * step).take_while(|&x| x <= self.high)
    }

    /// Ticks at least `apart` days apart, on round clock times, days, months or years.
    fn times(&self, apart: f64) -> Vec<(f64, String)> {
        const SECONDS: [f64; 14] = [
            1.0,
            5.0,
            15.0,
            60.0,
            300.0,
            900.0,
            3600.0,
            10_800.0,
            21_600.0,
            43_200.0,
            DAY,
            2.0 * DAY,
            7.0 * DAY,
            14.0 * DAY,
        ];
        let label = |days: f64, form: &str| Some((days, clock(days)?.strftime(form).to_string()));
        if let Some(step) = SECONDS.into_iter().find(|&step| step >= apart * DAY) {
            let form = match step {
                ..60.0 => "%H:%M:%S",
                ..10_800.0 => "%H:%M",
                ..DAY => "%-d %b %H:%M",
                _ => "%-d %b %y",
            };
            return self.multiples(step / DAY).filter_map(|days| label(days, form)).collect();
        }
        let months = [1, 2, 3, 4, 6].into_iter().find(|&months| 30.4 * f64::from(months) >= apart);
        let months = months.unwrap_or(12 * round_step(apart / 365.25).max(1.0) as i32);
        let first = clock(self.low).map_or(0, |time| 12 * i32::from(time.year())) / months * months;
        let start = |month: i32| {
            let date =
                Date::new(i16::try_from(month.div_euclid(12)).ok()?, month.rem_euclid(12) as i8 + 1, 1)
                    .ok()?;
            Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64() / DAY)
        };
        let days = (0..).map_while(|k| start(first + k * months)).take_while(|&days| days <= self.high);
        days.filter_map(|days| label(days, if months < 12 { "%b %Y" } else { "%Y" })).collect()
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least).unwrap_or(10.0)
}

/// The date and time that is this many `days` after the start of 1970.
pub fn clock(days: f64) -> Option<DateTime> {
    Timestamp::from_second((days * DAY).round() as i64).ok().map(|instant| Offset::UTC.to_datetime(instant))
}
