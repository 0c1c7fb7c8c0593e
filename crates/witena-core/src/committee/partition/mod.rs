//! How rows become modules.

mod kmeans;
mod tree;

use std::cmp::Ordering;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

pub use tree::{sample_of_tree, tree};

use crate::numerics::random::{Purpose, stream};
use crate::{Monitor, Result, Rows};

/// The positions of a module's rows.
pub type Module = Vec<u32>;

/// A way to cut rows into modules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Partition {
    /// Compact modules of equal size, cut along the principal axis in the kernel's metric
    #[default]
    Tree,
    /// Clusters in the kernel's metric, of the module size on average
    Kmeans,
    /// Modules of equal size, dealt at random
    Random,
    /// Runs of the module size, in the table's order; the last may be short
    Consecutive,
}

impl Partition {
    /// All of `rows`, in modules of `size`.
    pub fn cut(
        self,
        rows: &Rows,
        metric: &[f64],
        size: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Module>> {
        let all = rows.positions();
        Ok(match self {
            Self::Tree => tree(rows, &all, metric, size),
            Self::Kmeans => kmeans::clusters(rows, metric, size, monitor)?,
            Self::Random => equal_runs(&shuffled(rows, seed), all.len().div_ceil(size)),
            Self::Consecutive => all.chunks(size).map(Vec::from).collect(),
        })
    }
}

/// The number of rows in all of `modules`.
pub(crate) fn rows_in(modules: &[Module]) -> usize {
    modules.iter().map(Vec::len).sum()
}

/// A module for each different label, in the labels' rising order.
pub fn by_label<T>(labels: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Vec<Module> {
    let compare = |a: &u32, b: &u32| compare(&labels[*a as usize], &labels[*b as usize]);
    let mut rows: Vec<u32> = (0..labels.len() as u32).collect();
    rows.sort_by(compare);
    rows.chunk_by(|a, b| compare(a, b).is_eq()).map(Vec::from).collect()
}

/// The positions of `rows` in random order, with copies side by side so that they are not parted.
pub(crate) fn shuffled(rows: &Rows, seed: u64) -> Vec<u32> {
    let mut all = rows.positions();
    let mut sets = rows.copies(&mut all);
    sets.shuffle(&mut stream(seed, Purpose::Shuffle));
    sets.concat()
}

/// Run r of `count` is from ⌊n r / count⌋ to ⌊n (r + 1) / count⌋.
pub(crate) fn equal_runs(rows: &[u32], count: usize) -> Vec<Module> {
    let edge = |run: usize| (rows.len() as u64 * run as u64 / count as u64) as usize;
    (0..count).map(|run| rows[edge(run)..edge(run + 1)].to_vec()).collect()
}
