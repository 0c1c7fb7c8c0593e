//! The values in `reference/committee_*.json`.

use std::f64::consts::TAU;

use serde_json::Value;
use witena_core::Silent;
use witena_core::committee::training::summed_evidence;
use witena_core::expert::Process;

use crate::reference::{self, check, list, number, points, positions, slices};
use crate::support;

const SHARED: [&str; 5] = ["hyperprior_d3", "ratquad_d1", "ratquad_d3", "sqexp_d1", "sqexp_d5"];

/// Its values are the constant, the signal variance, the length-scales, any alpha, and the noise.
fn process(hyperparameters: &Value) -> Process {
    let natural = &hyperparameters["natural"];
    let (constant, signal, scales) =
        (&natural["constant_variance"], &natural["signal_variance"], &natural["length_scales"]);
    let leaf = natural.get("alpha").map_or("se(".into(), |alpha| format!("rq(alpha={alpha}, "));
    let expression =
        format!("constant(variance={constant}) + {leaf}variance={signal}, length_scale={scales})");
    support::process(&expression, list(scales).len(), number(&natural["noise_variance"]))
}

/// The original's error: minus the log evidence, without the 2π term.
fn edata(log_evidence: f64, rows: usize) -> f64 {
    -log_evidence - 0.5 * rows as f64 * TAU.ln()
}

#[test]
fn module_and_summed_evidence_match_the_toolbox() {
    for name in SHARED {
        let file = reference::load(&format!("committee_{name}"));
        let (rows, process) = (reference::rows(&file, None), process(&file["hyperparameters"]));
        let modules: Vec<_> = list(&file["module_indices"]).iter().map(positions).collect();
        let each = |module: &Vec<u32>| {
            edata(process.log_evidence(&rows.select(module), &Silent).unwrap(), module.len())
        };
        check(name, modules.iter().map(each), &file["gperr"]["edata"]);

        let sum = summed_evidence(&process, &rows, &modules, &Silent).unwrap();
        check(name, [edata(sum.value, rows.len())], &file["bcmerr"]["edata"]);
        let mut gradient = sum.gradient;
        let last = gradient.len() - 1;
        gradient.swap(1, last);
        gradient[2 + rows.dims()..].rotate_right(1);
        check(name, gradient.iter().map(|slope| -slope), &file["edata_gradient_log_natural"]);
    }
}

#[test]
fn the_exact_process_matches_the_toolbox() {
    for name in SHARED {
        let file = reference::load(&format!("committee_{name}"));
        let (rows, process) = (reference::rows(&file, None), process(&file["hyperparameters"]));
        let first_module = rows.select(&positions(&file["module_indices"][0]));
        for (rows, expected) in [(&rows, &file["full_gp"]), (&first_module, &file["gpfwd_first_module"])] {
            let moments = process
                .condition(rows, &Silent)
                .unwrap()
                .predict(&slices(&points(&file["x_test"])), &Silent)
                .unwrap();
            check(name, moments.iter().map(|m| m.mean), &expected["mean"]);
            check(name, moments.iter().map(|m| m.latent_variance), &expected["variance"]);
        }
        check(
            name,
            [edata(process.log_evidence(&rows, &Silent).unwrap(), rows.len())],
            &file["full_gp"]["edata"],
        );
    }
}
