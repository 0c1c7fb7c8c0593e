//! The classical rules and the exact evidence, against dense formulas.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};
use proptest::prelude::*;
use witena_core::committee::partition::Partition;
use witena_core::committee::{Committee, Members, Neighbours, Origin, Rule};
use witena_core::expert::Process;
use witena_core::kernel::Family;
use witena_core::neighbours::RowIndex;
use witena_core::{Prediction, Rows, Silent};

use crate::support::{
    DIMS, Expression, assert_close, config, expression, inputs, log_density, process, rows, targets,
};

const NOISE: f64 = 0.2;

/// A committee of consecutive modules.
fn committee(process: Process, rows: &Rows, size: usize) -> Committee {
    let modules = Partition::Consecutive.cut(rows, &[], size, 0, &Silent).unwrap();
    let (index, positions) = RowIndex::build(rows, vec![1.0; rows.dims()]);
    Committee::new(
        process,
        index,
        Members::listed(&modules, &positions, Origin::Partition, 0),
        Neighbours::fixed(1),
        None,
    )
}

fn predict(committee: &Committee, queries: &[&[f64]], rule: Rule) -> Vec<Prediction> {
    committee.predict(queries, rule, queries.len(), &Silent).unwrap()
}

/// Any kernel, with a rough term added so that dense formulas are well conditioned.
fn kernel() -> impl Strategy<Value = Expression> {
    let rough = Expression::Leaf {
        family: Family::Matern12,
        columns: vec![0, 1, 2],
        variance: 0.3,
        scales: vec![1.0],
        shape: 1.0,
    };
    expression().prop_map(move |kernel| Expression::Sum([kernel, rough.clone()].into()))
}

fn assert_same(got: &[Prediction], expected: &[Prediction], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (got, expected) in got.iter().zip(expected) {
        assert_close(got.mean, expected.mean, tolerance);
        assert_close(got.latent_variance, expected.latent_variance, tolerance);
        assert_close(got.variance, expected.variance, tolerance);
    }
}

fn exact(process: &Process, rows: &Rows, queries: &[&[f64]]) -> Vec<Prediction> {
    let moments = process.condition(rows, &Silent).unwrap().predict(queries, &Silent).unwrap().into_iter();
    moments
        .map(|m| Prediction {
            mean: m.mean,
            latent_variance: m.latent_variance,
            variance: m.latent_variance + process.noise_variance,
            scale: 1.0,
            jittered: false,
        })
        .collect()
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn the_exact_evidence_and_the_joint_rule_equal_the_dense_model(kernel in kernel(), count in 1..120usize, size in 1..50usize, asked in 1..40usize, seed: u64) {
        let (rows, queries) = (rows(count, DIMS, seed), rows(asked, DIMS, !seed));
        let (x, queries) = (inputs(&rows), inputs(&queries));
        let (prior, cross) = (kernel.matrix(&queries, &queries), kernel.matrix(&x, &queries));
        let through_queries = &cross * prior.llt(Side::Lower).unwrap().solve(cross.transpose());
        let entry = |i: usize, j: usize| if i / size == j / size { kernel.at(x[i], x[j]) } else { through_queries[(i, j)] };
        let covariance = Mat::from_fn(count, count, entry) + NOISE * Mat::<f64>::identity(count, count);

        let committee = committee(Process { kernel: kernel.kernel(), noise_variance: NOISE }, &rows, size);
        assert_close(committee.exact_log_evidence(&queries, &Silent).unwrap(), log_density(&covariance, &rows), 1e-8);
        let weights = covariance.llt(Side::Lower).unwrap().solve(&cross);
        let (means, latent) = (weights.transpose() * targets(&rows), prior - weights.transpose() * cross);
        for (q, answer) in predict(&committee, &queries, Rule::Bcm).into_iter().enumerate() {
            assert_close(answer.mean, means[q], 1e-7);
            assert_close(answer.latent_variance, latent[(q, q)], 1e-7);
        }
    }

    #[test]
    fn one_module_is_the_exact_process(kernel in expression(), count in 1..90usize, seed: u64) {
        let (rows, queries) = (rows(count, DIMS, seed), rows(35, DIMS, !seed));
        let process = Process { kernel: kernel.kernel(), noise_variance: NOISE };
        let (expected, committee) = (exact(&process, &rows, &inputs(&queries)), committee(process, &rows, count));
        for rule in [Rule::Bcm, Rule::BcmPointwise, Rule::Poe, Rule::Gpoe, Rule::Grbcm, Rule::Nested] {
            assert_same(&predict(&committee, &inputs(&queries), rule), &expected, 1e-6);
        }
    }

    #[test]
    fn nested_kriging_of_single_rows_is_the_exact_process(count in 1..40usize, seed: u64) {
        let (rows, queries, process) = (rows(count, 2, seed), rows(35, 2, !seed), process("matern32()", 2, NOISE));
        let expected = exact(&process, &rows, &inputs(&queries));
        assert_same(&predict(&committee(process, &rows, 1), &inputs(&queries), Rule::Nested), &expected, 1e-9);
    }

    #[test]
    fn the_joint_rule_under_individual_kernels_is_the_textbook_sum(kernels in prop::collection::vec(kernel(), 3), seed: u64) {
        let (rows, queries) = (rows(60, DIMS, seed), rows(9, DIMS, !seed));
        let (queries, modules) = (inputs(&queries), Partition::Consecutive.cut(&rows, &[], 20, 0, &Silent).unwrap());
        let processes: Vec<_> = kernels.iter().map(|kernel| Process { kernel: kernel.kernel(), noise_variance: NOISE }).collect();
        let (mut precision, mut pull) = (Mat::<f64>::zeros(9, 9), Col::<f64>::zeros(9));
        for (module, process) in processes.iter().enumerate() {
            let expert = process.condition(&rows.select(&modules[module]), &Silent).unwrap();
            let own = expert.covariance(&queries, &Silent).unwrap().llt(Side::Lower).unwrap().inverse();
            pull += &own * expert.predict(&queries, &Silent).unwrap().iter().map(|m| m.mean).collect::<Col<f64>>();
            precision += own;
            if module < 2 {
                precision -= kernels[module].matrix(&queries, &queries).llt(Side::Lower).unwrap().inverse();
            }
        }
        let (index, positions) = RowIndex::build(&rows, vec![1.0; DIMS]);
        let members = Members { processes: processes.clone(), ..Members::listed(&modules, &positions, Origin::Partition, 0) };
        let committee = Committee::new(processes[0].clone(), index, members, Neighbours::fixed(1), None);
        let covariance = precision.llt(Side::Lower).unwrap().inverse();
        for (q, answer) in predict(&committee, &queries, Rule::Bcm).into_iter().enumerate() {
            assert_close(answer.mean, (&covariance * &pull)[q], 1e-7);
            assert_close(answer.latent_variance, covariance[(q, q)], 1e-7);
        }
    }
}

