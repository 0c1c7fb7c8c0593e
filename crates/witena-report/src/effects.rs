//! What the model makes of each input: the fit over the data, the inputs' shares, and a curve for each main one.

use witena::{Assessment, Case, Cycle, Form, Model, Monitor, Profile, Result};

use crate::axis::{Axis, Scale};
use crate::chart::{Chart, Figure, Width};
use crate::errors::{plot_cases, some_of, target_scale};
use crate::format::{clipped, importance, titled};
use crate::{Section, by_importance, target_title};

const MOST_BARS: usize = 15;
const MOST_CURVES: usize = 6;
const MOST_LEVELS: usize = 12;

/// An input with a smaller share than this gets no curve.
const LEAST_SHARE: f64 = 0.01;

/// A model with what is needed to show it along its inputs.
pub struct View<'a> {
    pub model: &'a Model,
    pub cases: &'a [Case],
    /// The lowest, a typical and the highest value of each input.
    pub ranges: Vec<[f64; 3]>,
    monitor: &'a dyn Monitor,
}

/// Predictions at some values of one input.
struct Sweep {
    input: usize,
    values: Vec<f64>,
    profile: Profile,
}

impl<'a> View<'a> {
    pub fn new(model: &'a Model, assessment: &'a Assessment, monitor: &'a dyn Monitor) -> Self {
        let mut ranges = model.input_ranges();
        // Rows that the model is judged on may lie beyond those that it was fitted to, as in a forecast.
        for case in &assessment.cases {
            ranges
                .iter_mut()
                .zip(&case.inputs)
                .for_each(|(range, &x)| *range = [range[0].min(x), range[1], range[2].max(x)]);
        }
        Self { model, cases: &assessment.cases, ranges, monitor }
    }

    pub fn form(&self, input: usize) -> &Form {
        self.model.summary().inputs[input].encoding.form()
    }

    /// The axis of an input that is not a category.
    pub fn axis(&self, input: usize) -> Axis {
        let own = &self.model.summary().inputs[input];
        let (scale, unit) = match self.form(input) {
            Form::Time(_) => (Scale::Time, ""),
            Form::Latitude(..) | Form::Longitude => (Scale::Linear, "°"),
            form => {
                let unit = own.encoding.number_spelling().map_or("", |spelling| &spelling.unit);
                (if matches!(form, Form::Number(Some(_))) { Scale::Log } else { Scale::Linear }, unit)
            }
        };
        Axis::tight(titled(&own.name, unit), scale, self.ranges[input])
    }

    /// Predictions at a typical row, with the `inputs` at each of `values` in turn.
    pub fn profile<const N: usize>(
        &self,
        inputs: [usize; N],
        values: impl Iterator<Item = [f64; N]>,
    ) -> Result<Profile> {
        let row = |values: [f64; N]| {
            let mut row: Vec<f64> = self.ranges.iter().map(|range| range[1]).collect();
            inputs.iter().zip(values).for_each(|(&input, value)| row[input] = value);
            row
        };
        self.model.profile(&values.map(row).collect::<Vec<_>>(), self.monitor)
    }

    /// Whether a prediction takes long enough that few should be asked for.
    pub fn is_dear(&self) -> bool {
        let local = self
            .model
            .neighbours()
            .is_some_and(|count| count.near <= 64 || count.near >= self.model.pooled_rows());
        !(self.model.basis().is_some() || local && self.model.is_calibrated() || self.model.modules() == 1)
    }

