use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use witena_core::committee::{Calibration, Committee};
use witena_core::expert::Process;
use witena_core::neighbours::{BLOCK_ROWS, BlockSource, RowIndex};
use witena_core::{Error as CoreError, Rows};

use super::{
    BOXES_CHECKSUM, Description, FIRST_BLOCK_CHECKSUM, FORMAT_VERSION, HEADER_CHECKSUM, METADATA_KEY,
};
use crate::columns::MOST_INPUTS;
use crate::{Error, KernelSpec, Model, Monitor, Result};

/// Far above the header of any model within the limits on inputs and kernel leaves.
const LONGEST_HEADER: u64 = 32 << 20;

/// A failure, as its cause without the file's name.
type Reading<T> = std::result::Result<T, String>;

impl Model {
    /// Opens a saved model. The header and the file's length are checked now; each block of rows is read,
    /// and its checksum checked, when a prediction first needs it. No code is run.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|cause| cause.to_string());
        file.and_then(|file| open(file, &name)).map_err(|cause| Error::ModelFile(format!("{name}: {cause}")))
    }

    /// Reads and checks every block of rows that has not been read yet.
    pub fn verify(&self, monitor: &dyn Monitor) -> Result<()> {
        Ok(self.committee.index().blocks().try_for_each(|block| block.and_then(|_| monitor.check()))?)
    }
}

fn open(mut file: File, name: &str) -> Reading<Model> {
    let length = file.metadata().map_err(|cause| cause.to_string())?.len();
    let header = read_header(&mut file, length)?;
    let description = describe(&header[8..])?;

    let start = header.len() as u64;
    let [_, boxes, checksums] = description.tensors().map(|(_, tensor)| tensor.data_offsets);
    let expected = start.saturating_add(checksums.1 as u64);
    if length != expected {
        let fault = if length < expected { "cut off" } else { "damaged" };
        return Err(format!(
            "the model file is {fault}: it has {length} bytes, and its header describes {expected}"
        ));
    }
    let checksums = read_at(&mut file, start + checksums.0 as u64, checksums.1 - checksums.0)?;
    let checksums: Vec<u32> =
        checksums.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
    check(&header, checksums[HEADER_CHECKSUM], "its header")?;
    let boxes = read_at(&mut file, start + boxes.0 as u64, boxes.1 - boxes.0)?;
    check(&boxes, checksums[BOXES_CHECKSUM], "its neighbour index")?;

    let process = process(&description).map_err(|cause| format!("the model file is damaged: {cause}"))?;
    let source = StoredBlocks {
        name: name.to_owned(),
        file: Mutex::new(file),
        start,
        rows: description.summary.rows,
        dims: description.summary.inputs.len(),
        width: description.row_width(),
        checksums,
    };
    let Description { summary, known_noise, metric, neighbours, calibration, .. } = description;
    let index = RowIndex::open(summary.rows, metric, numbers(&boxes), Box::new(source));
    Ok(Model { summary, known_noise, committee: Committee::new(process, index, neighbours, calibration) })
}

/// The header, with the 8 bytes that give its length.
fn read_header(file: &mut File, length: u64) -> Reading<Vec<u8>> {
    let start = read_at(file, 0, length.min(9) as usize)?;
    let json_length = match start.split_first_chunk() {
        Some((bytes, b"{")) if u64::from_le_bytes(*bytes) <= LONGEST_HEADER => u64::from_le_bytes(*bytes),
        _ => return Err("this is not a witena model file, or its start is damaged".into()),
    };
    if 8 + json_length > length {
        return Err(format!(
            "the model file is cut off: it has {length} bytes, and its header alone needs {json_length}"
        ));
    }
    read_at(file, 0, 8 + json_length as usize)
}

