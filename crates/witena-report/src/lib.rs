//! A [witena] model in words and charts: one HTML page that holds everything, runs no script and makes no request.
//!
//! ```
//! use witena::{Settings, Silent, Table};
//!
//! let x: Vec<f64> = (0..50).map(f64::from).collect();
//! let y = x.iter().map(|x| (x / 8.0).sin()).collect();
//! let model = witena::fit(&Table::from_columns([("x", x), ("y", y)])?, &Settings::new("y"))?;
//! assert!(witena_report::page(&[model], None, &Silent)?.html.contains("<svg"));
//! # Ok::<(), witena::Error>(())
//! ```

mod axis;
mod chart;
mod choices;
mod effects;
mod errors;
pub mod format;
mod maps;
mod search;
mod tables;
mod verdict;

use askama::Template;
use witena::{Model, Monitor, Notice, Result, Table};

use chart::Figure;
pub use choices::choices;
use tables::Listing;
use verdict::Verdict;

/// A page has at most this many targets, which keeps it under 2 MB.
const MOST_TARGETS: usize = 4;

/// A finished page.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Page {
    /// Its text.
    pub html: String,
    /// What was done on the user's behalf in judging the models.
    pub notices: Vec<Notice>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Layout {
    title: String,
    chapters: Vec<Chapter>,
    /// What is said of any targets that there is no room for.
    omitted: Option<String>,
    version: &'static str,
}

/// All that is shown of one target.
struct Chapter {
    target: String,
    subtitle: String,
    verdict: Verdict,
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    heading: &'static str,
    text: Vec<String>,
    figures: Vec<Figure>,
    listings: Vec<Listing>,
}

impl Section {
    fn new(heading: &'static str, text: impl Into<String>, figures: Vec<Figure>) -> Self {
        Self { heading, text: vec![text.into()], figures, listings: Vec::new() }
    }
}

/// The report on the first four of `models`. They are judged on the rows of `table`, or without one on their own training
/// rows, held out.
pub fn page(models: &[Model], table: Option<&Table>, monitor: &dyn Monitor) -> Result<Page> {
    let (mut notices, shown) = (Vec::new(), &models[..models.len().min(MOST_TARGETS)]);
    let chapters: Vec<_> =
        shown.iter().map(|model| chapter(model, table, &mut notices, monitor)).collect::<Result<_>>()?;
    let layout = Layout {
        title: chapters.iter().map(|chapter| chapter.target.as_str()).collect::<Vec<_>>().join(", "),
        omitted: (models.len() > shown.len()).then(|| {
            format!(
                "This page has {} of the model's {} targets. Ask for any other by name.",
                shown.len(),
                models.len()
            )
        }),
        chapters,
        version: env!("CARGO_PKG_VERSION"),
    };
    Ok(Page { html: layout.to_string(), notices })
}

fn chapter(
    model: &Model,
    table: Option<&Table>,
    notices: &mut Vec<Notice>,
    monitor: &dyn Monitor,
) -> Result<Chapter> {
    let assessment = table.map_or_else(|| model.assess(monitor), |table| model.assess_on(table, monitor))?;
    notices.extend(assessment.notices.iter().cloned());
    let (summary, view) = (model.summary(), effects::View::new(model, &assessment, monitor));
    let sections = [
        view.fit_over_data()?,
        maps::section(&view)?,
        Some(errors::section(model, &assessment)),
        view.effects()?,
        search::section(model, monitor)?,
        tables::worst_rows(model, &assessment),
        Some(tables::columns(&view)),
        Some(tables::model(model)),
    ];
    Ok(Chapter {
        target: format::clipped(&summary.target, 80),
        subtitle: format!(
            "Predicted from {}, by a model of {}",
            format::count(summary.inputs.len(), "input"),
            format::count(summary.rows, "row")
        ),
        verdict: Verdict::of(model, &assessment),
        sections: sections.into_iter().flatten().collect(),
    })
}

/// The target's name with its unit.
fn target_title(model: &Model) -> String {
    format::titled(&model.summary().target, &model.summary().target_spelling.unit)
}

/// The inputs' positions, from the one that matters most.
fn by_importance(model: &Model) -> Vec<usize> {
    let (inputs, mut order): (_, Vec<usize>) =
        (&model.summary().inputs, (0..model.summary().inputs.len()).collect());
    order.sort_by(|&a, &b| inputs[b].importance.total_cmp(&inputs[a].importance));
    order
}
