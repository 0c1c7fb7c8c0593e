//! The Cholesky factor C = L Lᵀ of a covariance matrix.
//!
//! faer does the arithmetic. Large matrices are cut into pieces of fixed size here, so that the work
//! can be cancelled between pieces and rounds alike on any number of threads.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::dense::add_gram;
use super::lanes::{Lanes, TILE};
use super::lower::{Lower, SERIAL_ROWS};
use crate::{Error, Monitor, Result};

/// Columns eliminated in one step of a threaded factorisation.
const FACTOR_STEP: usize = 128;

/// Rows eliminated by a triangular solve between two looks at the monitor.
const SOLVE_STEP: usize = 1024;

const SHIFTS: [f64; 8] = [0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2];

/// The factor L.
#[derive(Debug)]
pub struct Cholesky(Lower);

impl Cholesky {
    /// Factors `matrix` in place.
    pub fn new(mut matrix: Lower, monitor: &dyn Monitor) -> Result<Self> {
        let mut rest = matrix.view_mut();
        while rest.nrows() > SERIAL_ROWS {
            let (mut corner, _, mut below, mut trailing) = rest.split_at_mut(FACTOR_STEP, FACTOR_STEP);
            factor_serially(corner.rb_mut())?;
            below.rb_mut().par_row_chunks_mut(FACTOR_STEP).for_each(|rows| {
                solve_lower_triangular_in_place(corner.rb(), rows.transpose_mut(), Par::Seq);
            });
            let panels = trailing.rb_mut().par_col_chunks_mut(FACTOR_STEP).with_max_len(1).enumerate();
            panels.try_for_each(|(panel, columns)| {
                let first = panel * FACTOR_STEP;
                subtract_gram(columns.get_mut(first.., ..), below.rb().get(first.., ..));
                monitor.check()
            })?;
            rest = trailing;
        }
        factor_serially(rest)?;
        Ok(Self(matrix))
    }

    /// Factors a copy of the lower triangle of `matrix`, with `shift` added to its diagonal.
    pub fn of(matrix: MatRef<'_, f64>, shift: f64, monitor: &dyn Monitor) -> Result<Self> {
        Self::of_changed(matrix, |entry| entry + shift, monitor)
    }

    /// The same for a matrix that only rounding can keep from factoring. The shift is the least that helps, and
    /// grows with any entry above 1.
    pub fn of_nearly_singular(matrix: MatRef<'_, f64>, monitor: &dyn Monitor) -> Result<Self> {
        let attempt = |shift: f64| Self::of_changed(matrix, |entry| entry + shift * entry.max(1.0), monitor);
        let found =
            SHIFTS.into_iter().map(attempt).find(|made| !matches!(made, Err(Error::NotPositiveDefinite)));
        found.unwrap_or(Err(Error::NotPositiveDefinite))
    }

    fn of_changed(
        matrix: MatRef<'_, f64>,
        diagonal: impl Fn(f64) -> f64,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let mut copy = Lower::new(matrix.nrows())?;
        copy.view_mut().copy_from_triangular_lower(matrix);
        copy.view_mut()
            .diagonal_mut()
            .column_vector_mut()
            .iter_mut()
            .for_each(|entry| *entry = diagonal(*entry));
        Self::new(copy, monitor)
    }

    /// The factor that a QR decomposition found as `upper` = Lᵀ, whatever the signs of its rows.
    pub fn from_transpose(upper: MatRef<'_, f64>) -> Result<Self> {
        let mut lower = Lower::new(upper.nrows())?;
        lower.view_mut().copy_from(Mat::from_fn(upper.nrows(), upper.nrows(), |i, j| {
            upper[(j, i)] * upper[(j, j)].signum()
        }));
        Some(Self(lower))
            .filter(|factor| factor.log_determinant().is_finite())
            .ok_or(Error::NotPositiveDefinite)
    }

    /// L⁻¹, so that C⁻¹ is its Gram matrix.
    pub fn inverse_factor(&self, monitor: &dyn Monitor) -> Result<Mat<f64>> {
        let mut inverse = Mat::zeros(self.size(), self.size());
        monitor.check()?;
        invert_lower_triangular(inverse.as_mut(), self.0.view(), Par::Seq);
        Ok(inverse)
    }

