//! Refusing a covariance matrix that will not fit, before any work is done.

use sysinfo::System;

use crate::{Error, Result};

/// Needs below this are not worth asking the system about.
const TRIVIAL_BYTES: f64 = 2e8;

/// Fails unless there is room for `copies` covariance matrices of `rows` rows. `what` names who needs them.
pub(crate) fn check(rows: usize, copies: usize, what: &str, advice: &str) -> Result<()> {
    let needed = 8.0 * (rows as f64).powi(2) * copies as f64;
    if needed < TRIVIAL_BYTES {
        return Ok(());
    }
    let Ok(mut system) = System::new() else { return Ok(()) };
    system.refresh_memory();
    let available =
        system.available_memory().min(system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory));
    // Zero means that the system would not say.
    if available == 0 || needed <= available as f64 {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "{what} on {rows} rows needs {:.1} GB of memory, and {:.1} GB is available; {advice}",
        needed / 1e9,
        available as f64 / 1e9
    )))
}

/// The check for experts of `size` rows each, out of `rows`: one per thread, or a single one on all rows.
pub(crate) fn check_experts(size: usize, rows: usize, what: &str, advice: &str) -> Result<()> {
    check(size.min(rows), if size < rows { rayon::current_num_threads() } else { 1 }, what, advice)
}
