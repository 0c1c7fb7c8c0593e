use faer::Mat;
use proptest::prelude::*;
use witena_core::committee::{Committee, Members, Neighbours, Rule};
use witena_core::expert::{LeftOut, Process, Residual};
use witena_core::kernel::Family;
use witena_core::neighbours::RowIndex;
use witena_core::{Rows, Silent};

use crate::support::{Expression, assert_close, config, inputs, log_density, process, rows};

/// The residual of `row` from a process that is refitted without it and without `hole`.
fn refitted(process: &Process, rows: &Rows, hole: &[u32], row: u32) -> Residual {
    let kept: Vec<_> =
        rows.positions().into_iter().filter(|other| *other != row && !hole.contains(other)).collect();
    let posterior = process.condition(&rows.select(&kept), &Silent).unwrap();
    let moments = posterior.predict_one(rows.inputs(row as usize), &Silent).unwrap();
    Residual {
        error: rows.target(row as usize) - moments.mean,
        variance: moments.latent_variance + process.noise_variance,
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn left_out_rows_equal_refitting(count in 12..90usize, seed: u64) {
        let (process, rows, hole) = (process("matern32()", 2, 0.05), rows(count, 2, seed), [1, 4, 9]);
        let posterior = process.condition(&rows, &Silent).unwrap();
        let singly = posterior.leave_one_out(count - 3, &Silent).unwrap();
        let with_hole = LeftOut::new(&posterior, &Silent).unwrap().residuals(&hole, &rows.positions()[3..], &Silent).unwrap();
        for (residuals, hole) in [(singly, &[][..]), (with_hole, &hole)] {
            for (row, residual) in (3..).zip(residuals) {
                let expected = refitted(&process, &rows, hole, row);
                assert_close(residual.error, expected.error, 1e-9);
                assert_close(residual.variance, expected.variance, 1e-9);
            }
        }
    }

    #[test]
    fn a_query_alone_gets_the_bits_that_it_gets_in_a_batch(count in 1..900usize, batch in 2..40usize, seed: u64) {
        let posterior = process("se() * periodic() + linear()", 2, 0.05).condition(&rows(count, 2, seed), &Silent).unwrap();
        let queries = rows(batch, 2, !seed);
        let alone: Vec<_> = inputs(&queries).iter().map(|query| posterior.predict_one(query, &Silent).unwrap()).collect();
        prop_assert_eq!(alone, posterior.predict(&inputs(&queries), &Silent).unwrap());
    }

    #[test]
    fn a_local_expert_is_the_exact_process_on_its_rows(neighbours in prop_oneof![1..150usize, Just(150)], seed: u64) {
        let (process, rows, queries) = (process("se() + matern12()", 3, 0.05), rows(150, 3, seed), rows(5, 3, !seed));
        let (index, _) = RowIndex::build(&rows, vec![1.0; 3]);
        let committee = Committee::new(process.clone(), index, Members::on_demand(150, 50, 0), Neighbours::fixed(neighbours), None);
        for (query, answer) in inputs(&queries).into_iter().zip(committee.predict(&inputs(&queries), Rule::Local, 1, &Silent).unwrap()) {
            let distance = |row: &u32| rows.inputs(*row as usize).iter().zip(query).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
            let mut nearest = rows.positions();
            nearest.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            let exact = process.condition(&rows.select(&nearest[..neighbours]), &Silent).unwrap();
            let moments = exact.predict_one(query, &Silent).unwrap();
            assert_close(answer.mean, moments.mean, 1e-10);
            assert_close(answer.latent_variance, moments.latent_variance, 1e-10);
            assert_close(answer.variance, moments.latent_variance + 0.05, 1e-10);
        }
    }
}

#[test]
fn a_matrix_factored_in_pieces_matches_one_factored_whole() {
    let kernel = Expression::Leaf {
        family: Family::Matern52,
        columns: vec![0, 1, 2],
        variance: 1.2,
        scales: vec![0.8],
        shape: 1.0,
    };
    let (process, rows) = (Process { kernel: kernel.kernel(), noise_variance: 0.1 }, rows(1300, 3, 0));
    let covariance = kernel.matrix(&inputs(&rows), &inputs(&rows)) + 0.1 * Mat::<f64>::identity(1300, 1300);
    let posterior = process.condition(&rows, &Silent).unwrap();
    assert_close(posterior.log_evidence(), log_density(&covariance, &rows), 1e-11);
    assert_close(
        posterior.leave_one_out(1300, &Silent).unwrap()[7].error,
        refitted(&process, &rows, &[], 7).error,
        1e-10,
    );
}

#[test]
fn repeated_rows_without_noise_get_jitter_and_no_negative_variance() {
    let (process, once) = (process("se()", 1, 0.0), rows(30, 1, 0));
    let twice = once.select(&[once.positions(), once.positions()].concat());
    assert!(process.log_evidence(&twice, &Silent).is_err());
    let posterior = process.condition(&twice, &Silent).unwrap();
    assert!(posterior.jitter() > 0.0);
    assert!(
        posterior
            .predict(&inputs(&once), &Silent)
            .unwrap()
            .iter()
            .all(|m| m.mean.is_finite() && m.latent_variance >= 0.0)
    );
}
