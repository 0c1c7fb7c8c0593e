//! An estimator's parameters as settings. They have the names of the command line's options.

use clap::ValueEnum;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use witena::{
    Conventions, DrawSettings, Folds, Goal, Hyperprior, PredictSettings, Settings, UpdateSettings, Validation,
};

use crate::errors::SettingsError;
use crate::kernel::Kernel;

/// Parameters by name. One that is absent or `None` has its default.
#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyDict>);

#[derive(FromPyObject)]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<'py> Options<'py> {
    pub fn settings(&self) -> PyResult<Settings> {
        let mut settings = Settings::default();
        settings.method = self.choice("model")?.unwrap_or_default();
        settings.inputs = self.list("inputs", "column names")?;
        settings.ignore = self.list("ignore", "column names")?.unwrap_or_default();
        settings.categories = self.list("categories", "column names")?.unwrap_or_default();
        settings.keep_outliers = self.flag("keep_outliers")?;
        settings.transform = self.choice("transform")?.unwrap_or_default();
        settings.effort = self.choice("effort")?.unwrap_or_default();
        settings.seed = self.count("seed")?.unwrap_or(0);

        let expression = self.get::<String>("kernel", "").ok().flatten();
        let kernel = expression.map_or_else(
            || self.get("kernel", "an expression or one of witena.kernels"),
            |text| Kernel::new(&text).map(Some),
        )?;
        settings.kernel = kernel.map(|kernel| kernel.0);
        settings.noise_variance = self.number("noise_variance")?;
        settings.noise_sd_column = self.name("noise_sd_column")?;
        settings.mean = self.choice("mean")?.unwrap_or_default();
        settings.train = self.choice("train")?.unwrap_or_default();
        settings.hyperprior = self.pair("hyperprior")?.map(|(mean, variance)| Hyperprior { mean, variance });
        settings.module_size = self.count("module_size")?;
        settings.partition = self.choice("partition")?.unwrap_or_default();
        settings.module_column = self.name("module_column")?;
        settings.rule = self.choice("rule")?;
        settings.query_size = self.count("query_size")?;
        settings.neighbours = self.count("neighbours")?;

        let basis = &mut settings.basis;
        basis.widths = self.list("width", "a number or several")?.unwrap_or_default();
        basis.penalties = self.list("penalty", "a number or several")?.unwrap_or_default();
        basis.domain = self.pair("domain")?;
        basis.centres = self.count("centres")?;
        basis.validation =
            Validation::one_of(self.count("folds")?, self.flag("loo")?, self.name("validation_column")?)
                .map_err(crate::errors::raise)?;
        basis.no_shuffle = self.flag("no_shuffle")?;
        basis.noise_sd = self.number("noise_sd")?;
        basis.prior_sd = self.number("prior_sd")?;
        basis.intercept_sd = self.number("intercept_sd")?;
        basis.select = self.choice("select")?;
        Ok(settings)
    }

    pub fn predict_settings(&self) -> PyResult<PredictSettings> {
        let mut settings = self.number("level")?.map(PredictSettings::at_level).unwrap_or_default();
        (settings.rule, settings.query_size) = (self.choice("rule")?, self.count("query_size")?);
        Ok(settings)
    }

    pub fn draw_settings(&self) -> PyResult<DrawSettings> {
        let mut settings = DrawSettings::new(self.count("n_samples")?.unwrap_or(1));
        (settings.latent, settings.seed) = (self.flag("latent")?, self.count("random_state")?.unwrap_or(0));
        settings.predict = self.predict_settings()?;
        Ok(settings)
    }

    pub fn update_settings(&self) -> PyResult<UpdateSettings> {
        let mut settings = UpdateSettings::default();
        settings.retrain = self.flag("retrain")?;
        Ok(settings)
    }

    /// The goal, and the number of suggestions.
    pub fn goal(&self) -> PyResult<(Goal, usize)> {
        Ok((self.choice("goal")?.unwrap_or_default(), self.count("count")?.unwrap_or(1)))
    }

    /// The folds of a cross-validation.
    pub fn folds(&self) -> PyResult<Folds> {
        let blocks = (self.list("blocks", "True, or column names")?, self.count("block_count")?);
        Folds::one_of(
            self.count("folds")?,
            self.flag("no_shuffle")?,
            self.name("group")?,
            blocks,
            self.flag("loo")?,
        )
        .map_err(crate::errors::raise)
    }

    pub fn shard_rows(&self) -> PyResult<Option<usize>> {
        self.count("shard_rows")
    }

    pub fn target(&self) -> PyResult<Option<String>> {
        self.name("target")
    }

    pub fn conventions(&self) -> PyResult<Conventions> {
        Ok(Conventions { decimal: self.choice("decimal")?, date_order: self.choice("date_order")? })
    }

    /// One thread per core if `None`.
    pub fn threads(&self) -> PyResult<Option<std::num::NonZeroUsize>> {
        self.get("threads", "a whole number from 1")
    }

    /// What to call with the activity and the share of a fit that is done.
    pub fn progress(&self) -> PyResult<Option<Py<PyAny>>> {
        self.get("progress", "")
    }

    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str, expected: &str) -> PyResult<Option<T>> {
        let value = self.0.get_item(name)?.filter(|value| !value.is_none());
        value.map(|value| value.extract().map_err(|_| invalid(name, &value, expected))).transpose()
    }

    fn number(&self, name: &str) -> PyResult<Option<f64>> {
        self.get(name, "a number")
    }

    fn count<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.get(name, "a whole number that is not negative")
    }

    fn name(&self, name: &str) -> PyResult<Option<String>> {
        self.get(name, "a column's name")
    }

    fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name, "True or False")?.unwrap_or(false))
    }

    fn pair(&self, name: &str) -> PyResult<Option<(f64, f64)>> {
        Ok(self.get::<[f64; 2]>(name, "two numbers")?.map(Into::into))
    }

    fn list<T>(&self, name: &str, expected: &str) -> PyResult<Option<Vec<T>>>
    where
        OneOrMany<T>: FromPyObjectOwned<'py>,
    {
        Ok(self.get(name, expected)?.map(|given| match given {
            OneOrMany::One(only) => vec![only],
            OneOrMany::Many(all) => all,
        }))
    }

    fn choice<T: ValueEnum>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.get::<Bound<PyAny>>(name, "")? else { return Ok(None) };
        let chosen = value.extract::<String>().ok().and_then(|text| T::from_str(&text, false).ok());
        chosen.map(Some).ok_or_else(|| {
            let names: Vec<_> = T::value_variants()
                .iter()
                .flat_map(T::to_possible_value)
                .map(|value| format!("'{}'", value.get_name()))
                .collect();
            invalid(name, &value, &format!("one of {}", names.join(", ")))
        })
    }
}

fn invalid(name: &str, value: &Bound<PyAny>, expected: &str) -> PyErr {
    SettingsError::new_err(format!("invalid value {value:?} for {name}: expected {expected}"))
}
