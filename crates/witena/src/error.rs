use crate::{BindError, SyntaxError, TableError};

/// Everything that can go wrong. Each message names the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A table could not be read, or lacks a column or a number.
    #[error(transparent)]
    Table(#[from] TableError),
    /// A kernel expression does not parse.
    #[error(transparent)]
    KernelSyntax(#[from] SyntaxError),
    /// A kernel does not fit the table's inputs.
    #[error(transparent)]
    Kernel(#[from] BindError),
    /// A setting is out of range, or does not go with another.
    #[error("{0}")]
    Settings(String),
    /// A table is well formed, but no model can be fitted to it or scored on it.
    #[error("{0}")]
    Data(String),
    /// The job needs more memory than there is.
    #[error("{0}")]
    TooLarge(String),
    /// A model file could not be written, or is missing, damaged or too new.
    #[error("{0}")]
    ModelFile(String),
    /// A covariance matrix could not be factored, even with jitter.
    #[error("{0}")]
    Numerical(String),
    /// The [`Monitor`](crate::Monitor) asked to stop.
    #[error("interrupted")]
    Interrupted,
}

/// The result of anything in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl From<witena_core::Error> for Error {
    fn from(error: witena_core::Error) -> Self {
        match error {
            witena_core::Error::Interrupted => Self::Interrupted,
            witena_core::Error::NotPositiveDefinite => Self::Numerical(error.to_string()),
            witena_core::Error::OutOfMemory(_) => Self::TooLarge(error.to_string()),
            witena_core::Error::Storage(message) => Self::ModelFile(message),
        }
    }
}
