//! The search: depth first, nearer side first, skipping any box that cannot hold a nearer row. Where branches overlap, blocks are
//! taken by distance instead. The order settles which of equally near rows are found, so other saved models keep the first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::arrange::halves;
use super::block::{Block, project};
use super::{BLOCK_ROWS, LEAF_ROWS, RowIndex};
use crate::Result;
use crate::numerics::lanes::level;
use crate::numerics::outside;

impl RowIndex {
    /// The positions of the `count` rows nearest to `query`, nearest first, leaving out the sorted
    /// positions in `hidden`. The result depends on nothing but the arguments and the index.
    pub fn nearest(&self, query: &[f64], count: usize, hidden: &[u32]) -> Result<Vec<u32>> {
        if self.metric.is_empty() || count == 0 {
            return Ok((0..self.len as u32)
                .filter(|row| hidden.binary_search(row).is_err())
                .take(count)
                .collect());
        }
        let found = Vec::with_capacity(2 * count.min(self.len) + LEAF_ROWS);
        let mut search =
            Search { index: self, query, count, hidden, found, limit: f32::INFINITY, projected: Vec::new() };
        if self.overlapping { search.sweep() } else { search.visit(0..self.blocks.len()) }?;
        search.prune();
        search.found.sort_unstable();
        Ok(search.found.into_iter().map(|key| key as u32).collect())
    }

    /// For each of `points`, the position of a row that has exactly those inputs, if there is one.
    pub fn rows_at(&self, points: &[&[f64]]) -> Result<Vec<Option<u32>>> {
        let find = |&point: &&[f64]| {
            let nearest = self.nearest(point, 1, &[])?;
            Ok((self.select(nearest.iter().copied())?.points() == [point]).then(|| nearest[0]))
        };
        self.visit(points, |point| (self.home(point) * BLOCK_ROWS) as u32, find)
    }

    /// The block that a search for `query` reaches first.
    pub(super) fn home(&self, query: &[f64]) -> usize {
        let mut blocks = 0..self.blocks.len();
        while blocks.len() > 1 {
            let [left, right] = halves(&blocks);
            blocks =
                if self.distance_to(query, &right) < self.distance_to(query, &left) { right } else { left };
        }
        blocks.start
    }

    fn distance_to(&self, query: &[f64], blocks: &Range<usize>) -> f32 {
        let (low, high) = self.node_box(blocks);
        let axes = query.iter().zip(&self.metric).zip(low.iter().zip(high));
        let square: f64 =
            axes.map(|((x, weight), (low, high))| (outside(*x, *low, *high) * weight).powi(2)).sum();
        (square as f32).min(f32::MAX)
    }
}

struct Search<'a> {
    index: &'a RowIndex,
    query: &'a [f64],
    count: usize,
    hidden: &'a [u32],
    /// Candidates, as the bits of the squared distance above the position: they sort as integers.
    found: Vec<u64>,
    /// No row at this squared distance or beyond is among the nearest.
    limit: f32,
    projected: Vec<f32>,
}

impl Search<'_> {
    fn visit(&mut self, blocks: Range<usize>) -> Result<()> {
        if blocks.len() == 1 {
            let block = self.index.block(blocks.start)?;
            dispatch!(level(), simd => self.scan(simd, block.block(), blocks.start * BLOCK_ROWS));
            return Ok(());
        }
        let mut sides = halves(&blocks).map(|side| (self.index.distance_to(self.query, &side), side));
        if sides[1].0 < sides[0].0 {
            sides.swap(0, 1);
        }
        for (distance, side) in sides {
            if distance < self.limit {
                self.visit(side)?;
            }
        }
        Ok(())
    }

    /// Visits blocks strictly by their distance. Where branches overlap, the nearer side may hold only far rows.
    fn sweep(&mut self) -> Result<()> {
        let mut waiting = BinaryHeap::from([Reverse((0, 0, self.index.blocks.len()))]);
        while let Some(Reverse((distance, start, end))) = waiting.pop()
            && f32::from_bits(distance) < self.limit
        {
            if end - start == 1 {
                self.visit(start..end)?;
                continue;
            }
            for side in halves(&(start..end)) {
                let distance = self.index.distance_to(self.query, &side);
                if distance < self.limit {
                    waiting.push(Reverse((distance.to_bits(), side.start, side.end)));
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, block: &Block, first: usize) {
        self.projected.clear();
        self.projected.extend(project(&block.rows, &self.index.metric, self.query));
        let to_leaves = block.to_leaves(simd, &self.projected);
        let distances = to_leaves.to_array();
        let (mut leaves, mut count) = ([0u64; LEAF_ROWS], 0);
        for leaf in set_bits(to_leaves.below(self.limit)) {
            leaves[count] = key(distances[leaf], leaf);
            count += 1;
        }
        // Order pays only while the limit is falling fast.
        if self.limit.is_infinite() {
            leaves[..count].sort_unstable();
        }
        for leaf in leaves[..count].iter().map(|&key| key as u32 as usize) {
            if distances[leaf] >= self.limit {
                continue;
            }
            let to_rows = block.to_rows(simd, &self.projected, leaf);
            let nearer = to_rows.below(self.limit);
            if nearer != 0 {
                self.admit(nearer, &to_rows.to_array(), first + leaf * LEAF_ROWS);
            }
        }
    }

    #[inline(always)]
    fn admit(&mut self, nearer: u32, distances: &[f32; LEAF_ROWS], first: usize) {
        for lane in set_bits(nearer) {
            if self.hidden.binary_search(&((first + lane) as u32)).is_err() {
                self.found.push(key(distances[lane], first + lane));
            }
        }
        if self.found.len() >= self.count.saturating_mul(if self.limit.is_infinite() { 1 } else { 2 }) {
            self.prune();
        }
    }

    /// Keeps the best `count` candidates, and lowers the limit to the worst of them.
    fn prune(&mut self) {
        if self.found.len() >= self.count {
            let (_, &mut worst, _) = self.found.select_nth_unstable(self.count - 1);
            self.limit = f32::from_bits((worst >> 32) as u32);
            self.found.truncate(self.count);
        }
    }
}

#[inline(always)]
fn key(squared_distance: f32, position: usize) -> u64 {
    u64::from(squared_distance.to_bits()) << 32 | position as u64
}

#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
