//! A model as a folder: its rows in shards, and a manifest, which is a model file without them.
//!
//! A shard's name holds a checksum of its rows, so a new model's shards never overwrite an old one's. The manifest is
//! written last, and only then are the old shards removed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use witena_core::neighbours::{BLOCK_ROWS, BlockSource, RowIndex};
use witena_core::{Error as CoreError, Extras, Rows};
use witena_table::OutputFile;

use super::container::{Reader, Reading, Source, Tensor, Writer, damaged};
use crate::Result;

/// The file in a model's folder that describes it.
pub const MANIFEST: &str = "manifest.witena";

/// Of the memory that a process may use, one part in this many keeps a folder's blocks.
const MEMORY_PARTS: u64 = 5;

/// The memory that a process is taken to have if the system does not say, or if it only finishes a fit.
pub(crate) const MODEST_MEMORY: u64 = 480 << 20;

/// One file of rows. All but a folder's last hold whole blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    number: usize,
    pub rows: usize,
    checksum: u32,
}

impl Shard {
    /// Writes `rows`, which are in tree order, into `folder`.
    pub fn write(folder: &Path, number: usize, rows: &Rows) -> Result<Self> {
        let mut checksum = crc32fast::Hasher::new();
        let blocks = rows.values().chunks(BLOCK_ROWS * rows.row(0).len());
        blocks.clone().for_each(|block| {
            checksum.update(block.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened())
        });
        let shard = Self { number, rows: rows.len(), checksum: checksum.finalize() };
        let write = || {
            let mut file = OutputFile::create(&folder.join(shard.name()))?;
            let mut writer = Writer::start(&mut file, shard.name(), &[shard.tensor(rows.row(0).len())])?;
            blocks.clone().try_for_each(|block| writer.block(block))?;
            writer.finish().and_then(|()| file.commit())
        };
        write().map(|()| shard).map_err(super::save::failure(&folder.join(shard.name())))
    }

    fn name(&self) -> String {
        format!("shard-{:05}-{:08x}.rows", self.number, self.checksum)
    }

    fn tensor(&self, columns: usize) -> Tensor {
        Tensor { rows_per_block: BLOCK_ROWS, ..Tensor::new("rows", self.rows, columns) }
    }
}

/// Some shards in a folder, as one run of blocks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Folder {
    pub path: PathBuf,
    pub shards: Vec<Shard>,
    dims: usize,
    extras: Extras,
    /// The block after each shard's last.
    ends: Vec<usize>,
}

impl Folder {
    pub fn new(path: &Path, shards: Vec<Shard>, dims: usize, extras: Extras) -> Self {
        let ends = shards.iter().scan(0usize, |end, shard| {
            *end = end.saturating_add(shard.rows.div_ceil(BLOCK_ROWS));
            Some(*end)
        });
        Self {
            path: std::path::absolute(path).unwrap_or_else(|_| path.into()),
            ends: ends.collect(),
            shards,
            dims,
            extras,
        }
    }

    /// The same folder with only one of its shards.
    pub fn only(&self, shard: Shard) -> Self {
        Self::new(&self.path, vec![shard], self.dims, self.extras)
    }

    pub fn blocks(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Fails unless the shards add up to `rows`, and each is there and of its length.
    pub fn check(&self, rows: usize) -> Reading<()> {
        let whole = self.shards.iter().rev().skip(1).all(|shard| shard.rows.is_multiple_of(BLOCK_ROWS));
        if !whole || self.shards.iter().fold(0usize, |sum, shard| sum.saturating_add(shard.rows)) != rows {
            return Err(damaged("its shards do not add up to its rows"));
        }
        self.shards.iter().try_for_each(|shard| self.open(shard).map(drop))
    }

    /// An index over the rows, which keeps only as many of them as suit a process with `memory` bytes.
    pub fn index(&self, metric: Vec<f64>, boxes: Vec<f64>, memory: u64) -> RowIndex {
        let rows = self.shards.iter().map(|shard| shard.rows).sum();
        let block_bytes = BLOCK_ROWS * (8 * self.extras.width(self.dims) + 4 * self.dims);
        let blocks = (memory / MEMORY_PARTS / block_bytes as u64).clamp(64, u32::MAX.into());
        RowIndex::open(rows, metric, boxes, Box::new(self.clone())).keeping(blocks as usize)
    }

    /// Makes sure that the folder at `path` has every shard.
    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)?;
        if path.canonicalize()? == self.path.canonicalize()? {
            return Ok(());
        }
        self.shards.iter().map(Shard::name).try_for_each(|name| {
            let mut copy = OutputFile::create(&path.join(&name))?;
            io::copy(&mut File::open(self.path.join(name))?, &mut copy).and_then(|_| copy.commit())
        })
    }

    /// A shard is opened for each block, as a large model has more of them than a process may hold open.
    fn open(&self, shard: &Shard) -> Reading<Reader> {
        let describe = |name: &str| match name == shard.name() {
            true => Ok(((), vec![shard.tensor(self.extras.width(self.dims))])),
            false => Err(damaged("it holds another shard's rows")),
        };
        let file = File::open(self.path.join(shard.name()))
            .map_err(|cause| format!("shard {} is missing: {cause}", shard.name()))?;
        Reader::open(Source::File(file), describe)
            .map(|opened| opened.0)
            .map_err(|cause| format!("shard {}: {cause}", shard.name()))
    }
}

impl BlockSource for Folder {
    fn read(&self, block: usize) -> witena_core::Result<Rows> {
        let place = self.ends.partition_point(|&end| end <= block);
        let (shard, first) =
            (&self.shards[place], place.checked_sub(1).map_or(0, |before| self.ends[before]));
        let values = self.open(shard).and_then(|reader| {
            reader.block(0, "rows", block - first).map_err(|cause| format!("shard {}: {cause}", shard.name()))
        });
        let values =
            values.map_err(|cause| CoreError::Storage(format!("{}: {cause}", self.path.display())))?;
        Ok(Rows::with_extras(self.dims, self.extras, values))
    }
}

/// Removes the shards in `folder` other than `kept`. One that cannot be removed does no harm.
pub(super) fn remove_others(folder: &Path, kept: &[Shard]) {
    let kept: std::collections::HashSet<String> = kept.iter().map(Shard::name).collect();
    for name in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
    {
        let parts = name.strip_prefix("shard-").and_then(|rest| rest.strip_suffix(".rows")?.split_once('-'));
        if parts.is_some_and(|(number, checksum)| number.parse::<usize>().is_ok() && checksum.len() == 8)
            && !kept.contains(&name)
        {
            let _ = fs::remove_file(folder.join(name));
        }
    }
}
