//! Reading the files in `reference/`, whose README gives their layout.

use serde_json::Value;
use witena::Table;
use witena_core::Rows;
use witena_core::expert::Process;
use witena_core::kernel::KernelSpec;

pub fn load(name: &str) -> Value {
    let path = format!("{}/../../reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// A number, or the numbers of nested lists, in order.
pub fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![number(value)], |items| items.iter().flat_map(numbers).collect())
}

pub fn points(value: &Value) -> Vec<Vec<f64>> {
    list(value).iter().map(numbers).collect()
}

pub fn slices(points: &[Vec<f64>]) -> Vec<&[f64]> {
    points.iter().map(Vec::as_slice).collect()
}

pub fn positions(value: &Value) -> Vec<u32> {
    numbers(value).into_iter().map(|position| position as u32).collect()
}

/// The rows made of `data`'s `x` and `y`.
pub fn rows(data: &Value, known_noise: Option<Vec<f64>>) -> Rows {
    let (x, y) = (points(&data["x"]), numbers(&data["y"]));
    let row = |i: usize| x[i].iter().copied().chain([y[i]]).chain(known_noise.as_ref().map(|noise| noise[i]));
    Rows::new(x[0].len(), known_noise.is_some(), (0..y.len()).flat_map(row).collect())
}

/// A table of the inputs `x` and, after them, the `others`.
pub fn table(x: &Value, others: &[(&str, Vec<f64>)]) -> Table {
    let x = points(x);
    let inputs = (0..x[0].len()).map(|d| (format!("x{d}"), x.iter().map(|point| point[d]).collect()));
    Table::from_columns(inputs.chain(others.iter().map(|(name, values)| (name.to_string(), values.clone()))))
        .unwrap()
}

pub fn process(expression: &str, dims: usize, noise_variance: f64) -> Process {
    let names: Vec<_> = (0..dims).map(|d| format!("x{d}")).collect();
    Process { kernel: expression.parse::<KernelSpec>().unwrap().bind(&names).unwrap(), noise_variance }
}

pub fn squares(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().map(|value| value * value)
}

/// Compares `got` with a result's `value`, within the result's own `tolerance`.
#[track_caller]
pub fn check(what: &str, got: impl IntoIterator<Item = f64>, result: &Value) {
    let (got, expected): (Vec<f64>, _) = (got.into_iter().collect(), numbers(&result["value"]));
    assert_eq!(got.len(), expected.len(), "{what}");
    for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!(
            (got - expected).abs() <= number(&result["tolerance"]),
            "{what}[{i}]: {got} is not {expected}"
        );
    }
}
