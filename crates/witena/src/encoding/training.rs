//! The rows of a table that a model is fitted to, as raw numbers.

use std::borrow::Cow;

use std::collections::HashMap;
use witena_core::committee::partition::{Module, by_label};

use witena_table::{Kind, Levels, Values};

use super::survey::{candidates, is_literal};
use super::{Form, SECONDS_PER_DAY};
use crate::{Error, Input, Notice, Result, Settings, Spread, Table, TableError, Transform};

/// A column that varies by less than this would underflow when squared and multiplied.
const SMALLEST_SPREAD: f64 = 1e-60;

/// What is said of a gap in a column that is no input.
pub(crate) const NEEDED: &str = "the cell is empty, and this column needs a value in every row";

/// The part of a table that a model learns from.
pub(crate) struct Training<'a> {
    pub table: &'a Table,
    /// The table's rows that are used, unless all are.
    kept: Option<Vec<u32>>,
    /// The target on the scale that it is modelled on, and its spread in its own units.
    pub target: Values<'a>,
    pub target_spread: Spread,
    /// The known variance of each row's noise, on that scale.
    pub noise: Option<Vec<f64>>,
    pub inputs: Vec<Input>,
    /// Each input's raw numbers.
    pub columns: Vec<Cow<'a, [f64]>>,
    pub notices: Vec<Notice>,
    /// Whether a kernel was written for exactly one feature per input.
    pub fixed_features: bool,
}

impl<'a> Training<'a> {
    /// Reads all rows that have a target, but for the sorted `outliers` and `held_out` rows.
    pub fn read(table: &'a Table, settings: &Settings, outliers: &[u32], held_out: &[u32]) -> Result<Self> {
        let candidates = candidates(table, settings)?;
        let target = table.numbers_at(table.position(&settings.target)?, None)?;
        let (totals, mut notices) = (table.ends_with_totals(), Vec::new());
        let rows = &target.values[..table.rows() - usize::from(totals)];
        let unknown = rows.iter().filter(|value| value.is_nan()).count();
        notices.extend(totals.then_some(Notice::TotalsRow(table.rows() as u64)));
        notices.extend(
            (unknown > 0).then(|| Notice::NoTarget { column: settings.target.clone(), rows: unknown }),
        );
        notices.extend(
            (!outliers.is_empty())
                .then(|| Notice::Outliers(outliers.iter().map(|&row| u64::from(row) + 1).collect())),
        );
        let is_kept = |row: &u32| {
            !rows[*row as usize].is_nan()
                && [outliers, held_out].iter().all(|gone| gone.binary_search(row).is_err())
        };
        let kept = (!notices.is_empty() || !held_out.is_empty())
            .then(|| (0..rows.len() as u32).filter(is_kept).collect());

        let fixed_features = settings.kernel.is_some() && is_literal(settings);
        let mut training = Self {
            table,
            kept,
            target,
            target_spread: Spread { mean: 0.0, sd: 0.0 },
            noise: None,
            inputs: Vec::new(),
            columns: Vec::new(),
            notices,
            fixed_features,
        };
        let values = std::mem::take(&mut training.target.values);
        training.target.values = training.gather(values);
        training.target_spread = training.spread(&settings.target, &training.target.values)?;
        if settings.transform != Transform::None {
            let row_in_table = |row: usize| training.row_in_table(row as u32) as usize;
            let values = transformed(settings.transform, &training.target.values, |row, cause| {
                table.cell_error(row_in_table(row), &settings.target, cause)
            })?;
            training.target.values = values.into();
        }
        if let Some(name) = &settings.noise_sd_column {
            let given = training.gather(noise_variances(table, table.position(name)?)?.into());
            training.refuse_gaps(name, &given)?;
            training.noise = Some(
                given
                    .iter()
                    .zip(&*training.target.values)
                    .map(|(&variance, &value)| settings.transform.noise(value, variance))
                    .collect(),
            );
        }
        if training.rows() > 0 {
            training.choose_inputs(&candidates, settings)?;
        }
        Ok(training)
    }

    pub fn rows(&self) -> usize {
        self.target.values.len()
    }

    /// Where one of the rows stands in the table.
    pub fn row_in_table(&self, row: u32) -> u32 {
        self.kept.as_ref().map_or(row, |kept| kept[row as usize])
    }

    /// The table's rows for those of the sorted `suspects` that are outliers. If several are all that a level has, they are
    /// what that level is like.
    pub fn outliers_among(&self, mut suspects: Vec<u32>) -> Vec<u32> {
        let categories = self
            .inputs
            .iter()
            .zip(&self.columns)
            .filter(|(input, _)| matches!(input.encoding.form, Form::Category(_)));
        for (_, codes) in categories {
            let mut levels: HashMap<u64, (usize, usize)> = HashMap::new();
            suspects.iter().for_each(|&row| levels.entry(codes[row as usize].to_bits()).or_default().0 += 1);
            codes.iter().for_each(|code| {
                levels.get_mut(&code.to_bits()).into_iter().for_each(|counts| counts.1 += 1)
            });
            suspects.retain(|&row| !matches!(levels[&codes[row as usize].to_bits()], (suspect, all) if suspect > 1 && suspect == all));
        }
        suspects.into_iter().map(|row| self.row_in_table(row)).collect()
    }

