//! Whether a stored failure shows with another toolkit or architecture.

use super::Tester;
use super::confirm::failure_in;
use super::tester::{Outcome, place_of_crash};
use crate::error::Result;
use crate::finding::matrix::{Cell, FAILS_OTHERWISE, Presence};
use crate::finding::regressions::Regression;
use crate::finding::{Failure, Instance, NoResult, hold_to_controls, observe, wrong_value};
use crate::number::{Ty, Value};
use crate::run::{Rounds, Runner};
use crate::toolchain::Build;
use crate::verdict::{Conclusion, Judgement, Observations, UndecidedReason};

impl Regression {
    /// Whether its failure is a wrong value, or it has none.
    pub(super) fn seeks_value(&self) -> bool {
        self.sought().value().is_some()
    }

    fn sought(&self) -> Failure {
        self.failures.first().map_or_else(any_wrong_value, |(_, failure)| failure.clone())
    }

    /// Whether the build must be right for the failure to be absent. If no build is known to fail, all must.
    fn is_decided_by(&self, build: Build) -> bool {
        self.failures.is_empty() || self.failures.iter().any(|(own, _)| *own == build)
    }
}

fn any_wrong_value() -> Failure {
    Failure::wrong(Value::zero(Ty::Bool))
}

impl Tester {
    /// Compiles the case in a file of its own, as its reproducer would be.
    pub fn recheck(&self, old: &Regression) -> Result<Cell> {
        let live = match old.failures.first() {
            Some((build, failure)) if failure.is_to_compile() => {
                self.recheck_compiling(old.instance.as_ref(), *build, failure)?
            }
            _ => match self.builds_for(old) {
                Ok(builds) => self.cell_of(old, self.in_builds(old.instance.as_ref(), &builds, &old.sought())?)?,
                Err(obstacle) => self.untestable(obstacle.reason()),
            },
        };
        Ok(self.or_stored(live, old))
    }

    /// The same for wrong values, which share files and are compiled only in the builds that decide their cells.
    pub(super) fn recheck_together(&self, all: &[&Regression]) -> Result<Vec<Cell>> {
        let mut builds = Vec::from_iter(all.iter().map(|old| self.builds_for(old)));
        let mut asked = Vec::new();
        for (old, builds) in all.iter().zip(&mut builds) {
            let Ok(builds) = builds else { continue };
            builds.retain(|&build| old.is_decided_by(build));
            asked.extend(builds.iter().map(|&build| (old.instance.as_ref(), build)));
        }
        let mut outcomes = observe(&Rounds::new(self), &asked)?.into_iter().map(Ok);
        let cell = |(old, builds): (&&Regression, std::result::Result<Vec<Build>, UndecidedReason>)| {
            let live = match builds {
                Ok(builds) => self.cell_of(old, Vec::from_iter(builds.into_iter().zip(outcomes.by_ref())))?,
                Err(obstacle) => self.untestable(obstacle.reason()),
            };
            Ok(self.or_stored(live, old))
        };
        all.iter().zip(builds).map(cell).collect()
    }

    /// A built-in finding's own cell stands in for one that needs a GPU.
    fn or_stored(&self, live: Cell, old: &Regression) -> Cell {
        let is_missing = live.needed_gpu && live.status == Presence::NotTestable && self.target().flags == old.flags;
        let is_its_own =
            |it: &&Cell| (&it.toolkit, &it.arch) == (&live.toolkit, &live.arch) && it.status != Presence::NotTestable;
        let stored = old.stored_cells.iter().find(is_its_own).filter(|_| is_missing);
        stored.map_or(live, |stored| Cell { is_stored: true, needed_gpu: true, ..stored.clone() })
    }

    fn untestable(&self, reason: &str) -> Cell {
        Cell::untestable(&self.target().toolkit.version, &self.target().arch, reason)
    }

    /// The builds that the case is compared in, or why it cannot be judged.
    fn builds_for(&self, old: &Regression) -> std::result::Result<Vec<Build>, UndecidedReason> {
        let (mut target, Regression { instance, failures, .. }) = (self.target().clone(), old);
        // A failure that shows only on other compile paths than nvcc's takes those too.
        if failures.iter().all(|(build, _)| build.is_other_compile_path()) {
            target.add_compile_paths(failures.iter().map(|(build, _)| *build));
        }
        instance.obstacle(&target).map_or_else(|| Ok(instance.builds(&target)), Err)
    }

