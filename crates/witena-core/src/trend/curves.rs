//! A smooth curve for each input, summed: f(x) = Σ f_d(x_d).
//!
//! With many inputs a query's nearest rows are far away, and a local expert learns little from them. A curve
//! has one input, so every row of the table informs it. The curves are penalised linear splines, fitted in
//! turn to each other's residuals, each as smooth as its own evidence wants.

use faer::{Col, Mat};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numerics::cholesky::Cholesky;
use crate::numerics::dense::{apply, eigen, product};
use crate::numerics::random::{Purpose, sample, stream};
use crate::{Monitor, Result, Rows, Silent, Spread};

/// With fewer inputs, a query's nearest rows are near in all of them, and curves add nothing.
const LEAST_INPUTS: usize = 3;

const ROWS_PER_KNOT: usize = 30;
const KNOTS: (usize, usize) = (6, 64);

/// Larger tables are sampled down to this many input cells, which leaves each knot hundreds of rows.
const MOST_CELLS: usize = 4 << 20;

/// Sweeps end when one removes less than this share of the squared error.
const LEAST_GAIN: f64 = 2e-4;
const MOST_SWEEPS: usize = 20;

/// Curves with more effective parameters per row than this mostly repeat the noise.
const MOST_LEVERAGE: f64 = 0.5;

/// The sum of a curve for each input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    curves: Vec<Curve>,
    /// Effective parameters per row: the share of its own target that a row's fitted value repeats.
    pub leverage: f64,
}

/// Straight between its knots. Beyond them it fades to zero, and its variance rises.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Curve {
    knots: Vec<f64>,
    values: Vec<f64>,
}

impl Curves {
    /// Fits curves to `rows`, unless there are too few rows or inputs for it.
    pub(crate) fn fit(rows: &Rows, seed: u64, monitor: &dyn Monitor) -> Result<Option<Self>> {
        if rows.dims() < LEAST_INPUTS {
            return Ok(None);
        }
        let used = sample(&mut stream(seed, Purpose::Curves), &rows.positions(), MOST_CELLS / rows.dims());
        let column = |d: usize| used.iter().map(|&row| rows.row(row as usize)[d]).collect::<Vec<_>>();
        let smoothers =
            (0..rows.dims()).into_par_iter().map(|d| monitor.check().map(|()| Smoother::new(&column(d))));
        let Some(mut smoothers) = smoothers.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };

