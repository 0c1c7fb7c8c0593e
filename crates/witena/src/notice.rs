use std::fmt;

use serde::{Deserialize, Serialize};

const ROWS_SHOWN: usize = 20;

/// Something done on the user's behalf that they should know of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// This column has one value in all training rows, so the model does not read it.
    ConstantColumn(String),
    /// A covariance matrix would not factor until a little was added to its diagonal.
    Jitter,
    /// These rows, counted from 1 below the header, were left out as gross outliers in the target.
    Outliers(Vec<u64>),
    /// This column has no value in any training row, so the model does not read it.
    EmptyColumn(String),
    /// This column is text that hardly ever repeats, so the model does not read it.
    FreeText(String),
    /// This column only numbers the rows, so the model does not read it.
    RowCounter(String),
    /// This last row, counted from 1 below the header, was left out as the totals of the others.
    TotalsRow(u64),
    /// Rows were left out for having no target.
    NoTarget {
        /// The target.
        column: String,
        /// How many.
        rows: usize,
    },
    /// Some queries have no value in this column.
    MissingInput(String),
    /// Some queries have a level that training never saw.
    UnseenLevel {
        /// The category.
        column: String,
        /// One such level.
        level: String,
    },
    /// Rows that were added have levels that the model cannot tell apart.
    AddedLevel(String),
    /// A category has levels too rare to be in the sample from which a cluster's encoding was learned.
    UnsampledLevel(String),
    /// Rows that were added have a column that training never had.
    AddedColumn(String),
    /// There were too many rows for the exact process to draw at once.
    DrawnInGroups,
    /// There were only this many candidates, fewer than were asked for.
    FewCandidates(usize),
}

impl Notice {
    /// Whether it tells a user nothing that `earlier` has not, as when each batch of a table gives its own.
    pub fn repeats(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::UnseenLevel { column, .. }, Self::UnseenLevel { column: other, .. }) => column == other,
            _ => self == earlier,
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ConstantColumn(name) => write!(f, "column `{name}` is constant in the training rows, and is ignored"),
            Self::Outliers(rows) => {
                let shown: Vec<_> = rows.iter().take(ROWS_SHOWN).map(u64::to_string).collect();
                let more = rows.len() - shown.len();
                write!(
                    f,
                    "left out as gross outliers, with a target far from those of all rows nearby: row{} {}{}; \
                     choose keep-outliers to fit them too",
                    if rows.len() == 1 { "" } else { "s" },
                    shown.join(", "),
                    if more > 0 { format!(" and {more} more") } else { String::new() },
                )
            }
            Self::EmptyColumn(name) => write!(f, "column `{name}` is empty in the training rows, and is ignored"),
            Self::FreeText(name) => {
                write!(f, "column `{name}` is free text, with hardly a value that repeats, and is ignored; name it in --categories to use it")
            }
            Self::RowCounter(name) if name.is_empty() => f.write_str("the column with no name only numbers the rows, and is ignored"),
            Self::RowCounter(name) => write!(f, "column `{name}` only numbers the rows, and is ignored; name it in --inputs to use it"),
            Self::TotalsRow(row) => write!(f, "row {row}, the last, holds totals, and is left out"),
            Self::NoTarget { column, rows: 1 } => write!(f, "1 row has no `{column}`, and is left out"),
            Self::NoTarget { column, rows } => write!(f, "{rows} rows have no `{column}`, and are left out"),
            Self::MissingInput(name) => write!(f, "column `{name}` has missing values; their rows' intervals allow for that"),
            Self::UnseenLevel { column, level } => write!(
                f,
                "column `{column}` has levels that were never seen in training, such as `{}`; their rows get wider intervals",
                witena_table::excerpt(level)
            ),
            Self::AddedLevel(name) => write!(f, "column `{name}` has new levels, which an update cannot learn; their rows count for less, so fit again if they matter"),
            Self::UnsampledLevel(name) => write!(f, "column `{name}` has levels too rare to be in the sample that it was encoded by; they are taken as new levels, and their rows count for less"),
            Self::AddedColumn(name) => write!(f, "column `{name}` was not in the training table, and is ignored"),
            Self::DrawnInGroups => f.write_str("there are too many rows to draw at once, so their sds are exact and their correlations approximate"),
            Self::FewCandidates(count) => write!(f, "the candidates number only {count}, so all are given"),
            Self::Jitter => f.write_str(
                "rows lie too close for so little noise, so jitter of up to a millionth of the prior variance was added",
            ),
        }
    }
}
