//! `witena._native`: conversions between Python and the `witena` crate, and nothing else.

mod cluster;
mod errors;
mod kernel;
mod models;
mod settings;
mod table;
mod work;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::cluster::Blueprint;
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::models::Models;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| witena_cli::run(arguments))
    }
}