        let mut residuals = column(rows.dims());
        let mean_square =
            |residuals: &[f64]| residuals.iter().map(|r| r * r).sum::<f64>() / residuals.len() as f64;
        let (mut error, mut parameters) = (mean_square(&residuals), 0.0);
        for _ in 0..MOST_SWEEPS {
            let noise = error / (1.0 - parameters / used.len() as f64);
            if noise <= 0.0 || parameters > MOST_LEVERAGE * used.len() as f64 {
                return Ok(None);
            }
            parameters = smoothers.iter_mut().map(|smoother| smoother.refit(&mut residuals, noise)).sum();
            let before = std::mem::replace(&mut error, mean_square(&residuals));
            if (before - error).abs() < LEAST_GAIN * before {
                break;
            }
            monitor.check()?;
        }
        let curves = smoothers.into_iter().map(|smoother| smoother.curve).collect();
        Ok(Some(Self { curves, leverage: parameters / rows.len() as f64 })
            .filter(|curves| curves.is_valid(rows.dims())))
    }

    /// Whether the numbers are ones that fitting to `dims` inputs could have given.
    pub fn is_valid(&self, dims: usize) -> bool {
        let sound = |Curve { knots, values }: &Curve| {
            knots.len() == values.len() && knots.len() >= 2 && knots.is_sorted_by(|a, b| a < b)
        };
        self.curves.len() == dims
            && self.curves.iter().all(sound)
            && (0.0..=MOST_LEVERAGE).contains(&self.leverage)
    }

    /// Replaces each target of `rows` by its leave-one-out residual, so that whatever is fitted to them
    /// next, and calibrated on them, meets errors of the size that new rows have.
    pub(crate) fn take_out(&self, rows: &mut Rows) {
        rows.map_targets(|inputs, target| (target - self.at(inputs)) / (1.0 - self.leverage));
    }

    /// The sum at `inputs`.
    pub fn at(&self, inputs: &[f64]) -> f64 {
        let value = |(curve, &x): (&Curve, &f64)| between(&curve.values, curve.locate(x)) * curve.fade(x);
        self.curves.iter().zip(inputs).map(value).sum()
    }

    /// The variance of the sum that comes from inputs outside their training range.
    pub fn variance_at(&self, inputs: &[f64]) -> f64 {
        let variance = |(curve, &x): (&Curve, &f64)| match curve.fade(x) {
            1.0 => 0.0,
            fade => (1.0 - fade) * curve.far_variance(),
        };
        self.curves.iter().zip(inputs).map(variance).sum()
    }

    /// The derivatives of the sum and of that variance in one input. At a knot they are those to its right.
    pub(super) fn slopes_at(&self, inputs: &[f64], input: usize) -> (f64, f64) {
        let (curve, x) = (&self.curves[input], inputs[input]);
        let (Curve { knots, values }, (knot, along)) = (curve, curve.locate(x));
        let (low, high) = (knots[0], knots[knots.len() - 1]);
        if (low..=high).contains(&x) {
            return ((values[knot + 1] - values[knot]) / (knots[knot + 1] - knots[knot]), 0.0);
        }
        let fading = -2.0 * (x - x.clamp(low, high)) / (high - low) * (curve.fade(x) / (high - low));
        (between(values, (knot, along)) * fading, -fading * curve.far_variance())
    }
}

impl Curve {
    /// 12 times the variance is the square of the rise, if the curve is a line.
    fn far_variance(&self) -> f64 {
        12.0 * Spread::of(self.values.iter().copied()).mean_square()
    }

    /// The knot before `x`, and how far along to the next it lies, from 0 to 1.
    fn locate(&self, x: f64) -> (usize, f64) {
        let knot = self.knots.partition_point(|&knot| knot <= x).clamp(1, self.knots.len() - 1) - 1;
        (knot, ((x - self.knots[knot]) / (self.knots[knot + 1] - self.knots[knot])).clamp(0.0, 1.0))
    }

    fn fade(&self, x: f64) -> f64 {
        let (low, high) = (self.knots[0], self.knots[self.knots.len() - 1]);
        let beyond = (low - x).max(x - high) / (high - low);
        if beyond > 0.0 { (-beyond * beyond).exp() } else { 1.0 }
    }
}

/// One curve being fitted.
struct Smoother {
    curve: Curve,
    /// Where each row lies among the knots.
    places: Vec<(u8, f32)>,
    /// Knot values of curves that are orthonormal over the rows, from the constant to the roughest.
    shapes: Mat<f64>,
    /// The penalty on each shape.
    roughness: Vec<f64>,
}

