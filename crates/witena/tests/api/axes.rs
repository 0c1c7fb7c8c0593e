//! The default model's full metric, and its effort.

use witena::{Bundle, Effort, Method, Silent, UpdateSettings};

use crate::support::{Data, assert_all_close, settings, waves, with};

/// Varies along one diagonal of six inputs.
fn ridge(x: &[f64]) -> f64 {
    (3.0 * (x[0] + x[1] - x[2] + x[3] - x[4] + x[5])).sin()
}

#[test]
fn a_ridge_gets_axes_and_everything_works_through_them() {
    let (data, fresh) = (Data::draw(3200, 6, 0, 0.05, ridge), Data::draw(300, 6, 1, 0.0, ridge));
    let model = data.fit(&settings(Method::Auto));
    assert!(model.summary().trend.axes.is_some());
    let unmixed = data.fit(&settings(Method::Committee));
    assert!(fresh.rmse(&model) < 0.3 * fresh.rmse(&unmixed), "{}", fresh.rmse(&model));
    let coverage = model.score(&Data::draw(2000, 6, 2, 0.05, ridge).table()).unwrap().coverage;
    assert!((0.93..0.975).contains(&coverage), "{coverage}");
    // Each input matters alike, whatever the axes are.
    let shares: Vec<f64> = model.summary().inputs.iter().map(|input| input.importance).collect();
    assert_all_close(&shares, &[1.0 / 6.0; 6], 0.05);

    crate::gradients::plain(&model, &Data::draw(40, 6, 3, 0.0, ridge), 1e-6);
    let reopened =
        Bundle::from_bytes(Bundle::from(data.fit(&settings(Method::Auto))).to_bytes().unwrap()).unwrap();
    assert_eq!(reopened[0].predict(&fresh.table()).unwrap(), model.predict(&fresh.table()).unwrap());
    for retrain in [false, true] {
        let mut how = UpdateSettings::default();
        how.retrain = retrain;
        let grown = model.update(&Data::draw(1000, 6, 4, 0.05, ridge).table(), &how, &Silent).unwrap().model;
        assert!(fresh.rmse(&grown) < 1.5 * fresh.rmse(&model), "{retrain}");
    }
}

#[test]
fn noise_gets_no_gain_from_axes_and_keeps_its_coverage() {
    let draw = |rows, seed| Data::draw(rows, 12, seed, 1.0, |x| x[0]);
    let scores = draw(3200, 0).fit(&settings(Method::Auto)).score(&draw(3000, 1).table()).unwrap();
    assert!(scores.rmse < 1.03 && (0.93..0.97).contains(&scores.coverage), "{scores:?}");
}

#[test]
fn the_best_effort_adds_a_third_scale_that_is_saved() {
    let (data, fresh) = (Data::draw(3000, 2, 0, 0.05, waves), Data::draw(200, 2, 1, 0.0, waves));
    let model = Bundle::from(data.fit(&with(Method::Auto, |settings| settings.effort = Effort::Best)));
    let reopened = Bundle::from_bytes(model.to_bytes().unwrap()).unwrap();
    assert_eq!(reopened[0].predict(&fresh.table()).unwrap(), model[0].predict(&fresh.table()).unwrap());
    assert_eq!(reopened[0].components(&fresh.table(), &Default::default(), &Silent).unwrap().terms.len(), 3);
    assert!(fresh.rmse(&model[0]) < 0.01, "{}", fresh.rmse(&model[0]));
}

#[test]
fn more_effort_is_more_accurate_and_belongs_to_the_default_model() {
    let (data, fresh) = (Data::draw(2500, 6, 0, 0.05, ridge), Data::draw(300, 6, 1, 0.0, ridge));
    let [fast, best] = [Effort::Fast, Effort::Best]
        .map(|effort| fresh.rmse(&data.fit(&with(Method::Auto, |settings| settings.effort = effort))));
    assert!(best < fast && fast < 0.2, "{fast} {best}");
    let error = witena::fit(&data.table(), &with(Method::Gp, |settings| settings.effort = Effort::Fast));
    assert!(error.unwrap_err().to_string().contains("effort"));
}
