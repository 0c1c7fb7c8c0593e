//! Table files to typed columns, and back.
//!
//! A [`Reader`] takes delimited text, xlsx or Parquet, and gives a [`Table`]. What a column of text means is
//! settled only when it is asked for, so a table may carry anything in the columns that nobody reads.

mod arrow;
mod cell;
mod column;
mod error;
mod kind;
mod limits;
mod options;
mod output;
mod read;
mod sheet;
mod table;
mod text;
mod totals;
mod values;
mod write;

pub use column::{Column, Levels};
pub use error::{Error, Place, Result, excerpt};
pub use kind::Kind;
pub use options::{Conventions, DateOrder, Decimal, ReadOptions};
pub use output::OutputFile;
pub use read::{Batch, Reader};
pub use table::{Table, same_name};
pub use values::{Spelling, Values};
pub use write::{Format, Writer};