    fn sweep(&self, input: usize, steps: usize) -> Result<Sweep> {
        let values: Vec<f64> = match self.form(input) {
            Form::Category(categories) => {
                let mut levels: Vec<(usize, usize)> =
                    (0..categories.levels().len()).map(|level| (0, level)).collect();
                let seen = self.cases.iter().map(|case| case.inputs[input]).filter(|level| !level.is_nan());
                seen.for_each(|level| {
                    levels.get_mut(level as usize).into_iter().for_each(|entry| entry.0 += 1)
                });
                levels.retain(|level| !categories.levels()[level.1].is_empty());
                levels.sort_by_key(|level| std::cmp::Reverse(level.0));
                levels.iter().take(MOST_LEVELS).map(|level| level.1 as f64).collect()
            }
            Form::Time(cycles) if !cycles.is_empty() => {
                // A cycle too quick to draw is met at the same point each time, or it would show as a slower one.
                let (axis, mut step) = (
                    self.axis(input),
                    (self.ranges[input][2] - self.ranges[input][0]) / steps.max(160) as f64,
                );
                for (_, days) in [(Cycle::Daily, 1.0), (Cycle::Weekly, 7.0)]
                    .into_iter()
                    .filter(|cycle| cycles.contains(&cycle.0))
                {
                    step = if step > days / 5.0 { days * (step / days).ceil() } else { step };
                }
                let first = axis.low + (self.ranges[input][1] - axis.low).rem_euclid(step);
                (0..=2 * steps.max(160))
                    .map(|k| first + k as f64 * step)
                    .filter(|&days| days <= axis.high)
                    .collect()
            }
            _ => {
                let axis = self.axis(input);
                (0..=steps).map(|k| axis.at(k as f64 / steps as f64)).collect()
            }
        };
        Ok(Sweep { input, profile: self.profile([input], values.iter().map(|&value| [value]))?, values })
    }

    /// Whether the model has one input, which is not a category.
    fn is_one_line(&self) -> bool {
        self.ranges.len() == 1 && !matches!(self.form(0), Form::Category(_))
    }

    pub fn fit_over_data(&self) -> Result<Option<Section>> {
        if !self.is_one_line() {
            return Ok(None);
        }
        let Sweep { values, profile: Profile { predictions, band, .. }, .. } = self.sweep(0, 400)?;
        let heights = some_of(self.cases)
            .map(|case| case.target)
            .chain(predictions.lower.iter().chain(&predictions.upper).copied());
        let mut chart = Chart::new(
            self.axis(0),
            Axis::around(target_title(self.model), target_scale(self.model), heights),
            Width::Whole,
            380.0,
        );
        chart.band(
            "band wide",
            &values,
            predictions.lower.iter().copied().zip(predictions.upper.iter().copied()),
        );
        chart.band("band", &values, band.iter().copied());
        plot_cases(&mut chart, self.cases, |case| (case.inputs[0], case.target));
        chart.line("curve", values.iter().copied().zip(predictions.mean));
        let text = "The line is the prediction. The darker band is the 95% interval for the underlying function, and the lighter one that for a new observation.";
        Ok(Some(Section::new("The fit over the data", text, vec![chart.finish("", "")])))
    }

    pub fn effects(&self) -> Result<Option<Section>> {
        let (inputs, order) = (&self.model.summary().inputs, by_importance(self.model));
        if inputs.is_empty() || self.is_one_line() {
            return Ok(None);
        }
        let main = order
            .iter()
            .enumerate()
            .filter(|&(rank, &input)| rank == 0 || inputs[input].importance >= LEAST_SHARE);
        let sweeps: Vec<Sweep> = main
            .take(MOST_CURVES)
            .map(|(_, &input)| self.sweep(input, if self.is_dear() { 32 } else { 80 }))
            .collect::<Result<_>>()?;
        // A band that flares far from the data must not flatten every curve.
        let means = Axis::tight(
            "",
            target_scale(self.model),
            sweeps.iter().flat_map(|sweep| sweep.profile.predictions.mean.iter().copied()),
        );
        let narrowest = sweeps
            .iter()
            .flat_map(|sweep| &sweep.profile.band)
            .min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
        let ends =
            sweeps.iter().flat_map(|sweep| sweep.profile.band.iter().flat_map(|band| [band.0, band.1]));
        let ends = ends
            .map(|end| end.max(means.at(-0.5)).min(means.at(1.5)))
            .chain(narrowest.into_iter().flat_map(|band| [band.0, band.1]));
        let target = Axis::around(target_title(self.model), target_scale(self.model), ends);

        let width = if matches!(sweeps.len(), 1 | 2 | 4) { Width::Half } else { Width::Third };
        let shares = (inputs.len() > 1).then(|| self.shares(&order));
        let curves = sweeps.iter().map(|sweep| match self.form(sweep.input) {
            Form::Category(categories) => self.levels(sweep, categories.levels(), &target, width),
            _ => self.curve(sweep, &target, width),
        });
        let text = "Each effect curve moves one input and holds the others at typical values, with the 95% band for the underlying function. It shows what the model predicts, which need not be what would happen if the input were changed by hand.";
        Ok(Some(Section::new(
            "Which inputs matter, and their effects",
            text,
            shares.into_iter().chain(curves).collect(),
        )))
    }

