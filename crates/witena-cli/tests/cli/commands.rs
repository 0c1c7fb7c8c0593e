use serde_json::json;
use witena::{Settings, Table};

use crate::support::{Desk, column};

#[test]
fn fit_and_info_explain_the_model() {
    let desk = Desk::new();
    let fit = desk.stdout("fit train.csv --target temperature -o m.witena");
    for part in [
        "Read 300 rows in train.csv",
        "Predicts temperature from 4 inputs",
        "coverage",
        "Which inputs matter",
    ] {
        assert!(fit.contains(part), "{fit}");
    }
    let info = desk.stdout("info m.witena");
    assert!(info.contains("format version 3") && info.contains("contains the training rows"), "{info}");
}

#[test]
fn predict_adds_five_columns_that_equal_the_librarys() {
    let desk = Desk::with_model();
    let csv = desk.stdout("predict m.witena test.csv");
    assert!(csv.lines().zip(desk.read("test.csv").lines()).all(|(output, input)| output.starts_with(input)));
    let model =
        witena::fit(&Table::read(desk.path("train.csv")).unwrap(), &Settings::new("temperature")).unwrap();
    let p = model.predict(&Table::read(desk.path("test.csv")).unwrap()).unwrap();
    let object = desk.json("predict m.witena test.csv");
    for (suffix, expected) in
        [("mean", p.mean), ("sd", p.sd), ("lower", p.lower), ("upper", p.upper), ("sd_latent", p.sd_latent)]
    {
        let name = format!("temperature_{suffix}");
        assert_eq!((&column(&csv, &name), &object[&name]), (&expected, &json!(expected)));
    }
}

#[test]
fn score_agrees_with_the_predictions() {
    let desk = Desk::with_model();
    let (csv, scores) = (
        desk.stdout("predict m.witena test.csv --level 0.5"),
        desk.json("score m.witena test.csv --level 0.5"),
    );
    let [y, mean, sd, lower, upper] =
        ["", "_mean", "_sd", "_lower", "_upper"].map(|suffix| column(&csv, &format!("temperature{suffix}")));
    let average = |term: &dyn Fn(usize) -> f64| (0..y.len()).map(term).sum::<f64>() / y.len() as f64;
    let z = |i: usize| (y[i] - mean[i]) / sd[i];
    // CRPS is E|X − y| − E|X − X′|/2, here by quadrature over X.
    let density = |t: f64| (-0.5 * t * t).exp() / std::f64::consts::TAU.sqrt();
    let distance = |i: usize| {
        (-8000..8000).map(|t| 1e-3 * f64::from(t)).map(|t| 1e-3 * density(t) * (t - z(i)).abs()).sum::<f64>()
    };
    let expected = [
        ("rows", 100.0),
        ("rmse", average(&|i| (y[i] - mean[i]).powi(2)).sqrt()),
        ("mae", average(&|i| (y[i] - mean[i]).abs())),
        ("nll", average(&|i| -(density(z(i)) / sd[i]).ln())),
        ("crps", average(&|i| sd[i] * (distance(i) - 1.0 / std::f64::consts::PI.sqrt()))),
        ("coverage", average(&|i| f64::from(u8::from(lower[i] <= y[i] && y[i] <= upper[i])))),
    ];
    for (key, value) in expected {
        assert!((scores[key].as_f64().unwrap() - value).abs() < 1e-6, "{key}: {scores}");
    }
    assert!((0.35..0.65).contains(&expected[5].1));
}

#[test]
fn the_kernel_that_info_prints_gives_the_same_model_again() {
    let desk = Desk::new();
    let fit = "fit train.csv --target temperature --model gp --mean linear";
    desk.stdout(&format!("{fit} --kernel rq(on=[power,airflow])*se()+constant() -o a.witena"));
    let info = desk.json("info a.witena");
    let kernel = info["kernel"].as_str().unwrap().replace(' ', "");
    let again = desk.json(&format!(
        "{fit} --kernel {kernel} --noise-variance {} --train none -o b.witena",
        info["noise_variance"]
    ));
    assert_eq!(again["log_evidence"], info["log_evidence"]);
    assert_eq!(desk.stdout("predict a.witena test.csv"), desk.stdout("predict b.witena test.csv"));
}

#[test]
fn inputs_can_be_chosen_or_ignored() {
    let desk = Desk::new();
    let inputs = |option: &str| {
        desk.json(&format!("fit train.csv --target temperature -o m.witena {option}"))["inputs"].take()
    };
    assert_eq!(inputs("--inputs airflow,power"), json!(["airflow", "power"]));
    assert_eq!(inputs("--ignore fins,humidity"), json!(["power", "airflow"]));
}

#[test]
fn gzipped_files_and_standard_input_work_like_plain_files() {
    let desk = Desk::with_model();
    desk.stdout("predict m.witena test.csv -o p.csv.gz");
    assert!(std::fs::read(desk.path("p.csv.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    let scores = desk.stdout("score m.witena test.csv");
    assert_eq!(desk.stdout("score m.witena p.csv.gz"), scores);
    let piped =
        desk.command("score m.witena -").stdin(std::fs::File::open(desk.path("test.csv")).unwrap()).output();
    assert_eq!(piped.unwrap().stdout, scores.as_bytes());
}

#[test]
fn a_long_table_keeps_its_order_and_bytes_across_batches_and_threads() {
    let desk = Desk::with_model();
    let repeat = |csv: String| {
        csv.split_once('\n').map(|(header, rows)| format!("{header}\n{}", rows.repeat(50))).unwrap()
    };
    desk.write("long.csv", repeat(desk.read("test.csv")));
    let expected = repeat(desk.stdout("predict m.witena test.csv"));
    for threads in [1, 2, 7] {
        assert!(desk.stdout(&format!("predict m.witena long.csv --threads {threads}")) == expected);
    }
}

#[test]
fn notices_go_to_standard_error_once() {
    let desk = Desk::new();
    desk.write("flat.csv", "x,batch,y\n1,7,1\n2,7,4\n3,7,9\n");
    for line in ["fit flat.csv --target y -o m.witena", "predict m.witena flat.csv"] {
        assert_eq!(
            desk.run(line).stderr,
            b"notice: column `batch` is constant in the training rows, and is ignored\n"
        );
    }
}
