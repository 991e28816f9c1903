//! The batches of a fuzzing campaign. Each depends on the seed and its own number alone, so a run can be repeated
//! or resumed, on any number of cores.

use super::{Examined, examine};
use crate::cuda::Backend;
use crate::error::Result;
use crate::generate::inputs;
use crate::generate::patterns::{Coverage, Patterns};
use crate::generate::trees::{Style, random_bytes};
use crate::lang::{Case, Trial};
use crate::ops::{Family, Op};
use crate::oracle::{Flags, Liberty, Subject};
use arbitrary::Unstructured;
use fastrand::Rng;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc;

/// In units of one exact operation.
const BATCH_COST: usize = 5000;
/// The cases that share one swarm configuration.
const GROUP_CASES: usize = 100;
const GROUP_BYTES: usize = 60_000;
const MOST_BATCHES_PER_ROUND: u64 = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Patterns and swarm in turn
    Mixed,
    /// Small shapes, enumerated
    Patterns,
    /// Random trees, aimed, from a few families at a time
    Swarm,
    /// Random trees from all operations alike; the yardstick for the others
    Uniform,
}

/// Takes what a round of batches gave for each target, the next batch's number, and whether the round is the last.
type OnRound<'a> = &'a mut dyn FnMut(Vec<Examined>, u64, bool) -> Result<()>;

pub struct Campaign {
    ops: Vec<&'static Op>,
    seed: u64,
    strategy: Strategy,
    runs_code: bool,
    patterns: Patterns,
}

fn cost(case: &Case) -> usize {
    let each = |op: &Op| match op.family {
        Family::Special => 30,
        Family::Elementary | Family::Remainder => 8,
        Family::Directed | Family::Exponent => 2,
        _ => 1,
    };
    case.expr.ops().map(each).sum::<usize>().max(1)
}

impl Campaign {
    pub fn new(ops: &[&'static Op], seed: u64, strategy: Strategy, runs_code: bool) -> Campaign {
        let enumerates = matches!(strategy, Strategy::Mixed | Strategy::Patterns);
        Campaign {
            ops: ops.to_vec(),
            seed,
            strategy,
            runs_code,
            patterns: Patterns::new(if enumerates { ops } else { &[] }, seed),
        }
    }

    /// How many of the first `batches` are patterns. Most patterns have runtime leaves, and so need a GPU.
    fn pattern_batches(&self, batches: u64) -> u64 {
        match self.strategy {
            Strategy::Patterns => batches,
            Strategy::Mixed => batches / if self.runs_code { 2 } else { 4 },
            Strategy::Swarm | Strategy::Uniform => 0,
        }
    }

    pub fn coverage(&self, batches: u64) -> Vec<Coverage> {
        self.patterns.coverage(self.pattern_batches(batches))
    }

    /// The cases of one batch. There are none once a campaign of patterns alone has tried them all.
    pub fn cases(&self, batch: u64) -> Vec<Case> {
        if self.is_enumerated(batch) {
            let cases = self.patterns.batch(self.pattern_batches(batch));
            if !cases.is_empty() || self.strategy == Strategy::Patterns {
                return cases;
            }
        }
        let mut rng = Rng::with_seed(rustc_hash::FxBuildHasher.hash_one((self.seed, batch)));
        let (mut cases, mut seen, mut spent) = (Vec::new(), FxHashSet::default(), 0);
        while spent < BATCH_COST {
            let bytes = random_bytes(&mut rng, GROUP_BYTES);
            let u = &mut Unstructured::new(&bytes);
            let style = if self.strategy == Strategy::Uniform {
                Style::uniform(&self.ops)
            } else {
                Style::swarm(&self.ops, self.runs_code, u)
            };
            for _ in 0..GROUP_CASES {
                let case = style.draw(u);
                spent += cost(&case);
                if seen.insert(case.clone()) {
                    cases.push(case);
                }
            }
        }
        cases
    }

    fn is_enumerated(&self, batch: u64) -> bool {
        self.pattern_batches(batch + 1) > self.pattern_batches(batch)
    }

    /// Gives the cases their inputs. A pattern that is undefined on all of them is no program to test.
    fn trials(&self, batch: u64, cases: Vec<Case>, flags: Flags) -> Vec<Trial> {
        let is_defined = |trial: &Trial| {
            trial.rows.iter().any(|row| Subject::new(&trial.case, row, flags).allowed(Liberty::AsWritten).is_ok())
        };
        cases.into_iter().map(inputs::fill).filter(|trial| !self.is_enumerated(batch) || is_defined(trial)).collect()
    }

    /// Examines batches from `first` on, on all cores, while `wanted` says so. `on_batch` sees each as it ends.
    /// `on_round` gets them in order, in rounds whose limits do not depend on timing.
    pub fn run(
        &self,
        backends: &[&dyn Backend],
        first: u64,
        wanted: &(dyn Fn(u64) -> bool + Sync),
        on_batch: &(dyn Fn(&Examined) + Sync),
        on_round: OnRound,
    ) -> Result<()> {
        let (next, stopped) = (AtomicU64::new(first), AtomicBool::new(false));
        let (sender, receiver) = mpsc::channel();
        let work = |sender: mpsc::Sender<(u64, Result<Vec<Examined>>)>| {
            let take = |batch| (!stopped.load(Relaxed) && wanted(batch)).then_some(batch + 1);
            while let Ok(batch) = next.fetch_update(Relaxed, Relaxed, take) {
                let cases = self.cases(batch);
                stopped.fetch_or(cases.is_empty(), Relaxed);
                let on = |backend: &&dyn Backend| {
                    examine(*backend, self.trials(batch, cases.clone(), backend.target().oracle_flags()))
                        .inspect(on_batch)
                };
                if sender.send((batch, backends.iter().map(on).collect())).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            for sender in vec![sender; rayon::current_num_threads()] {
                scope.spawn(|| work(sender));
            }
            let outcome = collect_rounds(receiver, first, backends.len(), on_round);
            stopped.store(true, Relaxed);
            outcome
        })
    }
}

/// Early rounds are short, so that the first findings come soon.
fn ends_round(batches_done: u64) -> bool {
    batches_done.is_multiple_of(MOST_BATCHES_PER_ROUND) || [4, 16].contains(&batches_done)
}

fn collect_rounds(
    receiver: mpsc::Receiver<(u64, Result<Vec<Examined>>)>,
    first: u64,
    targets: usize,
    on_round: OnRound,
) -> Result<()> {
    let empty = || std::iter::repeat_with(Examined::default).take(targets).collect::<Vec<_>>();
    let (mut waiting, mut round, mut next) = (BTreeMap::new(), empty(), first);
    for (batch, examined) in receiver {
        waiting.insert(batch, examined);
        while let Some(examined) = waiting.remove(&next) {
            match examined {
                Ok(examined) => round.iter_mut().zip(examined).for_each(|(total, more)| total.merge(more)),
                // What came before the failure is still worth saving.
                Err(error) => return on_round(round, next, true).and(Err(error)),
            }
            next += 1;
            if ends_round(next) {
                on_round(std::mem::replace(&mut round, empty()), next, false)?;
            }
        }
    }
    on_round(round, next, true)
}
