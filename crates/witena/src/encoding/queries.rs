//! A query table's rows, encoded as the training rows were.

use std::borrow::Cow;

use rayon::prelude::*;
use witena_core::features::Axes;

use super::gaps::DRAWS;
use super::links::Link;
use super::training::{in_days, noise_variances};
use super::{Addition, Encoder, Form, UNSEEN};
use crate::{Error, Input, Model, Notice, Result, Table, TableError};

/// Rows with a gap or an unseen level that are expanded into their draws at a time.
const OPEN_ROWS_AT_ONCE: usize = 4096;

/// Rows of features, and what each adds.
#[derive(Default)]
pub(crate) struct Encoded {
    features: Vec<f64>,
    pub additions: Vec<Addition>,
    /// Each row's derivatives, if they were asked for.
    pub links: Vec<Vec<Link>>,
}

impl Encoded {
    pub fn of<'a>(encoder: Encoder, axes: Option<&Axes>, raws: impl Iterator<Item = &'a [f64]>) -> Self {
        let mut encoded = Self::default();
        raws.for_each(|raw| _ = encoded.push(encoder, raw));
        encoded.on(axes)
    }

    /// The same rows on any `axes`.
    fn on(mut self, axes: Option<&Axes>) -> Self {
        let dims = (self.features.len() / self.additions.len().max(1)).max(1);
        axes.inspect(|axes| {
            self.features.par_chunks_mut(dims).with_min_len(1024).for_each(|point| axes.apply(point))
        });
        self
    }

    /// Rows whose features are known, and which add nothing.
    pub fn of_features(points: &[&[f64]]) -> Self {
        Self {
            features: points.concat(),
            additions: vec![Addition::default(); points.len()],
            links: Vec::new(),
        }
    }

    fn push(&mut self, encoder: Encoder, raw: &[f64]) -> &mut Addition {
        self.additions.push_mut(encoder.encode(raw, &mut self.features))
    }

    /// The features of each row.
    pub fn each(&self) -> Vec<&[f64]> {
        let dims = self.features.len() / self.additions.len().max(1);
        (0..self.additions.len()).map(|row| &self.features[row * dims..][..dims]).collect()
    }
}

/// A model's inputs in the rows of a table, as raw numbers.
pub(crate) struct Queries<'a> {
    encoder: Encoder<'a>,
    axes: Option<&'a Axes>,
    columns: Vec<Cow<'a, [f64]>>,
    rows: usize,
    /// Each row's known noise variance in the target's units, or NaN; empty if no row has one.
    pub noise: Vec<f64>,
    /// The table, and the rows of it that these are unless they are all.
    origin: Option<(&'a Table, Option<&'a [u32]>)>,
    /// Whether rows are encoded with their derivatives.
    pub linked: bool,
    pub notices: Vec<Notice>,
}

/// What a row's unseen levels mean for its error bar.
pub(crate) struct Novelty {
    /// The variance of their effects.
    pub variance: f64,
    /// A new level varies about the average of K seen ones by (K + 1)/(K − 1) times as much as they do.
    pub stretch: f64,
}

impl<'a> Queries<'a> {
    pub fn read(model: &'a Model, table: &'a Table) -> Result<Self> {
        let mut notices = Vec::new();
        let column = |input: &Input| {
            let (position, like) = (model.position(table, &input.name)?, Some(&input.encoding.spelling));
            let values = match &input.encoding.form {
                Form::Time(_) => in_days(table.times_at(position, like)?).values,
                Form::Category(categories) => {
                    let levels = table.levels_at(position);
                    let raws: Vec<f64> = categories.raws(&levels.names);
                    let unseen =
                        raws.iter().position(|&raw| raw == UNSEEN).map(|place| levels.names[place].clone());
                    notices.extend(
                        unseen.map(|level| Notice::UnseenLevel { column: input.name.clone(), level }),
                    );
                    levels.codes.iter().map(|&code| raws[code as usize]).collect()
                }
                _ => table.numbers_at(position, like)?.values,
            };
            if let (Form::Latitude(..), Some(row)) =
                (&input.encoding.form, values.iter().position(|x| x.abs() > 90.0))
            {
                return Err(table
                    .cell_error(
                        row,
                        &input.name,
                        format!("a latitude lies between -90 and 90, and this is {}", values[row]),
                    )
                    .into());
            }
            notices.extend(
                values.iter().any(|value| value.is_nan()).then(|| Notice::MissingInput(input.name.clone())),
            );
            Ok(values)
        };
        let columns = model.summary.inputs.iter().map(column).collect::<Result<_>>()?;
        let noise = match model.noise_sd_column().map(|name| model.position(table, name)) {
            None | Some(Err(Error::Table(TableError::UnknownColumn { .. }))) => Vec::new(),
            Some(position) => noise_variances(table, position?)?,
        };
        Ok(Self {
            noise,
            notices,
            origin: Some((table, None)),
            ..Self::of_columns(model, columns, table.rows())
        })
    }

    /// Queries of no table.
    pub fn of_raws(model: &'a Model, raws: &[Vec<f64>]) -> Self {
        let column = |d: usize| raws.iter().map(|raw| raw[d]).collect();
        Self::of_columns(model, (0..model.summary.inputs.len()).map(column).collect(), raws.len())
    }

    fn of_columns(model: &'a Model, columns: Vec<Cow<'a, [f64]>>, rows: usize) -> Self {
        let encoder = Encoder(&model.summary.inputs);
        Self {
            encoder,
            axes: model.summary.trend.axes.as_ref(),
            columns,
            rows,
            noise: Vec::new(),
            origin: None,
            linked: false,
            notices: Vec::new(),
        }
    }

