//! What `sweep`, `fuzz` and `compare` share: batches go through the pipeline, and their suspects through triage.

use super::progress::{Progress, is_interrupted};
use super::{TargetTriage, matrix};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::hunt::sweep::Sweep;
use crate::expr::hunt::{Divergence, Examined};
use crate::expr::triage::Triage;
use crate::report::RunRecord;
use crate::search::Counts;
use crate::search::pipeline::{Batches, Pipeline, Shard};
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub struct Plan<'a> {
    pub batches: &'a dyn Batches,
    pub first: u64,
    pub shard: Option<Shard>,
    /// The batch at which it stops, and the time.
    pub end: Option<u64>,
    pub time: Option<Duration>,
    /// Says how far the work has come with this batch.
    pub place: &'a (dyn Fn(u64) -> String + Sync),
    /// How many waves of suspects are shrunk after a round, and after the last.
    pub waves: [usize; 2],
}

impl Plan<'_> {
    /// Beside those that the cores have in hand, about one round of batches may wait for shrinking.
    const MOST_LEAD: u64 = 48;

    /// `lead` is how many batches the search is ahead of the round. Against the clock, a round that has fallen behind only
    /// adds its suspects to those that wait, so that slow shrinking stops neither the search nor the run's end.
    fn waves_after_round(&self, lead: u64, is_last: bool) -> usize {
        let is_behind = lead > Self::MOST_LEAD + 2 * rayon::current_num_threads() as u64;
        let must_catch_up = self.time.is_some() && (is_behind || is_interrupted());
        if must_catch_up && !is_last { 0 } else { self.waves[usize::from(is_last)] }
    }
}

/// The same batches in rounds that are short enough for a run that may be killed at any time.
pub struct ShortRounds<'a> {
    batches: &'a dyn Batches,
    /// When the last round ended. `None` where the rounds must not depend on timing.
    last_end: Option<Mutex<Instant>>,
}

impl<'a> ShortRounds<'a> {
    const MOST_TIME: Duration = Duration::from_secs(15);
    const MOST_BATCHES: u64 = 16;

    pub fn new(batches: &'a dyn Batches, is_repeatable: bool) -> ShortRounds<'a> {
        ShortRounds { batches, last_end: (!is_repeatable).then(|| Mutex::new(Instant::now())) }
    }
}

impl Batches for ShortRounds<'_> {
    fn examine(&self, batch: u64, backends: &[&dyn Backend]) -> Option<Result<Vec<Examined>>> {
        self.batches.examine(batch, backends)
    }

    fn ends_round(&self, batches_done: u64) -> bool {
        let is_due = self.batches.ends_round(batches_done);
        let Some(last_end) = &self.last_end else { return is_due || batches_done.is_multiple_of(Self::MOST_BATCHES) };
        let mut last_end = last_end.lock().expect("no holder panics");
        (is_due || last_end.elapsed() >= Self::MOST_TIME).then(|| *last_end = Instant::now()).is_some()
    }
}

pub struct Hunt<'a> {
    pub backends: Vec<&'a dyn Backend>,
    pub triages: Vec<TargetTriage<'a>>,
    pub counts: Counts,
    /// How many of the backends the user named. The others vary the first.
    named: usize,
}

