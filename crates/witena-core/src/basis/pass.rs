//! A pass over the rows. They are cut into compact chunks, each of which only a few bumps reach, and only one
//! chunk's part of the design matrix exists at a time.

use faer::{ColRef, MatMut};
use rayon::prelude::*;

use super::bumps::{Bumps, Places};
use crate::linear::{Form, Statistics};
use crate::neighbours::tree_order;
use crate::numerics::lanes::{Lanes, TILE};
use crate::{Monitor, Result, Rows};

/// Short chunks meet fewer bumps, and long ones have less overhead.
const CHUNKS_WANTED: usize = 256;
const CHUNK_ROWS: (usize, usize) = (128, 1024);

/// A fold's chunks are dealt to at most this many tasks, whatever the number of threads.
const MOST_TASKS: usize = 16;
const LEAST_CHUNKS_PER_TASK: usize = 32;

/// Rows that are held out together, with their inputs in the unit domain.
pub(super) struct Fold {
    chunks: Vec<Chunk>,
}

struct Chunk {
    places: Places,
    targets: Vec<f64>,
    bounds: Vec<(f64, f64)>,
}

impl Fold {
    pub fn new(rows: &Rows) -> Self {
        let size = (rows.len() / CHUNKS_WANTED).next_power_of_two().clamp(CHUNK_ROWS.0, CHUNK_ROWS.1);
        let chunk = |members: &[u32]| {
            let rows = rows.select(members);
            let targets = (0..rows.len()).map(|i| rows.target(i)).collect();
            Chunk {
                places: Places::new(rows.dims(), rows.len(), |i| rows.inputs(i)),
                targets,
                bounds: rows.bounds(),
            }
        };
        Self {
            chunks: tree_order(rows, &vec![1.0; rows.dims()], size)
                .par_chunks(size)
                .with_min_len(LEAST_CHUNKS_PER_TASK)
                .map(chunk)
                .collect(),
        }
    }

    /// The statistics of the intercept, the bumps and the target.
    pub fn statistics(&self, bumps: &Bumps, form: Form, monitor: &dyn Monitor) -> Result<Statistics> {
        let start = || Statistics::new(form, bumps.len() + 1);
        Ok(Statistics::total(self.scan(bumps, start, Statistics::add_block, monitor)?))
    }

    /// Hands `take` each chunk of [1 Φ y] with the numbers of its columns, and returns what each task gathered.
    pub fn scan<T: Send>(
        &self,
        bumps: &Bumps,
        start: impl Fn() -> T + Sync,
        take: impl Fn(&mut T, MatMut<'_, f64>, &[usize]) + Sync,
        monitor: &dyn Monitor,
    ) -> Result<Vec<T>> {
        let task = |chunks: &[Chunk]| {
            let reached: Vec<_> = chunks.iter().map(|chunk| bumps.reaching(&chunk.bounds)).collect();
            let widest = reached.iter().map(Vec::len).max().unwrap_or(0);
            let (mut gathered, mut room) =
                (start(), vec![Lanes::ZERO; chunks[0].targets.len().div_ceil(TILE) * (widest + 2)]);
            for (Chunk { places, targets, .. }, chosen) in chunks.iter().zip(reached) {
                let (rows, width) = (targets.len(), chosen.len() + 2);
                let mut block = Lanes::as_columns(&mut room, widest + 2).get_mut(..rows, ..width);
                block.as_mut().col_mut(width - 1).copy_from(ColRef::from_slice(targets));
                bumps.fill(places, &chosen, block.as_mut());
                let columns: Vec<_> = [0]
                    .into_iter()
                    .chain(chosen.iter().map(|bump| bump + 1))
                    .chain([bumps.len() + 1])
                    .collect();
                take(&mut gathered, block.as_mut(), &columns);
                monitor.check()?;
            }
            Ok(gathered)
        };
        self.chunks
            .par_chunks(self.chunks.len().div_ceil(most_tasks(bumps.len())).max(LEAST_CHUNKS_PER_TASK))
            .map(task)
            .collect()
    }
}

/// Each task holds a matrix of the bumps squared, so large bases get fewer.
fn most_tasks(bumps: usize) -> usize {
    ((8 << 20) / (bumps + 2).pow(2)).clamp(2, MOST_TASKS)
}
