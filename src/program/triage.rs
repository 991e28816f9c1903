//! Turns wrong programs into findings, one for each cause.

use super::{ProgramCase, ProgramFinding, WrongProgram};
use crate::error::Result;
use crate::expr::hunt::Suspect;
use crate::expr::reduce::{BatchRunner, CaseInContext};
use crate::interrupt::is_interrupted;
use crate::number::{Ty, Value};
use crate::search::shrink::{Failure, repeat, shrink};
use rayon::prelude::*;

/// How many programs are shrunk together. Each takes about as much compiling as a batch.
const WAVE: usize = 32;
const MOST_WAITING: usize = 256;

#[derive(Default)]
pub struct ProgramTriage {
    pub findings: Vec<ProgramFinding>,
    /// Those whose turn to be shrunk has not come.
    pub waiting: Vec<WrongProgram>,
    turned_away: u64,
    /// Those that were not wrong again in other company.
    pub unconfirmed: u64,
    /// Of every program that has been shrunk, whatever became of it.
    signatures: Vec<Vec<&'static str>>,
}

impl ProgramTriage {
    pub fn not_shrunk(&self) -> u64 {
        self.waiting.len() as u64 + self.turned_away
    }

    pub fn adopt(&mut self, finding: ProgramFinding) {
        self.signatures.push(finding.case.program().signature());
        if !self.findings.iter().any(|known| known.accounts_for(&finding)) {
            self.findings.push(finding);
        }
    }

    /// Shrinks up to `waves` sets of programs. Gives those that turned out to be single expressions.
    pub fn digest(&mut self, runner: &BatchRunner, wrong: Vec<WrongProgram>, waves: usize) -> Result<Vec<Suspect>> {
        self.waiting.extend(wrong);
        let mut expressions = Vec::new();
        for wave in 0.. {
            // A program that holds what earlier ones shrank to most likely has their cause, so it waits longest.
            self.waiting.sort_by_cached_key(|(case, _)| {
                let own = case.program().signature();
                (
                    self.signatures.iter().filter(|known| known.iter().all(|part| own.contains(part))).count(),
                    case.size(),
                )
            });
            if self.waiting.is_empty() || wave == waves || (wave > 0 && is_interrupted()) {
                break;
            }
            let chosen: Vec<WrongProgram> = self.waiting.drain(..self.waiting.len().min(WAVE)).collect();
            expressions.extend(self.take_wave(runner, chosen)?);
        }
        self.turned_away += self.waiting.drain(self.waiting.len().min(MOST_WAITING)..).count() as u64;
        Ok(expressions)
    }

    fn take_wave(&mut self, runner: &BatchRunner, chosen: Vec<WrongProgram>) -> Result<Vec<Suspect>> {
        // The wrong value is filled in when it is seen again.
        let failures: Vec<_> =
            chosen.into_iter().map(|(case, build)| Failure::new(case, build, Value::zero(Ty::I32))).collect();
        let repeated: Vec<_> = repeat(runner, &failures)?.into_iter().flatten().collect();
        self.unconfirmed += (failures.len() - repeated.len()) as u64;
        let shrunk = super::control::restated(runner, shrink(runner, repeated.clone())?)?;
        self.signatures.extend(shrunk.iter().map(|it| it.instance.program().signature()));

        let as_expression = |failure: &Failure<ProgramCase>| {
            let lanes = (0..failure.instance.lanes()).filter_map(|lane| failure.instance.as_expression(lane));
            // What is wrong only as PTX has no expression.
            let lanes = lanes.filter(|_| !failure.instance.is_ptx());
            let candidates: Vec<_> =
                lanes.map(|case| Failure::new(CaseInContext::alone(case), failure.build, failure.observed)).collect();
            let wrong = repeat(runner, &candidates)?.into_iter().flatten().next();
            Ok(wrong.map(|it| Suspect::alone(it.instance.case, it.observed, it.build)))
        };
        let expressions = shrunk.par_iter().map(as_expression).collect::<Result<Vec<_>>>()?;
        // A candidate may have been wrong only among the others in its file. Then the program that it came from is tried.
        let confirm = |(end, start): (&Failure<ProgramCase>, &Failure<ProgramCase>)| {
            let confirm = |it: &Failure<ProgramCase>| ProgramFinding::confirm(runner.backend, &it.instance, it.build);
            confirm(end)?.map_or_else(|| confirm(start), |finding| Ok(Some(finding)))
        };
        let programs =
            shrunk.iter().zip(&repeated).zip(&expressions).filter(|(_, it)| it.is_none()).map(|(pair, _)| pair);
        for finding in programs.collect::<Vec<_>>().into_par_iter().map(confirm).collect::<Result<Vec<_>>>()? {
            match finding {
                Some(finding) if self.findings.iter().any(|known| known.accounts_for(&finding)) => {}
                Some(finding) => self.findings.push(finding),
                None => self.unconfirmed += 1,
            }
        }
        Ok(expressions.into_iter().flatten().collect())
    }
}
