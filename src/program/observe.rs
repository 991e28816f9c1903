//! Gets the outputs of programs, even when nvcc or the GPU fails on some of them.

use super::faulting::{self, FewSplits};
use super::{NoOutputReason, ProgramCase, ProgramFile, rounds};
use crate::error::{CompileFailure, Error, Result};
use crate::expr::oracle::{Flags, UndecidedReason};
use crate::expr::reduce::BatchRunner;
use crate::interrupt::is_interrupted;
use crate::output::remark;
use crate::run::{Runner, Words};
use crate::search::{CaseKind, Files, Observed, crash_log};
use crate::toolchain::{Build, Target};
use rayon::prelude::*;

/// About twice as much work as nvcc's start-up. It does not depend on the cores, so every machine has the same files.
pub const PROGRAMS_PER_FILE: usize = 34;
/// The same for ptxas alone. A file that it crashes on is compiled again in parts, so more would not pay.
pub const PTX_PROGRAMS_PER_FILE: usize = 240;
/// A file that runs out of time is split into so many parts, since each part with the culprit takes that time again.
const PARTS_AFTER_HANG: usize = 12;
/// The same for a file that the GPU fails on, where each such part costs a new worker.
const PARTS_AFTER_FAULT: usize = 6;

pub type Output = std::result::Result<Words, UndecidedReason>;

impl From<NoOutputReason> for UndecidedReason {
    fn from(reason: NoOutputReason) -> UndecidedReason {
        match reason {
            NoOutputReason::Race | NoOutputReason::NotConverged => UndecidedReason::Race,
            NoOutputReason::InexactOperation | NoOutputReason::SignOfZero => UndecidedReason::Unspecified,
            NoOutputReason::NanBits => UndecidedReason::NanBits,
            NoOutputReason::StepLimit => UndecidedReason::TooCostly,
            _ => UndecidedReason::Undefined,
        }
    }
}

/// Compiles the programs as one file, apart from those with an operation that the build is known to fail on.
pub fn outputs(runner: &dyn Runner, cases: &[&ProgramCase], build: Build) -> Result<Vec<Output>> {
    let avoided = crash_log::avoided(runner.target(), build);
    let is_left_out =
        |case: &ProgramCase| !avoided.ops.is_empty() && case.program().ops().iter().any(|op| avoided.ops.contains(op));
    let rest: Vec<_> = cases.iter().copied().filter(|case| !is_left_out(case)).collect();
    let mut outputs = of_file(runner, &rest, build)?.into_iter();
    let output = |case| if is_left_out(case) { Some(Err(UndecidedReason::CompilerFailed)) } else { outputs.next() };
    Ok(cases.iter().copied().filter_map(output).collect())
}

/// A file that fails is split, down to the program at fault.
fn of_file(runner: &dyn Runner, cases: &[&ProgramCase], build: Build) -> Result<Vec<Output>> {
    let ran = if cases.is_empty() { Ok(Vec::new()) } else { runner.run(&ProgramFile(cases), build) };
    let (reason, error) = match ran {
        Ok(obtained) => return Ok(obtained.into_iter().map(|it| Ok(it?)).collect()),
        Err(error @ Error::Rejected { .. }) => (UndecidedReason::CompilerFailed, error),
        Err(error @ Error::Fault(_)) => (UndecidedReason::GpuFailed, error),
        Err(error) => return Err(error),
    };
    match cases {
        // Each step may take as long as the time limit.
        _ if is_interrupted() => {}
        [case] if reason == UndecidedReason::CompilerFailed => {
            super::crash::note(runner.target(), case, build, &error)?
        }
        [case] => remark(format_args!(
            "warning: this program is not judged at {}. It is valid and should end, so the compiler may be at fault.\n\
             {error}\n{case}",
            build.name()
        )),
        _ => {
            let count = match error {
                Error::Fault(_) => PARTS_AFTER_FAULT,
                Error::Rejected { how: CompileFailure::Hang, .. } if build.starts_from_ptx() => PARTS_AFTER_HANG,
                _ => 2,
            };
            let parts = cases.chunks(cases.len().div_ceil(count)).map(|part| outputs(runner, part, build));
            return Ok(parts.collect::<Result<Vec<_>>>()?.concat());
        }
    }
    Ok(vec![Err(reason); cases.len()])
}

