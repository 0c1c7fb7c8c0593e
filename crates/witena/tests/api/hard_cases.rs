//! Inputs that break other Gaussian process packages, under default settings.

use witena::{Mean, Method, Notice, Table};

use crate::support::{Data, METHODS, PROCESSES, assert_all_close, average, settings, waves, with};

#[test]
fn repeated_inputs_fit() {
    let test = Data::draw(300, 2, 1, 0.0, waves);
    for method in METHODS {
        let once = Data::draw(200, 2, 0, 0.0, waves);
        let rmse = test.rmse(&Data([&once.0[..]; 3].concat()).fit(&settings(method)));
        assert!(rmse < 0.02, "{method:?}: {rmse}");
        let shifted = |by: f64| once.map(|row| vec![row[0], row[1], row[2] + by]).0;
        assert!(
            test.rmse(&Data([shifted(-0.1), shifted(0.0), shifted(0.1)].concat()).fit(&settings(method)))
                < 0.05,
            "{method:?}"
        );
    }
}

#[test]
fn noisy_rows_that_are_all_copied_keep_honest_intervals() {
    for (method, rows) in [(Method::Auto, 200), (Method::Auto, 2000), (Method::Basis, 400)] {
        let once = Data::draw(rows, 2, 0, 0.1, waves);
        let model = Data([&once.0[..]; 3].concat()).fit(&settings(method));
        let scores = model.score(&Data::draw(2000, 2, 1, 0.1, waves).table()).unwrap();
        assert!(scores.rmse < 0.125 && scores.coverage > 0.91, "{rows} rows: {scores:?}");
    }
}

#[test]
fn equal_inputs_give_the_targets_own_spread() {
    for (method, rows) in METHODS.map(|method| (method, 300)).into_iter().chain([(Method::Auto, 3000)]) {
        let data = Data::draw(rows, 2, 0, 2.0, |_| 5.0).map(|row| vec![1.0, 7.0, row[2]]);
        let predictions =
            data.fit(&settings(method)).predict(&Data(vec![vec![1.0, 7.0, 0.0]]).table()).unwrap();
        assert_all_close(&[predictions.mean[0], predictions.sd[0]], &[5.0, 2.0], 0.35);
    }
}

#[test]
fn two_rows_give_wide_intervals_and_one_says_what_is_needed() {
    let data = Data(vec![vec![0.0, 1.0], vec![1.0, 3.0]]);
    for method in METHODS {
        let predictions = data.fit(&settings(method)).predict(&Data(vec![vec![0.5, 0.0]]).table()).unwrap();
        assert!(
            predictions.lower[0] < 1.0 && predictions.upper[0] > 3.0 && predictions.sd[0] < 10.0,
            "{method:?}: {predictions:?}"
        );
        let error = witena::fit(&Data(data.0[..1].to_vec()).table(), &settings(method)).unwrap_err();
        assert!(error.to_string().contains("has 1 row, and this model needs at least 2"), "{error}");
    }
}

#[test]
fn more_columns_than_rows_keep_honest_intervals() {
    let draw = |rows, seed| Data::draw(rows, 60, seed, 0.1, |x| x[..10].iter().sum());
    let coverage =
        |seed| draw(20, seed).fit(&settings(Method::Auto)).score(&draw(300, 99).table()).unwrap().coverage;
    let coverage = average(&(0..5).map(coverage).collect::<Vec<_>>());
    assert!(coverage > 0.9, "{coverage}");
}

#[test]
fn a_constant_target_is_predicted() {
    for (method, rows) in METHODS.map(|method| (method, 50)).into_iter().chain([(Method::Auto, 3000)]) {
        let model = Data::draw(rows, 2, 0, 0.0, |_| 0.1).fit(&settings(method));
        let test = Data::draw(20, 2, 1, 0.0, |_| 0.1).table();
        let predictions = model.predict(&test).unwrap();
        assert_eq!(predictions.mean, [0.1; 20]);
        assert!(predictions.sd.iter().all(|sd| (0.0..1e-3).contains(sd)), "{predictions:?}");
        assert!(model.score(&test).unwrap().nll.is_finite());
    }
}

#[test]
fn noise_free_rows_are_interpolated() {
    for (method, rows) in METHODS.map(|method| (method, 100)).into_iter().chain([(Method::Auto, 4000)]) {
        let model = Data::draw(rows, 1, 0, 0.0, |x| x[0]).fit(&settings(method));
        let test = Data::draw(200, 1, 1, 0.0, |x| x[0]);
        assert!(test.rmse(&model) < 1e-4, "{method:?}: {}", test.rmse(&model));
        assert!(model.predict(&test.table()).unwrap().sd_latent.iter().all(|sd| (0.0..1e-2).contains(sd)));
    }
}

