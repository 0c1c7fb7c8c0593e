//! Seeded tables and shorthands.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use witena::{Column, Method, Model, Rule, Settings, Table};

pub const PROCESSES: [Method; 3] = [Method::Auto, Method::Gp, Method::Committee];
pub const METHODS: [Method; 4] = [Method::Auto, Method::Gp, Method::Committee, Method::Basis];

pub const CLASSICAL_RULES: [Rule; 7] =
    [Rule::Bcm, Rule::BcmPointwise, Rule::Poe, Rule::Gpoe, Rule::Rbcm, Rule::Grbcm, Rule::Nested];

/// Rows of inputs `x0`, `x1`, … and then the target `y`.
#[derive(Debug, Clone)]
pub struct Data(pub Vec<Vec<f64>>);

impl Data {
    /// Inputs uniform on [0, 1], and `truth` plus Gaussian noise of sd `noise`.
    pub fn draw(rows: usize, dims: usize, seed: u64, noise: f64, truth: impl Fn(&[f64]) -> f64) -> Self {
        Self::draw_with(rows, dims, seed, |x, z| truth(x) + noise * z)
    }

    /// The same, with the target made from the inputs and a standard normal.
    pub fn draw_with(rows: usize, dims: usize, seed: u64, target: impl Fn(&[f64], f64) -> f64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let row = |_| {
            let mut row: Vec<f64> = (0..dims).map(|_| rng.random()).collect();
            row.push(target(&row, rng.sample(StandardNormal)));
            row
        };
        Self((0..rows).map(row).collect())
    }

    pub fn map(&self, change: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        Self(self.0.iter().map(|row| change(row)).collect())
    }

    pub fn column(&self, index: usize) -> Vec<f64> {
        self.0.iter().map(|row| row[index]).collect()
    }

    pub fn table(&self) -> Table {
        let dims = self.0[0].len() - 1;
        let names = (0..dims).map(|d| format!("x{d}")).chain(["y".into()]);
        Table::from_columns(names.enumerate().map(|(index, name)| (name, self.column(index)))).unwrap()
    }

    /// The same table with columns renamed or retyped by `change`, which is given each one's position and numbers.
    pub fn table_with(&self, change: impl Fn(usize, Vec<f64>) -> Option<(&'static str, Column)>) -> Table {
        let plain = self.table();
        let column = |(index, name): (usize, &String)| {
            change(index, self.column(index))
                .map_or((name.clone(), Column::numbers(self.column(index))), |(name, column)| {
                    (name.into(), column)
                })
        };
        Table::new(plain.names().iter().enumerate().map(column), Default::default()).unwrap()
    }

    pub fn fit(&self, settings: &Settings) -> Model {
        witena::fit(&self.table(), settings).unwrap()
    }

    pub fn rmse(&self, model: &Model) -> f64 {
        model.score(&self.table()).unwrap().rmse
    }
}

/// A smooth function of two inputs, with an sd of about 0.5.
pub fn waves(x: &[f64]) -> f64 {
    (7.0 * x[0]).sin() * (4.0 * x[1]).cos() + x[0] * x[1]
}

pub fn settings(method: Method) -> Settings {
    with(method, |_| {})
}

pub fn with(method: Method, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::new("y");
    settings.method = method;
    change(&mut settings);
    settings
}

/// Settings that keep `kernel` and `noise_variance` as they are.
pub fn fixed(method: Method, kernel: &str, noise_variance: f64) -> Settings {
    with(method, |settings| {
        settings.kernel = Some(kernel.parse().unwrap());
        settings.noise_variance = Some(noise_variance);
        settings.train = witena::Train::None;
    })
}

pub fn average(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
pub fn assert_all_close(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (got, expected) in got.iter().zip(expected) {
        assert!((got - expected).abs() <= tolerance, "{got} is not {expected}");
    }
}
