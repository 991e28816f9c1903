//! Keeps a mistake in the PTX that cufold writes from being held against ptxas.
//!
//! A program that is written as PTX is wrong only if the same PTX gives the right output when ptxas does not optimise.

use super::{Expected, Output, ProgramCase, outputs, ptx, rounds};
use crate::error::Result;
use crate::expr::oracle::UndecidedReason;
use crate::expr::reduce::BatchRunner;
use crate::interrupt::is_interrupted;
use crate::output::remark;
use crate::run::Runner;
use crate::search::shrink::Failure;
use crate::search::{CaseKind, Files, Observed, wrong_value};
use crate::toolchain::Build;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// So many programs that are wrong in the control too are shrunk and shown. Further ones are only counted.
const MOST_WARNINGS: usize = 6;
const MOST_ROUNDS: usize = 40;

/// Without a GPU, a result can be read only where ptxas folds, which at `-O0` it does not.
pub fn control_build(runner: &dyn Runner) -> Build {
    if runner.runs_code() { Build::PTX_O0 } else { Build::PTX_O1 }
}

fn judged(runner: &dyn Runner, cases: &[(&ProgramCase, &Expected)], build: Build) -> Result<Vec<Observed>> {
    let judge = |((case, expected), output): (&(&ProgramCase, &Expected), Output)| {
        case.judge(expected, &output?).ok_or(UndecidedReason::NeedsGpu)
    };
    let file: Vec<_> = cases.iter().map(|(case, _)| *case).collect();
    Ok(cases.iter().zip(outputs(runner, &file, build)?).map(judge).collect())
}

/// Judges the programs as one file. In [`Build::PTX`], a wrong output stands only if the control is right.
pub fn observed(runner: &dyn Runner, cases: &[(&ProgramCase, &Expected)], build: Build) -> Result<Vec<Observed>> {
    let mut results = judged(runner, cases, build)?;
    // What goes into a bundle is judged later, and may need its control then.
    let needs_control = |result: &Observed| {
        wrong_value(result).is_some() || (runner.runs_code() && result.err() == Some(UndecidedReason::NeedsGpu))
    };
    let places: Vec<_> = (0..cases.len()).filter(|&it| build == Build::PTX && needs_control(&results[it])).collect();
    let controls = judged(runner, &places.iter().map(|&it| cases[it]).collect::<Vec<_>>(), control_build(runner))?;
    for (place, control) in places.into_iter().zip(controls) {
        match control {
            _ if results[place].is_err() => {}
            Err(why) => results[place] = Err(why),
            _ if wrong_value(&control).is_some() => results[place] = Err(UndecidedReason::WrongUnoptimised),
            Ok(_) => {}
        }
    }
    Ok(results)
}

/// Shrinks a program that is wrong in the control, and shows it with its PTX.
pub fn warn(runner: &dyn Runner, case: &ProgramCase) -> Result<()> {
    static WARNINGS: AtomicUsize = AtomicUsize::new(0);
    if WARNINGS.fetch_add(1, Relaxed) >= MOST_WARNINGS {
        return Ok(());
    }
    let build = control_build(runner);
    let first_wrong = |cases: &[ProgramCase]| -> Result<_> {
        let mismatch = |(case, output): (&ProgramCase, Output)| {
            let (expected, words) = (case.expected().ok()?, output.ok()?.words);
            let mismatch = (words.len() == expected.words.len()).then(|| expected.mismatch(case.program(), &words));
            Some((case.clone(), mismatch??))
        };
        Ok(cases.iter().zip(outputs(runner, &cases.iter().collect::<Vec<_>>(), build)?).find_map(mismatch))
    };
    let Some((mut case, mut mismatch)) = first_wrong(std::slice::from_ref(case))? else { return Ok(()) };
    for _ in (0..MOST_ROUNDS).take_while(|_| !is_interrupted()) {
        let smaller = rounds(&case).take(3).find_map(|round| first_wrong(&round).transpose()).transpose()?;
        let Some(smaller) = smaller else { break };
        (case, mismatch) = smaller;
    }
    remark(format_args!(
        "warning: this program is not judged, since it is wrong at `{}` too and not seen to be wrong as C++, so the \
         PTX that cufold wrote may be at fault: {mismatch}\n{case}{}",
        build.name(),
        ptx::entry(case.program(), "kernel")
    ));
    Ok(())
}

/// A failure of the PTX route as one of plain C++, if nvcc's default build is wrong through ptxas too.
pub fn restated(runner: &BatchRunner, failure: Failure<ProgramCase>) -> Result<Failure<ProgramCase>> {
    if failure.build != Build::PTX {
        return Ok(failure);
    }
    let plain = failure.instance.as_plain();
    let builds = [Build::OPTIMISED].into_iter().chain(runner.backend.runs_code().then_some(Build::PTXAS_O0));
    let results = ProgramCase::observe(runner, &[(&plain, builds.collect())], Files::OneEach)?.remove(0);
    let wrong = wrong_value(&results[0]).filter(|_| results.get(1).and_then(wrong_value).is_none());
    Ok(wrong.map_or(failure, |value| Failure::new(plain, Build::OPTIMISED, value)))
}
