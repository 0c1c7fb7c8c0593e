//! Files past a limit are refused before they are held in memory.

use std::io::{self, Read};

use witena_table::Reader;

use crate::support::{assert_refused, gzip, options, read};

#[test]
fn an_endless_row_or_quote_is_refused() {
    let endless = |start: &'static str, byte: u8| {
        Reader::new(start.as_bytes().chain(io::repeat(byte)), "t.csv".into(), &options(|_| {}))
            .and_then(|mut reader| reader.read_all(|| true))
    };
    assert_refused(
        endless("a,b\n1,2\n3,", b'x'),
        "line 3: no row with anything in it ends within the limit of 32 MiB",
    );
    assert_refused(endless("a,b\n1,\"", b'\n'), "the quote that opens on line 2 is not closed");
}

#[test]
fn too_many_columns_or_too_long_a_cell_is_refused() {
    assert_refused(read(format!("b{}\n", ",a".repeat(100_000))), "more columns than the limit of 100000");
    assert_refused(
        read(format!("a,b\n1,{}\n", "x".repeat((1 << 20) + 1))),
        "line 2: a cell is longer than the limit of 1 MiB",
    );
    assert_eq!(
        read(format!("b{}\n1{}\n", ",a".repeat(20_000), ",2".repeat(20_000))).unwrap().numbers("b").unwrap(),
        [1.0]
    );
}

#[test]
fn a_wide_header_over_short_rows_takes_no_more_memory_than_its_text() {
    let rows = "1,2\n".repeat(3000);
    assert_eq!(read(format!("a,b{}\n{rows}", ",".repeat(50_000))).unwrap().names(), ["a", "b"]);
    assert_refused(read(format!("a,b{}c\n{rows}", ",".repeat(50_000))), "nearly all empty");
}

#[test]
fn a_file_that_expands_like_no_real_table_is_refused() {
    let megabyte = gzip(&format!("{},2\n", "1".repeat(12) + &" ".repeat(1000)).repeat(1000));
    assert_refused(
        read([gzip("a,b\n"), megabyte.repeat(1000)].concat()),
        "decompressed size is past the limit",
    );
}
