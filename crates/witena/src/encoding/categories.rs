//! Categories, in a few numbers however many levels there are.
//!
//! A level's first coordinate is its effect on the target, so that like levels share what they teach. Its second
//! parts it from the levels of like effect, so that a kernel can tell them apart. Where levels have few rows each,
//! their effects may also be taken out of the target beforehand, as an offset.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use witena_core::features::effects::{Effects, Factor};

use super::{Addition, UNSEEN};

/// With fewer rows, a level's effect would give its rows' own targets away.
const LEAST_ROWS_FOR_EFFECT: f64 = 10.0;

/// Up to this many levels, a kernel learns every effect by itself.
const FEW_LEVELS: usize = 12;

/// So it does if the average level has this many rows.
const MANY_ROWS: f64 = 200.0;

/// Multiples of this, less their whole parts, keep neighbours far apart.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// A column's levels, and what each stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Categories {
    levels: Vec<String>,
    /// Level after level.
    coordinates: Vec<f64>,
    /// Each level's effect and that effect's variance, or nothing if there is no offset.
    offsets: Vec<(f64, f64)>,
    /// The variance of the effect of a level that is new.
    pub(super) variance: f64,
}

impl Categories {
    /// Levels, which are sorted, at their own places: the whole encoding for two.
    pub(super) fn new(levels: Vec<String>) -> Self {
        Self {
            coordinates: (0..levels.len() as u32).map(f64::from).collect(),
            levels,
            offsets: Vec::new(),
            variance: 0.0,
        }
    }

    /// The levels seen in training, sorted. If there were gaps, they are a first level with an empty name.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    pub(super) fn width(&self) -> usize {
        self.coordinates.len() / self.levels.len().max(1)
    }

    /// A number that puts levels in the order of their effects.
    pub(super) fn rank(&self, level: usize) -> f64 {
        self.offsets.get(level).map_or(self.coordinates[level * self.width()], |offset| offset.0)
    }

    pub(crate) fn has_offsets(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// The raw number of each of a query's levels. One that training did not have may be one of its levels in another
    /// case, or 0 or 1 for false or true.
    pub(super) fn raws(&self, names: &[String]) -> Vec<f64> {
        let find = |name: &str| self.levels.binary_search_by(|level| level.as_str().cmp(name)).ok();
        let folded = LazyCell::new(|| {
            let mut places = HashMap::new();
            for (place, level) in self.levels.iter().enumerate() {
                places.entry(level.to_uppercase()).and_modify(|only| *only = None).or_insert(Some(place));
            }
            places
        });
        let alike = |name: &str| match name {
            "0" => find("false"),
            "1" => find("true"),
            _ => *folded.get(&name.to_uppercase())?,
        };
        let raw = |name: &String| find(name).or_else(|| alike(name)).map_or(UNSEEN, |place| place as f64);
        names.iter().map(|name| if name.is_empty() { f64::NAN } else { raw(name) }).collect()
    }

    /// Learns from an additive fit with this `noise`. Only the default model can use a `second` coordinate.
    pub(super) fn learn(&mut self, factor: &Factor, effects: &Effects, noise: f64, second: bool) {
        let (count, rows) = (self.levels.len(), factor.codes.len() as f64);
        let thin = count > FEW_LEVELS && rows < MANY_ROWS * count as f64;
        self.variance = noise / effects.prior_rows;
        if thin {
            self.set_offsets(factor, effects, noise);
        }
        // Even where the evidence sees no effect, levels must not all fall on one point.
        let prior_rows = effects.prior_rows.min(LEAST_ROWS_FOR_EFFECT);
        let effect = |(sum, &rows): (&f64, &f64)| {
            if count <= FEW_LEVELS || rows >= LEAST_ROWS_FOR_EFFECT { sum / (rows + prior_rows) } else { 0.0 }
        };
        let mut first: Vec<f64> = effects.sums.iter().zip(&factor.counts).map(effect).collect();
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| first[a].total_cmp(&first[b]));
        let mut apart = vec![0.0; count];
        (0..).zip(&order).for_each(|(rank, &level)| apart[level] = (f64::from(rank) * GOLDEN).fract());

        let range = first[order[count - 1]] - first[order[0]];
        first.iter_mut().for_each(|effect| *effect /= range);
        self.coordinates = match (range > 1e-9 * noise.sqrt(), second) {
            (false, _) => apart,
            (true, false) => first,
            (true, true) => first.into_iter().zip(apart).flat_map(<[f64; 2]>::from).collect(),
        };
    }

    pub(super) fn set_offsets(&mut self, factor: &Factor, effects: &Effects, noise: f64) {
        self.variance = noise / effects.prior_rows;
        let levels = effects.values.iter().zip(&factor.counts).filter(|_| self.variance > 0.0);
        self.offsets = levels.map(|(&effect, rows)| (effect, noise / (rows + effects.prior_rows))).collect();
    }

    pub(super) fn drop_offsets(&mut self) {
        self.offsets.clear();
    }

    /// How many of many levels have their own effect as a coordinate.
    pub(super) fn levels_with_own_effect(factor: &Factor) -> usize {
        factor.counts.iter().filter(|&&rows| rows >= LEAST_ROWS_FOR_EFFECT).count()
    }

    #[inline]
    pub(super) fn encode(&self, level: usize, features: &mut Vec<f64>, addition: &mut Addition) {
        let level = level.min(self.levels.len() - 1);
        features.extend(&self.coordinates[level * self.width()..][..self.width()]);
        let (effect, variance) = self.offsets.get(level).unwrap_or(&(0.0, 0.0));
        (addition.offset, addition.doubt) = (addition.offset + effect, addition.doubt + variance);
    }

    pub(super) fn is_valid(&self) -> bool {
        let count = self.levels.len();
        count >= 2
            && self.levels.is_sorted()
            && [count, 2 * count].contains(&self.coordinates.len())
            && [0, count].contains(&self.offsets.len())
            && self.offsets.iter().all(|offset| offset.1 >= 0.0)
    }
}

impl fmt::Display for Categories {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 4;
        let named: Vec<_> = self.levels.iter().filter(|level| !level.is_empty()).collect();
        let shown: Vec<_> = named.iter().take(SHOWN).map(|level| witena_table::excerpt(level)).collect();
        let (plural, more) =
            (if named.len() == 1 { "" } else { "s" }, if named.len() > SHOWN { ", …" } else { "" });
        write!(f, "category of {} level{plural} ({}{more})", named.len(), shown.join(", "))
    }
}
