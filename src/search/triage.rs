//! The triage of every kind of case for one target.

use super::{Examined, Strategy};
use crate::error::Result;
use crate::expr::emit::Backend;
use crate::expr::triage::Triage;
use crate::program::ProgramTriage;
use crate::report::Entry;

/// Programs are dear to shrink, so they get one wave for this many of expressions.
const EXPRESSION_WAVES: usize = 2;

pub struct TargetTriage<'a> {
    pub expressions: Triage<'a>,
    pub programs: ProgramTriage,
}

impl<'a> From<Triage<'a>> for TargetTriage<'a> {
    fn from(expressions: Triage<'a>) -> TargetTriage<'a> {
        TargetTriage { expressions, programs: ProgramTriage::default() }
    }
}

impl<'a> TargetTriage<'a> {
    pub fn new(backend: &'a dyn Backend) -> TargetTriage<'a> {
        Triage::new(backend).into()
    }

    /// Shrinks all that a batch showed.
    pub fn of(backend: &'a dyn Backend, examined: Examined) -> Result<TargetTriage<'a>> {
        let mut triage = TargetTriage::new(backend);
        triage.digest(examined, usize::MAX, true).map(|()| triage)
    }

    pub fn backend(&self) -> &'a dyn Backend {
        self.expressions.runner.backend
    }

    /// Both kinds are shrunk side by side, since each is a long chain of small compiles. A program that shrinks to a
    /// single expression joins the causes of those; unless this is the last round, it waits for the next to do so.
    pub fn digest(&mut self, mut examined: Examined, waves: usize, is_last: bool) -> Result<()> {
        let (wrong, backend) = (std::mem::take(&mut examined.wrong_programs), self.backend());
        let (suspects, digested) = rayon::join(
            || self.programs.digest(backend, wrong, waves.div_ceil(EXPRESSION_WAVES)),
            || self.expressions.digest(examined, waves),
        );
        let suspects = digested.and(suspects)?;
        let waves = if is_last && !suspects.is_empty() { waves } else { 0 };
        self.expressions.digest(Examined { suspects, ..Examined::default() }, waves)
    }

    /// Its findings, not yet in any folder.
    pub fn entries(&self) -> Vec<Entry> {
        let programs = self.programs.findings.iter().cloned().map(Entry::from);
        self.expressions.findings.iter().cloned().map(Entry::from).chain(programs).collect()
    }

    /// The rounds of compiling that went into shrinking.
    pub fn rounds(&self) -> usize {
        self.expressions.runner.rounds() + self.programs.rounds
    }

    /// Each strategy with the id of each finding that it has met.
    pub fn sightings(&self) -> impl Iterator<Item = (Strategy, String)> {
        let (expressions, programs) = (&self.expressions, &self.programs);
        let of_programs = programs.sightings.iter().map(|&(strategy, index)| (strategy, programs.findings[index].id()));
        expressions
            .sightings
            .iter()
            .map(|&(strategy, index)| (strategy, expressions.findings[index].id()))
            .chain(of_programs)
    }

    pub fn causes(&self) -> usize {
        self.expressions.findings.len() + self.programs.findings.len()
    }

    pub fn unconfirmed(&self) -> u64 {
        self.expressions.unconfirmed + self.programs.unconfirmed
    }

    pub fn not_shrunk(&self) -> u64 {
        self.expressions.not_shrunk() + self.programs.not_shrunk()
    }
}
