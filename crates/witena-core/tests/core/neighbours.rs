use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use witena_core::neighbours::{BLOCK_ROWS, BlockSource, RowIndex};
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

/// Stored blocks, and a count of how many have been read.
#[derive(Debug)]
struct Counted(Vec<Rows>, Arc<AtomicUsize>);

impl BlockSource for Counted {
    fn read(&self, block: usize) -> Result<Rows> {
        self.1.fetch_add(1, Relaxed);
        Ok(self.0[block].clone())
    }
}

#[test]
fn pieces_that_were_sorted_apart_give_the_same_rows_with_any_room() {
    let (table, queries, metric) = (rows(20_000, 5, 0), rows(50, 5, 1), vec![1.0; 5]);
    let whole = RowIndex::build(&table, metric.clone()).0;
    let mut blocks = Vec::new();
    for piece in (0..20_000).collect::<Vec<u32>>().chunks(7 * BLOCK_ROWS) {
        let sorted = RowIndex::build(&table.select(piece), metric.clone()).0;
        blocks.extend(sorted.blocks().map(|block| block.unwrap().into_owned()));
    }
    let nearest = |index: &RowIndex, query: &[f64]| {
        let mut found =
            index.select(index.nearest(query, 100, &[]).unwrap().into_iter()).unwrap().values().to_vec();
        found.sort_by(f64::total_cmp);
        found
    };
    let reads = [2, usize::MAX].map(|room| {
        let (count, boxes) =
            (Arc::new(AtomicUsize::new(0)), blocks.iter().flat_map(Rows::bounding_box).collect());
        let source = Box::new(Counted(blocks.clone(), count.clone()));
        let stored = RowIndex::open(table.len(), metric.clone(), boxes, source).keeping(room);
        queries
            .points()
            .into_iter()
            .for_each(|query| assert_eq!(nearest(&stored, query), nearest(&whole, query)));
        count.load(Relaxed)
    });
    assert!(reads[1] <= blocks.len() && reads[0] > 2 * reads[1], "{reads:?}");
}
