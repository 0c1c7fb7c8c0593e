//! Vector `exp` and `ln_1p`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use fearless_simd::{f64x8, prelude::*};

/// ln 2 in two parts. The first has 21 bits, so its product with any exponent is exact.
const LN_2_HIGH: f64 = 0.693_146_705_627_441_4;
const LN_2_LOW: f64 = 4.749_325_039_031_672_6e-7;

/// Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// A Chebyshev fit to (eʳ − 1 − r) / r² on |r| ≤ ½ ln 2, highest power first.
const EXP_TAIL: [f64; 10] = [
    2.510_038_549_551_032e-8,
    2.762_008_844_540_974_6e-7,
    2.755_726_845_999_706_4e-6,
    2.480_152_129_595_437_6e-5,
    1.984_126_986_305_361_8e-4,
    1.388_888_891_721_371_7e-3,
    8.333_333_333_330_062e-3,
    4.166_666_666_662_413e-2,
    0.166_666_666_666_666_69,
    0.500_000_000_000_000_1,
];

/// eˣ to 1 ulp, for |x| ≤ 708. With x = k ln 2 + r it is 2ᵏ eʳ.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let k = rounded - ROUNDER;
    let r = k.mul_add(-LN_2_LOW, k.mul_add(-LN_2_HIGH, x));
    // Even and odd powers are summed apart, which halves the wait for each step's result.
    let (square, [mut odd, mut even]) =
        (r * r, [f64x8::splat(simd, EXP_TAIL[0]), f64x8::splat(simd, EXP_TAIL[1])]);
    for pair in EXP_TAIL[2..].chunks_exact(2) {
        (odd, even) = (odd.mul_add(square, pair[0]), even.mul_add(square, pair[1]));
    }
    let reduced = square.mul_add(odd.mul_add(r, even), r) + 1.0;
    f64x8::from_bits(reduced.to_bits() + (rounded.to_bits() << 52))
}

/// ln(1 + x) to 2 ulps, for finite x ≥ 0. With 1 + x = 2ᵏ m it is k ln 2 + 2 atanh((m − 1)/(m + 1)).
#[inline(always)]
pub fn ln_1p<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    let sum = x + 1.0;
    let rounding = (x - (sum - 1.0)) / sum;
    let exponent = (sum.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let f = f64x8::from_bits(sum.to_bits() - (exponent << 52)) - 1.0;
    let k = f64x8::from_bits(exponent + ROUNDER.to_bits()) - ROUNDER;
    let s = f / (f + 2.0);
    let mut series = f64x8::splat(simd, 0.0);
    for term in (1..=10).rev() {
        series = (series + 2.0 / f64::from(2 * term + 1)) * (s * s);
    }
    // 2s = f − s f, which keeps the leading term exact.
    k.mul_add(LN_2_HIGH, f + s.mul_add(series - f, k.mul_add(LN_2_LOW, rounding)))
}
