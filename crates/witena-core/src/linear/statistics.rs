//! What a linear model needs to know of its rows.

use faer::{Mat, MatMut, MatRef};

use crate::numerics::dense::{add_gram, lower_product, product, triangle};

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
const ROOT_SLACK: usize = 2;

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

    /// The lower triangle of AᵀA, if that is its form.
    pub fn into_sums(self) -> Mat<f64> {
        self.matrix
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

    /// Takes in a prior on one weight. It acts as one more row, but does not count as one.
    pub fn add_prior(&mut self, feature: usize, mean: f64, sd: f64) {
        self.add_block(faer::mat![[1.0 / sd, mean / sd]].as_mut(), &[feature, self.features()]);
        self.rows -= 1;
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

    /// The statistics of all `parts`, of which there must be some.
    pub fn total(mut parts: Vec<Self>) -> Self {
        let mut all = parts.remove(0);
        parts.iter().for_each(|part| all.add(part));
        all.finish()
    }

    /// The same statistics as a square matrix.
    pub fn finish(mut self) -> Self {
        if self.form == Form::Root {
            self.matrix = triangle(self.matrix.as_mut());
            self.matrix.resize_with(self.matrix.ncols(), self.matrix.ncols(), |_, _| 0.0);
        }
        self
    }

    /// |y − Φw|² for each column w of `weights`.
    pub fn squared_errors(&self, weights: MatRef<'_, f64>) -> Vec<f64> {
        let mut signed = weights.to_owned();
        signed.resize_with(weights.nrows() + 1, weights.ncols(), |_, _| -1.0);
        if self.form == Form::Root {
            return product(self.matrix.as_ref(), signed.as_ref())
                .col_iter()
                .map(|errors| errors.squared_norm_l2())
                .collect();
        }
        let (pushed, diagonal) =
            (lower_product(self.matrix.as_ref(), signed.as_ref()), self.matrix.diagonal().column_vector());
        let term =
            |w: usize, a: usize| signed[(a, w)] * (2.0 * pushed[(a, w)] - diagonal[a] * signed[(a, w)]);
        (0..weights.ncols()).map(|w| (0..signed.nrows()).map(|a| term(w, a)).sum::<f64>().max(0.0)).collect()
    }

    fn append(&mut self, rows: &Mat<f64>, columns: impl Iterator<Item = usize>) {
        let (first, width) = self.matrix.shape();
        self.matrix.reserve((ROOT_SLACK + 1) * width, width);
        self.matrix.resize_with(first + rows.nrows(), width, |_, _| 0.0);
        columns
            .zip(rows.col_iter())
            .for_each(|(column, values)| self.matrix.get_mut(first.., column).copy_from(values));
        if self.matrix.nrows() >= ROOT_SLACK * width {
            self.matrix = triangle(self.matrix.as_mut());
        }
    }
}
