//! The numerics against naive formulas and finite differences.

mod elementary;
mod experts;
mod kernels;
mod neighbours;
mod newton;
mod partition;
mod rules;
mod support;
