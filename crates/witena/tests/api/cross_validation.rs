use witena::{Column, Folds, Method, Model, Rule, ScoreSheet, Scores, Settings, Silent, Table, Trial};

use crate::support::{Data, METHODS, fixed, settings, waves, with};

fn scores(table: &Table, settings: &Settings, folds: Folds) -> Scores {
    witena::cross_validate(table, settings, &folds, 0.95, &Silent).unwrap().scores
}

/// The scores of `count` runs of rows, each predicted by a fit to a table without it.
fn by_hand(data: &Data, settings: &Settings, count: usize) -> Scores {
    let (mut sheet, len) = (ScoreSheet::default(), data.0.len());
    for fold in 0..count {
        let mut rest = data.clone();
        let held = Data(rest.0.drain(fold * len / count..(fold + 1) * len / count).collect());
        sheet.add(&held.column(held.0[0].len() - 1), &rest.fit(settings).predict(&held.table()).unwrap());
    }
    sheet.scores("table").unwrap()
}

fn textbook(method: Method) -> Settings {
    let mut settings = fixed(method, "matern52(variance=0.4, length_scale=0.3)", 0.02);
    settings.mean = witena::Mean::Zero;
    settings
}

#[test]
fn leave_one_out_in_closed_form_equals_refitting() {
    let mut data = Data::draw(40, 2, 0, 0.1, waves);
    data.0.extend(Data(data.0[..10].into()).map(|row| vec![row[0], row[1], row[2] + 0.1]).0);
    let basis = with(Method::Basis, |settings| {
        (settings.basis.widths, settings.basis.domain) = (vec![0.2], Some((0.0, 1.0)));
        (settings.basis.noise_sd, settings.basis.prior_sd) = (Some(0.1), Some(0.5));
    });
    for settings in [textbook(Method::Gp), basis] {
        let (closed, refitted) =
            (scores(&data.table(), &settings, Folds::LeaveOneOut), by_hand(&data, &settings, 50));
        assert!((closed.rmse - refitted.rmse).abs() < 1e-9 && (closed.nll - refitted.nll).abs() < 1e-8);
        assert_eq!((closed.rows, closed.coverage), (50, refitted.coverage));
    }
    // A committee pools the repeats, and a refit would calibrate afresh.
    let closed = scores(&data.table(), &textbook(Method::Committee), Folds::LeaveOneOut);
    assert!((closed.rmse - by_hand(&data, &textbook(Method::Gp), 50).rmse).abs() < 1e-9);
}

#[test]
fn each_fold_is_a_fit_to_a_table_without_it() {
    let data = Data::draw(90, 2, 0, 0.1, waves).map(|row| vec![(5.0 * row[0]).exp(), row[1], row[2]]);
    for method in METHODS {
        assert_eq!(
            scores(&data.table(), &settings(method), Folds::Consecutive { count: Some(3) }),
            by_hand(&data, &settings(method), 3)
        );
    }
}

#[test]
fn groups_and_blocks_show_what_random_folds_hide() {
    // Each of 40 stations has a level of its own, which says nothing of another's.
    let stations = Data::draw(40, 2, 0, 1.0, |_| 0.0);
    let visit = |(i, row): (usize, &Vec<f64>)| {
        vec![stations.0[i % 40][0], stations.0[i % 40][1], (i % 40) as f64, stations.0[i % 40][2] + row[0]]
    };
    let data = Data(Data::draw(240, 0, 1, 0.1, |_| 0.0).0.iter().enumerate().map(visit).collect());
    let table = data.table_with(|index, values| {
        (index == 2).then(|| ("station", Column::text(values.iter().map(|id| format!("s{id}")))))
    });
    let ignoring = with(Method::Auto, |settings| settings.ignore = vec!["station".into()]);
    assert!(scores(&table, &ignoring, Folds::Random { count: None }).rmse < 0.15);
    assert!(
        scores(&table, &settings(Method::Auto), Folds::Groups { count: None, column: "station".into() }).rmse
            > 0.7
    );
    assert!(
        scores(&table, &ignoring, Folds::Blocks { count: None, columns: Vec::new(), blocks: None }).rmse
            > 0.7
    );
}

#[test]
fn copies_stay_together_and_outliers_are_scored() {
    let noise = Data::draw(60, 2, 0, 1.0, |_| 0.0);
    let twice = Data([noise.0.clone(), noise.0].concat());
    assert!(scores(&twice.table(), &settings(Method::Gp), Folds::Random { count: None }).rmse > 0.8);

    let mut data = Data::draw(200, 2, 0, 0.1, waves);
    data.0[7][2] = 1000.0;
    for folds in [Folds::LeaveOneOut, Folds::Random { count: Some(2) }] {
        let found = scores(&data.table(), &settings(Method::Auto), folds);
        assert!(found.rows == 200 && found.rmse > 50.0);
    }
}

#[test]
fn impossible_folds_are_refused() {
    let table = Data::draw(6, 2, 0, 0.1, waves).table();
    for (settings, folds, cause) in [
        (settings(Method::Gp), Folds::Random { count: Some(1) }, "at least 2 folds"),
        (settings(Method::Gp), Folds::Random { count: Some(usize::MAX) }, "than different rows (6)"),
        (settings(Method::Gp), Folds::Groups { count: None, column: "site".into() }, "`site`"),
        (
            with(Method::Committee, |settings| settings.rule = Some(Rule::Bcm)),
            Folds::LeaveOneOut,
            "use folds",
        ),
    ] {
        let error = witena::cross_validate(&table, &settings, &folds, 0.95, &Silent).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_assessment_agrees_with_the_fit_and_with_scoring() {
    let (data, fresh) = (Data::draw(200, 2, 0, 0.1, waves), Data::draw(100, 2, 1, 0.1, waves));
    for method in METHODS {
        let model = data.fit(&settings(method));
        let (own, other) =
            (model.assess(&Silent).unwrap(), model.assess_on(&fresh.table(), &Silent).unwrap());
        assert!(
            own.cases
                .iter()
                .all(|case| [&case.inputs[..], &[case.target]].concat() == data.0[case.row as usize - 1])
        );
        let (own, other) = (own.marks.unwrap(), other.marks.unwrap());
        assert!((own.scores.nll - model.summary().account.held_out.unwrap().nll).abs() < 1e-6);
        assert!((other.scores.nll - model.score(&fresh.table()).unwrap().nll).abs() < 1e-9);
        assert!([own, other].iter().all(|marks| marks.linear.unwrap().rmse > 3.0 * marks.scores.rmse));
    }
}

#[test]
fn the_baseline_is_as_good_as_any_on_a_plane() {
    let data = Data::draw(3000, 5, 0, 0.1, |x| 1e3 + x[0] - 2.0 * x[3]);
    let linear =
        data.fit(&textbook(Method::Committee)).assess(&Silent).unwrap().marks.unwrap().linear.unwrap();
    assert!((linear.rmse - 0.1).abs() < 0.005 && (linear.coverage - 0.95).abs() < 0.02, "{linear:?}");
}

#[test]
fn a_classical_rule_is_judged_on_rows_that_it_does_not_see() {
    let mut settings = fixed(Method::Committee, "se(variance=1, length_scale=0.01)", 1e-4);
    (settings.rule, settings.module_size) = (Some(Rule::Bcm), Some(50));
    let model: Model = Data::draw(300, 3, 0, 1.0, |_| 0.0).fit(&settings);
    let found = model.assess(&Silent).unwrap();
    assert!(
        found.trial == Trial::Together && found.cases.len() == 30 && found.marks.unwrap().scores.rmse > 0.6
    );
}
