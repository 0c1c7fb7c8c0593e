//! A safetensors file with one text in its metadata, and a checksum for its header and each block of a tensor.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use positioned_io::ReadAt;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;

/// The one key of the safetensors metadata.
const METADATA_KEY: &str = "witena";

/// The most that the safetensors format allows.
const LONGEST_HEADER: u64 = 100_000_000;

/// A failure, as its cause without the file's name.
pub(super) type Reading<T> = Result<T, String>;

/// The shape of a matrix of doubles, which is stored row after row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tensor {
    pub name: &'static str,
    /// Which of the file's models it belongs to.
    pub model: usize,
    pub rows: usize,
    pub columns: usize,
    pub rows_per_block: usize,
}

impl Tensor {
    /// A tensor that is one block.
    pub fn new(name: &'static str, rows: usize, columns: usize) -> Self {
        Self { name, model: 0, rows, columns, rows_per_block: usize::MAX }
    }

    fn key(&self) -> String {
        if self.model == 0 { self.name.into() } else { format!("{}.{}", self.name, self.model) }
    }

    fn blocks(&self) -> usize {
        self.rows.div_ceil(self.rows_per_block).max(1)
    }

    fn bytes(&self, rows: usize) -> u64 {
        (rows as u64).saturating_mul(self.columns as u64).saturating_mul(8)
    }
}

/// The bytes of `tensors`, and the number of their checksums with the header's.
fn extent(tensors: &[Tensor]) -> (u64, usize) {
    let add = |(bytes, sums): (u64, usize), tensor: &Tensor| {
        (bytes.saturating_add(tensor.bytes(tensor.rows)), sums.saturating_add(tensor.blocks()))
    };
    tensors.iter().fold((0, 1), add)
}

/// Writes a file: the header, then each block of each tensor in turn, and last the checksums.
pub(super) struct Writer<W: Write> {
    output: BufWriter<W>,
    checksums: Vec<u32>,
    /// The bytes and the blocks that the header promises and that are still to come.
    owed: (i64, i64),
}

impl<W: Write> Writer<W> {
    pub fn start(output: W, text: String, tensors: &[Tensor]) -> io::Result<Self> {
        let shapes =
            tensors.iter().map(|tensor| (tensor.key(), Dtype::F64, vec![tensor.rows, tensor.columns]));
        let mut end = 0;
        let infos = shapes.chain([("checksums".into(), Dtype::U32, vec![extent(tensors).1])]).map(
            |(name, dtype, shape)| {
                let start = end;
                end += shape.iter().product::<usize>() * dtype.bitsize() / 8;
                (name, TensorInfo { dtype, shape, data_offsets: (start, end) })
            },
        );
        let metadata = Metadata::new(Some([(METADATA_KEY.to_owned(), text)].into()), infos.collect());
        let mut json = serde_json::to_vec(&metadata.map_err(io::Error::other)?)?;
        json.resize(json.len().next_multiple_of(8), b' ');
        if json.len() as u64 > LONGEST_HEADER {
            return Err(io::Error::other(format!("its description is longer than {LONGEST_HEADER} bytes")));
        }
        let mut writer =
            Self { output: BufWriter::with_capacity(1 << 18, output), checksums: Vec::new(), owed: (0, 0) };
        writer.write(&[&(json.len() as u64).to_le_bytes()[..], &json].concat())?;
        writer.owed = (extent(tensors).0 as i64, extent(tensors).1 as i64 - 1);
        Ok(writer)
    }

    pub fn block(&mut self, values: &[f64]) -> io::Result<()> {
        self.owed = (self.owed.0 - 8 * values.len() as i64, self.owed.1 - 1);
        self.write(values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().as_flattened())
    }

    pub fn finish(mut self) -> io::Result<()> {
        // A file that would not open must never take the place of one that does.
        if self.owed != (0, 0) {
            return Err(io::Error::other("its parts do not match its description; please report this"));
        }
        self.checksums.iter().try_for_each(|checksum| self.output.write_all(&checksum.to_le_bytes()))?;
        self.output.flush()
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksums.push(crc32fast::hash(bytes));
        self.output.write_all(bytes)
    }
}

/// A file, or its bytes.
pub(super) enum Source {
    File(File),
    Bytes(Vec<u8>),
}

