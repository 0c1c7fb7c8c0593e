//! Running work on other threads, while the calling one lets go of the GIL and watches for Ctrl-C.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::ThreadPool;
use witena::{Monitor, Stage};

use crate::errors::{WitenaError, raise};
use crate::settings::Options;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Waking a thread takes longer than predicting one row, so the caller stays awake this long.
const AWAKE: Duration = Duration::from_micros(150);

#[derive(Default)]
struct Watch {
    cancelled: AtomicBool,
    progress: Mutex<Option<(&'static str, f64)>>,
}

impl Monitor for Watch {
    fn progress(&self, stage: Stage, done: usize, total: usize) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(stage.on_bar(done, total));
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// Runs `work` on the threads that `options` ask for. If a signal handler raises, the work is cancelled.
pub fn run<T: Send>(
    py: Python,
    options: &Options,
    work: impl FnOnce(&dyn Monitor) -> witena::Result<T> + Send,
) -> PyResult<T> {
    let (pool, show, watch) = (pool(py, options.threads()?)?, options.progress()?, &Watch::default());
    let look = |py: Python| {
        py.check_signals()?;
        let progress = *watch.progress.lock().unwrap_or_else(PoisonError::into_inner);
        show.as_ref().zip(progress).map_or(Ok(()), |(show, progress)| show.call1(py, progress).map(drop))
    };
    let outcome = py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| _ = sender.send(catch_unwind(AssertUnwindSafe(|| work(watch))).ok()));
            wait(&receiver, || Python::attach(look))
                .inspect_err(|_| watch.cancelled.store(true, Ordering::Relaxed))
        })
    })?;
    outcome
        .ok_or_else(|| WitenaError::new_err("an internal error stopped the work; please report it"))?
        .map_err(raise)
}

/// What is sent, or `None` after a panic.
fn wait<T>(receiver: &Receiver<Option<T>>, look: impl Fn() -> PyResult<()>) -> PyResult<Option<T>> {
    let started = Instant::now();
    loop {
        let awake = started.elapsed() < AWAKE;
        match receiver.recv_timeout(if awake { Duration::ZERO } else { BETWEEN_LOOKS }) {
            Err(RecvTimeoutError::Timeout) if awake => std::thread::yield_now(),
            Err(RecvTimeoutError::Timeout) => look()?,
            sent => return Ok(sent.ok().flatten()),
        }
    }
}

/// The process's pool, which is made anew when another size is asked for. Python forks only with the GIL, so a lock
/// that is taken only with it is never left locked in a child.
fn pool(_gil: Python, threads: Option<NonZeroUsize>) -> PyResult<Arc<ThreadPool>> {
    struct Kept {
        process: u32,
        threads: Option<NonZeroUsize>,
        pool: Arc<ThreadPool>,
    }
    static KEPT: Mutex<Option<Kept>> = Mutex::new(None);
    let (mut kept, process) = (KEPT.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // A forked child has the parent's pool without its threads. Even dropping it could wait for one of them.
    std::mem::forget(kept.take_if(|kept| kept.process != process));
    if let Some(kept) = kept.as_ref().filter(|kept| kept.threads == threads) {
        return Ok(kept.pool.clone());
    }
    let pool = Arc::new(witena_cli::thread_pool(threads).map_err(WitenaError::new_err)?);
    *kept = Some(Kept { process, threads, pool: pool.clone() });
    Ok(pool)
}
