use std::io::{self, BufWriter, Write};
use std::path::Path;

use safetensors::tensor::Metadata;
use witena_table::OutputFile;

use super::{Description, FORMAT_VERSION, METADATA_KEY};
use crate::{Error, Model, Monitor, Result, Silent};

impl Model {
    /// Saves the model, training rows included. The file appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, &Silent)
    }

    /// [`save`](Self::save), with a monitor that can cancel.
    pub fn save_with(&self, path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<()> {
        let path = path.as_ref();
        let failed = |cause: io::Error| {
            Error::ModelFile(format!("{}: cannot save the model: {cause}", path.display()))
        };
        let mut file = OutputFile::create(path).map_err(failed)?;
        let mut output = BufWriter::with_capacity(1 << 18, &mut file);
        let mut write =
            |bytes: &[u8]| output.write_all(bytes).map(|()| crc32fast::hash(bytes)).map_err(failed);

        let index = self.committee.index();
        let header_checksum = write(&self.header().map_err(failed)?)?;
        let mut block_checksums = Vec::new();
        for block in index.blocks() {
            block_checksums.push(write(&little_endian(block?.values()))?);
            monitor.check()?;
        }
        let boxes_checksum = write(&little_endian(index.boxes()))?;
        let checksums = [header_checksum, boxes_checksum].into_iter().chain(block_checksums);
        write(&checksums.flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;
        output.into_inner().map_err(|error| failed(error.into_error()))?;
        monitor.check()?;
        file.commit().map_err(failed)
    }

    /// The length of the JSON, and the JSON padded to a multiple of 8 bytes.
    fn header(&self) -> io::Result<Vec<u8>> {
        let description = Description {
            format_version: FORMAT_VERSION,
            summary: self.summary.clone(),
            known_noise: self.known_noise.clone(),
            kernel: self.kernel().to_string(),
            noise_variance: self.noise_variance(),
            metric: self.committee.index().metric().to_vec(),
            neighbours: self.neighbours(),
            calibration: self.committee.calibration().cloned(),
        };
        let entries = [(METADATA_KEY.to_owned(), serde_json::to_string(&description)?)].into();
        let metadata =
            Metadata::new(Some(entries), description.tensors().into()).map_err(io::Error::other)?;
        let mut json = serde_json::to_vec(&metadata)?;
        json.resize(json.len().next_multiple_of(8), b' ');
        Ok([&(json.len() as u64).to_le_bytes()[..], &json].concat())
    }
}

fn little_endian(values: &[f64]) -> Vec<u8> {
    values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}
