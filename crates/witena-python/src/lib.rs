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
    use std::io::Error;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::cluster::Blueprint;
    #[pymodule_export]
    use crate::kernel::Kernel;
    #[pymodule_export]
    use crate::models::Models;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Writes a file that appears whole or not at all.
    #[pyfunction]
    fn write_whole(path: PathBuf, bytes: &[u8]) -> PyResult<()> {
        let named = |cause: Error| Error::new(cause.kind(), format!("{}: {cause}", path.display()));
        Ok(witena_table::OutputFile::write_whole(&path, bytes).map_err(named)?)
    }

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| witena_cli::run(arguments))
    }
}
