//! Makes a finding of a failure that shows again in exactly the code that its reproducer will have.

use super::tester::{Outcome, place_of_crash};
use super::{Tester, blame, quote_code};
use crate::error::{Error, Result};
use crate::finding::{
    Attempt, Breakdown, BuildResult, FailingRange, Failure, Finding, NoResult, Stage, Suspect, Workaround,
    hold_to_controls, judged, wrong_value,
};
use crate::run::{Rounds, Runner};
use crate::toolchain::{Build, Target};
use crate::verdict::{Judgement, Verdict};
use rayon::prelude::*;

/// The builds that are tried beside one that does not compile.
const OTHER_BUILDS: [Build; 3] = [Build::OPTIMISED, Build::DEBUG, Build::PTXAS_O0];

/// How a build failed, if it did so in the way that is sought.
pub(super) fn failure_in(outcome: &Outcome, sought: &Failure) -> Option<Failure> {
    let failure = outcome.as_ref().map_or_else(|it| Some(Failure::NoResult(it.clone())), wrong_value);
    failure.filter(|it| it.is_like(sought))
}

impl Tester {
    /// `None` if it does not fail again, or if its right result is in doubt.
    pub fn confirm(&self, suspect: &Suspect) -> Result<Option<Finding>> {
        self.confirm_with(suspect, false)
    }

    /// `is_controlled` says that an interpreted wrong value has been held to its controls already.
    pub(super) fn confirm_with(&self, suspect: &Suspect, is_controlled: bool) -> Result<Option<Finding>> {
        let finding = match suspect.failure.is_to_compile() {
            true => self.confirm_failure_to_compile(suspect)?,
            false => self.confirm_wrong_code(suspect, is_controlled)?,
        };
        Ok(finding.map(|finding| Finding { machine: self.machine(), ..finding }))
    }

    fn confirm_wrong_code(&self, suspect: &Suspect, is_controlled: bool) -> Result<Option<Finding>> {
        let (instance, mut target) = (suspect.instance.as_ref(), self.target().clone());
        if instance.obstacle(&target).or_else(|| instance.doubt(target.oracle_flags())).is_some() {
            return Ok(None);
        }
        target.add_compile_paths([suspect.build]);
        let builds = [instance.builds(&target), instance.builds_for_blame(self)].concat();
        let mut outcomes = self.in_builds(instance, &builds, &suspect.failure)?;
        hold_to_controls(outcomes.iter_mut().filter(|_| !is_controlled).flat_map(|it| &mut it.1));
        let mut searched = outcomes.iter().filter(|(build, _)| !build.is_for_evidence());
        let failing = searched.find_map(|(build, it)| Some((*build, failure_in(it, &suspect.failure)?)));
        let Some((build, failure)) = failing else { return Ok(None) };
        let result = |(build, outcome): &(Build, Outcome)| match outcome {
            Ok(observed) => observed.as_ref().ok().map(|it| BuildResult {
                build: *build,
                value: Some(it.values[failure.output()]),
                source: it.source,
                verdict: it.judgement.verdict(),
            }),
            Err(it) if it.how.is_of_compiler() => None,
            Err(_) => Some(BuildResult {
                build: *build,
                value: None,
                source: self.source_of_faults(),
                verdict: Verdict::Violation,
            }),
        };
        let results: Vec<BuildResult> = outcomes.iter().filter_map(result).collect();
        // A fault may be the machine's, and unoptimised code may merely be slow. So one counts only in an optimised build,
        // and only if a control gives the right result.
        let is_right_control = |it: &BuildResult| {
            matches!(it.build, Build::DEBUG | Build::PTXAS_O0 | Build::PTX_O0) && it.verdict == Verdict::Conforming
        };
        if failure.value().is_none() && (build == Build::DEBUG || !results.iter().any(is_right_control)) {
            return Ok(None);
        }
        let suspect = Suspect::new(suspect.instance.clone(), build, failure);
        let stage = blame::stage(&suspect, &target, &results)?;
        let mut finding = Finding::new(suspect, target, stage, results);
        let seen = outcomes.iter().find(|it| it.0 == build).and_then(|it| it.1.as_ref().ok()?.as_ref().ok());
        finding.evidence.interpretation = seen.map(|it| it.interpretation.clone()).unwrap_or_default();
        quote_code(self.target(), &mut finding).map(|()| Some(finding))
    }

