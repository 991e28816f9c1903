//! Adds up where the time goes, and can keep the files that nvcc is given. Those serve the benchmark alone.

use super::{Build, Target};
use rustix::time::{ClockId, clock_gettime};
use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use strum::{EnumCount, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    Generating,
    #[strum(serialize = "nvcc")]
    Compiling,
    #[strum(serialize = "nvdisasm")]
    Disassembling,
    #[strum(serialize = "gpu")]
    Running,
    #[strum(serialize = "interpreter")]
    Interpreting,
    #[strum(serialize = "oracle")]
    Judging,
    /// Everything above, when it is done for a finding and not for a batch.
    Triage,
}

impl Phase {
    /// Each phase, with what the benchmark calls it.
    pub fn named() -> [(Phase, &'static str); Phase::COUNT] {
        std::array::from_fn(|index| (Phase::VARIANTS[index], Phase::VARIANTS[index].into()))
    }
}

pub struct KeptFile {
    /// Shared, or the copies would show in the memory that the benchmark measures.
    pub target: Arc<Target>,
    pub build: Build,
    /// Where its source lies among the others.
    pub span: std::ops::Range<usize>,
    /// How long it took, beside all the other work.
    pub seconds: f64,
}

#[derive(Default)]
pub struct Kept {
    /// All the sources, one after another.
    pub sources: Option<File>,
    pub files: Vec<KeptFile>,
}

/// Keeps the files of batches, once it is asked to.
#[derive(Default)]
pub struct FileKeeper(Mutex<Kept>);

impl FileKeeper {
    /// Gives what has been kept, and keeps later batch files in `sources` if there is one.
    pub fn keep_files(&self, sources: Option<File>) -> Kept {
        std::mem::replace(&mut self.0.lock().expect("no holder panics"), Kept { sources, files: Vec::new() })
    }

    pub(super) fn note_file(&self, target: &Target, source: &str, build: Build, seconds: f64) {
        let Kept { sources: Some(sources), files } = &mut *self.0.lock().expect("no holder panics") else { return };
        if WORKS_ON_BATCHES.get() && sources.write_all(source.as_bytes()).is_ok() {
            let start = files.last().map_or(0, |last| last.span.end);
            let shared = files.iter().map(|it| &it.target).find(|it| it.is_same(target)).cloned();
            let target = shared.unwrap_or_else(|| Arc::new(target.clone()));
            files.push(KeptFile { target, build, span: start..start + source.len(), seconds });
        }
    }
}

// Time is counted for the whole process, since the threads and cores that spend it serve all toolkits and the oracle.
static MICROSECONDS: [AtomicU64; Phase::COUNT] = [const { AtomicU64::new(0) }; Phase::COUNT];
static TOOL_MICROSECONDS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

thread_local! {
    static WORKS_ON_BATCHES: Cell<bool> = const { Cell::new(false) };
}

pub fn mark_batch_thread() {
    WORKS_ON_BATCHES.set(true);
}

pub fn time<T>(phase: Phase, work: impl FnOnce() -> T) -> T {
    let (started, outcome) = (Instant::now(), work());
    let phase = if WORKS_ON_BATCHES.get() { phase } else { Phase::Triage };
    MICROSECONDS[phase as usize].fetch_add(started.elapsed().as_micros() as u64, Relaxed);
    outcome
}

/// The seconds that all threads together have spent in a phase since the last call.
pub fn take_seconds(phase: Phase) -> f64 {
    MICROSECONDS[phase as usize].swap(0, Relaxed) as f64 / 1e6
}

/// The most memory that this process has held, in bytes.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

fn microseconds(usage: &libc::rusage) -> u64 {
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64).sum()
}

pub(super) fn note_tool(usage: &libc::rusage) {
    TOOL_MICROSECONDS[usize::from(!WORKS_ON_BATCHES.get())].fetch_add(microseconds(usage), Relaxed);
}

/// The processor time so far of this process, of the toolkit on batches, and of the toolkit on all else.
pub fn processor_seconds() -> [f64; 3] {
    let own = clock_gettime(ClockId::ProcessCPUTime);
    let [batches, triage] = TOOL_MICROSECONDS.each_ref().map(|it| it.load(Relaxed) as f64 / 1e6);
    [own.tv_sec as f64 + own.tv_nsec as f64 / 1e9, batches, triage]
}
