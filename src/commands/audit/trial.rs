//! Compiles and judges the slices, and traces each wrong one back to its places. It uses no known bug, but to name one.

use super::hit::{CompiledCode, Hit};
use super::slice::{Origin, Slice, Slices};
use crate::error::Result;
use crate::expr::lang::Case;
use crate::finding::{AnyInstance, Counts, Examined, Finding, Suspect};
use crate::program::ProgramCase;
use crate::run::Runner;
use crate::search::progress::Progress;
use crate::search::{Tester, Triage, given_cases};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::hash::Hash;

#[derive(Default)]
pub struct Trial {
    pub hits: Vec<Hit>,
    pub findings: Vec<Finding>,
    pub counts: Counts,
    /// Slices that were wrong in their batch, and not again.
    pub unconfirmed: usize,
}

/// The distinct cases that the slices give, each with the places of all that give it.
fn grouped<T: Hash + Eq + Send>(
    slices: &Slices,
    case: impl Fn(&Slice) -> Option<T> + Sync,
) -> IndexMap<T, Vec<&Origin>> {
    let all = Vec::from_iter(&slices.all);
    let cases: Vec<_> = all.into_par_iter().filter_map(|(slice, origins)| Some((case(slice)?, origins))).collect();
    let mut groups = IndexMap::<_, Vec<_>>::new();
    cases.into_iter().for_each(|(case, origins)| groups.entry(case).or_default().extend(origins));
    groups
}

/// Unless a GPU runs them, only the slices that are constants are compiled. A library has tens of thousands of others.
pub fn judge(tester: &Tester, slices: &Slices) -> Result<Trial> {
    let runs = tester.has_gpu_results();
    let is_judgeable =
        |case: &Case| (runs || case.is_constant(&case.expr)) && case.expr.ops().all(|op| tester.target().has(op));
    let expressions = grouped(slices, |it| Some(it.expression()).filter(is_judgeable));
    let programs = grouped(slices, |it| runs.then(|| it.program())?);
    let mut cases: Vec<AnyInstance> = expressions.keys().cloned().map(Case::into_instance).collect();
    cases.extend(programs.keys().cloned().map(ProgramCase::into_instance));
    let progress = Progress::start();
    let Examined { counts, suspects, .. } = given_cases::examine(tester, &cases, &progress)?;
    let mut seen = FxHashSet::default();
    let with_origins = |suspect: Suspect| {
        let instance = suspect.instance.as_ref();
        let origins = match Case::of_instance(instance) {
            Some(case) => expressions.get(&case.opened()).filter(|_| seen.insert(case.opened())),
            None => {
                let plain = ProgramCase::of_instance(instance)?.as_plain();
                programs.iter().find(|(own, _)| own.as_plain() == plain).map(|(_, it)| it)
            }
        };
        Some((Examined::of(vec![suspect]), origins?.clone()))
    };
    let mut wrong: Vec<(Examined, Vec<&Origin>)> = suspects.into_iter().filter_map(with_origins).collect();
    // A wrong instruction spoils the slices of those after it too, and only its own is worth a hit.
    let roots: FxHashSet<_> = wrong.iter().flat_map(|(_, all)| all).map(|it| (it.unit, it.ptx_lines[0])).collect();
    let holds_another =
        |it: &Origin| it.ptx_lines.iter().any(|&line| line < it.ptx_lines[0] && roots.contains(&(it.unit, line)));
    wrong.iter_mut().for_each(|(_, origins)| origins.retain(|it| !holds_another(it)));
    wrong.retain(|(_, origins)| !origins.is_empty());

    progress.announce("shrinking what failed");
    let shrink = |(examined, origins)| {
        Ok((Triage::of(tester, examined)?.findings().iter().find(|it| it.failure.value().is_some()).cloned(), origins))
    };
    let mut trial = Trial { counts, ..Trial::default() };
    for (finding, origins) in wrong.into_par_iter().with_max_len(1).map(shrink).collect::<Result<Vec<_>>>()? {
        let Some(finding) = finding else {
            trial.unconfirmed += 1;
            continue;
        };
        let known_as = tester.engine.baseline.bug_of(&finding);
        trial.hits.extend(origins.iter().map(|origin| violation(origin, &finding, known_as)));
        trial.findings.push(finding);
    }
    Ok(trial)
}

fn violation(origin: &Origin, finding: &Finding, known_as: Option<&Finding>) -> Hit {
    let (rule, how) = (finding.rule(), finding.results.first().map_or("seen", |it| it.source.text()));
    let shown = format!(
        "A slice of this code gave a wrong value, and shrank to the case above ({how}). The rule: {} [{}]. A slice is \
         not the kernel: the code around it may hide the bug, and the failing input may never occur.",
        rule.text, rule.source
    );
    let example = finding.instance.example(&finding.failure);
    let suspected = Hit::suspected(origin.site.clone(), finding, example, CompiledCode::NotCompared, &finding.target);
    Hit {
        known_as: known_as.map(Finding::name),
        is_violation: true,
        shown,
        releases: known_as.map(Finding::releases_text),
        workaround: known_as.and_then(Finding::workaround_text).or(finding.workaround_text()),
        ..suspected
    }
}
