//! Gets results from a runner even when the compiler or the GPU fails on some cases of a file. Those cases are found by
//! splitting the file, and become suspects.

use super::Engine;
use crate::error::{CompileFailure, Error, Result};
use crate::finding::{
    AnyInstance, Breakdown, Failure, Instance, NoResult, Observed, Suspect, judged, kind_of, observe,
};
use crate::ops::{self, Op};
use crate::output::remark;
use crate::run::gpu::Gpu;
use crate::run::{Machine, Obtained, Rounds, Runner, Unit};
use crate::toolchain::{Build, Compiled, Target};
use crate::verdict::UndecidedReason;
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A file that fails is split into so many parts.
const PARTS: usize = 4;
/// The same where each failure costs a time limit or a new GPU worker.
const PARTS_AFTER_DEAR_FAILURE: usize = 8;
const MOST_SIBLINGS: usize = 16;
/// A bug that gives a loop a wrong count makes many simpler cases run for ever. So a file of such candidates is split only
/// so often, and shrinking pauses after so many faults.
const MOST_SPLITS_OF_CANDIDATES: usize = 2;
const MOST_FAULTS_OF_CANDIDATES: usize = 24;
/// Where the kernel to blame is known, no file is split, and so many such candidates are left out of one.
const MOST_FAULTS_IN_FILE: usize = 4;

#[derive(Clone)]
pub struct Tester {
    pub engine: Arc<Engine>,
    inner: Arc<dyn Runner>,
    /// While it serves shrinking: how often the GPU has failed. Those failures are no suspects of their own.
    faults: Option<Arc<AtomicUsize>>,
}

/// A result, or how the case failed to give one.
pub type Outcome = std::result::Result<Observed, NoResult>;

impl Engine {
    pub fn tester(self: &Arc<Engine>, runner: Box<dyn Runner>) -> Tester {
        Tester { engine: self.clone(), inner: runner.into(), faults: None }
    }
}

impl Tester {
    pub(super) fn for_shrinking(&self) -> Tester {
        Tester { faults: Some(Arc::default()), ..self.clone() }
    }

    pub(super) fn has_faulted_enough(&self) -> bool {
        self.faults.as_ref().is_some_and(|it| it.load(Relaxed) >= MOST_FAULTS_OF_CANDIDATES)
    }

    /// Why code that faults or does not end has no result.
    pub(super) fn reason_for_fault(&self) -> UndecidedReason {
        if self.interprets() { UndecidedReason::InterpreterStopped } else { UndecidedReason::GpuFailed }
    }

    fn reason_for(&self, error: &Error) -> UndecidedReason {
        if matches!(error, Error::Fault(..)) { self.reason_for_fault() } else { UndecidedReason::CompilerFailed }
    }

    /// The file as it is. The inner error is that of the compiler or the GPU.
    fn attempt(&self, unit: &dyn Unit, build: Build, only_compiles: bool) -> Result<Result<Vec<Obtained>>> {
        self.engine.deadline.unless_over()?;
        let not_run = || vec![Err(UndecidedReason::NeedsGpu); unit.count()];
        let obtained = match only_compiles && self.target().toolkit.nvcc.is_some() {
            true => self.target().compile(&unit.source(build), build).map(|_| not_run()),
            false => self.inner.run(unit, build),
        };
        if let (Err(Error::Fault(..)), Some(faults)) = (&obtained, &self.faults) {
            faults.fetch_add(1, Relaxed);
        }
        match obtained {
            Ok(_) | Err(Error::Rejected { .. } | Error::Fault(..)) => Ok(obtained),
            Err(error) => Err(error),
        }
    }

    /// One instance in a file of its own, as its reproducer has it. `sought` says what to look for: a failure to compile
    /// needs no run, and beside a wrong value it is only noted.
    pub(super) fn alone(&self, instance: &dyn Instance, build: Build, sought: &Failure) -> Result<Outcome> {
        if sought.value().is_some() {
            let observed = observe(&Rounds::new(self), &[(instance, build)])?.remove(0);
            if observed.as_ref().err() != Some(&self.reason_for_fault()) {
                return Ok(Ok(observed));
            }
        }
        let unit = instance.alone();
        if self.lacking(unit.as_ref(), build).contains(&true) {
            return Ok(Ok(Err(UndecidedReason::Lacking)));
        }
        Ok(match self.attempt(unit.as_ref(), build, sought.is_to_compile())? {
            Ok(obtained) => Ok(judged(instance, &obtained[instance.place().0], self.target().oracle_flags())),
            Err(error) => NoResult::of(&error).map_or(Ok(Err(self.reason_for(&error))), Err),
        })
    }

