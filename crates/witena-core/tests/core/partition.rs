use proptest::prelude::*;
use witena_core::committee::partition::{Partition, tree};
use witena_core::{Silent, Spread};

use crate::support::{config, rows};

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn every_row_is_in_one_module_of_even_size(len in 1..3000usize, dims in 0..6usize, size in 1..600usize, seed: u64) {
        let rows = rows(len, dims, seed);
        let modules = tree(&rows, &rows.positions(), &vec![1.0; dims], size);
        prop_assert_eq!(modules.len(), len.div_ceil(size));
        prop_assert!(modules.iter().all(|module| module.len() <= size && module.len().abs_diff(len / modules.len()) <= 1));
        let mut members = modules.concat();
        members.sort_unstable();
        prop_assert_eq!(members, rows.positions());
    }

    #[test]
    fn the_other_partitions_hold_every_row_once(len in 1..2000usize, dims in 0..4usize, size in 1..300usize, seed: u64) {
        let rows = rows(len, dims, seed);
        for (partition, most) in [(Partition::Kmeans, 2 * size), (Partition::Random, size), (Partition::Consecutive, size)] {
            let modules = partition.cut(&rows, &vec![1.0; dims], size, seed, &Silent).unwrap();
            prop_assert!(modules.iter().all(|module| (1..=most).contains(&module.len())));
            let mut members = modules.concat();
            members.sort_unstable();
            prop_assert_eq!(members, rows.positions());
        }
    }
}

#[test]
fn modules_are_compact_in_the_inputs_that_the_metric_weighs() {
    let rows = rows(2048, 2, 0);
    for module in tree(&rows, &rows.positions(), &[1.0, 1e-3], 128) {
        let sd = |d: usize| Spread::of(module.iter().map(|&row| rows.inputs(row as usize)[d])).sd;
        assert!(sd(0) < 0.12 && sd(1) > 0.9, "{} by {}", sd(0), sd(1));
    }
}

#[test]
fn kmeans_finds_clusters_of_unequal_sizes() {
    let centre = |row: usize| [0.0, 50.0, 100.0][usize::from(row >= 70) + usize::from(row >= 210)];
    let values =
        rows(300, 1, 0).values().iter().enumerate().map(|(at, value)| value + centre(at / 2)).collect();
    let mut modules =
        Partition::Kmeans.cut(&witena_core::Rows::new(1, false, values), &[1.0], 100, 0, &Silent).unwrap();
    modules.sort();
    assert_eq!(modules, [0..70, 70..210, 210..300].map(Vec::from_iter));
}
