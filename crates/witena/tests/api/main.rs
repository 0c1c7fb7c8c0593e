//! The public API, as a user calls it.

mod basis;
mod classical_committee;
mod default_model;
mod hard_cases;
mod model_file;
mod refusals;
mod repeatability;
mod spelled_out;
mod support;
