//! Every value in `reference/kernels_sklearn.json`.

use serde_json::Value;
use witena_core::Silent;
use witena_core::kernel::{Family, Role};

use crate::files::{self, check, list, number, numbers, points, process, slices};

/// scikit-learn's tree as an expression. Its leaves have no variance of their own.
fn expression(tree: &Value) -> String {
    let terms =
        |sign| format!("({})", list(&tree["terms"]).iter().map(expression).collect::<Vec<_>>().join(sign));
    let scale = match tree.get("length_scales").map(list) {
        Some([shared]) => shared,
        Some(_) => &tree["length_scales"],
        None => &tree["length_scale"],
    };
    match tree["type"].as_str().unwrap() {
        "sum" => terms(" + "),
        "product" => terms(" * "),
        "constant" => format!("constant(variance={})", tree["variance"]),
        "rbf" => format!("se(variance=1, length_scale={scale})"),
        "matern" => format!("matern{}2(variance=1, length_scale={scale})", 2.0 * number(&tree["nu"])),
        "rational_quadratic" => format!("rq(variance=1, length_scale={scale}, alpha={})", tree["alpha"]),
        "exp_sine_squared" => {
            format!("periodic(variance=1, length_scale={scale}, period={})", tree["period"])
        }
        "dot_product" => format!("linear(variance=1, offset={})", tree["sigma_0"]),
        other => panic!("unknown kernel {other}"),
    }
}

#[test]
fn evidence_gradient_and_posterior_match_scikit_learn() {
    let file = files::load("kernels_sklearn");
    assert_eq!(list(&file["cases"]).len(), 10);
    for case in list(&file["cases"]) {
        let (name, data) =
            (case["name"].as_str().unwrap(), &file["datasets"][case["dataset"].as_str().unwrap()]);
        let rows = files::rows(data, case.get("noise_variance_per_row").map(numbers));
        let process = process(
            &expression(&case["kernel"]),
            rows.dims(),
            case.get("noise_variance").map_or(0.0, number),
        );

        let evidence = process.evidence(&rows, &Silent).unwrap();
        check(name, [evidence.value], &case["log_marginal_likelihood"]);
        // scikit-learn lists each leaf's parameters by name, so `alpha` comes before `length_scale`.
        let family = |leaf: usize| process.kernel.leaves()[leaf].family;
        let mut listed: Vec<_> = process.kernel.roles().zip(evidence.gradient.iter().copied()).collect();
        listed.retain(|&((leaf, role), _)| role != Role::Variance || family(leaf) == Family::Constant);
        listed.sort_by_key(|&((leaf, role), _)| (leaf, (family(leaf), role) != (Family::Rq, Role::Shape)));
        let by_noise = evidence.gradient.last().copied().filter(|_| !rows.extras().known_noise);
        check(name, listed.iter().map(|entry| entry.1).chain(by_noise), &case["gradient"]);

        let (posterior, queries) = (process.condition(&rows, &Silent).unwrap(), points(&data["x_test"]));
        let together = posterior.predict(&slices(&queries), &Silent).unwrap();
        let alone = queries.iter().map(|query| posterior.predict_one(query, &Silent).unwrap()).collect();
        for moments in [together, alone] {
            check(name, moments.iter().map(|m| m.mean), &case["mean"]);
            check(name, moments.iter().map(|m| m.latent_variance.sqrt()), &case["sd"]);
        }
        let covariance = posterior.covariance(&slices(&queries[..5]), &Silent).unwrap();
        check(name, covariance.row_iter().flat_map(|row| row.iter().copied()), &case["covariance_first_5"]);
    }
}