impl Smoother {
    /// `None` if the input is constant.
    fn new(inputs: &[f64]) -> Option<Self> {
        let mut sorted = inputs.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let wanted = (inputs.len() / ROWS_PER_KNOT).clamp(KNOTS.0, KNOTS.1);
        let mut knots: Vec<f64> =
            (0..wanted).map(|k| sorted[k * (sorted.len() - 1) / (wanted - 1)]).collect();
        knots.dedup();
        let count = Some(knots.len()).filter(|&count| count >= 2)?;
        let curve = Curve { knots, values: vec![0.0; count] };

        let places: Vec<_> =
            inputs.iter().map(|&x| curve.locate(x)).map(|(knot, along)| (knot as u8, along as f32)).collect();
        let mut gram = Mat::<f64>::zeros(count, count);
        for (knot, along) in places.iter().map(widen) {
            gram[(knot, knot)] += (1.0 - along).powi(2);
            gram[(knot + 1, knot)] += along * (1.0 - along);
            gram[(knot + 1, knot + 1)] += along * along;
        }
        // With the Gram matrix L Lᵀ and the penalty DᵀD, the shapes are L⁻ᵀ times the eigenvectors of L⁻¹DᵀD L⁻ᵀ.
        let inverse = Cholesky::of(gram.as_ref(), 0.0, &Silent).ok()?.inverse_factor(&Silent).ok()?;
        let whitened = product(differences(&curve.knots).as_ref(), inverse.transpose());
        let (penalties, vectors) = eigen(product(whitened.transpose(), whitened.as_ref()).as_ref()).ok()?;
        let roughness = penalties.iter().map(|penalty| penalty.max(f64::MIN_POSITIVE)).collect();
        Some(Self { curve, places, shapes: product(inverse.transpose(), vectors.as_ref()), roughness })
    }

    /// Fits the curve to what the others leave, updates `residuals`, and returns its effective parameters.
    fn refit(&mut self, residuals: &mut [f64], noise: f64) -> f64 {
        let values = &mut self.curve.values;
        let mut moments = Col::<f64>::zeros(values.len());
        for (residual, (knot, along)) in residuals.iter_mut().zip(self.places.iter().map(widen)) {
            *residual += between(values, (knot, along));
            moments[knot] += (1.0 - along) * *residual;
            moments[knot + 1] += along * *residual;
        }
        let mut weights = apply(self.shapes.transpose(), moments.as_ref());

        // Under the penalty λ, a shape's weight has the variance noise / (1 − kept), with kept = 1/(1 + λ roughness).
        let kept = |penalty: f64| {
            self.roughness.iter().skip(1).map(move |roughness| 1.0 / (1.0 + penalty * roughness))
        };
        let evidence = |penalty: f64| {
            let terms = kept(penalty).zip(weights.iter().skip(1));
            terms.map(|(kept, weight)| (1.0 - kept).ln() + kept * weight * weight / noise).sum::<f64>()
        };
        let penalties = (-4..48).map(|step| (-0.5 * f64::from(step)).exp() / self.roughness[1]);
        let best = penalties.map(|penalty| (evidence(penalty), penalty)).max_by(|a, b| a.0.total_cmp(&b.0));
        let shares: Vec<f64> = [0.0].into_iter().chain(kept(best.map_or(0.0, |best| best.1))).collect();

        weights.iter_mut().zip(&shares).for_each(|(weight, share)| *weight *= share);
        *values = apply(self.shapes.as_ref(), weights.as_ref()).iter().copied().collect();
        residuals
            .iter_mut()
            .zip(&self.places)
            .for_each(|(residual, place)| *residual -= between(values, widen(place)));
        shares.iter().sum()
    }
}

/// The value part of the way `along` from one knot to the next.
fn between(values: &[f64], (knot, along): (usize, f64)) -> f64 {
    values[knot] + along * (values[knot + 1] - values[knot])
}

fn widen(&(knot, along): &(u8, f32)) -> (usize, f64) {
    (knot.into(), along.into())
}

/// What is penalised, a row each: every bend, and, far more lightly, every rise.
fn differences(knots: &[f64]) -> Mat<f64> {
    let count = knots.len();
    let mut rows = Mat::zeros(2 * count, count);
    for k in 1..count {
        (rows[(k, k - 1)], rows[(k, k)]) = (-1.0 / count as f64, 1.0 / count as f64);
        if k + 1 < count {
            let along = (knots[k] - knots[k - 1]) / (knots[k + 1] - knots[k - 1]);
            rows.get_mut(count + k, k - 1..k + 2).copy_from(faer::row![
                2.0 * (1.0 - along),
                -2.0,
                2.0 * along
            ]);
        }
    }
    rows
}
