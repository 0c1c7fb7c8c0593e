//! Seeded problems, and the textbook formulas written the slow way.

use std::f64::consts::PI;

use faer::Mat;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use witena_core::Rows;
use witena_core::expert::Process;
use witena_core::kernel::{Family, Kernel, KernelSpec, LeafSpec, LengthScale};

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

pub fn names(dims: usize) -> Vec<String> {
    (0..dims).map(|d| format!("x{d}")).collect()
}

/// A smooth function of inputs in [−2, 2], with a little noise.
pub fn rows(count: usize, dims: usize, seed: u64) -> Rows {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let row = |_| {
        let mut row: Vec<f64> = (0..dims).map(|_| rng.random_range(-2.0..2.0)).collect();
        row.push(row.iter().map(|x| (1.5 * x).sin()).sum::<f64>() + rng.random_range(-0.2..0.2));
        row
    };
    Rows::new(dims, false, (0..count).flat_map(row).collect())
}

pub fn inputs(rows: &Rows) -> Vec<&[f64]> {
    (0..rows.len()).map(|i| rows.inputs(i)).collect()
}

pub fn process(expression: &str, dims: usize, noise_variance: f64) -> Process {
    Process { kernel: expression.parse::<KernelSpec>().unwrap().bind(&names(dims)).unwrap(), noise_variance }
}

#[track_caller]
pub fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() <= tolerance * expected.abs().max(1.0), "{got} is not {expected}");
}

/// The number of inputs that an [`Expression`] reads.
pub const DIMS: usize = 3;

/// A kernel that the tests evaluate without the library.
#[derive(Debug, Clone)]
pub enum Expression {
    Leaf { family: Family, columns: Vec<usize>, variance: f64, scales: Vec<f64>, shape: f64 },
    Sum(Box<[Expression; 2]>),
    Product(Box<[Expression; 2]>),
}

/// Sums and products of every family, on some or all of the inputs, with shared or separate length-scales.
pub fn expression() -> impl Strategy<Value = Expression> {
    let parts = (
        prop::sample::select(&Family::ALL),
        prop::sample::subsequence((0..DIMS).collect::<Vec<_>>(), 1..=DIMS).prop_shuffle(),
        0.3..2.0,
        prop::collection::vec(0.6..3.0, DIMS),
        any::<bool>(),
        0.7..3.0,
    );
    let leaf = parts.prop_map(|(family, columns, variance, mut scales, shared, shape)| {
        scales.truncate(if shared { 1 } else { columns.len() });
        Expression::Leaf { family, columns, variance, scales, shape }
    });
    leaf.prop_recursive(2, 4, 2, |part| {
        (part.clone(), part, any::<bool>()).prop_map(|(a, b, add)| {
            if add { Expression::Sum([a, b].into()) } else { Expression::Product([a, b].into()) }
        })
    })
}

impl Expression {
    pub fn spec(&self) -> KernelSpec {
        match self {
            Self::Sum(parts) => parts[0].spec() + parts[1].spec(),
            Self::Product(parts) => parts[0].spec() * parts[1].spec(),
            Self::Leaf { family, columns, variance, scales, shape } => KernelSpec::from(LeafSpec {
                family: *family,
                on: (*family != Family::Constant).then(|| columns.iter().map(|c| format!("x{c}")).collect()),
                variance: Some(*variance),
                length_scale: family.has_length_scale().then(|| match scales[..] {
                    [shared] => LengthScale::Shared(shared),
                    _ => LengthScale::PerInput(scales.clone()),
                }),
                shape: family.shape_name().map(|_| *shape),
            }),
        }
    }

    pub fn kernel(&self) -> Kernel {
        self.spec().bind(&names(DIMS)).unwrap()
    }

    pub fn at(&self, a: &[f64], b: &[f64]) -> f64 {
        let (family, columns, variance, scales, shape) = match self {
            Self::Sum(parts) => return parts[0].at(a, b) + parts[1].at(a, b),
            Self::Product(parts) => return parts[0].at(a, b) * parts[1].at(a, b),
            Self::Leaf { family, columns, variance, scales, shape } => {
                (family, columns, variance, scales, shape)
            }
        };
        let differences =
            || columns.iter().zip(scales.iter().cycle()).map(|(&c, scale)| (a[c] - b[c], scale));
        let r = differences().map(|(difference, scale)| (difference / scale).powi(2)).sum::<f64>().sqrt();
        let (u3, u5) = (3f64.sqrt() * r, 5f64.sqrt() * r);
        let correlation = match family {
            Family::Se => (-0.5 * r * r).exp(),
            Family::Matern12 => (-r).exp(),
            Family::Matern32 => (1.0 + u3) * (-u3).exp(),
            Family::Matern52 => (1.0 + u5 + u5 * u5 / 3.0) * (-u5).exp(),
            Family::Rq => (1.0 + r * r / (2.0 * shape)).powf(-shape),
            Family::Periodic => differences()
                .map(|(d, scale)| (-2.0 * ((PI * d / shape).sin() / scale).powi(2)).exp())
                .product(),
            Family::Linear => shape * shape + columns.iter().map(|&c| a[c] * b[c]).sum::<f64>(),
            Family::Constant => 1.0,
        };
        variance * correlation
    }

    pub fn matrix(&self, a: &[&[f64]], b: &[&[f64]]) -> Mat<f64> {
        Mat::from_fn(a.len(), b.len(), |i, j| self.at(a[i], b[j]))
    }
}

/// The log density of `rows`' targets under a zero-mean Gaussian.
pub fn log_density(covariance: &Mat<f64>, rows: &Rows) -> f64 {
    use faer::linalg::solvers::Solve;
    let (factor, y) = (covariance.llt(faer::Side::Lower).unwrap(), targets(rows));
    let half_log_determinant: f64 = (0..rows.len()).map(|i| factor.L()[(i, i)].ln()).sum();
    -0.5 * (y.transpose() * factor.solve(&y) + rows.len() as f64 * (2.0 * PI).ln()) - half_log_determinant
}

pub fn targets(rows: &Rows) -> faer::Col<f64> {
    faer::Col::from_fn(rows.len(), |i| rows.target(i))
}
