use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use witena_table::{Format, ReadOptions, Reader, Result, Table, Writer};

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Options that expect a column `b`.
pub fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.expected = vec!["b".into()];
    change(&mut options);
    options
}

pub fn reader(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Reader> {
    Reader::new(Cursor::new(bytes.as_ref().to_vec()), "t.csv".into(), options)
}

pub fn read_with(bytes: impl AsRef<[u8]>, change: impl FnOnce(&mut ReadOptions)) -> Result<Table> {
    reader(bytes, &options(change))?.read_all(|| true)
}

pub fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    read_with(bytes, |_| {})
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// `file` written out again, two rows at a time, with `added` as a column `z`.
pub fn rewrite(file: impl AsRef<[u8]>, format: Format, added: &[f64]) -> Vec<u8> {
    let (mut reader, mut output) = (reader(file, &options(|_| {})).unwrap(), Vec::new());
    let mut writer = Writer::new(&mut output, format, &reader, &["z".into()]);
    for some in added.chunks(2) {
        writer.write(&reader.next_batch(2).unwrap().unwrap(), &[], &[some]).unwrap();
    }
    writer.finish().unwrap();
    output
}

/// Each row's level in the column `name`.
pub fn levels(table: &Table, name: &str) -> Vec<String> {
    let levels = table.levels_at(table.position(name).unwrap());
    levels.codes.iter().map(|&code| levels.names[code as usize].clone()).collect()
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T>, message: &str) {
    let error = outcome.err().unwrap_or_else(|| panic!("not refused with {message}")).to_string();
    assert!(error.contains(message), "{error}");
}
