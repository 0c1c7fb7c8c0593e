//! The basis model beyond its reference values.

use faer::linalg::solvers::{DenseSolveCore, SolveLstsq};
use faer::{Col, Mat, Side};
use witena::{BasisSettings, Method, Model, Select, Silent, Validation};

use crate::support::{Data, assert_all_close, average, waves, with};

fn fit(data: &Data, change: impl FnOnce(&mut BasisSettings)) -> Model {
    data.fit(&with(Method::Basis, |settings| change(&mut settings.basis)))
}

fn errors(model: &Model) -> Vec<Vec<f64>> {
    model.basis().unwrap().grid.clone().unwrap().mse
}

fn design(model: &Model, data: &Data) -> Mat<f64> {
    let rows = model.design_matrix(&data.table()).unwrap();
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

fn wave(rows: usize, seed: u64) -> Data {
    Data::draw(rows, 1, seed, 0.2, |x| 3.0 + (9.0 * x[0]).sin())
}

/// The squared error on `held` of a dense QR fit to the other rows, with the penalty as rows of its own.
fn refitted(design: &Mat<f64>, y: &[f64], held: std::ops::Range<usize>, penalty: f64) -> f64 {
    let (count, size) = (y.len(), design.ncols());
    let entry = |i: usize, j: usize| match i.checked_sub(count) {
        None if held.contains(&i) => 0.0,
        None => design[(i, j)],
        Some(bump) => f64::from(u8::from(bump + 1 == j)) * penalty.sqrt(),
    };
    let targets =
        Col::from_fn(count + size - 1, |i| if i < count && !held.contains(&i) { y[i] } else { 0.0 });
    let fitted = design * Mat::from_fn(count + size - 1, size, entry).qr().solve_lstsq(targets);
    held.clone().map(|i| (y[i] - fitted[i]).powi(2)).sum::<f64>() / held.len() as f64
}

#[test]
fn closed_form_errors_equal_refitting_each_fold() {
    let far = |data: Data| data.map(|row| row.iter().map(|value| 1e6 + 50.0 * value).collect());
    let cases = [
        (far(wave(83, 0)), 0.5, vec![0.0, 1e-9, 1.0, 1e12], [4, 83]),
        (wave(9000, 1), 0.02, vec![1e-8, 1.0], [2, 7]),
        (wave(9000, 2), 0.02, vec![1e-4, 1e3], [2, 7]),
        (Data::draw(120, 2, 3, 0.1, waves), 0.3, vec![1e-3, 1.0], [5, 120]),
        (Data::draw(60, 5, 4, 0.1, waves), 0.6, vec![1e-3, 1.0], [5, 60]),
    ];
    for (data, width, penalties, fold_counts) in cases {
        for folds in fold_counts {
            let model = fit(&data, |basis| {
                (basis.widths, basis.penalties) = (vec![width], penalties.clone());
                (basis.validation, basis.no_shuffle) = (Some(Validation::Folds(folds)), true);
            });
            let (design, y) = (design(&model, &data), data.column(data.0[0].len() - 1));
            let expected = |penalty: f64| {
                let fold =
                    |r: usize| refitted(&design, &y, y.len() * r / folds..y.len() * (r + 1) / folds, penalty);
                average(&(0..folds).map(fold).collect::<Vec<_>>())
            };
            let ratios: Vec<_> = errors(&model)[0]
                .iter()
                .zip(&penalties)
                .map(|(got, &penalty)| got / expected(penalty))
                .collect();
            assert_all_close(&ratios, &vec![1.0; penalties.len()], 1e-6);
        }
    }
}

#[test]
fn the_best_pair_is_refitted_on_all_rows() {
    let data = wave(200, 0);
    let model =
        fit(&data, |basis| (basis.widths, basis.penalties) = (vec![1.0, 0.15, 0.01], vec![100.0, 0.1, 1e4]));
    let report = model.basis().unwrap();
    assert_eq!((report.width, report.penalty), (0.15, 0.1));
    let direct = fit(&data, |basis| (basis.widths, basis.penalties) = (vec![0.15], vec![0.1]));
    assert_all_close(&model.weights().unwrap(), &direct.weights().unwrap(), 1e-9);
    assert!(direct.basis().unwrap().grid.is_none());
}

#[test]
fn variances_and_evidence_equal_the_dense_formulas() {
    let (data, queries) = (wave(70, 0), wave(9, 1).map(|row| vec![2.0 * row[0] - 0.5, 0.0]));
    let bayesian = fit(&data, |b| {
        (b.widths, b.noise_sd, b.prior_sd, b.intercept_sd) = (vec![0.1], Some(0.3), Some(0.6), Some(3.0))
    });
    let penalised = fit(&data, |basis| (basis.widths, basis.penalties) = (vec![0.1], vec![0.25]));
    for (model, intercept_penalty) in [(&bayesian, 0.01), (&penalised, 0.0)] {
        let (phi, at) = (design(model, &data), design(model, &queries));
        let penalty = Mat::from_fn(16, 16, |i, j| {
            if i != j {
                0.0
            } else if i == 0 {
                intercept_penalty
            } else {
                0.25
            }
        });
        let inverse = (phi.transpose() * &phi + penalty).llt(Side::Lower).unwrap().inverse();
        let (latent, predictions) =
            (&at * &inverse * at.transpose(), model.predict(&queries.table()).unwrap());
        let sds = |noise: f64| {
            (0..9).map(|q| (model.noise_variance() * (latent[(q, q)] + noise)).sqrt()).collect::<Vec<_>>()
        };
        assert_all_close(
            &[predictions.sd_latent, predictions.sd].concat(),
            &[sds(0.0), sds(1.0)].concat(),
            1e-10,
        );
        if intercept_penalty == 0.0 {
            let freedom = 70.0 - (&phi * inverse * phi.transpose()).diagonal().column_vector().sum();
            assert_all_close(&[model.noise_variance()], &[70.0 * data.rmse(model).powi(2) / freedom], 1e-12);
        }
    }
}

#[test]
fn the_evidence_gradient_matches_finite_differences() {
    let at = |sds: [f64; 3]| {
        let model = fit(&wave(70, 0), |b| {
            (b.widths, [b.noise_sd, b.prior_sd, b.intercept_sd]) = (vec![0.1], sds.map(Some))
        });
        model.evidence(&Silent).unwrap()
    };
    let slope = |a: usize| {
        let moved = |step: f64| {
            at(std::array::from_fn(|b| [0.3, 0.6, 2.0][b] * if a == b { step.exp() } else { 1.0 }))
                .log_evidence
        };
        (moved(1e-5) - moved(-1e-5)) / 2e-5
    };
    assert_all_close(&at([0.3, 0.6, 2.0]).gradient, &[0, 1, 2].map(slope), 1e-6);
}

#[test]
fn sds_left_out_reach_a_peak_of_the_evidence() {
    for (noise_sd, intercept_sd) in [(None, None), (None, Some(10.0)), (Some(0.5), None)] {
        let model = fit(&wave(300, 0), |b| {
            (b.select, b.noise_sd, b.intercept_sd) = (Some(Select::Evidence), noise_sd, intercept_sd)
        });
        let (evidence, report) = (model.evidence(&Silent).unwrap(), model.basis().unwrap());
        let [by_noise, by_prior, by_intercept] = evidence.gradient[..] else { panic!("three sds") };
        let free =
            [noise_sd.map_or(by_noise, |_| 0.0), by_prior + intercept_sd.map_or(by_intercept, |_| 0.0)];
        assert_all_close(&free, &[0.0; 2], 2e-3);
        assert_all_close(&[report.noise_sd], &[noise_sd.unwrap_or(0.2)], 0.02);
        let best = report.evidence_by_width.iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_all_close(&[best.0, best.1], &[report.width, evidence.log_evidence], 1e-7);
    }
}

#[test]
fn it_fits_several_inputs_with_no_option_given() {
    for (dims, on_rows, most) in [(2, false, 0.03), (3, false, 0.08), (4, true, 0.15)] {
        let model = fit(&Data::draw(1500, dims, 0, 0.1, waves), |_| {});
        assert_eq!(
            (model.basis().unwrap().centres_from_rows, model.contains_training_rows()),
            (on_rows, on_rows)
        );
        let rmse = Data::draw(500, dims, 1, 0.0, waves).rmse(&model);
        let coverage = model.score(&Data::draw(2000, dims, 2, 0.1, waves).table()).unwrap().coverage;
        assert!(rmse < most && (0.92..0.98).contains(&coverage), "{dims} inputs: {rmse}, {coverage}");
    }
}

#[test]
fn penalty_zero_with_more_bumps_than_rows_interpolates() {
    let data = Data((0..8).map(|i| vec![f64::from(i), f64::from(i * i % 5)]).collect());
    let model = fit(&data, |basis| {
        (basis.widths, basis.penalties, basis.validation) =
            (vec![0.05], vec![0.0], Some(Validation::LeaveOneOut))
    });
    assert!(data.rmse(&model) < 1e-9 && errors(&model)[0][0].is_finite());
    let between = model.predict(&Data(vec![vec![3.5, 0.0]]).table()).unwrap();
    assert!(between.mean[0].abs() < 5.0 && between.sd[0] > 1.0, "{between:?}");
}

#[test]
fn held_out_rows_judge_a_bayesian_fit_with_its_intercepts_prior() {
    let data = wave(24, 0).map(|row| vec![row[0], row[1] + 100.0]);
    let bayesian = |data: &Data, validation| {
        fit(data, |b| {
            (b.widths, b.domain, b.noise_sd, b.prior_sd) =
                (vec![0.2], Some((0.0, 1.0)), Some(0.2), Some(1.0));
            (b.validation, b.no_shuffle) = (validation, true);
        })
    };
    for folds in [4, 24] {
        let size = 24 / folds;
        let error = |start: usize| {
            let others = Data([&data.0[..start], &data.0[start + size..]].concat());
            Data(data.0[start..start + size].to_vec()).rmse(&bayesian(&others, None)).powi(2)
        };
        let expected = average(&(0..24).step_by(size).map(error).collect::<Vec<_>>());
        assert_all_close(&errors(&bayesian(&data, Some(Validation::Folds(folds))))[0], &[expected], 1e-8);
    }
}

#[test]
fn intervals_stay_honest_with_many_inputs_and_few_rows() {
    let model = fit(&Data::draw(300, 32, 0, 0.1, waves), |_| {});
    let coverage = model.score(&Data::draw(2000, 32, 1, 0.1, waves).table()).unwrap().coverage;
    assert!(coverage > 0.9, "{coverage}");
}
