//! Dealing rows into the folds of a cross-validation. A fold may come out empty.

use rand::seq::SliceRandom;

use crate::Rows;
use crate::committee::partition::{Module, equal_runs, tree};
use crate::numerics::random::{Purpose, stream};

/// Runs of consecutive rows.
pub fn consecutive(rows: &Rows, count: usize) -> Vec<Module> {
    equal_runs(&rows.positions(), count)
}

/// Rows dealt at random. Copies stay together, as one would give the others away.
pub fn random(rows: &Rows, count: usize, seed: u64) -> Vec<Module> {
    of_groups(rows.copies(&mut rows.positions()), count, seed)
}

/// The places in `rows`, cut into `blocks` that are compact under `metric`, and those dealt at random.
pub fn of_blocks(rows: &Rows, metric: &[f64], blocks: usize, count: usize, seed: u64) -> Vec<Module> {
    let mut all = rows.positions();
    let sets = rows.repeats(&mut all);
    let places = rows.select(&sets.iter().map(|set| set[0]).collect::<Vec<_>>());
    let blocks =
        tree(&places, &places.positions(), metric, (sets.len() as f64 / blocks as f64).ceil() as usize);
    let rows_in =
        |block: &Module| block.iter().flat_map(|&place| sets[place as usize]).copied().collect::<Module>();
    of_groups(blocks.iter().map(rows_in).collect(), count, seed)
}

/// Whole groups, dealt at random, each to the fold that is smallest so far. Those that could unbalance a fold go first.
pub fn of_groups(mut groups: Vec<impl AsRef<[u32]>>, count: usize, seed: u64) -> Vec<Module> {
    groups.shuffle(&mut stream(seed, Purpose::Folds));
    groups.sort_by_key(|group| std::cmp::Reverse((group.as_ref().len() as f64).log2().round() as u32));
    let mut folds = vec![Module::new(); count];
    for group in groups {
        folds
            .iter_mut()
            .min_by_key(|fold| fold.len())
            .into_iter()
            .for_each(|fold| fold.extend(group.as_ref()));
    }
    folds.iter_mut().for_each(|fold| fold.sort_unstable());
    folds
}
