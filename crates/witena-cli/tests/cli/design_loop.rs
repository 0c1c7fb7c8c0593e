//! `sample`, `suggest`, `update`, and what `predict` can add.

use crate::support::{Desk, column};

#[test]
fn draws_are_columns_that_the_seed_decides() {
    let desk = Desk::with_model();
    let csv = desk.stdout("sample m.witena test.csv --draws 3 --seed 5");
    assert!(csv.starts_with(
        "power,airflow,fins,humidity,temperature,temperature_draw_1,temperature_draw_2,temperature_draw_3\n"
    ));
    assert_eq!(
        desk.json("sample m.witena test.csv --draws 3 --seed 5")["temperature_draw_2"],
        serde_json::json!(column(&csv, "temperature_draw_2"))
    );
    assert_ne!(csv, desk.stdout("sample m.witena test.csv --draws 3"));
    desk.refuses("sample m.witena test.csv --draws 0 -o out", 2, "at least 1");
    desk.refuses("sample m.witena test.csv --draws 99999999999 -o out", 2, "the limit is");
}

#[test]
fn predict_adds_gradients_and_components() {
    let csv = Desk::with_model().stdout("predict m.witena test.csv --gradients --components");
    assert!(column(&csv, "temperature_mean_per_power").iter().all(|&slope| slope > 0.0));
    let parts: Vec<_> = csv
        .lines()
        .next()
        .unwrap()
        .split(',')
        .filter(|name| name.contains("_part_") && !name.ends_with("_sd"))
        .collect();
    assert!(
        parts.len() > 1
            && (parts.iter().map(|name| column(&csv, name)[9]).sum::<f64>()
                - column(&csv, "temperature_mean")[9])
                .abs()
                < 1e-6
    );
}

#[test]
fn suggestions_are_the_candidates_own_rows_and_can_be_added_as_they_are() {
    let desk = Desk::with_model();
    let (rows, candidates) = (
        desk.json("suggest m.witena test.csv --count 4 --goal maximise")["row"].clone(),
        desk.read("test.csv"),
    );
    desk.stdout("suggest m.witena test.csv --count 4 --goal maximise -o next.csv");
    for (line, row) in desk.read("next.csv").lines().skip(1).zip(rows.as_array().unwrap()) {
        assert!(line.starts_with(candidates.lines().nth(row.as_u64().unwrap() as usize).unwrap()));
    }
    desk.stdout("suggest m.witena test.csv --count 4 --goal maximise -o next.parquet");
    assert_eq!(desk.json("score m.witena next.parquet"), desk.json("score m.witena next.csv"));

    let (before, after) = (desk.json("info m.witena"), desk.json("update m.witena next.csv -o m.witena"));
    assert!(
        after["rows"] == 304
            && after["kernel"] == before["kernel"]
            && desk.json("info m.witena")["added_rows"] == 4
    );
    assert_ne!(desk.json("update m.witena next.csv -o n.witena --retrain")["kernel"], before["kernel"]);
}

#[test]
fn a_failed_update_leaves_the_model_as_it_was() {
    let desk = Desk::with_model();
    let before = std::fs::read(desk.path("m.witena")).unwrap();
    desk.write("wrong.csv", "power,flow,temperature\n1,2,3\n");
    desk.refuses(
        "update m.witena wrong.csv -o m.witena",
        1,
        "lacks `airflow`, `fins`, `humidity`; it has `flow`",
    );
    desk.write("wrong.csv", "power,airflow,fins,humidity,temperature\n1,2,3,4,5\n1,2,3,4,hot\n");
    desk.refuses("update m.witena wrong.csv -o m.witena", 1, "row 2");
    desk.refuses("update m.witena test.csv -o test.csv", 2, "would replace");
    assert_eq!(std::fs::read(desk.path("m.witena")).unwrap(), before);
}
