//! The kinds of leaf, and the profile k(r²) of each stationary one.

use fearless_simd::{f64x8, prelude::*};

use crate::numerics::elementary::{exp, ln_1p};

/// Correlations stop falling at e⁻¹⁰⁰. That is zero to any sum, and it keeps the factorisation clear
/// of subnormal numbers, which are very slow.
const FURTHEST_DECAY: f64 = 100.0;

/// The formula of a leaf, less its variance. r is distance in length-scales.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// exp(−r²/2)
    Se,
    /// exp(−r)
    Matern12,
    /// (1 + u) exp(−u), with u = √3 r
    Matern32,
    /// (1 + u + u²/3) exp(−u), with u = √5 r
    Matern52,
    /// (1 + r²/(2 alpha))^−alpha
    Rq,
    /// The product over the inputs of exp(−2 sin²(π Δ / period) / length_scale²)
    Periodic,
    /// offset² + x · x′
    Linear,
    /// 1
    Constant,
}

/// A profile and its derivatives.
pub(super) struct Profile<S: Simd> {
    pub value: f64x8<S>,
    /// −2 ∂k/∂r², so that ∂k/∂ln ℓ is this times the input's share of r².
    pub slope: f64x8<S>,
    /// ∂k/∂ln alpha; zero for other families.
    pub by_alpha: f64x8<S>,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 8] = [
        Self::Se,
        Self::Matern12,
        Self::Matern32,
        Self::Matern52,
        Self::Rq,
        Self::Periodic,
        Self::Linear,
        Self::Constant,
    ];

    /// Its name in a kernel expression.
    pub fn name(self) -> &'static str {
        match self {
            Self::Se => "se",
            Self::Matern12 => "matern12",
            Self::Matern32 => "matern32",
            Self::Matern52 => "matern52",
            Self::Rq => "rq",
            Self::Periodic => "periodic",
            Self::Linear => "linear",
            Self::Constant => "constant",
        }
    }

    /// The name of the parameter that only this family has.
    pub fn shape_name(self) -> Option<&'static str> {
        match self {
            Self::Rq => Some("alpha"),
            Self::Periodic => Some("period"),
            Self::Linear => Some("offset"),
            _ => None,
        }
    }

    /// Whether it is a profile of a scaled distance.
    pub fn has_length_scale(self) -> bool {
        !matches!(self, Self::Linear | Self::Constant)
    }

    /// The profile at squared distances `r2`. `Periodic` is `Se` on points wound round a circle.
    #[inline(always)]
    pub(super) fn profile<S: Simd>(self, simd: S, r2: f64x8<S>, alpha: f64) -> Profile<S> {
        let by_alpha = f64x8::splat(simd, 0.0);
        match self {
            Self::Matern12 => {
                let r = r2.sqrt().min(FURTHEST_DECAY);
                let value = exp(simd, -r);
                Profile { value, slope: value / r.max(1e-100), by_alpha }
            }
            Self::Matern32 => {
                let u = (r2 * 3.0).sqrt().min(FURTHEST_DECAY);
                let decay = exp(simd, -u);
                Profile { value: u.mul_add(decay, decay), slope: decay * 3.0, by_alpha }
            }
            Self::Matern52 => {
                let u = (r2 * 5.0).sqrt().min(FURTHEST_DECAY);
                let decay = exp(simd, -u);
                let value = u.mul_add(1.0 / 3.0, 1.0).mul_add(u, 1.0) * decay;
                Profile { value, slope: u.mul_add(decay, decay) * (5.0 / 3.0), by_alpha }
            }
            Self::Rq => {
                let q = (r2 * (0.5 / alpha)).min(1e300);
                let power = (ln_1p(simd, q) * alpha).min(FURTHEST_DECAY);
                let value = exp(simd, -power);
                let slope = value / (q + 1.0);
                Profile { value, slope, by_alpha: slope * q * alpha - value * power }
            }
            _ => {
                let value = exp(simd, (r2 * -0.5).max(-FURTHEST_DECAY));
                Profile { value, slope: value, by_alpha }
            }
        }
    }
}
