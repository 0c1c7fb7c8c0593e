//! Numerical building blocks that know nothing of kernels or models.

pub mod cholesky;
pub mod dense;
pub mod elementary;
pub mod lanes;
pub mod lower;
pub mod newton;
pub mod random;
mod substitution;

/// How far `x` lies outside a range.
#[inline]
pub(crate) fn outside(x: f64, low: f64, high: f64) -> f64 {
    (low - x).max(x - high).max(0.0)
}
