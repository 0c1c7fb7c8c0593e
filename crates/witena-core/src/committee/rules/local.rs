//! The `local` rule: each query is answered by the exact process on its own nearest rows.
//!
//! Queries that lie close together, as on a map, would each factor almost the same matrix. So with few inputs a query may
//! take the nearest rows of its *anchor*: the nearest point of a lattice whose spacing suits the rows around it. An anchor
//! depends on its query alone, so sharing its expert changes no answer.

use rayon::iter::Either;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::committee::global::Global;
use crate::committee::surroundings::{NEARBY, Neighbour, Surroundings, Weighing};

use crate::expert::{Moments, Posterior, Process, Residual};
use crate::neighbours::RowIndex;
use crate::numerics::lanes::TILE;
use crate::{Monitor, Result};

/// With more inputs, queries are seldom dense enough to share an anchor, and it would lie far from them.
pub const ANCHORED_DIMS: usize = 3;

/// The rows that show how dense they are around a query.
const GAUGED_ROWS: usize = 12;

/// The lattice's spacing is a power of two, and at most this share of the radius that an expert's rows fill.
const SPACING: f64 = 0.7;

/// The lattice starts this odd share of a step from the rows' corner, so that rows on a grid do not lie just between two points.
const OFFSET: f64 = 0.1832;

/// How many rows a local expert has. With every row, one exact process serves all queries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbours {
    /// For a query among the training rows.
    pub near: usize,
    /// For a query in a gap between them.
    pub far: usize,
}

impl Neighbours {
    /// The same count for every query.
    pub fn fixed(count: usize) -> Self {
        Self { near: count, far: count }
    }
}

/// What the experts say of a query, before calibration.
#[derive(Debug, Clone)]
pub(crate) struct Estimate {
    pub local: Moments,
    pub global: Option<Moments>,
    /// The query's nearest rows.
    pub nearby: Vec<Neighbour>,
    pub jittered: bool,
}

/// A process's moments at a query, and any parts of them that were asked for.
pub(crate) type Answer = (Moments, Vec<Moments>);

/// Asks a process about at most [`TILE`] queries.
pub(crate) type Ask = fn(&Posterior, &[&[f64]], &dyn Monitor) -> Result<Vec<Answer>>;

/// Makes something of a query's estimate, given the parts from its local expert and from any global basis.
pub(crate) trait Finish<U>: Fn(&[f64], Estimate, [Vec<Moments>; 2]) -> Result<U> + Sync {}

impl<U, F: Fn(&[f64], Estimate, [Vec<Moments>; 2]) -> Result<U> + Sync> Finish<U> for F {}

/// A process, and the rows from which its local experts are drawn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LocalRule<'a> {
    pub process: &'a Process,
    pub index: &'a RowIndex,
    pub global: Option<&'a Global>,
    /// Whether queries take the nearest rows of their anchors.
    pub anchored: bool,
    pub(super) weighing: Weighing,
}

/// The exact process on some rows.
struct Expert {
    posterior: Posterior,
    /// The positions of the nearest of them, with their leave-one-out residuals.
    nearest: Vec<(u32, Residual)>,
}

impl<'a> LocalRule<'a> {
    pub fn new(process: &'a Process, index: &'a RowIndex) -> Self {
        Self { process, index, global: None, anchored: false, weighing: Weighing::Distance }
    }

