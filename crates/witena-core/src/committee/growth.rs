//! The same committee on more rows, or on fewer. Its hyperparameters and calibration stay.

use rayon::prelude::*;

use super::partition::{Module, Partition, by_label};
use super::sites::{Repeats, Sites};
use super::tuning::{LADDER, WHOLE_ROWS};
use super::{Committee, Members, Neighbours, Origin, Roster};
use crate::neighbours::RowIndex;
use crate::scores::gaussian_quantile;
use crate::{Monitor, Result, Rows};

/// Which modules new rows join.
#[derive(Debug, Clone)]
pub enum Placement {
    /// The one module of the exact process.
    Together,
    /// Those that this partition would have given them, for modules of this size. One that doubles is cut again.
    As(Partition, usize),
    /// The modules of these numbers, which go on from the last without a gap.
    Numbered(Vec<u32>),
}

/// How a committee takes in rows.
#[derive(Debug, Clone)]
pub struct Growth {
    /// Which modules they join.
    pub placement: Placement,
    /// What is made of repeated inputs.
    pub repeats: Repeats,
    /// Rows in a local expert, if the user fixed that.
    pub neighbours: Option<usize>,
}

impl Committee {
    /// The committee with `more` rows, and the new position of each of its own rows and then of each of those.
    pub fn grown(&self, more: &Rows, growth: &Growth, monitor: &dyn Monitor) -> Result<(Self, Vec<u32>)> {
        let all = self.index.all_rows()?.joined(more);
        // Repeats that were counted before are measurements, and so are any more of them.
        let measured = growth.repeats != Repeats::Kept && (0..all.len()).any(|i| all.pool(i).0 > 1.0);
        let sites = Sites::new(&all, if measured { Repeats::Pooled } else { growth.repeats });
        let (rows, Roster { origin, seed, .. }) = (sites.rows(), self.members.roster);
        let (index, positions) = RowIndex::build(rows, self.index.metric().to_vec());
        monitor.check()?;
        let members = match growth.placement {
            Placement::As(_, size) if origin == Origin::OnDemand => {
                Members::on_demand(rows.len(), size, seed)
            }
            _ => {
                let mut labels = vec![0; rows.len()];
                let each = self.labels_with(more, &growth.placement)?.into_iter().enumerate();
                each.rev().for_each(|(row, label)| labels[sites.site_of(row as u32)] = label);
                self.regrouped(self.within_size(rows, &labels, &growth.placement, monitor)?, &positions)
            }
        };
        let neighbours = match (&growth.placement, growth.neighbours) {
            (Placement::Together, _) => Neighbours::fixed(rows.len()),
            (_, Some(count)) => Neighbours::fixed(count.min(rows.len())),
            _ if self.neighbours.near < self.index.len() => self.neighbours,
            _ if rows.len() <= 2 * WHOLE_ROWS || !members.processes.is_empty() => {
                Neighbours::fixed(rows.len())
            }
            _ => Neighbours::fixed(LADDER[LADDER.len() - 1]),
        };
        let committee = Self::new(self.process.clone(), index, members, neighbours, self.calibration.clone());
        let global = self.global.as_ref().map(|global| global.grown(more, monitor)).transpose()?;
        Ok((committee.with(global, self.anchored), sites.locate(&positions)))
    }

    /// The committee without the rows at the sorted `positions`, which must leave some.
    pub fn without(&self, positions: &[u32]) -> Result<Self> {
        let (mut kept, mut modules) = (Vec::new(), Vec::new());
        for (number, module) in self.modules()?.into_iter().enumerate() {
            let first = kept.len() as u32;
            kept.extend(module.into_iter().filter(|row| positions.binary_search(row).is_err()));
            modules.push((number, (first..kept.len() as u32).collect::<Module>()));
        }
        modules.retain(|module| !module.1.is_empty());
        let (index, positions) =
            RowIndex::build(&self.index.select(kept.into_iter())?, self.index.metric().to_vec());
        let members = self.regrouped(modules, &positions);
        Ok(Self::new(self.process.clone(), index, members, self.neighbours, self.calibration.clone()))
    }

