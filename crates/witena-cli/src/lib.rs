//! The `witena` command line: one module for each command.

mod console;
mod cv;
pub mod describe;
mod evidence;
mod failure;
mod fit;
mod format;
mod info;
pub mod json;
mod model_options;
mod output;
mod predict;
mod queries;
mod report;
mod sample;
mod score;
mod suggest;
mod tables;
mod training;
mod update;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::{Parser, Subcommand};

use console::Console;
use failure::{Failure, Outcome};

/// Bayesian regression with honest error bars on tables of any size
#[derive(Debug, Parser)]
#[command(name = "witena", version, max_term_width = 100, after_help = EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results are the same for any number [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 100)]
    threads: Option<NonZeroUsize>,
}

const EXAMPLE: &str = "Example:
  witena fit runs.csv --target drag -o drag.witena
  witena predict drag.witena designs.csv -o predictions.csv";

/// More threads than this only cost memory, on any machine.
const MOST_THREADS: usize = 1024;

#[derive(Debug, Subcommand)]
enum Command {
    /// Fit a model to a table, save it, and print a summary
    Fit(Box<fit::Fit>),
    /// Write a table's rows with a prediction and its error bars added to each
    Predict(predict::Predict),
    /// Compare a model's predictions with a table's true values
    Score(score::Score),
    /// Score a model on rows that are held out of its fit, fold by fold
    Cv(Box<cv::Cv>),
    /// Write one HTML page on how well a model fits, what drives it and where it is unsure
    Report(report::Report),
    /// Write a table's rows with joint draws from the posterior added to each
    Sample(sample::Sample),
    /// Add rows to a model
    Update(update::Update),
    /// Pick the rows of a table that are most worth measuring next
    Suggest(suggest::Suggest),
    /// Give the evidence of a model's modules, their sum and its gradient
    Evidence(evidence::Options),
    /// Describe a saved model
    Info(info::Info),
}

/// Runs the command line on `arguments`, the program's name first, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let console = Console::start();
    let outcome = dispatch(&arguments, &console);
    console.finish(outcome)
}

/// A pool of this many threads, or of one per core; or else the message for why there is none.
pub fn thread_pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool, String> {
    let builder = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, |threads| threads.get().min(MOST_THREADS)));
    builder.stack_size(8 << 20).build().map_err(|cause| format!("cannot start threads: {cause}"))
}

fn dispatch(arguments: &Arguments, console: &Console) -> Outcome {
    thread_pool(arguments.threads).map_err(Failure::Refused)?.install(|| match &arguments.command {
        Command::Fit(command) => command.run(console),
        Command::Predict(command) => command.run(console),
        Command::Score(command) => command.run(console),
        Command::Cv(command) => command.run(console),
        Command::Report(command) => command.run(console),
        Command::Sample(command) => command.run(console),
        Command::Update(command) => command.run(console),
        Command::Suggest(command) => command.run(console),
        Command::Evidence(command) => command.run(console),
        Command::Info(command) => command.run(console),
    })
}