    /// The answer of an expert that does not see the sorted positions in `hidden`. Any global basis is not asked.
    pub fn estimate(
        &self,
        query: &[f64],
        size: Neighbours,
        hidden: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Estimate> {
        let gauge = self.gauge(query, hidden)?;
        let estimate = |count: usize| {
            let expert = self.expert(&self.anchor(query, gauge, count), count, hidden, monitor)?;
            self.estimate_of(
                query,
                expert.posterior.predict_one(query, monitor)?,
                &expert.nearest,
                &expert.posterior,
            )
        };
        let first = estimate(size.near)?;
        if size.far > size.near && self.surroundings(&first).in_gap() {
            estimate(size.far)
        } else {
            Ok(first)
        }
    }

    fn expert(&self, anchor: &[f64], count: usize, hidden: &[u32], monitor: &dyn Monitor) -> Result<Expert> {
        // The nearest rows go last, where their leave-one-out residuals are almost free.
        let positions = self.index.nearest(anchor, count, hidden)?;
        let posterior =
            self.process.condition(&self.index.select(positions.iter().copied().rev())?, monitor)?;
        let residuals = posterior.leave_one_out(NEARBY.min(positions.len()), monitor)?;
        Ok(Expert { posterior, nearest: positions.into_iter().zip(residuals.into_iter().rev()).collect() })
    }

    pub(super) fn estimate_of(
        &self,
        query: &[f64],
        local: Moments,
        nearest: &[(u32, Residual)],
        expert: &Posterior,
    ) -> Result<Estimate> {
        let mut nearby = Vec::with_capacity(nearest.len());
        for &(position, residual) in nearest {
            nearby.push(self.neighbour(query, position, residual)?);
        }
        Ok(Estimate { local, global: None, nearby, jittered: expert.jitter() > 0.0 })
    }

    /// The radius that a few rows fill around `query`, apart from any gap before them; zero if it has no anchor.
    fn gauge(&self, query: &[f64], hidden: &[u32]) -> Result<f64> {
        let rows = self.index.nearest(query, if self.anchored { GAUGED_ROWS } else { 0 }, hidden)?;
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return Ok(0.0) };
        let [first, last] = [first, last]
            .map(|row| self.index.locate(row).map(|(rows, i)| self.distance(query, rows.inputs(i))));
        Ok((last? - first?).max(0.0).sqrt())
    }

    fn anchor(&self, query: &[f64], gauge: f64, count: usize) -> Vec<f64> {
        let radius = gauge * (count as f64 / GAUGED_ROWS as f64).powf(1.0 / query.len().max(2) as f64);
        let spacing = (SPACING * radius).log2().floor().exp2();
        let snap = |((x, weight), origin): ((&f64, &f64), &f64)| {
            let steps = ((x - origin) * weight / spacing + OFFSET).round() - OFFSET;
            Some(origin + steps * spacing / weight)
                .filter(|snapped| snapped.is_finite() && self.anchored)
                .unwrap_or(*x)
        };
        query.iter().zip(self.index.metric()).zip(self.index.lowest()).map(snap).collect()
    }

    fn distance(&self, query: &[f64], inputs: &[f64]) -> f64 {
        query
            .iter()
            .zip(inputs)
            .zip(self.index.metric())
            .map(|((a, b), weight)| ((a - b) * weight).powi(2))
            .sum()
    }

    pub fn surroundings(&self, estimate: &Estimate) -> Surroundings {
        Surroundings::new(
            estimate.local.latent_variance + self.process.noise_variance,
            &estimate.nearby,
            self.weighing,
        )
    }

    /// The moments that the local expert and any global basis come to, and the query's surroundings.
    pub fn belief(&self, estimate: &Estimate) -> (Moments, Surroundings) {
        let surroundings = self.surroundings(estimate);
        let moments = self.global.zip(estimate.global).map_or(estimate.local, |(global, own)| {
            global.corrected(own, estimate.local, surroundings.noise_scale())
        });
        (moments, surroundings)
    }

    /// The row at `position`, given the residual of its target.
    pub fn neighbour(&self, query: &[f64], position: u32, residual: Residual) -> Result<Neighbour> {
        let (rows, i) = self.index.locate(position)?;
        let residual = residual.of_one(rows.pool(i), self.process.noise(&rows, i));
        Ok(Neighbour {
            residual,
            count: rows.pool(i).0,
            position,
            distance: self.distance(query, rows.inputs(i)),
        })
    }

