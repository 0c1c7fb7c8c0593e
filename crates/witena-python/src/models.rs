//! Fitted models, one for each target. Whatever is not an array goes to Python as the command line's JSON.

use std::path::PathBuf;

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};
use witena::{Bundle, Model, Monitor, Predictions, ScoreSheet};
use witena_cli::{describe, json};

use crate::errors::raise;
use crate::settings::Options;
use crate::table::{self, Part};
use crate::work;

/// Models that share a file.
#[pyclass(frozen, module = "witena._native")]
pub struct Models(Bundle);

/// An array whose first axis is the targets, and any notices.
type Answer<'py> = (Bound<'py, PyArrayDyn<f64>>, Vec<String>);

#[pymethods]
impl Models {
    #[new]
    fn new(saved: &[u8]) -> PyResult<Self> {
        Bundle::from_bytes(saved.into()).map(Self).map_err(raise)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &py.detach(|| self.0.to_bytes()).map_err(raise)?),))
    }

    #[staticmethod]
    fn fit(py: Python, parts: Vec<Part>, targets: Vec<String>, options: Options) -> PyResult<Self> {
        let (settings, table) = (options.settings()?, table::join(parts, options.conventions()?)?);
        work::run(py, &options, |monitor| witena::fit_each(&table, &settings, &targets, monitor)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        py.detach(|| Bundle::load(path)).map(Self).map_err(raise)
    }

    fn save(&self, py: Python, path: PathBuf, options: Options) -> PyResult<()> {
        work::run(py, &options, |monitor| self.0.save(path, monitor))
    }

    /// The array is targets × (mean, sd, lower, upper, sd_latent) × rows.
    fn predict<'py>(&self, py: Python<'py>, parts: Vec<Part>, options: Options) -> PyResult<Answer<'py>> {
        let (settings, table) = (options.predict_settings()?, table::join(parts, options.conventions()?)?);
        let found =
            self.each(py, &options, |model, monitor| model.predict_with(&table, &settings, monitor))?;
        let columns: Vec<&[f64]> = found.iter().flat_map(Predictions::columns).collect();
        let array = PyArray1::from_vec(py, columns.concat())
            .reshape(&[found.len(), Predictions::NAMES.len(), table.rows()][..])?;
        Ok((array, found.iter().flat_map(|found| &found.notices).map(ToString::to_string).collect()))
    }

    /// The latent covariances, as targets × rows × rows, given `sd_latent` as targets × rows.
    fn covariance<'py>(
        &self,
        py: Python<'py>,
        parts: Vec<Part>,
        sd_latent: Vec<Vec<f64>>,
        options: Options,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let table = table::join(parts, options.conventions()?)?;
        let found: Vec<_> = work::run(py, &options, |monitor| {
            self.0.iter().zip(&sd_latent).map(|(model, sds)| model.covariance(&table, sds, monitor)).collect()
        })?;
        PyArray1::from_vec(py, found.concat()).reshape(&[found.len(), table.rows(), table.rows()][..])
    }

    /// What `witena score --json` prints, for each target.
    fn scores(&self, py: Python, parts: Vec<Part>, options: Options) -> PyResult<(String, Vec<String>)> {
        let (settings, table) = (options.predict_settings()?, table::join(parts, options.conventions()?)?);
        let found = self.each(py, &options, |model, monitor| {
            let (mut sheet, predictions) =
                (ScoreSheet::default(), model.predict_with(&table, &settings, monitor)?);
            sheet.add(&model.targets(&table)?, &predictions);
            let notices: Vec<_> =
                predictions.notices.into_iter().chain(sheet.notice(&model.summary().target)).collect();
            Ok((json!(sheet.scores(table.source())?), notices))
        })?;
        let (scores, notices): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        Ok((Value::from(scores).to_string(), notices.concat().iter().map(ToString::to_string).collect()))
    }

    /// What `witena evidence --json` prints, for each target, with the error that training minimises.
    fn evidence(&self, py: Python, queries: Option<Vec<Part>>, options: Options) -> PyResult<String> {
        let queries = queries.map(|parts| table::join(parts, options.conventions()?)).transpose()?;
        let found = self.each(py, &options, |model, monitor| {
            let exact =
                queries.as_ref().map(|queries| model.exact_log_evidence(queries, monitor)).transpose()?;
            let evidence = model.evidence(monitor)?;
            let (mut object, error) =
                (json::evidence(model, &evidence, exact), model.objective_from(&evidence, None));
            object["error"] = error.total.into();
            object["error_gradient"] = evidence.names.iter().zip(error.gradient).collect();
            Ok(object)
        })?;
        Ok(Value::from(found).to_string())
    }

    /// What `witena info --json` prints, for each target.
    fn info(&self) -> String {
        self.0.iter().map(json::model).collect::<Value>().to_string()
    }

    /// What `witena fit` prints.
    fn summary(&self) -> String {
        self.0.iter().map(describe::summary).collect::<Vec<_>>().join("\n\n")
    }
}

impl Models {
    fn each<T: Send>(
        &self,
        py: Python,
        options: &Options,
        work: impl Fn(&Model, &dyn Monitor) -> witena::Result<T> + Sync,
    ) -> PyResult<Vec<T>> {
        work::run(py, options, |monitor| self.0.iter().map(|model| work(model, monitor)).collect())
    }
}
