//! The numerics of witena: numbers in, numbers out; no files, no printing.
//!
//! Everything is in the data's own units, and the mean function is zero: callers subtract a
//! [`trend::Trend`] first. Work runs on the current rayon pool and is always reduced in a fixed
//! order, so results do not depend on the number of threads.

pub mod auto;
pub mod basis;
pub mod committee;
mod error;
pub mod expert;
pub mod features;
pub mod importance;
pub mod kernel;
mod linear;
mod monitor;
pub mod neighbours;
pub mod numerics;
mod prediction;
mod rows;
pub mod scores;
pub mod trend;

pub use error::{Error, Result};
pub use monitor::{Monitor, Silent, Stage};
pub use prediction::Prediction;
pub use rows::{Extras, Rows, Spread};
