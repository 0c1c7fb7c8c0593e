//! Columns that are not plain numbers.

use std::f64::consts::TAU;

use witena::{Column, Cycle, Form, Method, Model, Notice, Settings, Table};

use crate::support::{Data, METHODS, PROCESSES, assert_all_close, average, settings, waves, with};

fn level(x: f64, levels: usize) -> usize {
    (x * levels as f64) as usize
}

/// An effect of sd 1 that has nothing to do with the level's name or number.
fn effect(level: usize) -> f64 {
    std::f64::consts::SQRT_2 * (level.pow(2) as f64 * 12.9898).sin()
}

/// The table with `x0` as a category `kind`.
fn with_kind(data: &Data, levels: usize) -> Table {
    data.table_with(|index, x| {
        (index == 0).then(|| ("kind", Column::text(x.iter().map(|&x| format!("k{}", level(x, levels))))))
    })
}

fn fit(table: &Table, settings: &Settings) -> Model {
    witena::fit(table, settings).unwrap()
}

fn form(model: &Model, input: usize) -> &Form {
    model.summary().inputs[input].encoding.form()
}

#[test]
fn categories_of_any_size_take_at_most_two_features() {
    for (levels, rows) in [(2, 300), (6, 600), (40, 1200), (1000, 8000)] {
        let draw = |rows, seed| {
            with_kind(
                &Data::draw(rows, 3, seed, 0.1, |x| effect(level(x[0], levels)) + waves(&x[1..])),
                levels,
            )
        };
        let model = fit(&draw(rows, 0), &settings(Method::Auto));
        let scores = model.score(&draw(1000, 1)).unwrap();
        assert!(
            scores.rmse < 0.135 && (0.92..0.98).contains(&scores.coverage),
            "{levels} levels: {scores:?}"
        );
        assert!(
            model.summary().features().len() <= 4
                && (levels == 2 || model.summary().inputs[0].importance > 0.5)
        );
    }
}

#[test]
fn a_category_may_act_only_together_with_another_input() {
    let draw = |rows, seed| {
        with_kind(&Data::draw(rows, 2, seed, 0.05, |x| effect(level(x[0], 5)) * (TAU * x[1]).sin()), 5)
    };
    let rmse = fit(&draw(500, 0), &settings(Method::Auto)).score(&draw(500, 1)).unwrap().rmse;
    assert!(rmse < 0.065, "{rmse}");
}

#[test]
fn many_levels_that_mean_nothing_do_not_flatter_the_error_bars() {
    let draw = |rows, seed| with_kind(&Data::draw(rows, 2, seed, 1.0, |x| x[1]), 300);
    let scores = fit(&draw(900, 0), &settings(Method::Auto)).score(&draw(2000, 1)).unwrap();
    assert!(scores.rmse < 1.04 && scores.coverage > 0.93, "{scores:?}");
}

#[test]
fn an_unseen_level_gives_a_wider_interval_and_a_notice() {
    for (method, levels) in METHODS.into_iter().flat_map(|method| [(method, 2), (method, 5), (method, 60)]) {
        let model = fit(
            &with_kind(&Data::draw(400, 2, 0, 0.1, |x| effect(level(x[0], levels)) + x[1]), levels),
            &settings(method),
        );
        let columns = [("kind", Column::text(["k0", "K1", "new"])), ("x1", Column::numbers(vec![0.5; 3]))];
        let found = model.predict(&Table::new(columns, Default::default()).unwrap()).unwrap();
        assert_all_close(&found.mean[..2], &[effect(0) + 0.5, effect(1) + 0.5], 0.15);
        assert!(found.sd[2] > 2.0 * found.sd[0].max(found.sd[1]), "{method:?}, {levels}: {found:?}");
        assert_eq!(found.notices, [Notice::UnseenLevel { column: "kind".into(), level: "new".into() }]);
    }
}

#[test]
fn numbers_can_be_declared_categories_and_booleans_given_as_numbers() {
    let data =
        Data::draw(200, 2, 0, 0.1, |x| x[0].round() + x[1]).map(|row| vec![row[0].round(), row[1], row[2]]);
    let declared = data.fit(&with(Method::Auto, |settings| settings.categories = vec!["X0".into()]));
    let words = data.table_with(|index, x| {
        (index == 0).then(|| ("x0", Column::text(x.iter().map(|&x| if x > 0.0 { "TRUE" } else { "False" }))))
    });
    assert!(matches!(form(&declared, 0), Form::Category(categories) if categories.levels() == ["0", "1"]));
    assert_eq!(
        fit(&words, &settings(Method::Auto)).predict(&data.table()).unwrap(),
        declared.predict(&data.table()).unwrap()
    );
}

