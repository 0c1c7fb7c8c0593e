//! Where training starts, and the samples of modules that it runs on.

use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::partition::{Module, sample_of_tree};
use super::training::summed_log_evidence;
use crate::error::if_factorable;
use crate::expert::Process;
use crate::kernel::Role;
use crate::numerics::random::{Purpose, sample, stream};
use crate::{Monitor, Result, Rows, Spread, Stage};

/// Multiples of the typical length-scales that are tried. The short ones find fast oscillations.
const STRETCHES: [f64; 8] = [2.0, 0.7, 0.25, 0.08, 0.025, 0.008, 0.002, 0.0005];

/// Shares of the target's variance that are tried as noise.
const NOISE_SHARES: [f64; 3] = [0.5, 0.08, 0.004];

/// Each level of thinning keeps one row in this many.
const THINNING: usize = 8;

/// Fewer rows than this make only a few modules, which see the long range well enough.
const THINNED_ABOVE: usize = 1024;

/// Draws modules to train on.
pub(crate) struct Sampler<'a> {
    rows: &'a Rows,
    pub inputs: Vec<Spread>,
    /// All rows, then ever thinner random subsets.
    levels: Vec<Vec<u32>>,
    rng: ChaCha8Rng,
}

impl<'a> Sampler<'a> {
    pub fn new(rows: &'a Rows, seed: u64) -> Self {
        let (mut levels, mut rng) = (vec![rows.positions()], stream(seed, Purpose::Modules));
        while let Some(last) = levels.last().filter(|last| last.len() > THINNED_ABOVE) {
            levels.push(sample(&mut rng, last, last.len() / THINNING));
        }
        Self { rows, inputs: rows.input_spreads(), levels, rng }
    }

    /// Up to `count` modules of at most `size` rows, compact under `process`. These cannot see the long range, so
    /// wider ones come from the thinned rows: a third as many from the first level, and half as many again from
    /// each further one.
    pub fn at_all_scales(&mut self, process: &Process, size: usize, count: usize) -> Vec<Module> {
        let (metric, mut modules) = (process.kernel.metric(&self.inputs), Vec::new());
        let depths = if size >= self.rows.len() { 1 } else { self.levels.len() };
        for (depth, level) in self.levels[..depths].iter().enumerate() {
            let wanted = if depth == 0 { count } else { ((count / 3) >> (depth - 1)).max(1) };
            modules.extend(sample_of_tree(self.rows, level, &metric, (size, wanted), &mut self.rng));
        }
        // The evidence of copies grows without limit as the noise goes to zero, whatever the other rows say.
        let one_of_each =
            |mut module: Module| self.rows.copies(&mut module).iter().map(|copies| copies[0]).collect();
        modules.into_iter().map(one_of_each).collect()
    }
}

/// The target's variance about zero, or 1 if it is zero throughout.
pub(crate) fn target_variance(rows: &Rows) -> f64 {
    let within: f64 = (0..rows.len()).map(|i| rows.pool(i)).map(|(count, squares)| squares / count).sum();
    Some(rows.target_spread().mean_square() + within / rows.len() as f64)
        .filter(|&variance| variance > 0.0)
        .unwrap_or(1.0)
}

/// Starts made of the `given` values and, for the rest, `typical` ones with the length-scales stretched
/// and the noise cut down. There is one for each stretch, with its best noise; the likeliest come first.
pub(crate) fn ranked_starts(
    typical: &Process,
    given: &[Option<f64>],
    rows: &Rows,
    modules: &[Module],
    monitor: &dyn Monitor,
) -> Result<Vec<Process>> {
    monitor.progress(Stage::Starting, 0, 1);
    let start = |stretch: f64, share: f64| {
        let factors = typical
            .kernel
            .roles()
            .map(|(_, role)| if let Role::LengthScale(_) = role { stretch } else { 1.0 });
        let values = typical.values().into_iter().zip(factors.chain([share])).zip(given);
        typical.with_values(
            &values.map(|((value, factor), given)| given.unwrap_or(value * factor)).collect::<Vec<_>>(),
        )
    };
    let mut starts: Vec<Process> =
        STRETCHES.iter().flat_map(|&s| NOISE_SHARES.map(|share| start(s, share))).collect();
    starts.sort_by(|a, b| b.noise_variance.total_cmp(&a.noise_variance));
    starts.dedup();
    if starts.len() == 1 {
        return Ok(starts);
    }
    let score = |start: Process| {
        let evidence = if_factorable(summed_log_evidence(&start, rows, modules, monitor))?;
        Ok((evidence.unwrap_or(f64::NEG_INFINITY), start))
    };
    let mut scored: Vec<_> = starts.into_par_iter().map(score).collect::<Result<_>>()?;
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut ranked: Vec<Process> = Vec::new();
    for (_, start) in scored {
        if ranked.iter().all(|other| other.kernel != start.kernel) {
            ranked.push(start);
        }
    }
    Ok(ranked)
}
