use std::io;
use std::path::Path;

use witena_core::committee::Committee;
use witena_table::OutputFile;

use super::container::Writer;
use super::{CommitteeDescription, Description, EngineDescription, FORMAT_VERSION};
use crate::model::Engine;
use crate::{Error, Model, Monitor, Result, Silent};

impl Model {
    /// Saves the model, with any training rows that it holds. The file appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, &Silent)
    }

    /// [`save`](Self::save), with a monitor that can cancel.
    pub fn save_with(&self, path: impl AsRef<Path>, monitor: &dyn Monitor) -> Result<()> {
        let path = path.as_ref();
        let failed = |cause: io::Error| {
            Error::ModelFile(format!("{}: cannot save the model: {cause}", path.display()))
        };
        let (description, mut file) = (self.description(), OutputFile::create(path).map_err(failed)?);
        let text = serde_json::to_string(&description).map_err(|cause| failed(cause.into()))?;
        let mut writer = Writer::start(&mut file, text, &description.tensors()).map_err(failed)?;
        let mut write =
            |values: &[f64]| writer.block(values).map_err(failed).and_then(|()| Ok(monitor.check()?));
        match &self.engine {
            Engine::Committee(committee) => {
                let (index, members) = (committee.index(), committee.members());
                index.blocks().try_for_each(|block| write(block?.values()))?;
                write(index.boxes())?;
                write(&members.labels.labels()?.into_iter().map(f64::from).collect::<Vec<_>>())?;
                write(&members.processes.iter().flat_map(|process| process.values()).collect::<Vec<_>>())?;
            }
            Engine::Basis(basis) => [basis.bumps().centres(), &basis.weights(), &basis.spread()]
                .into_iter()
                .try_for_each(write)?,
        }
        writer.finish().and_then(|()| file.commit()).map_err(failed)
    }

    fn description(&self) -> Description {
        let engine = match &self.engine {
            Engine::Committee(committee) => {
                EngineDescription::Committee(describe(committee, &self.summary.input_names()))
            }
            Engine::Basis(basis) => EngineDescription::Basis(basis.report().clone()),
        };
        Description {
            format_version: FORMAT_VERSION,
            summary: self.summary.clone(),
            known_noise: self.known_noise.clone(),
            engine,
        }
    }
}

fn describe(committee: &Committee, inputs: &[String]) -> CommitteeDescription {
    let (process, members) = (committee.process(), committee.members());
    CommitteeDescription {
        kernel: process.kernel.spec(inputs).to_string(),
        noise_variance: process.noise_variance,
        metric: committee.index().metric().to_vec(),
        neighbours: committee.neighbours(),
        calibration: committee.calibration().cloned(),
        modules: members.roster,
        own_hyperparameters: members.processes.first().map_or(0, |process| process.values().len()),
    }
}
