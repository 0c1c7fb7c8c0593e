use witena::{Column, Mean, Method, Model, PredictSettings, Silent, Table, Transform};

use crate::support::{CLASSICAL_RULES, Data, METHODS, fixed, settings, waves, with};

/// Checks every derivative against a central difference of `step` in that input. A difference may straddle a knot, or a
/// change of nearest rows, so one in twenty may be off.
#[track_caller]
fn assert_match_differences(
    model: &Model,
    queries: &Data,
    table: impl Fn(&Data) -> Table,
    steps: &[(usize, f64)],
    settings: &PredictSettings,
) {
    let found = model.gradients(&table(queries), settings, &Silent).unwrap();
    assert_eq!(found.predictions, model.predict_with(&table(queries), settings, &Silent).unwrap());
    assert_eq!(found.inputs.len(), steps.len());
    for (gradient, &(column, step)) in found.inputs.iter().zip(steps) {
        let [below, above] = [-step, step].map(|step| {
            let mut moved = queries.clone();
            moved.0.iter_mut().for_each(|row| row[column] += step);
            model.predict_with(&table(&moved), settings, &Silent).unwrap()
        });
        for (slopes, part) in [(&gradient.mean, 0), (&gradient.sd, 1), (&gradient.sd_latent, 4)] {
            let differences: Vec<f64> = above.columns()[part]
                .iter()
                .zip(below.columns()[part])
                .map(|(a, b)| (a - b) / (2.0 * step))
                .collect();
            let size = differences.iter().map(|slope| slope.abs()).sum::<f64>() / slopes.len() as f64;
            let wrong: Vec<_> = slopes
                .iter()
                .zip(&differences)
                .filter(|(a, b)| (*a - *b).abs() > 1e-3 * size + 1e-8)
                .collect();
            assert!(
                20 * wrong.len() <= slopes.len(),
                "{:?}, {}, part {part}: {wrong:?}",
                model.summary().method,
                gradient.input
            );
        }
    }
}

pub fn plain(model: &Model, queries: &Data, step: f64) {
    let steps: Vec<_> = (0..queries.0[0].len() - 1).map(|d| (d, step)).collect();
    assert_match_differences(model, queries, Data::table, &steps, &PredictSettings::default());
}

#[test]
fn every_model_matches_finite_differences() {
    let queries = Data::draw(40, 2, 1, 0.0, waves).map(|row| row.iter().map(|x| 1.4 * x - 0.2).collect());
    for method in METHODS {
        plain(&Data::draw(150, 2, 0, 0.1, waves).fit(&settings(method)), &queries, 1e-5);
    }
    plain(
        &Data::draw(600, 2, 0, 0.1, waves)
            .fit(&with(Method::Auto, |settings| settings.neighbours = Some(45))),
        &queries,
        1e-6,
    );
}

#[test]
fn every_kernel_and_a_linear_trend_match_finite_differences() {
    let (data, queries) = (Data::draw(70, 2, 0, 0.1, waves), Data::draw(40, 2, 1, 0.0, waves));
    for kernel in [
        "se(length_scale=0.3) + matern12(length_scale=[0.5, 0.7]) + constant()",
        "matern32(on=[x1]) * periodic(period=0.7) + rq(alpha=0.8)",
        "linear(offset=0.5) * (matern52() + linear(on=[x1]))",
    ] {
        let mut settings = fixed(Method::Gp, kernel, 0.02);
        settings.mean = Mean::Linear;
        plain(&data.fit(&settings), &queries, 1e-5);
    }
}

#[test]
fn every_classical_rule_matches_finite_differences() {
    let mut settings = fixed(Method::Committee, "matern32(variance=0.5, length_scale=0.3)", 0.02);
    settings.module_size = Some(40);
    let model = Data::draw(120, 2, 0, 0.1, waves).fit(&settings);
    for rule in CLASSICAL_RULES {
        let mut settings = PredictSettings::default();
        settings.rule = Some(rule);
        assert_match_differences(
            &model,
            &Data::draw(20, 2, 1, 0.0, waves),
            Data::table,
            &[(0, 1e-5), (1, 1e-5)],
            &settings,
        );
    }
}

