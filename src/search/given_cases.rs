//! Judges cases that come from a file, and not from a generator.

use super::Examined;
use super::progress::{Progress, is_interrupted};
use crate::error::Result;
use crate::expr::emit::{Backend, Kernel, KernelFile, stored};
use crate::expr::generate::inputs;
use crate::expr::hunt::examine;
use crate::expr::lang::{Case, Trial};
use crate::program::{ProgramCase, ProgramFile, batches};
use crate::run::archive::{Recorded, Recording, StoredCase, StoredFile};
use crate::run::{Runner, Unit};
use rayon::prelude::*;
use std::sync::Arc;

const BATCH_CASES: usize = 1000;
const BATCH_PROGRAMS: usize = 100;

/// Cases of every kind.
#[derive(Default)]
pub struct GivenCases {
    pub expressions: Vec<Case>,
    pub programs: Vec<ProgramCase>,
}

impl GivenCases {
    pub fn len(&self) -> usize {
        self.expressions.len() + self.programs.len()
    }

    pub fn examine(&self, backend: &dyn Backend, progress: &Progress) -> Result<Examined> {
        let mut examined = in_batches(&self.expressions, BATCH_CASES, progress, |cases| {
            examine(backend, &cases.iter().cloned().map(inputs::fill).collect::<Vec<_>>())
        })?;
        examined.merge(in_batches(&self.programs, BATCH_PROGRAMS, progress, |cases| examine_programs(backend, cases))?);
        Ok(examined)
    }
}

pub fn examine_programs(backend: &dyn Backend, cases: &[ProgramCase]) -> Result<Examined> {
    backend.runner().map_or(Ok(Examined::default()), |it| batches::examine(it, cases, it.target().builds()))
}

fn in_batches<T: Sync>(
    items: &[T],
    size: usize,
    progress: &Progress,
    examine: impl Fn(&[T]) -> Result<Examined> + Sync,
) -> Result<Examined> {
    let one = |batch| examine(batch).inspect(|examined| progress.advance(&examined.counts, "cases"));
    let parts = items.par_chunks(size).filter(|_| !is_interrupted()).map(one).collect::<Result<Vec<_>>>()?;
    let mut all = Examined::default();
    parts.into_iter().for_each(|part| all.merge(part));
    Ok(all)
}

/// A recording with the runner that answers from it.
pub struct Replayable {
    recording: Arc<Recording>,
    pub runner: Box<dyn Runner>,
}

impl Replayable {
    pub fn new(recording: Recording) -> Replayable {
        let recording = Arc::new(recording);
        Replayable { runner: Recorded::alone(recording.clone()), recording }
    }

    /// Each case is restored only when its batch has its turn.
    pub fn examine(&self, progress: &Progress) -> Result<Examined> {
        let (programs, trials): (Vec<&StoredCase>, Vec<_>) =
            self.recording.cases().into_iter().partition(|it| ProgramCase::is_text(&it.case));
        let mut examined = in_batches(&trials, BATCH_CASES, progress, |cases| {
            examine(&self.runner, &cases.iter().map(|it| stored::restore(it)).collect::<Result<Vec<_>>>()?)
        })?;
        examined.merge(in_batches(&programs, BATCH_PROGRAMS, progress, |cases| {
            examine_programs(
                &self.runner,
                &cases.iter().map(|it| ProgramCase::parse(&it.case)).collect::<Result<Vec<_>>>()?,
            )
        })?);
        Ok(examined)
    }
}

/// Gives `work` the unit that a file of a bundle was made from.
pub fn with_unit<T>(file: &StoredFile, work: impl FnOnce(&dyn Unit) -> Result<T>) -> Result<T> {
    let cases = || file.kernels.iter().flatten();
    if cases().any(|it| ProgramCase::is_text(&it.case)) {
        let programs = cases().map(|it| ProgramCase::parse(&it.case)).collect::<Result<Vec<_>>>()?;
        return work(&ProgramFile(&programs.iter().collect::<Vec<_>>()));
    }
    let kernels =
        file.kernels.iter().map(|it| it.iter().map(stored::restore).collect()).collect::<Result<Vec<Vec<Trial>>>>()?;
    work(&KernelFile(&kernels.iter().map(Vec::as_slice).collect::<Vec<Kernel>>()))
}