    /// Flags that it does not need are dropped.
    fn confirm_failure_to_compile(&self, suspect: &Suspect) -> Result<Option<Finding>> {
        let (instance, build, own) = (suspect.instance.as_ref(), suspect.build, self.target());
        let failing = |target: Target| -> Result<Option<(Target, NoResult)>> {
            let source =
                Finding::new(suspect.clone(), target.clone(), Stage::Undetermined, Vec::new()).uncompilable_source();
            let failure = match target.toolkit.nvcc.as_ref().map(|_| target.compile(&source, build)) {
                None => self.alone(instance, build, &suspect.failure)?.err(),
                Some(Err(error @ Error::Rejected { .. })) => NoResult::of(&error),
                Some(compiled) => compiled.map(|_| None)?,
            };
            Ok(failure.filter(|it| Some(it.how) == suspect.failure.breakdown()).map(|it| (target, it)))
        };
        let targets = (!own.flags.is_empty()).then(|| own.with_flags(Vec::new())).into_iter().chain([own.clone()]);
        let Some((target, failure)) = targets.map(failing).find_map(Result::transpose).transpose()? else {
            return Ok(None);
        };
        let (mut stage, mut compiles_with) = (Stage::Undetermined, Vec::new());
        // For a hang, each try would take the whole time limit.
        if failure.how != Breakdown::Hang && build != Build::NVRTC && target.toolkit.nvcc.is_some() {
            let source = |build| instance.alone().source(build);
            // Only the same PTX can show that PTX of cufold's is valid.
            let others: &[Build] = if build.has_given_ptx() { &[Build::PTX, Build::PTX_O0] } else { &OTHER_BUILDS };
            let compiles = |&it: &Build| it != build && target.compile(&source(it), it).is_ok();
            compiles_with = others.par_iter().copied().filter(compiles).collect();
            stage = if target.makes_ptx(&source(build), build) { Stage::Ptxas } else { Stage::FrontEnd };
        }
        let place = (stage == Stage::Ptxas).then(|| place_of_crash(&target, instance, build, &failure)).flatten();
        // What was stopped by the deadline says nothing of the compiler.
        self.engine.deadline.unless_over()?;
        let suspect = Suspect::new(suspect.instance.clone(), build, Failure::NoResult(NoResult { place, ..failure }));
        Ok(Some(Finding { compiles_with, ..Finding::new(suspect, target, stage, Vec::new()) }))
    }

    /// A refusal counts only if the code is known to be valid, since the toolkit may merely lack a function.
    pub(super) fn is_toolkits_fault(&self, finding: &Finding) -> Result<bool> {
        // A flag can ask for an error. NVRTC and the volatile operands get code that no user would have written.
        let is_ordinary =
            finding.target.flags.is_empty() && !matches!(finding.build, Build::NVRTC | Build::VOLATILE_OPERANDS);
        let lacks_header =
            finding.failure.no_result().is_some_and(|it| it.message.contains("No such file or directory"));
        let has_only_operations = finding.instance.facts().constructs.is_empty();
        Ok(finding.failure.breakdown() != Some(Breakdown::Refusal)
            || (is_ordinary
                && !lacks_header
                && (!finding.compiles_with.is_empty()
                    || (finding.instance.is_known_valid()
                        && finding.failure.no_result().is_some_and(NoResult::is_internal))
                    || (has_only_operations && self.compiles_operations_of(&finding.as_suspect())?))))
    }
}

/// For each failure with its extent, the first way around it whose right result is seen.
pub(super) fn workarounds(
    rounds: &Rounds,
    failures: &[(Suspect, Vec<FailingRange>)],
) -> Result<Vec<Option<Workaround>>> {
    let target = rounds.runner.target();
    let attempts = |(it, extent): &(Suspect, Vec<FailingRange>)| {
        if it.failure.is_to_compile() { Vec::new() } else { it.instance.workarounds(it, extent, target) }
    };
    let attempts: Vec<_> = failures.iter().map(attempts).collect();
    let asked: Vec<_> = attempts.iter().flatten().map(|it| (it.instance.as_ref(), it.build)).collect();
    let mut obtained = rounds.obtain(&asked)?.into_iter();
    let mut all = Vec::new();
    for ((suspect, _), attempts) in failures.iter().zip(attempts) {
        let judge = |it| judged(suspect.instance.as_ref(), &it, target.oracle_flags());
        let seen: Vec<_> = obtained.by_ref().take(attempts.len()).map(judge).collect();
        all.push(attempts.into_iter().zip(seen).find_map(|(Attempt { text, code, build, .. }, seen)| {
            let right = seen.ok().filter(|it| matches!(it.judgement, Judgement::Allowed(_)))?;
            let bits = right.values[suspect.failure.output()].hex();
            Some(Workaround { text: text.into(), code, build, bits, source: right.source })
        }));
    }
    Ok(all)
}
