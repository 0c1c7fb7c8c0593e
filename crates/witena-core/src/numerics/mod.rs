//! Numerical building blocks that know nothing of kernels or models.

pub mod cholesky;
pub mod dense;
pub mod elementary;
pub mod lanes;
pub mod lower;
pub mod newton;
pub mod random;
mod substitution;
