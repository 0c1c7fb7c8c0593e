//! Times the basis model's search on a table that is already read. `benchmarks/run basis` calls it, with the
//! table, the folds, the widths, the penalties and the number of runs; it prints JSON.

use std::error::Error;
use std::time::Instant;

use witena::{Method, Settings, Table, Validation};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [table, folds, widths, penalties, runs] = &arguments[..] else {
        eprintln!("this needs a table: use `benchmarks/run basis`");
        return Ok(());
    };
    let list = |text: &str| text.split(',').map(str::parse).collect::<Result<Vec<f64>, _>>();
    let (table, mut settings) = (Table::read(table)?, Settings::new("y"));
    settings.method = Method::Basis;
    let basis = &mut settings.basis;
    (basis.widths, basis.penalties, basis.domain) = (list(widths)?, list(penalties)?, Some((0.0, 1.0)));
    (basis.validation, basis.no_shuffle) = (Some(Validation::Folds(folds.parse()?)), true);

    let mut seconds = f64::INFINITY;
    for _ in 0..runs.parse()? {
        let started = Instant::now();
        witena::fit(&table, &settings)?;
        seconds = seconds.min(started.elapsed().as_secs_f64());
    }
    println!("{{\"seconds\": {seconds}}}");
    Ok(())
}
