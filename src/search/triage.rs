//! Has a target's suspects followed, and keeps one finding for each bug.

use super::Tester;
use super::job::{Done, Fate, Job};
use super::queue::{Queue, Room, Waiting};
use crate::error::Result;
use crate::finding::{Divergence, Examined, Example, FailingRange, Finding, Suspect, cause};
use crate::run::Runner;
use crate::toolchain::Target;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// How many suspects that need files of their own are followed in one wave.
const WAVE: usize = 32;
/// While a search goes on, likely repeats get one part in so many of its cores' time.
const PARTS_FOR_REPEATS: u32 = 12;

/// What a triage has found so far.
#[derive(Clone, Default)]
pub(super) struct Found {
    findings: Vec<Finding>,
    /// Each failure that led to a finding, with its extent and that finding's index.
    shrunk: Vec<(Suspect, Vec<FailingRange>, usize)>,
}

impl Found {
    /// The index of the finding that a suspect can be put down to without shrinking it.
    pub fn accounting_for(&self, suspect: &Suspect, target: &Target) -> Option<usize> {
        let explains = |it: &Finding| cause::explains(it, suspect.instance.as_ref(), &suspect.failure, Some(target));
        let is_repeat = |(shrunk, extent, index): &&(Suspect, Vec<FailingRange>, usize)| {
            cause::is_repeat(&self.findings[*index], shrunk, extent, suspect)
        };
        self.findings.iter().position(explains).or_else(|| Some(self.shrunk.iter().find(is_repeat)?.2))
    }
}

/// A job in the background.
struct Running {
    group: Vec<Waiting>,
    started: Instant,
    thread: JoinHandle<Result<Done>>,
}

impl Running {
    fn time_on_repeats(&self) -> Duration {
        let repeats = self.group.iter().filter(|it| it.is_likely_repeat()).count();
        self.started.elapsed() * repeats as u32 / self.group.len() as u32
    }
}

pub struct Triage {
    pub tester: Tester,
    /// Where this one only varies another's flags: that other. What fails there too is its to report.
    plain: Option<Tester>,
    pub(super) for_plain: Vec<Suspect>,
    found: Arc<Found>,
    /// Refusals of code that is not known to be valid. They are no findings.
    pub doubtful: Vec<Finding>,
    pub divergences: Vec<Divergence>,
    /// Suspects that failed neither alone nor with their neighbours, so that there is nothing to report.
    pub unconfirmed: u64,
    queue: Queue,
    running: Vec<Running>,
    started: Instant,
    /// What the finished jobs in the background have spent on likely repeats.
    time_on_repeats: Duration,
    /// The rounds of compiling that went into shrinking, and into extents and workarounds. Jobs that ran side by side count
    /// once.
    pub rounds: [usize; 2],
    /// The strategies that have met each finding, which is given by its index.
    pub sightings: BTreeSet<(&'static str, usize)>,
}

impl Triage {
    pub fn new(tester: &Tester, plain: Option<&Tester>) -> Triage {
        Triage {
            tester: tester.clone(),
            plain: plain.cloned(),
            for_plain: Vec::new(),
            found: Arc::default(),
            doubtful: Vec::new(),
            divergences: Vec::new(),
            unconfirmed: 0,
            queue: Queue::default(),
            running: Vec::new(),
            started: Instant::now(),
            time_on_repeats: Duration::ZERO,
            rounds: [0; 2],
            sightings: BTreeSet::new(),
        }
    }

    /// Follows all that a batch showed.
    pub fn of(tester: &Tester, examined: Examined) -> Result<Triage> {
        let mut triage = Triage::new(tester, None);
        triage.admit(examined);
        triage.follow(usize::MAX).map(|()| triage)
    }

    pub fn findings(&self) -> &[Finding] {
        &self.found.findings
    }

    pub(super) fn findings_mut(&mut self) -> &mut [Finding] {
        &mut Arc::make_mut(&mut self.found).findings
    }

