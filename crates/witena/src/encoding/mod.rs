//! From a table's columns to the numbers that a model sees.
//!
//! Each cell first becomes one *raw* number: a number as it is, a time as days since 1970, a category as the place of
//! its level, and a gap as NaN. A raw row then becomes *features*, on which kernels and bumps act. Large categories
//! also add an *offset* to the prediction, and gaps and rare levels add *doubt* to its variance.

mod added;
mod categories;
mod gaps;
pub(crate) mod learn;
pub(crate) mod links;
mod names;
pub(crate) mod queries;
pub(crate) mod survey;
pub(crate) mod training;

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use witena_core::features::cycle::Cycle;
use witena_core::features::{Axes, Sphere, Warp};
use witena_table::Spelling;

pub use categories::Categories;
pub(crate) use gaps::DRAWS;
use gaps::Gaps;
pub(crate) use names::places;

use crate::{Input, Spread};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The raw number of a level that training never saw.
const UNSEEN: f64 = -1.0;

/// How a model reads one column. It prints as a phrase.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    form: Form,
    spelling: Spelling,
    gaps: Gaps,
}

/// What a column is to a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// A number, with a warp if it is skewed.
    Number(Option<Warp>),
    /// Days since 1970, and the time within each of these cycles.
    Time(Vec<Cycle>),
    /// One of several levels.
    Category(Categories),
    /// A latitude in degrees, which makes a point on a sphere with the input at this position.
    Latitude(usize, Sphere),
    /// The longitude that a latitude names.
    Longitude,
}

impl Default for Form {
    fn default() -> Self {
        Self::Number(None)
    }
}

impl Form {
    pub(crate) fn categories(&self) -> Option<&Categories> {
        if let Self::Category(categories) = self { Some(categories) } else { None }
    }

    /// `number`, `time`, `category`, `latitude` or `longitude`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Number(_) => "number",
            Self::Time(_) => "time",
            Self::Category(_) => "category",
            Self::Latitude(..) => "latitude",
            Self::Longitude => "longitude",
        }
    }
}

impl Encoding {
    /// A plain number, of which only the spread is known.
    pub(crate) fn of_spread(spread: Spread) -> Self {
        Self { gaps: Gaps::gaussian(spread), ..Self::default() }
    }

    /// What the column is.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// How the column's numbers were written, unless it is a time or a category.
    pub fn number_spelling(&self) -> Option<&Spelling> {
        (!matches!(self.form, Form::Time(_) | Form::Category(_))).then_some(&self.spelling)
    }

    /// The training rows in which it was missing.
    pub fn missing_rows(&self) -> usize {
        self.gaps.rows
    }

    /// Whether the column is a number that the model sees as it is given.
    pub fn is_plain(&self) -> bool {
        self.form == Form::Number(None) && self.gaps.rows == 0
    }

    /// A low, a middling and a high raw number.
    pub(crate) fn usual(&self) -> [f64; 3] {
        self.gaps.usual()
    }

    /// What follows the column's name in the name of each of its features.
    fn suffixes(&self) -> Vec<String> {
        let named = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let mut suffixes: Vec<String> = match &self.form {
            Form::Number(_) => named(&[""]),
            Form::Time(cycles) => {
                let circles = cycles
                    .iter()
                    .flat_map(|cycle| ["cos", "sin"].map(|part| format!(".{}_{part}", cycle.name())));
                [String::new()].into_iter().chain(circles).collect()
            }
            Form::Category(categories) => (0..categories.width())
                .map(|k| if k == 0 { String::new() } else { format!(".{}", k + 1) })
                .collect(),
            Form::Latitude(..) => named(&[".east", ".north", ".down"]),
            Form::Longitude => Vec::new(),
        };
        suffixes.extend(self.gaps.flagged.then(|| ".missing".into()));
        suffixes
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.form {
            Form::Number(warp) => {
                write!(f, "number{}", if warp.is_some() { ", warped as it is skewed" } else { "" })
            }
            Form::Time(cycles) if cycles.is_empty() => write!(f, "date or time"),
            Form::Time(cycles) => {
                write!(
                    f,
                    "date or time, with cycles: {}",
                    cycles.iter().map(|cycle| cycle.name()).collect::<Vec<_>>().join(", ")
                )
            }
            Form::Category(categories) => categories.fmt(f),
            form => write!(f, "{}, on the sphere", form.name()),
        }?;
        let Spelling { decimal, unit, date_order, .. } = &self.spelling;
        let notes = [
            (!unit.is_empty()).then(|| format!("in {}", witena_table::excerpt(unit))),
            decimal.map(|mark| format!("decimal {mark:?}").to_lowercase()),
            date_order.map(|order| format!("written {order:?}").to_lowercase()),
            (self.gaps.rows > 0).then(|| format!("{} missing", self.gaps.rows)),
        ];
        notes.iter().flatten().try_for_each(|note| write!(f, "; {note}"))
    }
}

