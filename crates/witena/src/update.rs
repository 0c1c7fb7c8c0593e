//! Adding rows to a fitted model.

use witena_core::committee::{Committee, DEFAULT_MODULE_SIZE, Growth, Placement, Repeats};

use crate::encoding::queries::Queries;
use crate::encoding::training::{NEEDED, log_jacobian};
use crate::model::Engine;
use crate::processes::Given;
use crate::sample::Witness;
use crate::settings::refuse;
use crate::{
    Bundle, Error, FORMAT_VERSION, Method, Model, Monitor, Notice, Result, Spread, Table, TableError, memory,
};

/// How to add rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateSettings {
    /// Whether the mean function, the hyperparameters, the modules and the calibration are learned again from all rows,
    /// as they first were. The encoding of the columns always stays.
    pub retrain: bool,
}

/// A [`Model`] or a [`Bundle`] with more rows.
#[derive(Debug)]
#[non_exhaustive]
pub struct Updated<M> {
    /// The new model.
    pub model: M,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

impl Bundle {
    /// [`Model::update`] for each target.
    pub fn update(
        &self,
        table: &Table,
        settings: &UpdateSettings,
        monitor: &dyn Monitor,
    ) -> Result<Updated<Self>> {
        let Updated { model, notices } = update(self, table, settings, monitor)?;
        Ok(Updated { model: Self(model), notices })
    }
}

fn update(
    models: &[Model],
    table: &Table,
    settings: &UpdateSettings,
    monitor: &dyn Monitor,
) -> Result<Updated<Vec<Model>>> {
    let mut notices = check_columns(models, table)?;
    let grow = |model: &Model| {
        let mut grown = model.grown(table, &mut notices, settings.retrain, monitor)?;
        if settings.retrain {
            grown.retrain(table.source(), &mut notices, monitor)?;
        }
        Ok(grown)
    };
    let grown: Vec<Model> = models.iter().map(grow).collect::<Result<_>>()?;
    if !settings.retrain
        && grown.iter().zip(models).all(|(grown, old)| grown.summary.rows == old.summary.rows)
    {
        return Err(Error::Data(format!("{}: the table has no rows with a target to add", table.source())));
    }
    Ok(Updated { model: grown, notices })
}

/// Fails if `table` lacks columns that `models` need, and names them all. Otherwise gives a notice for each new column.
fn check_columns(models: &[Model], table: &Table) -> Result<Vec<Notice>> {
    let (mut missing, mut new) = (Vec::new(), table.names().to_vec());
    for model in models {
        let (summary, target) = (&model.summary, &model.summary.target);
        let modules = summary.procedure.iter().filter_map(|procedure| procedure.module_column.as_deref());
        let needed = summary
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .chain([target.as_str()])
            .chain(model.noise_sd_column());
        for name in needed.chain(modules) {
            match model.position(table, name) {
                Err(Error::Table(TableError::UnknownColumn { .. })) if !missing.contains(&name) => {
                    missing.push(name)
                }
                Ok(position) => new.retain(|other| *other != table.names()[position]),
                Err(_) => {}
            }
        }
        // Rows that `suggest` or `predict` wrote come back with their predictions.
        new.retain(|name| {
            !name.starts_with(&format!("{target}_"))
                && !summary.columns.iter().any(|old| witena_table::same_name(old, name))
        });
    }
    if missing.is_empty() {
        return Ok(new.into_iter().filter(|name| !name.is_empty()).map(Notice::AddedColumn).collect());
    }
    let list = |names: &mut dyn Iterator<Item = &str>| {
        names.map(|name| format!("`{}`", witena_table::excerpt(name))).collect::<Vec<_>>().join(", ")
    };
    let others = if new.is_empty() {
        String::new()
    } else {
        format!("; it has {}, which the model does not know", list(&mut new.iter().map(String::as_str)))
    };
    Err(Error::Data(format!(
        "{}: the columns do not match the model's: the table lacks {}{others}",
        table.source(),
        list(&mut missing.into_iter())
    )))
}

impl Model {
    /// This model with the rows of `table` added. Unless it is retrained, it equals a fit to all rows at the same
    /// hyperparameters, mean function, encoding, domain and calibration, in which the earlier rows keep their modules.
    ///
    /// Retraining does not know of a prior that was given to [`fit_with_prior`](crate::fit_with_prior).
    pub fn update(
        &self,
        table: &Table,
        settings: &UpdateSettings,
        monitor: &dyn Monitor,
    ) -> Result<Updated<Self>> {
        let Updated { mut model, notices } = update(std::slice::from_ref(self), table, settings, monitor)?;
        Ok(Updated { model: model.remove(0), notices })
    }