impl Source {
    fn len(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Bytes(bytes) => Ok(bytes.len() as u64),
        }
    }

    /// Reads by position, as threads and forked processes share a file's own.
    fn read_at(&self, offset: u64, length: usize) -> Reading<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = match self {
            Self::File(file) => file.read_exact_at(offset, &mut bytes),
            Self::Bytes(all) => all.read_exact_at(offset, &mut bytes),
        };
        read.map(|()| bytes).map_err(|cause| format!("cannot read the model file: {cause}"))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} bytes", self.len())
    }
}

/// An open file whose header and length have been checked.
#[derive(Debug)]
pub(super) struct Reader {
    file: Source,
    start: u64,
    tensors: Vec<Tensor>,
    checksums: Vec<u32>,
}

impl Reader {
    /// `describe` makes sense of the header's text, and says which tensors follow.
    pub fn open<T>(
        file: Source,
        describe: impl FnOnce(&str) -> Reading<(T, Vec<Tensor>)>,
    ) -> Reading<(Self, T)> {
        #[derive(Deserialize)]
        struct Header {
            #[serde(rename = "__metadata__", default)]
            metadata: HashMap<String, String>,
        }
        let length = file.len().map_err(|cause| cause.to_string())?;
        let header = read_header(&file, length)?;
        let Header { metadata } = serde_json::from_slice(&header[8..]).map_err(unparsed)?;
        let text =
            metadata.get(METADATA_KEY).ok_or("this is not a witena model file, or its header is damaged")?;
        let (description, tensors) = describe(text)?;

        let (start, (bytes, count)) = (header.len() as u64, extent(&tensors));
        let expected = start.saturating_add(bytes).saturating_add((count as u64).saturating_mul(4));
        if length != expected {
            let fault = if length < expected { "cut off" } else { "damaged" };
            return Err(format!(
                "the model file is {fault}: it has {length} bytes, and its header describes {expected}"
            ));
        }
        let checksums = file.read_at(start + bytes, 4 * count)?;
        let checksums: Vec<u32> =
            checksums.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
        check(&header, checksums[0], "its header")?;
        Ok((Self { file, start, tensors, checksums }, description))
    }

    /// One block of a model's tensor `name`, once it matches its checksum and is all finite.
    pub fn block(&self, model: usize, name: &str, block: usize) -> Reading<Vec<f64>> {
        let place = self
            .tensors
            .iter()
            .position(|tensor| (tensor.model, tensor.name) == (model, name))
            .ok_or("a tensor is missing")?;
        let (tensor, (before, checksum)) = (self.tensors[place], extent(&self.tensors[..place]));
        let first = block * tensor.rows_per_block;
        let length = tensor.bytes(tensor.rows_per_block.min(tensor.rows - first)) as usize;
        let offset = self.start + before + tensor.bytes(first);
        let bytes = self.file.read_at(offset, length)?;
        let part = format!("block {block} of its {}", name.replace('_', " "));
        check(&bytes, self.checksums[checksum + block], &part)?;
        let values: Vec<f64> = bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes)).collect();
        // Without an early exit, the loop is vectorised.
        if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            Ok(values)
        } else {
            Err(damaged(format!("{part} holds a value that is no number")))
        }
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("the model file is damaged: {cause}")
}

pub(super) fn unparsed(cause: serde_json::Error) -> String {
    damaged(format!("its header does not parse ({cause})"))
}

/// The header, with the 8 bytes that give its length.
fn read_header(file: &Source, length: u64) -> Reading<Vec<u8>> {
    let start = file.read_at(0, length.min(9) as usize)?;
    let json_length = match start.split_first_chunk() {
        Some((bytes, b"{")) if u64::from_le_bytes(*bytes) <= LONGEST_HEADER => u64::from_le_bytes(*bytes),
        _ => return Err("this is not a witena model file, or its start is damaged".into()),
    };
    if 8 + json_length > length {
        return Err(format!(
            "the model file is cut off: it has {length} bytes, and its header alone needs {json_length}"
        ));
    }
    file.read_at(0, 8 + json_length as usize)
}

fn check(bytes: &[u8], checksum: u32, part: &str) -> Reading<()> {
    if crc32fast::hash(bytes) == checksum {
        Ok(())
    } else {
        Err(damaged(format!("{part} does not match its checksum")))
    }
}
