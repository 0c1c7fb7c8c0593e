//! `witena info`

use std::path::PathBuf;

use clap::Args;
use witena::{Bundle, KernelSpec, Method, Model};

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
        let models = Bundle::load(&self.model)?;
        let in_folder = |folder: &std::path::Path| {
            folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.metadata().ok())
                .map(|about| about.len())
                .sum()
        };
        let bytes = models[0]
            .folder()
            .map_or_else(|| self.model.metadata().map_or(0, |about| about.len()), in_folder);
        if self.verify || bytes <= SMALL_FILE {
            models.iter().try_for_each(|model| model.verify(console))?;
        }
        if self.json {
            let mut object = json::by_target(&models.targets(), models.iter().map(json::model));
            (object["format_version"], object["file_bytes"]) =
                (models[0].format_version().into(), bytes.into());
            return console.print(object);
        }
        console.notify(models.iter().flat_map(|model| &model.summary().notices));
        let contents = match models[0].basis() {
            None => {
                let rows = models.iter().map(|model| model.summary().rows).max().unwrap_or(0);
                format!("the training rows ({}): share it only as you would share them", count(rows, "row"))
            }
            Some(report) if report.centres_from_rows => {
                format!("the inputs of {}, as centres", count(report.bumps, "training row"))
            }
            Some(_) => "no training rows".into(),
        };
        console.print(format_args!(
            "{}: {}, format version {}.\nThe file contains {contents}.\n\n{}",
            self.model.display(),
            count(bytes as usize, "byte"),
            models[0].format_version(),
            models.iter().map(in_full).collect::<Vec<_>>().join("\n\n"),
        ))
    }
}

fn in_full(model: &Model) -> String {
    let summary = model.summary();
    let heading = match summary.method != Method::Auto
        || summary.inputs.iter().all(|input| input.encoding.is_plain())
    {
        _ if summary.trend.axes.is_some() => {
            format!("along each of {}, without their mixing", summary.features().join(", "))
        }
        true => "as `witena fit` takes them".into(),
        false => format!("for the features {}", summary.features().join(", ")),
    };
    format!(
        "{}\n\nHyperparameters, {heading}\n  {}",
        describe::summary(model),
        hyperparameters(model).join("\n  ")
    )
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
