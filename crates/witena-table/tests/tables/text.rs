//! Reading and writing CSV.

use std::io::Write;

use proptest::prelude::*;
use witena_table::{Format, OutputFile};

use crate::support::{assert_refused, config, gzip, levels, options, read, read_with, reader};

fn rewrite(text: &str, added: &[f64]) -> String {
    String::from_utf8(crate::support::rewrite(text, Format::Text(b','), added)).unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let files = [
        b"a,b\n1,2\n3,-0.5\n".to_vec(),
        b"a,b\r\n1,2\r\n3,-0.5".to_vec(),
        b"a,b\r1,2\r3,-0.5\r".to_vec(),
        b"\xef\xbb\xbfa,b\n1,2\n3,-0.5\n".to_vec(),
        b"\n\"a\", b \n\"1\", 2.0\n\n+3e0,-.5\n \n,\n,\n".to_vec(),
        b"a,note,b\n1,\"caf\xe9,\nau lait\",2\n3,,-0.5\n".to_vec(),
        b"a;b\n1;2\n3;-0,5\n".to_vec(),
        b"a\tb\n1\t2\n3\t-0,5\n".to_vec(),
        b"a|b\n1|2\n3|-0.5\n".to_vec(),
        b"# a b\n1 2\n3 -0.5\n".to_vec(),
        b"# a,b\n1,2\n3,-0.5\n\x1a".to_vec(),
        b"\"a\" \"b\"\n\"r1\" 1 2\n\"r2\" 3 -0.5\n".to_vec(),
        b"a,b\n1,2\n3,\"-0,5\"\n".to_vec(),
        b"A,B,\n1,2,\n3,-0.5,\n".to_vec(),
        b"a,b\n1,2,\n3,-0.5,\n".to_vec(),
        b"a, note, b\n1, \"x, y\", 2\n3, 5\" nail, -0.5\n".to_vec(),
        b"Results, 2026\n\na;b\n1,0;2,0\n3,0;-0,5\n".to_vec(),
        b"Results,,\n,,\nid,a,b\n7,1,2\n8,3,-0.5\n".to_vec(),
        b"b\n# Exported: today\nBy,someone\na,b\n1,2\n3,-0.5\n".to_vec(),
        b"sep=;\r\na;b\r\n1;2\r\n3;-0.5\r\n".to_vec(),
        utf16("\u{feff}a\tb\r\n1\t2\r\n3\t-0.5\r\n", u16::to_le_bytes),
        utf16("\u{feff}a,b\n1,2\n3,-0.5\n", u16::to_be_bytes),
        gzip("a,b\n1,2\n3,-0.5\n"),
        [gzip("a,b\n1,2\n"), gzip("3,-0.5\n")].concat(),
    ];
    for file in files {
        let table = read(&file).unwrap_or_else(|error| panic!("{}: {error}", file.escape_ascii()));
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
        ("a,b\n1,\"2\n3,4\n", "t.csv: the quote that opens on line 2 is not closed"),
        ("a,b\r\"x\ry\",2\r\r3,oops\r", "t.csv: row 2 (line 5), column `b`"),
        ("B,a,B \n1,2,3\n", "t.csv: more than one column is called `b`"),
        ("a\tc\tb\n1\t\"x\t1\n2\ty\t2\n3\t12\"\t3\n", "the quote that opens on line 2 takes in whole rows"),
        ("a\0,\0b\0\n\0", "choose --encoding utf-16le"),
    ];
    for (text, message) in cases {
        assert_refused(read(text).and_then(|table| table.numbers("b").map(drop)), message);
    }
}

#[test]
fn accents_read_alike_in_every_encoding_however_late_they_come() {
    for plain_rows in [0, 200_000] {
        let text = format!("a,b\n{}2,Zoë\n3,café\n", "1,x\n".repeat(plain_rows));
        let windows: Vec<u8> = text.chars().map(|c| c as u8).collect();
        let decomposed = text.replace('é', "e\u{301}").into_bytes();
        for file in
            [windows, decomposed, utf16(&format!("\u{feff}{text}"), u16::to_le_bytes), text.into_bytes()]
        {
            assert_eq!(levels(&read(file).unwrap(), "b")[plain_rows..], ["Zoë", "café"]);
        }
    }
    assert_refused(
        read_with(b"a,b\n1,caf\xe9\n", |o| o.encoding = Some("utf-8".into())),
        "`a,b\\n1,caf` is not UTF-8",
    );
}

#[test]
fn a_table_of_one_column_is_not_cut_at_its_commas_or_spaces() {
    assert_eq!(read("b\n1,5\n2,25\n").unwrap().numbers("b").unwrap(), [1.5, 2.25]);
    assert_eq!(
        levels(&read("b\nNew York City\nSan Luis Obispo\n").unwrap(), "b"),
        ["New York City", "San Luis Obispo"]
    );
}

