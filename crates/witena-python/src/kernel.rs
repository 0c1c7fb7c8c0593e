//! A kernel expression as an object.

use pyo3::prelude::*;
use witena::{Family, KernelSpec, LeafSpec, LengthScale};

use crate::errors::{SettingsError, raise};

/// A covariance function, whose missing values are to start from the data. Join kernels with `+` and `*`.
///
/// `Kernel("se() + linear()")` parses an expression, and `str(kernel)` gives one back.
#[pyclass(frozen, eq, from_py_object, module = "witena.kernels")]
#[derive(Clone, PartialEq)]
pub struct Kernel(pub KernelSpec);

#[derive(FromPyObject)]
enum Scales {
    Shared(f64),
    PerInput(Vec<f64>),
}

#[pymethods]
impl Kernel {
    #[new]
    pub fn new(expression: &str) -> PyResult<Self> {
        expression.parse().map(Self).map_err(raise)
    }

    #[staticmethod]
    fn _leaf(
        family: &str,
        variance: Option<f64>,
        length_scale: Option<Scales>,
        shape: Option<f64>,
        on: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let found = Family::ALL.into_iter().find(|other| other.name() == family);
        let family = found.ok_or_else(|| SettingsError::new_err(format!("there is no kernel `{family}`")))?;
        let length_scale = length_scale.map(|scales| match scales {
            Scales::Shared(scale) => LengthScale::Shared(scale),
            Scales::PerInput(scales) => LengthScale::PerInput(scales),
        });
        Self::checked(LeafSpec { family, on, variance, length_scale, shape }.into())
    }

    fn __add__(&self, other: &Self) -> PyResult<Self> {
        Self::checked(self.0.clone() + other.0.clone())
    }

    fn __mul__(&self, other: &Self) -> PyResult<Self> {
        Self::checked(self.0.clone() * other.0.clone())
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.0.to_string(),)
    }
}

impl Kernel {
    /// A model file holds its kernel as an expression, so one that is built must be within the parser's limits too.
    fn checked(kernel: KernelSpec) -> PyResult<Self> {
        Self::new(&kernel.to_string())
    }
}
