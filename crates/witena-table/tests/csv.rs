//! Reading and writing CSV.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use witena_table::{OutputFile, Reader, Result, Table, Writer};

fn reader(bytes: impl AsRef<[u8]>) -> Result<Reader> {
    Reader::new(Cursor::new(bytes.as_ref().to_vec()), "t.csv".into())
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    reader(bytes)?.read_all(|| true)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// `text` written out again, two rows at a time, with `added` as a column `z`.
fn rewrite(text: &str, added: &[f64]) -> String {
    let (mut reader, mut output) = (reader(text).unwrap(), Vec::new());
    let mut writer = Writer::new(&mut output, &reader, &["z".into()]);
    for some in added.chunks(2) {
        writer.write(&reader.next_batch(2).unwrap().unwrap(), &[some]).unwrap();
    }
    writer.finish().unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let files = [
        b"a,b\n1,2\n3,-0.5\n".to_vec(),
        b"a,b\r\n1,2\r\n3,-0.5".to_vec(),
        b"a,b\r1,2\r3,-0.5\r".to_vec(),
        b"\xef\xbb\xbfa,b\n1,2\n3,-0.5\n".to_vec(),
        b"\n\"a\", b \n\"1\", 2.0\n\n,\n+3e0,-.5\n \n".to_vec(),
        b"a,note,b\n1,\"caf\xe9,\nau lait\",2\n3,,-0.5\n".to_vec(),
        gzip("a,b\n1,2\n3,-0.5\n"),
        [gzip("a,b\n1,2\n"), gzip("3,-0.5\n")].concat(),
    ];
    for file in files {
        let table = read(&file).unwrap();
        assert_eq!(
            [table.numbers("a").unwrap(), table.numbers("b").unwrap()],
            [[1.0, 3.0], [2.0, -0.5]],
            "{file:?}"
        );
    }
}

#[test]
fn faults_name_the_file_the_row_the_column_and_the_cause() {
    let cases = [
        ("", "t.csv: the file is empty"),
        ("a,b\n1,2\n3\n", "t.csv: row 2 (line 3) has 1 cell, but the header has 2"),
        ("a,b\n1,2\n\n3,4,5\n", "t.csv: row 2 (line 4) has 3 cells, but the header has 2"),
        ("a,b\r\n1,2\r\n3,oops\r\n", "t.csv: row 2 (line 3), column `b`: `oops` is not a number"),
        ("a,b\n1,\n", "t.csv: row 1 (line 2), column `b`: the cell is empty"),
        ("a,b\n1,inf", "t.csv: row 1 (line 2), column `b`: `inf` is not a finite number"),
        ("a,b\n1,1e200\n", "`1e200` is too large"),
        ("a,c\n1,2\n", "t.csv: there is no column `b`; the columns are `a`, `c`"),
        ("b,b\n1,2\n", "t.csv: more than one column is called `b`"),
        ("a;b\n1;2\n", "cells must be separated by commas"),
    ];
    for (text, message) in cases {
        let error = read(text).and_then(|table| table.numbers("b").map(drop)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_cut_off_gzip_file_is_an_error_and_not_a_shorter_table() {
    let bytes = gzip(&(0..5000).map(|i| format!("{i},{i}\n")).collect::<String>());
    for length in [bytes.len() / 2, bytes.len() - 1] {
        assert!(read(&bytes[..length]).unwrap_err().to_string().starts_with("t.csv: "));
    }
}

#[test]
fn cells_pass_through_and_formulas_stay_text() {
    let written = rewrite("id,=x\n007,-1.50\n\"a,b\",=1+1\n@me,-\n", &[0.1, 2.0, -3e-30]);
    assert_eq!(written, "id,'=x,z\n007,-1.50,0.1\n\"a,b\",'=1+1,2.0\n'@me,'-,-3e-30\n");
}

#[test]
fn an_output_replaces_the_old_file_only_when_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    std::fs::write(&path, "old").unwrap();
    for (commit, expected) in [(false, "old"), (true, "new")] {
        let mut file = OutputFile::create(&path).unwrap();
        file.write_all(b"new").unwrap();
        if commit {
            file.commit().unwrap()
        } else {
            drop(file)
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn written_numbers_read_back_to_the_bit(numbers in prop::collection::vec((-1.0..1.0, -300..60i32), 1..20)) {
        let numbers: Vec<f64> = numbers.into_iter().map(|(digits, power)| digits * 10f64.powi(power)).collect();
        let table = read(rewrite(&format!("a\n{}", "1\n".repeat(numbers.len())), &numbers)).unwrap();
        prop_assert_eq!(table.numbers("z").unwrap(), numbers);
    }

    #[test]
    fn any_text_gives_whole_finite_columns_or_an_error_that_names_the_file(text in "[ab1.e,\"\r\n é-]{0,40}") {
        let table = read(format!("a,b\n{text}"));
        match table.and_then(|table| Ok((table.rows(), table.numbers("b")?.to_vec()))) {
            Ok((rows, column)) => prop_assert!(column.len() == rows && column.iter().all(|value| value.is_finite())),
            Err(error) => prop_assert!(error.to_string().starts_with("t.csv: row ")),
        }
    }
}
