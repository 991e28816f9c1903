//! Decides which of a target's suspects are followed next, and keeps one finding for each bug.

use super::Tester;
use super::job::{Done, Fate, Job};
use crate::error::Result;
use crate::finding::{Breakdown, Divergence, Examined, Example, FailingRange, Finding, Suspect, Symptom, cause};
use crate::run::Runner;
use crate::toolchain::Target;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::JoinHandle;

/// How many suspects that need files of their own are followed in one wave.
const WAVE: usize = 32;
/// In the background, how many jobs of suspects that share files run at once.
const MOST_SHARED_JOBS: usize = 3;
const MOST_DEAR: usize = 2;
/// Beyond this, the search finds suspects faster than they will ever be shrunk.
const MOST_WAITING: usize = 2000;

/// Suspects with one look are likely to be one bug, so only one of them is followed at a time. It decides nothing else.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Look {
    KnownBug(String),
    Place(u64),
    Gist((Breakdown, String)),
    Parts(Option<Symptom>, BTreeSet<&'static str>),
    NormalForm(String, String),
}

impl Look {
    fn of_bug(tester: &Tester, Suspect { instance, failure, .. }: &Suspect) -> Option<Look> {
        let known = tester.engine.baseline.explaining(instance.as_ref(), failure, Some(tester.target()));
        known.map(|it| Look::KnownBug(it.name())).or_else(|| failure.no_result()?.place.map(Look::Place))
    }

    pub fn of_shrunk(tester: &Tester, suspect: &Suspect) -> Look {
        Look::of_bug(tester, suspect).unwrap_or_else(|| {
            let form = suspect.instance.normal_form(&suspect.failure);
            Look::NormalForm(form.name, format!("{} {}", form.details, suspect.build.name()))
        })
    }
}

#[derive(Clone)]
struct Waiting {
    suspect: Suspect,
    look: Look,
    parts: BTreeSet<&'static str>,
    /// The smallest comes first.
    size: (usize, Vec<usize>),
    /// Whether it or its candidates make the GPU fault. That slows all other work, so few such are followed at a time.
    is_dear: bool,
}

impl Waiting {
    fn new(tester: &Tester, suspect: Suspect, has_faulted: bool) -> Waiting {
        let (facts, how) = (suspect.instance.facts(), suspect.failure.breakdown());
        let look = Look::of_bug(tester, &suspect).unwrap_or_else(|| {
            match suspect.failure.no_result().filter(|it| it.how.is_of_compiler()) {
                Some(failure) => Look::Gist(failure.gist()),
                None => Look::Parts(suspect.instance.symptom(&suspect.failure), facts.parts()),
            }
        });
        let (size, is_dear) =
            ((facts.size, facts.ops.iter().map(|op| op.id).collect()), has_faulted || how >= Some(Breakdown::Fault));
        Waiting { suspect, look, parts: facts.parts(), size, is_dear }
    }

