//! The terminal: results, notices, the progress bar and Ctrl-C.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use witena::{Monitor, Notice, Stage};

use crate::failure::{Failure, INTERRUPTED, Outcome};

/// How long work has to notice Ctrl-C and tidy up. A read from a silent pipe never would.
const GRACE: Duration = Duration::from_millis(700);

const BAR_STEPS: u64 = 1000;

static CANCELLED: AtomicBool = AtomicBool::new(false);

pub struct Console {
    /// Drawn on standard error, and only if that is a terminal.
    bar: ProgressBar,
    given: Mutex<Vec<Notice>>,
}

impl Console {
    pub fn start() -> Self {
        // Without a handler Ctrl-C still ends the program, and outputs are still untouched.
        let _ = ctrlc::set_handler(|| {
            CANCELLED.store(true, Ordering::Relaxed);
            std::thread::sleep(GRACE);
            std::process::exit(INTERRUPTED.into());
        });
        // The table reader turns these libraries' panics on a damaged file into its own error.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic
                .location()
                .is_some_and(|at| ["parquet-", "arrow-"].iter().any(|name| at.file().contains(name)))
            {
                report(panic);
            }
        }));
        let style =
            ProgressStyle::with_template("{msg:28} {wide_bar} {elapsed}").expect("the template is valid");
        Self { bar: ProgressBar::new(BAR_STEPS).with_style(style), given: Mutex::default() }
    }

    /// Shows what is going on, and the share of it that is done.
    pub fn show(&self, activity: impl Into<std::borrow::Cow<'static, str>>, share: f64) {
        self.bar.set_message(activity);
        self.bar.set_position((share * BAR_STEPS as f64) as u64);
    }

    /// Takes the bar away for good, before results go to the same screen.
    pub fn hide_bar(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }

    /// Gives each notice that has not been given yet.
    pub fn notify<'a>(&self, notices: impl IntoIterator<Item = &'a Notice>) {
        let Ok(mut given) = self.given.lock() else { return };
        for notice in notices {
            if !given.iter().any(|earlier| notice.repeats(earlier)) {
                self.tell(Some(notice));
                given.push(notice.clone());
            }
        }
    }

    /// Gives a notice, if there is one.
    pub fn tell(&self, notice: Option<impl std::fmt::Display>) {
        notice.inspect(|notice| _ = self.bar.suspend(|| writeln!(io::stderr(), "notice: {notice}")));
    }

    /// Prints a result.
    pub fn print(&self, result: impl std::fmt::Display) -> Outcome {
        self.hide_bar();
        writeln!(io::stdout(), "{result}").map_err(Failure::writing(None))
    }

    /// Reports any failure, and returns the exit status.
    pub fn finish(self, outcome: Outcome) -> u8 {
        self.hide_bar();
        // Inside another program, nothing else would flush it.
        let Err(failure) = outcome.and_then(|()| io::stdout().flush().map_err(Failure::writing(None))) else {
            return 0;
        };
        let _ = match failure.status() {
            0 => Ok(()),
            INTERRUPTED => writeln!(io::stderr(), "{failure}"),
            _ => writeln!(io::stderr(), "error: {failure}"),
        };
        failure.status()
    }

    pub fn check(&self) -> Outcome {
        if self.cancelled() { Err(witena::Error::Interrupted.into()) } else { Ok(()) }
    }
}

impl Monitor for Console {
    fn progress(&self, stage: Stage, done: usize, total: usize) {
        let (activity, share) = stage.on_bar(done, total);
        self.show(activity, share);
    }

    fn cancelled(&self) -> bool {
        CANCELLED.load(Ordering::Relaxed)
    }
}
