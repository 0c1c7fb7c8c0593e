//! The page as text. `python/tests/test_report.py` opens it in a browser.

use witena::{Bundle, Column, Method, Rule, Settings, Silent, Table};

/// Numbers between 0 and 1 that are spread evenly, and differently for each `column`.
fn spread(rows: usize, column: usize) -> Vec<f64> {
    (1..=rows).map(|row| (row as f64 * [2.0f64, 3.0, 5.0, 7.0, 11.0, 13.0][column].sqrt()).fract()).collect()
}

fn table(rows: usize, dims: usize) -> Table {
    let (first, noise) = (spread(rows, 0), spread(rows, 5));
    let target = first.iter().zip(noise).map(|(x, noise)| (6.0 * x).sin() + 0.2 * noise).collect();
    Table::from_columns((0..dims).map(|d| (format!("x{d}"), spread(rows, d))).chain([("y".into(), target)]))
        .unwrap()
}

fn fit(table: &Table, change: impl FnOnce(&mut Settings)) -> Bundle {
    let mut settings = Settings::new("y");
    change(&mut settings);
    witena::fit(table, &settings).unwrap().into()
}

/// The page, once it is found to be small, finite and self-contained.
#[track_caller]
fn page(models: &Bundle, table: Option<&Table>) -> String {
    let html = witena_report::page(models, table, &Silent).unwrap().html;
    assert!(html.len() < 2_000_000, "{}", html.len());
    for banned in
        ["NaN", " inf", "-inf", "<script", "<img", "<link", "href", "url(", "@import", "http:", "https:"]
    {
        assert!(!html.contains(banned), "{banned}");
    }
    html
}

fn reopened(models: &Bundle) -> Bundle {
    Bundle::from_bytes(models.to_bytes().unwrap()).unwrap()
}

#[test]
fn each_kind_of_model_has_its_sections() {
    let particular =
        ["The fit over the data", "Maps of the mean and sd", "The grid of errors", "The evidence by module"];
    for (dims, method, expected) in [
        (1, Method::Basis, [0, 2].as_slice()),
        (2, Method::Committee, &[1, 3]),
        (3, Method::Auto, &[]),
        (1, Method::Gp, &[0]),
    ] {
        let html = page(&fit(&table(150, dims), |settings| settings.method = method), None);
        for part in [
            "A close fit",
            "Linear baseline",
            "against truth",
            "Residuals",
            "Calibration",
            "worst-fitted rows",
            "columns were read",
        ] {
            assert!(html.contains(part), "{method:?}: {part}");
        }
        assert_eq!(html.contains("their effects"), dims > 1);
        assert_eq!(particular.map(|part| html.contains(part)), [0, 1, 2, 3].map(|k| expected.contains(&k)));
    }
}

#[test]
fn a_saved_model_gives_the_same_page_but_a_basis_model_shows_no_rows() {
    let data = table(150, 2);
    for rule in [Rule::Local, Rule::Rbcm] {
        let models = fit(&data, |settings| settings.rule = Some(rule));
        assert_eq!(page(&reopened(&models), None), page(&models, None));
    }
    let basis = reopened(&fit(&data, |settings| settings.method = Method::Basis));
    let (alone, judged) = (page(&basis, None), page(&basis, Some(&data)));
    assert!(alone.contains("Linear baseline") && alone.contains("Calibration") && !alone.contains("Sds off"));
    assert!(judged.contains("Sds off"));
}

#[test]
fn noise_is_called_what_it_is_and_a_slip_heads_the_worst_rows() {
    let columns = |target: Vec<f64>| Table::from_columns([("x", spread(200, 0)), ("y", target)]).unwrap();
    let noise = (1..=200).map(|row| (f64::from(row * row) * 12.9898).sin()).collect();
    assert!(page(&fit(&columns(noise), |_| {}), None).contains("No better than guessing"));
    let mut line = spread(200, 0);
    line[41] += 0.5;
    let html = page(&fit(&columns(line), |settings| settings.method = Method::Gp), None);
    assert!(html.split("Sds off").nth(1).unwrap().split("<td").nth(1).unwrap().contains(">42<"));
}

#[test]
fn names_cells_and_units_stay_text() {
    let rows = 0..40;
    let columns = [
        (
            "<script>a</script>",
            Column::text(rows.clone().map(|row| ["<img src=x>", "\"><b>", "</svg>"][row % 3])),
        ),
        ("x\" onload=\"b", Column::text(rows.clone().map(|row| format!("{row} kg")))),
        ("</title><i>", Column::numbers(rows.map(|row| (row % 3 * 20 + row) as f64).collect())),
    ];
    let html = page(
        &fit(&Table::new(columns, Default::default()).unwrap(), |settings| {
            settings.target = "</title><i>".into()
        }),
        None,
    );
    assert!(["<b>", "<i>", "\" onload"].iter().all(|markup| !html.contains(markup)));
    assert!(html.contains("&#60;script&#62;a") && html.contains("b (kg)"));
}

#[test]
fn odd_tables_and_old_files_get_a_page() {
    for (x, y) in [
        (vec![0.0, 1.0], vec![1.0, 2.0]),
        (vec![1.0; 5], vec![1.0, 2.0, 3.0, 4.0, 5.0]),
        (spread(9, 0), vec![3.0; 9]),
    ] {
        for (method, scale) in
            [(Method::Auto, 1.0), (Method::Gp, 1e-30), (Method::Committee, 1e40), (Method::Basis, 1.0)]
        {
            let scaled = |values: &[f64]| values.iter().map(|value| value * scale).collect();
            page(
                &fit(&Table::from_columns([("x", scaled(&x)), ("y", scaled(&y))]).unwrap(), |settings| {
                    settings.method = method
                }),
                None,
            );
        }
    }
    for name in ["1/auto", "1/committee", "1/basis", "2/columns"] {
        let models =
            Bundle::load(format!("{}/../witena/tests/api/format-{name}.witena", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        assert!(page(&models, None).contains("Not judged"));
    }
}

#[test]
fn many_rows_and_many_targets_stay_under_two_megabytes() {
    let targets: Vec<String> = (0..5).map(|k| format!("y{k}")).collect();
    let rough = |k: usize| (1..=2500).map(|row| (f64::from(row * row) * (k + 3) as f64).sin()).collect();
    let columns = [("a".into(), spread(2500, 0)), ("b".into(), spread(2500, 1))]
        .into_iter()
        .chain((0..5).map(|k| (targets[k].clone(), rough(k))));
    let mut settings = Settings::default();
    (settings.kernel, settings.train, settings.neighbours) =
        ("matern12(length_scale=0.02)".parse().ok(), witena::Train::None, Some(8));
    let models =
        witena::fit_each(&Table::from_columns(columns).unwrap(), &settings, &targets, &Silent).unwrap();
    assert!(page(&models, None).contains("4 of the model&#39;s 5 targets"));
}
