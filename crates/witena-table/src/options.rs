//! What a user can say about a file that does not speak for itself.

use serde::{Deserialize, Serialize};

/// The mark before a number's fraction. The other one may group its thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Decimal {
    /// 1,234 is over a thousand
    Point,
    /// 1,234 is under two
    Comma,
}

/// The order of a date's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum DateOrder {
    /// 03/04/26 is 3 April 2026
    Dmy,
    /// 03/04/26 is 4 March 2026
    Mdy,
    /// 03/04/26 is 26 April 2003
    Ymd,
}

/// How to read cells that could mean two things.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Conventions {
    /// For a column whose numbers all look like `1,234`.
    pub decimal: Option<Decimal>,
    /// For dates such as `03/04/2026`.
    pub date_order: Option<DateOrder>,
}

/// How to read a file. Whatever is left out is found from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The name of an xlsx file's sheet; the first that is visible if `None`.
    pub sheet: Option<String>,
    /// The ASCII character between the cells of a text file.
    pub separator: Option<u8>,
    /// A text file's encoding, by any of its names on the web, such as `windows-1252`.
    pub encoding: Option<String>,
    /// How to read cells that could mean two things.
    pub conventions: Conventions,
    /// Columns that the caller will ask for. They tell the header from any notes above it.
    pub expected: Vec<String>,
}
