//! The default model: a committee whose kernel is chosen from the data.
//!
//! 1. One Matérn 5/2 leaf is trained on small modules, which are cut again once its length-scales are known.
//! 2. Candidates with one or two scales start from it, are trained briefly, and meet the same held-out rows.
//! 3. The winner is trained on a sample of full-sized modules at all scales.
//! 4. Held-out rows set the neighbour counts and the calibration.

mod candidates;

use crate::committee::held_out::Exam;
use crate::committee::partition::Module;
use crate::committee::start::Sampler;
use crate::committee::training::Trained;
use crate::committee::tuning::{EXAM_ROWS, tune};
use crate::committee::{Account, DEFAULT_MODULE_SIZE, Fitted};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Rows, Stage};
use candidates::Contest;

/// Compact modules in the final sample. More hardly move a kernel with a length-scale per input.
const FINAL_MODULES: usize = 18;

/// Up to this many rows, the final training is the exact process's.
const EXACT_ROWS: usize = 1500;

/// What the user fixed of the default model.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The most rows in a module; chosen from the data if `None`.
    pub module_size: Option<usize>,
    /// Rows in a local expert; chosen from the data if `None`.
    pub neighbours: Option<usize>,
    /// Seeds the samples of modules and of held-out rows.
    pub seed: u64,
}

/// Fits the default model to two or more rows.
pub fn fit(rows: &Rows, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    let mut sampler = Sampler::new(rows, plan.seed);
    let contest = Contest::new(rows, &sampler.inputs, monitor);
    let rough = contest.rough(&mut sampler)?;
    let winner = contest.choose(&rough, &mut sampler, plan.seed)?;

    let size =
        plan.module_size.unwrap_or(if rows.len() <= EXACT_ROWS { rows.len() } else { DEFAULT_MODULE_SIZE });
    let modules = sampler.at_all_scales(&winner, size, FINAL_MODULES);
    let trained = contest.train(
        &winner,
        &modules,
        Some(Stage::Training),
        Budget { evaluations: 16, tolerance: 1e-4 * rows_in(&modules) as f64 },
    )?;

    let (index, exam) = examine(rows, &trained, &modules, &sampler, EXAM_ROWS, plan.seed)?;
    let (committee, held_out) = tune(trained.process, index, plan.neighbours, &exam, monitor)?;
    Ok(Fitted {
        committee,
        account: Account { modules: modules.len(), log_evidence: None, held_out },
        jittered: false,
    })
}

fn rows_in(modules: &[Module]) -> usize {
    modules.iter().map(Vec::len).sum()
}

/// An index under the trained metric, and `count` held-out rows: from outside `modules` if most rows are.
fn examine(
    rows: &Rows,
    trained: &Trained,
    modules: &[Module],
    sampler: &Sampler,
    count: usize,
    seed: u64,
) -> Result<(RowIndex, Exam)> {
    let (index, order) = RowIndex::build(rows, trained.process.kernel.metric(&sampler.inputs));
    let mut seen = vec![false; rows.len()];
    modules.iter().flatten().for_each(|&row| seen[row as usize] = true);
    let mut candidates = rows.positions();
    // The few rows that a large sample of modules leaves over lie in a few places, and stand for nothing.
    let all_unseen = 4 * rows_in(modules) < rows.len();
    candidates.retain(|&position| !(all_unseen && seen[order[position as usize] as usize]));
    let optimism = if all_unseen { 0.0 } else { trained.effective_parameters / rows.len() as f64 };
    let exam = Exam::draw(&index, &candidates, count, optimism, seed)?;
    Ok((index, exam))
}