#[test]
fn cycles_are_used_where_they_exist_and_carry_into_the_future() {
    let daily = |days: f64| (TAU * days).sin();
    let weekly = |days: f64| f64::from(u8::from(days % 7.0 >= 5.0));
    let yearly = |days: f64| (TAU * days / 365.2425).cos();
    type Truth<'a> = &'a dyn Fn(f64) -> f64;
    let cases: [(Truth, &[Cycle]); 4] = [
        (&daily, &[Cycle::Daily]),
        (&weekly, &[Cycle::Weekly]),
        (&|t| daily(t) + yearly(t), &[Cycle::Daily, Cycle::Yearly]),
        (&|t| t / 2000.0, &[]),
    ];
    for (truth, cycles) in cases {
        let draw = |rows, seed, from: f64, span: f64| {
            let data = Data::draw(rows, 1, seed, 0.1, |x| truth(from + span * x[0]));
            data.table_with(|index, x| {
                (index == 0).then(|| {
                    ("when", Column::times(x.iter().map(|x| 86_400.0 * (from + span * x)).collect()))
                })
            })
        };
        let model = fit(&draw(800, 0, 19_000.0, 1400.0), &settings(Method::Auto));
        assert_eq!(form(&model, 0), &Form::Time(cycles.into()));
        let rmse = model.score(&draw(300, 1, 20_400.0, 60.0)).unwrap().rmse;
        assert!(rmse < 0.17, "{cycles:?}: {rmse}");
    }
}

#[test]
fn there_is_no_seam_at_the_date_line_or_at_a_pole() {
    let places = |data: &Data| {
        data.table_with(|index, x| {
            ["Latitude", "Longitude"].get(index).map(|&name| (name, Column::numbers(x)))
        })
    };
    let on_globe = |row: &[f64]| {
        let (latitude, longitude) = ((2.0 * row[0] - 1.0).asin(), TAU * (row[1] - 0.5));
        vec![
            latitude.to_degrees(),
            longitude.to_degrees(),
            row[2] + (3.0 * latitude.cos() * longitude.sin()).sin() + latitude.sin(),
        ]
    };
    let model = fit(&places(&Data::draw(500, 2, 0, 0.05, |_| 0.0).map(on_globe)), &settings(Method::Auto));
    assert!(model.score(&places(&Data::draw(500, 2, 1, 0.0, |_| 0.0).map(on_globe))).unwrap().rmse < 0.03);
    let at =
        |latitude: f64, longitude: f64| model.predict(&places(&Data(vec![vec![latitude, longitude, 0.0]])));
    for (a, b) in
        [((10.0, 180.0), (10.0, -180.0)), ((90.0, 0.0), (90.0, 123.0)), ((-5.0, 350.0), (-5.0, -10.0))]
    {
        let (a, b) = (at(a.0, a.1).unwrap(), at(b.0, b.1).unwrap());
        assert_all_close(&[a.mean[0], a.sd[0]], &[b.mean[0], b.sd[0]], 1e-6);
    }
    assert!(
        at(120.0, 10.0)
            .unwrap_err()
            .to_string()
            .contains("row 1, column `Latitude`: a latitude lies between")
    );
}

#[test]
fn columns_that_carry_nothing_are_set_aside_with_a_notice() {
    let (data, counter) =
        (Data::draw(200, 2, 0, 0.1, waves), || Column::numbers((0..200).map(f64::from).collect()));
    let columns = [
        ("", counter()),
        ("runID", counter()),
        ("note", Column::text((0..200).map(|i| format!("note number {i}, typed")))),
        ("site", Column::text(["north"; 200])),
        ("spare", Column::text([""; 200])),
    ];
    let numbers = ["x0", "x1", "y"]
        .into_iter()
        .enumerate()
        .map(|(index, name)| (name, Column::numbers(data.column(index))));
    let model = fit(
        &Table::new(columns.into_iter().chain(numbers), Default::default()).unwrap(),
        &settings(Method::Auto),
    );
    let notices = [
        Notice::RowCounter("".into()),
        Notice::RowCounter("runID".into()),
        Notice::FreeText("note".into()),
        Notice::ConstantColumn("site".into()),
        Notice::EmptyColumn("spare".into()),
    ];
    assert_eq!(model.summary().notices, notices);
    assert_eq!(
        model.predict(&data.table()).unwrap(),
        data.fit(&settings(Method::Auto)).predict(&data.table()).unwrap()
    );
}

