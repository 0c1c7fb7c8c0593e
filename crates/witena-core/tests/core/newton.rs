use faer::Mat;
use witena_core::numerics::newton::{Budget, Quadratic, maximise};
use witena_core::{Error, Result};

use crate::support::assert_close;

const BUDGET: Budget = Budget { evaluations: 200, tolerance: 1e-14 };

/// Minus Rosenbrock's valley, which peaks at (1, 1), with Gauss and Newton's curvature.
fn valley(point: &[f64]) -> Result<Quadratic> {
    let (x, y) = (point[0], point[1]);
    let residuals = faer::col![1.0 - x, 10.0 * (y - x * x)];
    let jacobian: Mat<f64> = faer::mat![[-1.0, 0.0], [-20.0 * x, 10.0]];
    let gradient = (jacobian.transpose() * &residuals).iter().map(|slope| -slope).collect();
    Ok(Quadratic {
        value: -0.5 * residuals.squared_norm_l2(),
        gradient,
        curvature: jacobian.transpose() * &jacobian,
    })
}

#[test]
fn it_climbs_a_curved_valley() {
    let (top, _) = maximise(valley, &[-1.2, 1.0], &[(-5.0, 5.0); 2], BUDGET).unwrap();
    top.into_iter().for_each(|coordinate| assert_close(coordinate, 1.0, 1e-5));
}

#[test]
fn it_stops_at_a_bound_and_still_climbs_along_it() {
    let (top, _) = maximise(valley, &[-1.2, 1.0], &[(-5.0, 0.5), (-5.0, 5.0)], BUDGET).unwrap();
    assert_eq!(top[0], 0.5);
    assert_close(top[1], 0.25, 1e-6);
}

#[test]
fn it_backs_away_from_steps_that_do_not_factor() {
    let mut failures = 0;
    let fragile = |point: &[f64]| {
        // Far too little curvature, so that steps overshoot the peak at 1 into the region that fails.
        failures += usize::from(point[0] > 1.1);
        let (value, gradient) = (-50.0 * (point[0] - 1.0).powi(2), vec![-100.0 * (point[0] - 1.0)]);
        (point[0] <= 1.1)
            .then(|| Quadratic { value, gradient, curvature: faer::mat![[0.1]] })
            .ok_or(Error::NotPositiveDefinite)
    };
    assert_close(maximise(fragile, &[0.3], &[(-5.0, 5.0)], BUDGET).unwrap().0[0], 1.0, 1e-6);
    assert!(failures > 0);
}

#[test]
fn an_interruption_is_not_taken_for_a_bad_step() {
    let interrupted =
        |point: &[f64]| if point == [0.0, 0.0] { valley(point) } else { Err(Error::Interrupted) };
    assert!(matches!(maximise(interrupted, &[0.0, 0.0], &[(-5.0, 5.0); 2], BUDGET), Err(Error::Interrupted)));
}
