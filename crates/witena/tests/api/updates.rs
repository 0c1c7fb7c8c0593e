use witena::{
    Bundle, Column, Mean, Method, Model, Notice, Partition, Rule, Settings, Silent, Table, Train,
    UpdateSettings,
};

use crate::support::{Data, METHODS, assert_all_close, fixed, settings, waves, with};

fn update(model: &Model, table: &Table, retrain: bool) -> witena::Result<(Model, Vec<Notice>)> {
    let mut settings = UpdateSettings::default();
    settings.retrain = retrain;
    model.update(table, &settings, &Silent).map(|updated| (updated.model, updated.notices))
}

/// A fit to the first rows, which is then given the others in two parts.
fn in_parts(data: &Data, first: usize, settings: &Settings, retrain: bool) -> Model {
    let parts = [first..first + 7, first + 7..data.0.len()];
    parts.into_iter().fold(Data(data.0[..first].into()).fit(settings), |model, rows| {
        update(&model, &Data(data.0[rows].into()).table(), retrain).unwrap().0
    })
}

fn textbook(method: Method, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = fixed(method, "matern52(variance=0.4, length_scale=[0.3, 0.5])", 0.02);
    settings.mean = Mean::Zero;
    change(&mut settings);
    settings
}

fn basis(change: impl FnOnce(&mut witena::BasisSettings)) -> Settings {
    with(Method::Basis, |settings| {
        (settings.basis.widths, settings.basis.domain, settings.basis.noise_sd) =
            (vec![0.2], Some((0.0, 1.0)), Some(0.1));
        change(&mut settings.basis);
    })
}

#[test]
fn it_equals_a_fit_to_all_rows() {
    let data = Data::draw(130, 3, 0, 0.1, waves)
        .map(|row| vec![row[0], row[1], (3.0 * row[2]).floor() + 1.0, row[3]]);
    let two = |settings: &mut Settings| settings.ignore = vec!["x2".into()];
    let queries = Data::draw(30, 3, 1, 0.0, waves).table();
    for mut settings in [
        textbook(Method::Gp, |_| {}),
        textbook(Method::Gp, |settings| settings.noise_sd_column = Some("x2".into())),
        textbook(Method::Committee, |settings| {
            (settings.rule, settings.module_column) = (Some(Rule::Grbcm), Some("x2".into()))
        }),
        textbook(Method::Committee, |settings| {
            (settings.rule, settings.partition, settings.module_size) =
                (Some(Rule::Bcm), Partition::Consecutive, Some(24));
        }),
        basis(|basis| basis.prior_sd = Some(0.5)),
        basis(|basis| basis.penalties = vec![0.01]),
    ] {
        two(&mut settings);
        let (grown, whole) = (in_parts(&data, 60, &settings, false), data.fit(&settings));
        let [got, expected] =
            [&grown, &whole].map(|model| model.predict(&queries).unwrap().columns().concat());
        assert_all_close(&got, &expected, 1e-8);
        assert_eq!(
            (grown.summary().rows, grown.summary().added_rows, grown.modules()),
            (130, 70, whole.modules())
        );
        assert!((grown.summary().target_spread.sd - whole.summary().target_spread.sd).abs() < 1e-12);
        if let (Ok(got), Ok(expected)) = (grown.evidence(&Silent), whole.evidence(&Silent)) {
            assert_all_close(
                &[got.modules, got.gradient].concat(),
                &[expected.modules, expected.gradient].concat(),
                1e-6,
            );
            assert!((grown.summary().account.log_evidence.unwrap() - expected.log_evidence).abs() < 1e-6);
        }
    }
}

#[test]
fn local_experts_have_the_means_of_a_fit_to_all_rows_with_repeats_pooled() {
    let mut data = Data::draw(300, 2, 0, 0.1, waves);
    data.0.extend(Data(data.0[150..250].into()).map(|row| vec![row[0], row[1], row[2] - 0.2]).0);
    let settings = textbook(Method::Committee, |settings| {
        (settings.neighbours, settings.module_size) = (Some(25), Some(50))
    });
    let (grown, whole) = (in_parts(&data, 100, &settings, false), data.fit(&settings));
    let [got, expected] =
        [&grown, &whole].map(|model| model.predict(&Data::draw(50, 2, 1, 0.0, waves).table()).unwrap().mean);
    assert_all_close(&got, &expected, 1e-9);
    assert!(grown.pooled_rows() == 300 && grown.modules() > 3);
    // Every row can still be left out, wherever it has gone.
    let [got, expected] =
        [&grown, &whole].map(|model| model.assess(&Silent).unwrap().marks.unwrap().scores.rmse);
    assert!((got - expected).abs() < 1e-9);
}