    fn grown(
        &self,
        table: &Table,
        notices: &mut Vec<Notice>,
        retrain: bool,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (kept, targets, unknown) = self.known_targets(table)?;
        let queries = Queries::read(self, table)?.only(&kept);
        notices.extend(unknown.into_iter().chain(queries.notices.iter().map(|notice| match notice {
            Notice::UnseenLevel { column, .. } => Notice::AddedLevel(column.clone()),
            other => other.clone(),
        })));
        notices.extend(self.unread_columns(table).cloned());
        let (before, known) = (self.summary.rows, self.given_noise(&queries, &targets)?);
        if u32::try_from(before + kept.len()).is_err() {
            return Err(Error::TooLarge(format!(
                "{}: a model has at most {} rows",
                table.source(),
                u32::MAX
            )));
        }
        let mut rows = self.rows_to_add(&queries, &targets, &known, monitor)?;

        let (mut summary, mut sample, mut known_noise) =
            (self.summary.clone(), self.sample.clone(), self.known_noise.clone());
        let (first_row, first_position) = (sample.table_rows.max(before as u64) + 1, self.pooled_rows());
        sample.admit((before, kept.len()), summary.seed, |i| Witness {
            row: first_row + u64::from(kept[i]),
            position: (first_position + i) as u32,
            target: targets[i],
            fitted: rows.target(i),
            raw: queries.raw(i).collect(),
        });
        sample.table_rows = first_row - 1 + table.rows() as u64;
        let (jacobian, share) =
            (log_jacobian(summary.transform, &targets), kept.len() as f64 / (before + kept.len()) as f64);
        (summary.rows, summary.added_rows) = (before + kept.len(), summary.added_rows + kept.len());
        summary.log_jacobian += jacobian;
        summary.target_spread = summary
            .target_spread
            .merged(Spread::of(targets.iter().map(|&value| summary.transform.undo(value))), share);
        known_noise.iter_mut().for_each(|noise| {
            noise.mean_variance += share * (Spread::of(known.iter().copied()).mean - noise.mean_variance)
        });

        let engine = match &self.engine {
            Engine::Basis(_) if retrain => {
                return refuse(
                    "the basis model keeps no rows to retrain on; fit it again to all of them".into(),
                );
            }
            Engine::Basis(basis) if basis.report().noise_sd == 0.0 => {
                return refuse("this basis model found no noise at all, so new rows could not move it; fit it again to all rows".into());
            }
            Engine::Basis(basis) => {
                let (basis, gain) = basis.grown(&rows, monitor)?;
                summary.account.log_evidence.iter_mut().for_each(|value| *value += gain + jacobian);
                Engine::Basis(basis.into())
            }
            Engine::Committee(committee) => {
                rows.map_targets(|inputs, target| summary.trend.residual(inputs, target));
                let given = summary.procedure.as_mut().and_then(|procedure| procedure.given.as_mut());
                let (committee, positions) =
                    committee.grown(&rows, &self.growth(committee, table, &kept, given)?, monitor)?;
                sample.relocate(&positions);
                let largest = committee.members().roster.largest;
                memory::check_experts(
                    largest,
                    summary.rows,
                    &format!("{}: an expert", table.source()),
                    "fit the default model, which takes any number of rows",
                )?;
                if summary.account.log_evidence.is_some() && !retrain {
                    let (sum, jittered) = committee.log_evidence(monitor)?;
                    summary.account.log_evidence = Some(sum + summary.log_jacobian);
                    notices.extend(jittered.then_some(Notice::Jitter));
                }
                Engine::Committee(committee.into())
            }
        };
        Ok(Self { summary, known_noise, engine, sample, folder: None, format_version: FORMAT_VERSION })
    }

    /// How `committee` takes in the `kept` rows of `table`. Names of new modules are added to what was `given`.
    fn growth(
        &self,
        committee: &Committee,
        table: &Table,
        kept: &[u32],
        given: Option<&mut Given>,
    ) -> Result<Growth> {
        let (settings, roster) = (self.settings()?, committee.members().roster);
        let placement = match (&settings.module_column, given) {
            _ if settings.method == Method::Gp => Placement::Together,
            (None, _) => Placement::As(
                settings.partition,
                settings.module_size.unwrap_or(roster.largest.max(DEFAULT_MODULE_SIZE)),
            ),
            (Some(column), Some(Given { module_names, .. })) if module_names.len() == roster.count => {
                let levels = table.levels_at(self.position(table, column)?);
                let mut numbers: std::collections::HashMap<String, u32> =
                    module_names.iter().cloned().zip(0..).collect();
                let number = |&row: &u32| match &levels.names[levels.codes[row as usize] as usize] {
                    name if name.is_empty() => {
                        Err(table.cell_error(row as usize, column, NEEDED.into()).into())
                    }
                    name => Ok(*numbers.entry(name.clone()).or_insert_with(|| {
                        module_names.push(name.clone());
                        module_names.len() as u32 - 1
                    })),
                };
                Placement::Numbered(kept.iter().map(number).collect::<Result<_>>()?)
            }
            _ => {
                return refuse(
                    "this model's file is too old to have its modules' names; fit it again to add rows"
                        .into(),
                );
            }
        };
        let repeats = match settings.method {
            Method::Auto => Repeats::PooledWithoutCopies,
            _ if settings.pools_repeats() => Repeats::Pooled,
            _ => Repeats::Kept,
        };
        Ok(Growth { placement, repeats, neighbours: settings.neighbours })
    }
}
