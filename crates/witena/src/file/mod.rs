//! The model file: a safetensors file, with the model described as JSON in its metadata.
//! `docs/model-file.md` gives the layout.

mod load;
mod save;

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::{Deserialize, Serialize};
use witena_core::committee::Calibration;
use witena_core::neighbours::BLOCK_ROWS;

use crate::model::KnownNoise;
use crate::{Neighbours, Summary};

/// The version of the model file that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The one key of the safetensors metadata.
const METADATA_KEY: &str = "witena";

/// Places in the `checksums` tensor. Those of the blocks of rows follow.
const HEADER_CHECKSUM: usize = 0;
const BOXES_CHECKSUM: usize = 1;
const FIRST_BLOCK_CHECKSUM: usize = 2;

/// Everything but the rows and their index.
#[derive(Debug, Serialize, Deserialize)]
struct Description {
    format_version: u32,
    #[serde(flatten)]
    summary: Summary,
    known_noise: Option<KnownNoise>,
    kernel: String,
    noise_variance: f64,
    metric: Vec<f64>,
    neighbours: Neighbours,
    calibration: Option<Calibration>,
}

impl Description {
    /// The numbers in a stored row.
    fn row_width(&self) -> usize {
        self.summary.inputs.len() + 1 + usize::from(self.known_noise.is_some())
    }

    /// The tensors `rows`, `boxes` and `checksums`, in the order that they are stored.
    fn tensors(&self) -> [(String, TensorInfo); 3] {
        let (rows, blocks) = (self.summary.rows, self.summary.rows.div_ceil(BLOCK_ROWS));
        let mut end = 0usize;
        [
            ("rows", Dtype::F64, vec![rows, self.row_width()]),
            ("boxes", Dtype::F64, vec![blocks, 2, self.summary.inputs.len()]),
            ("checksums", Dtype::U32, vec![FIRST_BLOCK_CHECKSUM + blocks]),
        ]
        .map(|(name, dtype, shape)| {
            let start = end;
            end = start
                .saturating_add(shape.iter().fold(dtype.bitsize() / 8, |bytes, n| bytes.saturating_mul(*n)));
            (name.to_owned(), TensorInfo { dtype, shape, data_offsets: (start, end) })
        })
    }
}