    /// The same in each of the builds, side by side.
    pub(super) fn in_builds(
        &self,
        instance: &dyn Instance,
        builds: &[Build],
        sought: &Failure,
    ) -> Result<Vec<(Build, Outcome)>> {
        builds.par_iter().with_max_len(1).map(|&build| Ok((build, self.alone(instance, build, sought)?))).collect()
    }

    /// The first candidate that gives no result in the way that it names. They share files, which are split if they fail.
    pub(super) fn first_without_result(&self, candidates: &[Suspect]) -> Result<Option<Suspect>> {
        let Some(first) = candidates.first() else { return Ok(None) };
        let shares = |a: &Suspect, b: &Suspect| {
            (a.instance.kind().name(), a.build) == (b.instance.kind().name(), b.build)
                && a.instance.cost().and(b.instance.cost()).is_some()
        };
        let mut parts: Vec<&[Suspect]> = candidates.chunk_by(shares).collect();
        if let [file] = parts[..] {
            let unit = first.instance.kind().unit(&Vec::from_iter(file.iter().map(|it| it.instance.as_ref())));
            let Err(error) = self.attempt(unit.as_ref(), first.build, first.failure.is_to_compile())? else {
                return Ok(None);
            };
            // The launches are in the candidates' order, so those before the one to blame have ended well.
            let blamed = cases_to_blame(unit.as_ref(), &error).filter(|_| unit.count() == file.len());
            if let Some(place) = blamed.filter(|it| it.len() == 1).map(|it| it.start).or((file.len() == 1).then_some(0))
            {
                let failure = NoResult::of(&error).map(Failure::NoResult).filter(|it| it.is_like(&first.failure));
                return match failure {
                    Some(failure) => Ok(Some(Suspect { failure, ..file[place].clone() })),
                    None => self.first_without_result(&file[place + 1..]),
                };
            }
            parts = file.chunks(file.len().div_ceil(PARTS)).collect();
        }
        let search = |part: &&[Suspect]| self.first_without_result(part).transpose();
        // Each part that faults costs a new GPU worker, so those are not tried side by side.
        if first.failure.is_to_compile() {
            parts.par_iter().find_map_first(search)
        } else {
            parts.iter().find_map(search)
        }
        .transpose()
    }

    /// For each case, whether the target or the compile path lacks one of its operations.
    fn lacking(&self, unit: &dyn Unit, build: Build) -> Vec<bool> {
        let (target, is_nvrtc) = (self.target(), build == Build::NVRTC);
        let lacks_nvrtc = is_nvrtc && (target.toolkit.nvrtc().is_none() || target.arch.is_mixed());
        match target.toolkit.nvcc.is_some() && (lacks_nvrtc || !target.can_link(build)) {
            true => vec![true; unit.count()],
            false => unit.uses(&|op| !target.has(op) || (is_nvrtc && !op.is_in_nvrtc)),
        }
    }

    /// `splits` counts how often the first file and its parts have been split.
    fn without_left_out(&self, unit: &dyn Unit, build: Build, splits: &mut usize) -> Result<Vec<Obtained>> {
        let left_out = self.left_out(unit, build);
        let is_kept: Vec<bool> = left_out.iter().map(Option::is_none).collect();
        let obtained = match is_kept.iter().filter(|it| **it).count() {
            0 => Vec::new(),
            kept if kept == is_kept.len() => self.in_parts(unit, build, splits)?,
            _ => self.in_parts(unit.part(&is_kept).as_ref(), build, splits)?,
        };
        let mut obtained = obtained.into_iter();
        Ok(left_out.into_iter().filter_map(|why| why.map(Err).or_else(|| obtained.next())).collect())
    }

