//! The exact process, and the committee with a kernel that the user chose.

use witena::{LengthScale, Mean, Method, Notice, Train};

use crate::support::{Data, assert_all_close, average, fixed, settings, waves, with};

const KERNEL: &str = "matern52(variance=0.6, length_scale=[0.3, 0.5])";

#[test]
fn one_row_gives_the_textbook_posterior() {
    let mut settings = fixed(Method::Gp, "se(variance=4, length_scale=2)", 1.0);
    settings.mean = Mean::Zero;
    let model = Data(vec![vec![1.0, 10.0]]).fit(&settings);
    let predictions = model.predict(&Data(vec![vec![3.0, 0.0]]).table()).unwrap();
    let cross = 4.0 * (-0.5f64).exp();
    let (mean, latent) = (cross * 10.0 / 5.0, 4.0 - cross * cross / 5.0);
    let (sd, half_width) = ((latent + 1.0).sqrt(), 1.959_963_984_540_054 * (latent + 1.0).sqrt());
    assert_all_close(
        &[predictions.mean, predictions.sd_latent, predictions.sd, predictions.lower, predictions.upper]
            .concat(),
        &[mean, latent.sqrt(), sd, mean - half_width, mean + half_width],
        1e-12,
    );
    let evidence = -0.5 * (100.0 / 5.0 + (5.0 * std::f64::consts::TAU).ln());
    assert_all_close(&[model.summary().account.log_evidence.unwrap()], &[evidence], 1e-12);
}

#[test]
fn a_committee_of_one_module_is_the_exact_process() {
    let (data, queries) = (Data::draw(300, 2, 0, 0.1, waves), Data::draw(40, 2, 1, 0.1, waves).table());
    let trained = (settings(Method::Gp), settings(Method::Committee));
    for (exact, committee) in
        [(fixed(Method::Gp, KERNEL, 0.01), fixed(Method::Committee, KERNEL, 0.01)), trained]
    {
        let (exact, committee) = (data.fit(&exact), data.fit(&committee));
        assert_eq!(committee.kernel(), exact.kernel());
        assert_all_close(
            &[committee.summary().account.log_evidence.unwrap()],
            &[exact.summary().account.log_evidence.unwrap()],
            1e-9,
        );
        let (exact, committee) = (exact.predict(&queries).unwrap(), committee.predict(&queries).unwrap());
        assert_all_close(&committee.mean, &exact.mean, 1e-10);
        // Calibration multiplies both variances by one factor.
        let share =
            |p: &witena::Predictions| p.sd_latent.iter().zip(&p.sd).map(|(a, b)| a / b).collect::<Vec<_>>();
        assert_all_close(&share(&committee), &share(&exact), 1e-10);
    }
}

#[test]
fn local_with_all_rows_as_neighbours_has_the_exact_mean() {
    let (data, queries) = (Data::draw(300, 2, 0, 0.1, waves), Data::draw(40, 2, 1, 0.1, waves).table());
    let mut committee = fixed(Method::Committee, KERNEL, 0.01);
    (committee.module_size, committee.neighbours) = (Some(50), Some(300));
    let means = |settings| data.fit(settings).predict(&queries).unwrap().mean;
    assert_all_close(&means(&committee), &means(&fixed(Method::Gp, KERNEL, 0.01)), 1e-10);
}

#[test]
fn training_reaches_a_peak_of_the_evidence() {
    let data = Data::draw(200, 2, 0, 0.1, waves);
    let model = data.fit(&settings(Method::Gp));
    let (leaf, top) =
        (model.kernel().unwrap().leaves()[0].clone(), model.summary().account.log_evidence.unwrap());
    let Some(LengthScale::PerInput(scales)) = leaf.length_scale else { panic!("a length-scale per input") };
    for (moved, factor) in (0..4).flat_map(|a| [(a, 0.98), (a, 1.02)]) {
        let mut values = [leaf.variance.unwrap(), scales[0], scales[1], model.noise_variance()];
        values[moved] *= factor;
        let kernel = format!("matern52(variance={}, length_scale={:?})", values[0], &values[1..3]);
        assert!(
            data.fit(&fixed(Method::Gp, &kernel, values[3])).summary().account.log_evidence.unwrap() < top
        );
    }
}

#[test]
fn a_committee_recovers_the_noise_from_many_modules() {
    let model =
        Data::draw(6000, 2, 0, 0.1, waves).fit(&with(Method::Committee, |s| s.module_size = Some(200)));
    assert_eq!(model.modules(), 30);
    assert_all_close(&[model.noise_variance().sqrt()], &[0.1], 0.004);
    assert!(Data::draw(500, 2, 1, 0.0, waves).rmse(&model) < 0.025);
}

#[test]
fn given_values_are_kept_without_training() {
    let model = Data::draw(50, 2, 0, 0.1, waves).fit(&fixed(Method::Gp, KERNEL, 0.01));
    assert_eq!((model.kernel().unwrap().to_string().as_str(), model.noise_variance()), (KERNEL, 0.01));
}

#[test]
fn a_single_length_scale_stays_shared() {
    let settings = with(Method::Gp, |s| s.kernel = Some("se(length_scale=1)".parse().unwrap()));
    let kernel = Data::draw(80, 2, 0, 0.1, waves).fit(&settings).kernel().unwrap();
    assert!(matches!(kernel.leaves()[0].length_scale, Some(LengthScale::Shared(scale)) if scale < 0.5));
}

#[test]
fn each_mean_is_what_far_queries_get() {
    let data = Data::draw(100, 2, 0, 0.0, |x| 5.0 + 2.0 * x[0] - x[1]);
    for (mean, expected) in
        [(Mean::Zero, 0.0), (Mean::Constant, average(&data.column(2))), (Mean::Linear, 1005.0)]
    {
        let mut settings = fixed(Method::Gp, KERNEL, 0.01);
        settings.mean = mean;
        assert_all_close(
            &data.fit(&settings).predict(&Data(vec![vec![1e3, 1e3, 0.0]]).table()).unwrap().mean,
            &[expected],
            1e-9,
        );
    }
}

#[test]
fn a_period_left_out_is_found_and_carries_a_forecast() {
    let truth = |t: f64| (std::f64::consts::TAU * t / 7.3).sin().exp() + 0.02 * t;
    let draw = |seed, start: f64, noise| {
        Data::draw(300, 1, seed, noise, |x| truth(start + 100.0 * x[0]))
            .map(|row| vec![start + 100.0 * row[0], row[1]])
    };
    let model = draw(0, 0.0, 0.1)
        .fit(&with(Method::Gp, |s| s.kernel = Some("periodic() + linear()".parse().unwrap())));
    assert_all_close(&[model.kernel().unwrap().leaves()[0].shape.unwrap()], &[7.3], 0.01);
    assert!(draw(1, 100.0, 0.0).rmse(&model) < 0.1);
}

#[test]
fn zero_noise_interpolates_and_reports_jitter_once() {
    let once = Data::draw(60, 2, 0, 0.0, waves);
    for (copies, train) in [(1, Train::Shared), (2, Train::Shared), (2, Train::None)] {
        let mut settings = fixed(Method::Gp, KERNEL, 0.0);
        settings.train = train;
        let model = Data(vec![once.0.clone(); copies].concat()).fit(&settings);
        assert!(once.rmse(&model) < 1e-5, "{copies} {train:?}: {}", once.rmse(&model));
        assert_eq!(
            (model.noise_variance(), &model.summary().notices[..]),
            (0.0, &[Notice::Jitter][..copies - 1])
        );
    }
}
