//! The status line of long work.

use crate::finding::Counts;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// In a log, where a line cannot be redrawn, one is added this often.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Status {
    counts: Counts,
    place: String,
    causes: usize,
    suspects: usize,
}

pub struct Progress {
    line: ProgressBar,
    started: Instant,
    status: Mutex<Status>,
    /// The log goes on until this is dropped, whether or not any batch ends.
    _alive: mpsc::Sender<()>,
}

impl Progress {
    pub fn start() -> Progress {
        crate::interrupt::wind_down_first();
        let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")
            .expect("the template is well formed");
        let line = ProgressBar::new_spinner().with_style(style).with_message("compiling the first batches");
        line.enable_steady_tick(Duration::from_millis(200));
        let ((alive, dropped), logged) = (mpsc::channel(), line.clone());
        std::thread::spawn(move || {
            while logged.is_hidden() && dropped.recv_timeout(LOG_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                crate::output::remark(format_args!("[{:4} s] {}", logged.elapsed().as_secs(), logged.message()));
            }
        });
        Progress { line, started: Instant::now(), status: Mutex::default(), _alive: alive }
    }

    /// With a bar, for work of so many parts.
    pub fn with_bar(parts: u64) -> Progress {
        let progress = Progress::start();
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {wide_msg}");
        progress.line.set_style(style.expect("the template is well formed"));
        progress.line.set_length(parts);
        progress
    }

    pub fn finish_parts(&self, parts: u64) {
        self.line.inc(parts);
    }

    /// Adds a finished batch. `place` says how far the work has come.
    pub fn advance(&self, batch: &Counts, place: &str) {
        self.change(|status| {
            status.counts.merge(batch);
            status.place = place.into();
        });
    }

    pub fn set_triage(&self, causes: usize, suspects: usize) {
        self.change(|status| (status.causes, status.suspects) = (causes, suspects));
    }

    fn change(&self, change: impl FnOnce(&mut Status)) {
        let status = &mut *self.status.lock().expect("no holder panics");
        change(status);
        let Status { counts, place, causes, suspects } = status;
        let rate = (counts.judged as f64 / self.started.elapsed().as_secs_f64()) as u64;
        let [cases, rate, results, wrong] =
            [counts.judged, rate, counts.results_judged, counts.results_violating].map(HumanCount);
        if !place.is_empty() {
            self.line.set_message(format!("{place}: {cases} cases judged ({rate}/s), {results} results, {wrong} wrong, {causes} causes, {suspects} to shrink"));
        }
    }

    pub fn announce(&self, status: impl Into<std::borrow::Cow<'static, str>>) {
        self.line.set_message(status);
    }

    /// Runs `print` with the status line out of the way.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.line.suspend(print)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.line.finish_and_clear();
    }
}
