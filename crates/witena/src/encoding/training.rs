//! Which rows and columns of a table a model is fitted to, as raw numbers.

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;
use witena_table::{Kind, Levels, Spelling, Values};

use super::{Categories, Encoding, Form, SECONDS_PER_DAY, names};
use crate::{Error, Family, Input, Method, Notice, Result, Settings, Spread, Table, TableError};

/// Past this, the time to train a length-scale for each input stops being seconds.
pub(crate) const MOST_INPUTS: usize = 1000;

/// Levels in all of a model's categories together, and the bytes of their names.
const MOST_LEVELS: (usize, usize) = (500_000, 16 << 20);

/// A column that varies by less than this would underflow when squared and multiplied.
const SMALLEST_SPREAD: f64 = 1e-60;

/// Text is free if more than this share of its cells occur only once.
const FREE_TEXT: f64 = 0.8;

/// The part of a table that a model learns from.
pub(crate) struct Training<'a> {
    pub table: &'a Table,
    /// The table's rows that are used, unless all are.
    kept: Option<Vec<u32>>,
    pub target: Values<'a>,
    /// The known variance of each row's noise.
    pub noise: Option<Vec<f64>>,
    pub inputs: Vec<Input>,
    /// Each input's raw numbers.
    pub columns: Vec<Cow<'a, [f64]>>,
    pub notices: Vec<Notice>,
    /// Whether a kernel was written for exactly one feature per input.
    pub fixed_features: bool,
}

