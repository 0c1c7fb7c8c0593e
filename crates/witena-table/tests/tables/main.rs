//! Reading and writing tables.

mod cells;
mod formats;
mod limits;
mod support;
mod text;
