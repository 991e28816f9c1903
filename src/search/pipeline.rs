//! Keeps every core compiling batches, while the calling thread takes what they give.

use super::deadline::Deadline;
use crate::error::{Error, Result};
use crate::finding::campaign_state::Shard;
use crate::finding::{Batches, Examined};
use crate::run::Runner;
use crate::toolchain::meter;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long a round lasts where it goes by the clock.
const ROUND_TIME: Duration = Duration::from_secs(1);

/// When a round of batches is handed on.
#[derive(Clone, Copy, PartialEq)]
pub enum RoundEnds {
    /// Where the batches say, and after so many at most. Nothing then depends on timing.
    InOrder { most: u64 },
    /// Every second, with the suspects of whichever batches have finished.
    ByClock,
}

pub struct Pipeline<'a> {
    pub batches: &'a dyn Batches,
    pub runners: &'a [&'a dyn Runner],
    pub first: u64,
    /// The batch at which it stops.
    pub end: Option<u64>,
    pub shard: Option<Shard>,
    pub round_ends: RoundEnds,
    pub deadline: &'a Deadline,
    /// Sees each batch as it ends.
    pub on_batch: &'a (dyn Fn(u64, &Examined) + Sync),
}

/// Takes what a round gave for each runner, the next batch's number, and whether the round is the last.
type OnRound<'a> = &'a mut dyn FnMut(Vec<Examined>, u64, bool) -> Result<()>;

type Finished = (u64, Result<Vec<Examined>>);

impl Pipeline<'_> {
    pub fn run(&self, on_round: OnRound) -> Result<()> {
        let (next, stopped) = (AtomicU64::new(self.first), AtomicBool::new(false));
        // A few more threads than cores fill the gaps while some wait for the GPU.
        let threads = rayon::current_num_threads() * 5 / 4;
        // While a round is shrunk, the search waits rather than pile up suspects beyond this.
        let (sender, receiver) = mpsc::sync_channel(24 * threads);
        let work = |sender: mpsc::SyncSender<Finished>| {
            meter::mark_batch_thread();
            yield_to_triage();
            let is_wanted =
                |batch| !stopped.load(Relaxed) && !self.deadline.is_late() && self.end.is_none_or(|end| batch < end);
            while let Ok(batch) = next.fetch_update(Relaxed, Relaxed, |batch| is_wanted(batch).then_some(batch + 1)) {
                let examined = match self.shard {
                    Some(shard) if !shard.has(batch) => Some(Ok(Vec::new())),
                    _ => self.batches.examine(batch, self.runners),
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
        let empty = || self.runners.iter().map(|_| Examined::default()).collect::<Vec<_>>();
        let (mut waiting, mut round, mut round_start) = (BTreeMap::new(), empty(), Instant::now());
        // The next batch in order, and the one after the last that was not given up.
        let (mut next, mut done) = (self.first, self.first);
        loop {
            match receiver.recv_timeout(ROUND_TIME) {
                Ok((batch, mut examined)) => {
                    // Only the counts must wait for earlier batches, so that a resumed run counts none twice.
                    let early =
                        examined.iter_mut().flatten().zip(&mut round).filter(|_| self.round_ends == RoundEnds::ByClock);
                    early.for_each(|(more, total)| total.suspects.append(&mut more.suspects));
                    waiting.insert(batch, examined);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return on_round(round, done, true),
            }
            while let Some(examined) = waiting.remove(&next) {
                next += 1;
                match examined {
                    Ok(examined) => round.iter_mut().zip(examined).for_each(|(total, more)| total.merge(more)),
                    Err(Error::Interrupted) if self.deadline.is_late() => continue,
                    // What came before the failure is still worth saving.
                    Err(error) => return on_round(round, done, true).and(Err(error)),
                }
                done = next;
                if matches!(self.round_ends, RoundEnds::InOrder { most } if self.batches.ends_round(next) || next.is_multiple_of(most))
                {
                    on_round(std::mem::replace(&mut round, empty()), done, false)?;
                }
            }
            // Once it is late, what there is can be shrunk while the last batches finish.
            if (self.round_ends == RoundEnds::ByClock || self.deadline.is_late()) && round_start.elapsed() >= ROUND_TIME
            {
                on_round(std::mem::replace(&mut round, empty()), done, false)?;
                round_start = Instant::now();
            }
        }
    }
}

/// Shrinking is a chain of small compiles, which must not queue behind the batches. On Linux this lowers the priority
/// of the calling thread alone, and of the programs that it starts.
fn yield_to_triage() {
    // SAFETY: a plain system call. If it fails, only the order of work differs.
    unsafe { libc::nice(5) };
}