    /// The column `name`, which must have a number in every row that is used.
    pub fn numbers(&self, name: &str) -> Result<Cow<'a, [f64]>> {
        let values = self.gather(self.table.numbers_at(self.table.position(name)?, None)?.values);
        self.refuse_gaps(name, &values).map(|()| values)
    }

    /// The same for a column of numbers or of times.
    pub fn coordinates(&self, name: &str) -> Result<Cow<'a, [f64]>> {
        let position = self.table.position(name)?;
        if self.table.kind_at(position) != Kind::Times {
            return self.numbers(name);
        }
        let values = self.gather(self.table.times_at(position, None)?.values);
        self.refuse_gaps(name, &values).map(|()| values)
    }

    /// A number for each value of the column `name`, in the order of the numbers or else of the names.
    fn labels(&self, name: &str) -> Result<Cow<'a, [f64]>> {
        let position = self.table.position(name)?;
        if self.table.kind_at(position) == Kind::Numbers {
            return self.numbers(name);
        }
        let (_, codes) = self.levels(position);
        self.refuse_gaps(name, &codes).map(|()| codes.into())
    }

    pub(super) fn gather<T: Copy>(&self, values: Cow<'a, [T]>) -> Cow<'a, [T]> {
        self.kept
            .as_ref()
            .map(|kept| kept.iter().map(|&row| values[row as usize]).collect())
            .unwrap_or(values)
    }

    /// The rows that share each value of the column `name`, in the order of its [`labels`](Self::labels).
    pub fn groups(&self, name: &str) -> Result<Vec<Module>> {
        Ok(by_label(&self.labels(name)?, |a, b| (a + 0.0).total_cmp(&(b + 0.0))))
    }

    fn refuse_gaps(&self, name: &str, values: &[f64]) -> Result<()> {
        let Some(row) = values.iter().position(|value| value.is_nan()) else { return Ok(()) };
        Err(self.table.cell_error(self.row_in_table(row as u32) as usize, name, NEEDED.into()).into())
    }

    pub(super) fn refuse<T>(&self, cause: String) -> Result<T> {
        Err(Error::Data(format!("{}: {cause}", self.table.source())))
    }

    pub(super) fn spread(&self, name: &str, values: &[f64]) -> Result<Spread> {
        let mut observed = values.iter().copied().filter(|value| !value.is_nan());
        let spread = Spread::of(observed.clone());
        if spread.sd < SMALLEST_SPREAD && observed.any(|value| value != spread.mean) {
            return self.refuse(format!(
                "column `{name}` varies by less than {SMALLEST_SPREAD:e}; give it in larger units"
            ));
        }
        Ok(spread)
    }

    /// The levels that the rows have, and each row's raw number.
    pub(super) fn levels(&self, position: usize) -> (Vec<String>, Vec<f64>) {
        let Levels { names, codes } = self.table.levels_at(position);
        let (codes, mut places, mut levels) =
            (self.gather(codes.into()), vec![None; names.len()], Vec::new());
        codes.iter().for_each(|&code| places[code as usize] = Some(0.0));
        for (name, place) in names.into_iter().zip(&mut places).filter(|(_, place)| place.is_some()) {
            *place = Some(levels.len() as f64).filter(|_| !name.is_empty());
            levels.push(name);
        }
        (levels, codes.iter().map(|&code| places[code as usize].unwrap_or(f64::NAN)).collect())
    }
}

pub(super) fn in_days(times: Values) -> Values<'static> {
    Values {
        values: times.values.iter().map(|seconds| seconds / SECONDS_PER_DAY).collect(),
        spelling: times.spelling,
    }
}

/// `targets` on the scale of `transform`. `fault` makes the error for one outside its range.
pub(crate) fn transformed(
    transform: Transform,
    targets: &[f64],
    fault: impl Fn(usize, String) -> TableError,
) -> Result<Vec<f64>> {
    let values: Vec<f64> = targets.iter().map(|&target| transform.apply(target)).collect();
    let Some(row) = values.iter().position(|value| !value.is_finite()) else { return Ok(values) };
    let range = if transform == Transform::Log { "above 0" } else { "above 0 and below 1" };
    Err(fault(
        row,
        format!("the {} transform needs a target {range}, and this is {}", transform.name(), targets[row]),
    )
    .into())
}

/// The log of how much `transform` stretches the targets that have these `values`, summed.
pub(crate) fn log_jacobian(transform: Transform, values: &[f64]) -> f64 {
    if transform == Transform::None {
        0.0
    } else {
        -values.iter().map(|&value| transform.stretch(value).ln()).sum::<f64>()
    }
}

/// The squares of the column at `position`, which holds sds.
pub(crate) fn noise_variances(table: &Table, position: usize) -> Result<Vec<f64>> {
    let sds = table.numbers_at(position, None)?.values;
    let Some(row) = sds.iter().position(|&sd| sd < 0.0) else {
        return Ok(sds.iter().map(|sd| sd * sd).collect());
    };
    Err(table
        .cell_error(
            row,
            &table.names()[position],
            format!("an sd cannot be negative, and this is {}", sds[row]),
        )
        .into())
}
