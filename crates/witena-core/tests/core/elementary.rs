//! The vector `exp` and `ln_1p` against the platform's, on each instruction set that this machine has.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use witena_core::numerics::elementary::{exp, ln_1p};

fn levels() -> Vec<Level> {
    let widest = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let narrower = [widest.as_avx2().map(Level::Avx2), widest.as_sse4_2().map(Level::Sse4_2)];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let narrower = [None];
    narrower.into_iter().flatten().chain([widest, Level::baseline()]).collect()
}

/// The largest gap, in units of the last place, over `edges` and many drawn arguments.
fn worst_ulps(
    vector: impl Fn([f64; 8]) -> [f64; 8],
    scalar: fn(f64) -> f64,
    edges: [f64; 8],
    draw: fn(&mut ChaCha8Rng) -> f64,
) -> u64 {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let drawn = (0..50_000).map(|_| std::array::from_fn(|_| draw(&mut rng)));
    let gaps = |x: [f64; 8]| {
        vector(x).into_iter().zip(x).map(|(got, x)| got.to_bits().abs_diff(scalar(x).to_bits()))
    };
    drawn.chain([edges]).flat_map(gaps).max().unwrap()
}

#[test]
fn exp_is_within_one_ulp() {
    for level in levels() {
        let vector =
            |x: [f64; 8]| dispatch!(level, simd => exp(simd, f64x8::from_slice(simd, &x)).to_array());
        let edges = [0.0, -0.0, -708.0, 708.0, 1e-300, -1e-17, 0.346_573_590_279_972_6, -100.0];
        let draw = |rng: &mut ChaCha8Rng| rng.random_range(-708.0..708.0) * rng.random::<f64>().powi(6);
        let worst = worst_ulps(vector, f64::exp, edges, draw);
        assert!(worst <= 1, "{level:?}: {worst} ulps");
    }
}

#[test]
fn ln_1p_is_within_two_ulps() {
    for level in levels() {
        let vector =
            |x: [f64; 8]| dispatch!(level, simd => ln_1p(simd, f64x8::from_slice(simd, &x)).to_array());
        let edges = [0.0, 1e-300, 1e-17, 2e-16, 0.414_213_562_373_095, 1.0, 1e16, 1e300];
        let draw =
            |rng: &mut ChaCha8Rng| (rng.random_range(-600.0..600.0) * rng.random::<f64>().powi(6)).exp();
        let worst = worst_ulps(vector, f64::ln_1p, edges, draw);
        assert!(worst <= 2, "{level:?}: {worst} ulps");
    }
}