    /// The parts come one after another, since what is learnt in one may spare the others.
    fn in_parts(&self, unit: &dyn Unit, build: Build, splits: &mut usize) -> Result<Vec<Obtained>> {
        let error = match self.attempt(unit, build, false)? {
            Ok(obtained) => return Ok(obtained),
            Err(error) => error,
        };
        let (count, reason) = (unit.count(), self.reason_for(&error));
        let is_candidates_fault = matches!(error, Error::Fault(..)) && self.faults.is_some();
        let blamed = cases_to_blame(unit, &error).filter(|it| it.len() < count);
        if let Some(blamed) = blamed.filter(|_| !(is_candidates_fault && *splits >= MOST_FAULTS_IN_FILE)) {
            *splits += 1;
            let those = |is_blamed| Vec::from_iter((0..count).map(|case| blamed.contains(&case) == is_blamed));
            let own = match unit.part(&those(true)) {
                part if blamed.len() > 1 => self.in_parts(part.as_ref(), build, splits)?,
                _ if is_candidates_fault => vec![Err(reason)],
                part => self.note(part.as_ref(), build, &error).map(|()| vec![Err(reason)])?,
            };
            let mut all = self.in_parts(unit.running_only(&those(false)).as_ref(), build, splits)?;
            all.splice(blamed.start..blamed.start, own);
            return Ok(all);
        }
        if count == 1 || (is_candidates_fault && *splits >= MOST_SPLITS_OF_CANDIDATES) {
            return if is_candidates_fault { Ok(()) } else { self.note(unit, build, &error) }
                .map(|()| vec![Err(reason); count]);
        }
        *splits += 1;
        let is_dear = matches!(error, Error::Fault(..) | Error::Rejected { how: CompileFailure::Hang, .. });
        let (size, before) = (count.div_ceil(if is_dear { PARTS_AFTER_DEAR_FAILURE } else { PARTS }), *splits);
        let mut all = Vec::new();
        for part in 0..count.div_ceil(size) {
            let is_kept: Vec<bool> = (0..count).map(|case| case / size == part).collect();
            all.extend(self.without_left_out(unit.part(&is_kept).as_ref(), build, splits)?);
        }
        // A crash may need several cases together. A file that is merely too large or too slow is no finding.
        let has_failed_part = *splits > before || all.contains(&Err(reason));
        if !has_failed_part && matches!(error, Error::Rejected { how: CompileFailure::Crash, .. }) {
            self.note(unit, build, &error)?;
        }
        Ok(all)
    }

    /// Makes a suspect of a file that fails as a whole.
    fn note(&self, unit: &dyn Unit, build: Build, error: &Error) -> Result<()> {
        let stored = unit.stored();
        let text = &stored[0][0].case;
        let instance = unit.as_instance();
        let instance = instance.and_then(|it| it.downcast::<AnyInstance>().ok()).map(|it| *it);
        let instance = instance.or(kind_of(self.engine.kinds, text)?.instance_of(&stored));
        let Some((instance, failure)) = instance.zip(NoResult::of(error)) else {
            remark(format_args!("warning: this case is not judged at {}: {text}\n{error}", build.name()));
            return Ok(());
        };
        // The driver is given the optimised build's PTX.
        let build = if build == Build::JIT && failure.how.is_of_compiler() { Build::OPTIMISED } else { build };
        let (gist, is_of_compiler) = (failure.gist(), failure.how.is_of_compiler());
        let place = place_of_crash(self.target(), instance.as_ref(), build, &failure);
        let whole = Suspect::new(instance, build, Failure::NoResult(NoResult { place, ..failure }));
        let mut suspects =
            if is_of_compiler && !build.has_given_ptx() { self.failing_operations(&whole)? } else { Vec::new() };
        self.engine.avoid(self.target(), build, suspects.iter().filter_map(|it| it.instance.facts().only_op()));
        suspects.extend(suspects.is_empty().then_some(whole));
        if is_of_compiler && self.engine.is_first_warning(format!("{} {gist:?}", self.target().toolkit.path_text())) {
            let subject = suspects[0].instance.subject();
            remark(format_args!("warning: nvcc fails on {subject}, which is left out\n{error}"));
        }
        self.engine.note(self.target(), suspects);
        Ok(())
    }

