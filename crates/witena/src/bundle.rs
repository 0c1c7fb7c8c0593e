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
    if !(1..=MOST_TARGETS).contains(&targets.len()) {
        return refuse(format!("there must be from 1 to {MOST_TARGETS} targets, not {}", targets.len()));
    }
    let mut taken = vec![false; table.names().len()];
    for name in targets.iter().chain(settings.inputs.iter().flatten()) {
        if std::mem::replace(&mut taken[table.position(name)?], true) {
            return named_twice(name);
        }
    }
    let target_columns: Vec<_> =
        targets.iter().flat_map(|name| table.position(name)).map(|at| table.names()[at].clone()).collect();
    let fit = |target: &String| {
        let mut own = Settings { target: target.clone(), ..settings.clone() };
        own.ignore.extend(targets.iter().filter(|other| *other != target).cloned());
        let mut model = crate::fit_with(table, &own, monitor)?;
        model.summary.columns.retain(|column| !target_columns.contains(column));
        Ok(model)
    };
    targets.iter().map(fit).collect::<Result<_>>().map(Bundle)
}
