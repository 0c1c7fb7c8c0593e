//! `cv`, `report` and `--transform`.

use crate::support::{Desk, column};

#[test]
fn cv_gives_the_keys_of_score_and_says_what_it_relearned() {
    let desk = Desk::with_model();
    let scores = desk.json("score m.witena test.csv");
    for (options, method, folds) in [
        ("--folds 3", "random", 3),
        ("--group fins --folds 2", "groups", 2),
        ("--blocks power,airflow", "blocks", 5),
        ("--loo", "loo", 0),
    ] {
        let found = desk.json(&format!("cv train.csv --target temperature --model gp {options}"));
        assert!(scores.as_object().unwrap().keys().all(|key| found[key].is_number()));
        assert!(found["rows"] == 300 && found["method"] == method && found["relearned"] == (folds > 0));
        assert_eq!(found["folds"].as_array().unwrap().len(), folds);
    }
    assert!(
        desk.stdout("cv train.csv --target temperature --loo")
            .contains("hyperparameters, mean and encoding are kept from all rows")
    );
    desk.refuses("cv train.csv --target temperature --loo --group fins", 2, "choose one");
    desk.refuses("cv train.csv --target temperature --folds 301", 1, "more folds (301)");
}

#[test]
fn a_report_is_the_same_from_the_fit_and_from_the_file() {
    let desk = Desk::new();
    desk.stdout("fit train.csv --target temperature -o m.witena --report first.html");
    desk.stdout("report m.witena -o second.html --threads 1");
    desk.stdout("report m.witena -o third.html --table test.csv");
    assert_eq!(desk.read("first.html"), desk.read("second.html"));
    assert!(desk.read("third.html").contains("100 rows of a table given"));
    desk.refuses("report m.witena -o m.witena", 2, "would replace");
    desk.refuses("fit train.csv --target temperature -o new --report new", 2, "would replace");
    desk.refuses("report m.witena -o out --target drag", 2, "only for `temperature`");
}

#[test]
fn a_transform_keeps_intervals_in_range_and_names_a_row_outside_it() {
    let desk = Desk::new();
    assert_eq!(
        desk.json("fit train.csv --target temperature --transform log -o m.witena")["transform"],
        "log"
    );
    desk.write("far.csv", "power,airflow,fins,humidity\n900,40,2,50\n");
    assert!(column(&desk.stdout("predict m.witena far.csv"), "temperature_lower")[0] > 0.0);
    desk.refuses("fit train.csv --target temperature --transform logit -o out", 1, "row 1");
}
