//! Times one job of the Rust API for `benchmarks/run`, and prints the least time of several runs as JSON.
//!
//! `timed TABLE RUNS read`, `… auto`, `… gp`, or `… basis FOLDS WIDTHS PENALTIES`. A fit has its rows in memory.

use std::error::Error;
use std::time::Instant;

use witena::{Method, Settings, Table, Validation};
use witena_table::Kind;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, runs, job, rest @ ..] = &arguments[..] else { return Err("use `benchmarks/run`".into()) };
    if job == "read" {
        return time(runs.parse()?, || read(path));
    }
    let (table, mut settings) = (Table::read(path)?, Settings::new("y"));
    if let [folds, widths, penalties] = rest {
        let list = |text: &str| text.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>();
        let basis = &mut settings.basis;
        (basis.widths, basis.penalties, basis.domain) = (list(widths)?, list(penalties)?, Some((0.0, 1.0)));
        (basis.validation, basis.no_shuffle) = (Some(Validation::Folds(folds.parse()?)), true);
    }
    settings.method = serde_json::from_value::<Method>(job.as_str().into())?;
    time(runs.parse()?, || Ok(witena::fit(&table, &settings).map(drop)?))
}

/// Reads the file, and turns its numbers and times into doubles.
fn read(path: &str) -> Outcome {
    let table = Table::read(path)?;
    for column in 0..table.names().len() {
        match table.kind_at(column) {
            Kind::Numbers => drop(table.numbers_at(column, None)?),
            Kind::Times => drop(table.times_at(column, None)?),
            _ => {}
        }
    }
    Ok(())
}

fn time(runs: usize, job: impl Fn() -> Outcome + Sync) -> Outcome {
    let mut seconds = f64::INFINITY;
    for _ in 0..runs {
        let started = Instant::now();
        // From inside the pool, as the command line and Python run it.
        rayon::scope(|_| job().map_err(|error| error.to_string()))?;
        seconds = seconds.min(started.elapsed().as_secs_f64());
    }
    println!("{{\"seconds\": {seconds}}}");
    Ok(())
}
