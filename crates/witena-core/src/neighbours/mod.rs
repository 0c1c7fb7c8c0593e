//! The training rows, arranged for finding a query's nearest neighbours.
//!
//! The arrangement is the index: rows are sorted into a k-d tree whose cuts fall on multiples of
//! [`BLOCK_ROWS`] and, within a block, of [`LEAF_ROWS`]. With a bounding box per block that is all there is
//! to store, and a block is fetched only when a search reaches it.

mod arrange;
mod block;
mod cache;
mod regions;
mod search;

use std::borrow::Cow;
use std::sync::OnceLock;

use rayon::prelude::*;

pub use arrange::tree_order;
use block::Block;
use cache::Cache;
pub use cache::Held;
pub use regions::Regions;

use crate::error::get_or_make;
use crate::{Extras, Result, Rows};

/// Rows in a block; the last may have fewer.
pub const BLOCK_ROWS: usize = 1024;

/// Rows in a leaf of the tree.
pub const LEAF_ROWS: usize = 32;

/// Where blocks that are not yet in memory come from.
pub trait BlockSource: Send + Sync + std::fmt::Debug {
    /// The rows of one block.
    fn read(&self, block: usize) -> Result<Rows>;
}

/// Rows in tree order. A row's position here is how searches name it.
#[derive(Debug)]
pub struct RowIndex {
    len: usize,
    metric: Vec<f64>,
    /// The lowest and then the highest inputs of each block.
    block_boxes: Vec<f64>,
    /// The same for each run of blocks that the tree cuts, at the number of the first block after the cut.
    branch_boxes: Vec<f64>,
    /// Whether the two sides of some cut overlap, as they do if shards were sorted apart.
    overlapping: bool,
    blocks: Vec<OnceLock<Block>>,
    /// Takes the place of `blocks` if there is no room to keep them all.
    cache: Option<Cache>,
    source: Box<dyn BlockSource>,
}

#[derive(Debug)]
struct AllInMemory;

impl BlockSource for AllInMemory {
    fn read(&self, block: usize) -> Result<Rows> {
        Err(crate::Error::Storage(format!("block {block} is missing")))
    }
}

impl RowIndex {
    /// Indexes `rows` for distances weighted by `metric`. Also returns the position of each of `rows`.
    pub fn build(rows: &Rows, metric: Vec<f64>) -> (Self, Vec<u32>) {
        let order = arrange::tree_order(rows, &metric, LEAF_ROWS);
        let blocks = order.par_chunks(BLOCK_ROWS).map(|some| rows.select(some)).collect();
        (Self::of_blocks(blocks, metric), arrange::inverse(&order))
    }

    /// The same without a second copy of the rows, which is a little slower.
    pub fn consume(rows: Rows, metric: Vec<f64>) -> (Self, Vec<u32>) {
        let positions = arrange::inverse(&arrange::tree_order(&rows, &metric, LEAF_ROWS));
        (Self::of_blocks(arrange::deal(rows, &positions), metric), positions)
    }

    fn of_blocks(blocks: Vec<Rows>, metric: Vec<f64>) -> Self {
        let (len, boxes) = (
            blocks.iter().map(Rows::len).sum(),
            blocks.par_iter().flat_map_iter(Rows::bounding_box).collect(),
        );
        let blocks = blocks.into_par_iter().map(|rows| Block::new(rows, &metric).into()).collect();
        Self { blocks, ..Self::open(len, metric, boxes, Box::new(AllInMemory)) }
    }

    /// An index over stored blocks, from the [`metric`](Self::metric) and [`boxes`](Self::boxes) that it
    /// was built with. `len` must be positive.
    pub fn open(len: usize, metric: Vec<f64>, block_boxes: Vec<f64>, source: Box<dyn BlockSource>) -> Self {
        let blocks = (0..len.div_ceil(BLOCK_ROWS)).map(|_| OnceLock::new()).collect();
        let mut index = Self {
            len,
            metric,
            branch_boxes: block_boxes.clone(),
            block_boxes,
            overlapping: false,
            blocks,
            cache: None,
            source,
        };
        index.enclose(0..index.blocks.len());
        index
    }

    /// The same, keeping at most this many stored blocks in memory.
    pub fn keeping(self, blocks: usize) -> Self {
        Self { cache: (self.blocks.len() > blocks).then(|| Cache::new(self.blocks.len(), blocks)), ..self }
    }

