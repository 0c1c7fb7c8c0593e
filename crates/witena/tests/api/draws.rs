use witena::{DrawSettings, Method, Model, Silent, Transform};

use crate::support::{Data, METHODS, average, fixed, settings, waves, with};

fn draw(model: &Model, queries: &Data, count: usize, latent: bool) -> Vec<Vec<f64>> {
    let mut settings = DrawSettings::new(count);
    settings.latent = latent;
    model.sample(&queries.table(), &settings, &Silent).unwrap().values
}

/// The draws of each row, in sds from its predicted mean.
fn standardised(model: &Model, queries: &Data, count: usize, latent: bool) -> Vec<Vec<f64>> {
    let (draws, found) = (draw(model, queries, count, latent), model.predict(&queries.table()).unwrap());
    let sds = if latent { &found.sd_latent } else { &found.sd };
    (0..sds.len())
        .map(|row| draws.iter().map(|draw| (draw[row] - found.mean[row]) / sds[row]).collect())
        .collect()
}

fn product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64
}

#[test]
fn they_have_the_posteriors_mean_and_covariance() {
    const COUNT: usize = 20_000;
    let mut queries = Data::draw(12, 2, 1, 0.0, waves).map(|row| row.iter().map(|x| 0.8 + 0.4 * x).collect());
    queries.0[1] = queries.0[0].clone();
    for settings in METHODS
        .map(settings)
        .into_iter()
        .chain([with(Method::Auto, |settings| settings.neighbours = Some(30))])
    {
        let model = Data::draw(100, 2, 0, 0.1, waves).fit(&settings);
        let found = model.predict(&queries.table()).unwrap();
        let covariance = model.covariance(&queries.table(), &found.sd_latent, &Silent).unwrap();
        for (latent, sds) in [(true, &found.sd_latent), (false, &found.sd)] {
            let rows = standardised(&model, &queries, COUNT, latent);
            for (i, j) in (0..12).flat_map(|i| (0..12).map(move |j| (i, j))) {
                let expected = if i == j { 1.0 } else { covariance[12 * i + j] / (sds[i] * sds[j]) };
                // Four and a half standard errors.
                let chance = 4.5 * ((1.0 + expected * expected) / COUNT as f64).sqrt();
                assert!((product(&rows[i], &rows[j]) - expected).abs() < chance, "{settings:?} {i} {j}");
                assert!(average(&rows[i]).abs() < 4.5 / (COUNT as f64).sqrt());
            }
        }
    }
}

#[test]
fn a_grid_too_large_for_one_matrix_keeps_its_marginals_and_near_correlations() {
    const SIDE: usize = 80;
    let grid = Data(
        (0..SIDE * SIDE)
            .map(|at| vec![(at % SIDE) as f64 / SIDE as f64, (at / SIDE) as f64 / SIDE as f64, 0.0])
            .collect(),
    );
    for (kernel, neighbours) in
        [("se(variance=1, length_scale=0.2)", None), ("matern32(variance=1, length_scale=0.2)", Some(40))]
    {
        let mut settings = fixed(Method::Committee, kernel, 0.01);
        settings.neighbours = neighbours;
        let model = Data::draw(300, 2, 0, 0.1, waves).fit(&settings);
        let rows = standardised(&model, &grid, 1000, true);
        assert!(rows.iter().all(|row| (product(row, row) - 1.0).abs() < 0.23));
        // A line of the grid crosses cuts of every size.
        let line = 33 * SIDE..34 * SIDE;
        let exact =
            model.covariance(&Data(grid.0[line.clone()].into()).table(), &[1.0; SIDE], &Silent).unwrap();
        for (apart, allowed) in [(1, 0.05), (4, 0.15)] {
            let error = |i: usize| {
                (product(&rows[line.start + i], &rows[line.start + i + apart])
                    / (product(&rows[line.start + i], &rows[line.start + i])
                        * product(&rows[line.start + i + apart], &rows[line.start + i + apart]))
                    .sqrt()
                    - exact[i * SIDE + i + apart])
                    .abs()
            };
            let worst = (0..SIDE - apart).map(error).fold(0.0, f64::max);
            assert!(worst < allowed, "{kernel}, {apart} apart: {worst}");
        }
    }
}

#[test]
fn under_a_transform_they_stay_in_range_and_have_the_predicted_moments() {
    for transform in [Transform::Log, Transform::Logit] {
        let data = Data::draw(40, 2, 0, 0.3, waves).map(|row| vec![row[0], row[1], transform.undo(row[2])]);
        let (model, queries) = (
            data.fit(&with(Method::Gp, |settings| settings.transform = transform)),
            Data::draw(4, 2, 1, 0.0, waves),
        );
        for latent in [true, false] {
            assert!(
                draw(&model, &queries, 100, latent)
                    .concat()
                    .iter()
                    .all(|&value| transform.apply(value).is_finite())
            );
            for row in standardised(&model, &queries, 40_000, latent) {
                assert!(average(&row).abs() < 0.02 && (product(&row, &row) - 1.0).abs() < 0.06);
            }
        }
    }
}

#[test]
fn without_noise_they_pass_through_the_training_rows() {
    let data = Data::draw(15, 1, 0, 0.0, |x| x[0].sin());
    let model = data.fit(&fixed(Method::Gp, "se(variance=1, length_scale=0.3)", 0.0));
    for draw in draw(&model, &data, 5, false) {
        crate::support::assert_all_close(&draw, &data.column(1), 1e-4);
    }
}

#[test]
fn the_seed_decides_them_and_the_threads_do_not() {
    let (model, queries) =
        (Data::draw(60, 2, 0, 0.1, waves).fit(&settings(Method::Auto)), Data::draw(4500, 2, 1, 0.0, waves));
    let on = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| draw(&model, &queries, 2, false))
    };
    assert_eq!(on(1), on(3));
    assert_ne!(
        on(2),
        model.sample(&queries.table(), &DrawSettings::new(2).for_target(1), &Silent).unwrap().values
    );
}
