//! Which columns a model reads, and their numbers as rows.

use witena_core::Rows;

use crate::{Error, Family, Input, Notice, Result, Settings, Spread, Table};

/// Past this, the time to train a length-scale for each input stops being seconds.
pub(crate) const MOST_INPUTS: usize = 1000;

/// A column that varies by less than this would underflow when squared and multiplied.
const SMALLEST_SPREAD: f64 = 1e-60;

/// The names of the inputs, and a notice for each column that was set aside.
pub(crate) fn choose_inputs(table: &Table, settings: &Settings) -> Result<(Vec<String>, Vec<Notice>)> {
    let others = || settings.special_columns().chain(&settings.ignore);
    for name in others().filter(|name| !table.names().contains(name)) {
        table.position(name)?;
    }
    let candidates = settings.inputs.as_deref().unwrap_or(table.names());
    let candidates: Vec<_> = candidates.iter().filter(|name| others().all(|other| other != *name)).collect();
    let refuse = |cause: String| Err(Error::Data(format!("{}: {cause}", table.source())));
    if candidates.is_empty() {
        return refuse(format!("there is no input column to predict `{}` from", settings.target));
    }
    if candidates.len() > MOST_INPUTS {
        return refuse(format!("there are {} inputs, and the limit is {MOST_INPUTS}", candidates.len()));
    }

    // A domain, or a kernel that names columns or fixes distances, means what it says, even for a column that never varies.
    let mut leaves = settings.kernel.iter().flat_map(|kernel| kernel.leaves());
    let literal = settings.basis.domain.is_some()
        || leaves
            .any(|leaf| leaf.on.is_some() || leaf.length_scale.is_some() || leaf.family == Family::Linear);
    let (mut inputs, mut notices) = (Vec::new(), Vec::new());
    for name in candidates.into_iter().chain([&settings.target]) {
        let values = table.numbers(name)?;
        let constant = values.iter().all(|value| *value == values[0]);
        if !constant && Spread::of(values.iter().copied()).sd < SMALLEST_SPREAD {
            return refuse(format!(
                "column `{name}` varies by less than {SMALLEST_SPREAD:e}; give it in larger units"
            ));
        }
        match (*name == settings.target, constant && !literal) {
            (true, _) => {}
            (false, true) => notices.push(Notice::ConstantColumn(name.clone())),
            (false, false) => inputs.push(name.clone()),
        }
    }
    Ok((inputs, notices))
}

/// The training rows: `inputs`, the target and any known noise.
pub(crate) fn training_rows(table: &Table, inputs: &[String], settings: &Settings) -> Result<Rows> {
    let noise = settings.noise_sd_column.as_ref().map(|name| noise_variances(table, name)).transpose()?;
    let mut columns = numbers(table, inputs.iter().chain([&settings.target]))?;
    columns.extend(noise.as_deref());
    Ok(Rows::new(inputs.len(), noise.is_some(), interleave(&columns, table.rows())))
}

/// The inputs of a model in the rows of a table.
pub(crate) struct Queries {
    values: Vec<f64>,
    rows: usize,
}

impl Queries {
    pub fn read(table: &Table, inputs: &[Input]) -> Result<Self> {
        let columns = numbers(table, inputs.iter().map(|input| &input.name))?;
        Ok(Self { values: interleave(&columns, table.rows()), rows: table.rows() })
    }

    /// The inputs of each row.
    pub fn each(&self) -> Vec<&[f64]> {
        let dims = self.values.len() / self.rows.max(1);
        (0..self.rows).map(|row| &self.values[row * dims..][..dims]).collect()
    }
}

/// The columns called `names`.
fn numbers<'a, 'n>(table: &'a Table, names: impl Iterator<Item = &'n String>) -> Result<Vec<&'a [f64]>> {
    names.map(|name| Ok(table.numbers(name)?)).collect()
}

/// The squares of the column `name`, which holds sds.
pub(crate) fn noise_variances(table: &Table, name: &str) -> Result<Vec<f64>> {
    let sds = table.numbers(name)?;
    match sds.iter().position(|&sd| sd < 0.0) {
        Some(row) => Err(table
            .cell_error(row, name, format!("an sd cannot be negative, and this is {}", sds[row]))
            .into()),
        None => Ok(sds.iter().map(|sd| sd * sd).collect()),
    }
}

/// The columns' values, row after row.
fn interleave(columns: &[&[f64]], rows: usize) -> Vec<f64> {
    let mut values = Vec::with_capacity(rows * columns.len());
    for row in 0..rows {
        values.extend(columns.iter().map(|column| column[row]));
    }
    values
}