    /// Hands `take` the estimate of each of the `waiting` queries, which come with their gauges, from experts of `count` rows.
    fn ask_experts<T: Send>(
        &self,
        (queries, waiting): (&[&[f64]], &[(u32, f64)]),
        count: usize,
        ask: Ask,
        take: impl Fn((u32, f64), Estimate, Vec<Moments>) -> Result<T> + Sync,
        monitor: &dyn Monitor,
    ) -> Result<Vec<T>> {
        let mut anchors: Vec<_> = waiting
            .par_iter()
            .with_min_len(256)
            .map(|&(place, gauge)| (self.anchor(queries[place as usize], gauge, count), (place, gauge)))
            .collect();
        if self.anchored {
            anchors.par_sort_by(|a, b| {
                a.0.iter()
                    .zip(&b.0)
                    .map(|(a, b)| a.total_cmp(b))
                    .find(|order| order.is_ne())
                    .unwrap_or(std::cmp::Ordering::Equal)
            });
        }
        let group = |sharing: &&[(Vec<f64>, (u32, f64))]| {
            let Expert { posterior, nearest } = self.expert(&sharing[0].0, count, &[], monitor)?;
            let tile = |some: &[(Vec<f64>, (u32, f64))]| {
                let points: Vec<_> = some.iter().map(|(_, (place, _))| queries[*place as usize]).collect();
                let each = ask(&posterior, &points, monitor)?.into_iter().zip(points).zip(some);
                each.map(|(((local, parts), query), (_, member))| {
                    take(*member, self.estimate_of(query, local, &nearest, &posterior)?, parts)
                })
                .collect()
            };
            if sharing.len() <= TILE {
                tile(sharing)
            } else {
                flattened(sharing.par_chunks(TILE).with_min_len(8).map(tile))
            }
        };
        flattened(
            anchors.chunk_by(|a, b| a.0 == b.0).collect::<Vec<_>>().par_iter().with_max_len(16).map(group),
        )
    }

    /// What `finish` makes of each query.
    pub(super) fn ask_all<U: Send>(
        &self,
        queries: &[&[f64]],
        size: Neighbours,
        ask: Ask,
        finish: &impl Finish<U>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<(u32, U)>> {
        let global = self.global.map(|global| global.posterior(monitor)).transpose()?;
        let global = global.map_or(Ok(Vec::new()), |global| {
            flattened(queries.par_chunks(TILE).map(|tile| ask(global, tile, monitor)))
        })?;
        let finish = |place: u32, estimate: Estimate, parts: Vec<Moments>| {
            let (global, global_parts) = global.get(place as usize).cloned().unzip();
            finish(
                queries[place as usize],
                Estimate { global, ..estimate },
                [parts, global_parts.unwrap_or_default()],
            )
            .map(|made| (place, made))
        };
        let gauged = |place: u32| Ok((place, self.gauge(queries[place as usize], &[])?));
        let all: Vec<_> = self
            .index
            .visiting_order(queries)
            .into_par_iter()
            .with_min_len(32)
            .map(gauged)
            .collect::<Result<_>>()?;
        let near = |member: (u32, f64), estimate, parts| match size.far > size.near
            && self.surroundings(&estimate).in_gap()
        {
            true => Ok(Either::Right(member)),
            false => finish(member.0, estimate, parts).map(Either::Left),
        };
        let (mut done, mut in_gaps) = (Vec::with_capacity(queries.len()), Vec::new());
        for outcome in self.ask_experts((queries, &all), size.near, ask, near, monitor)? {
            outcome.either(|made| done.push(made), |member| in_gaps.push(member));
        }
        done.extend(self.ask_experts(
            (queries, &in_gaps),
            size.far,
            ask,
            |member, estimate, parts| finish(member.0, estimate, parts),
            monitor,
        )?);
        done.sort_unstable_by_key(|made| made.0);
        Ok(done)
    }
}

pub(super) fn flattened<T: Send>(pieces: impl ParallelIterator<Item = Result<Vec<T>>>) -> Result<Vec<T>> {
    Ok(pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
