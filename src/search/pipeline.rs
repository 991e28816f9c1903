//! Keeps every core compiling batches, while the calling thread takes what they give, in order.

use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::hunt::Examined;
use crate::toolchain::meter;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;

pub trait Batches: Sync {
    /// What a batch gives for each backend; `None` past the last batch.
    fn examine(&self, batch: u64, backends: &[&dyn Backend]) -> Option<Result<Vec<Examined>>>;

    /// Batches are handed on in rounds, whose limits do not depend on timing.
    fn ends_round(&self, batches_done: u64) -> bool;
}

/// One of several runs that share the batches out in turn. It counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "--shard {}/{}", self.index + 1, self.count)
    }
}

pub struct Pipeline<'a> {
    pub batches: &'a dyn Batches,
    pub backends: &'a [&'a dyn Backend],
    pub first: u64,
    pub shard: Option<Shard>,
    /// Whether to go on to this batch.
    pub wanted: &'a (dyn Fn(u64) -> bool + Sync),
    /// Whether the time is up, so that no further batch starts.
    pub is_late: &'a (dyn Fn() -> bool + Sync),
    /// Sees each batch as it ends.
    pub on_batch: &'a (dyn Fn(u64, &Examined) + Sync),
}

/// Takes what a round gave for each backend, the next batch's number, and whether the round is the last.
type OnRound<'a> = &'a mut dyn FnMut(Vec<Examined>, u64, bool) -> Result<()>;
type Finished = (u64, Result<Vec<Examined>>);

impl Pipeline<'_> {
    pub fn run(&self, on_round: OnRound) -> Result<()> {
        let (next, stopped) = (AtomicU64::new(self.first), AtomicBool::new(false));
        // A few more threads than cores fill the gaps while some wait for the GPU.
        let threads = rayon::current_num_threads() * 5 / 4;
        // Shrinking one set of programs can take a minute. Beyond that, the search waits rather than pile up suspects.
        let (sender, receiver) = mpsc::sync_channel(24 * threads);
        let work = |sender: mpsc::SyncSender<Finished>| {
            meter::mark_batch_thread();
            yield_to_triage();
            let take =
                |batch| (!stopped.load(Relaxed) && !(self.is_late)() && (self.wanted)(batch)).then_some(batch + 1);
            while let Ok(batch) = next.fetch_update(Relaxed, Relaxed, take) {
                let examined = match self.shard {
                    Some(shard) if batch % shard.count != shard.index => Some(Ok(Vec::new())),
                    _ => self.batches.examine(batch, self.backends),
                };
                let Some(examined) = examined else { break };
                examined.iter().flatten().for_each(|examined| (self.on_batch)(batch, examined));
                if sender.send((batch, examined)).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            for sender in vec![sender; threads] {
                scope.spawn(|| work(sender));
            }
            let outcome = self.collect_rounds(receiver, on_round);
            stopped.store(true, Relaxed);
            outcome
        })
    }

    fn collect_rounds(&self, receiver: mpsc::Receiver<Finished>, on_round: OnRound) -> Result<()> {
        let empty = || self.backends.iter().map(|_| Examined::default()).collect::<Vec<_>>();
        let (mut waiting, mut round, mut next) = (BTreeMap::new(), empty(), self.first);
        let mut was_late = false;
        for (batch, examined) in receiver {
            waiting.insert(batch, examined);
            while let Some(examined) = waiting.remove(&next) {
                match examined {
                    Ok(examined) => round.iter_mut().zip(examined).for_each(|(total, more)| total.merge(more)),
                    // What came before the failure is still worth saving.
                    Err(error) => return on_round(round, next, true).and(Err(error)),
                }
                next += 1;
                if self.batches.ends_round(next) {
                    on_round(std::mem::replace(&mut round, empty()), next, false)?;
                }
            }
            // What there is can be shrunk while the last batches finish.
            if !was_late && (self.is_late)() {
                was_late = true;
                on_round(std::mem::replace(&mut round, empty()), next, false)?;
            }
        }
        on_round(round, next, true)
    }
}

/// Shrinking is a chain of small compiles, which must not queue behind the batches. On Linux this lowers the priority
/// of the calling thread alone, and of the programs that it starts.
fn yield_to_triage() {
    // SAFETY: a plain system call. If it fails, only the order of work differs.
    unsafe { libc::nice(5) };
}
