//! The `witena` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(witena_cli::run(std::env::args_os()))
}
