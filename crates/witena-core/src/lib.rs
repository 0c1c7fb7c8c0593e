//! The numerics of witena: numbers in, numbers out; no files, no printing.
//!
//! Everything is in the data's own units, and the mean function is zero: callers subtract a
//! [`trend::Trend`] first. Work runs on the current rayon pool and is always reduced in a fixed
//! order, so results do not depend on the number of threads.

pub mod auto;
pub mod baseline;
pub mod basis;
pub mod committee;
pub mod design;
pub mod draws;
mod error;
pub mod expert;
pub mod features;
pub mod folds;
pub mod importance;
pub mod kernel;
mod linear;
mod monitor;
pub mod neighbours;
pub mod numerics;
mod prediction;
mod rows;
pub mod scores;
mod transform;
pub mod trend;

pub use error::{Error, Result};
pub use monitor::{Monitor, Silent, Stage};
pub use prediction::{Prediction, Slope};
pub use rows::{Extras, Rows, Spread};
pub use transform::Transform;
