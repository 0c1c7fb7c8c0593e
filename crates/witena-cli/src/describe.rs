//! Models and scores, in words for people and as JSON for programs.

use comfy_table::{Table, presets};
use indicatif::HumanCount;
use serde_json::{Value, json};
use witena::{FORMAT_VERSION, Mean, Method, Model, Neighbours, PredictSettings, Scores};

const IMPORTANCE_BAR: f64 = 24.0;
const MOST_INPUTS_SHOWN: usize = 30;

/// Longer kernels are shown by their form alone; `info` prints them whole.
const LONGEST_KERNEL_SHOWN: usize = 90;

pub fn json(model: &Model) -> Value {
    let summary = model.summary();
    let importance = summary.inputs.iter().map(|input| (input.name.clone(), json!(input.importance)));
    json!({
        "format_version": FORMAT_VERSION,
        "model": summary.method,
        "rows": summary.rows,
        "contains_training_rows": true,
        "target": summary.target,
        "inputs": summary.inputs.iter().map(|input| &input.name).collect::<Vec<_>>(),
        "kernel": model.kernel().to_string(),
        "noise_variance": model.noise_variance(),
        "noise_sd_column": model.noise_sd_column(),
        "mean": summary.mean,
        "trend": summary.trend,
        "modules": summary.account.modules,
        "log_evidence": summary.account.log_evidence,
        "neighbours": model.neighbours().near,
        "neighbours_in_gaps": model.neighbours().far,
        "calibrated": model.is_calibrated(),
        "held_out": summary.account.held_out,
        "importance": Value::Object(importance.collect()),
        "seed": summary.seed,
        "notices": summary.notices.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

/// What was chosen, how well it did, and which inputs matter.
pub fn summary(model: &Model) -> String {
    let summary = model.summary();
    let (target, inputs) = (&summary.target, count(summary.inputs.len(), "input"));
    let mut sections = vec![format!("Predicts {target} from {inputs}\n{}", choices(model))];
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

fn choices(model: &Model) -> String {
    let summary = model.summary();
    let modules = count(summary.account.modules, "module");
    let method = match summary.method {
        Method::Gp => "gp: the exact Gaussian process".into(),
        Method::Committee => format!("committee: Gaussian processes with one kernel, on {modules}"),
        _ => "auto: Gaussian processes, with the kernel chosen from the data".into(),
    };
    let mean: String = match summary.mean {
        Mean::Zero => "zero".into(),
        Mean::Constant => format!("constant, {}", number(summary.trend.level)),
        Mean::Linear => "linear in the inputs".into(),
    };
    let mean =
        mean + if summary.trend.curves.is_some() { ", plus a smooth curve for each input" } else { "" };
    let known =
        model.noise_sd_column().map_or(String::new(), |column| format!(", on top of column {column}"));
    let experts = match model.neighbours() {
        Neighbours { near, .. } if near >= summary.rows => "from all training rows".into(),
        Neighbours { near, far } if near == far => format!("from each query's {near} nearest rows"),
        Neighbours { near, far } => format!("from each query's {near} nearest rows, or {far} in a gap"),
    };
    let intervals =
        if model.is_calibrated() { "calibrated on held-out rows" } else { "the textbook posterior's" };
    let rows = [
        ("model", method),
        ("kernel", kernel(model)),
        ("noise sd", number(model.noise_variance().sqrt()) + &known),
        ("mean", mean),
        ("predictions", experts),
        ("error bars", intervals.into()),
    ];
    let evidence = summary.account.log_evidence.map(|value| ("log evidence", format!("{value:.3}")));
    grid(rows.into_iter().chain(evidence).map(|(name, value)| vec![name.into(), value]))
}

fn kernel(model: &Model) -> String {
    let kernel = model.kernel();
    let rounded = format!("{kernel:.3}");
    if rounded.len() <= LONGEST_KERNEL_SHOWN { rounded } else { format!("{kernel:#}") }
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

fn grid(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((2, 0)));
    table.trim_fmt()
}

/// As in `1,024 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number as u64), if number == 1 { "" } else { "s" })
}

/// Four significant digits.
fn number(value: f64) -> String {
    match value.abs().log10().floor() {
        _ if value == 0.0 => "0".into(),
        magnitude @ -4.0..6.0 => format!("{value:.*}", (3.0 - magnitude).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}