    /// L, with anything above its diagonal.
    pub fn lower(&self) -> MatRef<'_, f64> {
        self.0.view()
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// ln det C.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.view().diagonal().column_vector().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// Overwrites B with L⁻¹B. A B with fewer rows than L meets L's last rows and columns.
    pub fn whiten(&self, mut b: MatMut<'_, f64>, monitor: &dyn Monitor) -> Result<()> {
        let mut l = self.corner(b.nrows());
        while l.nrows() > SOLVE_STEP {
            let (corner, _, below, trailing) = l.split_at(SOLVE_STEP, SOLVE_STEP);
            let (mut solved, mut rest) = b.split_at_row_mut(SOLVE_STEP);
            solve_lower_triangular_in_place(corner, solved.rb_mut(), Par::Seq);
            matmul(rest.rb_mut(), Accum::Add, below, solved.rb(), -1.0, Par::Seq);
            (l, b) = (trailing, rest);
            monitor.check()?;
        }
        solve_lower_triangular_in_place(l, b, Par::Seq);
        Ok(())
    }

    /// The same for the first `used` lanes of `rows`, which are padded to whole tiles. No lane depends on `used`.
    pub fn whiten_lanes(&self, rows: &mut [Lanes], used: usize, monitor: &dyn Monitor) -> Result<()> {
        super::substitution::forward(&self.0, rows, used, monitor)
    }

    /// The same, to the bit, for one column that runs along the lanes of `blocks`.
    pub fn whiten_alone(&self, blocks: &mut [Lanes], monitor: &dyn Monitor) -> Result<()> {
        super::substitution::forward_alone(&self.0, blocks, monitor)
    }

    /// [`unwhiten`](Self::unwhiten) for the first `used` lanes of `rows`, which are not padded. No lane depends on `used`.
    pub fn unwhiten_lanes(&self, rows: &mut [Lanes], used: usize, monitor: &dyn Monitor) -> Result<()> {
        super::substitution::backward(&self.0, rows, used, monitor)
    }

    /// Overwrites B with L⁻ᵀB, so that after [`whiten`](Self::whiten) it holds C⁻¹B.
    pub fn unwhiten(&self, mut b: MatMut<'_, f64>, monitor: &dyn Monitor) -> Result<()> {
        let mut l = self.corner(b.nrows());
        while l.nrows() > SOLVE_STEP {
            let cut = l.nrows() - SOLVE_STEP;
            let (leading, _, beside, corner) = l.split_at(cut, cut);
            let (mut rest, mut solved) = b.split_at_row_mut(cut);
            solve_upper_triangular_in_place(corner.transpose(), solved.rb_mut(), Par::Seq);
            matmul(rest.rb_mut(), Accum::Add, beside.transpose(), solved.rb(), -1.0, Par::Seq);
            (l, b) = (leading, rest);
            monitor.check()?;
        }
        solve_upper_triangular_in_place(l.transpose(), b, Par::Seq);
        Ok(())
    }

    /// Part of C⁻¹: lane `a` of `panel[b]` becomes entry (first + a, first + b), for every row from `first` on.
    /// The last rows and columns of C⁻¹ need only those of L, so all panels together cost ⅔ n³.
    pub fn inverse_panel(&self, first: usize, panel: &mut Vec<Lanes>, monitor: &dyn Monitor) -> Result<()> {
        panel.clear();
        panel.resize(self.size() - first, Lanes::ZERO);
        for (a, row) in panel.iter_mut().take(TILE).enumerate() {
            row.0[a] = 1.0;
        }
        self.whiten(Lanes::as_rows(panel), monitor)?;
        self.unwhiten(Lanes::as_rows(panel), monitor)
    }

    /// C⁻¹.
    pub fn inverse(&self, monitor: &dyn Monitor) -> Result<Lower> {
        let mut inverse = Lower::new(self.size())?;
        inverse.fill_panels(|block, columns| {
            let (first, width, mut panel) = (block * TILE, columns.ncols(), Vec::new());
            self.inverse_panel(first, &mut panel, monitor)?;
            columns.subrows_mut(first, panel.len()).copy_from(Lanes::as_rows(&mut panel).subcols(0, width));
            monitor.check()
        })?;
        Ok(inverse)
    }

    fn corner(&self, size: usize) -> MatRef<'_, f64> {
        let first = self.size() - size;
        self.0.view().submatrix(first, first, size, size)
    }
}

fn factor_serially(matrix: MatMut<'_, f64>) -> Result<()> {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default()));
    cholesky_in_place(matrix, Default::default(), Par::Seq, MemStack::new(&mut scratch), Default::default())
        .map(drop)
        .map_err(|_| Error::NotPositiveDefinite)
}

/// Subtracts the first columns of B Bᵀ from `columns`, on and below the diagonal.
fn subtract_gram(columns: MatMut<'_, f64>, b: MatRef<'_, f64>) {
    let width = columns.ncols();
    let ((square, below), (top, bottom)) = (columns.split_at_row_mut(width), b.split_at_row(width));
    add_gram(square, top.transpose(), -1.0);
    matmul(below, Accum::Add, bottom, top.transpose(), -1.0, Par::Seq);
}