    /// An operation of the suspect that fails alone on plain variables. Such a one seldom does so alone, so it comes with
    /// those rows that do the same thing and fail too.
    fn failing_operations(&self, suspect: &Suspect) -> Result<Vec<Suspect>> {
        let alone = |op| Some(Suspect { instance: suspect.instance.kind().operation_alone(op)?, ..suspect.clone() });
        let own: indexmap::IndexSet<&'static Op> = suspect.instance.facts().ops.into_iter().collect();
        let Some(first) = self.first_without_result(&Vec::from_iter(own.into_iter().filter_map(alone)))? else {
            return Ok(Vec::new());
        };
        let Some(own) =
            first.instance.facts().only_op().filter(|_| suspect.failure.breakdown() != Some(Breakdown::Hang))
        else {
            return Ok(vec![first]);
        };
        let is_sibling = |op: &&Op| op.concept == own.concept && *op != own && self.target().has(op);
        let siblings: Vec<Suspect> =
            ops::all().iter().filter(is_sibling).take(MOST_SIBLINGS).filter_map(alone).collect();
        let failing = siblings.par_chunks(1).map(|it| self.first_without_result(it)).collect::<Result<Vec<_>>>()?;
        Ok([first].into_iter().chain(failing.into_iter().flatten()).collect())
    }

    /// Whether the compiler takes each of the instance's operations alone.
    pub(super) fn compiles_operations_of(&self, suspect: &Suspect) -> Result<bool> {
        let alone: Option<Vec<AnyInstance>> =
            suspect.instance.facts().ops.into_iter().map(|op| suspect.instance.kind().operation_alone(op)).collect();
        let Some(alone) = alone else { return Ok(false) };
        let unit = suspect.instance.kind().unit(&Vec::from_iter(alone.iter().map(Arc::as_ref)));
        Ok(self.attempt(unit.as_ref(), suspect.build, true)?.is_ok())
    }
}

/// The cases of the kernel that faulted or did not end, where the error names that.
fn cases_to_blame(unit: &dyn Unit, error: &Error) -> Option<std::ops::Range<usize>> {
    let (&Error::Fault(.., Some(kernel)), sizes) = (error, unit.kernel_sizes()) else { return None };
    let start = sizes.iter().take(kernel).sum();
    Some(start..start + sizes.get(kernel)?)
}

/// The instruction of ptxas that crashes on the instance, where that can be seen.
pub(super) fn place_of_crash(
    target: &Target,
    instance: &dyn Instance,
    build: Build,
    failure: &NoResult,
) -> Option<u64> {
    let place = || target.place_of_ptxas_crash(&instance.file_for(target, build), build);
    (failure.how == Breakdown::Crash).then(place)?
}

impl Runner for Tester {
    fn target(&self) -> &Target {
        self.inner.target()
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        self.without_left_out(unit, build, &mut 0)
    }

    fn left_out(&self, unit: &dyn Unit, build: Build) -> Vec<Option<UndecidedReason>> {
        let avoided = self.engine.avoided(self.target(), build);
        let is_avoided =
            if avoided.is_empty() { vec![false; unit.count()] } else { unit.uses(&|op| avoided.contains(op)) };
        let why = |(is_lacking, is_avoided): (bool, bool)| {
            is_lacking.then_some(UndecidedReason::Lacking).or(is_avoided.then_some(UndecidedReason::CompilerFailed))
        };
        self.lacking(unit, build).into_iter().zip(is_avoided).map(why).collect()
    }

    fn runs_code(&self) -> bool {
        self.inner.runs_code()
    }

    fn compiles_as_given(&self) -> bool {
        self.inner.compiles_as_given()
    }

    fn prepare(&self, compiled: &Compiled) {
        self.inner.prepare(compiled);
    }

    fn has_gpu_results(&self) -> bool {
        self.inner.has_gpu_results()
    }

    fn interprets(&self) -> bool {
        self.inner.interprets()
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.inner.gpu()
    }

    fn machine(&self) -> Machine {
        self.inner.machine()
    }
}
