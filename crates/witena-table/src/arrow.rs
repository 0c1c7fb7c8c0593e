//! Arrow arrays as columns, and Parquet files as Arrow batches.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::ChunkReader;

use crate::cell::number;
use crate::cell::time::Zone;
use crate::column::Cells;
use crate::{Column, limits};

/// Decoded at a time.
const BATCH_BYTES: usize = 4 << 20;

impl Column {
    /// The cells of some Arrow arrays of one type, end to end. Dictionaries are categories, and durations and times
    /// of day are seconds. A list or other nested value is its text.
    pub fn from_arrow<'a>(arrays: impl IntoIterator<Item = &'a dyn Array>) -> Result<Self, ArrowError> {
        let mut column = Self::numbers(Vec::new());
        for array in arrays {
            column.append(convert(array)?);
        }
        Ok(column)
    }
}

fn convert(array: &dyn Array) -> Result<Column, ArrowError> {
    let scaled = |array: &dyn Array, per_second: f64| -> Result<Vec<f64>, ArrowError> {
        let counts = cast(array, &DataType::Int64)?;
        // Whole seconds apart, as a count of nanoseconds has more digits than a double.
        let whole = per_second.max(1.0) as i64;
        let seconds = |count: i64| {
            (count / whole) as f64 * (whole as f64 / per_second).round() + (count % whole) as f64 / per_second
        };
        Ok(counts.as_primitive::<Int64Type>().iter().map(|count| count.map_or(f64::NAN, seconds)).collect())
    };
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    };
    Ok(match array.data_type() {
        kind if kind.is_numeric() || kind.is_null() => {
            let numbers = cast(array, &DataType::Float64)?;
            let numbers = numbers.as_primitive::<Float64Type>();
            if kind.is_integer() && numbers.iter().flatten().any(|value| value.abs() >= number::EXACT_BELOW) {
                return Ok(Column::text(texts(array)?));
            }
            Column::numbers(match numbers.null_count() {
                0 => numbers.values().to_vec(),
                _ => numbers.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
            })
        }
        DataType::Date32 => Column(Cells::Times(scaled(array, 1.0 / 86_400.0)?, Zone::Unstated)),
        DataType::Date64 => Column(Cells::Times(scaled(array, 1e3)?, Zone::Unstated)),
        DataType::Timestamp(unit, zone) => Column(Cells::Times(
            scaled(array, per_second(unit))?,
            zone.as_deref().map_or(Zone::Unstated, Zone::named),
        )),
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => Column::text(
            scaled(array, per_second(unit))?
                .into_iter()
                .map(|seconds| if seconds.is_nan() { String::new() } else { number::clock_text(seconds) }),
        ),
        DataType::Dictionary(..) => Column(Cells::Categories(texts(array)?.into_iter().collect())),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Column::text(
            cast(array, &DataType::Utf8View)?.as_string_view().iter().map(Option::unwrap_or_default),
        ),
        _ => Column::text(texts(array)?),
    })
}

/// Each value as text; a null is empty.
pub(crate) fn texts(array: &dyn Array) -> Result<Vec<String>, ArrowError> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
    (0..array.len()).map(|row| formatter.value(row).try_to_string()).collect()
}

/// An open Parquet file.
pub(crate) struct Parquet {
    batches: ParquetRecordBatchReader,
    pub schema: SchemaRef,
    pub rows: u64,
    /// The size of the file, and the least that it takes in memory.
    pub bytes: (u64, u64),
    /// What is left of the last batch that was decoded.
    rest: Option<RecordBatch>,
}

impl Parquet {
    pub fn open(file: impl ChunkReader + 'static) -> Result<Self, String> {
        let packed = file.len();
        guarded(|| {
            let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
            let (schema, groups) = (builder.schema().clone(), builder.metadata().row_groups());
            let sum = |part: fn(&RowGroupMetaData) -> i64| {
                groups.iter().fold(0u64, |sum, group| sum.saturating_add(part(group).max(0) as u64))
            };
            let (rows, columns) = (sum(|group| group.num_rows()), schema.fields().len());
            let expanded = rows
                .saturating_mul(8 * columns as u64)
                .max(sum(|group| group.total_byte_size()))
                .max(sum(texts_size));
            let row_bytes = (expanded / rows.max(1)).max(8) as usize;
            let batches = builder.with_batch_size((BATCH_BYTES / row_bytes).max(16)).build()?;
            Ok(Self { batches, schema, rows, bytes: (packed, expanded), rest: None })
        })
        .and_then(|file| limits::check_columns(file.schema.fields().len()).map(|()| file))
    }

    /// Up to `count` more rows.
    pub fn next_batches(&mut self, mut count: usize) -> Result<Vec<RecordBatch>, String> {
        let mut batches = Vec::new();
        while count > 0 {
            let Some(batch) =
                guarded(|| self.rest.take().map(Ok).or_else(|| self.batches.next()).transpose())?
            else {
                break;
            };
            let taken = count.min(batch.num_rows());
            self.rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            batches.push(batch.slice(0, taken));
            count -= taken;
        }
        Ok(batches)
    }
}

/// The bytes of a group's text once its dictionaries are expanded, as far as the file says.
fn texts_size(group: &RowGroupMetaData) -> i64 {
    group
        .columns()
        .iter()
        .flat_map(|column| column.unencoded_byte_array_data_bytes())
        .fold(0, i64::saturating_add)
}

/// The parquet crate panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T, ArrowError>) -> Result<T, String> {
    let outcome =
        catch_unwind(AssertUnwindSafe(read)).map_err(|_| "the Parquet file is damaged".to_owned())?;
    outcome.map_err(|cause| format!("cannot read it as Parquet: {cause}"))
}
