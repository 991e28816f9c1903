//! Hands work to the workers, starts more while all are busy, and replaces one that fails.

use super::worker::{self, Failed, Worker};
use super::{Card, Work, driver};
use crate::error::{Error, Result};
use crate::output::remark;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

/// Loading code is work for the host, so several workers keep one GPU busier than one does.
const WORKERS_PER_CARD: usize = 3;
const WORK_LIMIT: Duration = Duration::from_secs(60);

type Starter = Box<dyn Fn(usize) -> Command + Send + Sync>;

/// The first GPU of the machine, and any others of the same model.
pub struct Gpu {
    pub card: Card,
    pub count: usize,
    starter: Starter,
    limit: Duration,
    /// The places that are not at work: each a GPU's number, and its worker if one is running. Those come last.
    idle: Mutex<Vec<(usize, Option<Worker>)>>,
    freed: Condvar,
}

impl Gpu {
    /// The machine's GPU, or why there is none. Its workers end when the last holder drops it.
    pub fn find() -> std::result::Result<Arc<Gpu>, String> {
        if !driver::is_installed() {
            return Err("no CUDA driver is installed".into());
        }
        Gpu::open(Box::new(worker::command), WORK_LIMIT).map(Arc::new)
    }

    pub(super) fn open(starter: Starter, limit: Duration) -> std::result::Result<Gpu, String> {
        let (first, cards) = Worker::start(starter(0))?;
        let card = cards.first().ok_or("the CUDA driver sees no GPU")?.card.clone();
        let alike: Vec<usize> = (0..cards.len()).filter(|&ordinal| cards[ordinal].card == card).collect();
        let shared: Vec<usize> = alike.iter().copied().filter(|&ordinal| !cards[ordinal].is_exclusive).collect();
        let places = alike.iter().copied().chain(shared.repeat(WORKERS_PER_CARD - 1));
        let mut idle: Vec<_> = places.map(|ordinal| (ordinal, None)).collect();
        idle[0].1 = Some(first);
        idle.reverse();
        Ok(Gpu { card, count: alike.len(), starter, limit, idle: Mutex::new(idle), freed: Condvar::new() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(usize, Option<Worker>)>> {
        self.idle.lock().expect("no holder panics")
    }

    /// Gives the output. [`Error::Fault`] means that this work failed, and that the GPU takes other work again.
    pub fn run(&self, work: Work) -> Result<Vec<u64>> {
        let (ordinal, mut worker) = self.take_place();
        let outcome = self.run_on(ordinal, &mut worker, work);
        self.idle().push((ordinal, worker));
        self.freed.notify_one();
        outcome
    }

    /// A further GPU that takes no worker, as when another job holds it, is left out. The first is always kept.
    fn take_place(&self) -> (usize, Option<Worker>) {
        loop {
            let mut idle = self.freed.wait_while(self.idle(), |idle| idle.is_empty()).expect("no holder panics");
            let (ordinal, worker) = idle.pop().expect("it is not empty");
            drop(idle);
            if ordinal == 0 || worker.is_some() {
                return (ordinal, worker);
            }
            match Worker::start((self.starter)(ordinal)) {
                Ok((worker, _)) => return (ordinal, Some(worker)),
                Err(cause) => remark(format_args!("warning: GPU {ordinal} takes no further worker: {cause}")),
            }
        }
    }

    fn run_on(&self, ordinal: usize, place: &mut Option<Worker>, work: Work) -> Result<Vec<u64>> {
        let start = || {
            let lost =
                |cause| Error::Toolchain(format!("{} failed: {cause}; --no-gpu works without it", self.card.name));
            Worker::start((self.starter)(ordinal)).map(|(worker, _)| worker).map_err(lost)
        };
        let is_abandoned = work.is_abandoned.clone();
        let unless_abandoned = || if is_abandoned.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) };
        unless_abandoned()?;
        let worker = match place {
            Some(worker) => worker,
            None => place.insert(start()?),
        };
        worker.run(work, self.limit).or_else(|Failed { cause, function }| {
            // The old one goes first, since its kernel may still be running.
            *place = None;
            unless_abandoned()?;
            *place = Some(start()?);
            Err(Error::Fault(worker::run_failure(&cause), format!("{} failed: {cause}", self.card.name), function))
        })
    }
}
