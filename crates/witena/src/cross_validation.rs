//! Scores on rows that a fit did not see.

use witena_core::committee::partition::Module;
use witena_core::features::Sphere;
use witena_core::{Rows, folds};

use crate::encoding::places;
use crate::encoding::queries::Queries;
use crate::encoding::training::Training;
use crate::fit::Job;
use crate::sample::GAP;
use crate::settings::{check_count, named_twice, refuse};
use crate::{
    Error, Model, Monitor, Notice, PredictSettings, Predictions, Result, Rule, ScoreSheet, Scores, Settings,
    Stage, Table,
};

const DEFAULT_FOLDS: usize = 5;
const BLOCKS_PER_FOLD: usize = 4;

/// Which rows are held out together. `count` is the number of folds: if `None`, 5, or fewer if there is not enough to deal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Folds {
    /// Rows dealt at random. Exact copies of a row stay with it.
    Random { count: Option<usize> },
    /// Runs of consecutive rows.
    Consecutive { count: Option<usize> },
    /// Rows that share a value of `column` stay together. It is not an input, unless the settings name it as one.
    Groups { count: Option<usize>, column: String },
    /// Compact `blocks` of the space of `columns`, dealt at random: by default 4 for each fold. With no columns named, the
    /// space is that of a latitude and a longitude, or else of all numbers and dates with no gaps.
    Blocks { count: Option<usize>, columns: Vec<String>, blocks: Option<usize> },
    /// Each row in turn, in closed form. The hyperparameters, the mean function and the encoding are those of all rows.
    LeaveOneOut,
}

/// What a cross-validation found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossValidation {
    /// The scores of all held-out rows together.
    pub scores: Scores,
    /// Those of each fold; none for [`Folds::LeaveOneOut`].
    pub folds: Vec<Scores>,
    /// What was done on the user's behalf.
    pub notices: Vec<Notice>,
}

impl Folds {
    /// Whichever way is asked for. Fails if several are.
    pub fn one_of(
        count: Option<usize>,
        in_order: bool,
        group: Option<String>,
        blocks: (Option<Vec<String>>, Option<usize>),
        leave_one_out: bool,
    ) -> Result<Self> {
        let asked = [
            in_order.then_some(Self::Consecutive { count }),
            group.map(|column| Self::Groups { count, column }),
            (blocks != (None, None)).then(|| Self::Blocks {
                count,
                columns: blocks.0.unwrap_or_default(),
                blocks: blocks.1,
            }),
            leave_one_out.then_some(Self::LeaveOneOut),
        ];
        match &asked.into_iter().flatten().collect::<Vec<_>>()[..] {
            [] => Ok(Self::Random { count }),
            [_] if leave_one_out && count.is_some() => refuse("leave-one-out takes no number of folds".into()),
[only] => Ok(only.clone()),
            _ => refuse("folds in order, groups, blocks and leave-one-out are different ways to hold rows out; choose one".into()),
        }
    }

    /// The table's rows in each fold.
    fn deal(&self, training: &Training, seed: u64) -> Result<Vec<Module>> {
        let (Self::Random { count }
        | Self::Consecutive { count }
        | Self::Groups { count, .. }
        | Self::Blocks { count, .. }) = self
        else {
            return Ok(Vec::new());
        };
        let (wanted, source) = (count.unwrap_or(DEFAULT_FOLDS), training.table.source());
        if wanted < 2 {
            return refuse("there must be at least 2 folds, or nothing is left to fit".into());
        }
        let most = wanted.min(training.rows().max(1));
        let all = || {
            side_by_side(
                &training
                    .columns
                    .iter()
                    .chain([&training.target.values])
                    .map(|column| &column[..])
                    .collect::<Vec<_>>(),
            )
        };
        let (mut folds, units) = match self {
            Self::Groups { column, .. } => (folds::of_groups(training.groups(column)?, most, seed), "groups"),
            Self::Blocks { columns, blocks, .. } => {
                check_count("number of blocks", *blocks)?;
                let (space, metric) = space(training, columns)?;
                (
                    folds::of_blocks(&space, &metric, blocks.unwrap_or(BLOCKS_PER_FOLD * most), most, seed),
                    "blocks",
                )
            }
            Self::Consecutive { .. } => (folds::consecutive(&all(), most), "rows"),
            _ => (folds::random(&all(), most, seed), "different rows"),
        };
        folds.retain(|fold| !fold.is_empty());
        if folds.len() < count.unwrap_or(2) {
            return Err(Error::Data(format!(
                "{source}: there are more folds ({wanted}) than {units} ({})",
                folds.len()
            )));
        }
        folds.iter_mut().flatten().for_each(|row| *row = training.row_in_table(*row));
        Ok(folds)
    }
}

/// Rows of some `columns`, of which the last is the target.
fn side_by_side(columns: &[&[f64]]) -> Rows {
    let row = |i: usize| columns.iter().map(move |column| if column[i].is_nan() { GAP } else { column[i] });
    Rows::new(columns.len() - 1, false, (0..columns[0].len()).flat_map(row).collect())
}

