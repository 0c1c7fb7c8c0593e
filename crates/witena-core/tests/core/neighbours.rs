use proptest::prelude::*;
use witena_core::Rows;
use witena_core::neighbours::RowIndex;

use crate::support::{assert_close, config, rows};

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn the_search_finds_what_a_scan_finds(
        len in 1..5000usize,
        dims in prop_oneof![1..4usize, 4..40usize],
        count in 1..300usize,
        // Coarse grids make ties and repeats; the offset is that of timestamps.
        steps in prop::sample::select(&[1.0, 128.0]),
        offset in prop::sample::select(&[0.0, 1e13]),
        seed: u64,
    ) {
        let place = |x: &f64| (x * steps).round() / steps + offset;
        let table = Rows::new(dims, false, rows(len, dims, seed).values().iter().map(place).collect());
        let metric: Vec<f64> = (0..dims).map(|d| 1.0 / (1.0 + d as f64)).collect();
        let (index, positions) = RowIndex::build(&table, metric.clone());
        let arranged = index.all_rows().unwrap();
        prop_assert_eq!(&arranged.select(&positions), &table);
        let (consumed, places) = RowIndex::consume(table, metric.clone());
        prop_assert_eq!((&consumed.all_rows().unwrap(), consumed.boxes(), places), (&arranged, index.boxes(), positions));

        let query: Vec<f64> = rows(1, dims, !seed).inputs(0).iter().map(|x| 1.5 * x + offset).collect();
        let distance = |position: &u32| {
            let x = arranged.inputs(*position as usize);
            (0..dims).map(|d| ((x[d] - query[d]) * metric[d]).powi(2)).sum::<f64>()
        };
        let (hidden, shown): (Vec<u32>, Vec<u32>) = (0..len as u32).partition(|position| position % 7 == 3);
        let mut scanned: Vec<f64> = shown.iter().map(distance).collect();
        scanned.sort_by(f64::total_cmp);

        let mut found = index.nearest(&query, count, &hidden).unwrap();
        prop_assert_eq!(found.len(), count.min(shown.len()));
        // The search works in single precision.
        found.iter().zip(scanned).for_each(|(position, expected)| assert_close(distance(position), expected, 1e-5));
        found.sort_unstable();
        prop_assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|position| position % 7 != 3));
    }
}
