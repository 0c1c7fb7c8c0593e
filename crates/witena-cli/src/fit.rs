//! `witena fit`

use std::path::PathBuf;
use std::time::Instant;

use clap::{Args, ValueEnum};
use witena::{Mean, Method, Monitor, Settings, Train};
use witena_table::OutputFile;

use crate::console::Console;
use crate::failure::{Failure, Outcome, refuse_overwriting};
use crate::{describe, queries};

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct Fit {
    /// A CSV file of numbers with a header, plain or gzipped; - for standard input
    table: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COL")]
    target: String,
    /// Where to save the model, which contains the training rows
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The columns to predict from [default: all but the target]
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    inputs: Option<Vec<String>>,
    /// Columns to leave out
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Fit gross outliers in the target too, which the default model leaves out with a notice
    #[arg(long)]
    keep_outliers: bool,
    /// Seeds the samples of modules and of held-out rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Choosing the model yourself")]
    model: ModelOptions,
}

#[derive(Debug, Args)]
struct ModelOptions {
    /// The kind of model
    #[arg(long, default_value = "auto")]
    model: ModelChoice,
    /// The kernel, as in "se(on=[t]) * periodic(period=12, on=[t]) + linear()"; values left out start from
    /// the data [default for gp and committee: matern52()]
    #[arg(long, value_name = "EXPR")]
    kernel: Option<String>,
    /// Where the noise variance starts; 0 stays 0
    #[arg(long, value_name = "V")]
    noise_variance: Option<f64>,
    /// A column with the known sd of each row's noise
    #[arg(long, value_name = "COL")]
    noise_sd_column: Option<String>,
    /// The mean function
    #[arg(long, default_value = "constant")]
    mean: MeanChoice,
    /// How hyperparameters are trained
    #[arg(long, default_value = "shared")]
    train: TrainChoice,
    /// The most rows in a module [default: 512]
    #[arg(long, value_name = "N")]
    module_size: Option<usize>,
    /// How rows become modules
    #[arg(long, default_value = "tree")]
    partition: PartitionChoice,
    /// How the committee predicts
    #[arg(long, default_value = "local")]
    rule: queries::RuleChoice,
    /// Rows in a local expert [default: chosen from the data]
    #[arg(long, value_name = "N")]
    neighbours: Option<usize>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ModelChoice {
    /// A calibrated committee, with everything chosen from the data
    Auto,
    /// The exact Gaussian process; for up to some thousands of rows
    Gp,
    /// One kernel trained on all modules, with calibrated local experts
    Committee,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum MeanChoice {
    /// Zero
    Zero,
    /// The training average
    Constant,
    /// The least-squares plane
    Linear,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum TrainChoice {
    /// One set for all modules, starting from any given values
    Shared,
    /// Keep the given values
    None,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum PartitionChoice {
    /// Compact modules, cut along the principal axis in the kernel's metric
    Tree,
}

impl Fit {
    pub fn run(&self, console: &Console) -> Outcome {
        let (started, settings) = (Instant::now(), self.settings()?);
        settings.validate()?;
        refuse_overwriting(&self.output, &[&self.table])?;
        // Better to learn now than after the fit that the model cannot be saved. A pipe can be opened only once.
        if self.output.is_file() || self.output.is_dir() || !self.output.exists() {
            OutputFile::create(&self.output).map_err(Failure::writing(Some(&self.output)))?;
        }

        let table = queries::open(&self.table)?.read_all(|| {
            console.show("Reading", 0.0);
            !console.cancelled()
        })?;
        console.check()?;
        let model = witena::fit_with(&table, &settings, console)?;
        console.notify(&model.summary().notices);
        model.save_with(&self.output, console)?;

        if self.json {
            return console.print(describe::json(&model));
        }
        let seconds = started.elapsed().as_secs_f64();
        console.print(format_args!(
            "Read {} in {}.\n\n{}\n\nFitted in {seconds:.1} s, and saved to {}, which contains the training rows.",
            describe::count(table.rows(), "row"),
            table.source(),
            describe::summary(&model),
            self.output.display(),
        ))
    }

    fn settings(&self) -> witena::Result<Settings> {
        let (mut settings, options) = (Settings::new(self.target.trim()), &self.model);
        let trimmed = |names: &Vec<String>| names.iter().map(|name| name.trim().to_owned()).collect();
        settings.inputs = self.inputs.as_ref().map(trimmed);
        settings.ignore = trimmed(&self.ignore);
        settings.keep_outliers = self.keep_outliers;
        settings.seed = self.seed;
        settings.method = match options.model {
            ModelChoice::Auto => Method::Auto,
            ModelChoice::Gp => Method::Gp,
            ModelChoice::Committee => Method::Committee,
        };
        settings.kernel = options.kernel.as_deref().map(str::parse).transpose()?;
        settings.noise_variance = options.noise_variance;
        settings.noise_sd_column = options.noise_sd_column.clone();
        settings.mean = match options.mean {
            MeanChoice::Zero => Mean::Zero,
            MeanChoice::Constant => Mean::Constant,
            MeanChoice::Linear => Mean::Linear,
        };
        settings.train = match options.train {
            TrainChoice::Shared => Train::Shared,
            TrainChoice::None => Train::None,
        };
        settings.module_size = options.module_size;
        settings.neighbours = options.neighbours;
        Ok(settings)
    }
}
