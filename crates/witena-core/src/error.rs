/// What can go wrong in the numerics.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The [`Monitor`](crate::Monitor) asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// A covariance matrix has no Cholesky factor.
    #[error("the covariance matrix is not positive definite: check the kernel's values, or allow more noise")]
    NotPositiveDefinite,
    /// A covariance matrix could not be allocated.
    #[error("there is not enough memory for the covariance matrix of {0} rows")]
    OutOfMemory(usize),
    /// A block of stored rows could not be read. The text names the place and the cause.
    #[error("{0}")]
    Storage(String),
}

/// The result of a numerical step.
pub type Result<T> = std::result::Result<T, Error>;

/// Turns a failed factorisation into `None`, for callers that have somewhere else to go.
pub(crate) fn if_factorable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotPositiveDefinite) => Ok(None),
        other => other.map(Some),
    }
}

/// What is in `cell`, which is filled first if it is empty and `make` succeeds.
#[inline]
pub(crate) fn get_or_make<T>(cell: &std::sync::OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
