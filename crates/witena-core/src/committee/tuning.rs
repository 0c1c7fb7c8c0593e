//! Choosing the neighbour counts and the calibration on held-out rows.

use super::calibration::Calibration;
use super::held_out::{Case, Judge, Trial, holes, scattered, scores};
use super::training::knob;
use super::{Committee, Neighbours};
use crate::expert::Process;
use crate::neighbours::RowIndex;
use crate::numerics::random::{Purpose, sample, stream};
use crate::scores::{DEFAULT_LEVEL, Scores};
use crate::{Monitor, Result, Stage};

/// Up to this many rows, the exact process predicts faster than local experts would.
pub(crate) const WHOLE_ROWS: usize = 2048;

/// The neighbour counts to choose from. Each costs two to three times as much as the last.
const LADDER: [usize; 6] = [32, 64, 128, 192, 288, 416];

/// How much training has seen of the rows that will be held out.
pub(crate) struct Exposure {
    /// Positions in the index of rows that were in no module.
    pub unseen: Vec<u32>,
    /// Trained parameters per row seen, by which rows that were seen flatter the model.
    pub optimism: f64,
}

/// Held-out rows of both kinds.
pub(crate) struct Exam {
    pub scattered: Vec<Case>,
    pub holes: Vec<Case>,
    optimism: f64,
}

impl Exam {
    /// Up to `count` scattered rows, unseen ones as far as they last, and a third as many in holes.
    pub fn draw(index: &RowIndex, exposure: &Exposure, count: usize, seed: u64) -> Result<Self> {
        let mut rng = stream(seed, Purpose::HeldOut);
        // The few rows that a sample of modules leaves over lie in a few places, and stand for nothing.
        let (rows, optimism) = if 2 * exposure.unseen.len() > index.len() {
            (sample(&mut rng, &exposure.unseen, count), 0.0)
        } else {
            (sample(&mut rng, &(0..index.len() as u32).collect::<Vec<_>>(), count), exposure.optimism)
        };
        Ok(Self { scattered: scattered(&rows), holes: holes(index, count / 3, &mut rng)?, optimism })
    }
}

/// A calibrated committee, and its scores on scattered held-out rows.
pub(crate) fn tune(
    process: Process,
    index: RowIndex,
    neighbours: Option<usize>,
    exposure: &Exposure,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<(Committee, Option<Scores>)> {
    monitor.progress(Stage::Calibrating, 0, 2);
    let (len, exam) = (index.len(), Exam::draw(&index, exposure, knob("EXAM", 3000.0) as usize, seed)?);
    let mut committee =
        Committee::new(process, index, Neighbours::fixed(neighbours.unwrap_or(len).min(len)), None);
    if len < 2 {
        return Ok((committee, None));
    }
    if neighbours.is_none() && len > WHOLE_ROWS {
        committee.neighbours = choose_neighbours(&committee, &exam, monitor)?;
    }
    monitor.progress(Stage::Calibrating, 1, 2);
    let judge = Judge::new(&committee, committee.neighbours, monitor)?;
    let (near, far) = (judge.run(&exam.scattered, monitor)?, judge.run(&exam.holes, monitor)?);
    if std::env::var_os("DUMP").is_some() {
        println!("O,{}", exam.optimism);
        for (kind, trials) in [("S", &near), ("H", &far)] {
            for t in trials {
                println!("{kind},{},{}", t.residual.error, t.surroundings.dump());
            }
        }
    }
    let calibration = Calibration::fit(&near, &far, exam.optimism);
    let held_out =
        scores(near.iter().map(|trial| calibration.apply(trial)), calibration.interval_width(DEFAULT_LEVEL));
    committee.calibration = Some(calibration);
    Ok((committee, held_out))
}

fn choose_neighbours(committee: &Committee, exam: &Exam, monitor: &dyn Monitor) -> Result<Neighbours> {
    let near = climb(committee, &exam.scattered[..exam.scattered.len().min(1000)], LADDER[0], monitor)?;
    let first = Judge::Local(committee, Neighbours::fixed(near));
    let trials = first.run(&exam.holes, monitor)?;
    if std::env::var("TRACE").is_ok() {
        eprintln!("in gap {}", trials.iter().filter(|t| t.surroundings.in_gap()).count());
    }
    let far = climb(committee, &exam.holes, near, monitor)?;
    Ok(Neighbours { near, far })
}

fn climb(committee: &Committee, cases: &[Case], from: usize, monitor: &dyn Monitor) -> Result<usize> {
    let mut best = (from, f64::INFINITY);
    for count in LADDER.into_iter().filter(|&count| count >= from) {
        let trials = Judge::Local(committee, Neighbours::fixed(count)).run(cases, monitor)?;
        let l = loss(&trials);
        if std::env::var("TRACE").is_ok() {
            eprintln!("k {count} loss {l:.4} {:?}", scores(trials.iter().map(|t| t.residual), 1.96));
        }
        if l < best.1 - 0.005 {
            best = (count, l)
        } else if std::env::var("TRACE").is_err() {
            break;
        }
    }
    Ok(best.0)
}

pub(crate) fn loss(trials: &[Trial]) -> f64 {
    let c = Calibration::fit(trials, &[], 0.0);
    scores(trials.iter().map(|t| c.apply(t)), 1.0).map_or(0.0, |s| s.nll)
}
