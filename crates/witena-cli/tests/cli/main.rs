//! The `witena` command, run as a user runs it.

mod bad_input;
mod classical;
mod commands;
#[cfg(unix)]
mod docs;
#[cfg(unix)]
mod pipes_and_signals;
mod real_tables;
mod support;
