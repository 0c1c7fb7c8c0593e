//! Dense rows, which get a global basis, and dense queries, which share their experts.

use witena::{Bundle, Method, Model, PredictSettings, Silent};

use crate::support::{Data, assert_all_close, settings, waves};

/// The RMSE to the true function, and the share of it that lies within 1.96 latent sds.
fn error(model: &Model, truth: impl Fn(&[f64]) -> f64) -> (f64, f64) {
    let queries = Data::draw(1000, 2, 99, 0.0, truth);
    let found = model.predict(&queries.table()).unwrap();
    let covered =
        (0..1000).filter(|&i| (found.mean[i] - queries.0[i][2]).abs() < 1.96 * found.sd_latent[i]).count();
    (queries.rmse(model), covered as f64 / 1000.0)
}

#[test]
fn on_dense_noisy_rows_the_error_keeps_falling() {
    let [some, many] =
        [60_000, 600_000].map(|rows| Data::draw(rows, 2, 0, 1.0, waves).fit(&settings(Method::Auto)));
    let ((first, _), (second, covered)) = (error(&some, waves), error(&many, waves));
    // An average of the 416 nearest rows would be off by 0.049.
    assert!(first < 0.035 && second < 0.5 * first && covered > 0.85, "{first} {second} {covered}");
    assert_eq!(many.summary().rows, 600_000);
    let cases = many.assess(&Silent).unwrap().marks.unwrap().scores;
    assert!((cases.rmse - 1.0).abs() < 0.05 && (cases.coverage - 0.95).abs() < 0.02);
}

#[test]
fn rows_without_noise_get_no_basis() {
    let rough = |x: &[f64]| (40.0 * x[0]).sin() * (x[1] - 0.5).abs().sqrt();
    assert_eq!(Data::draw(10_000, 2, 0, 0.0, rough).fit(&settings(Method::Auto)).global_basis(), 0);
}

#[test]
fn a_basis_is_saved_differentiated_taken_apart_and_updated() {
    let (model, queries) =
        (Data::draw(20_000, 2, 0, 1.0, waves).fit(&settings(Method::Auto)), Data::draw(60, 2, 1, 0.0, waves));
    assert!(model.global_basis() > 0);
    crate::gradients::plain(&model, &queries, 1e-7);
    let (found, parts) = (
        model.predict(&queries.table()).unwrap(),
        model.components(&queries.table(), &PredictSettings::default(), &Silent).unwrap(),
    );
    let sums: Vec<f64> = (0..60)
        .map(|row| parts.base[row] + parts.terms.iter().map(|term| term.mean[row]).sum::<f64>())
        .collect();
    assert_all_close(&sums, &found.mean, 1e-9);

    let more = Data::draw(200_000, 2, 2, 1.0, waves).table();
    assert!(
        error(&model.update(&more, &Default::default(), &Silent).unwrap().model, waves).0
            < 0.6 * error(&model, waves).0
    );
    let reopened = Bundle::from_bytes(Bundle::from(model).to_bytes().unwrap()).unwrap();
    assert_eq!(reopened[0].predict(&queries.table()).unwrap(), found);
    // Far from all rows the interval is the prior's again.
    assert!(reopened[0].predict(&Data(vec![vec![30.0, 30.0, 0.0]]).table()).unwrap().sd_latent[0] > 0.3);
}

#[test]
fn a_narrow_peak_outlives_the_basis() {
    let truth = |x: &[f64]| waves(x) + if (x[0] - 0.3).hypot(x[1] - 0.6) < 0.018 { 3.0 } else { 0.0 };
    let model = Data::draw(100_000, 2, 0, 1.0, truth).fit(&settings(Method::Auto));
    let top = model.predict(&Data(vec![vec![0.3, 0.6, 0.0]]).table()).unwrap().mean[0];
    assert!(model.global_basis() > 0 && top > waves(&[0.3, 0.6]) + 1.5, "{top}");
}

#[test]
fn a_grid_shares_experts_and_each_row_is_as_it_would_be_alone() {
    let mut data = Data::draw(5000, 2, 0, 0.02, |x| (30.0 * x[0]).sin() * (x[1] - 0.5).abs().sqrt());
    data.0.retain(|row| (row[0] - 0.5).hypot(row[1] - 0.5) > 0.1);
    let model = data.fit(&settings(Method::Auto));
    let grid = Data(
        (0..22_500)
            .map(|at| vec![0.3 + f64::from(at % 150) / 400.0, 0.3 + f64::from(at / 150) / 400.0, 0.0])
            .collect(),
    );
    let all = model.predict(&grid.table()).unwrap();
    for row in (0..22_500).step_by(211) {
        let alone = model.predict(&Data(grid.0[row..=row].into()).table()).unwrap();
        assert_eq!(alone.columns().map(|column| column[0]), all.columns().map(|column| column[row]));
    }
}
