//! How a row's features move with its raw numbers.

use super::{Encoder, Form};

/// The derivative of one feature in one input.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Link {
    pub feature: usize,
    pub input: usize,
    pub slope: f64,
}

impl Encoder<'_> {
    /// The derivatives of the features of `raw`, which is the `given` row with any likely values put in its gaps.
    pub(super) fn links(self, given: &[f64], raw: &[f64]) -> Vec<Link> {
        let (mut links, mut first) = (Vec::with_capacity(raw.len()), 0);
        let mut link = |d: usize, first: usize, slopes: &[f64]| {
            let own = !given[d].is_nan();
            let cause = if own {
                Some((d, 1.0))
            } else {
                self.0[d].encoding.gaps.follows(given, self.filled(raw, d))
            };
            if let Some((input, factor)) = cause {
                links.extend((first..).zip(slopes).map(|(feature, slope)| Link {
                    feature,
                    input,
                    slope: factor * slope,
                }));
            }
            slopes.len()
        };
        for (d, input) in self.0.iter().enumerate() {
            let x = self.filled(raw, d);
            let width = match &input.encoding.form {
                Form::Number(warp) => link(d, first, &[warp.map_or(1.0, |warp| warp.slope(x))]),
                Form::Time(cycles) => link(
                    d,
                    first,
                    &[1.0]
                        .into_iter()
                        .chain(cycles.iter().flat_map(|cycle| cycle.slopes(x)))
                        .collect::<Vec<_>>(),
                ),
                Form::Category(categories) => categories.width(),
                Form::Latitude(longitude, sphere) => {
                    let [north, east] = sphere.slopes(x, self.filled(raw, *longitude));
                    link(*longitude, first, &east);
                    link(d, first, &north)
                }
                Form::Longitude => 0,
            };
            first += width + usize::from(input.encoding.gaps.flagged);
        }
        links
    }
}
