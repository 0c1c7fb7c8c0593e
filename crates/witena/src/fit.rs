use witena_core::committee::{self, DEFAULT_MODULE_SIZE, Fitted};
use witena_core::{Rows, auto, importance};

use crate::model::KnownNoise;
use crate::{
    Error, Family, Input, Method, Model, Monitor, Notice, Result, Settings, Silent, Spread, Summary, Table,
    Trend,
};
use crate::{columns, memory};

/// Rows are numbered in 32 bits.
const MOST_ROWS: usize = u32::MAX as usize;

/// Fits a model to `table`.
pub fn fit(table: &Table, settings: &Settings) -> Result<Model> {
    fit_with(table, settings, &Silent)
}

/// [`fit`], with a monitor that sees progress and can cancel.
pub fn fit_with(table: &Table, settings: &Settings, monitor: &dyn Monitor) -> Result<Model> {
    settings.validate()?;
    let (names, mut notices) = columns::choose_inputs(table, settings)?;
    let method = settings.effective_method();
    check_size(table, settings, method)?;

    let mut rows = columns::training_rows(table, &names, settings)?;
    if method == Method::Auto && !settings.keep_outliers {
        notices.extend(set_outliers_aside(&mut rows));
    }
    let (target_spread, mut trend) = (rows.target_spread(), Trend::fit(settings.mean, &rows));
    rows.map_targets(|inputs, target| target - trend.at(inputs));
    let Fitted { committee, account, jittered } =
        train(&mut rows, &mut trend, &names, settings, method, monitor)?;
    notices.extend(jittered.then_some(Notice::Jitter));

    let shares = importance::shares(committee.process(), &trend, &rows, settings.seed, monitor)?;
    let inputs = names.into_iter().zip(rows.input_spreads()).zip(shares);
    let known_noise = settings.noise_sd_column.clone().map(|column| {
        let mean_variance = Spread::of((0..rows.len()).map(|i| rows.known_noise(i))).mean;
        KnownNoise { column, mean_variance }
    });
    let summary = Summary {
        method,
        rows: rows.len(),
        target: settings.target.clone(),
        target_spread,
        inputs: inputs.map(|((name, spread), importance)| Input { name, spread, importance }).collect(),
        mean: settings.mean,
        trend,
        account,
        seed: settings.seed,
        notices,
    };
    Ok(Model { summary, known_noise, committee })
}

fn set_outliers_aside(rows: &mut Rows) -> Option<Notice> {
    let outliers = Some(auto::outliers::find(rows)).filter(|found| !found.is_empty())?;
    let mut kept = rows.positions();
    kept.retain(|row| outliers.binary_search(row).is_err());
    *rows = rows.select(&kept);
    Some(Notice::Outliers(outliers.into_iter().map(|row| u64::from(row) + 1).collect()))
}

fn check_size(table: &Table, settings: &Settings, method: Method) -> Result<()> {
    let (rows, source) = (table.rows(), table.source());
    let least = if settings.train == crate::Train::None { 1 } else { 2 };
    if !(least..=MOST_ROWS).contains(&rows) {
        let (found, plural) =
            (if rows == 0 { "no".into() } else { rows.to_string() }, if rows == 1 { "" } else { "s" });
        let needed = if rows < least { format!("at least {least}") } else { format!("at most {MOST_ROWS}") };
        return Err(Error::Data(format!(
            "{source}: the table has {found} row{plural}, and this model needs {needed}"
        )));
    }
    if method == Method::Gp {
        let advice = "the default model and the committee take any number of rows";
        return memory::check(rows, 1, &format!("{source}: the exact process"), advice);
    }
    let module_size = settings.module_size.unwrap_or(DEFAULT_MODULE_SIZE);
    memory::check_experts(module_size, rows, &format!("{source}: a module"), "choose a smaller module size")?;
    // Calibration keeps an inverse beside the factor.
    let neighbours = settings.neighbours.unwrap_or(0).min(rows);
    memory::check(
        neighbours,
        rayon::current_num_threads().max(2),
        &format!("{source}: a local expert"),
        "choose fewer neighbours",
    )
}

fn train(
    rows: &mut Rows,
    trend: &mut Trend,
    names: &[String],
    settings: &Settings,
    method: Method,
    monitor: &dyn Monitor,
) -> Result<Fitted> {
    let Settings { module_size, neighbours, seed, .. } = *settings;
    if method == Method::Auto {
        return Ok(auto::fit(rows, trend, &auto::Plan { module_size, neighbours, seed }, monitor)?);
    }
    let kernel = settings.kernel.clone().unwrap_or_else(|| Family::Matern52.into());
    let mut plan = committee::Plan::new(&kernel, settings.noise_variance, rows, names)?;
    plan.module_size = (method == Method::Committee).then_some(module_size.unwrap_or(DEFAULT_MODULE_SIZE));
    (plan.train, plan.neighbours, plan.seed) = (settings.train, neighbours, seed);
    Ok(committee::fit(rows, &plan, monitor)?)
}
