//! What `sweep`, `fuzz` and `compare` share: batches go through the pipeline, and their suspects through triage.

use super::pipeline::{Pipeline, RoundEnds};
use super::progress::Progress;
use super::{Engine, Tester, Triage};
use crate::error::{Error, Result};
use crate::finding::campaign_state::Shard;
use crate::finding::regressions::Regression;
use crate::finding::{Batches, Counts, Divergence, Examined};
use crate::run::Runner;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// How often the jobs in the background are looked at, once the last batch has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Plan<'a> {
    pub batches: &'a dyn Batches,
    pub first: u64,
    pub shard: Option<Shard>,
    /// The batch at which it stops.
    pub end: Option<u64>,
    /// By the clock, suspects are followed in the background, so that a slow one holds up nothing else.
    pub round_ends: RoundEnds,
    /// Otherwise, how many waves of them are followed after a round, and after the last.
    pub waves: [usize; 2],
    /// Says how far the work has come with this batch.
    pub place: &'a (dyn Fn(u64) -> String + Sync),
}

/// Is shown the hunt after each round, with the number of the next batch. After a failure it gets no number, since the
/// round must be done again; it can still save the findings.
pub type Sink<'a> = &'a mut dyn FnMut(&Hunt, Option<u64>) -> Result<()>;

pub struct Hunt {
    pub engine: Arc<Engine>,
    pub triages: Vec<Triage>,
    pub counts: Counts,
    /// How many of the targets the user named. The others vary the first.
    pub named: usize,
}

impl Hunt {
    pub fn new(named: &[Tester], variations: &[Tester]) -> Hunt {
        let varied = variations.iter().map(|it| Triage::new(it, Some(&named[0])));
        let triages = named.iter().map(|it| Triage::new(it, None)).chain(varied);
        let engine = named[0].engine.clone();
        Hunt { triages: triages.collect(), counts: Counts::new(engine.kinds), named: named.len(), engine }
    }

    pub fn target_texts(&self) -> Vec<String> {
        let text = |it: &Triage| {
            format!("{}{}", it.tester.target(), if it.tester.has_gpu_results() { "" } else { " without a GPU" })
        };
        self.triages[..self.named].iter().map(text).collect()
    }

    pub fn run(&mut self, plan: &Plan, sink: Sink) -> Result<()> {
        let (progress, furthest, engine) = (Progress::start(), AtomicU64::new(0), self.engine.clone());
        let testers: Vec<Tester> = self.triages.iter().map(|it| it.tester.clone()).collect();
        let pipeline = Pipeline {
            batches: plan.batches,
            runners: &Vec::from_iter(testers.iter().map(|it| it as &dyn Runner)),
            first: plan.first,
            end: plan.end,
            shard: plan.shard,
            round_ends: plan.round_ends,
            deadline: &engine.deadline,
            on_batch: &|batch, examined| {
                progress.advance(&examined.counts, &(plan.place)(furthest.fetch_max(batch, Relaxed).max(batch)))
            },
        };
        pipeline.run(&mut |round, next_batch, is_last| {
            self.admit(round);
            loop {
                let mut is_busy = self.follow(plan, is_last).map(|is_busy| is_busy && is_last);
                if is_last && matches!(is_busy, Ok(false)) {
                    is_busy = self.fill_matrices().map(|()| false);
                }
                let count = |count: fn(&Triage) -> usize| self.triages.iter().map(count).sum();
                progress.set_triage(count(|it| it.findings().len()), count(|it| it.unfinished().len()));
                if !progress.aside(|| sink(self, is_busy.is_ok().then_some(next_batch))).and(is_busy)? {
                    return Ok(());
                }
                std::thread::sleep(POLL_INTERVAL);
            }
        })
    }

    fn admit(&mut self, mut round: Vec<Examined>) {
        round.iter().for_each(|examined| self.counts.merge(&examined.counts));
        // A variation reports only what the plain build does not show, and no divergence that another has shown.
        let shown = self.triages.iter().flat_map(|it| &it.divergences).chain(&round[0].divergences);
        let mut keys: Vec<_> = shown.map(Divergence::key).collect();
        for examined in &mut round[self.named..] {
            examined.suspects.retain(|suspect| !self.triages[0].accounts_for(suspect));
            examined.divergences.retain(|it| !keys.contains(&it.key()));
            keys.extend(examined.divergences.iter().map(Divergence::key));
        }
        self.triages.iter_mut().zip(round).for_each(|(triage, examined)| triage.admit(examined));
    }

    /// Says whether work goes on in the background.
    fn follow(&mut self, plan: &Plan, is_last: bool) -> Result<bool> {
        let (is_by_clock, waves) = (plan.round_ends == RoundEnds::ByClock, plan.waves[usize::from(is_last)]);
        let mut is_busy = false;
        match is_by_clock {
            true => self.triages.iter_mut().try_for_each(|it| it.follow_in_background().map(|own| is_busy |= own))?,
            false => self.triages.par_iter_mut().with_max_len(1).try_for_each(|it| it.follow(waves))?,
        }
        let suspects: Vec<_> = self.triages.iter_mut().flat_map(|it| std::mem::take(&mut it.for_plain)).collect();
        if !suspects.is_empty() {
            self.triages[0].admit(Examined::of(suspects));
            is_busy = is_by_clock;
            self.triages[0].follow(usize::from(is_last && !is_by_clock))?;
        }
        Ok(is_busy)
    }

    /// Tries each finding on the run's other targets, as far as the deadline allows.
    fn fill_matrices(&mut self) -> Result<()> {
        let (testers, baseline) =
            (Vec::from_iter(self.triages[..self.named].iter().map(|it| it.tester.clone())), &self.engine.baseline);
        let findings = self.triages[..self.named].par_iter_mut().flat_map(Triage::findings_mut);
        let filled = findings.try_for_each(|finding| {
            let (old, own) = (Regression::of(finding), finding.target.clone());
            for other in testers.iter().filter(|it| !it.target().is_same(&own) && it.target().flags == own.flags) {
                finding.add_cells(&[other.recheck(&old)?]);
                baseline.identify(finding);
            }
            Ok(())
        });
        filled.or_else(|error| if matches!(error, Error::Interrupted) { Ok(()) } else { Err(error) })
    }

    /// Runs so many batches, or one shard of them, and follows every suspect.
    pub fn sweep(&mut self, batches: &dyn Batches, count: u64, shard: Option<Shard>) -> Result<()> {
        let place = &|batch| format!("batch {} of {count}", batch + 1);
        let round_ends = RoundEnds::InOrder { most: u64::MAX };
        self.run(
            &Plan { batches, first: 0, shard, end: Some(count), round_ends, waves: [usize::MAX; 2], place },
            &mut |_, _| Ok(()),
        )
    }
}
