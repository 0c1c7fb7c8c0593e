//! The steps of a fit on a cluster. Receipts and tasks travel as JSON.

use std::path::PathBuf;
use std::sync::OnceLock;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use witena::cluster;

use crate::errors::{WitenaError, raise};
use crate::models::Models;
use crate::settings::Options;
use crate::table::{self, Part};
use crate::work;

/// What every worker must know to encode and place rows alike.
#[pyclass(frozen, module = "witena._native")]
pub struct Blueprint(cluster::Blueprint);

/// Rows, and the region of each.
type Routed<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<u32>>);

fn garbled(cause: serde_json::Error) -> PyErr {
    WitenaError::new_err(format!("a message between workers is garbled: {cause}"))
}

#[pymethods]
impl Blueprint {
    #[classattr]
    const SAMPLE_ROWS: usize = cluster::SAMPLE_ROWS;

    #[new]
    fn new(pilot: &[u8], layout: &[u8]) -> PyResult<Self> {
        cluster::Blueprint::from_bytes(pilot.into(), layout).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, Bound<'py, PyBytes>)> {
        let (pilot, layout) = py.detach(|| self.0.to_bytes()).map_err(raise)?;
        Ok((PyBytes::new(py, &pilot), PyBytes::new(py, &layout)))
    }

    #[staticmethod]
    fn draft(
        py: Python,
        parts: Vec<Part>,
        places: Vec<u64>,
        table_rows: u64,
        options: Options,
    ) -> PyResult<Self> {
        let (mut settings, sample) = (options.settings()?, table::join(parts, options.conventions()?)?);
        settings.target = options.target()?.unwrap_or_default();
        let shard_rows = options.shard_rows()?.unwrap_or(cluster::SHARD_ROWS);
        work::run(py, &options, |monitor| {
            cluster::Blueprint::draft((&sample, &places), table_rows, &settings, shard_rows, monitor)
        })
        .map(Self)
    }

    /// The number of regions, and of columns in a routed row.
    fn shape(&self) -> (usize, usize) {
        (self.0.regions(), self.0.width())
    }

    fn route<'py>(
        &self,
        py: Python<'py>,
        parts: Vec<Part>,
        rows_before: u64,
        options: Options,
    ) -> PyResult<Routed<'py>> {
        let part = table::join(parts, options.conventions()?)?;
        let (values, regions) = work::run(py, &options, |monitor| self.0.route(part, rows_before, monitor))?;
        let shape = [values.len() / self.0.width(), self.0.width()];
        Ok((PyArray1::from_vec(py, values).reshape(shape)?, PyArray1::from_vec(py, regions)))
    }

    fn write_shard(
        &self,
        py: Python,
        folder: PathBuf,
        region: usize,
        routed: PyReadonlyArray2<f64>,
        options: Options,
    ) -> PyResult<String> {
        let routed: Vec<f64> = routed.as_array().iter().copied().collect();
        serde_json::to_string(&work::run(py, &options, |_| self.0.write_shard(&folder, region, &routed))?)
            .map_err(garbled)
    }

    #[staticmethod]
    fn sums<'py>(py: Python<'py>, task: &str, options: Options) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let task = serde_json::from_str(task).map_err(garbled)?;
        Ok(PyArray1::from_vec(py, work::run(py, &options, |monitor| cluster::sums(&task, monitor))?))
    }

    /// `sum` takes a list of tasks, and gives their `sums` added up.
    fn finish(
        &self,
        py: Python,
        folder: PathBuf,
        receipts: Vec<String>,
        sum: Py<PyAny>,
        options: Options,
    ) -> PyResult<Models> {
        let receipts = receipts
            .iter()
            .map(|receipt| serde_json::from_str(receipt))
            .collect::<Result<_, _>>()
            .map_err(garbled)?;
        let mut failure = OnceLock::new();
        let call = |py: Python, tasks: Vec<cluster::Task>| -> PyResult<Vec<f64>> {
            let tasks: Vec<String> =
                tasks.iter().map(serde_json::to_string).collect::<Result<_, _>>().map_err(garbled)?;
            Ok(sum.call1(py, (tasks,))?.extract::<PyReadonlyArray1<f64>>(py)?.as_array().to_vec())
        };
        let sum = |tasks| Python::attach(|py| call(py, tasks)).map_err(|error| failure.set(error)).ok();
        let model = work::run(py, &options, |monitor| self.0.finish(&folder, receipts, sum, monitor));
        failure.take().map_or_else(|| model.map(|model| Models(model.into())), Err)
    }
}
