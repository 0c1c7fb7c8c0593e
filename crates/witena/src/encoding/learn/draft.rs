//! The first encoding: what the columns themselves show, and the levels' effects and the cycles of an additive fit.

use rayon::prelude::*;
use witena_core::features::effects::{Additive, Factor};
use witena_core::features::{Sphere, Warp, cycle};
use witena_core::numerics::random::{Purpose, sample, stream};

use super::Learner;
use crate::encoding::gaps::Gaps;
use crate::encoding::training::Training;
use crate::encoding::{Addition, Categories, Form, names};
use crate::{Input, Method, Monitor, Result, Settings};

/// Rows that show a column's tails, for a warp.
const SURVEYED_ROWS: usize = 2048;

/// Rows on which columns are compared, and the products that this may cost.
const COMPARED_ROWS: usize = 512;
const COMPARED_CELLS: usize = 1 << 24;

impl<'a> Learner<'a> {
    /// Learns all that needs no pilot.
    pub fn draft(training: Training<'a>, settings: &Settings, monitor: &'a dyn Monitor) -> Result<Self> {
        let (method, effort, seed) = (settings.effective_method(), settings.effort, settings.seed);
        let all: Vec<u32> = (0..training.rows() as u32).collect();
        let surveyed = sample(
            &mut stream(seed, Purpose::Survey),
            &all,
            if method == Method::Auto { SURVEYED_ROWS } else { COMPARED_ROWS },
        );
        let mut learner = Self {
            training,
            method,
            effort,
            seed,
            monitor,
            surveyed,
            factors: Vec::new(),
            left_out: Vec::new(),
        };
        let sorted: Vec<Vec<f64>> = learner
            .training
            .columns
            .par_iter()
            .map(|column| sorted_sample(column, &learner.surveyed))
            .collect();
        if method == Method::Auto {
            learner.pair_places();
            learner.propose_warps(&sorted);
        }
        learner.fit_effects(&sorted)?;
        learner.describe(sorted);
        Ok(learner)
    }

    /// Puts each latitude on a sphere with its longitude, if both are in degrees.
    fn pair_places(&mut self) {
        let Training { inputs, columns, .. } = &mut self.training;
        let pairs: Vec<_> =
            names::places(&inputs.iter().map(|input| input.name.as_str()).collect::<Vec<_>>()).collect();
        for (latitude, longitude) in pairs {
            let within = |d: usize, limit: f64| {
                inputs[d].encoding.form == Form::Number(None) && !columns[d].iter().any(|x| x.abs() > limit)
            };
            if within(latitude, 90.0) && within(longitude, 360.0) {
                let places = columns[latitude].iter().copied().zip(columns[longitude].iter().copied());
                let places = places
                    .step_by(columns[latitude].len().div_ceil(8 * SURVEYED_ROWS))
                    .filter(|place| !(place.0 + place.1).is_nan());
                inputs[latitude].encoding.form = Form::Latitude(longitude, Sphere::around(places));
                inputs[longitude].encoding.form = Form::Longitude;
            }
        }
    }

    fn fit_effects(&mut self, sorted: &[Vec<f64>]) -> Result<()> {
        let Training { inputs, columns, target, .. } = &mut self.training;
        let automatic = self.method == Method::Auto;
        let timed: Vec<usize> = (0..inputs.len())
            .filter(|&d| automatic && matches!(inputs[d].encoding.form, Form::Time(_)))
            .collect();
        let levels =
            |d: usize| inputs[d].encoding.form.categories().map_or(0, |categories| categories.levels().len());
        if timed.is_empty() && !inputs.iter().any(is_warped) && (0..inputs.len()).all(|d| levels(d) <= 2) {
            return Ok(());
        }
        // A category's gaps, which are NaN, become its level 0.
        let factor = |d: usize| match levels(d) {
            0 => Factor::binned(&columns[d], &sorted[d]),
            levels => Factor::new(columns[d].iter().map(|&code| code as u32).collect(), levels),
        };
        self.factors = (0..inputs.len()).into_par_iter().map(factor).collect();
        let targets = target.values.to_vec();
        let fit = self.additive(targets)?;

        let Training { inputs, columns, .. } = &mut self.training;
        for (d, (input, (factor, effects))) in
            inputs.iter_mut().zip(self.factors.iter().zip(&fit.effects)).enumerate()
        {
            match &mut input.encoding.form {
                Form::Number(warp) => {
                    _ = warp.take_if(|warp| warp.bends(&columns[d], factor, &effects.values))
                }
                Form::Category(categories) if categories.levels().len() > 2 => {
                    categories.learn(factor, effects, fit.noise, automatic)
                }
                _ => {}
            }
        }
        let cycles = |&d: &usize| {
            // The time's own bins may have taken up the cycle.
            let left =
                |row: usize| fit.residuals[row] + fit.effects[d].values[self.factors[d].codes[row] as usize];
            cycle::supported(
                columns[d]
                    .iter()
                    .enumerate()
                    .filter(|(_, days)| !days.is_nan())
                    .map(|(row, &days)| (days, left(row)))
                    .collect(),
            )
        };
        for (&d, cycles) in timed.iter().zip(timed.par_iter().map(cycles).collect::<Vec<_>>()) {
            inputs[d].encoding.form = Form::Time(cycles);
        }
        self.leave_out(&fit);
        Ok(())
    }

