//! Errors as the package's exceptions.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};
use witena::Error;

import_exception!(witena.exceptions, WitenaError);
import_exception!(witena.exceptions, DataError);
import_exception!(witena.exceptions, SettingsError);
import_exception!(witena.exceptions, TooLargeError);
import_exception!(witena.exceptions, ModelFileError);
import_exception!(witena.exceptions, NumericalError);

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::Table(_) | Error::Data(_) => DataError::new_err(message),
        Error::Settings(_) | Error::Kernel(_) | Error::KernelSyntax(_) => SettingsError::new_err(message),
        Error::TooLarge(_) => TooLargeError::new_err(message),
        Error::ModelFile(_) => ModelFileError::new_err(message),
        Error::Numerical(_) => NumericalError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => WitenaError::new_err(message),
    }
}
