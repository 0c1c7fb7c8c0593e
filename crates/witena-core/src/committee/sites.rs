//! Repeated inputs, pooled into one row each, so that they do not crowd other places out of a module or of a
//! query's neighbours.

use crate::{Extras, Rows};

/// With only this many places, most of them seen this often, repeats that agree are no copies: they show that there
/// is no noise, which so few places could not show by themselves.
const FEW_PLACES: usize = 40;
const OFTEN: usize = 5;

/// Observations, which may be pools already, and the rows that stand for them.
pub(crate) struct Sites<'a> {
    pub observed: &'a Rows,
    /// The pooled rows, and which of them holds each observation; `None` if each is a row of its own.
    pub pooled: Option<(Rows, Vec<u32>)>,
    /// Whether most sets of repeats agree in their targets, so that one of them would give the others away.
    pub mostly_agree: bool,
}

/// What to make of repeated inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Each stays a row.
    Kept,
    /// They are pooled, which leaves the evidence and the posterior of all rows as they were.
    Pooled,
    /// The same; but if most sets of repeats agree in their targets, those are copies and count once. Their
    /// evidence would grow without limit as the noise goes to zero.
    PooledWithoutCopies,
}

impl<'a> Sites<'a> {
    pub fn new(observed: &'a Rows, repeats: Repeats) -> Self {
        let mut members = if repeats == Repeats::Kept || !observed.may_repeat() {
            Vec::new()
        } else {
            observed.positions()
        };
        let sets = observed.repeats(&mut members);
        let repeated = || sets.iter().filter(|set| set.len() > 1);
        if repeated().next().is_none() {
            return Self { observed, pooled: None, mostly_agree: false };
        }
        let mostly_agree = 2 * repeated().filter(|set| observed.agree(set)).count() > repeated().count();
        let exact =
            sets.len() <= FEW_PLACES && sets.iter().filter(|set| set.len() >= OFTEN).count() * 2 > sets.len();
        let copies = repeats == Repeats::PooledWithoutCopies && mostly_agree && !exact;
        let extras = Extras { pooled: true, ..observed.extras() };
        let (mut values, mut sites) =
            (Vec::with_capacity(sets.len() * extras.width(observed.dims())), vec![0; observed.len()]);
        for (site, set) in (0..).zip(&sets) {
            let (first, (average, count, squares)) = (set[0] as usize, observed.pooled(set));
            let count = if copies && observed.agree(set) { 1.0 } else { count };
            values.extend(observed.inputs(first).iter().chain([&average]));
            values.extend(extras.known_noise.then(|| observed.known_noise(first)));
            values.extend([count, squares]);
            set.iter().for_each(|&row| sites[row as usize] = site);
        }
        Self {
            observed,
            pooled: Some((Rows::with_extras(observed.dims(), extras, values), sites)),
            mostly_agree,
        }
    }

    /// What processes are conditioned on.
    pub fn rows(&self) -> &Rows {
        self.pooled.as_ref().map_or(self.observed, |pooled| &pooled.0)
    }

    /// The number of observations, with copies counted once.
    pub fn count(&self) -> f64 {
        self.pooled
            .as_ref()
            .map_or(self.observed.len() as f64, |(rows, _)| (0..rows.len()).map(|i| rows.pool(i).0).sum())
    }

    /// Where each observation stands, given the `positions` of the [`rows`](Self::rows).
    pub fn locate(&self, positions: &[u32]) -> Vec<u32> {
        (0..self.observed.len() as u32).map(|observation| positions[self.site_of(observation)]).collect()
    }

    /// Which of the [`rows`](Self::rows) holds an observation.
    pub fn site_of(&self, observation: u32) -> usize {
        self.pooled.as_ref().map_or(observation, |pooled| pooled.1[observation as usize]) as usize
    }
}

impl Rows {
    /// The rows with repeated inputs pooled as the default model pools them, in a pool's layout even if none repeat.
    pub fn pools(&self) -> Self {
        let none = Self::with_extras(self.dims(), Extras { known_noise: false, pooled: true }, Vec::new());
        Sites::new(self, Repeats::PooledWithoutCopies).rows().joined(&none)
    }
}