    /// The additive fit, with its effects in the inputs' order. Factors with the fewest levels go first, so that
    /// they take what a finer one could explain too.
    pub(super) fn additive(&self, targets: Vec<f64>) -> Result<Additive> {
        let mut order: Vec<usize> = (0..self.factors.len()).collect();
        order.sort_by_key(|&d| self.factors[d].counts.len());
        let mut fit = Additive::fit(
            &order.iter().map(|&d| &self.factors[d]).collect::<Vec<_>>(),
            targets,
            self.monitor,
        )?;
        let mut effects: Vec<_> = order.into_iter().zip(fit.effects).collect();
        effects.sort_by_key(|(d, _)| *d);
        fit.effects = effects.into_iter().map(|(_, effects)| effects).collect();
        Ok(fit)
    }

    /// A row's own level was fitted to it. Without the row, an effect e = sum/(n + λ) is less by r/(n − 1 + λ) for
    /// its residual r; so training meets offsets as wrong as those of new rows are.
    pub(super) fn leave_out(&mut self, fit: &Additive) {
        self.left_out.clear();
        for ((input, factor), effects) in self.training.inputs.iter().zip(&self.factors).zip(&fit.effects) {
            if input.encoding.form.categories().is_some_and(Categories::has_offsets) {
                self.left_out.resize(factor.codes.len(), Addition::default());
                for ((change, &code), residual) in
                    self.left_out.iter_mut().zip(&factor.codes).zip(&fit.residuals)
                {
                    let weight = factor.counts[code as usize] + effects.prior_rows;
                    change.offset -= residual / (weight - 1.0);
                    change.doubt += fit.noise / (weight * (weight - 1.0));
                }
            }
        }
    }

    /// Sets what stands in for each input's gaps.
    fn describe(&mut self, sorted: Vec<Vec<f64>>) {
        let Training { inputs, columns, fixed_features, .. } = &mut self.training;
        let numeric: Vec<usize> =
            (0..inputs.len()).filter(|&d| inputs[d].encoding.form.categories().is_none()).collect();
        let compared = self
            .surveyed
            .iter()
            .take((COMPARED_CELLS / numeric.len().pow(2).max(1)).clamp(64, COMPARED_ROWS));
        let samples: Vec<Vec<f64>> = columns
            .iter()
            .map(|column| compared.clone().map(|&row| column[row as usize]).collect())
            .collect();
        inputs.par_iter_mut().zip(sorted).enumerate().for_each(|(d, (input, mut sorted))| {
            let (encoding, missing) =
                (&mut input.encoding, columns[d].iter().filter(|value| value.is_nan()).count());
            if let Form::Category(categories) = &encoding.form {
                sorted.sort_by(|&a, &b| categories.rank(a as usize).total_cmp(&categories.rank(b as usize)));
                encoding.gaps = Gaps::of_levels(missing, &sorted);
                return;
            }
            encoding.gaps = Gaps::of_numbers(missing, &sorted, !*fixed_features);
            encoding.gaps.find_partner(
                &samples[d],
                numeric.iter().filter(|&&other| other != d).map(|&other| (other, &samples[other][..])),
            );
        });
    }

    fn propose_warps(&mut self, sorted: &[Vec<f64>]) {
        let Training { inputs, columns, .. } = &mut self.training;
        inputs.par_iter_mut().zip(sorted).zip(&*columns).for_each(|((input, sorted), column)| {
            if let Form::Number(warp) = &mut input.encoding.form {
                *warp = Warp::evening_out(
                    sorted,
                    column.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x))),
                );
            }
        });
    }
}

pub(super) fn is_warped(input: &Input) -> bool {
    matches!(input.encoding.form, Form::Number(Some(_)))
}

/// Observed values of a column, from the `surveyed` rows unless those have too few.
fn sorted_sample(column: &[f64], surveyed: &[u32]) -> Vec<f64> {
    let mut values: Vec<f64> =
        surveyed.iter().map(|&row| column[row as usize]).filter(|value| !value.is_nan()).collect();
    if 8 * values.len() < surveyed.len() {
        values = column.iter().copied().filter(|value| !value.is_nan()).collect();
    }
    values.sort_unstable_by(f64::total_cmp);
    values
}