    /// A row for each observation, module after module; the modules of those rows; and the first of them that each
    /// position holds. A pool has kept only its average and spread, so its observations are Gaussian quantiles with those.
    pub fn observations(&self) -> Result<(Rows, Vec<Module>, Vec<u32>)> {
        let all = self.index.all_rows()?;
        let (mut values, mut modules, mut firsts, mut count) =
            (Vec::new(), Vec::new(), vec![0; all.len()], 0);
        for module in self.modules()? {
            let start = count;
            for i in module.into_iter().map(|row| row as usize) {
                let (pooled, squares) = all.pool(i);
                let quantile = |k: u32| {
                    if pooled > 1.0 { gaussian_quantile((f64::from(k) + 0.5) / pooled) } else { 0.0 }
                };
                let quantiles = (0..pooled as u32).map(quantile);
                let stretch =
                    (squares / quantiles.clone().map(|z| z * z).sum::<f64>().max(f64::MIN_POSITIVE)).sqrt();
                for z in quantiles {
                    values.extend(all.inputs(i).iter().chain([&(all.target(i) + stretch * z)]));
                    values.extend(all.extras().known_noise.then(|| all.known_noise(i)));
                }
                (firsts[i], count) = (count, count + pooled as u32);
            }
            modules.push((start..count).collect());
        }
        Ok((Rows::new(all.dims(), all.extras().known_noise, values), modules, firsts))
    }

    /// The module of each of its own rows, and then of each of `more`.
    fn labels_with(&self, more: &Rows, placement: &Placement) -> Result<Vec<u32>> {
        let (mut labels, count) = (self.members.labels.labels()?, self.members.roster.count);
        let in_last = labels.iter().filter(|&&label| label as usize + 1 == count).count();
        let label = |i: usize| {
            Ok(match placement {
                Placement::Together => 0,
                Placement::Numbered(numbers) => numbers[i],
                Placement::As(Partition::Random, _) => ((labels.len() + i) % count) as u32,
                Placement::As(Partition::Consecutive, size) => {
                    (count - 1 + (in_last.min(*size) + i) / size) as u32
                }
                Placement::As(..) => labels[self.index.nearest(more.inputs(i), 1, &[])?[0] as usize],
            })
        };
        let new: Vec<u32> = (0..more.len()).into_par_iter().map(label).collect::<Result<_>>()?;
        labels.extend(new);
        Ok(labels)
    }

    /// The modules of `labels`, each with its label, after any that has doubled is cut.
    fn within_size(
        &self,
        rows: &Rows,
        labels: &[u32],
        placement: &Placement,
        monitor: &dyn Monitor,
    ) -> Result<Vec<(usize, Module)>> {
        let mut modules = Vec::new();
        for module in by_label(labels, u32::cmp) {
            let label = labels[module[0] as usize] as usize;
            match *placement {
                Placement::As(partition, size) if module.len() / 2 >= size => {
                    let parts = partition.cut(
                        &rows.select(&module),
                        self.index.metric(),
                        size,
                        self.members.roster.seed,
                        monitor,
                    )?;
                    modules.extend(
                        parts.iter().map(|part| (label, part.iter().map(|&i| module[i as usize]).collect())),
                    );
                }
                _ => modules.push((label, module)),
            }
        }
        Ok(modules)
    }

    /// Members for `modules`, each of which has the hyperparameters of the module whose number stands beside it.
    fn regrouped(&self, modules: Vec<(usize, Module)>, positions: &[u32]) -> Members {
        let (heirs, modules): (Vec<usize>, Vec<Module>) = modules.into_iter().unzip();
        let heirs = heirs.into_iter().filter(|_| !self.members.processes.is_empty());
        let Roster { origin, seed, .. } = self.members.roster;
        let origin = if origin == Origin::OnDemand { Origin::Partition } else { origin };
        Members {
            processes: heirs.map(|number| self.process_of(number).clone()).collect(),
            ..Members::listed(&modules, positions, origin, seed)
        }
    }
}
