use std::f64::consts::PI;

use witena::{Goal, Mean, Method, Model, Notice, PredictSettings, Silent, Suggestions, UpdateSettings};

use crate::support::{Data, METHODS, fixed, settings, waves, with};

fn suggest(model: &Model, candidates: &Data, goal: Goal, count: usize) -> Suggestions {
    model.suggest(&candidates.table(), goal, count, &PredictSettings::default(), &Silent).unwrap()
}

#[test]
fn each_pick_is_the_least_known_once_those_before_it_are_measured() {
    let (mut data, candidates) = (Data::draw(15, 2, 0, 0.0, waves), Data::draw(900, 2, 1, 0.0, waves));
    let mut settings = fixed(Method::Gp, "matern52(variance=1, length_scale=0.3)", 0.0);
    settings.mean = Mean::Zero;
    let picks = suggest(&data.fit(&settings), &candidates, Goal::Explore, 8);
    for (&row, worth) in picks.rows.iter().zip(picks.worth) {
        let sds = data.fit(&settings).predict(&candidates.table()).unwrap().sd_latent;
        assert!(sds.iter().all(|&sd| sd <= sds[row]) && (worth - sds[row]).abs() < 1e-5);
        data.0.push(candidates.0[row].clone());
    }
}

#[test]
fn a_batch_spreads_out_under_every_model_and_goal() {
    let candidates = Data::draw(3000, 2, 1, 0.0, waves);
    for settings in METHODS
        .map(settings)
        .into_iter()
        .chain([with(Method::Auto, |settings| settings.neighbours = Some(20))])
    {
        let model = Data::draw(40, 2, 0, 0.1, waves).fit(&settings);
        for goal in [Goal::Explore, Goal::Minimise, Goal::Maximise] {
            let picks = suggest(&model, &candidates, goal, 4);
            let apart = |a: usize, b: usize| {
                (candidates.0[a][0] - candidates.0[b][0]).hypot(candidates.0[a][1] - candidates.0[b][1])
            };
            let least = (0..4)
                .flat_map(|a| (0..a).map(move |b| (a, b)))
                .map(|(a, b)| apart(picks.rows[a], picks.rows[b]))
                .fold(1.0, f64::min);
            assert!(
                least > if goal == Goal::Explore { 0.15 } else { 0.02 },
                "{:?} {goal:?}: {least}",
                settings.method
            );
            let first = candidates.0[picks.rows[0]][2];
            assert!(goal == Goal::Explore || (first > 0.0) == (goal == Goal::Maximise));
        }
    }
}

#[test]
fn too_few_candidates_are_all_given_once() {
    let data = Data::draw(20, 2, 0, 0.0, |_| 1.0);
    let mut picks =
        suggest(&data.fit(&settings(Method::Auto)), &Data(vec![data.0[0].clone(); 3]), Goal::Minimise, 5);
    picks.rows.sort_unstable();
    assert_eq!((picks.rows, picks.predictions.notices), (vec![0, 1, 2], vec![Notice::FewCandidates(3)]));
}

#[test]
fn candidates_that_were_measured_come_last() {
    let data = Data::draw(30, 2, 0, 0.5, waves);
    let candidates = Data([data.0.clone(), Data::draw(3, 2, 1, 0.0, waves).0].concat());
    for goal in [Goal::Explore, Goal::Minimise] {
        assert!(
            suggest(&data.fit(&settings(Method::Auto)), &candidates, goal, 3)
                .rows
                .iter()
                .all(|&row| row >= 30)
        );
    }
}

fn branin(unit: &[f64]) -> f64 {
    let (x, y) = (15.0 * unit[0] - 5.0, 15.0 * unit[1]);
    (y - 5.1 * x * x / (4.0 * PI * PI) + 5.0 * x / PI - 6.0).powi(2)
        + 10.0 * (1.0 - 1.0 / (8.0 * PI)) * x.cos()
        + 10.0
}

#[test]
fn a_design_loop_finds_the_minimum_of_branins_function_in_40_runs() {
    let mut retrain = UpdateSettings::default();
    retrain.retrain = true;
    let shortfall = |seed: u64| {
        let first = Data::draw(8, 2, seed, 0.0, branin);
        let (mut model, mut best) = (first.fit(&settings(Method::Auto)), f64::MAX);
        for run in 8..40 {
            let candidates = Data::draw(2000, 2, 100 * (seed + 1) + run, 0.0, branin);
            let next =
                Data(vec![candidates.0[suggest(&model, &candidates, Goal::Minimise, 1).rows[0]].clone()]);
            (model, best) =
                (model.update(&next.table(), &retrain, &Silent).unwrap().model, best.min(next.0[0][2]));
        }
        best - 0.397_887
    };
    let shortfalls: Vec<f64> = (0..10).map(shortfall).collect();
    assert!(shortfalls.iter().filter(|&&shortfall| shortfall < 0.05).count() >= 9, "{shortfalls:?}");
}
