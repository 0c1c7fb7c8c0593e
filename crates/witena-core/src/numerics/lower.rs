//! Storage for symmetric and triangular matrices.

use std::cell::RefCell;

use faer::{MatMut, MatRef};
use rayon::prelude::*;

use super::lanes::TILE;
use crate::{Error, Result};

/// Up to this many rows, a matrix is one thread's work.
pub const SERIAL_ROWS: usize = 640;

/// Storage up to this length is kept for the thread's next matrix: fresh pages cost as much as the algebra.
const LARGEST_RECYCLED: usize = 2100 * 2100;

thread_local! {
    static SPARE: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// A square matrix of which only the lower triangle means anything, padded to whole tiles.
#[derive(Debug)]
pub struct Lower {
    storage: Vec<f64>,
    size: usize,
}

impl Lower {
    /// A matrix of `size` rows with arbitrary contents.
    pub fn new(size: usize) -> Result<Self> {
        let mut matrix = Self { storage: SPARE.take(), size };
        let length = matrix.stride() * size + 8;
        if matrix.storage.len() < length {
            matrix.storage =
                bytemuck::allocation::try_zeroed_vec(length).map_err(|()| Error::OutOfMemory(size))?;
        }
        Ok(matrix)
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The matrix, for faer.
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.storage[self.span()], self.stride(), self.size)
            .subrows(0, self.size)
    }

    /// The matrix, for faer to change.
    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        let (span, stride, size) = (self.span(), self.stride(), self.size);
        MatMut::from_column_major_slice_mut(&mut self.storage[span], stride, size).subrows_mut(0, size)
    }

    /// Column `j`, with the padding rows after it, which hold anything.
    #[inline]
    pub(crate) fn padded_column(&self, j: usize) -> &[f64] {
        &self.storage[self.span().start + j * self.stride()..][..self.stride()]
    }

    /// The same, to be changed.
    pub(crate) fn padded_column_mut(&mut self, j: usize) -> &mut [f64] {
        let (start, stride) = (self.span().start, self.stride());
        &mut self.storage[start + j * stride..][..stride]
    }

    /// Entry (i, j) of the symmetric matrix, from whichever triangle.
    pub fn symmetric(&self, i: usize, j: usize) -> f64 {
        self.storage[self.span().start + i.min(j) * self.stride() + i.max(j)]
    }

    /// Calls `fill(block, panel)` for each panel of [`TILE`] columns, padding rows included; on several
    /// threads if the matrix is large.
    pub fn fill_panels(&mut self, fill: impl Fn(usize, MatMut<'_, f64>) -> Result<()> + Sync) -> Result<()> {
        let (span, stride) = (self.span(), self.stride());
        let fill = |(block, panel): (usize, &mut [f64])| {
            let columns = panel.len() / stride;
            fill(block, MatMut::from_column_major_slice_mut(panel, stride, columns))
        };
        let values = &mut self.storage[span];
        if self.size <= SERIAL_ROWS {
            values.chunks_mut(TILE * stride).enumerate().try_for_each(fill)
        } else {
            values.par_chunks_mut(TILE * stride).with_max_len(1).enumerate().try_for_each(fill)
        }
    }

    /// Eight rows beyond whole tiles keep the columns from falling into the same cache sets.
    fn stride(&self) -> usize {
        self.size.next_multiple_of(TILE) + 8
    }

    /// Starts on a cache line. Rounding depends on alignment in some of faer's loops.
    fn span(&self) -> std::ops::Range<usize> {
        let start = self.storage.as_ptr().addr().wrapping_neg() % 64 / 8;
        start..start + self.stride() * self.size
    }
}

impl Drop for Lower {
    fn drop(&mut self) {
        // The thread's storage may be gone already if a model is dropped as the thread ends.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if (spare.len()..=LARGEST_RECYCLED).contains(&self.storage.len()) {
                std::mem::swap(&mut *spare, &mut self.storage);
            }
        });
    }
}
