//! What a linear model needs to know of its rows.

use faer::{ColRef, Mat, MatMut};

use crate::numerics::dense::{add_gram, apply, triangle};

/// How the products of the columns A = [Φ y] are held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// As the lower triangle of AᵀA: quick, but it squares the condition number.
    Sums,
    /// As an R with RᵀR = AᵀA, from QR decompositions.
    Root,
}

/// The products of the features and the target over some rows, under noise of variance 1.
#[derive(Debug, Clone)]
pub(crate) struct Statistics {
    pub(super) form: Form,
    pub(super) matrix: Mat<f64>,
    pub rows: usize,
    /// ln det of the noise's covariance, if the rows were whitened by one.
    pub noise_log_determinant: f64,
}

/// A root gathers this many rows per column before they are reduced to a triangle again.
const ROOT_SLACK: usize = 3;

impl Statistics {
    /// The statistics of no rows.
    pub fn new(form: Form, features: usize) -> Self {
        let width = features + 1;
        let matrix = Mat::zeros(if form == Form::Sums { width } else { 0 }, width);
        Self { form, matrix, rows: 0, noise_log_determinant: 0.0 }
    }

    /// From the lower triangle of AᵀN⁻¹A, for rows whose noise has the covariance N.
    pub fn from_sums(sums: Mat<f64>, rows: usize, noise_log_determinant: f64) -> Self {
        Self { form: Form::Sums, matrix: sums, rows, noise_log_determinant }
    }

    pub fn form(&self) -> Form {
        self.form
    }

    pub fn features(&self) -> usize {
        self.matrix.ncols() - 1
    }

    /// Takes in rows of A that are zero outside the rising `columns`, and uses `block` up.
    pub fn add_block(&mut self, block: MatMut<'_, f64>, columns: &[usize]) {
        self.rows += block.nrows();
        if self.form == Form::Root {
            return self.append(&triangle(block), columns.iter().copied());
        }
        let mut sums = Mat::zeros(columns.len(), columns.len());
        add_gram(sums.as_mut(), block.as_ref(), 1.0);
        for (b, &column) in columns.iter().enumerate() {
            let target = self.matrix.col_as_slice_mut(column);
            columns[b..].iter().zip(&sums.col_as_slice(b)[b..]).for_each(|(&row, sum)| target[row] += sum);
        }
    }

    /// Takes in other rows, held in the same form.
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.noise_log_determinant += other.noise_log_determinant;
        match self.form {
            Form::Sums => self.matrix += &other.matrix,
            Form::Root => self.append(&other.matrix, 0..other.matrix.ncols()),
        }
    }

    /// The same statistics as a square matrix.
    pub fn finish(mut self) -> Self {
        if self.form == Form::Root {
            self.matrix = triangle(self.matrix.as_mut());
            self.matrix.resize_with(self.matrix.ncols(), self.matrix.ncols(), |_, _| 0.0);
        }
        self
    }

    /// |y − Φw|².
    pub fn squared_error(&self, weights: ColRef<'_, f64>) -> f64 {
        let signed: Vec<f64> = weights.iter().copied().chain([-1.0]).collect();
        if self.form == Form::Root {
            return apply(self.matrix.as_ref(), ColRef::from_slice(&signed)).squared_norm_l2();
        }
        let term = |a: usize| {
            let column = self.matrix.col(a);
            signed[a]
                * (2.0 * (column.get(a..).transpose() * ColRef::from_slice(&signed[a..]))
                    - column[a] * signed[a])
        };
        (0..signed.len()).map(term).sum::<f64>().max(0.0)
    }

    fn append(&mut self, rows: &Mat<f64>, columns: impl Iterator<Item = usize>) {
        let (first, width) = self.matrix.shape();
        if first + rows.nrows() > ROOT_SLACK * width {
            self.matrix = triangle(self.matrix.as_mut());
        }
        let first = self.matrix.nrows();
        self.matrix.reserve(ROOT_SLACK * width, width);
        self.matrix.resize_with(first + rows.nrows(), width, |_, _| 0.0);
        columns
            .zip(rows.col_iter())
            .for_each(|(column, values)| self.matrix.get_mut(first.., column).copy_from(values));
    }
}
