use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use witena_core::basis::Basis;
use witena_core::committee::{Calibration, Committee, Global, LabelSource, Members, Origin};
use witena_core::expert::Process;
use witena_core::neighbours::{BlockSource, RowIndex};
use witena_core::{Error as CoreError, Extras, Rows};

use super::container::{Reader, Reading, Source, Tensor, damaged, unparsed};
use super::shards::{Folder, MANIFEST, MODEST_MEMORY};
use super::{
    CommitteeDescription, Description, EngineDescription, FORMAT_VERSION, ModelDescription, migrate,
};
use crate::bundle::MOST_TARGETS;
use crate::encoding::Encoder;
use crate::encoding::survey::MOST_INPUTS;
use crate::model::Engine;
use crate::sample::{Sample, Witness};
use crate::{BasisReport, Bundle, Error, KernelSpec, Model, Monitor, Result, Summary, Train};

impl Model {
    /// Opens a saved model: a file, or a folder of shards. The header and the file's length are checked now; each block of rows is read,
    /// and its checksum checked, when a prediction first needs it. No code is run.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let Bundle(mut models) = Bundle::load(&path)?;
        if models.len() > 1 {
            let name = path.as_ref().display();
            return Err(Error::ModelFile(format!(
                "{name}: the file has models for {} targets; open it as a `Bundle`",
                models.len()
            )));
        }
        Ok(models.remove(0))
    }

    /// Reads and checks every part of the file that has not been read yet.
    pub fn verify(&self, monitor: &dyn Monitor) -> Result<()> {
        let Some(committee) = self.committee() else { return Ok(()) };
        committee.members().labels.labels()?;
        Ok(committee.index().blocks().try_for_each(|block| block.and_then(|_| monitor.check()))?)
    }
}

impl Bundle {
    /// Opens a file of one model or several, as [`Model::load`] does.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_within(path, u64::MAX)
    }

    /// The same, in a process that may use only `memory` bytes. A folder's rows take up to a fifth of that, or of what is available.
    pub fn load_within(path: impl AsRef<Path>, memory: u64) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let file = match path.is_dir() {
            true => File::open(path.join(MANIFEST)).map_err(|cause| {
                format!("this folder has no {MANIFEST}, and so no finished model ({cause})")
            }),
            false => File::open(path).map_err(|cause| cause.to_string()),
        };
        let folder = if path.is_dir() {
            Some(path)
        } else {
            path.parent().map(|parent| if parent == "" { ".".as_ref() } else { parent })
        };
        open(file.map(Source::File), name, folder.map(|folder| (folder, memory)))
    }

    /// Opens the bytes of such a file.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        open(Ok(Source::Bytes(bytes)), "saved model".into(), None)
    }
}

fn open(source: Reading<Source>, name: String, folder: Option<(&Path, u64)>) -> Result<Bundle> {
    let models =
        source.and_then(|source| Reader::open(source, describe)).and_then(|(reader, description)| {
            let reader = Arc::new(reader);
            let each = description.models.into_iter().enumerate().map(|(model, own)| {
                let dims = own.summary.features().len();
                open_one(
                    own,
                    description.format_version,
                    Stored {
                        name: name.clone(),
                        folder: folder.map(|(path, memory)| (path.into(), memory)),
                        reader: reader.clone(),
                        model,
                        dims,
                        extras: Extras::default(),
                    },
                )
            });
            each.collect()
        });
    models.map(Bundle).map_err(|cause| Error::ModelFile(format!("{name}: {cause}")))
}

fn open_one(description: ModelDescription, format_version: u32, stored: Stored) -> Reading<Model> {
    let ModelDescription { summary, known_noise, engine, sample } = description;
    let (dims, trend) = (stored.dims, &summary.trend);
    all_sound([
        ("size", (1..=u32::MAX as usize).contains(&summary.rows) && summary.inputs.len() <= MOST_INPUTS),
        ("encoding", Encoder(&summary.inputs).is_valid()),
        ("mean", [0, dims].contains(&trend.slopes.len()) && trend.slopes.len() == trend.centres.len()),
        ("mean", trend.curves.as_ref().is_none_or(|curves| curves.is_valid(dims))),
        ("axes", trend.axes.as_ref().is_none_or(|axes| axes.is_valid(dims))),
        ("noise", known_noise.iter().all(|noise| noise.mean_variance >= 0.0)),
    ])?;
    let values = if sample.rows > 0 { stored.whole("sample")? } else { Vec::new() };
    let witnesses = Sample::witnesses_from(&values, summary.inputs.len());
    let sample = Sample { witnesses, table_rows: sample.table_rows, marks: sample.marks };
    let (engine, folder) = match engine {
        EngineDescription::Basis(report) => (Engine::Basis(basis(report, &summary, &stored)?.into()), None),
        EngineDescription::Committee(description) => {
            let (committee, folder) = committee(description, &summary, stored)?;
            (Engine::Committee(committee.into()), folder)
        }
    };
    let model = Model { summary, known_noise, engine, sample, folder, format_version };
    let is_placed = |witness: &Witness| (witness.position as usize) < model.pooled_rows();
    all_sound([(
        "sample",
        model.sample.witnesses.iter().all(is_placed) && model.sample.table_rows < 1 << 53,
    )])?;
    Ok(model)
}

