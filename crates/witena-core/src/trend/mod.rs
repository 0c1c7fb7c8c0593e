//! The mean function: fitted first, subtracted from the targets, and added back to predictions.

mod curves;

use std::borrow::Cow;

use faer::{Col, Mat};
use serde::{Deserialize, Serialize};

pub use curves::Curves;

use crate::Rows;
use crate::features::Axes;
use crate::numerics::dense::eigen;

/// The form of the mean function.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Mean {
    /// Zero everywhere
    Zero,
    /// The training average
    #[default]
    Constant,
    /// The least-squares plane through the training rows
    Linear,
}

/// A fitted mean function: level + Σ slope · (x − centre), plus any curves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    /// The value at `centres`.
    pub level: f64,
    /// The inputs' averages; empty unless the mean is linear.
    pub centres: Vec<f64>,
    /// A slope per input; empty unless the mean is linear.
    pub slopes: Vec<f64>,
    /// A curve per input, which the default model adds where held-out rows gain by it.
    pub curves: Option<Curves>,
    /// New axes, which the default model adds where held-out rows gain by them. Its processes, and the methods here, then
    /// take points on those; the fields above stay with the inputs themselves.
    #[serde(default)]
    pub axes: Option<Axes>,
}

impl Trend {
    /// Fits the mean function to `rows`.
    pub fn fit(mean: Mean, rows: &Rows) -> Self {
        let flat = |level| Self { level, centres: Vec::new(), slopes: Vec::new(), curves: None, axes: None };
        match mean {
            Mean::Zero => flat(0.0),
            Mean::Constant => flat(rows.target_spread().mean),
            Mean::Linear => Self::plane(rows),
        }
    }

    /// Takes any curves out of `rows`, and moves them onto any axes.
    pub(crate) fn prepare(&self, rows: &mut Rows) {
        self.curves.iter().for_each(|curves| curves.take_out(rows));
        self.axes.iter().for_each(|axes| axes.apply_to(rows));
    }

    /// The inputs at `point`, if the mean function depends on them.
    fn inputs_at<'a>(&self, point: &'a [f64]) -> Cow<'a, [f64]> {
        let axes = self.axes.as_ref().filter(|_| self.curves.is_some() || !self.slopes.is_empty());
        axes.map_or(point.into(), |axes| axes.undo(point).into())
    }

    /// The variance of any curves at `point`.
    pub fn variance_at(&self, point: &[f64]) -> f64 {
        self.curves.as_ref().map_or(0.0, |curves| curves.variance_at(&self.inputs_at(point)))
    }

    /// The mean function at `point`.
    pub fn at(&self, point: &[f64]) -> f64 {
        let inputs = self.inputs_at(point);
        let terms = self.slopes.iter().zip(&self.centres).zip(&*inputs);
        let curves = self.curves.as_ref().map_or(0.0, |curves| curves.at(&inputs));
        self.level + curves + terms.map(|((slope, centre), x)| slope * (x - centre)).sum::<f64>()
    }

    /// The derivatives of the mean function and of that variance in each input, and not along any axes.
    pub fn slopes_at(&self, point: &[f64]) -> Vec<(f64, f64)> {
        let inputs = self.inputs_at(point);
        let slopes = |input: usize| {
            let (mean, variance) =
                self.curves.as_ref().map_or((0.0, 0.0), |curves| curves.slopes_at(&inputs, input));
            (mean + self.slopes.get(input).unwrap_or(&0.0), variance)
        };
        (0..point.len()).map(slopes).collect()
    }

    /// The share of its own target that a training row's fitted value repeats.
    pub fn leverage(&self) -> f64 {
        self.curves.as_ref().map_or(0.0, |curves| curves.leverage)
    }

    /// What a process is given of a training row's `target`.
    pub fn residual(&self, inputs: &[f64], target: f64) -> f64 {
        (target - self.at(inputs)) / (1.0 - self.leverage())
    }

    /// The target that has this [`residual`](Self::residual).
    pub fn restore(&self, inputs: &[f64], residual: f64) -> f64 {
        residual * (1.0 - self.leverage()) + self.at(inputs)
    }

    /// Least squares on standardised inputs; where they are collinear, the solution of least norm.
    fn plane(rows: &Rows) -> Self {
        let (dims, spreads, level) = (rows.dims(), rows.input_spreads(), rows.target_spread().mean);
        let (mut gram, mut moment) = (Mat::<f64>::zeros(dims, dims), Col::<f64>::zeros(dims));
        for i in 0..rows.len() {
            let z: Vec<f64> =
                rows.inputs(i).iter().zip(&spreads).map(|(x, s)| (x - s.mean) / s.scale()).collect();
            for a in 0..dims {
                moment[a] += z[a] * (rows.target(i) - level);
                for (entry, other) in gram.col_as_slice_mut(a).iter_mut().zip(&z).skip(a) {
                    *entry += z[a] * other;
                }
            }
        }
        let mut slopes = vec![0.0; dims];
        if let Ok((values, vectors)) = eigen(gram.as_ref()) {
            for (vector, &value) in vectors.col_iter().zip(values.iter()) {
                if value > 1e-11 * rows.len() as f64 {
                    let weight = vector.iter().zip(moment.iter()).map(|(v, m)| v * m).sum::<f64>() / value;
                    for a in 0..dims {
                        slopes[a] += weight * vector[a] / spreads[a].scale();
                    }
                }
            }
        }
        Self { level, centres: spreads.iter().map(|s| s.mean).collect(), slopes, curves: None, axes: None }
    }
}
