//! The one way from suspects to findings: repeat, shrink, find the extent, confirm, blame, and seek a workaround.

use super::Tester;
use super::confirm::workarounds;
use super::queue::Look;
use super::shrink::{Candidate, Shrinker};
use super::triage::Found;
use crate::error::{Error, Result};
use crate::finding::{FailingRange, Finding, Suspect};
use crate::run::{Rounds, Runner};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// What became of one suspect.
pub enum Fate {
    /// With the shrunk suspect that was confirmed.
    Confirmed(Box<Finding>, Suspect),
    /// A refusal of code that is not known to be valid.
    Doubtful(Box<Finding>),
    /// It is as small as it gets, and is likely to be the bug of another suspect or of an earlier finding.
    Shrunk(Suspect),
    /// The deadline came, or too many of its candidates made the GPU fault. This is how far it came.
    Unfinished(Suspect),
    /// It fails without the variation's flags too.
    Plain(Suspect),
    Unconfirmed,
}

#[derive(Default)]
pub struct Done {
    pub fates: Vec<Fate>,
    /// The rounds of compiling that went into shrinking, and into extents and workarounds.
    pub rounds: [usize; 2],
}

/// Suspects that share their files, and so are followed side by side.
pub struct Job {
    pub tester: Tester,
    /// Where the tester only varies another's flags: that other.
    pub plain: Option<Tester>,
    pub earlier: Arc<Found>,
    pub suspects: Vec<Suspect>,
}

impl Job {
    pub fn run(&self) -> Result<Done> {
        let (mut done, mut open) = (Done::default(), Vec::from_iter(self.suspects.iter().cloned().map(Candidate::new)));
        // A failure may pass for one of its kernel alone, only because of what else was in the shared file.
        let followed = self.follow(&mut open, false, &mut done).and_then(|()| self.follow(&mut open, true, &mut done));
        match followed {
            Ok(()) => done.fates.extend(open.iter().map(|_| Fate::Unconfirmed)),
            Err(Error::Interrupted) => done.fates.extend(open.into_iter().map(|it| Fate::Unfinished(it.suspect))),
            Err(error) => return Err(error),
        }
        Ok(done)
    }

    /// Takes from `open` each suspect that gets a fate. Those that were not confirmed stay.
    fn follow(&self, open: &mut Vec<Candidate>, needs_whole_file: bool, done: &mut Done) -> Result<()> {
        let tester = self.tester.for_shrinking();
        let shrinker = Shrinker::new(&tester);
        self.isolate(&shrinker, open, needs_whole_file, done)?;
        let sizes: Vec<usize> = open.iter().map(|it| it.suspect.instance.facts().size).collect();
        shrinker.shrink(open)?;
        done.rounds[0] += shrinker.rounds.count();
        if tester.has_faulted_enough()
            && open.iter().zip(sizes).any(|(it, size)| it.suspect.instance.facts().size < size)
        {
            done.fates.extend(open.drain(..).map(|it| Fate::Unfinished(it.suspect)));
        }
        let mut looks = FxHashSet::default();
        let is_repeat = |it: &mut Candidate| {
            self.earlier.accounting_for(&it.suspect, self.tester.target()).is_some()
                || !looks.insert((Look::of_shrunk(&self.tester, &it.suspect), it.outlasts_ptxas))
        };
        done.fates.extend(open.extract_if(.., is_repeat).map(|it| Fate::Shrunk(it.suspect)));
        self.hand_over_plain_failures(open, done)?;
        self.explain(open, done)
    }

    /// Gives each wrong value the fewest of its surroundings that it shows in.
    fn isolate(
        &self,
        shrinker: &Shrinker,
        open: &mut Vec<Candidate>,
        needs_whole_file: bool,
        done: &mut Done,
    ) -> Result<()> {
        let settings = |it: &Candidate, level: usize| {
            let surroundings = it.suspect.surroundings.as_ref().filter(|_| level > 0 || needs_whole_file);
            let all = surroundings.map_or_else(Vec::new, |make| make());
            let instance = match (needs_whole_file, level) {
                (true, _) => all.last().filter(|_| level == 0),
                (false, 0) => Some(&it.suspect.instance),
                (false, _) => all.get(level - 1),
            };
            Vec::from_iter(
                instance.map(|instance| Candidate::new(Suspect { instance: instance.clone(), ..it.suspect.clone() })),
            )
        };
        // What gives no result has just been seen alone.
        let is_seen = |it: &Candidate| (!needs_whole_file && it.suspect.failure.value().is_none()).then(|| it.clone());
        let mut seen: Vec<Option<Candidate>> = open.iter().map(is_seen).collect();
        for level in 0.. {
            let list = |(it, seen): (_, &Option<_>)| if seen.is_some() { Vec::new() } else { settings(it, level) };
            let lists: Vec<_> = open.iter().zip(&seen).map(list).collect();
            if lists.iter().all(Vec::is_empty) {
                break;
            }
            seen.iter_mut().zip(shrinker.first_failing(&lists, true)?).for_each(|(old, new)| *old = old.take().or(new));
        }
        done.fates.extend(seen.iter().filter(|it| it.is_none()).map(|_| Fate::Unconfirmed));
        *open = seen.into_iter().flatten().collect();
        Ok(())
    }

