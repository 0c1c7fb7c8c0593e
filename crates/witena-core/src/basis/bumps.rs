//! Where the bumps stand, and their values.

use faer::MatMut;
use serde::{Deserialize, Serialize};

use crate::Rows;
use crate::kernel::{Family, Kernel, Leaf, Points};
use crate::numerics::outside;

/// −2 ln 1e-16: beyond this many squared widths, a bump is below 1e-16 and is left out of a fit.
const REACH_SQUARED: f64 = 73.682_722_975_809_47;

/// The lowest and highest value of each input, which become 0 and 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Domain(pub Vec<(f64, f64)>);

impl Domain {
    /// The range of each input of `rows`. That of a constant input is made 1 long.
    pub fn of(rows: &Rows) -> Self {
        Self(
            rows.bounds()
                .into_iter()
                .map(|(low, high)| (low, if high > low { high } else { low + low.abs().max(1.0) }))
                .collect(),
        )
    }

    /// `inputs` in the unit domain.
    pub fn to_unit(&self, inputs: &[f64]) -> impl Iterator<Item = f64> {
        inputs.iter().zip(&self.0).map(|(x, (low, high))| (x - low) / (high - low))
    }

    /// A point of the unit domain in the inputs' own units.
    pub fn from_unit(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        point.iter().zip(&self.0).map(|(u, (low, high))| low + u * (high - low))
    }
}

/// How many centres a grid has along one input. The 1e-10 keeps the last one when 1/width is whole.
pub(super) fn grid_count(width: f64) -> f64 {
    (((1.0 + 2.0 * width) + 2.0 * width) / width + 1e-10).floor() + 1.0
}

/// The centres along one input: a width apart, from two widths below 0 to at most two above 1.
fn grid_centres(width: f64) -> Vec<f64> {
    (0..grid_count(width) as usize)
        .map(|j| (-2.0 * width + j as f64 * width).min(1.0 + 2.0 * width))
        .collect()
}

/// A bump is this kernel between a point and its centre.
fn bump(dims: usize, width: f64) -> Kernel {
    Kernel::sum(vec![Leaf {
        family: Family::Se,
        columns: (0..dims).collect(),
        variance: 1.0,
        length_scales: vec![width],
        shape: 1.0,
    }])
}

/// Points of the unit domain, laid out for bumps of any width.
pub(super) struct Places(Points);

impl Places {
    pub fn new<'a>(dims: usize, count: usize, point: impl Fn(usize) -> &'a [f64]) -> Self {
        Self(Points::new(&bump(dims, 1.0), vec![0.5; dims], count, point))
    }
}

/// Bumps of one width.
#[derive(Debug, Clone)]
pub struct Bumps {
    dims: usize,
    width: f64,
    centres: Vec<f64>,
    kernel: Kernel,
}

impl Bumps {
    /// Bumps at `centres`, which holds one centre after another.
    pub(super) fn new(dims: usize, width: f64, centres: Vec<f64>) -> Self {
        Self { dims, width, centres, kernel: bump(dims, width) }
    }

    /// Bumps on a grid, whose last input changes fastest.
    pub(super) fn grid(dims: usize, width: f64) -> Self {
        let along = grid_centres(width);
        let coordinate =
            |at: usize| along[at / dims / along.len().pow((dims - 1 - at % dims) as u32) % along.len()];
        Self::new(dims, width, (0..dims * along.len().pow(dims as u32)).map(coordinate).collect())
    }

    /// One centre after another, in the unit domain.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    pub(super) fn width(&self) -> f64 {
        self.width
    }

    pub(super) fn len(&self) -> usize {
        self.centres.len() / self.dims.max(1)
    }

    /// The bumps that reach 1e-16 somewhere within `bounds`.
    pub(super) fn reaching(&self, bounds: &[(f64, f64)]) -> Vec<usize> {
        let squared_distance = |bump: usize| {
            self.centre(bump)
                .iter()
                .zip(bounds)
                .map(|(c, (low, high))| outside(*c, *low, *high).powi(2))
                .sum::<f64>()
        };
        (0..self.len())
            .filter(|&bump| squared_distance(bump) <= REACH_SQUARED * self.width * self.width)
            .collect()
    }

    /// Writes a column of ones to `design`, and then a column for each of the `chosen` bumps.
    pub(super) fn fill(&self, places: &Places, chosen: &[usize], mut design: MatMut<'_, f64>) {
        let centres = Places::new(self.dims, chosen.len(), |k| self.centre(chosen[k]));
        design.as_mut().col_mut(0).fill(1.0);
        let [points, centres] = [places, &centres].map(|places| places.0.stretched(self.width));
        self.kernel.fill(&points, &centres, design.subcols_mut(1, chosen.len()));
    }

    fn centre(&self, bump: usize) -> &[f64] {
        &self.centres[bump * self.dims..][..self.dims]
    }
}
