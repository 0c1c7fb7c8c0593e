use std::fs;

use witena::{Bundle, Error, Method, Model, Silent, Table};

use crate::support::{Data, assert_all_close, fixed, settings, waves};

fn saved(model: &Model) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(file.path()).unwrap();
    fs::read(file.path()).unwrap()
}

fn open(bytes: &[u8]) -> witena::Result<Model> {
    let file = tempfile::Builder::new().prefix("some-model").tempfile().unwrap();
    fs::write(file.path(), bytes).unwrap();
    Model::load(file.path())
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    match open(bytes).and_then(|model| model.verify(&Silent)) {
        Err(Error::ModelFile(message)) => {
            assert!(message.contains("some-model") && message.contains(cause), "{message}")
        }
        other => panic!("not refused: {other:?}"),
    }
}

fn small() -> Vec<u8> {
    saved(&Data::draw(12, 2, 0, 0.1, waves).fit(&settings(Method::Auto)))
}

#[test]
fn any_changed_byte_is_refused() {
    let bytes = small();
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        assert_refused(&changed, "");
    }
}

#[test]
fn a_file_of_the_wrong_length_is_refused_on_opening() {
    let bytes = small();
    for length in (9..bytes.len()).step_by(7) {
        assert_refused(&bytes[..length], "cut off");
    }
    assert_refused(&[&bytes[..], b"\n"].concat(), "damaged");
}

#[test]
fn other_files_are_refused() {
    for bytes in [&b""[..], b"x,y\n1,2\n3,4\n", &[0xff; 100], b"\xff\xff\xff\xff\xff\xff\xff\x7f{}"] {
        assert_refused(bytes, "not a witena model file");
    }
}

/// The file with the text of its header changed, under a checksum that matches.
fn forged(bytes: &[u8], change: impl FnOnce(&mut serde_json::Value)) -> Vec<u8> {
    let (length, file) = (
        u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize,
        safetensors::SafeTensors::deserialize(bytes).unwrap(),
    );
    let mut header: serde_json::Value = serde_json::from_slice(&bytes[8..8 + length]).unwrap();
    let mut description = serde_json::from_str(header["__metadata__"]["witena"].as_str().unwrap()).unwrap();
    change(&mut description);
    header["__metadata__"]["witena"] = description.to_string().into();
    let header = [&(header.to_string().len() as u64).to_le_bytes(), header.to_string().as_bytes()].concat();
    let (tensors, sums) = bytes[8 + length..]
        .split_at(bytes.len() - 8 - length - file.tensor("checksums").unwrap().data().len());
    [&header, tensors, &crc32fast::hash(&header).to_le_bytes(), &sums[4..]].concat()
}

/// The JSON pointer of every number and list.
fn pointers(value: &serde_json::Value, at: String) -> Vec<String> {
    match value {
        serde_json::Value::Object(fields) => {
            fields.iter().flat_map(|(key, value)| pointers(value, format!("{at}/{key}"))).collect()
        }
        serde_json::Value::Array(items) => items
            .iter()
            .take(2)
            .enumerate()
            .flat_map(|(i, item)| pointers(item, format!("{at}/{i}")))
            .chain([at.clone()])
            .chain(
                items
                    .iter()
                    .enumerate()
                    .skip(2)
                    .filter(|item| item.1.is_object())
                    .flat_map(|(i, item)| pointers(item, format!("{at}/{i}"))),
            )
            .collect(),
        _ => vec![at],
    }
}

#[test]
fn a_header_that_another_program_wrote_causes_no_panic_and_no_nan() {
    use serde_json::json;
    for name in ["2/columns", "2/repeats", "3/axes"] {
        let stem = format!("{}/tests/api/format-{name}", env!("CARGO_MANIFEST_DIR"));
        let (bytes, queries, mut places) = (
            fs::read(format!("{stem}.witena")).unwrap(),
            Table::read(format!("{stem}.csv")).unwrap(),
            Vec::new(),
        );
        Bundle::from_bytes(forged(&bytes, |description| places = pointers(description, String::new())))
            .unwrap();
        for place in places.iter().filter(|place| !place.starts_with("/models/1")) {
            for value in [
                json!(0),
                json!(-1),
                json!(3),
                json!(u64::MAX),
                json!(1e300),
                json!([]),
                json!(true),
                json!(null),
            ] {
                let models = Bundle::from_bytes(forged(&bytes, |description| {
                    *description.pointer_mut(place).unwrap() = value
                }));
                if let Ok(predictions) = models.and_then(|models| models[0].predict(&queries)) {
                    assert!(
                        predictions.lower.iter().chain(&predictions.sd_latent).all(|value| value.is_finite()),
                        "{place}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_newer_version_is_refused_as_such() {
    let (mut bytes, key) = (small(), br#"format_version\":"#);
    let at = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[at] = b'9';
    assert_refused(&bytes, "format version 9, and this witena reads up to 3");
}

#[test]
fn blocks_are_read_and_checked_only_when_a_query_needs_them() {
    let mut settings = fixed(Method::Committee, "se(variance=1, length_scale=0.2)", 0.01);
    settings.neighbours = Some(20);
    let model = Data::draw(10_000, 1, 0, 0.1, |x| x[0]).fit(&settings);
    let mut bytes = saved(&model);
    // With one input the rows are stored in its order, so this lies among the largest. The rows' modules follow.
    let at = bytes.len() - 8 * 10_000 - 2000;
    bytes[at] ^= 1;
    let (damaged, query) = (open(&bytes).unwrap(), |x: f64| Data(vec![vec![x, 0.0]]).table());
    assert_eq!(damaged.predict(&query(0.1)).unwrap(), model.predict(&query(0.1)).unwrap());
    let error = damaged.predict(&query(0.99)).unwrap_err().to_string();
    assert!(error.contains("block 9 of its rows does not match its checksum"), "{error}");
}

#[test]
fn it_is_a_safetensors_file_and_saves_again_unchanged() {
    let bytes = small();
    assert_eq!(
        safetensors::SafeTensors::deserialize(&bytes).unwrap().tensor("rows").unwrap().shape(),
        [12, 3]
    );
    assert_eq!(saved(&open(&bytes).unwrap()), bytes);
}

/// Each file in a `format-` folder was saved in that format, beside the predictions that it gave. Never save them again.
#[test]
fn files_of_every_format_open_and_predict_as_they_did() {
    for name in ["1/auto", "1/gp", "1/committee", "1/basis", "2/columns", "2/repeats", "3/axes", "3/global"] {
        let stem = format!("{}/tests/api/format-{name}", env!("CARGO_MANIFEST_DIR"));
        let (models, then) =
            (Bundle::load(format!("{stem}.witena")).unwrap(), Table::read(format!("{stem}.csv")).unwrap());
        // Saving again must lose nothing either.
        let model = &Bundle::from_bytes(models.to_bytes().unwrap()).unwrap()[0];
        let now = model.predict(&then).unwrap();
        for (column, values) in
            [("y_mean", now.mean), ("y_sd", now.sd), ("y_upper", now.upper), ("y_sd_latent", now.sd_latent)]
        {
            assert_all_close(&values, then.numbers(column).unwrap(), 1e-7);
        }
    }
}
