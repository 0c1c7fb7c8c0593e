//! `basis_*.json`: Neal's Gaussian basis function model.

use serde_json::Value;
use witena::{BasisSettings, Method, Model, Settings, Validation};

use crate::files::{self, check, list, number, numbers, positions, table};

fn cases() -> [Value; 4] {
    ["basis_n30", "basis_n103", "basis_n250", "basis_n400"].map(files::load)
}

fn fit(file: &Value, widths: &Value, change: impl FnOnce(&mut BasisSettings)) -> Model {
    let mut settings = Settings::new("y");
    (settings.method, settings.inputs) = (Method::Basis, Some(vec!["x0".into()]));
    (settings.basis.widths, settings.basis.domain) = (numbers(widths), Some((0.0, 1.0)));
    change(&mut settings.basis);
    let y = numbers(&file["y"]);
    let mut held = vec![0.0; y.len()];
    positions(&file["validation_indices"]).into_iter().for_each(|row| held[row as usize] = 1.0);
    witena::fit(&table(&file["x"], &[("y", y), ("held", held)]), &settings).unwrap()
}

fn predictions(file: &Value, model: &Model) -> Vec<f64> {
    model.predict(&table(&file["x_test"], &[])).unwrap().mean
}

fn errors(model: &Model) -> Vec<f64> {
    model.basis().unwrap().grid.as_ref().unwrap().mse.concat()
}

#[test]
fn centres_and_design_matrices() {
    for file in cases() {
        for expected in list(&file["bases"]) {
            let model = fit(&file, &expected["s"], |basis| basis.penalties = vec![1.0]);
            assert_eq!(model.basis().unwrap().bumps, number(&expected["n_centres"]) as usize);
            check("centres", model.centres().unwrap().concat(), &expected["centres"]);
            check(
                "design",
                model.design_matrix(&table(&file["x"], &[])).unwrap()[..3].concat(),
                &expected["phi_first_rows"],
            );
        }
    }
}

#[test]
fn penalised_fits() {
    for file in cases() {
        for expected in list(&file["penalised"]) {
            let name = format!(
                "{} rows, s {}, lambda {}",
                list(&file["y"]).len(),
                expected["s"],
                expected["lambda"]
            );
            for validation in [None, Some(Validation::Column("held".into()))] {
                let model = fit(&file, &expected["s"], |basis| {
                    (basis.penalties, basis.validation) = (numbers(&expected["lambda"]), validation.clone())
                });
                check(&name, model.weights().unwrap(), &expected["weights"]);
                check(&name, predictions(&file, &model), &expected["predictions"]);
                validation.inspect(|_| check(&name, errors(&model), &expected["validation_error"]));
            }
        }
    }
}

#[test]
fn grids_of_errors() {
    for file in cases() {
        let (grid, held) = (&file["grid"], Validation::Column("held".into()));
        for (key, validation) in
            [("val_array", held), ("cross_val_array", Validation::Folds(number(&grid["n_folds"]) as usize))]
        {
            let model = fit(&file, &grid["s"], |basis| {
                (basis.penalties, basis.validation, basis.no_shuffle) =
                    (numbers(&grid["lambda"]), Some(validation), true)
            });
            check(key, errors(&model), &grid[key]);
        }
    }
}

#[test]
fn bayesian_fits() {
    for file in cases() {
        for expected in list(&file["bayesian"]) {
            let [noise, prior, intercept] = ["sigma", "omega", "omega0"].map(|key| expected[key].as_f64());
            let model = fit(&file, &expected["s"], |basis| {
                (basis.noise_sd, basis.prior_sd, basis.intercept_sd) = (noise, prior, intercept)
            });
            check("weights", model.weights().unwrap(), &expected["posterior_mean"]);
            check("predictions", predictions(&file, &model), &expected["predictions"]);
            check("evidence", model.summary().account.log_evidence, &expected["log_marginal_likelihood"]);
        }
    }
}
