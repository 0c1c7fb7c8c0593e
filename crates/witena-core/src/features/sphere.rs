//! Latitude and longitude as points on the unit sphere, whose distances are chords: there is no seam and no pole.

use serde::{Deserialize, Serialize};

/// Axes that point east, north and up at the middle of the data, so that a length-scale for each means something.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sphere {
    /// The middle's latitude, in degrees.
    pub latitude: f64,
    /// Its longitude.
    pub longitude: f64,
}

impl Sphere {
    /// The axes for some (latitude, longitude) in degrees.
    pub fn around(places: impl Iterator<Item = (f64, f64)>) -> Self {
        let greenwich = Self { latitude: 0.0, longitude: 0.0 };
        let [east, north, up] = places.fold([0.0; 3], |sums, (latitude, longitude)| {
            let [east, north, down] = greenwich.point(latitude, longitude);
            [sums[0] + east, sums[1] + north, sums[2] + 1.0 - down]
        });
        Self { latitude: north.atan2(east.hypot(up)).to_degrees(), longitude: east.atan2(up).to_degrees() }
    }

    /// How far east, north and down from the middle a place is, in radii.
    pub fn point(&self, latitude: f64, longitude: f64) -> [f64; 3] {
        let (rise, turn) =
            ((latitude - self.latitude).to_radians(), (longitude - self.longitude).to_radians());
        let (circle, (sin, cos)) = (latitude.to_radians().cos(), self.latitude.to_radians().sin_cos());
        // 1 − cos, without losing the digits of a small angle.
        let versine = |angle: f64| 2.0 * (0.5 * angle).sin().powi(2);
        let inward = circle * versine(turn);
        [circle * turn.sin(), rise.sin() + sin * inward, versine(rise) + cos * inward]
    }

    /// How far that point moves for a degree of latitude, and for a degree of longitude.
    pub fn slopes(&self, latitude: f64, longitude: f64) -> [[f64; 3]; 2] {
        // Each coordinate is a sinusoid in each angle, so a difference over half a turn is exact.
        [(90.0, 0.0), (0.0, 90.0)].map(|(north, east)| {
            let [ahead, behind] =
                [1.0, -1.0].map(|sign| self.point(latitude + sign * north, longitude + sign * east));
            std::array::from_fn(|axis| (0.5 * (ahead[axis] - behind[axis])).to_radians())
        })
    }
}
