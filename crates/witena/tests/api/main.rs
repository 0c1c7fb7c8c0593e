//! The public API, as a user calls it.

mod basis;
mod classical_committee;
mod columns;
mod default_model;
mod gaps;
mod hard_cases;
mod model_file;
mod refusals;
mod repeatability;
mod repeats;
mod spelled_out;
mod support;
mod targets;
