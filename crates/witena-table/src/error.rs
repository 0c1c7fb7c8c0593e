use std::fmt;

/// Where in a table a row stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// Counted from 1, below the header.
    pub row: u64,
    /// The line of the file, if the table came from one.
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "row {}", self.row)?;
        self.line.map_or(Ok(()), |line| write!(f, " (line {line})"))
    }
}

/// What is wrong with a table or its file. `table` is the file's name, or `table` for one built in memory.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// A file could not be opened, read or written.
    #[error("{path}: {cause}")]
    Io { path: String, cause: std::io::Error },
    /// The file has no usable first row.
    #[error("{table}: {cause}")]
    Header { table: String, cause: &'static str },
    /// The file is damaged, is past a limit, or is not what its options say.
    #[error("{table}: {cause}")]
    File { table: String, cause: String },
    /// A row has more or fewer cells than the header.
    #[error("{table}: {place} has {found} cell{}, but the header has {expected}", if *.found == 1 { "" } else { "s" })]
    Ragged { table: String, place: Place, found: usize, expected: usize },
    /// A column built in memory is longer or shorter than the first.
    #[error("column `{column}` has {found} rows, but the first column has {expected}")]
    UnequalColumns { column: String, found: usize, expected: usize },
    /// No column has this name.
    #[error("{table}: there is no column `{column}`; {}", list(.columns))]
    UnknownColumn { table: String, column: String, columns: Vec<String> },
    /// Several columns have this name.
    #[error("{table}: more than one column is called `{column}`")]
    AmbiguousColumn { table: String, column: String },
    /// A cell of a column that is in use cannot be used.
    #[error("{table}: {place}, column `{column}`: {cause}")]
    Cell { table: String, place: Place, column: String, cause: String },
}

/// The result of reading or writing a table.
pub type Result<T> = std::result::Result<T, Error>;

fn list(columns: &[String]) -> String {
    const SHOWN: usize = 40;
    match columns {
        [only] if only.contains([',', ';', '\t', '|']) => {
            format!("the header reads as the one column `{}`, so choose its --separator", excerpt(only))
        }
        _ => {
            let names: Vec<_> =
                columns.iter().take(SHOWN).map(|name| format!("`{}`", excerpt(name))).collect();
            let more = columns.len().saturating_sub(SHOWN);
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            format!("the columns are {}{more}", names.join(", "))
        }
    }
}

/// The start of a user's text, with control characters spelled out, to quote in a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let start: String = text.chars().take(LONGEST).map(shown).collect();
    if text.chars().nth(LONGEST).is_some() { start + "…" } else { start }
}