/// The rows as places, and the weight of each coordinate in a distance.
fn space(training: &Training, named: &[String]) -> Result<(Rows, Vec<f64>)> {
    let whole = training
        .inputs
        .iter()
        .zip(&training.columns)
        .filter(|(_, column)| !column.iter().any(|x| x.is_nan()));
    let numeric = whole.map(|(input, _)| input).filter(|input| input.encoding.form().categories().is_none());
    let names: Vec<&str> = if named.is_empty() {
        numeric.map(|input| input.name.as_str()).collect()
    } else {
        named.iter().map(String::as_str).collect()
    };
    if names.is_empty() {
        return refuse("blocks need a column of numbers or dates that has no gaps".into());
    }
    if let Some((north, east)) = places(&names).next().filter(|_| named.is_empty() || named.len() == 2) {
        let (latitudes, longitudes) =
            (training.coordinates(names[north])?, training.coordinates(names[east])?);
        let places = latitudes.iter().copied().zip(longitudes.iter().copied());
        if latitudes.iter().all(|latitude| latitude.abs() <= 90.0) {
            let sphere = Sphere::around(places.clone());
            let values = places
                .flat_map(|(latitude, longitude)| sphere.point(latitude, longitude).into_iter().chain([0.0]));
            return Ok((Rows::new(3, false, values.collect()), vec![1.0; 3]));
        }
    }
    let columns: Vec<_> = names.iter().map(|name| training.coordinates(name)).collect::<Result<_>>()?;
    let rows = side_by_side(
        &columns.iter().chain([&training.target.values]).map(|column| &column[..]).collect::<Vec<_>>(),
    );
    let metric = rows.input_spreads().iter().map(|spread| 1.0 / spread.scale()).collect();
    Ok((rows, metric))
}

/// Scores the model that `settings` describe on each of the `folds` of `table` in turn, with intervals of this `level`.
/// Except under [`Folds::LeaveOneOut`], everything is learned again without the fold's rows.
pub fn cross_validate(
    table: &Table,
    settings: &Settings,
    folds: &Folds,
    level: f64,
    monitor: &dyn Monitor,
) -> Result<CrossValidation> {
    let (mut settings, predict) = (settings.clone(), PredictSettings::at_level(level));
    settings.validate().and(predict.validate())?;
    if let Folds::Groups { column, .. } = folds {
        if table.position(column)? == table.position(&settings.target)? {
            return named_twice(column);
        }
        settings.ignore.extend(settings.inputs.is_none().then(|| column.clone()));
    }
    if *folds == Folds::LeaveOneOut {
        return leave_one_out(table, &settings, &predict, monitor);
    }
    let training = Training::read(table, &settings, &[], &[])?;
    let (folds, mut notices) = (folds.deal(&training, settings.seed)?, training.notices);
    let (mut all, mut each) = (ScoreSheet::default(), Vec::new());
    for (number, fold) in folds.iter().enumerate() {
        let monitor = &Part { monitor, number, count: folds.len() };
        let model = Job { held_out: fold, sampled_rows: 0, ..Job::new(table, &settings, monitor) }.run()?;
        let (targets, predictions) = predict_rows(&model, table, fold, &predict, monitor)?;
        let mut own = ScoreSheet::default();
        [&mut all, &mut own].into_iter().for_each(|sheet| sheet.add(&targets, &predictions));
        each.push(own.scores(table.source())?);
        for notice in predictions.notices {
            notices.extend((!notices.iter().any(|earlier| notice.repeats(earlier))).then_some(notice));
        }
    }
    Ok(CrossValidation { scores: all.scores(table.source())?, folds: each, notices })
}

fn leave_one_out(
    table: &Table,
    settings: &Settings,
    predict: &PredictSettings,
    monitor: &dyn Monitor,
) -> Result<CrossValidation> {
    if settings.effective_rule() != Rule::Local {
        let rule = settings.effective_rule().name();
        return refuse(format!("leave-one-out has no closed form here for the rule `{rule}`; use folds"));
    }
    let model = Job { sampled_rows: usize::MAX, ..Job::new(table, settings, monitor) }.run()?;
    let ((_, residuals), width) = (model.left_out(usize::MAX, monitor)?, model.interval_width(predict)?);
    let (mut sheet, mut targets, mut predictions) =
        (ScoreSheet::default(), Vec::new(), Predictions::default());
    for (witness, residual) in model.sample.witnesses.iter().zip(&residuals) {
        targets.push(settings.transform.undo(witness.target));
        predictions.push(model.outcome_of(witness, residual, width));
    }
    sheet.add(&targets, &predictions);
    // The fit never saw its outliers, and to drop them from the scores would flatter it.
    for notice in &model.summary.notices {
        if let Notice::Outliers(rows) = notice {
            let rows: Vec<u32> = rows.iter().map(|&row| row as u32 - 1).collect();
            let (targets, predictions) = predict_rows(&model, table, &rows, predict, monitor)?;
            sheet.add(&targets, &predictions);
        }
    }
    Ok(CrossValidation {
        scores: sheet.scores(table.source())?,
        folds: Vec::new(),
        notices: model.summary.notices,
    })
}

/// The targets of some `rows` of `table`, and their predictions.
fn predict_rows(
    model: &Model,
    table: &Table,
    rows: &[u32],
    settings: &PredictSettings,
    monitor: &dyn Monitor,
) -> Result<(Vec<f64>, Predictions)> {
    let (queries, targets) = (Queries::read(model, table)?.only(rows), model.targets(table)?);
    let predictions = model.outcomes(&queries, &model.beliefs(&queries, settings, monitor)?, settings)?;
    Ok((rows.iter().map(|&row| targets[row as usize]).collect(), predictions))
}

/// Shows one fit of several as a part of their whole.
struct Part<'a> {
    monitor: &'a dyn Monitor,
    number: usize,
    count: usize,
}

impl Monitor for Part<'_> {
    fn progress(&self, stage: Stage, done: usize, total: usize) {
        let within = (100.0 * stage.on_bar(done, total).1) as usize;
        self.monitor.progress(Stage::Validating, 100 * self.number + within, 100 * self.count);
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }
}