#[test]
fn a_blank_line_is_a_gap_in_a_table_of_one_column() {
    assert_eq!(levels(&read("b\r\n1\r\n\r\n3\r\n\r\n").unwrap(), "b"), ["1", "", "3"]);
}

#[test]
fn a_comma_in_a_name_does_not_mislead_beside_decimal_commas() {
    let rows: String = (0..60).map(|i| format!("{i},5;{i}\n")).collect();
    assert_eq!(read(format!("Länge, m;b\n{rows}")).unwrap().names(), ["Länge, m", "b"]);
}

#[test]
fn columns_may_be_lined_up_with_spaces() {
    let table = read_with("  a     b\n 10   2.5\n  3 -10.5\n", |o| o.separator = Some(b' ')).unwrap();
    assert_eq!(table.numbers("b").unwrap(), [2.5, -10.5]);
}

#[test]
fn an_exact_name_wins_over_one_in_another_case() {
    let table = read("B,b,Größe\n1,2,3\n").unwrap();
    assert_eq!(["B", " b ", "GRÖSSE"].map(|name| table.position(name).unwrap()), [0, 1, 2]);
}

#[test]
fn a_row_of_gaps_keeps_its_place_unless_it_is_at_the_end() {
    let mut reader = reader("a,b\n1,2\n,\n3,4\n,\n", &options(|_| {})).unwrap();
    assert_eq!((reader.read_all(|| true).unwrap().rows(), reader.empty_rows_at_end()), (3, 1));
}

#[test]
fn a_long_file_reads_alike_whole_and_in_batches_and_its_faults_keep_their_places() {
    let rows: String = (0..120_000).map(|i| format!("{i},\"line\r\n\"\"{}\"\"\"\r\n", i % 7)).collect();
    let text = format!("b,note\r\n{rows}");
    let (whole, mut batches) = (read(&text).unwrap(), reader(&text, &options(|_| {})).unwrap());
    let (mut numbers, mut notes) = (Vec::<f64>::new(), Vec::new());
    while let Some(batch) = batches.next_batch(25_000).unwrap() {
        numbers.extend(batch.table.numbers("b").unwrap());
        notes.extend(levels(&batch.table, "note"));
    }
    assert_eq!(numbers, (0..120_000).map(f64::from).collect::<Vec<_>>());
    assert_eq!((&numbers[..], &notes), (whole.numbers("b").unwrap(), &levels(&whole, "note")));
    assert_eq!(notes[119_999], "line\r\n\"5\"");
    assert_refused(
        read(format!("{text}oops,x\r\n")).unwrap().numbers("b"),
        "row 120001 (line 240002), column `b`: `oops`",
    );
    assert_refused(read(format!("{text}1,2,3\r\n")), "row 120001 (line 240002) has 3 cells");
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
    assert_eq!(
        rewrite("a;b\n-1,5;-2+3\n+4%;-1 cmd\n", &[1.0, 2.0]),
        "a,b,z\n\"-1,5\",'-2+3,1.0\n+4%,'-1 cmd,2.0\n"
    );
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
    #![proptest_config(config())]

    #[test]
    fn written_numbers_read_back_to_the_bit(numbers in prop::collection::vec((-1.0..1.0, -300..60i32), 1..20)) {
        let numbers: Vec<f64> = numbers.into_iter().map(|(digits, power)| digits * 10f64.powi(power)).collect();
        let table = read(rewrite(&format!("b\n{}", "1\n".repeat(numbers.len())), &numbers)).unwrap();
        prop_assert_eq!(table.numbers("z").unwrap(), numbers);
    }

    #[test]
    fn any_cells_that_are_written_as_csv_read_back(cells in prop::collection::vec("[xy][xy,;\"\r\n é]{0,6}[xy]", 1..30), separator in "[,;\t|]") {
        let rows = cells.iter().enumerate().map(|(i, cell)| format!("{i}{separator}\"{}\"\n", cell.replace('"', "\"\"")));
        let text = format!("a{separator}b\n{}", rows.collect::<String>());
        prop_assert_eq!(levels(&read_with(text, |o| o.separator = separator.bytes().next()).unwrap(), "b"), cells);
    }

    #[test]
    fn any_text_gives_whole_finite_columns_or_an_error_that_names_the_file(text in "[ab1.e,\"\r\n é-]{0,40}") {
        let table = read(format!("a,b\n{text}"));
        match table.and_then(|table| Ok((table.rows(), table.numbers("b")?.to_vec()))) {
            Ok((rows, column)) => prop_assert!(column.len() == rows && column.iter().all(|value| value.is_finite())),
            Err(error) => prop_assert!(error.to_string().starts_with("t.csv: ")),
        }
    }
}
