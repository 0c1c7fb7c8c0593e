use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use witena_core::neighbours::{BlockSource, RowIndex};
use witena_core::{Result, Rows};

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

/// An index's blocks, and a count of how many have been read.
#[derive(Debug)]
struct Counted(Arc<RowIndex>, Arc<AtomicUsize>);

impl BlockSource for Counted {
    fn read(&self, block: usize) -> Result<Rows> {
        self.1.fetch_add(1, Relaxed);
        Ok(self.0.rows_of(block)?.into_owned())
    }
}

#[test]
fn an_index_with_little_room_reads_more_and_finds_the_same() {
    let whole = Arc::new(RowIndex::build(&rows(20_000, 5, 0), vec![1.0; 5]).0);
    let queries = rows(50, 5, 1);
    let reads = [2, usize::MAX].map(|room| {
        let count = Arc::new(AtomicUsize::new(0));
        let source = Box::new(Counted(whole.clone(), count.clone()));
        let stored = RowIndex::open(whole.len(), vec![1.0; 5], whole.boxes().into(), source).keeping(room);
        for query in queries.points() {
            assert_eq!(stored.nearest(query, 100, &[]).unwrap(), whole.nearest(query, 100, &[]).unwrap());
        }
        count.load(Relaxed)
    });
    assert!(reads[1] <= whole.block_count() && reads[0] > 2 * reads[1], "{reads:?}");
}