    /// The suspects that have no fate yet.
    pub fn unfinished(&self) -> Vec<&Suspect> {
        let in_hand = self.running.iter().flat_map(|it| &it.group);
        self.queue.waiting.iter().chain(in_hand).map(|it| &it.suspect).chain(&self.for_plain).collect()
    }

    pub fn not_shrunk(&self) -> u64 {
        self.unfinished().len() as u64 + self.queue.turned_away
    }

    pub fn accounts_for(&self, suspect: &Suspect) -> bool {
        self.found.accounting_for(suspect, self.tester.target()).is_some()
    }

    /// Takes on a finding, so that its bug is not shrunk again.
    pub fn adopt(&mut self, finding: Finding) {
        let found = Arc::make_mut(&mut self.found);
        let extents = std::iter::once(finding.extent.clone()).chain(std::iter::repeat(Vec::new()));
        let shrunk = |(it, extent): (Example, _)| {
            (Suspect::new(it.instance, finding.build, it.failure), extent, found.findings.len())
        };
        found.shrunk.extend(Vec::from_iter(finding.examples().zip(extents).map(shrunk)));
        found.findings.push(finding);
    }

    /// Takes what a batch showed, and what has given no result with this target since the last call. Nothing is compiled.
    pub fn admit(&mut self, examined: Examined) {
        for divergence in examined.divergences {
            if self.divergences.iter().all(|known| known.key() != divergence.key()) {
                self.divergences.push(divergence);
            }
        }
        let mut suspects = self.tester.engine.take_suspects(self.tester.target());
        suspects.sort_by_cached_key(|it| (it.instance.to_string(), it.build));
        suspects.extend(examined.suspects);
        self.wait(suspects, false);
    }

    fn wait(&mut self, mut suspects: Vec<Suspect>, has_faulted: bool) {
        suspects.retain(|it| !self.put_down(it));
        self.queue.waiting.extend(suspects.into_iter().map(|it| Waiting::new(&self.tester, it, has_faulted)));
    }

    /// Whether a finding accounts for the suspect, which is then noted there.
    fn put_down(&mut self, suspect: &Suspect) -> bool {
        let Some(index) = self.found.accounting_for(suspect, self.tester.target()) else {
            return self.doubtful.iter().any(|it| cause::is_repeat(it, &it.as_suspect(), &[], suspect));
        };
        if suspect.instance.facts().only_op().is_some() {
            self.findings_mut()[index].relate(Example::of(suspect));
        }
        self.sightings.extend(suspect.strategy.zip(Some(index)));
        true
    }

    fn next_groups(&mut self, room: Room) -> Vec<Vec<Waiting>> {
        let in_hand = Vec::from_iter(self.running.iter().map(|it| &it.group[..]));
        self.queue.next_groups(room, &in_hand, self.found.shrunk.iter().map(|(it, ..)| it.instance.as_ref()))
    }

    fn job(&self, group: &[Waiting]) -> Job {
        let suspects = group.iter().map(|it| it.suspect.clone()).collect();
        Job { tester: self.tester.clone(), plain: self.plain.clone(), earlier: self.found.clone(), suspects }
    }

    /// Follows up to so many waves of suspects. What it finds does not depend on timing.
    pub fn follow(&mut self, waves: usize) -> Result<()> {
        for _ in 0..waves {
            self.admit(Examined::default());
            if self.queue.waiting.is_empty() || self.tester.engine.deadline.is_over() {
                break;
            }
            let jobs: Vec<Job> = self.next_groups(Room::for_any(WAVE)).iter().map(|group| self.job(group)).collect();
            self.take(jobs.into_par_iter().with_max_len(1).map(|job| job.run()).collect())?;
        }
        self.admit(Examined::default());
        Ok(())
    }