/// One column, looked at.
enum Survey<'a> {
    Useful(Input, Cow<'a, [f64]>),
    /// To be set aside, unless it is all there is.
    Doubtful(Input, Cow<'a, [f64]>, Notice),
    Useless(Option<Notice>),
}

impl<'a> Training<'a> {
    /// Reads all rows that have a target, but for the sorted `outliers`.
    pub fn read(table: &'a Table, settings: &Settings, outliers: &[u32]) -> Result<Self> {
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
        let is_kept = |row: &u32| !rows[*row as usize].is_nan() && outliers.binary_search(row).is_err();
        let kept = (!notices.is_empty()).then(|| (0..rows.len() as u32).filter(is_kept).collect());

        let fixed_features = settings.kernel.is_some() && is_literal(settings);
        let mut training = Self {
            table,
            kept,
            target,
            noise: None,
            inputs: Vec::new(),
            columns: Vec::new(),
            notices,
            fixed_features,
        };
        let values = std::mem::take(&mut training.target.values);
        training.target.values = training.gather(values);
        training.spread(&settings.target, &training.target.values)?;
        if let Some(name) = &settings.noise_sd_column {
            training.noise =
                Some(training.gather(noise_variances(table, table.position(name)?)?.into()).into_owned());
            training.refuse_gaps(name, training.noise.as_deref().unwrap_or_default())?;
        }
        if training.rows() > 0 {
            let surveys: Vec<_> =
                candidates.par_iter().map(|&position| training.survey(position, settings)).collect();
            training.choose(surveys.into_iter().collect::<Result<_>>()?)?;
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

    /// A number for each value of the column `name`, in the order of the numbers or else of the names.
    pub fn labels(&self, name: &str) -> Result<Cow<'a, [f64]>> {
        let position = self.table.position(name)?;
        if self.table.kind_at(position) == Kind::Numbers {
            return self.numbers(name);
        }
        let (_, codes) = self.levels(position);
        self.refuse_gaps(name, &codes).map(|()| codes.into())
    }

    fn gather<T: Copy>(&self, values: Cow<'a, [T]>) -> Cow<'a, [T]> {
        self.kept
            .as_ref()
            .map(|kept| kept.iter().map(|&row| values[row as usize]).collect())
            .unwrap_or(values)
    }

    fn refuse_gaps(&self, name: &str, values: &[f64]) -> Result<()> {
        let Some(row) = values.iter().position(|value| value.is_nan()) else { return Ok(()) };
        let cause = "the cell is empty, and this column needs a value in every row".into();
        Err(self.table.cell_error(self.row_in_table(row as u32) as usize, name, cause).into())
    }

    fn refuse<T>(&self, cause: String) -> Result<T> {
        Err(Error::Data(format!("{}: {cause}", self.table.source())))
    }

    fn spread(&self, name: &str, values: &[f64]) -> Result<Spread> {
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
    fn levels(&self, position: usize) -> (Vec<String>, Vec<f64>) {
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

    fn survey(&self, position: usize, settings: &Settings) -> Result<Survey<'a>> {
        let (table, name) = (self.table, &self.table.names()[position]);
        let declared = settings
            .categories
            .iter()
            .any(|other| table.position(other).is_ok_and(|other| other == position));
        let (form, Values { values, spelling }) =
            match if declared { Kind::Categories } else { table.kind_at(position) } {
                Kind::Text => return Ok(self.category(position, settings.inputs.is_none())),
                Kind::Categories => return Ok(self.category(position, false)),
                Kind::Empty => (
                    Form::Number(None),
                    Values { values: vec![f64::NAN; table.rows()].into(), spelling: Spelling::default() },
                ),
                Kind::Numbers => {
                    (Form::Number(None), table.numbers_at(position, None).map_err(or_categories)?)
                }
                Kind::Times => {
                    (Form::Time(Vec::new()), in_days(table.times_at(position, None).map_err(or_categories)?))
                }
            };
        let values = self.gather(values);
        let (spread, gaps) =
            (self.spread(name, &values)?, values.iter().filter(|value| value.is_nan()).count());
        let automatic = settings.effective_method() == Method::Auto
            && settings.inputs.is_none()
            && form == Form::Number(None);
        let whole = || values.iter().all(|value| value.fract() == 0.0 || value.is_nan());
        let input = Input {
            name: name.clone(),
            spread,
            importance: 0.0,
            encoding: Encoding { form, spelling, ..Encoding::default() },
        };
        Ok(match () {
            _ if gaps == values.len() => {
                Survey::Useless((!names::is_unnamed(name)).then(|| Notice::EmptyColumn(name.clone())))
            }
            // Doubles cannot tell such long numbers apart.
            _ if automatic && names::is_id(name) && spread.mean.abs() > 1e15 => self.category(position, true),
            _ if spread.sd == 0.0 && is_literal(settings) => Survey::Useful(input, values),
            _ if spread.sd == 0.0 && gaps == 0 => Survey::Useless(Some(Notice::ConstantColumn(name.clone()))),
            // All that such a column says is whether it was filled in.
            _ if spread.sd == 0.0 => self.category(position, false),
            _ if automatic && names::labels_rows(name) && whole() && all_differ(&values) => {
                Survey::Doubtful(input, values, Notice::RowCounter(name.clone()))
            }
            _ if automatic && names::is_id(name) && whole() => self.category(position, true),
            _ => Survey::Useful(input, values),
        })
    }

    fn category(&self, position: usize, may_be_free: bool) -> Survey<'a> {
        let (name, (levels, codes)) = (self.table.names()[position].clone(), self.levels(position));
        if let [only] = &levels[..] {
            return Survey::Useless(Some(if only.is_empty() {
                Notice::EmptyColumn(name)
            } else {
                Notice::ConstantColumn(name)
            }));
        }
        let mut counts = vec![0usize; levels.len()];
        codes.iter().filter(|code| !code.is_nan()).for_each(|&code| counts[code as usize] += 1);
        let once = counts.iter().filter(|&&count| count == 1).count();
        let free = may_be_free && once > 2 && once as f64 > FREE_TEXT * counts.iter().sum::<usize>() as f64;
        let encoding = Encoding { form: Form::Category(Categories::new(levels)), ..Encoding::default() };
        let input =
            Input { name: name.clone(), spread: Spread { mean: 0.0, sd: 0.0 }, importance: 0.0, encoding };
        if free {
            Survey::Doubtful(input, codes.into(), Notice::FreeText(name))
        } else {
            Survey::Useful(input, codes.into())
        }
    }

    fn choose(&mut self, surveys: Vec<Survey<'a>>) -> Result<()> {
        let mut have_one = surveys.iter().any(|survey| matches!(survey, Survey::Useful(..)));
        for survey in surveys {
            match survey {
                Survey::Useless(notice) => self.notices.extend(notice),
                Survey::Doubtful(_, _, notice) if have_one => self.notices.push(notice),
                Survey::Useful(input, values) | Survey::Doubtful(input, values, _) => {
                    // A query must be able to name it.
                    self.table.position(&input.name)?;
                    self.inputs.push(input);
                    self.columns.push(values);
                    have_one = true;
                }
            }
        }
        let levels = self.inputs.iter().flat_map(|input| {
            if let Form::Category(found) = &input.encoding.form { found.levels() } else { &[] }
        });
        if levels.clone().count() > MOST_LEVELS.0 || levels.map(String::len).sum::<usize>() > MOST_LEVELS.1 {
            let (count, megabytes) = (MOST_LEVELS.0, MOST_LEVELS.1 >> 20);
            return self.refuse(format!("the categories are past the limit of {count} levels, or {megabytes} MiB of names; ignore the largest"));
        }
        Ok(())
    }
}

/// The positions of the columns that may become inputs.
fn candidates(table: &Table, settings: &Settings) -> Result<Vec<usize>> {
    let positions = |names: &mut dyn Iterator<Item = &String>| {
        names.map(|name| Ok(table.position(name)?)).collect::<Result<Vec<_>>>()
    };
    let (special, _) =
        (positions(&mut settings.special_columns())?, positions(&mut settings.categories.iter())?);
    // A name that several columns share is ignored in all of them.
    let is_shared = |name: &&String| table.names().iter().filter(|other| other == name).count() > 1;
    let ignored = positions(&mut settings.ignore.iter().filter(|name| !is_shared(name)))?;
    let named = settings.inputs.as_ref().map(|names| positions(&mut names.iter())).transpose()?;
    let roles: Vec<_> = special.iter().chain(named.iter().flatten()).collect();
    if let Some(&twice) = (0..roles.len()).find(|&i| roles[..i].contains(&roles[i])).map(|i| roles[i]) {
        return crate::settings::named_twice(&table.names()[twice]);
    }
    let mut candidates = named.unwrap_or_else(|| (0..table.names().len()).collect());
    candidates.retain(|position| {
        !special.contains(position)
            && !ignored.contains(position)
            && !settings.ignore.contains(&table.names()[*position])
    });
    let count = candidates
        .iter()
        .filter(|&&position| !table.names()[position].is_empty() || table.kind_at(position) != Kind::Empty)
        .count();
    let cause = match count {
        0 => format!("there is no input column to predict `{}` from", settings.target),
        1..=MOST_INPUTS => return Ok(candidates),
        _ => format!("there are {count} inputs, and the limit is {MOST_INPUTS}"),
    };
    Err(Error::Data(format!("{}: {cause}", table.source())))
}

/// A domain, or a kernel that names columns or fixes distances, means what it says, even for a column that never varies.
fn is_literal(settings: &Settings) -> bool {
    let mut leaves = settings.kernel.iter().flat_map(|kernel| kernel.leaves());
    settings.basis.domain.is_some()
        || leaves
            .any(|leaf| leaf.on.is_some() || leaf.length_scale.is_some() || leaf.family == Family::Linear)
}

/// Adds the way out for a column whose stray word is meant.
fn or_categories(mut error: TableError) -> TableError {
    match &mut error {
        TableError::Cell { cause, .. }
            if cause.contains("is not a number") || cause.ends_with("is not a date") =>
        {
            cause.push_str("; if the column is categories, name it in --categories")
        }
        _ => {}
    }
    error
}

fn all_differ(values: &[f64]) -> bool {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.windows(2).all(|pair| pair[0] != pair[1])
}

pub(super) fn in_days(times: Values) -> Values<'static> {
    Values {
        values: times.values.iter().map(|seconds| seconds / SECONDS_PER_DAY).collect(),
        spelling: times.spelling,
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
