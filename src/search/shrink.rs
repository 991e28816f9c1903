//! Shrinks wrong instances of any kind of case, side by side, for as long as each stays wrong in the same way.

use super::descent::descend;
use super::{CaseKind, Files, Observed, judgement_of, wrong_value};
use crate::error::{Error, Result};
use crate::expr::oracle::{Judgement, Verdict};
use crate::expr::reduce::BatchRunner;
use crate::number::Value;
use crate::toolchain::Build;

#[derive(Clone, Debug)]
pub struct Failure<C> {
    pub instance: C,
    pub build: Build,
    pub observed: Value,
    /// Whether it is still wrong when ptxas does not optimise. A candidate that differs in this has another cause.
    outlasts_ptxas: Option<bool>,
}

impl<C: CaseKind> Failure<C> {
    pub fn new(instance: C, build: Build, observed: Value) -> Failure<C> {
        Failure { instance, build, observed, outlasts_ptxas: None }
    }

    fn builds(&self, runner: &BatchRunner, checks_stage: bool) -> Vec<Build> {
        let tells_stages_apart = checks_stage && self.build == Build::OPTIMISED && runner.backend.runs_code();
        std::iter::once(self.build).chain(tells_stages_apart.then_some(Build::PTXAS_O0)).collect()
    }

    /// What a candidate turned out to be, if it fails as the one that it came from does.
    fn confirmed(&self, results: &[Observed]) -> Option<Failure<C>> {
        let observed = wrong_value(&results[0])?;
        let plain = results.get(1).map(judgement_of).filter(|it| it.verdict() != Verdict::Undecided);
        let outlasts_ptxas = plain.map(|it| it == Judgement::Violation);
        let has_slipped = self.outlasts_ptxas.zip(outlasts_ptxas).is_some_and(|(old, new)| old != new);
        let outlasts_ptxas = self.outlasts_ptxas.or(outlasts_ptxas);
        (!has_slipped).then(|| Failure { observed, outlasts_ptxas, ..self.clone() })
    }
}

fn try_all<C: CaseKind>(
    runner: &BatchRunner,
    candidates: &[&Failure<C>],
    checks_stage: bool,
) -> Result<Vec<Option<Failure<C>>>> {
    let asked: Vec<_> = candidates.iter().map(|it| (&it.instance, it.builds(runner, checks_stage))).collect();
    let results = C::observe(runner, &asked, Files::Shared)?;
    Ok(candidates.iter().zip(results).map(|(candidate, results)| candidate.confirmed(&results)).collect())
}

/// Each failure as it was seen again, or `None` if it was not.
pub fn repeat<C: CaseKind>(runner: &BatchRunner, failures: &[Failure<C>]) -> Result<Vec<Option<Failure<C>>>> {
    try_all(runner, &failures.iter().collect::<Vec<_>>(), true)
}

/// For failures that have been repeated.
pub fn shrink<C: CaseKind>(runner: &BatchRunner, starts: Vec<Failure<C>>) -> Result<Vec<Failure<C>>> {
    let simpler = |failure: &Failure<C>, group| {
        let candidates = failure.instance.simpler(runner.flags, group);
        candidates.into_iter().map(|instance| Failure { instance, ..*failure }).collect()
    };
    let descend_from = |mut failures: Vec<Failure<C>>, checks_stage| {
        descend(&mut failures, C::MOST_ROUNDS, simpler, |candidates| {
            try_all(runner, &candidates.iter().map(|(_, it)| it).collect::<Vec<_>>(), checks_stage)
        })?;
        Ok::<_, Error>(failures)
    };
    // Slipping to another cause is rare, so it is looked for at the end, and only then guarded against at every step.
    let ends = descend_from(starts.clone(), false)?;
    let needs_check =
        starts.iter().zip(&ends).any(|(start, end)| start.outlasts_ptxas.is_some() && start.instance != end.instance);
    let checked = if needs_check { repeat(runner, &ends)? } else { ends.into_iter().map(Some).collect() };
    let slipped = starts.into_iter().zip(&checked).filter(|(_, end)| end.is_none()).map(|(start, _)| start);
    let mut again = descend_from(slipped.collect(), true)?.into_iter();
    Ok(checked.into_iter().filter_map(|it| it.or_else(|| again.next())).collect())
}
