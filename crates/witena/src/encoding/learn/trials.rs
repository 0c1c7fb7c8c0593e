//! What pilot models settle: warps, offsets and counters, by held-out rows; and what gaps cost.

use witena_core::auto::Pilot;
use witena_core::expert::Process;
use witena_core::{Rows, importance};

use super::Learner;
use super::draft::is_warped;
use crate::encoding::training::Training;
use crate::encoding::{Categories, Encoder, Form};
use crate::{Method, Notice, Result, Spread};

/// With fewer rows, held-out scores are too noisy to settle anything.
const PILOT_FROM_ROWS: usize = 24;

/// Nats per row by which held-out rows must prefer warped inputs, or a model without a counter.
const WARP_MARGIN: f64 = 0.03;
const COUNTER_MARGIN: f64 = 0.002;

/// In the variance that a column's gaps add, its estimated effect counts as this many rows with a gap.
const EFFECT_ROWS: f64 = 3.0;

/// Columns with gaps in the same rows share out their doubt over this many turns.
const SWEEPS: usize = 8;

impl Learner<'_> {
    /// Finishes the draft. A table with nothing to settle costs nothing; otherwise this returns the last pilot's process.
    pub fn refine(&mut self) -> Result<Option<Process>> {
        let (inputs, automatic) = (&self.training.inputs, self.method == Method::Auto);
        let (warps, offsets) = (inputs.iter().any(is_warped), !self.left_out.is_empty());
        let counter = (0..inputs.len()).find(|&d| automatic && inputs.len() > 1 && self.is_counter(d));
        let gaps = inputs.iter().any(|input| input.encoding.gaps.rows > 0);
        if self.training.rows() < PILOT_FROM_ROWS || !(warps || offsets || gaps || counter.is_some()) {
            self.unwarp();
            return Ok(None);
        }
        let mut pilot = self.pilot(None)?;
        if warps {
            pilot = self.challenge(pilot, -WARP_MARGIN, Self::unwarp)?;
        }
        if gaps || offsets {
            self.learn_from(&pilot, gaps)?;
        }
        if automatic && (offsets || gaps && counter.is_some()) {
            pilot = self.pilot(None)?;
        }
        if automatic && !self.left_out.is_empty() {
            pilot = self.challenge(pilot, self.flattery(), Self::drop_offsets)?;
        }
        if let Some(counter) = counter {
            let without = self.pilot(Some(counter))?;
            if without.loss + COUNTER_MARGIN < pilot.loss {
                self.remove(counter);
                pilot = without;
            }
        }
        Ok(Some(pilot.process))
    }

    /// Keeps `change` if its pilot beats `holder` by `margin`, and returns the winner.
    fn challenge(&mut self, holder: Pilot, margin: f64, change: fn(&mut Self)) -> Result<Pilot> {
        let before = (self.training.inputs.clone(), self.left_out.clone());
        change(self);
        let challenger = self.pilot(None)?;
        if challenger.loss + margin <= holder.loss {
            return Ok(challenger);
        }
        (self.training.inputs, self.left_out) = before;
        Ok(holder)
    }

    fn unwarp(&mut self) {
        for input in &mut self.training.inputs {
            if let Form::Number(warp) = &mut input.encoding.form {
                *warp = None;
            }
        }
    }

    /// An offset is a good guess for a level on its own, but where other inputs explain the levels it only adds noise.
    fn drop_offsets(&mut self) {
        self.left_out.clear();
        for input in &mut self.training.inputs {
            if let Form::Category(categories) = &mut input.encoding.form {
                categories.drop_offsets();
            }
        }
    }

    /// Without offsets, a held-out row has had a say in its own level's coordinate. This is what that may gain, in nats.
    fn flattery(&self) -> f64 {
        let fitted = self.training.inputs.iter().zip(&self.factors).map(|(input, factor)| {
            match &input.encoding.form {
                Form::Category(categories) if categories.has_offsets() => {
                    Categories::levels_with_own_effect(factor)
                }
                _ => 0,
            }
        });
        0.5 * fitted.sum::<usize>() as f64 / self.training.rows() as f64
    }

    fn centred_rows(&self, without: Option<usize>) -> Rows {
        let mut rows = self.build(true, without);
        let level = rows.target_spread().mean;
        rows.map_targets(|_, target| target - level);
        rows
    }

    fn pilot(&self, without: Option<usize>) -> Result<Pilot> {
        Ok(Pilot::fit(&self.centred_rows(without), self.effort, self.seed, self.monitor)?)
    }

    /// Whether an input is a whole number that goes up by one from each of the table's rows to the next.
    fn is_counter(&self, d: usize) -> bool {
        let (column, training) = (&self.training.columns[d], &self.training);
        let start = |row: usize| column[row] - f64::from(training.row_in_table(row as u32));
        training.inputs[d].encoding.is_plain()
            && column[0].fract() == 0.0
            && (0..column.len()).all(|row| start(row) == start(0))
    }

    fn remove(&mut self, d: usize) {
        let Training { inputs, columns, notices, .. } = &mut self.training;
        columns.remove(d);
        notices.push(Notice::RowCounter(inputs.remove(d).name));
        for input in inputs {
            input.encoding.gaps.forget(d);
            if let Form::Latitude(longitude, _) = &mut input.encoding.form {
                *longitude -= usize::from(*longitude > d);
            }
        }
    }

    fn learn_from(&mut self, pilot: &Pilot, gaps: bool) -> Result<()> {
        let rows = self.centred_rows(None);
        let (function, residuals) = pilot.condition(&rows, self.monitor)?;
        if gaps {
            let inputs = &self.training.inputs;
            let gappy: Vec<usize> = (0..inputs.len()).filter(|&d| inputs[d].encoding.gaps.rows > 0).collect();
            let effects = importance::effects(&self.raw_sample(), &gappy, self.seed, |raws| {
                Encoder(inputs).through(None, &function, raws)
            })?;
            self.price_gaps(&gappy, &effects, &residuals);
            if self.training.fixed_features {
                self.distrust_gaps(&gappy);
            }
        }
        if self.left_out.is_empty() {
            return Ok(());
        }
        // The pilot knows how the other inputs act together, which the first fit took for noise.
        let targets = (0..rows.len()).map(|i| self.training.target.values[i] - rows.target(i) + residuals[i]);
        let fit = self.additive(targets.collect())?;
        for ((input, factor), effects) in self.training.inputs.iter_mut().zip(&self.factors).zip(&fit.effects)
        {
            match &mut input.encoding.form {
                Form::Category(categories) if categories.has_offsets() => {
                    categories.set_offsets(factor, effects, fit.noise)
                }
                _ => {}
            }
        }
        self.leave_out(&fit);
        Ok(())
    }

    /// Fits the squared residuals as a level plus a doubt for each gap, drawn towards the inputs' `effects`.
    fn price_gaps(&mut self, gappy: &[usize], effects: &[f64], residuals: &[f64]) {
        let Training { inputs, columns, .. } = &mut self.training;
        let mut excess: Vec<f64> = residuals.iter().map(|residual| residual * residual).collect();
        let rows_of = |d: &usize| (0..excess.len()).filter(|&row| columns[*d][row].is_nan()).collect();
        let (missing, mut total): (Vec<Vec<usize>>, f64) =
            (gappy.iter().map(rows_of).collect(), excess.iter().sum());
        for _ in 0..SWEEPS {
            for ((&d, effect), missing) in gappy.iter().zip(effects).zip(&missing) {
                let (gaps, count) = (&mut inputs[d].encoding.gaps, missing.len() as f64);
                let own: f64 = missing.iter().map(|&row| excess[row]).sum();
                let measured = gaps.doubt + own / count - (total - own) / (excess.len() as f64 - count);
                let doubt = ((count * measured + EFFECT_ROWS * effect) / (count + EFFECT_ROWS))
                    .clamp(0.0, 4.0 * effect);
                let change = doubt - std::mem::replace(&mut gaps.doubt, doubt);
                missing.iter().for_each(|&row| excess[row] -= change);
                total -= count * change;
            }
        }
    }

    /// With no feature to mark them, gaps would pull the function towards their rows at the value that stands in.
    /// Any shift in their targets beyond chance is made doubt enough to prevent that.
    fn distrust_gaps(&mut self, gappy: &[usize]) {
        let Training { inputs, columns, target, .. } = &mut self.training;
        for &d in gappy {
            let rows = target.values.iter().zip(&*columns[d]);
            let [with, without] = [true, false]
                .map(|gap| Spread::of(rows.clone().filter(|row| row.1.is_nan() == gap).map(|row| *row.0)));
            let gaps = &mut inputs[d].encoding.gaps;
            gaps.surprise =
                ((with.mean - without.mean).powi(2) - 4.0 * with.sd.powi(2) / gaps.rows as f64).max(0.0);
            gaps.doubt += gaps.surprise * gaps.rows as f64;
        }
    }
}
