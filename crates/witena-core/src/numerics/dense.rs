//! faer's dense algebra on one thread. Its operators would use all threads, and round by their number.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::householder;
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch, recommended_block_size};
use faer::linalg::svd::{ComputeSvdVectors, svd, svd_scratch};
use faer::{Accum, Col, ColRef, Conj, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::{Error, Monitor, Result};

/// A B.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut product, Accum::Replace, a, b, 1.0, Par::Seq);
    product
}

/// A x.
pub fn apply(a: MatRef<'_, f64>, x: ColRef<'_, f64>) -> Col<f64> {
    product(a, x.as_mat()).col(0).to_owned()
}

/// Adds `factor` AᵀA to the lower triangle of `sum`.
pub fn add_gram(sum: MatMut<'_, f64>, a: MatRef<'_, f64>, factor: f64) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(sum, lower, Accum::Add, a.transpose(), full, a, full, factor, Par::Seq);
}

/// AᵀA, on all threads, in pieces of one size.
pub fn gram(a: MatRef<'_, f64>, monitor: &dyn Monitor) -> Result<Mat<f64>> {
    const COLUMNS: usize = 128;
    let mut gram = Mat::zeros(a.ncols(), a.ncols());
    gram.par_col_chunks_mut(COLUMNS).with_max_len(1).enumerate().try_for_each(|(piece, columns)| {
        let (first, width) = (piece * COLUMNS, columns.ncols());
        matmul(
            columns.get_mut(first.., ..),
            Accum::Replace,
            a.get(.., first..).transpose(),
            a.subcols(first, width),
            1.0,
            Par::Seq,
        );
        monitor.check()
    })?;
    for (i, j) in (0..a.ncols()).flat_map(|j| (0..j).map(move |i| (i, j))) {
        gram[(i, j)] = gram[(j, i)];
    }
    Ok(gram)
}

/// L B, for the lower triangle L of `lower`.
pub fn lower_product(lower: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let (mut product, full) = (Mat::zeros(b.nrows(), b.ncols()), BlockStructure::Rectangular);
    triangular::matmul(
        &mut product,
        full,
        Accum::Replace,
        lower,
        BlockStructure::TriangularLower,
        b,
        full,
        1.0,
        Par::Seq,
    );
    product
}

/// S B, for the symmetric S whose lower triangle `lower` has.
pub fn symmetric_product(lower: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let (mut product, full) = (lower_product(lower, b), BlockStructure::Rectangular);
    triangular::matmul(
        &mut product,
        full,
        Accum::Add,
        lower.transpose(),
        BlockStructure::StrictTriangularUpper,
        b,
        full,
        1.0,
        Par::Seq,
    );
    product
}

/// An upper trapezoidal R with RᵀR = AᵀA, by Householder reflections. A is used up.
pub fn triangle(mut a: MatMut<'_, f64>) -> Mat<f64> {
    let (rows, columns) = a.shape();
    let (size, block) = (rows.min(columns), recommended_block_size::<f64>(rows, columns));
    if size > 0 {
        let mut scratch =
            MemBuffer::new(qr_in_place_scratch::<f64>(rows, columns, block, Par::Seq, Default::default()));
        qr_in_place(
            a.as_mut(),
            Mat::zeros(block, size).as_mut(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );
    }
    Mat::from_fn(size, columns, |i, j| if i <= j { a[(i, j)] } else { 0.0 })
}

/// The rising eigenvalues of a symmetric matrix, given by its lower triangle, and its eigenvectors as columns.
pub fn eigen(a: MatRef<'_, f64>) -> Result<(Col<f64>, Mat<f64>)> {
    let size = a.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
    if size > 0 {
        let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(
            size,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        ));
        self_adjoint_evd(
            a,
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Error::NotPositiveDefinite)?;
    }
    Ok((values.into_column_vector(), vectors))
}

/// (A + shift I)⁻¹ b for each shift, as columns. A is symmetric, is given by its lower triangle, and is used up;
/// each shift must make it positive definite. One reduction A = Q T Qᵀ to a tridiagonal T serves all shifts,
/// at a fifth of the cost of the eigenvectors.
pub fn solve_shifted(mut a: MatMut<'_, f64>, b: ColRef<'_, f64>, shifts: &[f64]) -> Mat<f64> {
    let size = a.nrows();
    if size < 2 {
        return Mat::from_fn(size, shifts.len(), |i, s| b[i] / (a[(i, i)] + shifts[s]));
    }
    let block = recommended_block_size::<f64>(size, size);
    let applying = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<f64>(
        size,
        block,
        shifts.len().max(1),
    );
    let mut scratch =
        MemBuffer::new(tridiag_in_place_scratch::<f64>(size, Par::Seq, Default::default()).or(applying));
    let (stack, mut factors, mut turned) =
        (MemStack::new(&mut scratch), Mat::zeros(block, size - 1), b.to_owned());
    tridiag_in_place(a.as_mut(), factors.as_mut(), Par::Seq, stack, Default::default());
    let (reflections, rest) = (a.as_ref().get(1.., ..size - 1), turned.get_mut(1..).as_mat_mut());
    householder::apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj(
        reflections,
        factors.as_ref(),
        Conj::No,
        rest,
        Par::Seq,
        stack,
    );

    let (mut solutions, mut ratios) = (Mat::zeros(size, shifts.len()), vec![0.0; size]);
    for (s, shift) in shifts.iter().enumerate() {
        let x = solutions.col_as_slice_mut(s);
        let (mut pivot, mut carried) = (a[(0, 0)] + shift, turned[0]);
        for i in 1..size {
            (x[i - 1], ratios[i]) = (carried / pivot, a[(i, i - 1)] / pivot);
            (pivot, carried) =
                (a[(i, i)] + shift - ratios[i] * a[(i, i - 1)], turned[i] - ratios[i] * carried);
        }
        x[size - 1] = carried / pivot;
        (1..size).rev().for_each(|i| x[i - 1] -= ratios[i] * x[i]);
    }
    householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
        reflections,
        factors.as_ref(),
        Conj::No,
        solutions.get_mut(1.., ..),
        Par::Seq,
        stack,
    );
    solutions
}

/// U, the singular values and V of a square matrix.
pub fn singular(a: MatRef<'_, f64>) -> Result<(Mat<f64>, Col<f64>, Mat<f64>)> {
    let (size, full) = (a.nrows(), ComputeSvdVectors::Full);
    let (mut u, mut values, mut v) = (Mat::zeros(size, size), Diag::zeros(size), Mat::zeros(size, size));
    if size > 0 {
        let mut scratch =
            MemBuffer::new(svd_scratch::<f64>(size, size, full, full, Par::Seq, Default::default()));
        svd(
            a,
            values.as_mut(),
            Some(u.as_mut()),
            Some(v.as_mut()),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Error::NotPositiveDefinite)?;
    }
    Ok((u, values.into_column_vector(), v))
}
