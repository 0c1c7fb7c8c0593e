//! The numerics against reference values, naive formulas and finite differences.

mod elementary;
mod experts;
mod kernels;
mod neighbours;
mod newton;
mod partition;
mod reference;
mod reference_committee;
mod reference_kernels;
mod support;