#[test]
fn a_counter_stays_if_it_matters_or_is_the_only_input() {
    let data = Data(
        Data::draw(200, 1, 0, 0.1, |x| x[0])
            .0
            .iter()
            .zip(0..)
            .map(|(row, i)| vec![f64::from(i), row[0], row[1] + (f64::from(i) / 20.0).sin()])
            .collect(),
    );
    assert_eq!(data.fit(&settings(Method::Auto)).summary().inputs.len(), 2);
    let alone = data
        .map(|row| vec![row[0], row[2]])
        .table_with(|index, x| (index == 0).then(|| ("id", Column::numbers(x))));
    assert!(fit(&alone, &settings(Method::Auto)).score(&alone).unwrap().rmse < 0.35);
}

#[test]
fn only_the_default_model_warps_and_only_the_input_that_gains_by_it() {
    let draw = |rows, seed| {
        let data = Data::draw(rows, 3, seed, 0.1, |x| waves(x) + (4.0 * x[2]).exp() / 10.0);
        data.map(|row| vec![(12.0 * row[0]).exp(), row[1], (4.0 * row[2]).exp(), row[3]])
    };
    let model = draw(600, 0).fit(&settings(Method::Auto));
    assert!(matches!(
        [0, 1, 2].map(|d| form(&model, d)),
        [Form::Number(Some(_)), Form::Number(None), Form::Number(None)]
    ));
    assert!(draw(500, 1).rmse(&model) < 0.125);
    let sds = model
        .predict(
            &Data(vec![vec![100.0, 0.5, 5.0, 0.0], vec![1e9, 0.5, 5.0, 0.0], vec![-100.0, 0.5, 5.0, 0.0]])
                .table(),
        )
        .unwrap()
        .sd;
    assert!(sds[1].min(sds[2]) > 3.0 * sds[0], "{sds:?}");
    for method in PROCESSES.into_iter().skip(1) {
        assert!(
            draw(100, 0)
                .fit(&settings(method))
                .summary()
                .inputs
                .iter()
                .all(|input| input.encoding.is_plain())
        );
    }
}

#[test]
fn a_name_in_another_case_is_not_taken_from_another_input() {
    let data = Data::draw(30, 2, 0, 0.1, waves);
    let model = fit(
        &data.table_with(|index, x| ["t", "T"].get(index).map(|&name| (name, Column::numbers(x)))),
        &settings(Method::Gp),
    );
    let error = model.predict(&Table::from_columns([("t", vec![0.5])]).unwrap()).unwrap_err();
    assert!(error.to_string().contains("there is no column `T`"), "{error}");
}

#[test]
fn a_row_of_totals_is_left_out() {
    let data = Data::draw(40, 2, 0, 0.1, |x| x[1]);
    let names = (0..40).map(|i| if i == 39 { "Total" } else { ["a", "b"][i % 2] });
    let table = data.table_with(|index, _| (index == 0).then(|| ("site", Column::text(names.clone()))));
    let model = fit(&table, &settings(Method::Gp));
    assert_eq!((&model.summary().notices[..], model.summary().rows), (&[Notice::TotalsRow(40)][..], 39));
    assert_eq!(model.score(&table).unwrap().rows, 39);
    assert_all_close(&[model.summary().target_spread.mean], &[average(&data.column(2)[..39])], 1e-12);
}

#[test]
fn long_ids_and_rare_levels_keep_their_effects() {
    let data = Data::draw(200, 2, 0, 0.1, |x| x[1]);
    let data = Data(
        data.0
            .iter()
            .zip(0..)
            .map(|(row, i)| {
                if i % 100 == 7 {
                    vec![2.0, row[1], row[2] + 10.0]
                } else {
                    vec![row[0].round(), row[1], row[2] + 0.3 * row[0].round()]
                }
            })
            .collect(),
    );
    let table = data.table_with(|index, x| {
        (index == 0).then(|| ("user_id", Column::text(x.iter().map(|x| format!("123456789012345678{x}")))))
    });
    let model = fit(&table, &settings(Method::Auto));
    assert!(model.summary().notices.is_empty() && model.score(&table).unwrap().rmse < 0.11);
}

#[test]
fn a_feature_never_takes_the_name_of_a_column() {
    let table = Data::draw(60, 2, 0, 0.1, waves).table_with(|index, x| match index {
        0 => Some(("x", Column::numbers(x.iter().map(|&x| if x < 0.2 { f64::NAN } else { x }).collect()))),
        1 => Some(("x.missing", Column::numbers(x))),
        _ => None,
    });
    let model = witena::Bundle::from(fit(&table, &settings(Method::Auto)));
    assert_eq!(model[0].summary().features(), ["x", "x.missing_", "x.missing"]);
    let reopened = witena::Bundle::from_bytes(model.to_bytes().unwrap()).unwrap();
    assert_eq!(reopened[0].predict(&table).unwrap(), model[0].predict(&table).unwrap());
}
