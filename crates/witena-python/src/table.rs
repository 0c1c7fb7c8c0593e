//! Arrays and Arrow tables as one table.

use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3_arrow::PyTable;
use witena::{Column, Conventions, Table};

use crate::errors::{DataError, raise};

/// Some columns' names, and an array of doubles or an Arrow table that starts with those columns.
#[derive(FromPyObject)]
pub struct Part<'py>(Vec<String>, Bound<'py, PyAny>);

/// The `parts` side by side.
pub fn join(parts: Vec<Part>, conventions: Conventions) -> PyResult<Table> {
    let mut columns = Vec::new();
    for Part(names, cells) in parts {
        if let Ok(array) = cells.extract::<PyReadonlyArray2<f64>>() {
            if array.as_array().ncols() != names.len() {
                let (found, names) = (array.as_array().ncols(), names.join("`, `"));
                return Err(DataError::new_err(format!(
                    "an array of {found} columns was given for `{names}`"
                )));
            }
            columns.extend(
                names.into_iter().zip(
                    array.as_array().columns().into_iter().map(|column| Column::numbers(column.to_vec())),
                ),
            );
            continue;
        }
        let unreadable = |cause: PyErr| match cause.is_instance_of::<PyException>(cells.py()) {
            true => DataError::new_err(format!("table: Arrow cannot take the frame: {cause}")),
            false => cause,
        };
        let (batches, schema) = cells.extract::<PyTable>().map_err(unreadable)?.into_inner();
        for (place, name) in names.into_iter().enumerate().take(schema.fields().len()) {
            let column = cells
                .py()
                .detach(|| Column::from_arrow(batches.iter().map(|batch| batch.column(place).as_ref())));
            let column =
                column.map_err(|cause| DataError::new_err(format!("table: column `{name}`: {cause}")))?;
            columns.push((name, column));
        }
    }
    Table::new(columns, conventions).map_err(raise)
}
