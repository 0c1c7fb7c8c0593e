//! What a fit chose, in words.

use witena::{BasisReport, Mean, Method, Model, Neighbours, Procedure, Rule, Train, Transform};

use crate::format::{count, number, short};

/// Longer kernels are shown by their form alone; `witena info` prints them whole.
const LONGEST_KERNEL_SHOWN: usize = 90;

type Line = (&'static str, String);

/// Each thing that was chosen, and what it is.
pub fn choices(model: &Model) -> Vec<Line> {
    let summary = model.summary();
    let mut lines = model.basis().map(basis).unwrap_or_default();
    lines.extend(summary.procedure.iter().flat_map(|procedure| processes(model, procedure)));
    let transform = format!(
        "{}: the model's own numbers are on that scale, and predictions are not",
        summary.transform.name()
    );
    lines.extend((summary.transform != Transform::None).then_some(("transform", transform)));
    let pooled = model.pooled_rows() < summary.rows;
    lines.extend(
        pooled.then(|| ("repeats", format!("pooled, which leaves {}", count(model.pooled_rows(), "row")))),
    );
    let added =
        format!("{} since it was trained, of {} in all", count(summary.added_rows, "row"), summary.rows);
    lines.extend((summary.added_rows > 0).then_some(("added", added)));
    let intervals =
        if model.is_calibrated() { "calibrated on held-out rows" } else { "the textbook posterior's" };
    lines.push(("error bars", intervals.into()));
    lines.extend(summary.account.log_evidence.map(|value| ("log evidence", format!("{value:.3}"))));
    lines
}

fn processes(model: &Model, procedure: &Procedure) -> Vec<Line> {
    let (summary, individual) = (model.summary(), procedure.train == Train::Individual);
    let method = match summary.method {
        Method::Gp => "gp: the exact Gaussian process".into(),
        Method::Committee => {
            let values = if individual { "each with its own hyperparameters" } else { "with one kernel" };
            format!("committee: Gaussian processes on {}, {values}", count(model.modules(), "module"))
        }
        _ => "auto: Gaussian processes, with the kernel chosen from the data".into(),
    };
    let kernel = model.kernel().map_or(String::new(), |kernel| {
        let rounded = format!("{kernel:.3}");
        if rounded.len() <= LONGEST_KERNEL_SHOWN && !individual { rounded } else { format!("{kernel:#}") }
    });
    let own = model.module_hyperparameters().into_iter().map(|(_, variance)| (variance, variance));
    let noise = match own.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        Some((least, most)) => format!("from {} to {}", number(least.sqrt()), number(most.sqrt())),
        None => number(model.noise_variance().sqrt()),
    };
    let known =
        model.noise_sd_column().map_or(String::new(), |column| format!(", on top of column {column}"));
    let mean = match summary.mean {
        Mean::Zero => "zero".into(),
        Mean::Constant => format!("constant, {}", number(summary.trend.level)),
        Mean::Linear => "linear in the inputs".to_owned(),
    };
    let curves = if summary.trend.curves.is_some() { ", plus a smooth curve for each input" } else { "" };
    let axes = if summary.trend.axes.is_some() { ", on axes that mix the inputs" } else { "" };
    let global = match model.global_basis() {
        0 => String::new(),
        size => format!(", over a global basis of {}", count(size, "bump")),
    };
    let experts = match (procedure.rule, model.neighbours()) {
        (Rule::Local, Some(Neighbours { near, .. })) if near >= model.pooled_rows() => {
            "from all training rows".into()
        }
        (Rule::Local, Some(Neighbours { near, far })) if near == far => {
            format!("from each query's {near} nearest rows")
        }
        (Rule::Local, Some(Neighbours { near, far })) => {
            format!("from each query's {near} nearest rows, or {far} in a gap")
        }
        (Rule::Bcm, _) => format!("by the rule bcm, in blocks of {} queries", procedure.query_size),
        (rule, _) => format!("by the rule {}", rule.name()),
    };
    vec![
        ("model", method),
        ("kernel", kernel + axes),
        ("noise sd", noise + &known),
        ("mean", mean + curves),
        ("predictions", experts + &global),
    ]
}

fn basis(report: &BasisReport) -> Vec<Line> {
    let place = if report.centres_from_rows { "at training rows" } else { "on a grid" };
    let mut lines = vec![
        ("model", format!("basis: an intercept and {} {place}", count(report.bumps, "Gaussian bump"))),
        ("width", format!("{} of the domain", short(report.width))),
        ("noise sd", number(report.noise_sd)),
    ];
    match report.priors {
        Some(priors) => lines
            .extend([("prior sd", number(priors.prior_sd)), ("intercept sd", number(priors.intercept_sd))]),
        None => lines.push(("penalty", short(report.penalty))),
    }
    lines
}