#[test]
fn units_and_offsets_change_nothing() {
    // On a grid that 1e13 can be added to exactly.
    let draw = |rows, seed| {
        Data::draw(rows, 2, seed, 0.1, waves).map(|row| vec![(row[0] * 1e6).round(), row[1], row[2]])
    };
    for (method, rows) in METHODS.map(|method| (method, 250)).into_iter().chain([(Method::Auto, 2500)]) {
        let (train, test) = (draw(rows, 0), draw(40, 1));
        let plain = train.fit(&settings(method)).predict(&test.table()).unwrap();
        for (factor, offset) in [(1e9, 0.0), (1e-9, 0.0), (1.0, 1e9)] {
            let change = |row: &[f64]| vec![row[0] + 1e13, row[1] * 1e-9, row[2] * factor + offset];
            let changed =
                train.map(change).fit(&settings(method)).predict(&test.map(change).table()).unwrap();
            let back =
                |values: &[f64]| values.iter().map(|value| (value - offset) / factor).collect::<Vec<_>>();
            assert_all_close(&back(&changed.mean), &plain.mean, 1e-4);
            assert_all_close(&back(&changed.upper), &plain.upper, 1e-4);
        }
    }
}

#[test]
fn a_column_constant_in_training_is_ignored_with_a_notice() {
    let data = Data::draw(60, 1, 0, 0.05, |x| x[0]);
    for method in METHODS {
        let model = data.map(|row| vec![row[0], 3.0, row[1]]).fit(&settings(method));
        assert_eq!(model.summary().notices, [Notice::ConstantColumn("x1".into())]);
        let at = |value: f64| model.predict(&data.map(|row| vec![row[0], value, 0.0]).table()).unwrap();
        assert_eq!(at(3.0), at(-50.0));
    }
}

#[test]
fn two_inputs_are_found_among_thirty_that_carry_nothing() {
    let truth = |x: &[f64]| waves(&[x[7], x[20]]);
    for (method, rows) in PROCESSES.map(|method| (method, 400)).into_iter().chain([(Method::Auto, 4000)]) {
        let model = Data::draw(rows, 32, 0, 0.1, truth).fit(&settings(method));
        let (rmse, inputs) = (Data::draw(300, 32, 1, 0.0, truth).rmse(&model), &model.summary().inputs);
        assert!(rmse < 0.07 && inputs[7].importance + inputs[20].importance > 0.97, "{method:?}: {rmse}");
    }
}

#[test]
fn a_fast_oscillation_is_not_taken_for_noise() {
    for (method, rows) in METHODS.map(|method| (method, 600)).into_iter().chain([(Method::Auto, 20_000)]) {
        let truth = |x: &[f64]| (0.5 * rows as f64 * x[0]).sin() + x[0];
        let rmse = Data::draw(500, 1, 1, 0.0, truth)
            .rmse(&Data::draw(rows, 1, 0, 0.1, truth).fit(&settings(method)));
        // Taking it for noise would leave an error of 0.7.
        assert!(rmse < 0.2, "{method:?}: {rmse}");
    }
}

#[test]
fn sorted_rows_do_as_well_as_shuffled_ones() {
    let (shuffled, test) = (Data::draw(4000, 2, 0, 0.1, waves), Data::draw(1000, 2, 1, 0.1, waves).table());
    let nll = |data: &Data| data.fit(&settings(Method::Auto)).score(&test).unwrap().nll;
    let expected = nll(&shuffled);
    for column in [0, 2] {
        let mut sorted = shuffled.clone();
        sorted.0.sort_by(|a, b| a[column].total_cmp(&b[column]));
        assert_all_close(&[nll(&sorted)], &[expected], 0.02);
    }
}

#[test]
fn a_few_gross_outliers_leave_intervals_elsewhere_narrow() {
    for (rows, size) in [(100, 200.0), (500, 6.0), (5000, 200.0)] {
        let (clean, test) = (Data::draw(rows, 2, 0, 0.1, waves), Data::draw(501, 2, 1, 0.1, waves).table());
        let mut spoiled = clean.clone();
        spoiled.0.iter_mut().step_by(rows / 4).for_each(|row| row[2] += size);
        let median_width = |data: &Data| {
            let predictions = data.fit(&settings(Method::Auto)).predict(&test).unwrap();
            let mut widths: Vec<_> =
                predictions.upper.iter().zip(&predictions.lower).map(|(a, b)| a - b).collect();
            widths.sort_by(f64::total_cmp);
            widths[250]
        };
        let ratio = median_width(&spoiled) / median_width(&clean);
        assert!(ratio < 1.2, "{rows} rows: {ratio}");
    }
}

