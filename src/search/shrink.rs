//! Shrinks many failures, and compiles their candidates together, for as long as each fails in the same way.

use super::Tester;
use crate::error::Result;
use crate::finding::{AnyInstance, Breakdown, Observed, Suspect, observe, wrong_value};
use crate::run::{Rounds, Runner};
use crate::toolchain::Build;
use crate::verdict::Judgement;
use rayon::prelude::*;

/// Each round costs a compile, so a slow descent is cut short.
const MOST_ROUNDS: usize = 80;

#[derive(Clone)]
pub struct Candidate {
    pub suspect: Suspect,
    /// Whether it is still wrong when ptxas does not optimise. A candidate that differs in this has another cause.
    pub outlasts_ptxas: Option<bool>,
    /// Whether it may have no right build to be its control, and needs none. Its candidates must need none either.
    stands_alone: bool,
}

impl Candidate {
    pub fn new(suspect: Suspect) -> Candidate {
        Candidate { outlasts_ptxas: (suspect.build == Build::PTX).then_some(false), stands_alone: false, suspect }
    }

    pub fn with_instance(&self, instance: AnyInstance, tester: &Tester) -> Candidate {
        let builds = instance.builds(tester.target());
        // A candidate for a case in PTX may be C++, which goes through nvcc.
        let build = if self.suspect.build.has_given_ptx() { builds[0] } else { self.suspect.build };
        Candidate { suspect: Suspect { instance, build, ..self.suspect.clone() }, ..*self }
    }

    /// What it turned out to be, if its result is wrong as that of the one that it came from was.
    fn as_seen(&self, own: &Observed, unoptimised: Option<&Observed>) -> Option<Candidate> {
        let judgement = unoptimised.and_then(|it| Some(it.as_ref().ok()?.judgement)).filter(|it| it.doubt().is_none());
        let outlasts_ptxas = judgement.map(|it| it == Judgement::Violation);
        let has_slipped = self.outlasts_ptxas.zip(outlasts_ptxas).is_some_and(|(old, new)| old != new);
        let needs_control = own.as_ref().is_ok_and(|it| it.needs_control);
        let failure = wrong_value(own).filter(|_| !(has_slipped || (self.stands_alone && needs_control)))?;
        let outlasts_ptxas = self.outlasts_ptxas.or(outlasts_ptxas);
        let stands_alone = outlasts_ptxas == Some(true) && !needs_control;
        Some(Candidate { suspect: Suspect { failure, ..self.suspect.clone() }, outlasts_ptxas, stands_alone })
    }
}

pub struct Shrinker<'a> {
    tester: &'a Tester,
    pub rounds: Rounds<'a>,
}

impl<'a> Shrinker<'a> {
    pub fn new(tester: &'a Tester) -> Shrinker<'a> {
        Shrinker { tester, rounds: Rounds::new(tester) }
    }

    /// Of each list, the first that fails. Either all are wrong values, or none is.
    pub fn first_failing(&self, lists: &[Vec<Candidate>], checks_stage: bool) -> Result<Vec<Option<Candidate>>> {
        if lists.iter().flatten().any(|it| it.suspect.failure.value().is_none()) {
            self.rounds.add_one();
            let first = |list: &Vec<Candidate>| {
                self.tester.first_without_result(&Vec::from_iter(list.iter().map(|it| it.suspect.clone())))
            };
            return lists.iter().map(|list| Ok(first(list)?.map(Candidate::new))).collect();
        }
        let has_second_build =
            |it: &Candidate| checks_stage && it.suspect.build == Build::OPTIMISED && self.tester.runs_code();
        let builds = |it: &Candidate| {
            [Some(it.suspect.build), has_second_build(it).then_some(Build::PTXAS_O0)].into_iter().flatten()
        };
        let asked = lists.iter().flatten().flat_map(|it| builds(it).map(|build| (it.suspect.instance.as_ref(), build)));
        let observed = observe(&self.rounds, &Vec::from_iter(asked))?;
        let mut observed = observed.iter();
        let mut seen =
            |it: &Candidate| it.as_seen(observed.next()?, has_second_build(it).then(|| observed.next()).flatten());
        let first = |list: &Vec<Candidate>| {
            let failing: Vec<Candidate> = list.iter().filter_map(&mut seen).collect();
            let (first, others) = failing.split_first()?;
            let wiser =
                first.suspect.instance.knowing(&Vec::from_iter(others.iter().map(|it| it.suspect.instance.as_ref())));
            Some(wiser.map_or_else(|| first.clone(), |instance| first.with_instance(instance, self.tester)))
        };
        Ok(lists.iter().map(first).collect())
    }

    /// Each as it is seen again, or `None` if it is not.
    pub fn repeat(&self, candidates: impl Iterator<Item = Candidate>) -> Result<Vec<Option<Candidate>>> {
        self.first_failing(&Vec::from_iter(candidates.map(|it| vec![it])), true)
    }

    /// For failures that have been repeated. After an error, each is as small as it had become.
    pub fn shrink(&self, failures: &mut [Candidate]) -> Result<()> {
        // Slipping to another cause is rare, so it is looked for at the end, and only then guarded against at every step.
        let starts = failures.to_vec();
        self.descend(failures.iter_mut().collect(), false)?;
        let has_moved = |(end, start): &(&mut Candidate, &Candidate)| {
            let is_same = std::sync::Arc::ptr_eq(&end.suspect.instance, &start.suspect.instance);
            !is_same
                && start.outlasts_ptxas.is_some()
                && end.suspect.build == Build::OPTIMISED
                && end.suspect.failure.value().is_some()
        };
        let moved: Vec<_> = failures.iter_mut().zip(&starts).filter(has_moved).collect();
        let checked = self.repeat(moved.iter().map(|(end, _)| (*end).clone()))?;
        let slipped = moved.into_iter().zip(checked).filter(|(_, seen)| seen.is_none()).map(|((end, start), _)| {
            *end = start.clone();
            end
        });
        self.descend(slipped.collect(), true)
    }

    /// Replaces each failure by the first of its simpler forms that still fails, until none does.
    fn descend(&self, failures: Vec<&mut Candidate>, checks_stage: bool) -> Result<()> {
        // For a compiler that hangs, each try would take the whole time limit.
        let may_shrink = |it: &&mut Candidate| it.suspect.failure.breakdown() != Some(Breakdown::Hang);
        // Each with the group of candidates that it tries next.
        let mut open: Vec<(&mut Candidate, usize)> =
            failures.into_iter().filter(may_shrink).map(|it| (it, 0)).collect();
        let flags = self.tester.target().oracle_flags();
        for _ in 0..MOST_ROUNDS {
            if open.is_empty() || self.tester.has_faulted_enough() {
                break;
            }
            let simpler = |(it, group): &(&mut Candidate, usize)| {
                let instances = it.suspect.instance.simpler(&it.suspect.failure, flags, *group);
                Vec::from_iter(instances.into_iter().map(|instance| it.with_instance(instance, self.tester)))
            };
            let lists: Vec<Vec<Candidate>> = open.par_iter().map(simpler).collect();
            let mut found = lists.iter().zip(self.first_failing(&lists, checks_stage)?);
            open.retain_mut(|(failure, group)| {
                let Some((tried, smaller)) = found.next() else { return false };
                *group = smaller.map_or(*group + 1, |smaller| {
                    **failure = smaller;
                    0
                });
                !tried.is_empty()
            });
        }
        Ok(())
    }
}
