//! What the basis model chose among, and how a committee's modules fared.

use witena::{BasisReport, Grid, Method, Model, Monitor, Result};

use crate::Section;
use crate::axis::{Axis, Scale};
use crate::chart::{Chart, MOST_DOTS, Width};
use crate::format::{count, short};

/// A longer list of widths or penalties is thinned to this many.
const MOST_CELLS_A_SIDE: usize = 24;

/// Errors above this multiple of the least all get the darkest colour.
const WORST_SHOWN: f64 = 10.0;

pub fn section(model: &Model, monitor: &dyn Monitor) -> Result<Option<Section>> {
    if let Some(report) = model.basis() {
        return Ok(report.grid.as_ref().map(|grid| heat_map(grid, report)).or_else(|| by_width(report)));
    }
    if model.summary().method != Method::Committee {
        return Ok(None);
    }
    let evidence = model.evidence(monitor)?;
    let count_of = evidence.modules.len();
    let x = if count_of <= 30 {
        Axis::of_names("Module", (0..count_of).map(|module| module.to_string()).collect())
    } else {
        Axis::around("Module", Scale::Linear, [0.0, count_of as f64])
    };
    let mut chart = Chart::new(
        x,
        Axis::around("Log evidence", Scale::Linear, evidence.modules.iter().copied()),
        Width::Whole,
        240.0,
    );
    let points =
        (0..).map(f64::from).zip(evidence.modules.iter().copied()).step_by(count_of.div_ceil(MOST_DOTS));
    chart.dots(if count_of > 300 { "dot" } else { "point" }, points);
    let text = format!(
        "The log evidence is {:.1} over {}. One far below others of its size holds rows that the kernel explains badly.",
        evidence.log_evidence,
        count(count_of, "module")
    );
    Ok(Some(Section::new("The evidence by module", text, vec![chart.finish("", "")])))
}

fn heat_map(Grid { widths, penalties, mse }: &Grid, report: &BasisReport) -> Section {
    let shown = |values: &[f64], chosen: f64| {
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let stride = values.len().div_ceil(MOST_CELLS_A_SIDE).max(1);
        let first = order.iter().position(|&k| values[k] == chosen).unwrap_or(0) % stride;
        order.into_iter().skip(first).step_by(stride).collect::<Vec<_>>()
    };
    let (rows, columns) = (shown(widths, report.width), shown(penalties, report.penalty));
    let axis = |title: &str, values: &[f64], shown: &[usize]| {
        Axis::of_names(title, shown.iter().map(|&k| short(values[k])).collect())
    };
    let height = 50.0 + (28.0 * rows.len() as f64).max(90.0);
    let mut chart =
        Chart::new(axis("Penalty", penalties, &columns), axis("Width", widths, &rows), Width::Whole, height);
    let errors = Axis::tight("", Scale::Linear, mse.iter().flatten().copied());
    let (least, mut chosen) = (errors.low.max(f64::MIN_POSITIVE), String::new());
    // The square root spends most of the colours near the best.
    let darkness = |error: f64| {
        ((error / least).ln() / (errors.high / least).min(WORST_SHOWN).ln()).clamp(0.0, 1.0).sqrt()
    };
    for ((y, &row), (x, &column)) in (0..)
        .map(f64::from)
        .zip(&rows)
        .flat_map(|row| (0..).map(f64::from).zip(&columns).map(move |column| (row, column)))
    {
        let Some(&error) = mse.get(row).and_then(|errors| errors.get(column)) else { continue };
        let cell = chart.rectangle((x - 0.5, y - 0.5), (x + 0.5, y + 0.5));
        if (widths[row], penalties[column]) == (report.width, report.penalty) {
            chosen.clone_from(&cell);
        }
        chart.shade(cell, 1.0 - darkness(error));
        let (across, down) = chart.place((x, y));
        if columns.len() <= 14 {
            chart.label_at(
                if darkness(error) > 0.5 { "middle on-dark" } else { "middle on-light" },
                (across, down + 4.0),
                short(error),
            );
        }
    }
    chart.path("chosen", chosen);
    let text = "The mean squared error on held-out rows, for each width and penalty. Lighter is better, and the choice is framed. If it lies on an edge, a wider search may do better.";
    Section::new("The grid of errors", text, vec![chart.finish("", "")])
}

fn by_width(report: &BasisReport) -> Option<Section> {
    let mut points = Some(report.evidence_by_width.clone()).filter(|points| !points.is_empty())?;
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let x = Axis::around("Width", Scale::Log, points.iter().map(|point| point.0));
    let mut chart = Chart::new(
        x,
        Axis::around("Log evidence", Scale::Linear, points.iter().map(|point| point.1)),
        Width::Whole,
        240.0,
    );
    chart.line("curve", points.iter().copied().take(MOST_DOTS));
    chart.dots("point", points);
    Some(Section::new(
        "The evidence by width",
        "The width of greatest evidence was chosen.",
        vec![chart.finish("", "")],
    ))
}
