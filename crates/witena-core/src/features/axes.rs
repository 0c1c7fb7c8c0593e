//! New axes for the inputs: z = (x − centre) F. On them, a length-scale for each axis does the work of a full metric.

use faer::{Mat, MatRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Rows;
use crate::kernel::{Kernel, Leaf};
use crate::numerics::dense::product;

/// An invertible linear map of the inputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Axes {
    centre: Vec<f64>,
    /// F and its inverse, row after row.
    forward: Vec<f64>,
    backward: Vec<f64>,
}

fn flat(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

/// Adds `vector` times a square `matrix` to `sums`, by the same operations whatever else is being mapped.
fn add_product(vector: impl Iterator<Item = f64>, matrix: &[f64], sums: &mut [f64]) {
    for (x, row) in vector.zip(matrix.chunks_exact(sums.len().max(1))) {
        sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += x * entry);
    }
}

impl Axes {
    pub(crate) fn new(centre: Vec<f64>, forward: &Mat<f64>, backward: &Mat<f64>) -> Self {
        Self { centre, forward: flat(forward), backward: flat(backward) }
    }

    /// These, and then `next`.
    pub(crate) fn then(&self, next: &Self) -> Self {
        let square = |values| MatRef::from_row_major_slice(values, self.centre.len(), self.centre.len());
        Self::new(
            self.undo(&next.centre),
            &product(square(&self.forward), square(&next.forward)),
            &product(square(&next.backward), square(&self.backward)),
        )
    }

    /// Moves a `point` onto the new axes.
    pub fn apply(&self, point: &mut [f64]) {
        let offsets: Vec<f64> = point.iter().zip(&self.centre).map(|(x, centre)| x - centre).collect();
        point.fill(0.0);
        add_product(offsets.into_iter(), &self.forward, point);
    }

    /// The inputs that are at `point` on the new axes.
    pub fn undo(&self, point: &[f64]) -> Vec<f64> {
        let mut offsets = vec![0.0; point.len()];
        add_product(point.iter().copied(), &self.backward, &mut offsets);
        offsets.iter().zip(&self.centre).map(|(offset, centre)| offset + centre).collect()
    }

    /// How far a point moves along each new axis for a unit of one `input`.
    pub fn slopes(&self, input: usize) -> &[f64] {
        &self.forward[input * self.centre.len()..][..self.centre.len()]
    }

    /// The sum of leaves that agrees with a `kernel` on these axes wherever two points differ in one input alone.
    pub fn along_inputs(&self, kernel: &Kernel) -> Kernel {
        let along = |leaf: &Leaf, input: usize| {
            let steps =
                self.slopes(input).iter().enumerate().map(|(axis, slope)| slope / leaf.length_scale(axis));
            steps.map(|step| step * step).sum::<f64>().sqrt().recip()
        };
        let unmixed = |leaf: &Leaf| Leaf {
            length_scales: (0..self.centre.len()).map(|input| along(leaf, input)).collect(),
            ..leaf.clone()
        };
        Kernel::sum(kernel.leaves().iter().map(unmixed).collect())
    }

    pub(crate) fn apply_to(&self, rows: &mut Rows) {
        rows.points_mut().with_min_len(1024).for_each(|point| self.apply(point));
    }

    /// Moves `rows` back from the new axes.
    pub fn undo_in(&self, rows: &mut Rows) {
        rows.points_mut().with_min_len(1024).for_each(|point| point.copy_from_slice(&self.undo(point)));
    }

    /// Whether the numbers are ones that fitting to `dims` inputs could have given.
    pub fn is_valid(&self, dims: usize) -> bool {
        self.centre.len() == dims
            && [&self.forward, &self.backward].iter().all(|matrix| matrix.len() == dims * dims)
    }
}
