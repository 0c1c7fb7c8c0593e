//! Missing inputs and targets.

use witena::{Method, Notice};

use crate::support::{Data, METHODS, average, settings, waves, with};

/// `data` with a gap in `column` in every `period`th row.
fn gappy(data: &Data, column: usize, period: usize) -> Data {
    let mut data = data.clone();
    data.0.iter_mut().step_by(period).for_each(|row| row[column] = f64::NAN);
    data
}

#[test]
fn a_gap_widens_the_interval_only_where_it_matters() {
    let draw = |rows, seed| Data::draw(rows, 3, seed, 0.1, |x| 4.0 * x[0] + (5.0 * x[1]).sin());
    let (clean, test) = (draw(600, 0), draw(600, 1));
    // With no gap in training, with a few, and with many.
    for (method, period) in METHODS.into_iter().flat_map(|method| [0, 100, 6].map(|period| (method, period)))
    {
        let train = if period == 0 { clean.clone() } else { gappy(&gappy(&clean, 0, period), 2, period + 1) };
        let model = train.fit(&settings(method));
        let sd = |data: &Data| average(&model.predict(&data.table()).unwrap().sd);
        let (whole, vital, idle) = (sd(&test), sd(&gappy(&test, 0, 1)), sd(&gappy(&test, 2, 1)));
        let coverage = model.score(&gappy(&test, 0, 1).table()).unwrap().coverage;
        let context = format!("{method:?}, one gap in {period}: {whole} {vital} {idle} {coverage}");
        assert!((0.9..1.5).contains(&vital) && idle < 1.3 * whole && coverage > 0.93, "{context}");
        // The basis model has one noise level for all rows.
        assert!(whole < 0.15 || method == Method::Basis, "{context}");
    }
}

#[test]
fn a_gap_that_means_something_is_learned() {
    let draw = |rows, seed| {
        Data::draw(rows, 3, seed, 0.1, |x| x[1] + if x[2] < 0.2 { 3.0 } else { x[0] })
            .map(|row| vec![if row[2] < 0.2 { f64::NAN } else { row[0] }, row[1], row[3]])
    };
    let (train, test) = (draw(500, 0), draw(500, 1));
    for method in METHODS {
        let scores = train.fit(&settings(method)).score(&test.table()).unwrap();
        assert!(scores.rmse < 0.12 && scores.nll < -0.7, "{method:?}: {scores:?}");
    }
    // A kernel with a length-scale for each input leaves no room for a feature that marks the gaps.
    let model = train.fit(&with(Method::Gp, |settings| {
        settings.kernel = Some("se(length_scale=[1, 1])".parse().unwrap())
    }));
    let whole = Data(test.0.iter().filter(|row| !row[0].is_nan()).cloned().collect());
    assert!(whole.rmse(&model) < 0.12 && model.score(&test.table()).unwrap().coverage > 0.92);
}

#[test]
fn a_correlated_input_stands_in() {
    let draw = |rows, seed| {
        Data::draw(rows, 2, seed, 0.05, |x| 3.0 * x[0])
            .map(|row| vec![row[0], row[0] + 0.05 * row[1], row[2]])
    };
    let scores =
        draw(300, 0).fit(&settings(Method::Auto)).score(&gappy(&draw(500, 1), 0, 1).table()).unwrap();
    assert!(scores.rmse < 0.1 && scores.coverage > 0.92, "{scores:?}");
}

#[test]
fn a_row_with_gaps_is_predicted_alike_alone_and_in_a_batch() {
    for method in METHODS {
        let model = gappy(&Data::draw(200, 2, 0, 0.1, waves), 0, 5).fit(&settings(method));
        let queries = gappy(&gappy(&Data::draw(12, 2, 1, 0.1, waves), 0, 2), 1, 3);
        let together = model.predict(&queries.table()).unwrap();
        assert_eq!(together.notices, ["x0", "x1"].map(|name| Notice::MissingInput(name.into())));
        for (row, query) in queries.0.iter().enumerate() {
            let alone = model.predict(&Data(vec![query.clone()]).table()).unwrap();
            assert_eq!((alone.mean[0], alone.sd[0]), (together.mean[row], together.sd[row]), "{method:?}");
        }
    }
}

#[test]
fn rows_with_no_target_are_counted_and_change_nothing() {
    let data = gappy(&Data::draw(100, 2, 0, 0.1, waves), 2, 10);
    let rest = Data(data.0.iter().filter(|row| !row[2].is_nan()).cloned().collect());
    for method in METHODS {
        let model = data.fit(&settings(method));
        assert_eq!(model.summary().notices, [Notice::NoTarget { column: "y".into(), rows: 10 }]);
        assert_eq!(
            model.score(&data.table()).unwrap(),
            rest.fit(&settings(method)).score(&rest.table()).unwrap()
        );
    }
    let error = witena::fit(&gappy(&data, 2, 1).table(), &settings(Method::Auto)).unwrap_err().to_string();
    assert!(error.contains("has no rows with a value of `y`"), "{error}");
}

#[test]
fn notices_and_errors_name_rows_as_the_table_has_them() {
    let mut data = gappy(&Data::draw(400, 2, 0, 0.1, waves), 2, 10);
    data.0[305][2] = 9999.0;
    assert!(data.fit(&settings(Method::Auto)).summary().notices.contains(&Notice::Outliers(vec![306])));
    data.0[25][1] = f64::NAN;
    let error = witena::fit(
        &data.table(),
        &with(Method::Gp, |settings| settings.noise_sd_column = Some("x1".into())),
    )
    .unwrap_err();
    assert!(error.to_string().contains("row 26, column `x1`: the cell is empty"), "{error}");
}
