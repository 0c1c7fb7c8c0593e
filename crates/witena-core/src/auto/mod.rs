//! draft
use crate::committee::held_out::Judge;
use crate::committee::start::{Sampler, ranked_starts, target_variance};
use crate::committee::training::{Limits, Trainer, knob};
use crate::committee::tuning::*;
use crate::committee::{Account, Committee, Fitted, Neighbours};
use crate::expert::Process;
use crate::kernel::{Family, Kernel, Leaf};
use crate::neighbours::RowIndex;
use crate::numerics::newton::Budget;
use crate::{Monitor, Result, Rows, Stage};

/// x
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// x
    pub module_size: usize,
    /// x
    pub neighbours: Option<usize>,
    /// x
    pub seed: u64,
}
/// x
pub fn fit(rows: &Rows, plan: &Plan, monitor: &dyn Monitor) -> Result<Fitted> {
    let t0 = std::time::Instant::now();
    let tr = |s: &str| {
        if std::env::var("TRACE").is_ok() {
            eprintln!("== {:.3} {s}", t0.elapsed().as_secs_f64())
        }
    };
    let mut sampler = Sampler::new(rows, plan.seed);
    let v = target_variance(rows);
    let root = (rows.dims() as f64).sqrt();
    let leaf = Leaf {
        family: Family::Matern52,
        columns: (0..rows.dims()).collect(),
        variance: v,
        length_scales: sampler.inputs.iter().map(|s| s.scale() * root).collect(),
        shape: 1.0,
    };
    let typical = Process { kernel: Kernel::sum(vec![leaf.clone()]), noise_variance: v };
    let limits = Limits::around(&typical);
    let trainer = Trainer { rows, limits: &limits, stage: None, monitor };
    let modules = sampler.at_all_scales(&typical, 256, 6);
    let starts = ranked_starts(&typical, &vec![None; typical.values().len()], rows, &modules, monitor)?;
    let b = |e: f64, t: f64| Budget { evaluations: e as usize, tolerance: t };
    let one = trainer.train(&starts[0], &modules, b(10.0, 1.0))?;
    let modules = sampler.at_all_scales(&one.process, 256, 12);
    let one = trainer.train(&one.process, &modules, b(10.0, 1.0))?;
    tr("single");
    let typical2 = Process { kernel: Kernel::sum(vec![leaf.clone(), leaf.clone()]), noise_variance: v };
    let limits = Limits::around(&typical2);
    let trainer = Trainer { limits: &limits, ..trainer };
    let modules = sampler.at_all_scales(&one.process, 256, 12);
    let (mut index, _) = RowIndex::build(rows, one.process.kernel.metric(&sampler.inputs));
    let exam = Exam::draw(&index, &Exposure { unseen: vec![], optimism: 0.0 }, 1500, plan.seed)?;
    use Family::*;
    let mut best: Option<(f64, Process)> = None;
    for (i, (a, c)) in [
        (Se, Se),
        (Matern52, Matern52),
        (Matern32, Matern32),
        (Matern32, Matern12),
        (Matern12, Matern12),
        (Matern12, Matern52),
        (Matern32, Se),
    ]
    .into_iter()
    .enumerate()
    {
        if knob("PAIR", i as f64) != i as f64 {
            continue;
        }
        let l = &one.process.kernel.leaves()[0];
        let part = |family, share: f64, stretch: f64| Leaf {
            family,
            variance: l.variance * share,
            length_scales: l.length_scales.iter().map(|x| x * stretch).collect(),
            ..l.clone()
        };
        let start = Process {
            kernel: Kernel::sum(vec![
                part(a, knob("S1", 0.2), knob("L1", 0.6)),
                part(c, 0.6, knob("L2", 3.0)),
            ]),
            noise_variance: one.process.noise_variance.max(1e-4 * v),
        };
        let t = trainer.train(&start, &modules, b(knob("E1", 12.0), 0.5))?;
        let committee = Committee::new(t.process.clone(), index, Neighbours::fixed(64), None);
        let judge = Judge::new(&committee, Neighbours::fixed(64), monitor)?;
        let (s, h) = (judge.run(&exam.scattered, monitor)?, judge.run(&exam.holes, monitor)?);
        let r = |t: &[crate::committee::held_out::Trial]| {
            (t.iter().map(|t| t.residual.error.powi(2)).sum::<f64>() / t.len() as f64 / v).sqrt()
        };
        tr(&format!(
            "{a:?} {c:?} objective {:.1} scattered {:.4} {:.4} holes {:.4} {:.4}",
            t.objective,
            loss(&s),
            r(&s),
            loss(&h),
            r(&h)
        ));
        index = RowIndex::build(rows, one.process.kernel.metric(&sampler.inputs)).0;
        if best.as_ref().is_none_or(|b| t.objective > b.0) {
            best = Some((t.objective, t.process));
        }
    }
    let process = best.unwrap().1;
    let modules = sampler.at_all_scales(&process, knob("MS", 512.0) as usize, knob("MC", 18.0) as usize);
    let t = Trainer { stage: Some(Stage::Training), ..trainer }.train(
        &process,
        &modules,
        b(knob("E2", 20.0), 0.5),
    )?;
    tr("final");
    let (index, _) = RowIndex::build(rows, t.process.kernel.metric(&sampler.inputs));
    let exposure = Exposure {
        unseen: vec![],
        optimism: t.effective_parameters / modules.iter().map(Vec::len).sum::<usize>() as f64,
    };
    let (committee, held_out) = tune(t.process, index, plan.neighbours, &exposure, plan.seed, monitor)?;
    tr("tuned");
    Ok(Fitted {
        committee,
        account: Account { modules: modules.len(), log_evidence: None, held_out },
        jittered: false,
    })
}
