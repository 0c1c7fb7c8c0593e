use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use proptest::prelude::*;
use witena_core::expert::Process;
use witena_core::kernel::KernelSpec;
use witena_core::{Rows, Silent};

use crate::support::{
    DIMS, assert_close, config, expression, inputs, log_density, names, process, rows, targets,
};

/// Compares the analytic gradient with central differences in the logs.
fn check_gradient(process: &Process, rows: &Rows) {
    const STEP: f64 = 1e-5;
    let evidence = process.evidence(rows, &Silent).unwrap();
    for (a, &slope) in evidence.gradient.iter().enumerate() {
        let at = |step: f64| {
            let mut values = process.values();
            values[a] *= step.exp();
            process.with_values(&values).log_evidence(rows, &Silent).unwrap()
        };
        assert_close(slope, (at(STEP) - at(-STEP)) / (2.0 * STEP), 1e-4);
    }
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn vector_kernels_match_naive_ones(kernel in expression(), count in 1..110usize, seed: u64) {
        let (rows, queries) = (rows(count, DIMS, seed), rows(37, DIMS, !seed));
        let (x, queries) = (inputs(&rows), inputs(&queries));
        let posterior = Process { kernel: kernel.kernel(), noise_variance: 0.3 }.condition(&rows, &Silent).unwrap();

        let covariance = kernel.matrix(&x, &x) + 0.3 * Mat::<f64>::identity(count, count);
        assert_close(posterior.log_evidence(), log_density(&covariance, &rows), 1e-9);
        let cross = kernel.matrix(&x, &queries);
        let weights = covariance.llt(Side::Lower).unwrap().solve(&cross);
        let (means, latent) = (weights.transpose() * targets(&rows), kernel.matrix(&queries, &queries) - weights.transpose() * cross);
        let joint = posterior.covariance(&queries, &Silent).unwrap();
        for (q, moments) in posterior.predict(&queries, &Silent).unwrap().into_iter().enumerate() {
            assert_close(moments.mean, means[q], 1e-8);
            assert_close(moments.latent_variance, latent[(q, q)], 1e-8);
            assert_close(joint[(q, 36 - q)], latent[(q, 36 - q)], 1e-8);
        }
    }

    #[test]
    fn gradients_match_finite_differences(kernel in expression(), count in 1..80usize, seed: u64) {
        check_gradient(&Process { kernel: kernel.kernel(), noise_variance: 0.3 }, &rows(count, DIMS, seed));
    }

    #[test]
    fn printed_kernels_parse_back_to_the_bit(kernel in expression()) {
        let (kernel, names) = (kernel.kernel(), names(DIMS));
        let parsed: KernelSpec = kernel.spec(&names).to_string().parse().unwrap();
        prop_assert_eq!(parsed.bind(&names).unwrap(), kernel);
    }

    #[test]
    fn any_column_name_survives_printing(name in "[ -~é°]{0,8}") {
        let names = [name, "a much longer name".into()];
        let kernel = "se(on=[x0])".parse::<KernelSpec>().unwrap().bind(&crate::support::names(2)).unwrap();
        let parsed: KernelSpec = kernel.spec(&names).to_string().parse().unwrap();
        prop_assert_eq!(parsed.bind(&names).unwrap(), kernel);
    }

    #[test]
    fn a_syntax_error_points_into_the_text(text in "(se|rq|on|variance|[()=,+*'\"é 1.-]|\\[|\\]){0,14}") {
        if let Err(error) = text.parse::<KernelSpec>() {
            prop_assert!((1..=text.chars().count() + 1).contains(&error.position));
        }
    }
}

#[test]
fn the_threaded_gradient_matches_finite_differences() {
    check_gradient(&process("matern52() + se(length_scale=3)", 2, 0.1), &rows(1100, 2, 1));
}

#[test]
fn repeated_inputs_have_a_gradient_under_the_roughest_kernel() {
    let rows = rows(20, 2, 2);
    check_gradient(
        &process("matern12()", 2, 0.1),
        &rows.select(&[rows.positions(), rows.positions()].concat()),
    );
}

#[test]
fn inputs_far_from_zero_lose_nothing() {
    let on_grid = |offset: f64| {
        let values = rows(90, 1, 3)
            .values()
            .as_chunks()
            .0
            .iter()
            .flat_map(|[x, y]| [(x * 64.0).round() / 64.0 + offset, *y])
            .collect();
        Rows::new(1, false, values)
    };
    let process = process("se(length_scale=0.3) + periodic(period=1.7)", 1, 0.05);
    let [near, far] = [0.0, 1e13].map(|offset| process.log_evidence(&on_grid(offset), &Silent).unwrap());
    assert_close(far, near, 1e-12);
}

#[test]
fn a_huge_alpha_gives_the_squared_exponential() {
    let evidence = |kernel| process(kernel, 2, 0.05).log_evidence(&rows(70, 2, 4), &Silent).unwrap();
    assert_close(evidence("rq(alpha=1e15)"), evidence("se()"), 1e-11);
}

#[test]
fn wrong_expressions_name_the_place_and_the_cause() {
    let (deep, long) = ("(".repeat(100_000), "se+".repeat(300));
    let cases = [
        ("", "character 1: expected a kernel"),
        ("se() + rbf()", "character 8: expected a kernel (se, matern12"),
        (
            "se(alpha=1)",
            "character 4: expected an argument of se (variance, length_scale, on), found `alpha`",
        ),
        ("se(variance=big)", "character 13: expected a number, found `big`"),
        ("se(variance=1, variance=2)", "character 16: `variance` is given twice"),
        ("(se() + rq()", "character 13: expected `+`, `*` or `)`, found the end"),
        ("se(on=['a])", "character 8: this quote is not closed"),
        (&deep, "brackets nest more than 16 deep"),
        (&long, "more than 256 leaves"),
    ];
    for (text, message) in cases {
        let error = text.parse::<KernelSpec>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn kernels_that_do_not_fit_the_table_name_the_leaf() {
    let cases = [
        ("se() + rq(alpha=-1)", "kernel leaf 2 (rq): alpha must be positive, not -1"),
        ("se(variance=nan)", "variance must be positive, not NaN"),
        ("se(on=[z])", "`z` is not an input; the inputs are x0, x1"),
        ("se(on=[x0, x0])", "`x0` is named twice"),
        ("se(length_scale=[1, 2, 3])", "one value for each of 2 inputs, but has 3"),
    ];
    for (text, message) in cases {
        let error = text.parse::<KernelSpec>().unwrap().bind(&names(2)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
