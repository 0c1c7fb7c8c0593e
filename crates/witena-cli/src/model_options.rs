//! The options that spell a model out.

use clap::Args;
use witena::{BasisSettings, Hyperprior, Mean, Method, Partition, Rule, Select, Settings, Train, Validation};

#[derive(Debug, Args)]
#[command(next_help_heading = "Choosing the model yourself")]
pub struct ModelOptions {
    /// The kind of model
    #[arg(long, default_value = "auto")]
    model: Method,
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
    mean: Mean,
    /// How hyperparameters are trained
    #[arg(long, default_value = "shared")]
    train: Train,
    /// A Gaussian prior on the natural log of each hyperparameter, counted once
    #[arg(long, value_name = "MEAN,VARIANCE", value_parser = pair, allow_hyphen_values = true)]
    hyperprior: Option<(f64, f64)>,
    #[command(flatten)]
    committee: CommitteeOptions,
    #[command(flatten)]
    basis: BasisOptions,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The committee")]
struct CommitteeOptions {
    /// The rows in a module [default: 512]
    #[arg(long, value_name = "N")]
    module_size: Option<usize>,
    /// How rows become modules
    #[arg(long, default_value = "tree")]
    partition: Partition,
    /// A column that names each row's module; it is not an input
    #[arg(long, value_name = "COL")]
    module_column: Option<String>,
    /// How the committee predicts [default: local, or bcm after individual training]
    #[arg(long)]
    rule: Option<Rule>,
    /// Queries in a block of the bcm rule [default: 256]
    #[arg(long, value_name = "N")]
    query_size: Option<usize>,
    /// Rows in a local expert [default: chosen from the data]
    #[arg(long, value_name = "N")]
    neighbours: Option<usize>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "The basis model")]
struct BasisOptions {
    /// The bumps' sds to search, as fractions of the domain [default: chosen from the data]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    width: Vec<f64>,
    /// The penalties on the bumps' squared weights to search [default: chosen from the data]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    penalty: Vec<f64>,
    /// The ends of every input's domain [default: each one's range]
    #[arg(long, value_name = "LO,HI", value_parser = pair, allow_hyphen_values = true)]
    domain: Option<(f64, f64)>,
    /// Put the bumps at this many training rows [default: a grid for up to 3 inputs, else up to 512 rows]
    #[arg(long, value_name = "N")]
    centres: Option<usize>,
    /// Search on the rows that are not zero in this column; it is not an input
    #[arg(long, value_name = "COL", group = "held_out")]
    validation_column: Option<String>,
    /// The sd of the noise
    #[arg(long, value_name = "S")]
    noise_sd: Option<f64>,
    /// The prior sd of each bump's weight
    #[arg(long, value_name = "W")]
    prior_sd: Option<f64>,
    /// The prior sd of the intercept [default: the prior sd]
    #[arg(long, value_name = "W0")]
    intercept_sd: Option<f64>,
    /// What chooses [default: cv, or evidence if an sd is given]
    #[arg(long)]
    select: Option<Select>,
}

fn pair(text: &str) -> Result<(f64, f64), &'static str> {
    let numbers = text.split_once(',').and_then(|(a, b)| a.trim().parse().ok().zip(b.trim().parse().ok()));
    numbers.ok_or("expected two numbers with a comma between them")
}

impl ModelOptions {
    pub fn apply(&self, settings: &mut Settings) -> witena::Result<()> {
        settings.method = self.model;
        settings.kernel = self.kernel.as_deref().map(str::parse).transpose()?;
        settings.noise_variance = self.noise_variance;
        settings.noise_sd_column = self.noise_sd_column.clone();
        settings.mean = self.mean;
        settings.train = self.train;
        settings.hyperprior = self.hyperprior.map(|(mean, variance)| Hyperprior { mean, variance });
        let committee = &self.committee;
        settings.module_size = committee.module_size;
        settings.partition = committee.partition;
        settings.module_column = committee.module_column.clone();
        settings.rule = committee.rule;
        settings.query_size = committee.query_size;
        settings.neighbours = committee.neighbours;
        self.basis.apply(&mut settings.basis);
        Ok(())
    }
}

impl BasisOptions {
    fn apply(&self, settings: &mut BasisSettings) {
        settings.widths = self.width.clone();
        settings.penalties = self.penalty.clone();
        settings.domain = self.domain;
        settings.centres = self.centres;
        settings.validation = self.validation_column.clone().map(Validation::Column);
        settings.noise_sd = self.noise_sd;
        settings.prior_sd = self.prior_sd;
        settings.intercept_sd = self.intercept_sd;
        settings.select = self.select;
    }
}