/// What a row adds to the model's answer for its features.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Addition {
    pub offset: f64,
    pub doubt: f64,
}

/// A model's inputs, as the way from raw rows to features.
#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a>(pub &'a [Input]);

impl Encoder<'_> {
    /// A name that is made from an input's gains underscores until it is no other's.
    pub fn feature_names(self) -> Vec<String> {
        let (mut taken, mut names): (HashSet<String>, _) =
            (self.0.iter().map(|input| input.name.clone()).collect(), Vec::new());
        for input in self.0 {
            for suffix in input.encoding.suffixes() {
                let name = names.push_mut(input.name.clone() + &suffix);
                while !suffix.is_empty() && !taken.insert(name.clone()) {
                    name.push('_');
                }
            }
        }
        names
    }

    /// Appends the features of `raw`.
    #[inline]
    pub fn encode(self, raw: &[f64], features: &mut Vec<f64>) -> Addition {
        let mut addition = Addition::default();
        for (d, Input { encoding: Encoding { form, gaps, .. }, .. }) in self.0.iter().enumerate() {
            let x = self.filled(raw, d);
            match form {
                Form::Number(warp) => features.push(warp.map_or(x, |warp| warp.at(x))),
                Form::Time(cycles) => {
                    features.extend([x].into_iter().chain(cycles.iter().flat_map(|cycle| cycle.point(x))))
                }
                Form::Category(categories) => categories.encode(x as usize, features, &mut addition),
                Form::Latitude(longitude, sphere) => {
                    features.extend(sphere.point(x, self.filled(raw, *longitude)))
                }
                Form::Longitude => {}
            }
            features.extend(gaps.flagged.then(|| f64::from(raw[d].is_nan())));
            addition.doubt += if raw[d].is_nan() { gaps.doubt } else { 0.0 };
        }
        addition
    }

    /// Input `d` of `raw`, or what stands in for it.
    #[inline]
    fn filled(self, raw: &[f64], d: usize) -> f64 {
        if raw[d].is_nan() { self.0[d].encoding.gaps.fill(raw) } else { raw[d] }
    }

    /// `function` of the features on any `axes`, plus the offset, at each of some raw rows.
    pub fn through(
        self,
        axes: Option<&Axes>,
        function: impl Fn(&[&[f64]]) -> witena_core::Result<Vec<f64>>,
        raws: &[&[f64]],
    ) -> witena_core::Result<Vec<f64>> {
        let encoded = queries::Encoded::of(self, axes, raws.iter().copied());
        Ok(function(&encoded.each())?
            .iter()
            .zip(&encoded.additions)
            .map(|(value, addition)| value + addition.offset)
            .collect())
    }

    /// Whether the numbers are ones that fitting could have given.
    pub fn is_valid(self) -> bool {
        self.0.iter().all(|Input { encoding: Encoding { form, gaps, .. }, .. }| {
            gaps.is_valid(self.0.len())
                && match form {
                    Form::Number(warp) => warp.iter().all(Warp::is_valid),
                    Form::Time(cycles) => cycles.len() <= 3,
                    Form::Category(categories) => categories.is_valid(),
                    Form::Latitude(longitude, _) => *longitude < self.0.len(),
                    Form::Longitude => true,
                }
        })
    }
}
