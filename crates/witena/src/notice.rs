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
            Self::Jitter => f.write_str(
                "rows lie too close for so little noise, so jitter of up to a millionth of the prior variance was added",
            ),
        }
    }
}
