//! The default model's one dial, and what each of its settings spends.

use serde::{Deserialize, Serialize};

use crate::committee::tuning::{Allowance, Tuning};

/// How much time the default model spends for its accuracy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Effort {
    /// One kernel, briefly trained, and small experts
    Fast,
    /// Nearly all of the accuracy
    #[default]
    Normal,
    /// Longer training and larger experts
    Best,
}

/// Below this many rows, the default is thorough: it costs little, and a few modules are all of the table.
const FEW_ROWS: usize = 3000;

/// One spell of training.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stint {
    /// The most rows in a module, and the number of compact modules.
    pub module_size: usize,
    pub modules: usize,
    pub evaluations: usize,
    /// The gain per row at which to stop.
    pub tolerance: f64,
}

const fn stint(module_size: usize, modules: usize, evaluations: usize, tolerance: f64) -> Stint {
    Stint { module_size, modules, evaluations, tolerance }
}

/// How a full metric is learned.
#[derive(Debug, Clone, Copy)]
pub(super) struct Climb {
    pub rounds: usize,
    pub steps: usize,
    pub module_size: usize,
    /// The gain per held-out row under which a round is a miss.
    pub least_gain: f64,
    /// The misses that do not end the climb. A round is random, so the next may gain where one did not.
    pub second_tries: usize,
}

impl Climb {
    /// The same, ended by the first round that gains little.
    pub fn while_steep(self) -> Self {
        Self { least_gain: 0.02, second_tries: 0, ..self }
    }
}

/// What each step of the search may spend.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recipe {
    /// One leaf. With modules under 256 rows, its verdicts on encodings and kernels go wrong.
    pub rough: Stint,
    /// The same from the likeliest of many starts.
    pub first: Stint,
    /// Each candidate kernel; the safest is taken unseen if `None`.
    pub contest: Option<Stint>,
    pub contest_rows: usize,
    pub climb: Climb,
    /// The winner. On new axes of more inputs than a map has, the climb has done most of the work, and leaves only a polish.
    pub training: Stint,
    pub polish: Stint,
    /// Whether the winner then gets one more, shorter scale.
    pub finer: bool,
    /// The rows from which a global basis is tried.
    pub basis_from: usize,
    pub tuning: Tuning,
}

impl Effort {
    /// The recipe for a table of so many `rows`.
    pub(super) fn recipe(self, rows: usize) -> Recipe {
        let (brief, full) = (stint(256, 12, 12, 3e-4), stint(usize::MAX, 18, 16, 1e-4));
        let thorough = Recipe {
            rough: brief,
            first: Stint { modules: 6, ..brief },
            contest: Some(brief),
            contest_rows: 1200,
            climb: Climb { rounds: 5, steps: 24, module_size: 256, least_gain: 0.005, second_tries: 0 },
            training: full,
            polish: full,
            finer: false,
            // With fewer rows, the largest local expert has too large a share of them to be much improved on.
            basis_from: 6000,
            tuning: Tuning::THOROUGH,
        };
        let quick = Recipe {
            // Fewer evaluations here cost accuracy that no later step wins back.
            contest: Some(Stint { modules: 6, ..brief }),
            contest_rows: 600,
            training: stint(usize::MAX, 12, 12, 3e-4),
            climb: Climb { rounds: 3, ..thorough.climb.while_steep() },
            polish: stint(256, 12, 2, 1e-3),
            tuning: Tuning {
                exam_rows: 2000,
                own: Allowance { largest: 192, loss: 8e-4 },
                shared: Allowance { largest: 288, loss: 1e-4 },
            },
            ..thorough
        };
        match self {
            Self::Fast => Recipe {
                rough: stint(256, 4, 4, 3e-3),
                first: stint(256, 3, 8, 1e-3),
                contest: None,
                contest_rows: 400,
                climb: Climb { rounds: 1, steps: 12, module_size: 192, least_gain: 0.0, second_tries: 0 },
                training: stint(256, 6, 8, 1e-3),
                polish: stint(256, 6, 1, 1e-3),
                finer: false,
                basis_from: 50_000,
                tuning: Tuning {
                    exam_rows: 1000,
                    own: Allowance { largest: 64, loss: 1e-3 },
                    shared: Allowance { largest: 64, loss: 1e-4 },
                },
            },
            Self::Normal if rows < FEW_ROWS => thorough,
            Self::Normal => quick,
            Self::Best => Recipe {
                climb: Climb { rounds: 10, steps: 48, module_size: 512, least_gain: 0.001, second_tries: 2 },
                training: Stint { modules: 54, ..full },
                polish: Stint { modules: 36, ..full },
                finer: rows >= FEW_ROWS,
                tuning: Tuning {
                    exam_rows: 3000,
                    own: Allowance { largest: 896, loss: 7e-5 },
                    shared: Allowance { largest: 896, loss: 1e-5 },
                },
                ..thorough
            },
        }
    }
}
