//! The basis model and the classical committee from the command line.

use serde_json::{Value, json};

use crate::support::{Desk, column};

const FIT: &str = "fit train.csv --target temperature";

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_basis_search_prints_its_grid() {
    let desk = Desk::new();
    let line = format!(
        "{FIT} --model basis --inputs power --width 0.5,0.25,0.1 --penalty 0,2 --folds 5 --domain -10,130 -o m"
    );
    let (text, object) = (desk.stdout(&line), desk.json(&line));
    assert!(text.contains("Mean squared error on held-out rows") && text.matches('*').count() == 1, "{text}");
    let grid = &object["grid"];
    assert_eq!((&grid["widths"], &grid["penalties"]), (&json!([0.5, 0.25, 0.1]), &json!([0.0, 2.0])));
    assert!(grid["mse"][2][1].is_f64() && grid["mse"][3].is_null() && grid["mse"][0][2].is_null());
    assert_eq!(object["domain"], json!([[-10.0, 130.0]]));
    assert_eq!(desk.json("info m")["weights"], object["weights"]);
    assert!(desk.stdout("info m").contains("contains no training rows"));
    assert_ne!(desk.json(&format!("{line} --no-shuffle"))["grid"], *grid);
    desk.refuses("evidence m", 2, "a penalised fit has no evidence");
    desk.refuses("predict m test.csv --rule poe -o out", 2, "the basis model takes no rule");
}

#[test]
fn a_bayesian_basis_fit_has_weights_and_an_evidence() {
    let desk = Desk::new();
    let fit = desk.json(&format!(
        "{FIT} --model basis --inputs power,airflow --width 0.5 --noise-sd 5 --prior-sd 20 -o m"
    ));
    assert_eq!((fit["weights"].as_array().unwrap().len(), &fit["intercept_sd"]), (50, &json!(20.0)));
    let evidence = desk.json("evidence m");
    assert_eq!(evidence["log_evidence"], fit["log_evidence"]);
    assert_eq!(keys(&evidence["gradient"]), ["noise_sd", "prior_sd", "intercept_sd"]);
}

#[test]
fn evidence_lists_its_parts() {
    let desk = Desk::new();
    let fit = desk.json(&format!("{FIT} --inputs power,fins --kernel se() --module-size 128 --partition consecutive --hyperprior -1,25 -o m"));
    let evidence = desk.json("evidence m --query test.csv");
    assert_eq!(keys(&evidence), ["log_evidence", "modules", "log_prior", "gradient", "exact_log_evidence"]);
    assert_eq!(
        keys(&evidence["gradient"]),
        ["0.se.variance", "0.se.length_scale[0]", "0.se.length_scale[1]", "noise_variance"]
    );
    let modules: Vec<f64> = serde_json::from_value(evidence["modules"].clone()).unwrap();
    assert!(
        modules.len() == 3
            && (modules.iter().sum::<f64>() - fit["log_evidence"].as_f64().unwrap()).abs() < 1e-8
    );
    assert!(desk.stdout("evidence m --query test.csv").contains("exact log evidence"));
}

#[test]
fn joint_blocks_run_on_across_batches() {
    let desk = Desk::new();
    desk.stdout(&format!("{FIT} --inputs power,airflow --module-size 50 --rule bcm --query-size 100 -o m"));
    let text = desk.read("test.csv");
    desk.write("long.csv", text.clone() + &text.split_once('\n').unwrap().1.repeat(89));
    let means = |line: &str| column(&desk.stdout(line), "temperature_mean");
    let once = means("predict m test.csv");
    assert!(means("predict m long.csv") == once.repeat(90));
    assert_eq!(means("predict m test.csv --query-size 5000000"), once);
    assert_ne!(means("predict m test.csv --query-size 7"), once);
    assert_ne!(desk.json("score m test.csv --rule rbcm"), desk.json("score m test.csv"));
}

#[test]
fn wrong_settings_are_refused_by_name() {
    let desk = Desk::new();
    let cases = [
        ("--model basis --folds 301", 1, "more folds (301) than rows (300)"),
        ("--model basis --folds 1", 2, "at least 2 folds"),
        ("--model basis --validation-column fins", 1, "leaves no rows to fit"),
        ("--model basis --width 0.1,0", 2, "the width must be positive, not 0"),
        ("--model basis --width nan", 2, "the width must be positive"),
        ("--model basis --penalty -1,2", 2, "a penalty must be zero or"),
        ("--model basis --noise-sd 0", 2, "the noise sd must be positive"),
        ("--model basis --prior-sd -1", 2, "the prior sd must be positive"),
        ("--model basis --domain 1,1", 2, "the domain must run from"),
        ("--model basis --inputs power --width 1e-9", 1, "bumps is too large for memory"),
        ("--model basis --select evidence --folds 5", 2, "holds no rows out"),
        ("--model basis --kernel se()", 2, "the basis model takes no kernel"),
        ("--width 0.1", 2, "belong to the basis model"),
        ("--hyperprior 0,0", 2, "the hyperprior's variance must be positive"),
        ("--train individual --rule nested", 2, "the rule `nested` needs shared hyperparameters"),
        ("--model gp --rule poe", 2, "takes no rule"),
        ("--module-column fins --module-size 9", 2, "takes no module size"),
        ("--rule bcm --query-size 0", 2, "the query size must be at least 1"),
    ];
    for (options, status, message) in cases {
        desk.refuses(&format!("{FIT} {options} -o out"), status, message);
    }
    desk.write("t.csv", "x,held,y\n1,0,1\n2,0,4\n");
    desk.refuses(
        "fit t.csv --target y --model basis --validation-column held -o out",
        1,
        "the validation set is empty",
    );
}
