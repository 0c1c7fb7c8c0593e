//! Models for several targets, which share a file.

use std::ops::Deref;

use crate::settings::{named_twice, refuse};
use crate::{Model, Monitor, Result, Settings, Table};

/// More targets than this are a table the wrong way round.
pub(crate) const MOST_TARGETS: usize = 10_000;

/// One model or more, each for its own target. It is a slice of them, and saves as one file.
#[derive(Debug)]
pub struct Bundle(pub(crate) Vec<Model>);

impl Deref for Bundle {
    type Target = [Model];

    fn deref(&self) -> &[Model] {
        &self.0
    }
}

impl From<Model> for Bundle {
    fn from(model: Model) -> Self {
        Self(vec![model])
    }
}

/// Fits a model to each of `targets`, which take the place of the one in `settings`. No target is an input to
/// another, and each is fitted to the rows that have it.
pub fn fit_each(
    table: &Table,
    settings: &Settings,
    targets: &[String],
    monitor: &dyn Monitor,
) -> Result<Bundle> {
    let target_columns: Vec<_> =
        targets.iter().flat_map(|name| table.position(name)).map(|at| &table.names()[at]).collect();
    let fit = |own: &Settings| {
        let mut model = crate::fit_with(table, own, monitor)?;
        model.summary.columns.retain(|column| !target_columns.contains(&column));
        Ok(model)
    };
    settings.for_each_target(table, targets)?.iter().map(fit).collect::<Result<_>>().map(Bundle)
}

impl Settings {
    /// These settings for each of `targets` in `table`, of which none is an input to another.
    pub fn for_each_target(&self, table: &Table, targets: &[String]) -> Result<Vec<Self>> {
        if !(1..=MOST_TARGETS).contains(&targets.len()) {
            return refuse(format!("there must be from 1 to {MOST_TARGETS} targets, not {}", targets.len()));
        }
        let mut taken = vec![false; table.names().len()];
        for name in targets.iter().chain(self.inputs.iter().flatten()) {
            if std::mem::replace(&mut taken[table.position(name)?], true) {
                return named_twice(name);
            }
        }
        let own = |target: &String| {
            let mut own = Self { target: target.clone(), ..self.clone() };
            own.ignore.extend(targets.iter().filter(|other| *other != target).cloned());
            own
        };
        Ok(targets.iter().map(own).collect())
    }
}

impl Bundle {
    /// The models' targets, in order.
    pub fn targets(&self) -> Vec<String> {
        self.iter().map(|model| model.summary.target.clone()).collect()
    }

    /// The model for `target`, which may be left out if there is only one.
    pub fn of_target(&self, target: Option<&str>) -> Result<&Model> {
        let names =
            || self.iter().map(|model| format!("`{}`", model.summary.target)).collect::<Vec<_>>().join(", ");
        let Some(target) = target else {
            return if let [only] = &self[..] {
                Ok(only)
            } else {
                refuse(format!("choose a target among {}", names()))
            };
        };
        let find =
            |same: fn(&str, &str) -> bool| self.iter().find(|model| same(&model.summary.target, target));
        let found = find(|a, b| a == b).or_else(|| find(witena_table::same_name));
        found.map_or_else(|| refuse(format!("there is no model for `{target}`, only for {}", names())), Ok)
    }
}
