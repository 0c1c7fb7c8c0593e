//! The public API, as a user calls it.

mod axes;
mod basis;
mod classical_committee;
mod columns;
mod components;
mod cross_validation;
mod default_model;
mod dense;
mod draws;
mod gaps;
mod gradients;
mod hard_cases;
mod model_file;
mod refusals;
mod repeatability;
mod repeats;
mod spelled_out;
mod suggestions;
mod support;
mod targets;
mod transforms;
mod updates;