#[test]
fn the_default_model_keeps_what_it_learned_and_gains_by_the_rows() {
    let (data, fresh) = (Data::draw(5000, 2, 0, 0.1, waves), Data::draw(100, 2, 1, 0.0, waves));
    let first = Data(data.0[..60].into()).fit(&settings(Method::Auto));
    let (grown, _) = update(&first, &Data(data.0[60..].into()).table(), false).unwrap();
    assert_eq!(
        (grown.kernel(), grown.noise_variance(), &grown.summary().trend),
        (first.kernel(), first.noise_variance(), &first.summary().trend)
    );
    assert!(fresh.rmse(&grown) < 0.3 * fresh.rmse(&first) && grown.neighbours().unwrap().near < 1000);
}

#[test]
fn retraining_comes_to_what_a_fresh_fit_does() {
    let (data, queries) = (Data::draw(150, 2, 0, 0.1, waves), Data::draw(50, 2, 1, 0.0, waves).table());
    let individual = with(Method::Committee, |settings| {
        (settings.train, settings.partition, settings.module_size) =
            (Train::Individual, Partition::Consecutive, Some(75));
    });
    for settings in [settings(Method::Auto), settings(Method::Gp), settings(Method::Committee), individual] {
        let (grown, whole) = (in_parts(&data, 10, &settings, true), data.fit(&settings));
        assert_all_close(
            &grown.predict(&queries).unwrap().mean,
            &whole.predict(&queries).unwrap().mean,
            0.01,
        );
        assert!(
            (grown.noise_variance() / whole.noise_variance() - 1.0).abs() < 0.05
                && grown.summary().added_rows == 0
        );
        let cases = grown.assess(&Silent).unwrap().cases;
        assert!(
            cases.iter().all(|case| case.target == data.0[case.row as usize - 1][2]
                && (case.mean - case.target).abs() < 0.8)
        );
    }
    let error = update(&data.fit(&settings(Method::Basis)), &data.table(), true).unwrap_err();
    assert!(error.to_string().contains("keeps no rows"), "{error}");
}

#[test]
fn a_saved_model_of_any_format_takes_rows() {
    for name in ["1/auto", "1/gp", "1/committee", "1/basis", "2/columns", "2/repeats", "3/axes", "3/global"] {
        let stem = format!("{}/tests/api/format-{name}", env!("CARGO_MANIFEST_DIR"));
        let (old, text) = (
            Bundle::load(format!("{stem}.witena")).unwrap(),
            std::fs::read_to_string(format!("{stem}.csv")).unwrap(),
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text.replacen(",y,", ",true_y,", 1).replacen("y_upper", "y", 1)).unwrap();
        let table = Table::read(&file).unwrap();
        for retrain in [false, old[0].basis().is_none()] {
            let grown = Bundle::from(update(&old[0], &table, retrain).unwrap().0);
            let reopened = Bundle::from_bytes(grown.to_bytes().unwrap()).unwrap();
            assert_eq!(reopened[0].predict(&table).unwrap(), grown[0].predict(&table).unwrap());
            assert_eq!(reopened[0].summary().rows, old[0].summary().rows + table.rows());
        }
    }
}

#[test]
fn a_row_with_a_gap_or_a_new_level_does_not_bend_the_function() {
    let truth = |x: &[f64]| 3.0 * x[0] + x[1].round();
    let table = |data: &Data| {
        data.table_with(|index, values| {
            (index == 1).then(|| {
                ("side", Column::text(values.iter().map(|x| ["left", "right", "top"][x.round() as usize])))
            })
        })
    };
    let model = witena::fit(&table(&Data::draw(40, 2, 0, 0.01, truth)), &settings(Method::Auto)).unwrap();
    let (grown, notices) =
        update(&model, &table(&Data(vec![vec![f64::NAN, 0.0, 2.9], vec![0.5, 2.0, 3.5]])), false).unwrap();
    assert!(notices.contains(&Notice::AddedLevel("side".into())));
    assert!(grown.score(&table(&Data::draw(100, 2, 1, 0.0, truth))).unwrap().rmse < 0.01);
}

#[test]
fn a_model_that_is_given_a_copy_of_a_row_saves_and_opens() {
    let data = Data::draw(30, 2, 0, 0.1, waves);
    for retrain in [false, true] {
        let grown = Bundle::from(
            update(&data.fit(&settings(Method::Auto)), &Data(data.0[..1].into()).table(), retrain).unwrap().0,
        );
        let reopened = Bundle::from_bytes(grown.to_bytes().unwrap()).unwrap();
        assert_eq!(reopened[0].assess(&Silent).unwrap(), grown[0].assess(&Silent).unwrap());
    }
}

#[test]
fn columns_that_do_not_match_are_all_named() {
    let table = Table::from_columns([("x1", vec![0.5]), ("x9", vec![0.5])]).unwrap();
    for method in METHODS {
        let error = update(&Data::draw(30, 2, 0, 0.1, waves).fit(&settings(method)), &table, false)
            .unwrap_err()
            .to_string();
        assert!(error.contains("lacks `x0`, `y`; it has `x9`"), "{error}");
    }
}
