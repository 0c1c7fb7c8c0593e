//! How much memory there is, and refusing matrices that will not fit before any work is done.

use sysinfo::System;

use crate::{Error, Result, Rule};

/// Needs below this are not worth asking the system about.
const TRIVIAL_BYTES: f64 = 2e8;

/// Past this many queries in one block, the joint rule takes minutes for each module.
const MOST_JOINT_QUERIES: usize = 10_000;

/// The nested rule compares every pair of modules for each query.
const MOST_NESTED_MODULES: usize = 2000;

/// The bytes that this process could still take, if the system says.
pub(crate) fn available() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    Some(system.available_memory().min(limit)).filter(|&bytes| bytes > 0)
}

/// Fails unless there is room for `copies` square matrices of `size` rows. `what` names who needs them.
pub(crate) fn check(size: usize, copies: usize, what: &str, advice: &str) -> Result<()> {
    check_numbers((size as f64).powi(2) * copies as f64, what, advice)
}

/// Fails unless there is room for `count` numbers.
pub(crate) fn check_numbers(count: f64, what: &str, advice: &str) -> Result<()> {
    let needed = 8.0 * count;
    if needed < TRIVIAL_BYTES {
        return Ok(());
    }
    let Some(available) = available().filter(|&available| needed > available as f64) else { return Ok(()) };
    Err(Error::TooLarge(format!(
        "{what} needs {:.1} GB of memory, and {:.1} GB is available; {advice}",
        needed / 1e9,
        available as f64 / 1e9
    )))
}

/// The check for experts of `size` rows each, out of `rows`: one per thread, or a single one on all rows.
pub(crate) fn check_experts(size: usize, rows: usize, what: &str, advice: &str) -> Result<()> {
    let copies = if size < rows { rayon::current_num_threads() } else { 1 };
    check(size.min(rows), copies, &format!("{what} on {} rows", size.min(rows)), advice)
}

/// The check for `count` queries that are treated jointly.
pub(crate) fn check_joint(count: usize, advice: &str) -> Result<()> {
    let what = format!("a block of {count} joint queries");
    if count > MOST_JOINT_QUERIES {
        return Err(Error::TooLarge(format!("{what} is past the limit of {MOST_JOINT_QUERIES}; {advice}")));
    }
    check(count, 12 * rayon::current_num_threads(), &what, advice)
}

/// The check for `rule` on this many modules.
pub(crate) fn check_modules(rule: Rule, count: usize) -> Result<()> {
    if rule == Rule::Nested && count > MOST_NESTED_MODULES {
        return Err(Error::TooLarge(format!(
            "the rule `nested` takes at most {MOST_NESTED_MODULES} modules, and there are {count}; choose larger modules or another rule"
        )));
    }
    Ok(())
}
