//! Room for only some of an index's blocks. The one that was read first makes way.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Block;
use crate::{Result, Rows};

/// A block's rows, which stay in memory while this is held.
#[derive(Debug)]
pub struct Held<'a>(Handle<'a>);

#[derive(Debug)]
enum Handle<'a> {
    Kept(&'a Block),
    Passing(Arc<Block>),
}

impl<'a> Held<'a> {
    pub(super) fn kept(block: &'a Block) -> Self {
        Self(Handle::Kept(block))
    }

    #[inline]
    pub(super) fn block(&self) -> &Block {
        match &self.0 {
            Handle::Kept(block) => block,
            Handle::Passing(block) => block,
        }
    }
}

impl Deref for Held<'_> {
    type Target = Rows;

    #[inline]
    fn deref(&self) -> &Rows {
        &self.block().rows
    }
}

#[derive(Debug)]
pub(super) struct Cache {
    slots: Vec<Mutex<Option<Arc<Block>>>>,
    filled: Mutex<VecDeque<usize>>,
    room: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    pub fn new(blocks: usize, room: usize) -> Self {
        Self { slots: (0..blocks).map(|_| Mutex::default()).collect(), filled: Mutex::default(), room }
    }

    pub fn room(&self) -> usize {
        self.room
    }

    pub fn get(&self, number: usize, read: impl FnOnce() -> Result<Block>) -> Result<Held<'static>> {
        if let Some(block) = lock(&self.slots[number]).clone() {
            return Ok(Held(Handle::Passing(block)));
        }
        let block = Arc::new(read()?);
        let mut filled = lock(&self.filled);
        if lock(&self.slots[number]).replace(block.clone()).is_none() {
            filled.push_back(number);
        }
        if filled.len() > self.room {
            filled.pop_front().inspect(|&oldest| *lock(&self.slots[oldest]) = None);
        }
        Ok(Held(Handle::Passing(block)))
    }
}
