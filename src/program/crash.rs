//! Shrinks a program that the compiler fails on, and keeps it as a crash.

use super::{ProgramCase, ProgramFile, rounds};
use crate::error::{CompileFailure, Error, Result};
use crate::expr::hunt::observe;
use crate::expr::lang::Trial;
use crate::expr::oracle::UndecidedReason;
use crate::interrupt::is_interrupted;
use crate::output::remark;
use crate::run::{CodeReader, Unit};
use crate::search::crash::gist;
use crate::search::{Crash, CrashKind, crash_log};
use crate::toolchain::{Build, Target};

const MOST_ROUNDS: usize = 30;
/// Once so many programs with one message have been shrunk for a toolkit, further ones are only counted.
const MOST_ALIKE: usize = 4;
/// The same for the PTX route, where shrinking costs less.
const MOST_ALIKE_AS_PTX: usize = 12;

pub(super) fn note(target: &Target, case: &ProgramCase, build: Build, error: &Error) -> Result<()> {
    let (&Error::Rejected { how, .. }, mut message) = (error, error.to_string()) else { return Ok(()) };
    let Some(kind) = CrashKind::of(how) else {
        remark(format_args!("warning: a program is not judged at {}\n{message}", build.name()));
        return Ok(());
    };
    let (own_gist, most) = (gist(&message), if case.is_ptx() { MOST_ALIKE_AS_PTX } else { MOST_ALIKE });
    if crash_log::count_failure(format!("{} {kind:?} {} {own_gist}", target.toolkit.path_text(), case.is_ptx())) > most
    {
        return Ok(());
    }
    let failure = |cases: &[ProgramCase], build| {
        let compiled = target.compile(&ProgramFile(&cases.iter().collect::<Vec<_>>()).source(build), build);
        let is_alike = |it: &Error| matches!(it, Error::Rejected { how: own, .. } if *own == how);
        compiled.err().filter(is_alike).map(|it| it.to_string()).filter(|again| gist(again) == own_gist)
    };
    let record =
        |case, build, message| Crash { program: Some(case), ..Crash::new(kind, target, build, message) }.record(false);
    let (mut case, mut build) = (case.clone(), build);
    // For a hang, each try would take the whole time limit.
    if how == CompileFailure::Hang {
        return record(case, build, message);
    }
    let fails = |cases: &[ProgramCase]| failure(cases, build).is_some();
    for _ in (0..MOST_ROUNDS).take_while(|_| !is_interrupted()) {
        let Some(smaller) = rounds(&case).take(3).find_map(|round| first_failing(&round, &fails)) else { break };
        case = smaller;
    }
    if build == Build::PTX {
        let forms = [(case.as_plain(), Build::OPTIMISED), (case.clone(), Build::INLINE_PTX)];
        let failing = |(case, build)| Some((failure(std::slice::from_ref(&case), build)?, case, build));
        (message, case, build) = forms.into_iter().find_map(failing).unwrap_or((message, case, build));
    }
    if fails_as_expression(target, &case, build)? { Ok(()) } else { record(case, build, message) }
}

/// If it does, it has joined the crashes of expressions, and the operations at fault are avoided from now on.
fn fails_as_expression(target: &Target, case: &ProgramCase, build: Build) -> Result<bool> {
    let Some(expression) = case.as_expression(0).filter(|_| !case.is_ptx()) else { return Ok(false) };
    let outcomes = observe(&CodeReader::of_ptx(target), &[&[Trial::single(expression)]], build)?;
    Ok(matches!(outcomes[..], [Err(UndecidedReason::CompilerFailed)]))
}

fn first_failing(cases: &[ProgramCase], fails: &impl Fn(&[ProgramCase]) -> bool) -> Option<ProgramCase> {
    match cases {
        _ if !fails(cases) => None,
        [only] => Some(only.clone()),
        _ => cases.chunks(cases.len().div_ceil(2)).find_map(|half| first_failing(half, fails)),
    }
}