    fn shares(&self, order: &[usize]) -> Figure {
        let inputs = &self.model.summary().inputs;
        let (shown, rest) = order.split_at(order.len().min(MOST_BARS));
        let mut bars: Vec<(String, f64)> =
            shown.iter().map(|&input| (clipped(&inputs[input].name, 32), inputs[input].importance)).collect();
        bars.extend((!rest.is_empty()).then(|| {
            (format!("({} more)", rest.len()), rest.iter().map(|&input| inputs[input].importance).sum())
        }));
        let (names, shares): (Vec<_>, Vec<_>) = bars.into_iter().rev().unzip();
        let x = Axis::tight(
            "Share of the prediction's movement",
            Scale::Share,
            shares.iter().map(|share| 1.08 * share).chain([0.0, 0.05]),
        );
        let mut chart =
            Chart::new(x, Axis::of_names("", names), Width::Whole, 52.0 + 23.0 * shares.len() as f64);
        for (place, share) in (0..).map(f64::from).zip(shares) {
            chart.path("bar", chart.rectangle((0.0, place - 0.33), (share, place + 0.33)));
            let (across, down) = chart.place((share, place));
            chart.label_at("value", (across + 6.0, down + 4.0), importance(share));
        }
        chart.finish("Importance", "How far predictions move when one input is swapped between rows. Inputs that copy each other share this in no fixed way.")
    }

    fn curve(&self, Sweep { input, values, profile }: &Sweep, target: &Axis, width: Width) -> Figure {
        let mut chart = Chart::new(self.axis(*input), target.clone(), width, 240.0);
        chart.band("band", values, profile.band.iter().copied());
        chart.line("curve", values.iter().copied().zip(profile.predictions.mean.iter().copied()));
        let rug = self.cases.iter().step_by(self.cases.len().div_ceil(200).max(1));
        chart.marks("rug", "v-6", rug.map(|case| (case.inputs[*input], target.low)));
        chart.finish(clipped(&self.model.summary().inputs[*input].name, 36), "")
    }

    fn levels(
        &self,
        Sweep { input, values, profile }: &Sweep,
        names: &[String],
        target: &Axis,
        width: Width,
    ) -> Figure {
        let (means, mut order): (_, Vec<usize>) = (&profile.predictions.mean, (0..values.len()).collect());
        order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
        let shown = order.iter().map(|&k| clipped(&names[values[k] as usize], 14)).collect();
        let own = target.fitted_to(profile.band.iter().flat_map(|band| [band.0, band.1]));
        let mut chart = Chart::new(own, Axis::of_names("", shown), width, 240.0);
        for (place, &k) in (0..).map(f64::from).zip(&order) {
            chart.line("whisker", [(profile.band[k].0, place), (profile.band[k].1, place)]);
        }
        chart.dots("point", order.iter().map(|&k| means[k]).zip((0..).map(f64::from)));
        let named = names.iter().filter(|name| !name.is_empty()).count();
        let caption =
            if named > MOST_LEVELS { format!("{MOST_LEVELS} of its {named} levels.") } else { String::new() };
        chart.finish(clipped(&self.model.summary().inputs[*input].name, 36), caption)
    }
}