#[test]
fn they_pass_through_curves_within_and_beyond_the_data() {
    let truth = |x: &[f64]| x.iter().enumerate().map(|(d, x)| ((4 + d) as f64 * x).sin()).sum();
    let model = Data::draw(1200, 10, 0, 0.1, truth).fit(&settings(Method::Auto));
    assert!(model.summary().trend.curves.is_some());
    plain(
        &model,
        &Data::draw(40, 10, 1, 0.0, truth).map(|row| row.iter().map(|x| 1.6 * x - 0.3).collect()),
        1e-6,
    );
}

#[test]
fn they_pass_through_warps_and_transforms() {
    for transform in [Transform::Log, Transform::Logit] {
        let skew = |row: &[f64]| vec![(6.0 * row[0]).exp(), row[1], transform.undo(row[2])];
        let model = Data::draw(300, 2, 0, 0.2, waves)
            .map(skew)
            .fit(&with(Method::Auto, |settings| settings.transform = transform));
        assert!(model.summary().inputs[0].encoding.to_string().contains("warped"));
        plain(&model, &Data::draw(40, 2, 1, 0.0, waves).map(skew), 1e-4);
    }
}

#[test]
fn they_pass_through_the_sphere_and_cycles_and_skip_categories() {
    let spread = |row: &[f64]| vec![20.0 + 50.0 * row[0], 100.0 * row[1], 70.0 * row[2], row[3], row[4]];
    let truth = |x: &[f64]| waves(x) + (std::f64::consts::TAU * 10.0 * x[2]).sin() + x[3].round();
    let table = |data: &Data| {
        data.table_with(|index, values| match index {
            0 | 1 => Some((["lat", "lon"][index], Column::numbers(values))),
            2 => Some(("day", Column::times(values.iter().map(|days| 86_400.0 * days).collect()))),
            3 => Some(("side", Column::text(values.iter().map(|&x| if x < 0.5 { "left" } else { "right" })))),
            _ => None,
        })
    };
    let model =
        witena::fit(&table(&Data::draw(400, 4, 0, 0.1, truth).map(spread)), &settings(Method::Auto)).unwrap();
    assert!(
        ["lat.east", "day.weekly_cos"]
            .iter()
            .all(|name| model.summary().features().contains(&name.to_string()))
    );
    let queries = Data::draw(40, 4, 1, 0.0, truth).map(spread);
    assert_match_differences(
        &model,
        &queries,
        table,
        &[(0, 1e-3), (1, 1e-3), (2, 1e-4)],
        &PredictSettings::default(),
    );
}

#[test]
fn a_gap_has_none_and_its_stand_in_moves_with_its_partner() {
    let tie = |row: &[f64]| vec![row[0], row[0] + 0.3 * row[1], row[2]];
    let model = Data::draw(200, 2, 0, 0.1, waves).map(tie).fit(&settings(Method::Auto));
    plain(&model, &Data::draw(40, 2, 1, 0.0, waves).map(|row| vec![row[0], f64::NAN, 0.0]), 1e-5);
}

#[test]
fn a_row_has_the_same_alone_as_in_a_batch() {
    let queries = Data::draw(40, 2, 1, 0.0, waves);
    for method in METHODS {
        let model = Data::draw(150, 2, 0, 0.1, waves).fit(&settings(method));
        let [all, one] = [queries.clone(), Data(queries.0[37..38].into())]
            .map(|data| model.gradients(&data.table(), &PredictSettings::default(), &Silent).unwrap());
        assert_eq!(
            (all.inputs[1].mean[37], all.inputs[1].sd[37]),
            (one.inputs[1].mean[0], one.inputs[1].sd[0])
        );
    }
}
