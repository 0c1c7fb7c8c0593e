//! Repeated inputs are pooled, and that changes no answer.

use witena::{Method, Silent};

use crate::support::{Data, assert_all_close, fixed, settings, waves};

/// Rows on a grid of `side` by `side` places.
fn on_grid(rows: usize, side: f64, seed: u64, noise: impl Fn(&[f64]) -> f64) -> Data {
    Data::draw(rows, 2, seed, 1.0, |_| 0.0).map(|row| {
        let x = [row[0], row[1]].map(|x| (x * side).floor() / side);
        vec![x[0], x[1], waves(&x) + noise(&x) * row[2]]
    })
}

#[test]
fn a_pooled_committee_of_one_has_the_evidence_and_the_means_of_the_exact_process() {
    let (data, queries) = (on_grid(500, 6.0, 0, |_| 0.3), Data::draw(20, 2, 1, 0.0, waves).table());
    let [pooled, exact] = [Method::Committee, Method::Gp]
        .map(|method| data.fit(&fixed(method, "matern32(variance=0.4, length_scale=[0.3, 0.5])", 0.07)));
    let (ours, theirs) = (pooled.evidence(&Silent).unwrap(), exact.evidence(&Silent).unwrap());
    assert_all_close(&[ours.log_evidence], &[theirs.log_evidence], 1e-8);
    assert_all_close(&ours.gradient, &theirs.gradient, 1e-7);
    assert_all_close(&[pooled.exact_log_evidence(&queries, &Silent).unwrap()], &[theirs.log_evidence], 1e-5);
    assert_all_close(&pooled.predict(&queries).unwrap().mean, &exact.predict(&queries).unwrap().mean, 1e-10);
    // Every row was held out in turn, with its repeats left in.
    let rmse = |model: &witena::Model| model.summary().account.held_out.unwrap().rmse;
    assert_all_close(&[rmse(&pooled)], &[rmse(&exact)], 1e-9);
}

#[test]
fn repeats_do_not_crowd_out_a_querys_neighbours() {
    let between = Data::draw(500, 2, 1, 0.0, |_| 0.0)
        .map(|row| vec![0.85 * row[0], 0.85 * row[1], waves(&[0.85 * row[0], 0.85 * row[1]])]);
    for method in [Method::Auto, Method::Committee] {
        let rmse = between.rmse(&on_grid(50_000, 8.0, 0, |_| 0.5).fit(&settings(method)));
        assert!(rmse < 0.025, "{method:?}: {rmse}");
    }
}

#[test]
fn error_bars_follow_the_scatter_among_repeats() {
    let noise = |x: &[f64]| 0.05 + x[0];
    let model = on_grid(5000, 8.0, 0, noise).fit(&settings(Method::Auto));
    let scores = model.score(&on_grid(4000, 8.0, 1, noise).table()).unwrap();
    // The true noise would score 0.41, and one level for all rows 0.85.
    assert!(scores.nll < 0.5 && (0.935..0.965).contains(&scores.coverage), "{scores:?}");
}

#[test]
fn a_few_places_whose_repeats_all_agree_are_interpolated() {
    let data = Data((0..400).map(|i| f64::from(i % 5)).map(|x| vec![x, x * x]).collect());
    let model = data.fit(&settings(Method::Auto));
    assert!(data.rmse(&model) < 1e-3);
    let between = model.predict(&Data(vec![vec![2.5, 0.0]]).table()).unwrap();
    assert!((between.lower[0]..between.upper[0]).contains(&6.25), "{between:?}");
}