    /// Only these of its table's `rows`.
    pub fn only(&self, rows: &'a [u32]) -> Self {
        let gather = |values: &[f64]| {
            rows.iter().filter_map(|&row| values.get(row as usize)).copied().collect::<Vec<_>>()
        };
        let columns = self.columns.iter().map(|column| gather(column).into()).collect();
        let origin = self.origin.map(|(table, _)| (table, Some(rows)));
        Self {
            columns,
            rows: rows.len(),
            noise: gather(&self.noise),
            origin,
            notices: self.notices.clone(),
            ..*self
        }
    }

    /// The error for a cell of one of the rows.
    pub fn fault(&self, row: usize, column: &str, cause: &str) -> Error {
        let Some((table, rows)) = self.origin else { return Error::Data(cause.into()) };
        table.cell_error(rows.map_or(row, |rows| rows[row] as usize), column, cause.into()).into()
    }

    /// One row, with a gap for an unseen level.
    pub fn raw(&self, row: usize) -> impl Iterator<Item = f64> {
        (0..self.columns.len())
            .map(move |d| if self.is_unseen(d, row) { f64::NAN } else { self.columns[d][row] })
    }

    /// Every row, with one stand-in for each gap or unseen level.
    pub fn encoded(&self) -> Encoded {
        let (mut encoded, mut raw) = (Encoded::default(), Vec::new());
        for row in 0..self.rows {
            raw.clear();
            raw.extend(self.raw(row));
            encoded.links.extend(self.linked.then(|| self.encoder.links(&raw, &raw)));
            encoded.push(self.encoder, &raw);
        }
        encoded.on(self.axes)
    }

    /// What `ask` says of each row. Where one stand-in will not do, it is what `mix` makes of the row's [`DRAWS`].
    pub fn answers<T>(
        &self,
        ask: impl Fn(&Encoded) -> Result<Vec<T>>,
        mix: impl Fn(usize, &[T]) -> T,
    ) -> Result<Vec<T>> {
        let mut answers = ask(&self.encoded())?;
        for rows in self.open_rows().chunks(OPEN_ROWS_AT_ONCE) {
            let draws = ask(&self.draws(rows))?;
            rows.iter()
                .zip(draws.chunks(DRAWS))
                .for_each(|(&row, draws)| answers[row as usize] = mix(row as usize, draws));
        }
        Ok(answers)
    }

    /// The rows that one stand-in will not do for.
    pub fn open_rows(&self) -> Vec<u32> {
        (0..self.rows as u32)
            .filter(|&row| (0..self.columns.len()).any(|d| self.is_open(d, row as usize)))
            .collect()
    }

    /// [`DRAWS`] versions of each of `rows`, with likely values where it is open.
    fn draws(&self, rows: &[u32]) -> Encoded {
        let mut encoded = Encoded::default();
        for row in rows.iter().map(|&row| row as usize) {
            let given: Vec<f64> = self.columns.iter().map(|column| column[row]).collect();
            let open: Vec<usize> = (0..given.len()).filter(|&d| self.is_open(d, row)).collect();
            let gaps = |d: usize| &self.encoder.0[d].encoding.gaps;
            let surprise: f64 = open.iter().filter(|&&d| given[d].is_nan()).map(|&d| gaps(d).surprise).sum();
            for draw in 0..DRAWS {
                let mut raw = given.clone();
                // Each open input goes through all its values, in an order of its own.
                open.iter()
                    .zip(ORDERS.iter().cycle())
                    .for_each(|(&d, order)| raw[d] = gaps(d).draw(&given, order[draw]));
                encoded.links.extend(self.linked.then(|| self.encoder.links(&given, &raw)));
                encoded.push(self.encoder, &raw).doubt += surprise;
            }
        }
        encoded.on(self.axes)
    }

    pub fn novelty(&self, row: usize) -> Option<Novelty> {
        let each = self.encoder.0.iter().enumerate().filter_map(|(d, input)| match &input.encoding.form {
            Form::Category(categories) if self.is_unseen(d, row) => Some(Novelty {
                variance: categories.variance,
                stretch: 1.0 + 2.0 / (categories.levels().len() - 1) as f64,
            }),
            _ => None,
        });
        each.reduce(|a, b| Novelty { variance: a.variance + b.variance, stretch: a.stretch.max(b.stretch) })
    }

    /// The inputs in which a row has an unseen level.
    pub fn unseen(&self, row: usize) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |&d| self.is_unseen(d, row))
    }

    fn is_category(&self, d: usize) -> bool {
        self.encoder.0[d].encoding.form.categories().is_some()
    }

    fn is_unseen(&self, d: usize, row: usize) -> bool {
        self.columns[d][row] == UNSEEN && self.is_category(d)
    }

    fn is_open(&self, d: usize, row: usize) -> bool {
        self.is_unseen(d, row)
            || self.columns[d][row].is_nan()
                && !self.encoder.0[d].encoding.gaps.are_learned(self.is_category(d))
    }
}

/// Orders that are all but uncorrelated, so that the effects of several gaps add up as independent ones do.
const ORDERS: [[usize; DRAWS]; 6] = [
    [0, 1, 2, 3, 4, 5, 6, 7],
    [2, 4, 3, 5, 6, 0, 7, 1],
    [2, 7, 0, 6, 1, 5, 4, 3],
    [6, 0, 2, 7, 1, 4, 5, 3],
    [6, 5, 3, 2, 1, 0, 4, 7],
    [4, 3, 1, 6, 7, 2, 0, 5],
];
