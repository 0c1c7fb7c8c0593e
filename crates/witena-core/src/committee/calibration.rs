//! draft
use super::held_out::Trial;
use crate::expert::Residual;
use crate::scores::gaussian_width;
use serde::{Deserialize, Serialize};
pub(crate) const NEARBY: usize = 32;
#[derive(Debug, Clone, Copy)]
pub(crate) struct Surroundings {
    v: f64,
    e: [f64; NEARBY],
    vs: [f64; NEARBY],
    n: usize,
}
impl Surroundings {
    pub fn new(v: f64, nearby: impl Iterator<Item = Residual>) -> Self {
        let mut s = Self { v, e: [0.0; NEARBY], vs: [1.0; NEARBY], n: 0 };
        for (i, r) in nearby.enumerate() {
            s.e[i] = r.error;
            s.vs[i] = r.variance;
            s.n += 1;
        }
        s
    }
    fn gap(&self) -> f64 {
        self.v / (self.vs[..self.n].iter().sum::<f64>() / self.n as f64)
    }
    pub fn in_gap(&self) -> bool {
        self.gap() > super::training::knob("GAP", 2.0)
    }
    pub fn dump(&self) -> String {
        format!(
            "{},{},{}",
            self.v,
            self.n,
            self.e.iter().chain(&self.vs).map(|x| format!("{x:e}")).collect::<Vec<_>>().join(",")
        )
    }
    fn local(&self) -> f64 {
        let n = self.n.min(24);
        ((0..n).map(|i| self.e[i].powi(2) / self.vs[i]).sum::<f64>() + 4.0) / (n as f64 + 3.0)
    }
}
/// x
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {}
impl Calibration {
    pub(crate) fn fit(_s: &[Trial], _h: &[Trial], _optimism: f64) -> Self {
        Self {}
    }
    pub(crate) fn factor(&self, s: &Surroundings) -> f64 {
        let w = (3.0 / s.gap()).min(1.0);
        w * s.local() + 1.0 - w
    }
    pub(crate) fn interval_width(&self, level: f64) -> f64 {
        gaussian_width(level)
    }
    pub(crate) fn apply(&self, t: &Trial) -> Residual {
        Residual { error: t.residual.error, variance: t.residual.variance * self.factor(&t.surroundings) }
    }
    /// x
    pub fn is_valid(&self) -> bool {
        true
    }
}
