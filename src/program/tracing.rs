//! Follows one wrong program to its smallest form. It has its files to itself, so that its faults spoil no other's.

use super::faulting::has_faulted_enough;
use super::{ProgramCase, ProgramFinding, WrongProgram, control};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::generate::restate::as_instructions;
use crate::expr::hunt::Suspect;
use crate::expr::reduce::{BatchRunner, CaseInContext};
use crate::number::{Ty, Value};
use crate::search::shrink::{Failure, repeat, shrink};
use crate::toolchain::Build;

pub enum Traced {
    /// It was not wrong again in other company.
    NotAgain,
    /// Its candidates made the GPU fault too often for one go. This is how far it came.
    Unfinished(WrongProgram),
    Expression(Suspect),
    Program(Box<ProgramFinding>),
}

pub struct Trace {
    pub outcome: Traced,
    /// Of what it shrank to in the end.
    pub signature: Option<Vec<&'static str>>,
    pub rounds: usize,
    pub has_faulted: bool,
}

pub fn trace(backend: &dyn Backend, (case, build): &WrongProgram) -> Result<Trace> {
    let (shrinking, finishing) = (BatchRunner::new(backend), BatchRunner::new(backend));
    // The wrong value is filled in when it is seen again.
    let start = repeat(&shrinking, &[Failure::new(case.clone(), *build, Value::zero(Ty::I32))])?.remove(0);
    let end = shrink(&shrinking, Vec::from_iter(start.clone()))?.pop();
    let (has_faulted, mut signature) = (has_faulted_enough(&shrinking), None);
    let outcome = match start.zip(end) {
        None => Traced::NotAgain,
        Some((_, end)) if has_faulted && end.instance != *case => Traced::Unfinished((end.instance, end.build)),
        Some((start, end)) => {
            let end = control::restated(&finishing, end)?;
            signature = Some(end.instance.program().signature());
            finish(&finishing, &start, &end)?
        }
    };
    Ok(Trace { outcome, signature, rounds: shrinking.rounds() + finishing.rounds(), has_faulted })
}

fn finish(runner: &BatchRunner, start: &Failure<ProgramCase>, end: &Failure<ProgramCase>) -> Result<Traced> {
    if let Some(suspect) = as_expression(runner, end)? {
        return Ok(Traced::Expression(suspect));
    }
    // A candidate may have been wrong only among the others in its file. Then the program that it came from is tried.
    let confirm = |it: &Failure<ProgramCase>| ProgramFinding::confirm(runner.backend, &it.instance, it.build);
    let finding = confirm(end)?.map_or_else(|| confirm(start), |finding| Ok(Some(finding)))?;
    Ok(finding.map_or(Traced::NotAgain, |it| Traced::Program(Box::new(it))))
}

/// What is wrong only as PTX is tried with inline PTX for its operations.
fn as_expression(runner: &BatchRunner, failure: &Failure<ProgramCase>) -> Result<Option<Suspect>> {
    let (case, is_ptx) = (failure.instance.as_plain(), failure.instance.is_ptx());
    let build = if is_ptx { Build::OPTIMISED } else { failure.build };
    let lanes = (0..case.lanes()).filter_map(|lane| case.as_expression(lane));
    let lanes = lanes.filter_map(|it| if is_ptx { as_instructions(&it) } else { Some(it) });
    let candidates: Vec<_> = lanes.map(|it| Failure::new(CaseInContext::alone(it), build, failure.observed)).collect();
    let wrong = repeat(runner, &candidates)?.into_iter().flatten().next();
    Ok(wrong.map(|it| Suspect::alone(it.instance.case, it.observed, it.build)))
}
