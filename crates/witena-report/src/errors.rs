//! Charts of how far predictions are from the truth.

use witena::{Assessment, Case, Marks, Model, Transform};

use crate::axis::{Axis, Scale};
use crate::chart::{Chart, Figure, MOST_DOTS, Width};
use crate::{Section, target_title};

const HEIGHT: f64 = 290.0;

/// At most [`MOST_DOTS`] of `cases`, from all through them.
pub fn some_of(cases: &[Case]) -> impl Iterator<Item = &Case> + Clone {
    cases.iter().step_by(cases.len().div_ceil(MOST_DOTS).max(1))
}

/// Draws each case at its `point`: as a dot if its interval held, and otherwise as a cross.
pub fn plot_cases(chart: &mut Chart, cases: &[Case], point: impl Fn(&Case) -> (f64, f64)) {
    let (held, missed): (Vec<&Case>, Vec<&Case>) =
        some_of(cases).partition(|case| (case.interval.0..=case.interval.1).contains(&case.target));
    chart.dots(if held.len() > 400 { "dot fine" } else { "dot" }, held.into_iter().map(&point));
    chart.marks("miss", "m-2.2-2.2l4.4 4.4m0-4.4l-4.4 4.4", missed.into_iter().map(&point));
}

/// The scale for the target's axis.
pub fn target_scale(model: &Model) -> Scale {
    if model.summary().transform == Transform::Log { Scale::Log } else { Scale::Linear }
}

pub fn section(model: &Model, Assessment { cases, marks, .. }: &Assessment) -> Section {
    let mut figures = if cases.is_empty() {
        Vec::new()
    } else {
        vec![against_truth(model, cases), residuals(model, cases)]
    };
    figures.extend(marks.as_ref().map(calibration));
    let text = if cases.is_empty() {
        "This model's file keeps no rows to show held-out predictions against truth, residuals or the worst-fitted rows. To see them, give the report a table, or ask for it with the fit."
    } else {
        "Each mark is a row that was held out of its own prediction. A cross is one that fell outside its 95% interval, as about one in twenty should."
    };
    Section::new("How close the predictions are", text, figures)
}

fn against_truth(model: &Model, cases: &[Case]) -> Figure {
    let (title, values) = (target_title(model), some_of(cases).flat_map(|case| [case.mean, case.target]));
    let x = Axis::around(format!("Predicted {title}"), target_scale(model), values);
    let mut chart = Chart::new(x.clone(), x.titled(format!("True {title}")), Width::Third, HEIGHT);
    plot_cases(&mut chart, cases, |case| (case.mean, case.target));
    chart.line("guide", [(x.low, x.low), (x.high, x.high)]);
    chart.finish("Predictions against truth", "The closer to the line, the better.")
}

fn residuals(model: &Model, cases: &[Case]) -> Figure {
    let (title, error) = (target_title(model), |case: &Case| case.target - case.mean);
    let x =
        Axis::around(format!("Predicted {title}"), target_scale(model), some_of(cases).map(|case| case.mean));
    let y = Axis::around(
        format!("Error in {title}"),
        Scale::Linear,
        some_of(cases).flat_map(|case| [error(case), -error(case)]),
    );
    let mut chart = Chart::new(x.clone(), y, Width::Third, HEIGHT);
    plot_cases(&mut chart, cases, |case| (case.mean, error(case)));
    chart.line("guide", [(x.low, 0.0), (x.high, 0.0)]);
    chart.finish(
        "Residuals",
        "Truth less prediction. A curve or a slope here is something that the model has missed.",
    )
}

fn calibration(marks: &Marks) -> Figure {
    let axis = |title: &str| Axis::tight(title, Scale::Share, [0.0, 1.0]);
    let mut chart = Chart::new(axis("Meant to hold"), axis("Really held"), Width::Third, HEIGHT);
    let levels: Vec<f64> = (0..=50).map(|step| f64::from(step) / 50.0).collect();
    let chance = |level: f64| 2.0 * (level * (1.0 - level) / marks.scores.rows as f64).sqrt();
    chart.band(
        "band wide",
        &levels,
        levels.iter().map(|&level| (level - chance(level), level + chance(level))),
    );
    chart.line("guide", [(0.0, 0.0), (1.0, 1.0)]);
    chart.line("curve", marks.coverage.iter().copied());
    chart.dots("point", marks.coverage.iter().copied());
    chart.finish(
        "Calibration of the intervals",
        "Below the line, intervals are too narrow; above it, too wide. The shade is what chance allows.",
    )
}
