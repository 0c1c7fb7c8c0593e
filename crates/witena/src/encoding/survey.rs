//! Which columns become inputs, and of what kind.

use std::borrow::Cow;

use rayon::prelude::*;
use witena_table::{Kind, Spelling, Values};

use super::training::{Training, in_days};
use super::{Categories, Encoding, Form, names};
use crate::{Error, Family, Input, Method, Notice, Result, Settings, Spread, Table, TableError};

/// Past this, the time to train a length-scale for each input stops being seconds.
pub(crate) const MOST_INPUTS: usize = 1000;

/// Levels in all of a model's categories together, and the bytes of their names.
const MOST_LEVELS: (usize, usize) = (500_000, 16 << 20);

/// Text is free if more than this share of its cells occur only once.
const FREE_TEXT: f64 = 0.8;

/// One column, looked at.
enum Survey<'a> {
    Useful(Input, Cow<'a, [f64]>),
    /// To be set aside, unless it is all there is.
    Doubtful(Input, Cow<'a, [f64]>, Notice),
    Useless(Option<Notice>),
}

impl<'a> Training<'a> {
    /// Takes as inputs those of the `candidates` that carry something.
    pub(super) fn choose_inputs(&mut self, candidates: &[usize], settings: &Settings) -> Result<()> {
        let surveys: Vec<_> =
            candidates.par_iter().map(|&position| self.survey(position, settings)).collect();
        self.choose(surveys.into_iter().collect::<Result<_>>()?)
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
        let levels = self
            .inputs
            .iter()
            .filter_map(|input| input.encoding.form.categories())
            .flat_map(Categories::levels);
        if levels.clone().count() > MOST_LEVELS.0 || levels.map(String::len).sum::<usize>() > MOST_LEVELS.1 {
            let (count, megabytes) = (MOST_LEVELS.0, MOST_LEVELS.1 >> 20);
            return self.refuse(format!("the categories are past the limit of {count} levels, or {megabytes} MiB of names; ignore the largest"));
        }
        Ok(())
    }
}

/// The positions of the columns that may become inputs.
pub(super) fn candidates(table: &Table, settings: &Settings) -> Result<Vec<usize>> {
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
pub(super) fn is_literal(settings: &Settings) -> bool {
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
