use std::path::Path;

use crate::error::excerpt;
use crate::{Error, Place, Reader, Result};

/// Numbers are refused beyond this size, where their squares and products would overflow.
const LARGEST_NUMBER: f64 = 1e60;

/// Named columns of equal length.
///
/// A cell that is no number is an error only when its column is asked for, so a table may carry text
/// that the model does not use.
#[derive(Debug, Clone)]
pub struct Table {
    source: String,
    names: Vec<String>,
    columns: Vec<Column>,
    rows: usize,
    /// Rows of the file that came before this table, if it is a batch.
    rows_before: u64,
}

#[derive(Debug, Clone)]
enum Column {
    Numbers(Vec<f64>),
    /// The first cell that is no number, and why.
    Unusable(Place, String),
}

impl Table {
    /// Reads a whole CSV file, plain or gzipped.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Reader::open(path)?.read_all(|| true)
    }

    /// A table of the given columns.
    ///
    /// ```
    /// let table = witena_table::Table::from_columns([("x", vec![0.0, 1.0]), ("y", vec![2.0, 3.0])])?;
    /// assert_eq!(table.numbers("y")?, [2.0, 3.0]);
    /// # Ok::<(), witena_table::Error>(())
    /// ```
    pub fn from_columns<N: Into<String>>(columns: impl IntoIterator<Item = (N, Vec<f64>)>) -> Result<Self> {
        let mut table = Self::empty("table".into(), Vec::new(), 0);
        for (name, values) in columns {
            if table.names.is_empty() {
                table.rows = values.len();
            } else if values.len() != table.rows {
                return Err(Error::UnequalColumns {
                    column: name.into(),
                    found: values.len(),
                    expected: table.rows,
                });
            }
            table.names.push(name.into());
            table.columns.push(match values.iter().position(|&value| !is_usable(value)) {
                Some(i) => {
                    let place = Place { row: i as u64 + 1, line: None };
                    Column::Unusable(place, cause(format!("{:?}", values[i]).as_bytes()))
                }
                None => Column::Numbers(values),
            });
        }
        Ok(table)
    }

    /// The name that messages give it: its file's, if it has one.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Where the column `name` stands.
    pub fn position(&self, name: &str) -> Result<usize> {
        let mut matches = self.names.iter().enumerate().filter(|(_, other)| *other == name);
        match (matches.next(), matches.next()) {
            (Some((position, _)), None) => Ok(position),
            (Some(_), Some(_)) => {
                Err(Error::AmbiguousColumn { table: self.source.clone(), column: name.into() })
            }
            (None, _) => Err(Error::UnknownColumn {
                table: self.source.clone(),
                column: name.into(),
                columns: self.names.clone(),
            }),
        }
    }

    /// The column `name`, every cell of which must be a finite number.
    pub fn numbers(&self, name: &str) -> Result<&[f64]> {
        match &self.columns[self.position(name)?] {
            Column::Numbers(values) => Ok(values),
            Column::Unusable(place, cause) => Err(self.error(*place, name, cause.clone())),
        }
    }

    /// The error for a cell whose number a caller cannot use. `row` counts from 0 within this table.
    pub fn cell_error(&self, row: usize, column: &str, cause: String) -> Error {
        self.error(Place { row: self.rows_before + row as u64 + 1, line: None }, column, cause)
    }

    fn error(&self, place: Place, column: &str, cause: String) -> Error {
        Error::Cell { table: self.source.clone(), place, column: excerpt(column), cause }
    }

    pub(crate) fn empty(source: String, names: Vec<String>, rows_before: u64) -> Self {
        Self { source, columns: vec![Column::Numbers(Vec::new()); names.len()], names, rows: 0, rows_before }
    }

    pub(crate) fn push<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>, place: Place) {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            if let Column::Numbers(values) = column {
                match parse(cell).filter(|&value| is_usable(value)) {
                    Some(value) => values.push(value),
                    None => *column = Column::Unusable(place, cause(cell)),
                }
            }
        }
        self.rows += 1;
    }
}

pub(crate) fn parse(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell.trim_ascii()).ok()
}

fn is_usable(value: f64) -> bool {
    value.abs() <= LARGEST_NUMBER
}

fn cause(cell: &[u8]) -> String {
    let text = excerpt(&String::from_utf8_lossy(cell.trim_ascii()));
    match parse(cell) {
        _ if text.is_empty() => "the cell is empty, and a number is needed".into(),
        Some(value) if value.is_finite() => format!("`{text}` is too large; the limit is {LARGEST_NUMBER:e}"),
        Some(_) => format!("`{text}` is not a finite number"),
        None => format!("`{text}` is not a number"),
    }
}