impl ProgramCase {
    /// Why the target cannot build it, or gives it more than one right output.
    pub fn unfit_for(&self, target: &Target) -> Option<UndecidedReason> {
        let program = self.program();
        let is_lacking = program.least_arch() > target.arch.number() || program.ops().iter().any(|op| !target.has(op));
        let is_loosened = target.oracle_flags().loosen_floats() && program.uses_floats();
        is_lacking.then_some(UndecidedReason::Lacking).or(is_loosened.then_some(UndecidedReason::PrecisionFlags))
    }
}

impl CaseKind for ProgramCase {
    const MOST_ROUNDS: usize = 60;

    fn observe(runner: &BatchRunner, asked: &[(&Self, Vec<Build>)], files: Files) -> Result<Vec<Vec<Observed>>> {
        runner.count_round();
        let mut jobs: Vec<(Build, usize, usize)> = Vec::new();
        for (index, (_, builds)) in asked.iter().enumerate() {
            jobs.extend(builds.iter().enumerate().map(|(place, &build)| (build, index, place)));
        }
        jobs.sort();
        let size = |build: Build| match files {
            Files::OneEach => 1,
            Files::Shared if build.starts_from_ptx() => PTX_PROGRAMS_PER_FILE,
            Files::Shared => PROGRAMS_PER_FILE,
        };
        let files: Vec<_> = jobs.chunk_by(|a, b| a.0 == b.0).flat_map(|jobs| jobs.chunks(size(jobs[0].0))).collect();
        let observe = |file: &&[(Build, usize, usize)]| {
            let cases: Vec<&ProgramCase> = file.iter().map(|&(_, index, _)| asked[index].0).collect();
            let Some(source) = runner.backend.runner() else {
                return Ok(vec![Err(UndecidedReason::NeedsGpu); cases.len()]);
            };
            if cases.len() > 1 && faulting::has_faulted_enough(runner) {
                return Ok(vec![Err(UndecidedReason::GpuFailed); cases.len()]);
            }
            let source = &FewSplits::new(source, &runner.gpu_faults);
            let expected: Vec<_> = cases.iter().map(|case| case.expected()).collect();
            let decided: Vec<_> =
                cases.iter().zip(&expected).filter_map(|(&case, it)| Some((case, it.as_ref().ok()?))).collect();
            let mut results = super::control::observed(source, &decided, file[0].0)?.into_iter();
            let result = |it: &std::result::Result<_, NoOutputReason>| match it {
                Ok(_) => results.next().unwrap_or(Err(UndecidedReason::NeedsGpu)),
                Err(why) => Err((*why).into()),
            };
            Ok(expected.iter().map(result).collect())
        };
        let observed = files.par_iter().with_max_len(1).map(observe).collect::<Result<Vec<Vec<Observed>>>>()?;
        let mut answers: Vec<_> =
            asked.iter().map(|(_, builds)| vec![Err(UndecidedReason::NeedsGpu); builds.len()]).collect();
        jobs.iter().zip(observed.concat()).for_each(|(&(_, index, place), observed)| answers[index][place] = observed);
        Ok(answers)
    }

    fn builds(&self, target: &Target) -> Vec<Build> {
        if self.is_ptx() { vec![Build::PTX] } else { target.builds().to_vec() }
    }

    fn obstacle(&self, target: &Target) -> Option<UndecidedReason> {
        self.unfit_for(target).or_else(|| self.expected().err().map(Into::into))
    }

    fn simpler(&self, _: Flags, group: usize) -> Vec<ProgramCase> {
        rounds(self).nth(group).unwrap_or_default()
    }
}
