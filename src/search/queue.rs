//! The suspects that wait to be shrunk, and which of them come next.

use super::Tester;
use crate::finding::{Breakdown, Instance, Suspect, Symptom};
use crate::run::Runner;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// In the background, how many jobs of suspects that share files run at once.
const MOST_SHARED_JOBS: usize = 3;
const MOST_DEAR: usize = 2;
/// Beyond this, the search finds suspects faster than they will ever be shrunk.
const MOST_WAITING: usize = 2000;
/// One earlier failure may have shrunk to parts that most cases have. Two show a frequent bug.
const FORERUNNERS_OF_REPEAT: usize = 2;
const TRIES_OF_REPEAT: usize = 3;

/// Suspects with one look are likely to be one bug, so only one of them is followed at a time, and the later ones wait longer.
/// No suspect is dropped for its look.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Look {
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
pub struct Waiting {
    pub suspect: Suspect,
    look: Look,
    parts: BTreeSet<&'static str>,
    /// The smallest comes first.
    size: (usize, Vec<usize>),
    /// Whether it or its candidates make the GPU fault. That slows all other work, so few such are followed at a time.
    is_dear: bool,
    /// How many earlier failures of its kind shrank to parts that it has too. They are not counted where suspects share
    /// their files, as those have few parts and cost little.
    forerunners: usize,
    /// How many of its look have been followed.
    tries: usize,
}

impl Waiting {
    pub fn new(tester: &Tester, suspect: Suspect, has_faulted: bool) -> Waiting {
        let (facts, how) = (suspect.instance.facts(), suspect.failure.breakdown());
        let look = Look::of_bug(tester, &suspect).unwrap_or_else(|| {
            match suspect.failure.no_result().filter(|it| it.how.is_of_compiler()) {
                Some(failure) => Look::Gist(failure.gist()),
                None => Look::Parts(suspect.instance.symptom(&suspect.failure), facts.parts()),
            }
        });
        let (size, is_dear) =
            ((facts.size, facts.ops.iter().map(|op| op.id).collect()), has_faulted || how >= Some(Breakdown::Fault));
        Waiting { suspect, look, parts: facts.parts(), size, is_dear, forerunners: 0, tries: 0 }
    }

    pub fn is_likely_repeat(&self) -> bool {
        self.forerunners >= FORERUNNERS_OF_REPEAT || self.tries >= TRIES_OF_REPEAT
    }

    fn group_size(&self) -> usize {
        if self.suspect.failure.value().is_some() { self.suspect.instance.kind().shrunk_together() } else { 1 }
    }
}

/// How many suspects that need files of their own may be followed at once: in all, of one strategy, and of the likely repeats.
/// Without room for such a repeat, one that shares its files waits too.
#[derive(Clone, Copy)]
pub struct Room {
    pub singles: usize,
    pub of_one_strategy: usize,
    pub repeats: usize,
}

impl Room {
    pub fn for_any(count: usize) -> Room {
        Room { singles: count, of_one_strategy: count, repeats: count }
    }

    fn has_place_for(&self, new: &Waiting, taken: &[Waiting]) -> bool {
        let kin =
            taken.iter().filter(|it| it.suspect.strategy.is_some() && it.suspect.strategy == new.suspect.strategy);
        let repeats = taken.iter().filter(|it| it.is_likely_repeat());
        taken.len() < self.singles
            && kin.count() < self.of_one_strategy
            && (!new.is_likely_repeat() || repeats.count() < self.repeats)
    }
}

#[derive(Default)]
pub struct Queue {
    pub waiting: Vec<Waiting>,
    /// How many suspects of each look have been followed. The looks with the fewest come first.
    tries: FxHashMap<Look, usize>,
    /// Those for which the queue had no room.
    pub turned_away: u64,
}

impl Queue {
    /// A suspect that holds what earlier ones shrank to most likely has their cause, so it waits longest.
    fn sort<'a>(&mut self, shrunk: impl Iterator<Item = &'a dyn Instance>) {
        let shrunk = Vec::from_iter(shrunk.map(|it| (it.kind().name(), it.facts().parts())));
        for it in &mut self.waiting {
            let kind = Some(it.suspect.instance.kind().name()).filter(|_| it.group_size() == 1);
            it.forerunners =
                shrunk.iter().filter(|(own, parts)| Some(*own) == kind && parts.is_subset(&it.parts)).count();
            it.tries = self.tries.get(&it.look).copied().unwrap_or(0);
        }
        let known = FxHashSet::from_iter(shrunk.iter().map(|it| &it.1));
        self.waiting.sort_by_cached_key(|it| {
            let held = known.iter().filter(|parts| parts.is_subset(&it.parts)).count();
            let repetition = it.is_likely_repeat().then_some(it.forerunners);
            (repetition, it.tries, it.suspect.failure.value().is_some(), held, it.size.clone())
        });
        self.turned_away += self.waiting.drain(self.waiting.len().min(MOST_WAITING)..).count() as u64;
    }

    /// Takes one group for each kind that shares files, and the single suspects that there is room for beside the groups in
    /// hand. `shrunk` is what earlier failures have shrunk to.
    pub fn next_groups<'a>(
        &mut self,
        room: Room,
        in_hand: &[&[Waiting]],
        shrunk: impl Iterator<Item = &'a dyn Instance>,
    ) -> Vec<Vec<Waiting>> {
        self.sort(shrunk);
        let (shared_jobs, mut singles) = (in_hand.iter().filter(|it| it[0].group_size() > 1).count(), in_hand.concat());
        let mut looks: FxHashSet<Look> = singles.iter().map(|it| it.look.clone()).collect();
        let mut dear = singles.iter().filter(|it| it.is_dear).count();
        singles.retain(|it| it.group_size() == 1);
        let (old, mut shared) = (singles.len(), FxHashMap::<_, Vec<Waiting>>::default());
        for it in std::mem::take(&mut self.waiting) {
            let group = (it.group_size() > 1).then(|| shared.entry(it.suspect.instance.kind().name()).or_default());
            let has_room = match &group {
                _ if it.is_likely_repeat() && room.repeats == 0 => false,
                Some(group) => group.len() < it.group_size() && shared_jobs < MOST_SHARED_JOBS,
                None => room.has_place_for(&it, &singles),
            };
            if !has_room || (it.is_dear && dear >= MOST_DEAR) || !looks.insert(it.look.clone()) {
                self.waiting.push(it);
                continue;
            }
            dear += usize::from(it.is_dear);
            *self.tries.entry(it.look.clone()).or_default() += 1;
            group.unwrap_or(&mut singles).push(it);
        }
        shared.into_values().filter(|group| !group.is_empty()).chain(singles.drain(old..).map(|it| vec![it])).collect()
    }
}
