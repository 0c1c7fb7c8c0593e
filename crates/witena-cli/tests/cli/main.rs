//! The `witena` command, run as a user runs it.

mod bad_input;
mod classical;
mod commands;
mod design_loop;
#[cfg(unix)]
mod docs;
mod judging;
#[cfg(unix)]
mod pipes_and_signals;
mod real_tables;
mod support;
