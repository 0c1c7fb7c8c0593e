//! Table files to typed columns, and back. The format is comma-separated text, plain or gzipped.

mod error;
mod output;
mod read;
mod table;
mod write;

pub use error::{Error, Place, Result};
pub use output::OutputFile;
pub use read::{Batch, Reader};
pub use table::Table;
pub use write::Writer;