impl<'a> Hunt<'a> {
    pub fn new(backends: &'a [Box<dyn Backend>]) -> Hunt<'a> {
        let backends: Vec<&dyn Backend> = backends.iter().map(Box::as_ref).collect();
        let triages = backends.iter().map(|&it| TargetTriage::new(it)).collect();
        Hunt { triages, named: backends.len(), backends, counts: Counts::default() }
    }

    pub fn varied(mut self, variations: &'a [Box<dyn Backend>]) -> Hunt<'a> {
        for variation in variations {
            self.triages.push(Triage::varying(variation.as_ref(), self.backends[0]).into());
            self.backends.push(variation.as_ref());
        }
        self
    }

    /// `command` is told apart from others by the options that pick its cases.
    pub fn record(&self, command: &str, ops: &[String], shard: Option<Shard>, remarks: &[String]) -> RunRecord {
        let ops = (!ops.is_empty()).then(|| format!("--ops '{}'", ops.join(",")));
        let words: Vec<String> =
            [command.into()].into_iter().chain(ops).chain(shard.map(|it| it.to_string())).collect();
        RunRecord::new(words.join(" "), self.target_texts(), self.counts.clone(), remarks.to_vec())
    }

    pub fn target_texts(&self) -> Vec<String> {
        let text = |it: &&dyn Backend| format!("{}{}", it.target(), if it.runs_code() { "" } else { " without a GPU" });
        self.backends[..self.named].iter().map(text).collect()
    }

    /// `after_round` also gets the number of the next batch. After a failure it gets none, since the round must be
    /// done again; it can still save the findings.
    pub fn run(&mut self, plan: &Plan, after_round: &mut dyn FnMut(&Hunt, Option<u64>) -> Result<()>) -> Result<()> {
        let (progress, furthest, backends) = (Progress::start(), AtomicU64::new(0), self.backends.clone());
        let pipeline = Pipeline {
            batches: plan.batches,
            backends: &backends,
            first: plan.first,
            shard: plan.shard,
            wanted: &|batch| plan.end.is_none_or(|end| batch < end),
            is_late: &|| is_interrupted() || plan.time.is_some_and(|time| progress.started.elapsed() >= time),
            on_batch: &|batch, examined| {
                progress.advance(&examined.counts, &(plan.place)(furthest.fetch_max(batch, Relaxed).max(batch)))
            },
        };
        pipeline.run(&mut |round, next_batch, is_last| {
            if is_last {
                progress.announce("shrinking what failed");
            }
            let lead = furthest.load(Relaxed).saturating_sub(next_batch);
            let digested = self.digest(round, plan.waves_after_round(lead, is_last), is_last);
            let digested = digested.and_then(|()| if is_last { self.fill_matrices() } else { Ok(()) });
            progress.causes.store(self.triages.iter().map(TargetTriage::causes).sum(), Relaxed);
            progress.aside(|| after_round(self, digested.is_ok().then_some(next_batch))).and(digested)
        })
    }

    fn digest(&mut self, mut round: Vec<Examined>, waves: usize, is_last: bool) -> Result<()> {
        round.iter().for_each(|examined| self.counts.merge(&examined.counts));
        // A variation reports only what the plain build does not show, and no divergence that another has shown.
        let mut kinds: Vec<_> = self
            .triages
            .iter()
            .flat_map(|it| &it.expressions.divergences)
            .chain(&round[0].divergences)
            .map(Divergence::kind)
            .collect();
        for examined in &mut round[self.named..] {
            examined.suspects.retain(|suspect| !self.triages[0].expressions.explains(suspect));
            examined.divergences.retain(|it| !kinds.contains(&it.kind()));
            kinds.extend(examined.divergences.iter().map(Divergence::kind));
        }
        self.triages
            .par_iter_mut()
            .zip(round)
            .with_max_len(1)
            .try_for_each(|(triage, examined)| triage.digest(examined, waves, is_last))?;
        let suspects: Vec<_> =
            self.triages.iter_mut().flat_map(|it| std::mem::take(&mut it.expressions.for_plain)).collect();
        let waves = usize::from(is_last && !suspects.is_empty());
        self.triages[0].expressions.digest(Examined { suspects, ..Examined::default() }, waves)
    }

    /// Tries each finding on the run's other targets.
    fn fill_matrices(&mut self) -> Result<()> {
        for triage in &mut self.triages[..self.named] {
            let own = triage.backend().target();
            for &other in self.backends[..self.named].iter().filter(|it| !it.target().is_same(own)) {
                triage
                    .expressions
                    .findings
                    .par_iter_mut()
                    .try_for_each(|it| it.recheck(other).map(|cell| matrix::merge(&mut it.matrix, [cell], true)))?;
                triage
                    .programs
                    .findings
                    .par_iter_mut()
                    .try_for_each(|it| it.recheck(other).map(|cell| matrix::merge(&mut it.matrix, [cell], true)))?;
            }
        }
        Ok(())
    }

    /// Runs all of a sweep, or one shard of it.
    pub fn sweep(&mut self, sweep: &Sweep, shard: Option<Shard>) -> Result<()> {
        let plan = Plan {
            batches: sweep,
            first: 0,
            shard,
            end: Some(sweep.len() as u64),
            time: None,
            place: &|batch| format!("batch {} of {}", batch + 1, sweep.len()),
            waves: [usize::MAX; 2],
        };
        self.run(&plan, &mut |_, _| Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::hunt::tests::{Toy, examined};
    use std::sync::{Condvar, Mutex};

    /// Batch 1 shows a bug, and the first three each end a round. No round is taken before all 80 batches have begun.
    #[derive(Default)]
    struct Counted(Mutex<u64>, Condvar);

    impl Batches for Counted {
        fn examine(&self, batch: u64, backends: &[&dyn Backend]) -> Option<Result<Vec<Examined>>> {
            *self.0.lock().unwrap() += 1;
            self.1.notify_all();
            Some(Ok(vec![if batch == 1 { examined(backends[0], &["ceil(2.5)"]) } else { Examined::default() }]))
        }

        fn ends_round(&self, batches_done: u64) -> bool {
            drop(self.1.wait_while(self.0.lock().unwrap(), |started| *started < 80));
            batches_done <= 3
        }
    }

    #[test]
    fn against_the_clock_a_round_that_has_fallen_behind_leaves_its_suspects_for_later() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        for (time, causes_by_round) in [(None, [0, 1, 1, 1]), (Some(Duration::from_secs(3600)), [0, 0, 0, 1])] {
            let (batches, mut causes) = (Counted::default(), Vec::new());
            pool.install(|| {
                let backends: [Box<dyn Backend>; 1] = [Box::new(Toy::new(|site| site.is("ceil")))];
                let place = &|_| String::new();
                let plan = Plan { batches: &batches, first: 0, shard: None, end: Some(80), time, place, waves: [1, 1] };
                Hunt::new(&backends).run(&plan, &mut |hunt, _| {
                    causes.push(hunt.triages[0].causes());
                    Ok(())
                })
            })
            .unwrap();
            assert_eq!(causes, causes_by_round);
        }
    }
}
