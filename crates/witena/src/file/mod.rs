//! The model file: what is stored for each kind of model. `docs/model-file.md` gives the layout.

mod container;
mod load;
mod migrate;
pub(crate) mod save;
pub(crate) mod shards;

use serde::{Deserialize, Serialize};
use witena_core::Extras;
use witena_core::committee::{Calibration, Origin, Roster, Shape};
use witena_core::neighbours::BLOCK_ROWS;

use crate::model::KnownNoise;
use crate::sample::LEADING_COLUMNS;
use crate::{BasisReport, Marks, Neighbours, Summary};
use container::Tensor;
use shards::Shard;

/// The version of the model file that this release writes.
pub const FORMAT_VERSION: u32 = 3;

/// Everything but the tensors.
#[derive(Debug, Serialize, Deserialize)]
struct Description {
    format_version: u32,
    /// One for each target.
    models: Vec<ModelDescription>,
}

#[derive(Debug, Serialize, Deserialize)]
struct ModelDescription {
    summary: Summary,
    known_noise: Option<KnownNoise>,
    engine: EngineDescription,
    #[serde(default)]
    sample: SampleDescription,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct SampleDescription {
    rows: usize,
    table_rows: u64,
    /// What the rows showed, for a basis model, which stores none of them.
    marks: Option<Marks>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EngineDescription {
    Committee(CommitteeDescription),
    Basis(BasisReport),
}

#[derive(Debug, Serialize, Deserialize)]
struct CommitteeDescription {
    kernel: String,
    noise_variance: f64,
    metric: Vec<f64>,
    neighbours: Neighbours,
    calibration: Option<Calibration>,
    modules: Roster,
    /// How many hyperparameters each module has of its own: none unless they were trained individually.
    own_hyperparameters: usize,
    /// The stored rows. Before version 3 they were the training rows, or else the next number.
    #[serde(default)]
    rows: Option<usize>,
    /// The stored rows, if repeated inputs were pooled.
    #[serde(default)]
    pooled_rows: Option<usize>,
    /// Whether each stored row has a noise variance of its own.
    #[serde(default)]
    noise_per_row: bool,
    #[serde(default)]
    global: Option<Shape>,
    #[serde(default)]
    anchored: bool,
    /// The files beside this one that hold the rows; none if it has them itself.
    #[serde(default)]
    shards: Vec<Shard>,
}

impl CommitteeDescription {
    /// The number of stored rows, and what they hold.
    fn layout(&self, summary: &Summary) -> (usize, Extras) {
        (
            self.rows.or(self.pooled_rows).unwrap_or(summary.rows),
            Extras { known_noise: self.noise_per_row, pooled: self.pooled_rows.is_some() },
        )
    }
}

impl Description {
    /// The tensors, in the order that they are stored.
    fn tensors(&self) -> Vec<Tensor> {
        let each = self.models.iter().enumerate();
        each.flat_map(|(model, description)| {
            description.tensors().into_iter().map(move |tensor| Tensor { model, ..tensor })
        })
        .collect()
    }
}

impl ModelDescription {
    fn tensors(&self) -> Vec<Tensor> {
        let sample = Tensor::new("sample", self.sample.rows, LEADING_COLUMNS + self.summary.inputs.len());
        Some(sample).filter(|sample| sample.rows > 0).into_iter().chain(self.engine_tensors()).collect()
    }

    fn engine_tensors(&self) -> Vec<Tensor> {
        let dims = self.summary.features().len();
        match &self.engine {
            EngineDescription::Committee(committee) => {
                let (rows, extras) = committee.layout(&self.summary);
                let size = committee.global.as_ref().map(|shape| shape.size() + 1);
                let tensors = [
                    Tensor { rows_per_block: BLOCK_ROWS, ..Tensor::new("rows", rows, extras.width(dims)) },
                    Tensor::new("boxes", rows.div_ceil(BLOCK_ROWS), 2 * dims),
                    Tensor::new(
                        "module_of_row",
                        rows,
                        usize::from(committee.modules.origin != Origin::OnDemand),
                    ),
                    Tensor::new(
                        "module_hyperparameters",
                        committee.modules.count,
                        committee.own_hyperparameters,
                    ),
                ];
                let own = tensors.into_iter().skip(usize::from(!committee.shards.is_empty()));
                own.chain(size.map(|size| Tensor::new("global_sums", size, size))).collect()
            }
            EngineDescription::Basis(report) => {
                let size = report.bumps.saturating_add(1);
                vec![
                    Tensor::new("centres", report.bumps, dims),
                    Tensor::new("weights", size, 1),
                    Tensor::new("spread", size, size),
                ]
            }
        }
    }
}
