//! `witena info`

use std::path::PathBuf;

use clap::Args;
use witena::{FORMAT_VERSION, Model};

use crate::console::Console;
use crate::describe;
use crate::failure::Outcome;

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
            let mut object = describe::json(&model);
            object["file_bytes"] = bytes.into();
            return console.print(object);
        }
        console.notify(&model.summary().notices);
        console.print(format_args!(
            "{}: {}, format version {FORMAT_VERSION}.\n\
             The file contains the training rows ({}): share it only as you would share them.\n\n\
             {}\n\nHyperparameters, as `witena fit` takes them\n  --kernel '{}'\n  --noise-variance {:?}",
            self.model.display(),
            describe::count(bytes as usize, "byte"),
            describe::count(model.summary().rows, "row"),
            describe::summary(&model),
            model.kernel().to_string().replace('\'', r"'\''"),
            model.noise_variance(),
        ))
    }
}