/// The version is read first, so that a newer file is refused as such, whatever else has changed.
fn describe(json: &[u8]) -> Reading<Description> {
    #[derive(Deserialize)]
    struct Header {
        #[serde(rename = "__metadata__", default)]
        metadata: HashMap<String, String>,
    }
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    let damaged =
        |cause: serde_json::Error| format!("the model file is damaged: its header does not parse ({cause})");
    let header: Header = serde_json::from_slice(json).map_err(damaged)?;
    let text = header
        .metadata
        .get(METADATA_KEY)
        .ok_or("this is not a witena model file, or its header is damaged")?;
    let Version { format_version } = serde_json::from_str(text).map_err(damaged)?;
    if format_version > u64::from(FORMAT_VERSION) {
        return Err(format!(
            "the model file has format version {format_version}, and this witena reads up to {FORMAT_VERSION}; \
             open it with a newer witena"
        ));
    }
    serde_json::from_str(text).map_err(damaged)
}

/// The described process, once the description is found to agree with itself.
fn process(description: &Description) -> Reading<Process> {
    let Description { summary, neighbours, metric, .. } = description;
    let (dims, trend) = (summary.inputs.len(), &summary.trend);
    let checks = [
        ("row count", (1..=u32::MAX as usize).contains(&summary.rows)),
        ("metric", dims <= MOST_INPUTS && metric.len() == dims && metric.iter().all(|weight| *weight >= 0.0)),
        ("mean", [0, dims].contains(&trend.slopes.len()) && trend.slopes.len() == trend.centres.len()),
        ("mean", trend.curves.as_ref().is_none_or(|curves| curves.is_valid(dims))),
        (
            "neighbour count",
            (1..=neighbours.far).contains(&neighbours.near) && neighbours.far <= summary.rows,
        ),
        (
            "noise",
            description.noise_variance >= 0.0
                && description.known_noise.iter().all(|n| n.mean_variance >= 0.0),
        ),
        ("calibration", description.calibration.as_ref().is_none_or(Calibration::is_valid)),
    ];
    if let Some((part, _)) = checks.into_iter().find(|(_, sound)| !sound) {
        return Err(format!("its {part} is out of range"));
    }
    let spec = description.kernel.parse::<KernelSpec>().map_err(|cause| cause.to_string())?;
    let kernel = spec.bind(&summary.input_names()).map_err(|cause| cause.to_string())?;
    Ok(Process { kernel, noise_variance: description.noise_variance })
}

/// The `rows` tensor of an open file.
#[derive(Debug)]
struct StoredBlocks {
    name: String,
    file: Mutex<File>,
    start: u64,
    rows: usize,
    dims: usize,
    width: usize,
    checksums: Vec<u32>,
}

impl BlockSource for StoredBlocks {
    fn read(&self, block: usize) -> witena_core::Result<Rows> {
        let (first, row_bytes) = (block * BLOCK_ROWS, 8 * self.width);
        let (offset, length) =
            (first as u64 * row_bytes as u64, BLOCK_ROWS.min(self.rows - first) * row_bytes);
        let bytes = read_at(
            &mut self.file.lock().unwrap_or_else(PoisonError::into_inner),
            self.start + offset,
            length,
        );
        let checked = bytes.and_then(|bytes| {
            check(
                &bytes,
                self.checksums[FIRST_BLOCK_CHECKSUM + block],
                &format!("block {block} of its rows"),
            )?;
            Ok(numbers(&bytes))
        });
        match checked {
            Ok(values) if values.iter().all(|value| value.is_finite()) => {
                Ok(Rows::new(self.dims, self.width > self.dims + 1, values))
            }
            Ok(_) => Err(format!(
                "the model file is damaged: block {block} of its rows holds a value that is no number"
            )),
            Err(cause) => Err(cause),
        }
        .map_err(|cause| CoreError::Storage(format!("{}: {cause}", self.name)))
    }
}

fn read_at(file: &mut File, offset: u64, length: usize) -> Reading<Vec<u8>> {
    let mut bytes = vec![0; length];
    let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes));
    read.map(|()| bytes).map_err(|cause| format!("cannot read the model file: {cause}"))
}

fn check(bytes: &[u8], checksum: u32, part: &str) -> Reading<()> {
    if crc32fast::hash(bytes) == checksum {
        return Ok(());
    }
    Err(format!("the model file is damaged: {part} does not match its checksum"))
}

fn numbers(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect()
}
