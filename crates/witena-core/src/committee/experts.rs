//! The modules' posteriors, factored when first asked for and kept while there is room.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::partition::Module;
use super::{Committee, Origin};
use crate::error::get_or_make;
use crate::expert::Posterior;
use crate::numerics::random::{Purpose, sample, stream};
use crate::{Monitor, Result};

/// Factors are kept up to this many bytes. The others are made again for each batch of queries, which costs
/// as much as a third as many queries as a module has rows.
const KEPT_BYTES: usize = 256 << 20;

/// Results of modules that wait to be added up, for each thread.
const WAITING_PER_THREAD: usize = 8;

#[derive(Debug)]
pub(super) struct Experts {
    pub modules: Vec<Module>,
    /// Rows that every expert has besides its module's.
    common: Module,
    kept: Vec<OnceLock<Arc<Posterior>>>,
}

impl Experts {
    /// Experts that keep no factor, for a single pass.
    pub fn passing(modules: Vec<Module>) -> Self {
        Self { modules, common: Vec::new(), kept: Vec::new() }
    }

    fn keeping(modules: Vec<Module>, common: Module) -> Self {
        let mut bytes = 0;
        let fits = |module: &&Module| {
            bytes += 8 * (module.len() + common.len() + 32).pow(2);
            bytes <= KEPT_BYTES
        };
        let room = modules.iter().take_while(fits).count().max(1);
        Self { kept: (0..room).map(|_| OnceLock::new()).collect(), modules, common }
    }

    pub fn get(&self, committee: &Committee, module: usize, monitor: &dyn Monitor) -> Result<Arc<Posterior>> {
        let place = self.kept.get(module);
        if let Some(posterior) = place.and_then(OnceLock::get) {
            return Ok(posterior.clone());
        }
        let rows = committee.index.select([&self.common[..], &self.modules[module]].concat().into_iter())?;
        let posterior = Arc::new(committee.process_of(module).condition(&rows, monitor)?);
        Ok(place.map_or(posterior.clone(), |place| place.get_or_init(|| posterior).clone()))
    }

    /// Runs `work` on each expert in parallel, and hands the results to `gather` in module order. Returns
    /// whether any expert needed jitter.
    pub fn fold<T: Send>(
        &self,
        committee: &Committee,
        monitor: &dyn Monitor,
        work: impl Fn(&Posterior) -> Result<T> + Sync,
        mut gather: impl FnMut(usize, T),
    ) -> Result<bool> {
        let (numbers, mut jittered): (Vec<_>, _) = ((0..self.modules.len()).collect(), false);
        for some in numbers.chunks(WAITING_PER_THREAD * rayon::current_num_threads()) {
            let run = |&module: &usize| {
                self.get(committee, module, monitor).and_then(|p| Ok((work(&p)?, p.jitter())))
            };
            let results: Vec<_> = some.par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
            for (&module, (result, jitter)) in some.iter().zip(results) {
                jittered |= jitter > 0.0;
                gather(module, result);
            }
        }
        Ok(jittered)
    }
}

impl Committee {
    /// An expert for each module.
    pub(super) fn experts(&self) -> Result<&Experts> {
        get_or_make(&self.experts[0], || Ok(Experts::keeping(self.modules()?, Vec::new())))
    }

    /// An expert on the communication set, and then one on that set together with each other module. The set
    /// is the first module if the user named the modules, and otherwise a random sample of their average size.
    pub(super) fn communicating_experts(&self) -> Result<&Experts> {
        get_or_make(&self.experts[1], || {
            let (mut modules, roster) = (self.modules()?, self.members.roster);
            let common = if roster.origin == Origin::Column {
                modules.remove(0)
            } else {
                let (all, mut rng): (Vec<_>, _) =
                    ((0..self.index.len() as u32).collect(), stream(roster.seed, Purpose::Communication));
                let mut common = sample(&mut rng, &all, all.len().div_ceil(modules.len()));
                common.sort_unstable();
                modules.iter_mut().for_each(|module| module.retain(|row| common.binary_search(row).is_err()));
                modules.retain(|module| !module.is_empty());
                common
            };
            modules.insert(0, Vec::new());
            Ok(Experts::keeping(modules, common))
        })
    }
}
