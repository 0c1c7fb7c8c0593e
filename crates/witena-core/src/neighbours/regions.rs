//! Space cut into regions that hold about as many rows each, and do not overlap.

use serde::{Deserialize, Serialize};

use crate::{Rows, Spread};

/// A k-d tree of regions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Regions {
    /// The region of this number. Neighbouring regions have numbers close together.
    One(usize),
    /// Points that are below a value in one input, and the others.
    Cut(usize, f64, Box<[Regions; 2]>),
}

impl Regions {
    /// At most `count` regions that share a `sample` of the rows evenly, and are compact under `metric`.
    pub fn new(sample: &Rows, metric: &[f64], count: usize) -> Self {
        Self::cut(&mut sample.points(), metric, 0..count.max(1))
    }

    fn cut(points: &mut [&[f64]], metric: &[f64], numbers: std::ops::Range<usize>) -> Self {
        let (len, half) = (points.len(), numbers.len() / 2);
        if half == 0 || len < 2 {
            return Self::One(numbers.start);
        }
        let wanted = (len * half / numbers.len()).max(1);
        // Ties cannot be parted, so an input of few values may not give an even cut. The widest that does is taken.
        let try_input = |input: usize| {
            let mut values: Vec<f64> = points.iter().map(|point| point[input]).collect();
            values.sort_unstable_by(f64::total_cmp);
            let (value, width) = (values[wanted], metric[input] * Spread::of(values.iter().copied()).sd);
            let next = values.get(values.partition_point(|&x| x <= value)).copied();
            let cuts = [Some(value), next]
                .into_iter()
                .flatten()
                .map(|value| (values.partition_point(|&x| x < value), value));
            let (below, value) = cuts.filter(|cut| cut.0 > 0).min_by_key(|cut| cut.0.abs_diff(wanted))?;
            Some((10 * below.abs_diff(wanted) / len, width, input, value, below))
        };
        let best =
            (0..metric.len()).filter_map(try_input).min_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let Some((_, _, input, value, below)) = best else { return Self::One(numbers.start) };
        points.sort_by(|a, b| a[input].total_cmp(&b[input]));
        let middle = numbers.start + ((numbers.len() * below + len / 2) / len).clamp(1, numbers.len() - 1);
        let (left, right) = points.split_at_mut(below);
        Self::Cut(
            input,
            value,
            Box::new([
                Self::cut(left, metric, numbers.start..middle),
                Self::cut(right, metric, middle..numbers.end),
            ]),
        )
    }

    /// The number of the region that holds `point`.
    pub fn of(&self, point: &[f64]) -> usize {
        match self {
            Self::One(number) => *number,
            Self::Cut(input, value, sides) => sides[usize::from(point[*input] >= *value)].of(point),
        }
    }
}