    /// Takes what the jobs in the background have finished, and starts further ones. Says whether any is running.
    pub fn follow_in_background(&mut self) -> Result<bool> {
        let finished = Vec::from_iter(self.running.extract_if(.., |it| it.thread.is_finished()));
        self.time_on_repeats += finished.iter().map(Running::time_on_repeats).sum();
        let join = |it: Running| it.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.take(finished.into_iter().map(join).collect())?;
        self.admit(Examined::default());
        if !self.tester.engine.deadline.is_over() && !self.queue.waiting.is_empty() {
            for group in self.next_groups(self.room_in_background()) {
                let job = self.job(&group);
                let thread = std::thread::spawn(move || job.run());
                self.running.push(Running { group, started: Instant::now(), thread });
            }
        }
        Ok(!self.running.is_empty())
    }

    /// While the search goes on, it keeps most of the cores, and no strategy's suspects take all the rest.
    fn room_in_background(&self) -> Room {
        let cores = rayon::current_num_threads();
        if self.tester.engine.deadline.is_late() {
            return Room::for_any(cores);
        }
        let spent = self.time_on_repeats + self.running.iter().map(Running::time_on_repeats).sum();
        let has_time = spent * PARTS_FOR_REPEATS < self.started.elapsed() * cores as u32;
        Room {
            singles: cores.div_ceil(2),
            of_one_strategy: cores.div_ceil(6),
            repeats: if has_time { cores.div_ceil(PARTS_FOR_REPEATS as usize) } else { 0 },
        }
    }

    /// What the other jobs found is kept even if one has failed.
    fn take(&mut self, jobs: Vec<Result<Done>>) -> Result<()> {
        let (error, mut shrunk, mut unfinished) =
            (jobs.iter().find_map(|it| it.as_ref().err().cloned()), Vec::new(), Vec::new());
        self.rounds =
            [0, 1].map(|part| self.rounds[part] + jobs.iter().flatten().map(|it| it.rounds[part]).max().unwrap_or(0));
        let before = self.found.shrunk.len() + self.doubtful.len();
        for fate in jobs.into_iter().flatten().flat_map(|it| it.fates) {
            match fate {
                Fate::Confirmed(finding, suspect) => self.add(*finding, suspect),
                Fate::Doubtful(finding) => self.doubtful.push(*finding),
                Fate::Shrunk(suspect) => shrunk.push(suspect),
                Fate::Unfinished(suspect) => unfinished.push(suspect),
                Fate::Plain(suspect) => self.for_plain.push(suspect),
                Fate::Unconfirmed => self.unconfirmed += 1,
            }
        }
        if self.found.shrunk.len() + self.doubtful.len() > before {
            let mut waiting = std::mem::take(&mut self.queue.waiting);
            waiting.retain(|it| !self.put_down(&it.suspect));
            self.queue.waiting = waiting;
        }
        for suspect in &shrunk {
            if let Some(index) = self.found.accounting_for(suspect, self.tester.target()) {
                self.findings_mut()[index].relate(Example::of(suspect));
            }
        }
        self.wait(shrunk, false);
        self.wait(unfinished, true);
        error.map_or(Ok(()), Err)
    }

    fn add(&mut self, mut new: Finding, suspect: Suspect) {
        self.tester.engine.baseline.identify(&mut new);
        let found = Arc::make_mut(&mut self.found);
        let is_same =
            |own: &Finding| own.known_as == new.known_as && (own.known_as.is_some() || cause::is_same_bug(own, &new));
        let index = found.findings.iter().position(is_same).unwrap_or(found.findings.len());
        self.sightings.extend(suspect.strategy.zip(Some(index)));
        let shrunk = Suspect { failure: new.failure.clone(), surroundings: None, ..suspect };
        found.shrunk.push((shrunk, new.extent.clone(), index));
        match found.findings.get_mut(index) {
            Some(own) => own.absorb(&new),
            None => found.findings.push(new),
        }
    }
}
