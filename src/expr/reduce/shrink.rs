//! From suspects to the fewest neighbours, operations and contrived bindings that still fail in the same way.

use super::{BatchRunner, CaseInContext};
use crate::error::Result;
use crate::expr::hunt::{Suspect, Symptom};
use crate::expr::oracle::{CaseAtInput, Flags, UndecidedReason};
use crate::search::{self, CaseKind, Files, Judged, Observed};
use crate::toolchain::{Build, Target};

pub type Failure = search::shrink::Failure<CaseInContext>;

impl Failure {
    pub fn symptom(&self) -> Symptom {
        Symptom::of(&self.instance.case, self.observed)
    }
}

impl CaseKind for CaseInContext {
    const MOST_ROUNDS: usize = 24;

    fn observe(runner: &BatchRunner, asked: &[(&Self, Vec<Build>)], files: Files) -> Result<Vec<Vec<Observed>>> {
        let alone = |(it, _): &(&Self, _)| {
            (files == Files::OneEach).then(|| CaseInContext { has_own_file: true, ..(*it).clone() })
        };
        let alone: Vec<Option<CaseInContext>> = asked.iter().map(alone).collect();
        let asked: Vec<_> =
            asked.iter().zip(&alone).map(|((it, builds), alone)| (alone.as_ref().unwrap_or(it), builds)).collect();
        let judged = |((instance, _), outcomes): (&(&Self, _), Vec<_>)| {
            let judge = |outcome| {
                let judgement = instance.judge(&outcome, runner.flags);
                outcome.map(|it| Judged { value: it.first(), source: it.source, judgement })
            };
            outcomes.into_iter().map(judge).collect()
        };
        Ok(asked.iter().zip(runner.observe(&asked)?).map(judged).collect())
    }

    fn obstacle(&self, target: &Target) -> Option<UndecidedReason> {
        let is_lacking = self.neighbours().chain([&self.case]).any(|case| case.expr.ops().any(|op| !target.has(op)));
        let reason = || CaseAtInput::new(&self.case, &self.case.row(), target.oracle_flags()).widest().err();
        is_lacking.then_some(UndecidedReason::Lacking).or_else(reason)
    }

    fn simpler(&self, flags: Flags, group: usize) -> Vec<CaseInContext> {
        CaseInContext::simpler(self, flags).into_iter().filter(|it| !it.is_empty()).nth(group).unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    /// Candidates share files where they can, which is many times quicker.
    Kernel,
    /// For a failure that passed for one of its kernel alone, only because of what else was in the file.
    File,
}

/// `None` for a suspect that does not fail again, even among all its neighbours.
pub fn shrink(runner: &BatchRunner, suspects: &[&Suspect], isolation: Isolation) -> Result<Vec<Option<Failure>>> {
    let settings: [&dyn Fn(&Suspect) -> CaseInContext; 3] =
        [&|it| CaseInContext::alone(it.case.clone()), &|it| CaseInContext::in_kernel(it, runner.flags), &|it| {
            CaseInContext::in_file(it, runner.flags)
        }];
    let mut found: Vec<Option<Failure>> = vec![None; suspects.len()];
    for setting in &settings[if isolation == Isolation::File { 2 } else { 0 }..] {
        let open: Vec<usize> = (0..suspects.len()).filter(|&index| found[index].is_none()).collect();
        let candidate =
            |&index: &usize| Failure::new(setting(suspects[index]), suspects[index].build, suspects[index].observed);
        let candidates: Vec<Failure> = open.iter().map(candidate).collect();
        open.into_iter()
            .zip(search::shrink::repeat(runner, &candidates)?)
            .for_each(|(index, failure)| found[index] = failure);
    }

    let shrunk = search::shrink::shrink(runner, found.iter().flatten().cloned().collect())?;
    for (place, shrunk) in found.iter_mut().flatten().zip(shrunk) {
        *place = shrunk;
        place.instance.has_own_file = place.instance.needs_other_kernels();
    }
    Ok(found)
}
