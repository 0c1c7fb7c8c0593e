//! The arithmetic of turning columns that are not plain numbers into inputs.

mod axes;
pub mod cycle;
pub mod effects;
mod sphere;
mod warp;

pub use axes::Axes;
pub use sphere::Sphere;
pub use warp::Warp;

use crate::Spread;

/// The least-squares line through `points`: its slope, and their correlation.
pub fn line(points: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let (x, y) = (Spread::of(points.clone().map(|p| p.0)), Spread::of(points.clone().map(|p| p.1)));
    let correlation =
        Spread::of(points.map(|p| (p.0 - x.mean) / x.scale() * ((p.1 - y.mean) / y.scale()))).mean;
    (correlation * y.sd / x.scale(), correlation)
}