#[test]
fn repeated_and_close_queries_change_nothing() {
    let (committee, queries) = (committee(process("se()", 2, 0.01), &rows(200, 2, 0), 40), rows(12, 2, 1));
    let once = inputs(&queries);
    for shift in [0.0, 1e-10] {
        let moved: Vec<_> = once.iter().map(|query| [query[0] + shift, query[1]]).collect();
        let twice: Vec<&[f64]> = once.iter().copied().chain(moved.iter().map(|query| &query[..])).collect();
        assert_same(
            &predict(&committee, &twice, Rule::Bcm),
            &predict(&committee, &once, Rule::Bcm).repeat(2),
            1e-8,
        );
        let evidence = |queries| committee.exact_log_evidence(queries, &Silent).unwrap();
        assert_close(evidence(&twice), evidence(&once), 1e-8);
    }
}

/// Queries that fix the whole function leave nothing for the modules to share, so the assumption is true.
#[test]
fn a_dense_block_of_queries_gives_the_exact_process() {
    let (rows, grid) = (rows(300, 1, 0), (0..400).map(|i| [f64::from(i) / 100.0 - 2.0]).collect::<Vec<_>>());
    let queries: Vec<&[f64]> = grid.iter().map(|query| &query[..]).collect();
    for noise in [1e-2, 1e-5] {
        let process = process("se(length_scale=0.5)", 1, noise);
        let committee = committee(process.clone(), &rows, 30);
        assert_same(&predict(&committee, &queries, Rule::Bcm), &exact(&process, &rows, &queries), 1e-4);
        assert_close(
            committee.exact_log_evidence(&queries, &Silent).unwrap(),
            process.log_evidence(&rows, &Silent).unwrap(),
            1e-5,
        );
    }
}

#[test]
fn every_rule_interpolates_without_noise_and_is_finite_far_away() {
    let rows = rows(60, 2, 0);
    let (committee, far) = (committee(process("matern32()", 2, 0.0), &rows, 20), [1e30, -1e30]);
    for rule in [Rule::Bcm, Rule::BcmPointwise, Rule::Poe, Rule::Gpoe, Rule::Rbcm, Rule::Grbcm, Rule::Nested]
    {
        let answers = predict(&committee, &[&far, rows.inputs(3), rows.inputs(59)], rule);
        assert_close(answers[1].mean, rows.target(3), 1e-5);
        assert_close(answers[2].mean, rows.target(59), 1e-5);
        assert_close(answers[0].mean, 0.0, 1e-9);
        assert!(answers[1].variance < 1e-8 && answers[0].variance > 0.3, "{rule:?}: {answers:?}");
    }
}
