//! The JSON objects that commands print. The Python package hands out the same.

use serde_json::{Value, json};
use witena::{BasisReport, CrossValidation, Evidence, Folds, Form, Input, KernelSpec, Model, Procedure};

/// The one object of a single target, or `{"targets": {name: object}}` for several.
pub fn by_target(targets: &[String], mut objects: impl Iterator<Item = Value>) -> Value {
    if targets.len() == 1 {
        return objects.next().unwrap_or_default();
    }
    json!({"targets": targets.iter().zip(objects).collect::<Value>()})
}

/// What `fit` and `info` print.
pub fn model(model: &Model) -> Value {
    let summary = model.summary();
    let mut object = json!({
        "format_version": model.format_version(),
        "model": summary.method,
        "rows": summary.rows,
        "contains_training_rows": model.contains_training_rows(),
        "added_rows": summary.added_rows,
        "target": summary.target,
        "transform": summary.transform,
        "inputs": summary.inputs.iter().map(|input| &input.name).collect::<Vec<_>>(),
        "columns": summary.inputs.iter().map(|input| (&input.name, column(input))).collect::<Value>(),
        "table_columns": summary.columns,
        "features": summary.features(),
        "noise_variance": model.noise_variance(),
        "log_evidence": summary.account.log_evidence,
        "calibrated": model.is_calibrated(),
        "held_out": summary.account.held_out,
        "importance": summary.inputs.iter().map(|input| (&input.name, input.importance)).collect::<Value>(),
        "seed": summary.seed,
        "notices": summary.notices.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    let particular = summary.procedure.as_ref().map(|procedure| processes(model, procedure));
    if let Some(Value::Object(particular)) =
        particular.or_else(|| model.basis().map(|report| basis(model, report)))
    {
        particular.into_iter().for_each(|(key, value)| object[key] = value);
    }
    object
}

/// What `evidence` prints.
pub fn evidence(model: &Model, evidence: &Evidence, exact: Option<f64>) -> Value {
    let named = |gradient: &Vec<f64>| evidence.names.iter().zip(gradient.iter().copied()).collect::<Value>();
    let mut object = json!({
        "log_evidence": evidence.log_evidence,
        "modules": evidence.modules,
        "log_prior": evidence.log_prior,
        "gradient": named(&evidence.gradient),
    });
    if !model.module_hyperparameters().is_empty() {
        object["module_gradients"] = evidence.module_gradients.iter().map(named).collect();
    }
    exact.inspect(|&exact| object["exact_log_evidence"] = exact.into());
    object
}

/// What `cv` prints.
pub fn cross_validation(found: &CrossValidation, folds: &Folds) -> Value {
    let mut object = json!(found.scores);
    let (method, note) = crate::describe::folds(folds, found.folds.len());
    (object["method"], object["note"]) = (method.into(), note.into());
    (object["relearned"], object["folds"]) = ((*folds != Folds::LeaveOneOut).into(), json!(found.folds));
    object
}

fn column(Input { encoding, .. }: &Input) -> Value {
    let mut object = json!({"kind": encoding.form().name(), "missing": encoding.missing_rows()});
    match encoding.form() {
        Form::Number(warp) => object["warped"] = warp.is_some().into(),
        Form::Time(cycles) => object["cycles"] = json!(cycles),
        Form::Category(categories) => {
            object["levels"] = categories.levels().iter().filter(|level| !level.is_empty()).cloned().collect()
        }
        _ => {}
    }
    object
}

fn processes(model: &Model, procedure: &Procedure) -> Value {
    let (summary, neighbours) = (model.summary(), model.neighbours());
    let own =
        |(kernel, noise): (KernelSpec, f64)| json!({"kernel": kernel.to_string(), "noise_variance": noise});
    json!({
        "kernel": model.kernel().map(|kernel| kernel.to_string()),
        "noise_sd_column": model.noise_sd_column(),
        "mean": summary.mean,
        "trend": summary.trend,
        "train": procedure.train,
        "hyperprior": procedure.hyperprior,
        "modules": model.modules(),
        "partition": procedure.module_column.is_none().then_some(procedure.partition),
        "module_column": procedure.module_column,
        "module_hyperparameters": model.module_hyperparameters().into_iter().map(own).collect::<Value>(),
        "rule": procedure.rule,
        "query_size": procedure.query_size,
        "neighbours": neighbours.map(|count| count.near),
        "global_basis": model.global_basis(),
        "neighbours_in_gaps": neighbours.map(|count| count.far),
    })
}

fn basis(model: &Model, report: &BasisReport) -> Value {
    json!({
        "width": report.width,
        "penalty": report.penalty,
        "noise_sd": report.noise_sd,
        "prior_sd": report.priors.map(|priors| priors.prior_sd),
        "intercept_sd": report.priors.map(|priors| priors.intercept_sd),
        "domain": report.domain,
        "centres": model.centres(),
        "weights": model.weights(),
        "grid": report.grid,
        "evidence_by_width": report.evidence_by_width,
    })
}
