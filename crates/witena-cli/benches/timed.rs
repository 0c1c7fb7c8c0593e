//! Times jobs of the Rust API for `benchmarks/run`, and prints the least seconds of several runs as JSON.
//!
//! `timed TABLE RUNS read`, `… auto`, `… gp`, `… basis FOLDS WIDTHS PENALTIES`, or `… features`, which needs the files that
//! `features.py` puts beside the table. A fit has its rows in memory.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use witena::{
    DrawSettings, Folds, Goal, Method, Model, PredictSettings, Settings, Silent, Table, UpdateSettings,
    Validation,
};
use witena_table::Kind;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A job that takes longer than this many seconds runs once.
const QUICK: f64 = 0.5;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, runs, job, rest @ ..] = &arguments[..] else { return Err("use `benchmarks/run`".into()) };
    let found = match job.as_str() {
        "features" => features(path.as_ref(), runs.parse()?)?,
        "read" => json!({"seconds": time(runs.parse()?, || read(path))?}),
        method => {
            let (table, settings) = (Table::read(path)?, settings(method, rest)?);
            json!({"seconds": time(runs.parse()?, || witena::fit(&table, &settings))?})
        }
    };
    println!("{found}");
    Ok(())
}

fn settings(method: &str, grid: &[String]) -> Outcome<Settings> {
    let mut settings = Settings::new("y");
    settings.method = serde_json::from_value::<Method>(method.into())?;
    if let [folds, widths, penalties] = grid {
        let list = |text: &str| text.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>();
        let basis = &mut settings.basis;
        (basis.widths, basis.penalties, basis.domain) = (list(widths)?, list(penalties)?, Some((0.0, 1.0)));
        (basis.validation, basis.no_shuffle) = (Some(Validation::Folds(folds.parse()?)), true);
    }
    Ok(settings)
}

/// Reads the file, and turns its numbers and times into doubles.
fn read(path: &str) -> witena::Result<()> {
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

fn features(path: &Path, runs: usize) -> Outcome<Value> {
    let (saved, beside) =
        (path.with_file_name("model.witena"), |name: &str| Table::read(path.with_file_name(name)));
    let (table, one, queries, more) =
        (Table::read(path)?, beside("one.csv")?, beside("queries.csv")?, beside("more.csv")?);
    let (model, settings, predict) = (Model::load(&saved)?, Settings::new("y"), PredictSettings::default());
    Ok(json!({
        "fit": time(runs, || witena::fit(&table, &settings))?,
        "open, and one row": time(runs, || Model::load(&saved)?.predict(&one))?,
        "one row": time(runs, || model.predict(&one))?,
        "predict": time(runs, || model.predict(&queries))?,
        "gradients": time(runs, || model.gradients(&queries, &predict, &Silent))?,
        "components": time(runs, || model.components(&queries, &predict, &Silent))?,
        "draws": time(runs, || model.sample(&queries, &DrawSettings::new(10), &Silent))?,
        "suggest": time(runs, || model.suggest(&queries, Goal::Explore, 5, &predict, &Silent))?,
        "update": time(runs, || model.update(&more, &UpdateSettings::default(), &Silent))?,
        "report": time(runs, || witena_report::page(std::slice::from_ref(&model), None, &Silent))?,
        "cv": time(runs, || witena::cross_validate(&table, &settings, &Folds::Random { count: Some(3) }, 0.95, &Silent))?,
    }))
}

fn time<T>(runs: usize, job: impl Fn() -> witena::Result<T> + Sync) -> Outcome<f64> {
    // From inside the pool, as the command line and Python run it.
    let once = || {
        let started = Instant::now();
        job().map(|_| started.elapsed().as_secs_f64())
    };
    let first = rayon::scope(|_| once())?;
    Ok((1..if first > QUICK { 1 } else { runs })
        .try_fold(first, |least, _| rayon::scope(|_| once()).map(|own| own.min(least)))?)
}
