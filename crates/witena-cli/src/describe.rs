//! Models and scores, in words.

use witena::{BasisReport, Folds, Grid, Model, PredictSettings, Scores};

use crate::format::{count, grid, number, short};

const IMPORTANCE_BAR: f64 = 24.0;
const MOST_INPUTS_SHOWN: usize = 30;

/// What was chosen, how well it did, and which inputs matter.
pub fn summary(model: &Model) -> String {
    let summary = model.summary();
    let (target, inputs) = (&summary.target, count(summary.inputs.len(), "input"));
    let mut sections = vec![format!("Predicts {target} from {inputs}\n{}", choices(model))];
    sections.extend(columns(model));
    sections.extend(model.basis().and_then(search));
    if let Some(held_out) = &summary.account.held_out {
        let remark = match summary.added_rows {
            0 => format!(" (the sd of {target} is {})", number(summary.target_spread.sd)),
            _ => ", before any were added".into(),
        };
        let scores = scores(held_out, PredictSettings::default().level);
        sections.push(format!("On training rows held out one at a time{remark}\n{scores}"));
    }
    if !summary.inputs.is_empty() {
        sections.push(format!("Which inputs matter\n{}", importance(model)));
    }
    sections.join("\n\n")
}

/// A text for each model, under its target's name if there are several.
pub fn by_target(targets: &[String], texts: impl Iterator<Item = String>) -> String {
    let headed = |(target, text): (&String, String)| {
        if targets.len() == 1 { text } else { format!("{target}\n{text}") }
    };
    targets.iter().zip(texts).map(headed).collect::<Vec<_>>().join("\n\n")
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

/// The name of a way to hold rows out, and a sentence on what `count` such folds were.
pub fn folds(folds: &Folds, count: usize) -> (&'static str, String) {
    let (name, made_of) = match folds {
        Folds::Consecutive { .. } => ("consecutive", "consecutive rows".into()),
        Folds::Groups { column, .. } => ("groups", format!("whole groups of {column}")),
        Folds::Blocks { .. } => ("blocks", "spatial blocks".into()),
        Folds::LeaveOneOut => {
            let note = "Leave-one-out in closed form: the hyperparameters, mean and encoding are kept from all rows, so the scores are a little kind";
            return ("loo", note.into());
        }
        _ => ("random", "random rows".to_owned()),
    };
    (name, format!("{count} folds of {made_of}, with everything relearned for each"))
}

/// How the inputs are read, unless all are plain numbers.
fn columns(model: &Model) -> Option<String> {
    let (plain, others): (Vec<_>, Vec<_>) =
        model.summary().inputs.iter().partition(|input| input.encoding.to_string() == "number");
    let rows = others.iter().map(|input| vec![input.name.clone(), input.encoding.to_string()]);
    let rest = (!plain.is_empty()).then(|| vec![format!("({} more)", plain.len()), "number".into()]);
    (!others.is_empty()).then(|| format!("How the columns are read\n{}", grid(rows.chain(rest))))
}

fn choices(model: &Model) -> String {
    grid(witena_report::choices(model).into_iter().map(|(name, value)| vec![name.into(), value]))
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
