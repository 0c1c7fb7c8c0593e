//! A module's evidence and gradient against faer's matrix product, and how modules share two threads.

use std::hint::black_box;
use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use witena_core::committee::training::summed_evidence;
use witena_core::expert::Process;
use witena_core::kernel::KernelSpec;
use witena_core::{Rows, Silent};

const SIZE: usize = 512;
const DIMS: usize = 8;
const MODULES: usize = 24;

fn median_seconds(threads: usize, repeats: usize, mut work: impl FnMut() + Send) -> f64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads start");
    let mut time = |_| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64()
    };
    let mut seconds: Vec<f64> = pool.install(|| (0..repeats).map(&mut time).collect());
    seconds.sort_by(f64::total_cmp);
    seconds[repeats / 2]
}

fn main() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let rows = Rows::new(DIMS, false, (0..MODULES * SIZE * (DIMS + 1)).map(|_| rng.random()).collect());
    let modules: Vec<Vec<u32>> = rows.positions().chunks(SIZE).map(Vec::from).collect();
    let names: Vec<String> = (0..DIMS).map(|d| d.to_string()).collect();
    let (factor, mut product) =
        (Mat::<f64>::from_fn(SIZE, SIZE, |_, _| rng.random()), Mat::zeros(SIZE, SIZE));
    let cube = (SIZE as f64).powi(3);

    println!("| Kernel | matmul, GFLOP/s | Module, ms | Share of matmul's rate | Two threads over one |");
    println!("|---|---|---|---|---|");
    for expression in ["se()", "matern52()", "matern32() + matern12()"] {
        let kernel = expression.parse::<KernelSpec>().expect("it parses").bind(&names).expect("it binds");
        let process = Process { kernel, noise_variance: 0.1 };
        let evidence = |threads, repeats, modules: &[Vec<u32>]| {
            median_seconds(threads, repeats, || {
                _ = black_box(summed_evidence(&process, &rows, modules, &Silent).expect("it factors"))
            })
        };
        let multiply = || matmul(black_box(&mut product), Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        let rate = 2.0 * cube / median_seconds(1, 300, multiply);
        let module = evidence(1, 300, &modules[..1]);
        println!(
            "| `{expression}` | {:.0} | {:.2} | {:.0}% | {:.2} |",
            rate / 1e9,
            module * 1e3,
            100.0 * cube / module / rate,
            evidence(1, 40, &modules) / evidence(2, 40, &modules),
        );
    }
}
