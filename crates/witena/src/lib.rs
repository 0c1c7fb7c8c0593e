//! Bayesian regression with honest error bars on tables of any size.
//!
//! [`fit`] turns a [`Table`] and [`Settings`] into a [`Model`], which predicts, scores and saves itself.
//! Every number going in or out is in the data's own units.
//!
//! ```
//! use witena::{Settings, Table};
//!
//! let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 20.0).collect();
//! let y = x.iter().map(|x| x.sin()).collect();
//! let model = witena::fit(&Table::from_columns([("x", x), ("y", y)])?, &Settings::new("y"))?;
//!
//! let predictions = model.predict(&Table::from_columns([("x", vec![1.23])])?)?;
//! assert!((predictions.mean[0] - 1.23f64.sin()).abs() < 1e-3);
//! assert!(predictions.lower[0] < predictions.upper[0]);
//! # Ok::<(), witena::Error>(())
//! ```
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) pool, and gives the same bits on any number of
//! threads. Functions that may run long take a [`Monitor`], for progress and cancellation.

mod assessment;
mod basis;
mod bundle;
pub mod cluster;
mod components;
mod cross_validation;
mod encoding;
mod error;
mod evidence;
mod file;
mod fit;
mod gradients;
mod joint;
mod memory;
mod model;
mod notice;
mod predict;
mod processes;
mod profile;
mod retrain;
mod sample;
mod score;
mod settings;
mod suggest;
mod update;

pub use assessment::{Assessment, Case, Marks, Trial};
pub use basis::{BasisSettings, Validation};
pub use bundle::{Bundle, fit_each};
pub use components::{Component, Components};
pub use cross_validation::{CrossValidation, Folds, cross_validate};
pub use encoding::{Categories, Encoding, Form};
pub use error::{Error, Result};
pub use evidence::{Evidence, Objective};
pub use file::FORMAT_VERSION;
pub use file::shards::MANIFEST;
pub use fit::{fit, fit_with, fit_with_prior};
pub use gradients::{Gradient, Gradients};
pub use joint::{DrawSettings, Draws};
pub use model::{Input, Model, Procedure, Summary};
pub use notice::Notice;
pub use predict::{PredictSettings, Predictions};
pub use profile::Profile;
pub use score::ScoreSheet;
pub use settings::{Method, Settings};
pub use suggest::{Goal, Suggestions};
pub use update::{UpdateSettings, Updated};
pub use witena_core::auto::Effort;
pub use witena_core::basis::{Domain, Grid, Priors, Report as BasisReport, Select};
pub use witena_core::committee::partition::Partition;
pub use witena_core::committee::{Account, Hyperprior, Neighbours, Prior, Rule, Train};
pub use witena_core::features::cycle::Cycle;
pub use witena_core::features::{Axes, Sphere, Warp};
pub use witena_core::kernel::{BindError, Family, KernelSpec, LeafSpec, LengthScale, SyntaxError};
pub use witena_core::scores::Scores;
pub use witena_core::trend::{Curves, Mean, Trend};
pub use witena_core::{Monitor, Silent, Spread, Stage, Transform};
pub use witena_table::{
    Column, Conventions, DateOrder, Decimal, Error as TableError, ReadOptions, Spelling, Table,
};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct ManualExamples;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct ReadmeExample;
