//! Named columns, and where their rows came from.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use unicode_normalization::UnicodeNormalization;

use crate::error::excerpt;
use crate::values::Spelling;
use crate::{Column, Conventions, Error, Levels, Place, ReadOptions, Reader, Result, cell};

/// Named columns of equal length.
///
/// A cell that makes no sense is an error only when its column is asked for, so a table may carry text
/// that the model does not use.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) origin: Arc<Origin>,
    pub(crate) columns: Vec<Column>,
    rows: usize,
    /// Rows of the file that came before this table, if it is a batch.
    pub(crate) rows_before: u64,
    /// The column that labels a last row of totals, once that is known.
    pub(crate) totals: OnceLock<Option<usize>>,
    /// The row and line of each row that is not on the line after the last one's. Empty without a text file.
    lines: Vec<(usize, u64)>,
    /// What [`numbers`](Self::numbers) made of a column of text.
    parsed: Vec<OnceLock<Vec<f64>>>,
}

/// What all batches of one file share.
#[derive(Debug)]
pub(crate) struct Origin {
    pub source: String,
    pub names: Vec<String>,
    pub conventions: Conventions,
    /// Whether some column has decimal commas, so that a point may group thousands.
    pub decimal_commas: bool,
    /// The file's first rows, which may show how to read a batch that could mean two things.
    pub opening: Vec<Column>,
    /// How each column was read the first time that there was a choice. Later batches are read alike.
    pub settled: Vec<OnceLock<Spelling>>,
}

impl Origin {
    pub fn new(source: String, names: Vec<String>, conventions: Conventions, opening: &[Column]) -> Self {
        Self {
            source,
            settled: vec![OnceLock::new(); names.len()],
            names: names.iter().map(|name| cell::trim(name).to_owned()).collect(),
            conventions,
            decimal_commas: conventions.decimal == Some(crate::Decimal::Comma)
                || opening.iter().any(Column::has_decimal_commas),
            opening: Vec::new(),
        }
    }
}

/// Whether two names differ only in case, padding, or how their accents are stored.
pub fn same_name(a: &str, b: &str) -> bool {
    let (a, b) = (cell::trim(a), cell::trim(b));
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_uppercase().nfc().eq(b.to_uppercase().nfc())
}

impl Table {
    /// Reads a whole file: delimited text, plain or gzipped, xlsx or Parquet.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, &ReadOptions::default())
    }

    /// [`read`](Self::read), with options for what the file does not settle.
    pub fn read_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Reader::open(path, options)?.read_all(|| true)
    }

    /// A table of the given numbers, with NaN for a gap.
    ///
    /// ```
    /// let table = witena_table::Table::from_columns([("x", vec![0.0, 1.0]), ("y", vec![2.0, 3.0])])?;
    /// assert_eq!(table.numbers("y")?, [2.0, 3.0]);
    /// # Ok::<(), witena_table::Error>(())
    /// ```
    pub fn from_columns<N: Into<String>>(columns: impl IntoIterator<Item = (N, Vec<f64>)>) -> Result<Self> {
        Self::new(
            columns.into_iter().map(|(name, values)| (name, Column::numbers(values))),
            Conventions::default(),
        )
    }

    /// A table of columns of any kind.
    pub fn new<N: Into<String>>(
        columns: impl IntoIterator<Item = (N, Column)>,
        conventions: Conventions,
    ) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<_>) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let expected = columns.first().map_or(0, Column::len);
        if let Some((name, column)) = names.iter().zip(&columns).find(|(_, column)| column.len() != expected)
        {
            return Err(Error::UnequalColumns { column: name.clone(), found: column.len(), expected });
        }
        let origin = Origin::new("table".into(), names, conventions, &columns);
        Ok(Self::of(Arc::new(origin), columns, 0, Vec::new()))
    }

    pub(crate) fn of(
        origin: Arc<Origin>,
        columns: Vec<Column>,
        rows_before: u64,
        lines: Vec<(usize, u64)>,
    ) -> Self {
        let (rows, parsed) = (columns.first().map_or(0, Column::len), vec![OnceLock::new(); columns.len()]);
        Self { origin, columns, rows, rows_before, totals: OnceLock::new(), lines, parsed }
    }

    /// Adds the next rows of the same file.
    pub(crate) fn append(&mut self, pieces: Vec<Self>) {
        use rayon::prelude::*;
        let mut more = vec![Vec::new(); self.columns.len()];
        for piece in pieces {
            self.lines.extend(piece.lines.iter().map(|&(row, line)| (self.rows + row, line)));
            self.rows += piece.rows;
            more.iter_mut().zip(piece.columns).for_each(|(more, column)| more.push(column));
        }
        let columns = self.columns.par_iter_mut().zip(more);
        columns.for_each(|(column, more)| more.into_iter().for_each(|piece| column.append(piece)));
    }

    /// The same, as the part of a table of `all_rows` that comes after `rows_before`, so that messages count on from those.
    pub fn part_of(self, rows_before: u64, all_rows: u64) -> Self {
        let is_last = rows_before + self.rows as u64 >= all_rows;
        Self { rows_before, totals: if is_last { OnceLock::new() } else { None.into() }, ..self }
    }

    /// The name that messages give it: its file's, if it has one.
    pub fn source(&self) -> &str {
        &self.origin.source
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.origin.names
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Where the column `name` stands. Case and padding matter only if two columns differ in nothing else.
    pub fn position(&self, name: &str) -> Result<usize> {
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..self.columns.len()).filter(|&place| same(&self.names()[place], name)).collect()
        };
        let exact = matching(|a, b| a == cell::trim(b));
        match (if exact.is_empty() { matching(same_name) } else { exact })[..] {
            [position] => Ok(position),
            [] => Err(self.unknown_column(name)),
            _ => Err(Error::AmbiguousColumn { table: self.source().into(), column: name.into() }),
        }
    }

    /// The error for a column that is not there.
    pub fn unknown_column(&self, name: &str) -> Error {
        Error::UnknownColumn {
            table: self.source().into(),
            column: name.into(),
            columns: self.names().into(),
        }
    }

    /// The column `name`, every cell of which must be a finite number.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        let column = self.position(name)?;
        let values = match self.numbers_at(column, None)?.values {
            Cow::Borrowed(values) => values,
            Cow::Owned(values) => self.parsed[column].get_or_init(|| values),
        };
        match values.iter().position(|value| value.is_nan()) {
            Some(row) => Err(self.cell_error(
                row,
                &self.names()[column],
                "the cell is empty, and a number is needed".into(),
            )),
            None => Ok(values),
        }
    }

    /// The column at `position` as categories, whatever it holds.
    pub fn levels_at(&self, position: usize) -> Levels {
        self.columns[position].levels()
    }

    /// The error for a cell that a caller cannot use. `row` counts from 0 within this table.
    pub fn cell_error(&self, row: usize, column: &str, cause: String) -> Error {
        let run =
            self.lines.partition_point(|&(first, _)| first <= row).checked_sub(1).map(|run| self.lines[run]);
        let place = Place {
            row: self.rows_before + row as u64 + 1,
            line: run.map(|(first, line)| line + (row - first) as u64),
        };
        Error::Cell { table: self.source().into(), place, column: excerpt(column), cause }
    }
}
