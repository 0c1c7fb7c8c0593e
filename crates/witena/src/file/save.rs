use std::io;
use std::path::Path;

use witena_core::committee::Committee;
use witena_table::OutputFile;

use super::container::Writer;
use super::shards::{MANIFEST, Shard, remove_others};
use super::{
    CommitteeDescription, Description, EngineDescription, FORMAT_VERSION, ModelDescription, SampleDescription,
};
use crate::model::Engine;
use crate::{Bundle, Error, Model, Monitor, Result, Silent};

impl Model {
    /// Saves the model, with any training rows that it holds. The file appears whole or not at all. A model that
    /// was fitted in shards is saved as a folder of them.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, &Silent)
    }

    /// [`save`](Self::save), with a monitor that can cancel.
    pub fn save_with(&self, path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<()> {
        save(std::slice::from_ref(self), path.as_ref(), false, monitor)
    }

    /// Hands each block of its tensors to `write`.
    fn write_tensors(&self, with_rows: bool, mut write: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        match &self.engine {
            Engine::Committee(committee) => {
                let (index, members) = (committee.index(), committee.members());
                if !self.sample.witnesses.is_empty() {
                    write(&self.sample.values())?;
                }
                index
                    .blocks()
                    .take(if with_rows { usize::MAX } else { 0 })
                    .try_for_each(|block| write(block?.values()))?;
                write(index.boxes())?;
                write(&members.labels.labels()?.into_iter().map(f64::from).collect::<Vec<_>>())?;
                write(&members.processes.iter().flat_map(|process| process.values()).collect::<Vec<_>>())?;
                committee.global().iter().try_for_each(|global| write(global.sums()))?;
            }
            Engine::Basis(basis) => [basis.bumps().centres(), &basis.weights(), &basis.spread()]
                .into_iter()
                .try_for_each(write)?,
        }
        Ok(())
    }

    fn description(&self, shards: &[Shard]) -> Result<ModelDescription> {
        let mut sample = SampleDescription { rows: 0, table_rows: self.sample.table_rows, marks: None };
        let engine = match &self.engine {
            Engine::Committee(committee) => {
                sample.rows = self.sample.witnesses.len();
                EngineDescription::Committee(describe(committee, &self.summary.features(), shards)?)
            }
            Engine::Basis(basis) => {
                sample.marks = self.assess(&Silent)?.marks;
                EngineDescription::Basis(basis.report().clone())
            }
        };
        Ok(ModelDescription {
            summary: self.summary.clone(),
            known_noise: self.known_noise.clone(),
            engine,
            sample,
        })
    }
}

impl Bundle {
    /// Saves all the models in one file, as [`Model::save_with`] does one.
    pub fn save(&self, path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<()> {
        save(self, path.as_ref(), false, monitor)
    }

    /// The bytes of that file. They hold all rows, even those of a folder.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        write(
            self,
            &[],
            &mut bytes,
            |cause| Error::ModelFile(format!("cannot save the model: {cause}")),
            &Silent,
        )
        .map(|()| bytes)
    }
}

/// `path` becomes a folder if it is a model's already, if the model has shards, or if `as_folder`.
pub(crate) fn save(models: &[Model], path: &Path, as_folder: bool, monitor: &dyn Monitor) -> Result<()> {
    let (failed, folder) = (failure(path), models[0].folder.as_ref().filter(|_| models.len() == 1));
    folder.iter().try_for_each(|folder| folder.copy_to(path)).map_err(failed)?;
    let (shards, manifest) = (folder.map_or(&[][..], |folder| &folder.shards), path.join(MANIFEST));
    let is_folder = as_folder || folder.is_some() || manifest.is_file();
    let mut file = OutputFile::create(if is_folder { &manifest } else { path }).map_err(failed)?;
    write(models, shards, &mut file, failed, monitor)?;
    file.commit().map_err(failed)?;
    if is_folder {
        remove_others(path, shards);
    }
    Ok(())
}

pub(crate) fn failure(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| Error::ModelFile(format!("{}: cannot save the model: {cause}", path.display()))
}

/// With `shards`, the rows are left out.
fn write(
    models: &[Model],
    shards: &[Shard],
    output: impl io::Write,
    failed: impl Fn(io::Error) -> Error + Copy,
    monitor: &dyn Monitor,
) -> Result<()> {
    let description = Description {
        format_version: FORMAT_VERSION,
        models: models.iter().map(|model| model.description(shards)).collect::<Result<_>>()?,
    };
    let text = serde_json::to_string(&description).map_err(|cause| failed(cause.into()))?;
    let mut writer = Writer::start(output, text, &description.tensors()).map_err(failed)?;
    for model in models {
        model.write_tensors(shards.is_empty(), |values| {
            writer.block(values).map_err(failed).and_then(|()| Ok(monitor.check()?))
        })?;
    }
    writer.finish().map_err(failed)
}

fn describe(committee: &Committee, features: &[String], shards: &[Shard]) -> Result<CommitteeDescription> {
    let (process, members) = (committee.process(), committee.members());
    let extras = committee.index().select([0].into_iter())?.extras();
    Ok(CommitteeDescription {
        kernel: process.kernel.spec(features).to_string(),
        noise_variance: process.noise_variance,
        metric: committee.index().metric().to_vec(),
        neighbours: committee.neighbours(),
        calibration: committee.calibration().cloned(),
        modules: members.roster,
        own_hyperparameters: members.processes.first().map_or(0, |process| process.values().len()),
        rows: Some(committee.index().len()),
        pooled_rows: extras.pooled.then_some(committee.index().len()),
        noise_per_row: extras.known_noise,
        global: committee.global().map(|global| global.shape().clone()),
        anchored: committee.is_anchored(),
        shards: shards.into(),
    })
}
