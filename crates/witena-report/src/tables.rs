//! The page's tables: the worst-fitted rows, the columns, and what was chosen.

use witena::{Assessment, Case, Form, Input, Model, Trial};

use crate::axis::clock;
use crate::effects::View;
use crate::format::{clipped, count, importance, number, short, to_within};
use crate::{Section, by_importance, choices};

const WORST_ROWS: usize = 10;
const INPUTS_BESIDE: usize = 4;
const MOST_COLUMNS: usize = 100;
const MOST_NOTICES: usize = 30;

pub struct Listing {
    /// Each column's heading, and whether it holds numbers. With no headings, the first cell of a row names the second.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<String>>,
}

impl Listing {
    pub fn new(columns: &[(&str, bool)], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            columns: columns.iter().map(|&(name, numeric)| (name.into(), numeric)).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub fn class(&self, column: &usize) -> &'static str {
        if self.columns.get(*column).is_some_and(|column| column.1) { "number" } else { "text" }
    }
}

/// A raw number as the cell that it came from.
fn cell(input: &Input, raw: f64) -> String {
    match input.encoding.form() {
        _ if raw.is_nan() => "(missing)".into(),
        Form::Category(categories) => {
            categories.levels().get(raw as usize).map_or(String::new(), |level| clipped(level, 24))
        }
        Form::Time(_) => clock(raw).map_or(String::new(), |time| {
            time.strftime("%F %T").to_string().trim_end_matches(" 00:00:00").into()
        }),
        _ if raw.to_string().len() <= 7 || raw.fract() == 0.0 && raw.abs() < 1e15 => raw.to_string(),
        _ => to_within(raw, 1e-3 * input.spread.sd.min(raw.abs())),
    }
}

pub fn worst_rows(model: &Model, Assessment { cases, trial, marks, .. }: &Assessment) -> Option<Section> {
    let (inputs, resolution) =
        (&model.summary().inputs, 0.1 * marks.as_ref().filter(|_| !cases.is_empty())?.scores.mae);
    let (mut worst, mut beside): (Vec<&Case>, _) = (cases.iter().collect(), by_importance(model));
    worst.sort_by(|a, b| b.z.abs().total_cmp(&a.z.abs()).then(a.row.cmp(&b.row)));
    beside.truncate(INPUTS_BESIDE);
    let row = |case: &&Case| {
        let value = |value: f64| {
            to_within(
                value,
                resolution.min(0.1 * (case.interval.1 - case.interval.0)).max(1e-6 * value.abs()),
            )
        };
        let interval = format!("{} to {}", value(case.interval.0), value(case.interval.1));
        let off = if case.z.abs() < 1e4 { format!("{:+.1}", case.z) } else { short(case.z) };
        let own = [case.row.to_string(), value(case.target), value(case.mean), interval, off];
        own.into_iter().chain(beside.iter().map(|&d| cell(&inputs[d], case.inputs[d]))).collect()
    };
    let mut listing = Listing::new(
        &["Row", "True", "Predicted", "95% interval", "Sds off"].map(|name| (name, true)),
        worst.iter().take(WORST_ROWS).map(row),
    );
    listing.columns.extend(
        beside.iter().map(|&d| {
            (clipped(&inputs[d].name, 20), !matches!(inputs[d].encoding.form(), Form::Category(_)))
        }),
    );
    let among = if *trial == Trial::Table || cases.len() == model.summary().rows {
        String::new()
    } else {
        format!(" of the {} that were sampled", count(cases.len(), "row"))
    };
    let text = format!(
        "Those{among} that lie furthest from their predictions, for the size of their error bars. Check them for slips in the data. Rows count from 1 below the header."
    );
    Some(Section { listings: vec![listing], ..Section::new("The worst-fitted rows", text, Vec::new()) })
}

pub fn columns(view: &View) -> Section {
    let (summary, order) = (view.model.summary(), by_importance(view.model));
    let row = |&d: &usize| {
        let (input, [low, typical, high]) =
            (&summary.inputs[d], view.ranges[d].map(|raw| cell(&summary.inputs[d], raw)));
        let range = if matches!(input.encoding.form(), Form::Category(_)) {
            String::new()
        } else {
            format!("{low} to {high}")
        };
        vec![
            clipped(&input.name, 40),
            clipped(&input.encoding.to_string(), 120),
            range,
            typical,
            importance(input.importance),
        ]
    };
    let headings = [
        ("Input", false),
        ("Read as", false),
        ("Usual range", true),
        ("Typical", true),
        ("Importance", true),
    ];
    let spread = summary.target_spread;
    let mut text = vec![format!(
        "The target, {}, averages {} with an sd of {}.",
        clipped(&summary.target, 80),
        to_within(spread.mean, 1e-3 * spread.scale()),
        number(spread.sd)
    )];
    text.extend(
        (order.len() > MOST_COLUMNS)
            .then(|| format!("These are the {MOST_COLUMNS} inputs that matter most, of {}.", order.len())),
    );
    text.extend(
        summary
            .notices
            .iter()
            .take(MOST_NOTICES)
            .map(|notice| format!("Notice: {}.", quoted(&clipped(&notice.to_string(), 300)))),
    );
    text.extend(
        (summary.notices.len() > MOST_NOTICES)
            .then(|| format!("There are {} more notices.", summary.notices.len() - MOST_NOTICES)),
    );
    let listings = (!order.is_empty())
        .then(|| Listing::new(&headings, order.iter().take(MOST_COLUMNS).map(row)))
        .into_iter()
        .collect();
    Section { heading: "How the columns were read", text, listings, ..Section::default() }
}

/// `text` with its backticks as quotation marks.
fn quoted(text: &str) -> String {
    text.split('`')
        .zip(["", "“"].into_iter().chain(["”", "“"].into_iter().cycle()))
        .flat_map(|(piece, mark)| [mark, piece])
        .collect()
}

pub fn model(model: &Model) -> Section {
    let lines = choices(model).into_iter().map(|(name, value)| vec![name.into(), clipped(&value, 300)]);
    Section { heading: "The model", listings: vec![Listing::new(&[], lines)], ..Section::default() }
}
