use std::f64::consts::TAU;

use witena::{Method, PredictSettings, Rule, Silent};

use crate::support::{Data, assert_all_close, average, settings, waves, with};

#[test]
fn they_part_a_trend_from_a_season() {
    let season = |x: &[f64]| (TAU * x[0] / 0.1).sin();
    let data = Data::draw(300, 1, 0, 0.05, |x| 3.0 * x[0] + season(x));
    let model = data
        .fit(&with(Method::Gp, |settings| settings.kernel = "linear() + periodic(period=0.1)".parse().ok()));
    let found = model.components(&data.table(), &PredictSettings::default(), &Silent).unwrap();
    assert_eq!([&found.terms[0].name, &found.terms[1].name], ["1_linear", "2_periodic"]);
    // Either term may hold a constant.
    let errors: Vec<f64> =
        data.0.iter().zip(&found.terms[1].mean).map(|(row, part)| part - season(row)).collect();
    assert_all_close(&errors, &vec![average(&errors); 300], 0.04);
}

#[test]
fn they_add_up_to_the_mean_even_with_a_gap() {
    let mut queries = Data::draw(50, 2, 1, 0.0, waves);
    queries.0[3][1] = f64::NAN;
    for settings in [settings(Method::Gp), with(Method::Auto, |settings| settings.neighbours = Some(40))] {
        let model = Data::draw(200, 2, 0, 0.1, waves).fit(&settings);
        let found = model.components(&queries.table(), &PredictSettings::default(), &Silent).unwrap();
        let sums: Vec<f64> = (0..50)
            .map(|row| found.base[row] + found.terms.iter().map(|term| term.mean[row]).sum::<f64>())
            .collect();
        assert_all_close(&sums, &model.predict(&queries.table()).unwrap().mean, 1e-10);
    }
}

#[test]
fn they_are_refused_where_there_are_none() {
    let data = Data::draw(60, 2, 0, 0.1, waves);
    for (settings, cause) in [
        (settings(Method::Basis), "no kernel"),
        (with(Method::Committee, |settings| settings.rule = Some(Rule::Poe)), "`local`"),
    ] {
        let error =
            data.fit(&settings).components(&data.table(), &PredictSettings::default(), &Silent).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
