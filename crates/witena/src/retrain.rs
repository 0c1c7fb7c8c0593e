//! Fitting a model again to the rows that it holds.

use crate::model::Engine;
use crate::processes::{Given, Processes};
use crate::{Method, Model, Monitor, Notice, Prior, Result, Settings};

impl Model {
    /// The settings that its processes were fitted with. An older file's fitted values stand in for those that were given.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let summary = &self.summary;
        let mut settings = Settings {
            method: summary.method,
            mean: summary.mean,
            seed: summary.seed,
            ..Settings::new(&summary.target)
        };
        let (Some(procedure), Some(committee)) = (&summary.procedure, self.committee()) else {
            return Ok(settings);
        };
        let (spelled_out, roster) = (summary.method != Method::Auto, committee.members().roster);
        let given = procedure.given.clone().unwrap_or_else(|| Given {
            kernel: self.kernel().filter(|_| spelled_out).map(|kernel| kernel.to_string()),
            noise_variance: spelled_out.then(|| self.noise_variance()),
            module_size: (spelled_out && roster.count > 1).then_some(roster.largest),
            ..Given::default()
        });
        settings.effort = given.effort;
        settings.kernel = given.kernel.as_deref().map(str::parse).transpose()?;
        (settings.noise_variance, settings.module_size, settings.neighbours) =
            (given.noise_variance, given.module_size, given.neighbours);
        (settings.train, settings.hyperprior, settings.partition) =
            (procedure.train, procedure.hyperprior, procedure.partition);
        (settings.rule, settings.query_size) = (Some(procedure.rule), Some(procedure.query_size));
        (settings.module_column, settings.noise_sd_column) =
            (procedure.module_column.clone(), self.noise_sd_column().map(Into::into));
        settings.check_values().map(|()| settings)
    }

    pub(crate) fn retrain(
        &mut self,
        source: &str,
        notices: &mut Vec<Notice>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let (settings, Some(committee)) = (self.settings()?, self.committee()) else { return Ok(()) };
        let (mut rows, modules, firsts) = committee.observations()?;
        rows.map_targets(|inputs, residual| self.summary.trend.restore(inputs, residual));
        self.summary.trend.axes.iter().for_each(|axes| axes.undo_in(&mut rows));
        let given = self.summary.procedure.as_ref().and_then(|procedure| procedure.given.as_ref());
        let modules = given
            .filter(|_| settings.module_column.is_some())
            .map(|given| (modules, given.module_names.clone()));
        let prior = settings.hyperprior.as_ref().map(|prior| prior as &dyn Prior);
        let job = Processes {
            settings: &settings,
            method: settings.method,
            prior,
            source,
            features: self.summary.features(),
            monitor,
        };
        let (fitted, trend, procedure) = job.fit(&mut rows, modules, None)?;

        self.sample.relocate(&firsts);
        self.sample.relocate(&fitted.positions);
        notices.extend(fitted.jittered.then_some(Notice::Jitter));
        self.engine = Engine::Committee(fitted.committee.into());
        let summary = &mut self.summary;
        (summary.trend, summary.procedure, summary.account, summary.added_rows) =
            (trend, Some(procedure), fitted.account, 0);
        self.appraise(&rows, &self.sample.raw_rows(self.summary.inputs.len()), monitor)
    }
}