#[test]
fn outliers_are_named_in_a_notice_and_can_be_kept() {
    let mut data = Data::draw(400, 2, 0, 0.1, waves);
    (data.0[6][2], data.0[300][2]) = (-9999.0, 40.0);
    let model = data.fit(&settings(Method::Auto));
    assert_eq!(
        (&model.summary().notices[..], model.summary().rows),
        (&[Notice::Outliers(vec![7, 301])][..], 398)
    );
    let kept = data.fit(&with(Method::Auto, |settings| settings.keep_outliers = true));
    assert_eq!((&kept.summary().notices[..], kept.summary().rows), (&[][..], 400));
}

#[test]
fn peaks_poles_and_rare_events_are_not_taken_for_outliers() {
    let truths: [fn(&[f64]) -> f64; 4] = [
        |x| 1.0 / x[0],
        |x| 1.0 / (1e-4 + (x[0] - 0.4).powi(2) + (x[1] - 0.6).powi(2)),
        |x| (12.0 * x[0] * x[1]).exp(),
        |x| f64::from(u8::from(x[0] > 0.99)),
    ];
    for (number, truth) in truths.into_iter().enumerate() {
        for seed in 0..3 {
            let notices =
                Data::draw(300, 2, seed, 0.0, truth).fit(&settings(Method::Auto)).summary().notices.clone();
            assert!(
                notices.iter().all(|notice| *notice == Notice::Jitter),
                "truth {number}, seed {seed}: {notices:?}"
            );
        }
    }
}

#[test]
fn intervals_keep_their_level_on_a_heavily_skewed_input() {
    let draw = |rows, seed| {
        Data::draw(rows, 2, seed, 0.1, waves).map(|row| vec![(12.0 * row[0]).exp(), row[1], row[2]])
    };
    for rows in [500, 5000] {
        let scores = draw(rows, 0).fit(&settings(Method::Auto)).score(&draw(1000, 1).table()).unwrap();
        assert!(scores.rmse < 0.15 && (0.93..0.97).contains(&scores.coverage), "{rows} rows: {scores:?}");
    }
}

#[test]
fn known_noise_is_in_the_targets_units() {
    let sd = |x: &[f64]| 1e6 * (0.02 + 0.5 * x[1]);
    let draw = |rows, seed| {
        Data::draw_with(rows, 2, seed, |x, z| 1e6 * (6.0 * x[0]).sin() + sd(x) * z)
            .map(|row| vec![row[0], sd(row), row[2]])
    };
    for method in PROCESSES {
        let model = draw(400, 0).fit(&with(method, |settings| settings.noise_sd_column = Some("x1".into())));
        let test = draw(1000, 1);
        let ratios: Vec<_> =
            model.predict(&test.table()).unwrap().sd.iter().zip(test.column(1)).map(|(a, b)| a / b).collect();
        assert!((0.98..1.15).contains(&average(&ratios)), "{method:?}: {}", average(&ratios));
        let coverage = model.score(&test.table()).unwrap().coverage;
        assert!((0.92..0.98).contains(&coverage), "{method:?}: {coverage}");
    }
}

#[test]
fn a_far_query_returns_to_the_trend_with_a_wide_interval() {
    let data = Data::draw(300, 2, 0, 0.05, |x| waves(x) + 4.0 * x[0]);
    for (method, mean) in
        PROCESSES.into_iter().flat_map(|method| [(method, Mean::Constant), (method, Mean::Linear)])
    {
        let model = data.fit(&with(method, |settings| settings.mean = mean));
        let queries = Data(vec![vec![0.5, 0.5, 0.0], vec![1e9, -1e9, 0.0], vec![1e60, -1e60, 0.0]]);
        let predictions = model.predict(&queries.table()).unwrap();
        for far in [1, 2] {
            let trend = model.summary().trend.at(&queries.0[far]);
            assert_all_close(&[predictions.mean[far] / trend], &[1.0], 1e-9);
            assert!(predictions.sd[far] > 5.0 * predictions.sd[0]);
        }
    }
}

#[test]
fn query_columns_are_matched_by_name() {
    let data = Data::draw(50, 2, 0, 0.1, waves);
    let model = data.fit(&settings(Method::Auto));
    let shuffled =
        Table::from_columns([("extra", vec![f64::NAN; 50]), ("x1", data.column(1)), ("x0", data.column(0))]);
    assert_eq!(model.predict(&shuffled.unwrap()).unwrap(), model.predict(&data.table()).unwrap());
    let error = model.predict(&Table::from_columns([("x0", data.column(0))]).unwrap()).unwrap_err();
    assert!(error.to_string().contains("there is no column `x1`"), "{error}");
}
