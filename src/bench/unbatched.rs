//! The yardstick for batching: each case as a program of its own, built both ways and run, on all cores.

use crate::cuda::{Build, Target, run};
use crate::error::{Error, Result};
use crate::finding::standalone_program;
use crate::generate::sweep;
use crate::hunt::Specimen;
use crate::ops::Op;
use rayon::prelude::*;
use std::process::Command;
use std::time::Instant;

const CASES_PER_CORE: usize = 2;

pub fn cases_per_second(target: &Target, ops: &[&'static Op]) -> Result<f64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut sample = || {
        let trials = sweep::trials(ops[rng.usize(..ops.len())]);
        let trial = &trials[rng.usize(..trials.len())];
        Specimen::alone(trial.case.at(&trial.rows[0]))
    };
    let specimens: Vec<Specimen> = (0..CASES_PER_CORE * rayon::current_num_threads()).map(|_| sample()).collect();
    let started = Instant::now();
    specimens
        .par_iter()
        .with_max_len(1)
        .try_for_each(|it| Build::BOTH.iter().try_for_each(|&build| build_and_run(it, target, build)))?;
    Ok(specimens.len() as f64 / started.elapsed().as_secs_f64())
}

fn build_and_run(specimen: &Specimen, target: &Target, build: Build) -> Result<()> {
    let no_space = |cause| Error::Toolchain(format!("cannot write a temporary file: {cause}"));
    let folder = tempfile::tempdir().map_err(no_space)?;
    let (source, program) = (folder.path().join("case.cu"), folder.path().join("case"));
    std::fs::write(&source, standalone_program(specimen, target, build, &[])).map_err(no_space)?;
    let mut said = run(target.toolkit.command().args(target.arguments(build)).arg(&source).arg("-o").arg(&program))?;
    if said.status.success() {
        said = run(&mut Command::new(&program))?;
        if matches!(said.status.code(), Some(0 | 1)) {
            return Ok(());
        }
    }
    Err(Error::Toolchain(format!("the program for `{}` failed:\n{}", specimen.case, said.first_lines())))
}