    fn group_size(&self) -> usize {
        if self.suspect.failure.value().is_some() { self.suspect.instance.kind().shrunk_together() } else { 1 }
    }
}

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
    waiting: Vec<Waiting>,
    running: Vec<(Vec<Waiting>, JoinHandle<Result<Done>>)>,
    /// How many suspects of each look have been followed. The looks with the fewest come first.
    tries: FxHashMap<Look, usize>,
    turned_away: u64,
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
            waiting: Vec::new(),
            running: Vec::new(),
            tries: FxHashMap::default(),
            turned_away: 0,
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

    /// Those that the jobs in the background follow.
    fn in_hand(&self) -> impl Iterator<Item = &Waiting> {
        self.running.iter().flat_map(|(group, _)| group)
    }

    /// The suspects that have no fate yet.
    pub fn unfinished(&self) -> Vec<&Suspect> {
        self.waiting.iter().chain(self.in_hand()).map(|it| &it.suspect).chain(&self.for_plain).collect()
    }

    pub fn not_shrunk(&self) -> u64 {
        self.unfinished().len() as u64 + self.turned_away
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
        self.waiting.extend(suspects.into_iter().map(|it| Waiting::new(&self.tester, it, has_faulted)));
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

    /// Takes the next groups from those that wait: one for each kind that shares files, and up to `room` single suspects.
    fn next_groups(&mut self, mut room: usize) -> Vec<Vec<Waiting>> {
        // A suspect that holds what earlier ones shrank to most likely has their cause, so it waits longest.
        let known: FxHashSet<_> = self.found.shrunk.iter().map(|(it, ..)| it.instance.facts().parts()).collect();
        let held = |it: &Waiting| known.iter().filter(|parts| parts.is_subset(&it.parts)).count();
        self.waiting.sort_by_cached_key(|it| {
            (self.tries.get(&it.look).copied(), it.suspect.failure.value().is_some(), held(it), it.size.clone())
        });
        self.turned_away += self.waiting.drain(self.waiting.len().min(MOST_WAITING)..).count() as u64;
        let mut looks: FxHashSet<Look> = self.in_hand().map(|it| it.look.clone()).collect();
        let mut dear = self.in_hand().filter(|it| it.is_dear).count();
        let shared_jobs = self.running.iter().filter(|(group, _)| group[0].group_size() > 1).count();
        room = room.saturating_sub(self.running.len() - shared_jobs);
        let (mut single, mut shared) = (Vec::new(), FxHashMap::<_, Vec<Waiting>>::default());
        for it in std::mem::take(&mut self.waiting) {
            let group = (it.group_size() > 1).then(|| shared.entry(it.suspect.instance.kind().name()).or_default());
            let has_room = group
                .as_ref()
                .map_or(single.len() < room, |group| group.len() < it.group_size() && shared_jobs < MOST_SHARED_JOBS);
            if !has_room || (it.is_dear && dear >= MOST_DEAR) || !looks.insert(it.look.clone()) {
                self.waiting.push(it);
                continue;
            }
            dear += usize::from(it.is_dear);
            *self.tries.entry(it.look.clone()).or_default() += 1;
            match group {
                Some(group) => group.push(it),
                None => single.push(vec![it]),
            }
        }
        shared.into_values().filter(|group| !group.is_empty()).chain(single).collect()
    }

    fn job(&self, group: &[Waiting]) -> Job {
        let suspects = group.iter().map(|it| it.suspect.clone()).collect();
        Job { tester: self.tester.clone(), plain: self.plain.clone(), earlier: self.found.clone(), suspects }
    }

    /// Follows up to so many waves of suspects. What it finds does not depend on timing.
    pub fn follow(&mut self, waves: usize) -> Result<()> {
        for _ in 0..waves {
            self.admit(Examined::default());
            if self.waiting.is_empty() || self.tester.engine.deadline.is_over() {
                break;
            }
            let jobs: Vec<Job> = self.next_groups(WAVE).iter().map(|group| self.job(group)).collect();
            self.take(jobs.into_par_iter().with_max_len(1).map(|job| job.run()).collect())?;
        }
        self.admit(Examined::default());
        Ok(())
    }

    /// Takes what the jobs in the background have finished, and starts further ones. Says whether any is running.
    pub fn follow_in_background(&mut self) -> Result<bool> {
        let finished = self.running.extract_if(.., |(_, thread)| thread.is_finished());
        let finished = finished
            .map(|(_, thread)| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect();
        self.take(finished)?;
        self.admit(Examined::default());
        let deadline = &self.tester.engine.deadline;
        if !deadline.is_over() && !self.waiting.is_empty() {
            // While the search goes on, it keeps most of the cores.
            let room = rayon::current_num_threads().div_ceil(if deadline.is_late() { 1 } else { 2 });
            for group in self.next_groups(room) {
                let job = self.job(&group);
                self.running.push((group, std::thread::spawn(move || job.run())));
            }
        }
        Ok(!self.running.is_empty())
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
            let mut waiting = std::mem::take(&mut self.waiting);
            waiting.retain(|it| !self.put_down(&it.suspect));
            self.waiting = waiting;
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
