//! Locates the stage that makes a result wrong, and confirms a violation in a file of its own.

use super::Specimen;
use crate::cuda::{Backend, Build, CodeReader, Outcome};
use crate::error::Result;
use crate::finding::{Finding, Stage};
use crate::lang::Value;
use crate::ops::Syntax;

pub struct Located {
    pub stage: Stage,
    pub observed: Value,
    /// For `-O3` and for `-G`.
    pub outcomes: Vec<Outcome>,
}

/// `None` for a specimen that shows no violation.
pub fn locate(backend: &dyn Backend, specimens: &[&Specimen]) -> Result<Vec<Option<Located>>> {
    if specimens.is_empty() {
        return Ok(Vec::new());
    }
    let builds = [Build::Optimised, Build::Debug, Build::PlainAssembly];
    let ptx_reader = CodeReader { target: backend.target().clone(), nvdisasm: None, agreements: Default::default() };
    let (outcomes, in_ptx) = rayon::join(
        || Specimen::observe_all(backend, specimens, &builds[..if backend.runs_code() { 3 } else { 2 }]),
        || Specimen::observe_all(&ptx_reader, specimens, &Build::BOTH),
    );
    let flags = backend.target().oracle_flags();

    let located = |((specimen, in_ptx), mut outcomes): ((&&Specimen, Vec<Outcome>), Vec<Outcome>)| {
        let folded = |build: usize| in_ptx[build].as_ref().ok().map(|results| results.values[0]);
        let wrong = |build: usize| specimen.wrong_value(outcomes.get(build)?, flags);
        let observed = wrong(0).or(wrong(1))?;
        let calls_library = specimen.case.expr.ops().any(|op| op.syntax == Syntax::Call);
        let stage = match (wrong(0), wrong(1)) {
            (None, _) => Stage::DebugBuild,
            (_, Some(_)) if folded(1).is_some() || !calls_library => Stage::FrontEnd,
            (_, Some(_)) => Stage::Library,
            _ if folded(0) == Some(observed) || wrong(2).is_some() => Stage::Optimiser,
            _ => Stage::Ptxas,
        };
        outcomes.truncate(2);
        Some(Located { stage, observed, outcomes })
    };
    Ok(specimens.iter().zip(in_ptx?).zip(outcomes?).map(located).collect())
}

/// Compiles exactly the device code that the reproducer will have.
pub fn confirm(backend: &dyn Backend, specimen: &Specimen) -> Result<Option<Finding>> {
    let located = locate(backend, &[specimen])?.pop().flatten();
    Ok(located.map(|it| Finding::new(backend.target(), specimen.clone(), it.stage, it.observed, &it.outcomes)))
}
