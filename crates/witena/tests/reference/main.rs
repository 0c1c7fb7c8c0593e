//! Every value in `reference/`, within its own tolerance.

mod aggregation;
mod basis;
mod committee;
mod files;
mod kernels;
