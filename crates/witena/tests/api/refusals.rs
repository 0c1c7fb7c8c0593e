//! Settings and tables that cannot be used, and work that is cancelled.

use std::sync::atomic::{AtomicUsize, Ordering};

use witena::{Error, Method, Monitor, Settings, Table};

use crate::support::{Data, METHODS, settings, waves, with};

#[test]
fn wrong_settings_are_refused_by_name() {
    let cases: [(Settings, &str); 7] = [
        (with(Method::Gp, |s| s.noise_variance = Some(-1.0)), "noise variance must be zero or"),
        (with(Method::Gp, |s| s.neighbours = Some(5)), "takes no number of neighbours"),
        (with(Method::Committee, |s| s.module_size = Some(0)), "module size must be at least 1"),
        (with(Method::Auto, |s| s.inputs = Some(vec!["x0".into(), "y".into()])), "`y` is named twice"),
        (with(Method::Auto, |s| s.ignore = vec!["z".into()]), "there is no column `z`"),
        (with(Method::Auto, |s| s.ignore = vec!["x0".into(), "x1".into()]), "there is no input column"),
        (
            with(Method::Auto, |s| s.noise_sd_column = Some("x1".into())),
            "row 1, column `x1`: an sd cannot be negative",
        ),
    ];
    let table = Data::draw(10, 2, 0, 0.1, waves).map(|row| vec![row[0], -row[1], row[2]]).table();
    for (settings, message) in cases {
        let error = witena::fit(&table, &settings).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn values_that_are_not_finite_are_refused_with_their_place() {
    let table =
        Table::from_columns([("x", vec![1.0, f64::INFINITY, 3.0]), ("y", vec![1.0, 2.0, 3.0])]).unwrap();
    let error = witena::fit(&table, &settings(Method::Auto)).unwrap_err();
    assert_eq!(error.to_string(), "table: row 2, column `x`: `inf` is not a finite number");
}

#[test]
fn an_exact_process_too_large_for_memory_is_refused() {
    let column: Vec<f64> = (0..2_000_000).map(f64::from).collect();
    let table = Table::from_columns([("x", column.clone()), ("y", column)]).unwrap();
    let error = witena::fit(&table, &settings(Method::Gp)).unwrap_err();
    assert!(
        matches!(&error, Error::TooLarge(message) if message.contains("2000000 rows needs 32000.0 GB")),
        "{error}"
    );
}

/// Cancels once it has been asked this many times.
struct Impatient(usize, AtomicUsize);

impl Monitor for Impatient {
    fn cancelled(&self) -> bool {
        self.1.fetch_add(1, Ordering::Relaxed) >= self.0
    }
}

#[test]
fn a_fit_can_be_cancelled_at_any_point() {
    let table = Data::draw(150, 2, 0, 0.1, waves).table();
    for method in METHODS {
        let patient = Impatient(usize::MAX, 0.into());
        witena::fit_with(&table, &settings(method), &patient).unwrap();
        for tenth in 0..10 {
            let monitor = Impatient(patient.1.load(Ordering::Relaxed) * tenth / 10, 0.into());
            assert!(matches!(witena::fit_with(&table, &settings(method), &monitor), Err(Error::Interrupted)));
        }
    }
}
