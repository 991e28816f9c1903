//! Limits what shrinking spends on candidates that make the GPU fault or hang.
//!
//! A bug that gives a loop a wrong count makes many simpler programs loop for ever, and each costs a new GPU worker.

use crate::error::{Error, Result};
use crate::expr::reduce::BatchRunner;
use crate::run::{Obtained, Runner, Unavailable, Unit};
use crate::toolchain::{Build, Target};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How often one file of candidates is split. The smallest candidates come first, and so get the second split.
const MOST_SPLITS: usize = 2;
/// After so many faults, a runner is given no more files of candidates.
const MOST_FAULTS: usize = 12;

pub fn has_faulted_enough(runner: &BatchRunner) -> bool {
    runner.gpu_faults.load(Relaxed) >= MOST_FAULTS
}

/// Runs one file and its parts. It passes only the first few faults on, and after a later one has no results.
pub struct FewSplits<'a> {
    runner: &'a dyn Runner,
    splits_left: AtomicUsize,
    faults: &'a AtomicUsize,
}

impl<'a> FewSplits<'a> {
    pub fn new(runner: &'a dyn Runner, faults: &'a AtomicUsize) -> FewSplits<'a> {
        FewSplits { runner, splits_left: MOST_SPLITS.into(), faults }
    }
}

impl Runner for FewSplits<'_> {
    fn target(&self) -> &Target {
        self.runner.target()
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        let ran = self.runner.run(unit, build);
        if !matches!(ran, Err(Error::Fault(_))) {
            return ran;
        }
        self.faults.fetch_add(1, Relaxed);
        let cases = unit.work().launches.len();
        let may_split = cases > 1 && self.splits_left.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_ok();
        if may_split { ran } else { Ok(vec![Err(Unavailable::GpuFailed); cases]) }
    }

    fn runs_code(&self) -> bool {
        self.runner.runs_code()
    }
}
