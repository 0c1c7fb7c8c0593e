//! Parquet and xlsx give what CSV gives.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, DictionaryArray, Int16Array, RecordBatch, TimestampNanosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rust_xlsxwriter::{ExcelDateTime, Format as CellFormat, Workbook};
use witena_table::{Format, Kind, Table};

use crate::support::{assert_refused, levels, options, read, read_with, reader, rewrite};

const CSV: &str = "b,day,at,kind,ok\n1,2024-03-14,2024-03-14 13:30:00.5,\"x, y\",TRUE\n,1969-12-31,,=z,FALSE\n-3,,1970-01-01 00:00:01,\"x, y\",\n";

fn parquet(compression: Compression) -> Vec<u8> {
    let columns: [(&str, ArrayRef); 5] = [
        ("b", Arc::new(Int16Array::from(vec![Some(1), None, Some(-3)]))),
        ("day", Arc::new(Date32Array::from(vec![Some(19_796), Some(-1), None]))),
        (
            "at",
            Arc::new(
                TimestampNanosecondArray::from(vec![
                    Some(1_710_423_000_500_000_000),
                    None,
                    Some(1_000_000_000),
                ])
                .with_timezone("Europe/Paris"),
            ),
        ),
        ("kind", Arc::new(["x, y", "=z", "x, y"].into_iter().collect::<DictionaryArray<Int8Type>>())),
        ("ok", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None]))),
    ];
    let (batch, mut bytes) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut writer = ArrowWriter::try_new(&mut bytes, batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    bytes
}

/// The table under a title, away from the corner of the second sheet.
fn workbook() -> Result<Vec<u8>, rust_xlsxwriter::XlsxError> {
    let (mut workbook, date) = (Workbook::new(), CellFormat::new().set_num_format("dd/mm/yy hh:mm"));
    workbook.add_worksheet().set_name("Notes")?.write_column(0, 0, ["b", "7"])?;
    let sheet = workbook.add_worksheet().set_name("Runs")?.write(0, 1, "A title")?;
    sheet.write_row(2, 1, ["b", "day", "at", "kind", "ok"])?.write_column(3, 4, ["x, y", "=z", "x, y"])?;
    sheet.write(3, 1, 1)?.write(5, 1, -3)?.write_column(3, 5, [true, false])?;
    for (row, column, text) in [
        (3, 2, "2024-03-14"),
        (4, 2, "1969-12-31"),
        (3, 3, "2024-03-14 13:30:00.5"),
        (5, 3, "1970-01-01 00:00:01"),
    ] {
        sheet.write_with_format(row, column, &ExcelDateTime::parse_from_str(text)?, &date)?;
    }
    workbook.save_to_buffer()
}

#[track_caller]
fn assert_like_csv(table: &Table) {
    let summary = |table: &Table| {
        let at = |name| table.position(name).unwrap();
        let values = [
            table.numbers_at(at("b"), None),
            table.times_at(at("day"), None),
            table.times_at(at("at"), None),
        ];
        assert_eq!([table.kind_at(at("b")), table.kind_at(at("day"))], [Kind::Numbers, Kind::Times]);
        format!(
            "{:?} {:?} {:?}",
            values.map(|found| found.unwrap().values),
            levels(table, "kind"),
            levels(table, "ok")
        )
    };
    assert_eq!(summary(table), summary(&read(CSV).unwrap()));
}

#[test]
fn parquet_reads_like_csv_under_every_common_compression() {
    for name in ["uncompressed", "snappy", "zstd(1)", "gzip(1)", "lz4_raw", "brotli(1)"] {
        assert_like_csv(&read(parquet(name.parse().unwrap())).unwrap());
    }
}

#[test]
fn rows_pass_between_parquet_and_csv() {
    for (file, format) in [(parquet(Compression::SNAPPY), Format::Parquet), (CSV.into(), Format::Parquet)] {
        let table = read(rewrite(file, format, &[0.5, 1.5, 2.5])).unwrap();
        assert_like_csv(&table);
        assert_eq!(table.numbers("z").unwrap(), [0.5, 1.5, 2.5]);
    }
    let text =
        String::from_utf8(rewrite(parquet(Compression::SNAPPY), Format::Text(b'\t'), &[0.5, 1.5, 2.5]))
            .unwrap();
    assert_eq!(text.lines().nth(2), Some("\t1969-12-31\t\t'=z\tfalse\t1.5"));
}

#[test]
fn a_sheet_reads_like_csv() {
    let file = workbook().unwrap();
    let table = read_with(&file, |o| o.sheet = Some("runs".into())).unwrap();
    assert_like_csv(&table);
    assert_refused(table.numbers("b"), "t.csv, sheet `Runs`: row 2 (line 5), column `b`: the cell is empty");
    assert!(reader(&file, &options(|_| {})).unwrap().other_sheets().unwrap().contains("also has `Runs`"));
    assert_refused(
        read_with(&file, |o| o.sheet = Some("Other".into())),
        "there is no sheet `Other`; the sheets are `Notes`, `Runs`",
    );
    assert_refused(read_with(CSV, |o| o.sheet = Some("Runs".into())), "only an xlsx file has sheets");
}

#[test]
fn a_merged_cell_fills_its_rows_and_a_sheets_numbers_need_no_decimal_mark()
-> Result<(), rust_xlsxwriter::XlsxError> {
    let mut workbook = Workbook::new();
    let sheet =
        workbook.add_worksheet().write_row(0, 0, ["site", "b"])?.write_column(1, 1, [1.125, 2.125, 5.0])?;
    sheet.merge_range(1, 0, 2, 0, "north", &CellFormat::new())?.write(3, 0, "south")?.write(
        2,
        7,
        "a note at the side",
    )?;
    let table =
        read_with(workbook.save_to_buffer()?, |o| o.conventions.decimal = Some(witena_table::Decimal::Comma))
            .unwrap();
    assert_eq!(
        (levels(&table, "site"), table.numbers("b").unwrap()),
        (["north", "north", "south"].map(String::from).into(), &[1.125, 2.125, 5.0][..])
    );
    Ok(())
}

#[test]
fn a_cut_off_file_is_an_error_that_names_it() {
    for file in [parquet(Compression::SNAPPY), workbook().unwrap()] {
        (4..file.len()).step_by(97).for_each(|length| assert_refused(read(&file[..length]), "t.csv: "));
    }
}
