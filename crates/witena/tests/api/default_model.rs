//! The default model on problems whose truth is known.

use witena::{Method, PredictSettings, ScoreSheet, Silent};

use crate::support::{Data, average, settings, waves};

#[test]
fn it_comes_close_to_the_noise_and_covers_at_every_level() {
    for rows in [400, 6000] {
        let model = Data::draw(rows, 2, 0, 0.1, waves).fit(&settings(Method::Auto));
        let test = Data::draw(4000, 2, 1, 0.1, waves);
        assert!(test.rmse(&model) < 0.11, "{rows} rows: {}", test.rmse(&model));
        assert!((model.summary().account.held_out.unwrap().rmse / test.rmse(&model) - 1.0).abs() < 0.12);
        for (level, slack) in [(0.5, 0.06), (0.8, 0.05), (0.95, 0.025), (0.99, 0.01)] {
            let predictions =
                model.predict_with(&test.table(), &PredictSettings::at_level(level), &Silent).unwrap();
            let mut sheet = ScoreSheet::default();
            sheet.add(&test.column(2), &predictions);
            let coverage = sheet.scores("test").unwrap().coverage;
            assert!((coverage - level).abs() < slack, "{rows} rows: {coverage} at {level}");
        }
    }
}

#[test]
fn error_bars_follow_noise_that_varies() {
    let noise = |x: &[f64]| if x[0] < 0.5 { 0.03 } else { 0.3 };
    let draw = |rows, seed| Data::draw_with(rows, 2, seed, |x, z| waves(x) + noise(x) * z);
    let model = draw(5000, 0).fit(&settings(Method::Auto));
    for (start, sd) in [(0.05, 0.03), (0.6, 0.3)] {
        let queries = draw(500, 1).map(|row| vec![start + 0.35 * row[0], row[1], 0.0]);
        let predicted = average(&model.predict(&queries.table()).unwrap().sd);
        assert!((0.8..1.35).contains(&(predicted / sd)), "{predicted} for {sd}");
    }
}

#[test]
fn intervals_hold_their_level_under_heavy_tails() {
    let draw = |seed| Data::draw_with(5000, 2, seed, |x, z| waves(x) + 0.03 * z.powi(3));
    let coverage = draw(0).fit(&settings(Method::Auto)).score(&draw(1).table()).unwrap().coverage;
    assert!((0.935..0.965).contains(&coverage), "{coverage}");
}

#[test]
fn intervals_widen_and_still_cover_inside_a_gap() {
    let rough = |x: &[f64]| waves(x) + 0.2 * (40.0 * x[0] + 9.0 * (13.0 * x[1]).sin()).sin();
    let in_gap = |row: &Vec<f64>| {
        [(0.3, 0.3), (0.7, 0.4), (0.4, 0.75)].iter().any(|(a, b)| (row[0] - a).hypot(row[1] - b) < 0.12)
    };
    let (inside, outside): (Vec<_>, Vec<_>) =
        Data::draw(7000, 2, 0, 0.02, rough).0.into_iter().partition(in_gap);
    let (inside, outside) = (Data(inside), Data(outside));
    let model = outside.fit(&settings(Method::Auto));
    let sd = |data: &Data| average(&model.predict(&Data(data.0[..500].to_vec()).table()).unwrap().sd);
    assert!(sd(&inside) > 1.5 * sd(&outside));
    let coverage = model.score(&inside.table()).unwrap().coverage;
    assert!(coverage > 0.88, "{coverage}");
}

#[test]
fn importance_follows_the_size_of_each_effect() {
    let model = Data::draw(600, 3, 0, 0.05, |x| x[0] + 3.0 * x[2]).fit(&settings(Method::Auto));
    let shares: Vec<_> = model.summary().inputs.iter().map(|input| input.importance).collect();
    crate::support::assert_all_close(&shares, &[0.1, 0.0, 0.9], 0.04);
}

#[test]
fn thirty_inputs_that_each_matter_alone_get_curves() {
    let truth = |x: &[f64]| x.iter().zip(2..).map(|(x, d)| (f64::from(d % 7 + 2) * x).sin()).sum::<f64>();
    let (model, test) = (
        Data::draw(2500, 30, 0, 0.5, truth).fit(&settings(Method::Auto)),
        Data::draw(2000, 30, 1, 0.5, truth),
    );
    let scores = model.score(&test.table()).unwrap();
    assert!(model.summary().trend.curves.is_some() && scores.rmse < 0.55, "{scores:?}");
    assert!((0.93..0.97).contains(&scores.coverage), "{scores:?}");
    assert!((model.summary().account.held_out.unwrap().rmse / scores.rmse - 1.0).abs() < 0.06);

    let file = tempfile::NamedTempFile::new().unwrap();
    model.save(file.path()).unwrap();
    let far = Data(vec![vec![50.0; 31], vec![0.5; 31]]).table();
    let predictions = model.predict(&far).unwrap();
    assert_eq!(witena::Model::load(file.path()).unwrap().predict(&far).unwrap(), predictions);
    assert!((predictions.mean[0] - model.summary().trend.level).abs() < 0.1);
    assert!(predictions.sd[0] > model.summary().target_spread.sd);
}

#[test]
fn many_calm_rows_do_not_make_the_mean_follow_the_noisy_ones() {
    // Most rows lie near zero, where the noise is small too.
    let draw = |rows, seed, noise: f64| {
        Data::draw_with(rows, 4, seed, |_, z| noise * z).map(|row| {
            let x: Vec<f64> = row[..4].iter().map(|x| x * row[0] * row[0]).collect();
            [&x[..], &[(x[0] + x[1]) * (1.0 + row[4])]].concat()
        })
    };
    let error = draw(2000, 1, 0.0).rmse(&draw(6000, 0, 1.0).fit(&settings(Method::Auto)));
    // The noise has a root mean square of 0.6.
    assert!(error < 0.12, "{error}");
}
