//! Turns wrong programs into findings, one for each cause.

use super::tracing::{Traced, trace};
use super::{ProgramCase, ProgramFinding, WrongProgram};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::hunt::Suspect;
use crate::interrupt::is_interrupted;
use crate::search::Strategy;
use crate::toolchain::Build;
use rayon::prelude::*;
use std::collections::BTreeSet;

/// How many programs are shrunk side by side. Each takes about as much compiling as a batch.
const WAVE: usize = 32;
const MOST_WAITING: usize = 256;
/// Fewer constructs than these are in too many programs to mark one cause.
const TELLING_CONSTRUCTS: usize = 3;

type Signature = Vec<&'static str>;

#[derive(Default)]
pub struct ProgramTriage {
    pub findings: Vec<ProgramFinding>,
    /// Those whose turn to be shrunk has not come.
    pub waiting: Vec<WrongProgram>,
    turned_away: u64,
    /// Those that were not wrong again in other company.
    pub unconfirmed: u64,
    /// Of every program that has been shrunk, whatever became of it.
    signatures: Vec<Signature>,
    /// Partly shrunk, with candidates that make the GPU fault. That slows all other work, so only one is in a wave.
    faulting: Vec<WrongProgram>,
    /// The constructs of the findings that came of those.
    faulting_constructs: Vec<Signature>,
    /// The strategies that have met each finding, which is given by its index.
    pub sightings: BTreeSet<(Strategy, usize)>,
    /// The rounds of compiling so far, in which the programs of a wave count as going side by side.
    pub rounds: usize,
}

/// How many of the signatures the program has all parts of.
fn count_held(signatures: &[Signature], case: &ProgramCase) -> usize {
    let own = case.program().signature();
    signatures.iter().filter(|known| known.iter().all(|part| own.contains(part))).count()
}

impl ProgramTriage {
    pub fn not_shrunk(&self) -> u64 {
        self.unfinished().count() as u64 + self.turned_away
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &WrongProgram> {
        self.waiting.iter().chain(&self.faulting)
    }

    pub fn adopt(&mut self, finding: ProgramFinding) {
        self.signatures.push(finding.case.program().signature());
        self.index_for(finding);
    }

    /// That of the finding with its cause. It is added if there is none.
    fn index_for(&mut self, finding: ProgramFinding) -> usize {
        self.findings.iter().position(|known| known.accounts_for(&finding)).unwrap_or_else(|| {
            self.findings.push(finding);
            self.findings.len() - 1
        })
    }

    /// Shrinks up to `waves` sets of programs. Gives those that turned out to be single expressions.
    pub fn digest(&mut self, backend: &dyn Backend, wrong: Vec<WrongProgram>, waves: usize) -> Result<Vec<Suspect>> {
        self.waiting.extend(wrong);
        let mut expressions = Vec::new();
        for wave in 0.. {
            self.put_in_order();
            if self.unfinished().next().is_none() || wave == waves || (wave > 0 && is_interrupted()) {
                break;
            }
            let resumed = self.faulting.pop().map(|it| (it, true));
            let fresh = self.waiting.drain(..self.waiting.len().min(WAVE)).map(|it| (it, false));
            let chosen: Vec<_> = resumed.into_iter().chain(fresh).collect();
            expressions.extend(self.take_wave(backend, chosen)?);
        }
        self.turned_away += self.waiting.drain(self.waiting.len().min(MOST_WAITING)..).count() as u64;
        Ok(expressions)
    }

    /// A program that holds what earlier ones shrank to most likely has their cause, so it waits longest. If that cause
    /// makes the GPU fault, the program is not shrunk at all.
    fn put_in_order(&mut self) {
        for list in [&mut self.waiting, &mut self.faulting] {
            let is_dear = |(case, _): &mut WrongProgram| count_held(&self.faulting_constructs, case) > 0;
            self.turned_away += list.extract_if(.., is_dear).count() as u64;
        }
        self.waiting.sort_by_cached_key(|(case, _)| (count_held(&self.signatures, case), case.size()));
        self.faulting.sort_by_cached_key(|(case, _)| std::cmp::Reverse(case.size()));
    }

    /// Each program comes with whether it has made the GPU fault before.
    fn take_wave(&mut self, backend: &dyn Backend, chosen: Vec<(WrongProgram, bool)>) -> Result<Vec<Suspect>> {
        let traces = chosen.par_iter().with_max_len(1).map(|(wrong, _)| trace(backend, wrong));
        let traces = traces.collect::<Result<Vec<_>>>()?;
        self.rounds += traces.iter().map(|it| it.rounds).max().unwrap_or(0);
        let mut expressions = Vec::new();
        for (((_, build), has_faulted), trace) in chosen.into_iter().zip(traces) {
            let strategy = if build == Build::PTX { Strategy::Ptx } else { Strategy::Programs };
            self.signatures.extend(trace.signature);
            match trace.outcome {
                Traced::NotAgain => self.unconfirmed += 1,
                Traced::Unfinished(smaller) => self.faulting.push(smaller),
                Traced::Expression(suspect) => expressions.push(Suspect { strategy: Some(strategy), ..suspect }),
                Traced::Program(finding) => {
                    let constructs = finding.case.program().construct_signature();
                    let is_dear = (has_faulted || trace.has_faulted) && constructs.len() >= TELLING_CONSTRUCTS;
                    self.faulting_constructs.extend(is_dear.then_some(constructs));
                    let index = self.index_for(*finding);
                    self.sightings.insert((strategy, index));
                }
            }
        }
        Ok(expressions)
    }
}
