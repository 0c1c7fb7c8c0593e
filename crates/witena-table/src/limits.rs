//! Sizes past which a file is refused. `docs/tables.md` lists them.

pub(crate) const MOST_COLUMNS: usize = 100_000;
pub(crate) const LONGEST_CELL: usize = 1 << 20;
pub(crate) const LONGEST_ROW: usize = 32 << 20;

/// Numbers are refused beyond this size, where their squares and products would overflow.
pub(crate) const LARGEST_NUMBER: f64 = 1e60;

/// How far a packed file may expand in memory: to `always` bytes, and beyond that to `ratio` times its own size.
pub(crate) struct Expansion {
    always: u64,
    ratio: u64,
}

/// Real tables shrink 3 to 30 times under gzip or zip.
pub(crate) const ZIPPED: Expansion = Expansion { always: 64 << 20, ratio: 200 };

/// Parquet holds sorted grids and sparse columns in next to nothing.
pub(crate) const COLUMNAR: Expansion = Expansion { always: 512 << 20, ratio: 2000 };

impl Expansion {
    /// Fails with the cause if `packed` bytes may not become `expanded`.
    pub fn check(&self, packed: u64, expanded: u64) -> Result<(), String> {
        if expanded <= self.always.max(packed.saturating_mul(self.ratio)) {
            return Ok(());
        }
        Err(format!(
            "the file's decompressed size is past the limit of {} MiB or {} times its own size, whichever is more; \
             if it is a real table, save it as plain CSV",
            self.always >> 20,
            self.ratio
        ))
    }
}

/// Fails with the cause if a table may not have this many columns.
pub(crate) fn check_columns(count: usize) -> Result<(), String> {
    if count > MOST_COLUMNS {
        Err(format!("there are more columns than the limit of {MOST_COLUMNS}"))
    } else {
        Ok(())
    }
}
