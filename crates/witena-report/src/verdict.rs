//! What the scores come to, in plain words.

use witena::{Assessment, Marks, Model, Scores, Trial};

use crate::by_importance;
use crate::format::{clipped, count, number, percent};
use crate::tables::Listing;

/// With fewer rows than this, scores are mostly chance.
const FEW_ROWS: usize = 30;

/// Errors within this share of each other are called alike.
const ALIKE: f64 = 0.05;

pub struct Verdict {
    pub headline: String,
    /// Whether there is reason not to rely on the model.
    pub doubtful: bool,
    pub findings: Vec<String>,
    pub scores: Option<Listing>,
    /// Which rows the scores are of.
    pub basis: String,
}

impl Verdict {
    pub fn of(model: &Model, Assessment { trial, marks, .. }: &Assessment) -> Self {
        let Some(marks) = marks else {
            let findings =
                ["The model's file has no held-out rows. Give the report a table to judge it on.".into()];
            let findings = findings.into_iter().chain(drivers(model)).collect();
            return Self {
                headline: "Not judged.".into(),
                doubtful: true,
                findings,
                scores: None,
                basis: String::new(),
            };
        };
        let Marks { scores, linear, target_sd, .. } = marks;
        let explained = if *target_sd > 0.0 { 1.0 - (scores.rmse / target_sd).powi(2) } else { 1.0 };
        let fit = match explained {
            _ if *target_sd == 0.0 => "The target never varies",
            0.9.. => "A close fit",
            0.5.. => "A useful fit",
            0.05.. => "A weak fit",
            _ => "No better than guessing the average",
        };
        let chance = (2.0 * (0.95 * 0.05 / scores.rows as f64).sqrt()).max(0.02);
        let (bars, advice) = match scores.coverage - 0.95 {
            _ if scores.rows < FEW_ROWS => ("on too few rows to be sure", "So few rows say little of that."),
            off if off < -chance => ("but its error bars are too narrow", "Take them as too hopeful."),
            off if off > chance => ("with cautious error bars", "They are wider than they need be."),
            _ => ("with error bars that hold", "They can be taken at their word."),
        };

        let (target, unit) = (clipped(&model.summary().target, 80), &model.summary().target_spelling.unit);
        let error = format!("{} {}", number(scores.rmse), clipped(unit, 12));
        let share = if explained > 0.0 { percent(explained) } else { "none".into() };
        let mut findings = vec![format!(
            "Predictions of {target} are typically off by {}, which explains {share} of how it varies.",
            error.trim_end()
        )];
        findings.extend(linear.iter().filter(|_| *target_sd > 0.0).map(|linear| {
            match linear.rmse / scores.rmse {
                ratio if ratio > 1e3 => "A linear model's errors are over a thousand times as large.".into(),
                ratio if ratio >= 1.5 => format!("A linear model's errors are {ratio:.1} times as large."),
                ratio if ratio > 1.0 + ALIKE => {
                    format!("A linear model's errors are {:.0}% larger.", 100.0 * (ratio - 1.0))
                }
                ratio if ratio < 1.0 - ALIKE => format!(
                    "A linear model does better: its errors are {:.0}% smaller.",
                    100.0 * (1.0 - ratio)
                ),
                _ => "A linear model is about as accurate.".to_owned(),
            }
        }));
        findings.push(format!(
            "The 95% intervals held {:.1}% of the true values. {advice}",
            100.0 * scores.coverage
        ));
        findings.extend(drivers(model).filter(|_| explained >= 0.05));

        let row = |name: &str, scores: &Scores| {
            let numbers = [scores.rmse, scores.mae, scores.nll, scores.crps].map(number);
            [name.to_owned()]
                .into_iter()
                .chain(numbers)
                .chain([format!("{:.1}%", 100.0 * scores.coverage)])
                .collect()
        };
        let headings = [
            ("Held-out scores", false),
            ("Typical error (RMSE)", true),
            ("Mean error (MAE)", true),
            ("NLL", true),
            ("CRPS", true),
            ("95% intervals held", true),
        ];
        let rows = [row("This model", scores)]
            .into_iter()
            .chain(linear.iter().map(|linear| row("Linear baseline", linear)));
        let judged = count(scores.rows, "row");
        let basis = match trial {
            Trial::Table => format!(
                "Scores are on {judged} of a table given for this report, and are fair only if the model was not fitted to them."
            ),
            Trial::Together => format!(
                "Scores are on {judged} of the training table, left out together. The model's settings had seen them, so new rows may fare a little worse."
            ),
            _ => format!(
                "Scores are on {judged} of the training table, each left out of its own prediction. The model's settings had seen them, so new rows may fare a little worse, and rows from new places or times a good deal worse."
            ),
        };
        Self {
            headline: format!("{fit}, {bars}."),
            doubtful: explained < 0.5 || scores.rows < FEW_ROWS || scores.coverage < 0.95 - chance,
            findings,
            scores: Some(Listing::new(&headings, rows)),
            basis: basis + " NLL and CRPS judge the error bars too; lower is better.",
        }
    }
}

/// The inputs that together do most of the work.
fn drivers(model: &Model) -> Option<String> {
    let (inputs, mut total, mut names) = (&model.summary().inputs, 0.0, Vec::new());
    for input in by_importance(model).into_iter().map(|d| &inputs[d]).take(3) {
        if total < 0.8 && input.importance > 0.0 {
            total += input.importance;
            names.push(format!("{} ({})", clipped(&input.name, 40), percent(input.importance)));
        }
    }
    let last = names.pop().filter(|_| inputs.len() > 1)?;
    Some(if names.is_empty() {
        format!("The input that matters most is {last}.")
    } else {
        format!("The inputs that matter most are {} and {last}.", names.join(", "))
    })
}
