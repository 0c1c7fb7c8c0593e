//! Fitted models, one for each target. Whatever is not an array goes to Python as the command line's JSON.

use std::path::PathBuf;

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::{Value, json};
use witena::{Bundle, Components, Model, Monitor, Notice, Predictions, ScoreSheet};
use witena_cli::{describe, json};

use crate::errors::raise;
use crate::settings::Options;
use crate::table::{self, Part};
use crate::work;

/// Models that share a file.
#[pyclass(frozen, module = "witena._native")]
pub struct Models(pub Bundle);

/// An array whose first axis is the targets, and any notices.
type Answer<'py> = (Bound<'py, PyArrayDyn<f64>>, Vec<String>);

/// A name, and two lists.
type Named<'py> = (String, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

fn answer<'py, 'a, const N: usize>(
    py: Python<'py>,
    lists: &[&[f64]],
    shape: [usize; N],
    notices: impl IntoIterator<Item = &'a Notice>,
) -> PyResult<Answer<'py>> {
    Ok((PyArray1::from_vec(py, lists.concat()).reshape(&shape[..])?, texts(notices)))
}

pub fn texts<'a>(notices: impl IntoIterator<Item = &'a Notice>) -> Vec<String> {
    notices.into_iter().map(ToString::to_string).collect()
}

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
    fn load(py: Python, path: PathBuf, memory: Option<u64>) -> PyResult<Self> {
        py.detach(|| Bundle::load_within(path, memory.unwrap_or(u64::MAX))).map(Self).map_err(raise)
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
        answer(
            py,
            &columns,
            [found.len(), Predictions::NAMES.len(), table.rows()],
            found.iter().flat_map(|found| &found.notices),
        )
    }

    /// The array is targets × (mean, sd, sd_latent) × `columns` × rows, with zeros for a column that is no numeric input.
    fn gradients<'py>(
        &self,
        py: Python<'py>,
        parts: Vec<Part>,
        columns: Vec<String>,
        options: Options,
    ) -> PyResult<Answer<'py>> {
        let (settings, table) = (options.predict_settings()?, table::join(parts, options.conventions()?)?);
        let found = self.each(py, &options, |model, monitor| model.gradients(&table, &settings, monitor))?;
        let (zeros, mut lists) = (vec![0.0; table.rows()], Vec::new());
        for (found, part) in found.iter().flat_map(|found| (0..3).map(move |part| (found, part))) {
            let of = |name: &String| found.inputs.iter().find(|gradient| gradient.input == name.trim());
            lists.extend(
                columns.iter().map(|name| {
                    of(name).map_or(&zeros[..], |own| [&own.mean, &own.sd, &own.sd_latent][part])
                }),
            );
        }
        answer(
            py,
            &lists,
            [found.len(), 3, columns.len(), table.rows()],
            found.iter().flat_map(|found| &found.predictions.notices),
        )
    }

    /// For each target, each part's name, mean and sd.
    fn components<'py>(
        &self,
        py: Python<'py>,
        parts: Vec<Part>,
        options: Options,
    ) -> PyResult<Vec<Vec<Named<'py>>>> {
        let (settings, table) = (options.predict_settings()?, table::join(parts, options.conventions()?)?);
        let found = self.each(py, &options, |model, monitor| model.components(&table, &settings, monitor))?;
        let named = |name: String, mean, sd| (name, PyArray1::from_vec(py, mean), PyArray1::from_vec(py, sd));
        let parts = |found: Components| {
            let base = named("base".into(), found.base, vec![0.0; table.rows()]);
            [base]
                .into_iter()
                .chain(found.terms.into_iter().map(|term| named(term.name, term.mean, term.sd)))
                .collect()
        };
        Ok(found.into_iter().map(parts).collect())
    }

    /// The array is targets × draws × rows.
    fn sample<'py>(&self, py: Python<'py>, parts: Vec<Part>, options: Options) -> PyResult<Answer<'py>> {
        let (settings, table) = (options.draw_settings()?, table::join(parts, options.conventions()?)?);
        let found: Vec<_> = work::run(py, &options, |monitor| {
            self.0
                .iter()
                .enumerate()
                .map(|(place, model)| model.sample(&table, &settings.for_target(place), monitor))
                .collect()
        })?;
        let lists: Vec<&[f64]> = found.iter().flat_map(|found| &found.values).map(Vec::as_slice).collect();
        answer(
            py,
            &lists,
            [found.len(), settings.draws, table.rows()],
            found.iter().flat_map(|found| &found.notices),
        )
    }

    /// The positions of the picks, and any notices.
    fn suggest(&self, py: Python, parts: Vec<Part>, options: Options) -> PyResult<(Vec<usize>, Vec<String>)> {
        let (settings, table) = (options.predict_settings()?, table::join(parts, options.conventions()?)?);
        let (model, (goal, count)) =
            (self.0.of_target(options.target()?.as_deref()).map_err(raise)?, options.goal()?);
        let picks =
            work::run(py, &options, |monitor| model.suggest(&table, goal, count, &settings, monitor))?;
        Ok((picks.rows, texts(&picks.predictions.notices)))
    }

    /// New models with more rows, and any notices.
    fn update(&self, py: Python, parts: Vec<Part>, options: Options) -> PyResult<(Self, Vec<String>)> {
        let (settings, table) = (options.update_settings()?, table::join(parts, options.conventions()?)?);
        let updated = work::run(py, &options, |monitor| self.0.update(&table, &settings, monitor))?;
        Ok((Self(updated.model), texts(&updated.notices)))
    }

    /// The page, and any notices.
    fn report(
        &self,
        py: Python,
        parts: Option<Vec<Part>>,
        options: Options,
    ) -> PyResult<(String, Vec<String>)> {
        let table = parts.map(|parts| table::join(parts, options.conventions()?)).transpose()?;
        let only =
            options.target()?.map(|target| self.0.of_target(Some(&target))).transpose().map_err(raise)?;
        let models = only.map_or(&self.0[..], std::slice::from_ref);
        let page = work::run(py, &options, |monitor| witena_report::page(models, table.as_ref(), monitor))?;
        Ok((page.html, texts(&page.notices)))
    }

    /// What `witena cv --json` prints, for each target. `scheme` has its options.
    #[staticmethod]
    fn cross_validate(
        py: Python,
        parts: Vec<Part>,
        targets: Vec<String>,
        options: Options,
        scheme: Options,
    ) -> PyResult<(String, Vec<String>)> {
        let (settings, table) = (options.settings()?, table::join(parts, options.conventions()?)?);
        let (folds, level) = (scheme.folds()?, scheme.predict_settings()?.level);
        let found: Vec<_> = work::run(py, &options, |monitor| {
            settings
                .for_each_target(&table, &targets)?
                .iter()
                .map(|own| witena::cross_validate(&table, own, &folds, level, monitor))
                .collect()
        })?;
        let objects: Value = found.iter().map(|found| json::cross_validation(found, &folds)).collect();
        Ok((objects.to_string(), texts(found.iter().flat_map(|found| &found.notices))))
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
        Ok((Value::from(scores).to_string(), texts(&notices.concat())))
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

    /// Where the rows are, if they are in shards.
    fn folder(&self) -> Option<PathBuf> {
        self.0[0].folder().map(Into::into)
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