    fn hand_over_plain_failures(&self, open: &mut Vec<Candidate>, done: &mut Done) -> Result<()> {
        let Some(plain) = self.plain.as_ref().map(Tester::for_shrinking) else { return Ok(()) };
        let in_plain_builds = |it: &Candidate| {
            let builds = it.suspect.instance.builds(plain.target()).into_iter();
            Vec::from_iter(builds.map(|build| Candidate::new(Suspect { build, ..it.suspect.clone() })))
        };
        let mut seen =
            Shrinker::new(&plain).first_failing(&Vec::from_iter(open.iter().map(in_plain_builds)), false)?.into_iter();
        open.retain(|_| seen.next().flatten().map(|it| done.fates.push(Fate::Plain(it.suspect))).is_none());
        Ok(())
    }

    fn explain(&self, open: &mut Vec<Candidate>, done: &mut Done) -> Result<()> {
        let mut looks = FxHashSet::default();
        // The simplest input may show two failures to be one.
        let mut is_wanted = |it: &Suspect| {
            self.earlier.accounting_for(it, self.tester.target()).is_none()
                && looks.insert(Look::of_shrunk(&self.tester, it))
        };
        let suspects = Vec::from_iter(open.iter().map(|it| it.suspect.clone()));
        let (fates, rounds) = explain(&self.tester, suspects, &mut is_wanted)?;
        done.rounds = [done.rounds[0] + usize::from(!open.is_empty()), done.rounds[1] + rounds];
        let mut fates = fates.into_iter();
        open.retain(|_| fates.next().flatten().map(|fate| done.fates.push(fate)).is_none());
        Ok(())
    }
}

/// The fate of each shrunk failure, or `None` if it is not confirmed; and the rounds that extents and workarounds took.
fn explain(
    tester: &Tester,
    mut suspects: Vec<Suspect>,
    is_wanted: &mut dyn FnMut(&Suspect) -> bool,
) -> Result<(Vec<Option<Fate>>, usize)> {
    let side = tester.for_shrinking();
    let (rounds, mut extents) = (Rounds::new(&side), Vec::new());
    for same_kind in suspects.chunk_by_mut(|a, b| a.instance.kind().name() == b.instance.kind().name()) {
        extents.extend(same_kind[0].instance.kind().extents(&rounds, same_kind, is_wanted)?);
    }
    let wanted: Vec<(Suspect, Vec<FailingRange>)> =
        suspects.iter().zip(&extents).filter_map(|(it, extent)| Some((it.clone(), extent.clone()?))).collect();
    let confirm_all =
        || wanted.par_iter().with_max_len(1).map(|(it, _)| tester.confirm(it)).collect::<Result<Vec<_>>>();
    let (findings, ways) = rayon::join(confirm_all, || workarounds(&rounds, &wanted));
    let mut confirmed = findings?.into_iter().zip(ways?);
    let fate = |(suspect, extent): (Suspect, Option<Vec<FailingRange>>)| {
        let Some(extent) = extent else { return Ok(Some(Fate::Shrunk(suspect))) };
        let Some((Some(finding), workaround)) = confirmed.next() else { return Ok(None) };
        let finding = Box::new(Finding { extent, workaround, ..finding });
        Ok(Some(if tester.is_toolkits_fault(&finding)? {
            Fate::Confirmed(finding, suspect)
        } else {
            Fate::Doubtful(finding)
        }))
    };
    Ok((suspects.into_iter().zip(extents).map(fate).collect::<Result<_>>()?, rounds.count()))
}

/// The finding of a failure that is shrunk already. `None` if it does not show again.
pub fn work_out_again(tester: &Tester, suspect: Suspect) -> Result<Option<Finding>> {
    Ok(match explain(tester, vec![suspect], &mut |_| true)?.0.pop().flatten() {
        Some(Fate::Confirmed(finding, _) | Fate::Doubtful(finding)) => Some(*finding),
        _ => None,
    })
}
