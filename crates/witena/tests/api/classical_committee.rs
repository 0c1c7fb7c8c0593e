//! Partitions, kinds of training, priors and rules.

use witena::{Hyperprior, Method, Model, Partition, PredictSettings, Rule, Silent, Train};

use crate::support::{CLASSICAL_RULES, Data, assert_all_close, fixed, waves, with};

fn under(rule: Rule) -> PredictSettings {
    let mut settings = PredictSettings::default();
    settings.rule = Some(rule);
    settings
}

#[test]
fn every_partition_and_rule_predicts_well() {
    let (data, test) = (Data::draw(1200, 2, 0, 0.1, waves), Data::draw(200, 2, 1, 0.0, waves));
    for partition in [Partition::Tree, Partition::Kmeans, Partition::Random, Partition::Consecutive] {
        let model =
            data.fit(&with(Method::Committee, |s| (s.partition, s.module_size) = (partition, Some(200))));
        assert_eq!(model.modules(), 6);
        for rule in CLASSICAL_RULES {
            let predictions = model.predict_with(&test.table(), &under(rule), &Silent).unwrap();
            let squares: f64 =
                predictions.mean.iter().zip(test.column(2)).map(|(a, b)| (a - b).powi(2)).sum();
            assert!((squares / 200.0).sqrt() < 0.08, "{partition:?}, {rule:?}: {}", (squares / 200.0).sqrt());
            // No calibration: the interval is the Gaussian's.
            assert_all_close(
                &[(predictions.upper[0] - predictions.mean[0]) / predictions.sd[0]],
                &[1.959_963_984_540_054],
                1e-9,
            );
        }
    }
}

#[test]
fn the_default_model_can_be_asked_for_any_rule_and_its_evidence() {
    let (model, test) = (
        Data::draw(2000, 2, 0, 0.1, waves).fit(&with(Method::Auto, |_| {})),
        Data::draw(50, 2, 1, 0.1, waves).table(),
    );
    let (local, joint) =
        (model.predict(&test).unwrap(), model.predict_with(&test, &under(Rule::Bcm), &Silent).unwrap());
    assert_all_close(&joint.mean, &local.mean, 0.05);
    let evidence = model.evidence(&Silent).unwrap();
    assert_eq!(evidence.modules.len(), 4);
    assert!(model.exact_log_evidence(&test, &Silent).unwrap() > evidence.log_evidence);
}

/// Two halves with different noise, and a third input that names the half.
fn halves() -> Data {
    Data::draw_with(600, 1, 0, |x, z| (9.0 * x[0]).sin() + if x[0] < 0.5 { 0.02 * z } else { 0.3 * z })
        .map(|row| vec![row[0], if row[0] < 0.5 { 7.0 } else { -2.0 }, row[1]])
}

fn by_column(train: Train, hyperprior: Option<Hyperprior>) -> Model {
    halves().fit(&with(Method::Auto, |s| {
        (s.module_column, s.train, s.hyperprior) = (Some("x1".into()), train, hyperprior)
    }))
}

#[test]
fn individual_training_gives_each_module_its_own_noise() {
    let model = by_column(Train::Individual, None);
    let sds: Vec<_> = model.module_hyperparameters().iter().map(|(_, noise)| noise.sqrt()).collect();
    assert_all_close(&[sds[0] / 0.3, sds[1] / 0.02], &[1.0, 1.0], 0.12);
    assert_eq!(
        (model.summary().inputs.len(), model.summary().procedure.as_ref().unwrap().rule),
        (1, Rule::Bcm)
    );
    let evidence = model.evidence(&Silent).unwrap();
    assert_all_close(&evidence.module_gradients.concat(), &[0.0; 6], 1e-2);
    assert_all_close(&[evidence.log_evidence], &[model.summary().account.log_evidence.unwrap()], 1e-8);

    let queries = halves().table();
    let (predictions, [quiet, loud]) = (model.predict(&queries).unwrap(), [sds[1].powi(2), sds[0].powi(2)]);
    assert_all_close(
        &[predictions.sd[0].powi(2) - predictions.sd_latent[0].powi(2)],
        &[0.5 * (quiet + loud)],
        0.05 * loud,
    );
    for rule in [Rule::Local, Rule::Grbcm, Rule::Nested] {
        let error = model.predict_with(&queries, &under(rule), &Silent).unwrap_err().to_string();
        assert!(error.contains(&format!("`{}` needs shared hyperparameters", rule.name())), "{error}");
    }
    assert!(model.exact_log_evidence(&queries, &Silent).unwrap_err().to_string().contains("needs shared"));
}

#[test]
fn a_hyperprior_is_counted_once_and_balances_the_evidence() {
    let prior = Hyperprior { mean: -1.0, variance: 0.05 };
    let model = by_column(Train::Shared, Some(prior));
    let (evidence, objective) = (model.evidence(&Silent).unwrap(), model.objective(None, &Silent).unwrap());
    let leaf = model.kernel().unwrap().leaves()[0].clone();
    let Some(witena::LengthScale::Shared(scale)) = leaf.length_scale else {
        panic!("one input has one length-scale")
    };
    let deviations =
        [leaf.variance.unwrap(), scale, model.noise_variance()].map(|value| value.ln() - prior.mean);
    let log_prior: f64 = deviations
        .iter()
        .map(|d| -0.5 * (d * d / prior.variance + (std::f64::consts::TAU * prior.variance).ln()))
        .sum();

    assert_all_close(
        &[evidence.log_prior, objective.total],
        &[log_prior, -evidence.log_evidence - log_prior],
        1e-9,
    );
    assert_all_close(&evidence.gradient, &deviations.map(|d| d / prior.variance), 0.02);
    assert_all_close(&objective.gradient, &[0.0; 3], 0.02);
    assert_eq!(evidence.names, ["0.matern52.variance", "0.matern52.length_scale", "noise_variance"]);
}

#[test]
fn modules_that_need_jitter_still_have_an_evidence() {
    let once = Data::draw(30, 1, 0, 0.0, |x| x[0]);
    let model =
        Data([&once.0[..]; 2].concat()).fit(&fixed(Method::Committee, "se(variance=1, length_scale=1)", 0.0));
    assert!(model.evidence(&Silent).unwrap().gradient.iter().all(|slope| slope.is_finite()));
    assert!(model.exact_log_evidence(&once.table(), &Silent).unwrap().is_finite());
}
