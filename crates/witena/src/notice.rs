use std::fmt;

use serde::{Deserialize, Serialize};

/// Something done on the user's behalf that they should know of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// This column has one value in all training rows, so the model does not read it.
    ConstantColumn(String),
    /// A covariance matrix would not factor until a little was added to its diagonal.
    Jitter,
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ConstantColumn(name) => write!(f, "column `{name}` is constant in the training rows, and is ignored"),
            Self::Jitter => f.write_str(
                "rows lie too close for so little noise, so jitter of up to a millionth of the prior variance was added",
            ),
        }
    }
}
