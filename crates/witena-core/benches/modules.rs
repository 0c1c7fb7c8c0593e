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

/// The least time of each of two jobs. They take turns, so that a change in the machine's speed falls on both.
fn least_seconds(rounds: usize, mut jobs: [(usize, &mut (dyn FnMut() + Send)); 2]) -> [f64; 2] {
    let pools = [0, 1]
        .map(|job| rayon::ThreadPoolBuilder::new().num_threads(jobs[job].0).build().expect("threads start"));
    let mut least = [f64::INFINITY; 2];
    for job in (0..2 * rounds).map(|turn| turn % 2) {
        let work = &mut jobs[job].1;
        let time = |_| {
            let started = Instant::now();
            work();
            started.elapsed().as_secs_f64()
        };
        least[job] = pools[job].install(|| (0..5).map(time).fold(least[job], f64::min));
    }
    least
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
        let evidence =
            |modules| _ = black_box(summed_evidence(&process, &rows, modules, &Silent).expect("it factors"));
        let mut multiply =
            || matmul(black_box(&mut product), Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        let [multiplying, module] =
            least_seconds(100, [(1, &mut multiply), (1, &mut || evidence(&modules[..1]))]);
        let [one, two] =
            least_seconds(10, [(1, &mut || evidence(&modules)), (2, &mut || evidence(&modules))]);
        let rate = 2.0 * cube / multiplying;
        println!(
            "| `{expression}` | {:.0} | {:.2} | {:.0}% | {:.2} |",
            rate / 1e9,
            module * 1e3,
            100.0 * cube / module / rate,
            one / two,
        );
    }
}