    /// The same rows in the same order, for distances under another `metric`.
    pub(crate) fn reweighted(self, metric: Vec<f64>) -> Self {
        let remake = |block: OnceLock<Block>| {
            block.into_inner().map_or_else(OnceLock::new, |block| Block::new(block.rows, &metric).into())
        };
        let blocks = self.blocks.into_par_iter().map(remake).collect();
        let room = self.cache.as_ref().map_or(usize::MAX, Cache::room);
        Self { blocks, ..Self::open(self.len, metric, self.block_boxes, self.source) }.keeping(room)
    }

    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The rows of one block, which are not kept if they had to be read.
    pub fn rows_of(&self, block: usize) -> Result<Cow<'_, Rows>> {
        self.blocks[block]
            .get()
            .map_or_else(|| self.source.read(block).map(Cow::Owned), |block| Ok(Cow::Borrowed(&block.rows)))
    }

    /// The places of `queries` in an order that reads each stored block few times, if that matters.
    pub(crate) fn visiting_order(&self, queries: &[&[f64]]) -> Vec<u32> {
        let mut order: Vec<u32> = (0..queries.len() as u32).collect();
        if self.cache.is_some() {
            order.sort_by_cached_key(|&place| self.home(queries[place as usize]));
        }
        order
    }

    /// What `work` makes of each of `items`. They are taken in the order of the rows that they are `near`, so that they share blocks.
    pub fn visit<I: Sync, T: Send>(
        &self,
        items: &[I],
        near: impl Fn(&I) -> u32,
        work: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut order: Vec<usize> = (0..items.len()).collect();
        order.sort_by_cached_key(|&place| near(&items[place]));
        let each = order.into_par_iter().with_max_len(16).map(|place| Ok((place, work(&items[place])?)));
        let mut made: Vec<(usize, T)> = each.collect::<Result<_>>()?;
        made.sort_unstable_by_key(|own| own.0);
        Ok(made.into_iter().map(|own| own.1).collect())
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The weight of each input in a distance.
    pub fn metric(&self) -> &[f64] {
        &self.metric
    }

    /// The lowest and then the highest inputs of each block.
    pub fn boxes(&self) -> &[f64] {
        &self.block_boxes
    }

    /// The lowest of each input.
    pub(crate) fn lowest(&self) -> &[f64] {
        self.node_box(&(0..self.blocks.len())).0
    }

    /// The lowest and highest of each input.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        let (lowest, highest) = self.node_box(&(0..self.blocks.len()));
        lowest.iter().copied().zip(highest.iter().copied()).collect()
    }

    /// The rows of each block in turn.
    pub fn blocks(&self) -> impl Iterator<Item = Result<Cow<'_, Rows>>> {
        (0..self.blocks.len()).map(|number| self.rows_of(number))
    }

    /// A copy of the rows at `positions`, in that order.
    pub fn select(&self, positions: impl ExactSizeIterator<Item = u32>) -> Result<Rows> {
        let (count, mut values, mut extras) = (positions.len(), Vec::new(), Extras::default());
        for position in positions {
            let (rows, place) = self.locate(position)?;
            let row = rows.row(place);
            if values.is_empty() {
                values.reserve_exact(count * row.len());
                extras = rows.extras();
            }
            values.extend_from_slice(row);
        }
        Ok(Rows::with_extras(self.metric.len(), extras, values))
    }

    /// The same for sorted `positions`, of which there must be some. It is threaded, and keeps no block that it had to read.
    pub(crate) fn gather(&self, positions: &[u32]) -> Result<Rows> {
        let size = BLOCK_ROWS as u32;
        let of_block = |own: &[u32]| {
            Ok(self
                .rows_of((own[0] / size) as usize)?
                .select(&own.iter().map(|row| row % size).collect::<Vec<_>>()))
        };
        let parts: Vec<Rows> =
            positions.par_chunk_by(|a, b| a / size == b / size).map(of_block).collect::<Result<_>>()?;
        Ok(Rows::with_extras(
            self.metric.len(),
            parts[0].extras(),
            parts.iter().flat_map(Rows::values).copied().collect(),
        ))
    }

    /// The rows of the block that holds `position`, and its place among them.
    pub(crate) fn locate(&self, position: u32) -> Result<(Held<'_>, usize)> {
        Ok((self.block(position as usize / BLOCK_ROWS)?, position as usize % BLOCK_ROWS))
    }

    /// The inputs of a row in the midst of the others, from which distances can be taken without losing digits.
    pub fn middle(&self) -> Result<Vec<f64>> {
        Ok(self.select([self.len as u32 / 2].into_iter())?.inputs(0).to_vec())
    }

    /// A copy of all rows.
    pub fn all_rows(&self) -> Result<Rows> {
        self.select(0..self.len as u32)
    }

    #[inline]
    fn block(&self, number: usize) -> Result<Held<'_>> {
        let read = || Ok(Block::new(self.source.read(number)?, &self.metric));
        match &self.cache {
            None => get_or_make(&self.blocks[number], read).map(Held::kept),
            Some(cache) => cache.get(number, read),
        }
    }

    /// The lowest and highest inputs of a run of blocks that is a node of the tree.
    fn node_box(&self, blocks: &std::ops::Range<usize>) -> (&[f64], &[f64]) {
        let dims = self.metric.len();
        let (boxes, at) = match blocks.len() {
            1 => (&self.block_boxes, blocks.start),
            _ => (&self.branch_boxes, arrange::halves(blocks)[1].start),
        };
        boxes[2 * dims * at..][..2 * dims].split_at(dims)
    }

    fn enclose(&mut self, blocks: std::ops::Range<usize>) {
        if blocks.len() > 1 {
            let [left, right] = arrange::halves(&blocks);
            self.enclose(left.clone());
            self.enclose(right.clone());
            let (a, b) = (self.node_box(&left), self.node_box(&right));
            let overlap = (0..a.0.len()).all(|d| a.1[d] > b.0[d]);
            let lowest = a.0.iter().zip(b.0).map(|(a, b)| a.min(*b));
            let both: Vec<f64> = lowest.chain(a.1.iter().zip(b.1).map(|(a, b)| a.max(*b))).collect();
            self.branch_boxes[both.len() * right.start..][..both.len()].copy_from_slice(&both);
            self.overlapping |= overlap;
        }
    }
}