/// The version is read first, so that a newer file is refused as such, whatever else has changed.
fn describe(text: &str) -> Reading<(Description, Vec<Tensor>)> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    let Version { format_version } = serde_json::from_str(text).map_err(unparsed)?;
    if format_version > u64::from(FORMAT_VERSION) {
        return Err(format!(
            "the model file has format version {format_version}, and this witena reads up to {FORMAT_VERSION}; \
             open it with a newer witena"
        ));
    }
    let description = if format_version == 1 {
        serde_json::from_str(text).map(migrate::from_version_1)
    } else {
        serde_json::from_str(text)
    };
    let description: Description = description.map_err(unparsed)?;
    all_sound([("number of targets", (1..=MOST_TARGETS).contains(&description.models.len()))])?;
    let tensors = description.tensors();
    Ok((description, tensors))
}

/// Checksums catch accidents. These checks keep a file that some other program wrote from causing a panic.
fn all_sound<const N: usize>(checks: [(&str, bool); N]) -> Reading<()> {
    checks
        .into_iter()
        .find(|(_, sound)| !sound)
        .map_or(Ok(()), |(part, _)| Err(damaged(format!("its {part} is out of range"))))
}

fn basis(report: BasisReport, summary: &Summary, stored: &Stored) -> Reading<Basis> {
    let (dims, domain) = (stored.dims, &report.domain.0);
    all_sound([
        ("domain", domain.len() == dims && domain.iter().all(|(low, high)| low < high)),
        ("basis", report.width > 0.0 && (dims > 0 || report.bumps == 0) && summary.procedure.is_none()),
    ])?;
    Ok(Basis::from_parts(
        report,
        stored.whole("centres")?,
        &stored.whole("weights")?,
        &stored.whole("spread")?,
    ))
}

fn committee(
    description: CommitteeDescription,
    summary: &Summary,
    stored: Stored,
) -> Reading<(Committee, Option<Folder>)> {
    let (len, extras) = description.layout(summary);
    let stored = Stored { extras, ..stored };
    let CommitteeDescription {
        kernel,
        noise_variance,
        metric,
        neighbours,
        calibration,
        modules: roster,
        own_hyperparameters,
        global,
        anchored,
        shards,
        ..
    } = description;
    let kernel = kernel.parse::<KernelSpec>().map_err(damaged)?.bind(&summary.features()).map_err(damaged)?;
    let (process, rows) = (Process { kernel, noise_variance }, 1..=len);
    let procedure = summary.procedure.as_ref().ok_or_else(|| damaged("it names no rule"))?;
    let own = if procedure.train == Train::Individual { process.values().len() } else { 0 };
    let on_demand = roster.origin == Origin::OnDemand;
    all_sound([
        ("size", len <= summary.rows),
        ("metric", metric.len() == stored.dims && metric.iter().all(|weight| *weight >= 0.0)),
        (
            "neighbour count",
            rows.contains(&neighbours.far) && (1..=neighbours.far).contains(&neighbours.near),
        ),
        ("noise", noise_variance >= 0.0),
        ("calibration", calibration.as_ref().is_none_or(Calibration::is_valid)),
        ("global basis", global.as_ref().is_none_or(|shape| shape.is_valid(stored.dims))),
        ("query size", procedure.query_size > 0),
        ("module count", rows.contains(&roster.count) && rows.contains(&roster.largest)),
        ("hyperparameter count", own_hyperparameters == own && !(on_demand && own > 0)),
    ])?;
    let values = stored.whole("module_hyperparameters")?;
    let processes = values.chunks(own.max(1)).map(|values| process.with_values(values)).collect();
    let global =
        global.map(|shape| stored.whole("global_sums").map(|sums| Global::new(shape, sums))).transpose()?;
    let boxes = stored.whole("boxes")?;
    let (index, folder) = match &stored.folder {
        _ if shards.is_empty() => (RowIndex::open(len, metric, boxes, Box::new(stored.clone())), None),
        Some((path, limit)) if stored.model == 0 => {
            let folder = Folder::new(path, shards, stored.dims, extras);
            folder.check(len)?;
            let memory = crate::memory::available().unwrap_or(MODEST_MEMORY).min(*limit);
            (folder.index(metric, boxes, memory), Some(folder))
        }
        _ => return Err("this is a manifest without its shards".into()),
    };
    Ok((
        Committee::new(
            process,
            index,
            Members { roster, labels: Box::new(stored), processes },
            neighbours,
            calibration,
        )
        .with(global, anchored),
        folder,
    ))
}

/// One model's tensors in an open file. Its rows are read only when needed.
#[derive(Debug, Clone)]
struct Stored {
    name: String,
    /// Where any shards are, and the most memory that the process may use.
    folder: Option<(PathBuf, u64)>,
    reader: Arc<Reader>,
    model: usize,
    dims: usize,
    extras: Extras,
}

impl Stored {
    fn whole(&self, tensor: &str) -> Reading<Vec<f64>> {
        self.reader.block(self.model, tensor, 0)
    }

    fn block(&self, tensor: &str, block: usize) -> witena_core::Result<Vec<f64>> {
        self.reader
            .block(self.model, tensor, block)
            .map_err(|cause| CoreError::Storage(format!("{}: {cause}", self.name)))
    }
}

impl BlockSource for Stored {
    fn read(&self, block: usize) -> witena_core::Result<Rows> {
        Ok(Rows::with_extras(self.dims, self.extras, self.block("rows", block)?))
    }
}

impl LabelSource for Stored {
    fn labels(&self) -> witena_core::Result<Vec<u32>> {
        Ok(self.block("module_of_row", 0)?.into_iter().map(|label| label as u32).collect())
    }
}