    /// The very value that was confirmed before is no mistake of the interpreter. Any other wrong one needs its control.
    fn apply_controls(&self, old: &Regression, outcomes: &mut [(Build, Outcome)]) -> Result<()> {
        let is_new = |wrong: Failure| old.failures.iter().all(|(_, stored)| *stored != wrong);
        let mut seen = Vec::from_iter(outcomes.iter_mut().flat_map(|it| &mut it.1));
        for own in seen.iter_mut().filter(|it| !wrong_value(it).is_some_and(is_new)) {
            own.iter_mut().for_each(|it| it.needs_control = false);
        }
        let builds = match seen.iter().any(|it| it.as_ref().is_ok_and(|it| it.needs_control)) {
            true => [old.instance.builds(self.target()), old.instance.builds_for_blame(self)].concat(),
            false => Vec::new(),
        };
        let mut controls = self.in_builds(old.instance.as_ref(), &builds, &any_wrong_value())?;
        hold_to_controls(seen.into_iter().chain(controls.iter_mut().flat_map(|it| &mut it.1)));
        Ok(())
    }

    fn cell_of(&self, old: &Regression, mut outcomes: Vec<(Build, Outcome)>) -> Result<Cell> {
        self.apply_controls(old, &mut outcomes)?;
        let (target, sought, any_value) = (self.target(), old.sought(), any_wrong_value());
        let result = |outcome: &Outcome| match outcome {
            Ok(observed) => observed.clone(),
            Err(it) => {
                Err(if it.how.is_of_compiler() { UndecidedReason::CompilerFailed } else { self.reason_for_fault() })
            }
        };
        // Code that faulted and now gives a wrong value has not been fixed.
        let failing = outcomes.iter().find_map(|(build, it)| {
            Some((*build, failure_in(it, &sought).or_else(|| failure_in(it, &any_value))?, result(it).ok()))
        });
        // A fold that merely went away has left the work to code that nobody has seen run.
        let deciding = || outcomes.iter().filter(|(build, _)| old.is_decided_by(*build)).map(|(_, it)| result(it));
        let judgements: Vec<Judgement> =
            outcomes.iter().filter_map(|(_, it)| Some(result(it).ok()?.judgement)).collect();
        let missing = deciding().find_map(|it| it.err());
        let observations = Observations { judgements: &judgements, missing, compares_unbounded: false };
        let cell = match (&failing, observations.conclude(|| false), deciding().next()) {
            (Some((_, failure, seen)), ..) => {
                Cell::failing(target, failure, Some(seen.as_ref().map_or(self.source_of_faults(), |it| it.source)))
            }
            (_, Conclusion::Undecided(why), _) => self.untestable(why.reason()),
            (_, _, Some(Ok(right))) => {
                Cell::seen(target, Presence::Absent, Some(right.values[right.output].hex()), Some(right.source))
            }
            _ => self.untestable("its build was not tried"),
        };
        let doubt = |(_, it): &(Build, Outcome)| result(it).map_or_else(Some, |it| it.judgement.doubt());
        let needed_gpu = outcomes.iter().filter_map(doubt).any(UndecidedReason::is_settled_by_gpu);
        Ok(Cell { wrong: failing.map(|(build, failure, _)| (build, failure)), needed_gpu, ..cell })
    }

    /// That needs no GPU.
    fn recheck_compiling(&self, instance: &dyn Instance, build: Build, sought: &Failure) -> Result<Cell> {
        if instance.obstacle(self.target()) == Some(UndecidedReason::Lacking) {
            return Ok(self.untestable(UndecidedReason::Lacking.reason()));
        }
        Ok(match self.alone(instance, build, sought)? {
            Err(failure) if Failure::NoResult(failure.clone()).is_like(sought) => {
                let place = place_of_crash(self.target(), instance, build, &failure);
                let failure = Failure::NoResult(NoResult { place, ..failure });
                Cell { wrong: Some((build, failure.clone())), ..Cell::failing(self.target(), &failure, None) }
            }
            Err(_) => self.untestable(FAILS_OTHERWISE),
            Ok(Err(UndecidedReason::CompilerFailed)) => self.untestable("nvcc was killed"),
            Ok(Err(why @ UndecidedReason::Lacking)) => self.untestable(why.reason()),
            Ok(Err(_)) if self.target().toolkit.nvcc.is_none() => self.untestable("the toolkit is not here"),
            Ok(_) => Cell::seen(self.target(), Presence::Absent, None, None),
        })
    }
}
