//! `witena info`

use std::path::PathBuf;

use clap::Args;
use witena::{FORMAT_VERSION, KernelSpec, Model};

use crate::console::Console;
use crate::failure::Outcome;
use crate::format::count;
use crate::{describe, json};

#[derive(Debug, Args)]
pub struct Info {
    /// A model saved by `witena fit`
    model: PathBuf,
    /// Read the whole file, and check every checksum
    #[arg(long)]
    verify: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A file up to this size is verified unasked, as that takes no noticeable time.
const SMALL_FILE: u64 = 8 << 20;

impl Info {
    pub fn run(&self, console: &Console) -> Outcome {
        let model = Model::load(&self.model)?;
        let bytes = self.model.metadata().map_or(0, |about| about.len());
        if self.verify || bytes <= SMALL_FILE {
            model.verify(console)?;
        }
        if self.json {
            let mut object = json::model(&model);
            object["file_bytes"] = bytes.into();
            return console.print(object);
        }
        console.notify(&model.summary().notices);
        let contents = match model.basis() {
            None => format!(
                "the training rows ({}): share it only as you would share them",
                count(model.summary().rows, "row")
            ),
            Some(report) if report.centres_from_rows => {
                format!("the inputs of {}, as centres", count(report.bumps, "training row"))
            }
            Some(_) => "no training rows".into(),
        };
        console.print(format_args!(
            "{}: {}, format version {FORMAT_VERSION}.\nThe file contains {contents}.\n\n{}\n\n\
             Hyperparameters, as `witena fit` takes them\n  {}",
            self.model.display(),
            count(bytes as usize, "byte"),
            describe::summary(&model),
            hyperparameters(&model).join("\n  "),
        ))
    }
}

fn hyperparameters(model: &Model) -> Vec<String> {
    let options = |(kernel, noise): (KernelSpec, f64)| {
        [
            format!("--kernel '{}'", kernel.to_string().replace('\'', r"'\''")),
            format!("--noise-variance {noise:?}"),
        ]
    };
    if let Some(report) = model.basis() {
        let strength = report.priors.map_or(format!("--penalty {:?}", report.penalty), |priors| {
            format!(
                "--noise-sd {:?} --prior-sd {:?} --intercept-sd {:?}",
                report.noise_sd, priors.prior_sd, priors.intercept_sd
            )
        });
        return vec![format!("--width {:?} {strength}", report.width)];
    }
    let own = model.module_hyperparameters();
    if own.is_empty() {
        return model
            .kernel()
            .into_iter()
            .flat_map(|kernel| options((kernel, model.noise_variance())))
            .collect();
    }
    own.into_iter()
        .enumerate()
        .map(|(module, own)| format!("module {module}: {}", options(own).join(" ")))
        .collect()
}
