//! Locates the stage that makes a result wrong, and confirms a violation in a file of its own.

use super::Specimen;
use crate::cuda::{Backend, Build, Kernel, Outcome, ptx_constants};
use crate::error::Result;
use crate::finding::{Finding, Stage};
use crate::lang::{Trial, Value};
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
    let trials: Vec<Vec<Trial>> = specimens.iter().map(|specimen| specimen.kernel()).collect();
    let kernels: Vec<Kernel> = trials.iter().map(Vec::as_slice).collect();
    let builds = [Build::Optimised, Build::Debug, Build::PlainAssembly];
    let folded = |build| ptx_constants(backend.target(), &kernels, build);
    let (outcomes, (optimised_ptx, debug_ptx)) = rayon::join(
        || Specimen::observe_all(backend, specimens, &builds[..if backend.runs_code() { 3 } else { 2 }]),
        || rayon::join(|| folded(Build::Optimised), || folded(Build::Debug)),
    );
    let (optimised_ptx, debug_ptx, flags) = (optimised_ptx?, debug_ptx?, backend.target().oracle_flags());

    let mut start = 0;
    let located = |((specimen, kernel), mut outcomes): ((&&Specimen, &Kernel), Vec<Outcome>)| {
        let place = start + specimen.before.len();
        start += kernel.len();
        let wrong = |build: usize| specimen.wrong_value(outcomes.get(build)?, flags);
        let observed = wrong(0).or(wrong(1))?;
        let calls_library = specimen.case.expr.ops().any(|op| op.syntax == Syntax::Call);
        let stage = match (wrong(0), wrong(1)) {
            (None, _) => Stage::DebugBuild,
            (_, Some(_)) if debug_ptx[place].is_some() || !calls_library => Stage::FrontEnd,
            (_, Some(_)) => Stage::Library,
            _ if optimised_ptx[place] == Some(observed) || wrong(2).is_some() => Stage::Optimiser,
            _ => Stage::Ptxas,
        };
        outcomes.truncate(2);
        Some(Located { stage, observed, outcomes })
    };
    Ok(specimens.iter().zip(&kernels).zip(outcomes?).map(located).collect())
}

/// Compiles exactly the device code that the reproducer will have.
pub fn confirm(backend: &dyn Backend, specimen: &Specimen) -> Result<Option<Finding>> {
    let located = locate(backend, &[specimen])?.pop().flatten();
    Ok(located.map(|it| Finding::new(backend.target(), specimen.clone(), it.stage, it.observed, &it.outcomes)))
}
