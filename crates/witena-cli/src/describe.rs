//! Models and scores, in words.

use witena::{
    BasisReport, Grid, Mean, Method, Model, Neighbours, PredictSettings, Procedure, Rule, Scores, Train,
};

use crate::format::{count, grid, number};

const IMPORTANCE_BAR: f64 = 24.0;
const MOST_INPUTS_SHOWN: usize = 30;

/// Longer kernels are shown by their form alone; `info` prints them whole.
const LONGEST_KERNEL_SHOWN: usize = 90;

/// What was chosen, how well it did, and which inputs matter.
pub fn summary(model: &Model) -> String {
    let summary = model.summary();
    let (target, inputs) = (&summary.target, count(summary.inputs.len(), "input"));
    let mut sections = vec![format!("Predicts {target} from {inputs}\n{}", choices(model))];
    sections.extend(columns(model));
    sections.extend(model.basis().and_then(search));
    if let Some(held_out) = &summary.account.held_out {
        sections.push(format!(
            "On training rows held out one at a time (the sd of {target} is {})\n{}",
            number(summary.target_spread.sd),
            scores(held_out, PredictSettings::default().level)
        ));
    }
    if !summary.inputs.is_empty() {
        sections.push(format!("Which inputs matter\n{}", importance(model)));
    }
    sections.join("\n\n")
}

/// A text for each model, under its target's name if there are several.
pub fn by_target(models: &[Model], texts: impl Iterator<Item = String>) -> String {
    let headed = |(model, text): (&Model, String)| {
        if models.len() == 1 { text } else { format!("{}\n{text}", model.summary().target) }
    };
    models.iter().zip(texts).map(headed).collect::<Vec<_>>().join("\n\n")
}

/// Each score with its meaning, for intervals of this `level`.
pub fn scores(scores: &Scores, level: f64) -> String {
    let coverage = format!("share of true values inside their {}% interval", (1e8 * level).round() / 1e6);
    let rows = [
        ("rows", scores.rows.to_string(), ""),
        ("rmse", number(scores.rmse), "typical error: the root of the mean squared error"),
        ("mae", number(scores.mae), "mean absolute error"),
        ("nll", number(scores.nll), "negative log density, which judges the error bars too; lower is better"),
        ("crps", number(scores.crps), "like mae, but with credit for good error bars"),
        ("coverage", format!("{:.3}", scores.coverage), &coverage),
    ];
    grid(rows.map(|(name, value, meaning)| vec![name.into(), value, meaning.into()]))
}

/// How the inputs are read, unless all are plain numbers.
fn columns(model: &Model) -> Option<String> {
    let (plain, others): (Vec<_>, Vec<_>) =
        model.summary().inputs.iter().partition(|input| input.encoding.to_string() == "number");
    let rows = others.iter().map(|input| vec![input.name.clone(), input.encoding.to_string()]);
    let rest = (!plain.is_empty()).then(|| vec![format!("({} more)", plain.len()), "number".into()]);
    (!others.is_empty()).then(|| format!("How the columns are read\n{}", grid(rows.chain(rest))))
}

type Line = (&'static str, String);

fn choices(model: &Model) -> String {
    let summary = model.summary();
    let mut lines = model.basis().map(basis).unwrap_or_default();
    lines.extend(summary.procedure.iter().flat_map(|procedure| processes(model, procedure)));
    let pooled = model.pooled_rows() < summary.rows;
    lines.extend(
        pooled.then(|| ("repeats", format!("pooled, which leaves {}", count(model.pooled_rows(), "row")))),
    );
    let intervals =
        if model.is_calibrated() { "calibrated on held-out rows" } else { "the textbook posterior's" };
    lines.push(("error bars", intervals.into()));
    lines.extend(summary.account.log_evidence.map(|value| ("log evidence", format!("{value:.3}"))));
    grid(lines.into_iter().map(|(name, value)| vec![name.into(), value]))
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
        ("kernel", kernel),
        ("noise sd", noise + &known),
        ("mean", mean + curves),
        ("predictions", experts),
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

/// What the basis model chose among, with its choice starred.
fn search(report: &BasisReport) -> Option<String> {
    let starred = |value: String, chosen: bool| if chosen { value + "*" } else { value };
    if let Some(Grid { widths, penalties, mse }) = &report.grid {
        let header = ["width".to_owned()].into_iter().chain(penalties.iter().copied().map(short)).collect();
        let row = |(width, errors): (&f64, &Vec<f64>)| {
            [short(*width)]
                .into_iter()
                .chain(errors.iter().zip(penalties).map(|(&error, &penalty)| {
                    starred(number(error), (*width, penalty) == (report.width, report.penalty))
                }))
                .collect()
        };
        let table = grid([header].into_iter().chain(widths.iter().zip(mse).map(row)));
        return Some(format!("Mean squared error on held-out rows, with a column for each penalty\n{table}"));
    }
    let row = |&(width, evidence): &(f64, f64)| {
        vec![short(width), starred(format!("{evidence:.3}"), width == report.width)]
    };
    (!report.evidence_by_width.is_empty())
        .then(|| format!("Log evidence by width\n{}", grid(report.evidence_by_width.iter().map(row))))
}

/// A setting as it might be typed: no more than four digits, and no zeros to pad it.
fn short(value: f64) -> String {
    format!("{:?}", format!("{value:.3e}").parse().unwrap_or(value)).trim_end_matches(".0").into()
}

fn importance(model: &Model) -> String {
    let mut inputs: Vec<_> = model.summary().inputs.iter().collect();
    inputs.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    let row = |name: String, share: f64| {
        vec![
            name,
            format!("{:5.1}%", 100.0 * share),
            "#".repeat((share.clamp(0.0, 1.0) * IMPORTANCE_BAR).round() as usize),
        ]
    };
    let (shown, rest) = inputs.split_at(inputs.len().min(MOST_INPUTS_SHOWN));
    let rest = (!rest.is_empty())
        .then(|| row(format!("({} more)", rest.len()), rest.iter().map(|i| i.importance).sum()));
    grid(shown.iter().map(|input| row(input.name.clone(), input.importance)).chain(rest))
}
