use witena::{Method, Silent, Transform};

use crate::support::{Data, METHODS, assert_all_close, settings, waves, with};

fn undone(data: &Data, transform: Transform) -> Data {
    data.map(|row| vec![row[0], row[1], transform.undo(row[2])])
}

#[test]
fn a_log_model_is_the_log_normal_of_a_model_of_logs() {
    let (logs, queries) = (Data::draw(80, 2, 0, 0.3, waves), Data::draw(20, 2, 1, 0.0, waves).table());
    let (plain, model) = (
        logs.fit(&settings(Method::Gp)),
        undone(&logs, Transform::Log).fit(&with(Method::Gp, |settings| settings.transform = Transform::Log)),
    );
    let (inner, found) = (plain.predict(&queries).unwrap(), model.predict(&queries).unwrap());
    let means: Vec<f64> =
        inner.mean.iter().zip(&inner.sd).map(|(mean, sd)| (mean + 0.5 * sd * sd).exp()).collect();
    assert_all_close(&found.mean, &means, 1e-5);
    assert_all_close(&found.lower, &inner.lower.iter().map(|end| end.exp()).collect::<Vec<_>>(), 1e-5);
    let expected = plain.summary().account.log_evidence.unwrap() - logs.column(2).iter().sum::<f64>();
    assert_all_close(
        &[model.summary().account.log_evidence.unwrap(), model.evidence(&Silent).unwrap().log_evidence],
        &[expected; 2],
        1e-6,
    );
}

#[test]
fn intervals_stay_in_range_and_cover_and_scores_are_in_the_targets_units() {
    let truth = |x: &[f64]| 2.0 * waves(x) + 1.5;
    for (transform, method) in [Transform::Log, Transform::Logit]
        .into_iter()
        .flat_map(|transform| METHODS.map(|method| (transform, method)))
    {
        let [data, fresh] = [0, 1].map(|seed| undone(&Data::draw(500, 2, seed, 0.4, truth), transform));
        let model = data.fit(&with(method, |settings| settings.transform = transform));
        let (found, scores) = (model.predict(&fresh.table()).unwrap(), model.score(&fresh.table()).unwrap());
        assert!(
            [found.lower, found.mean, found.upper]
                .concat()
                .iter()
                .all(|&value| transform.apply(value).is_finite())
        );
        assert!((scores.coverage - 0.95).abs() < 0.035, "{scores:?}");
        assert!((model.summary().account.held_out.unwrap().mae / scores.mae - 1.0).abs() < 0.25);
    }
}

#[test]
fn known_noise_is_in_the_targets_units() {
    // A tenth of the true value, which runs from 1 to 400.
    let data = Data::draw_with(300, 1, 0, |x, z| (6.0 * x[0] + 0.1 * z).exp())
        .map(|row| vec![row[0], 0.1 * (6.0 * row[0]).exp(), row[1]]);
    let model = data.fit(&with(Method::Gp, |settings| {
        (settings.transform, settings.noise_sd_column) = (Transform::Log, Some("x1".into()))
    }));
    let ratios: Vec<f64> = model
        .predict(&data.table())
        .unwrap()
        .sd
        .iter()
        .zip(data.column(1))
        .map(|(sd, given)| sd / given)
        .collect();
    assert_all_close(&ratios, &[1.0; 300], 0.06);
}

#[test]
fn a_target_out_of_range_names_its_row() {
    for (transform, value, cause) in
        [(Transform::Log, 0.0, "above 0, and this is 0"), (Transform::Logit, 1.0, "below 1, and this is 1")]
    {
        let (mut data, settings) = (
            undone(&Data::draw(20, 2, 0, 0.1, waves), transform),
            with(Method::Auto, |settings| settings.transform = transform),
        );
        let model = data.fit(&settings);
        (data.0[2][2], data.0[6][2]) = (f64::NAN, value);
        for error in [
            witena::fit(&data.table(), &settings).unwrap_err(),
            model.update(&data.table(), &Default::default(), &Silent).unwrap_err(),
        ] {
            assert!(["row 7", "`y`", cause].iter().all(|part| error.to_string().contains(part)), "{error}");
        }
    }
}

#[test]
fn the_basis_models_evidence_counts_a_transform_once() {
    let model = Data::draw(80, 2, 0, 0.1, |x| 3.0 + waves(x)).fit(&with(Method::Basis, |settings| {
        (settings.transform, settings.basis.prior_sd) = (Transform::Log, Some(1.0));
    }));
    let found = model.evidence(&Silent).unwrap().log_evidence;
    assert_all_close(&[found], &[model.summary().account.log_evidence.unwrap()], 1e-9);
}
