//! The yardstick for batching: each case as a program of its own, built both ways and run, on all cores.

use crate::cuda::{Build, Target, run};
use crate::error::{Error, Result};
use crate::generate::inputs;
use crate::lang::{Case, Row};
use crate::oracle::{Liberty, Subject};
use crate::reduce::Specimen;
use crate::report::standalone_program;
use rayon::prelude::*;
use std::process::Command;
use std::time::Instant;

const CASES_PER_CORE: usize = 2;

/// Times a sample of `cases`, each on its first input that can be judged.
pub fn cases_per_second(target: &Target, cases: &[Case]) -> Result<f64> {
    let mut shuffled: Vec<&Case> = cases.iter().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    let on_one_input = |case: &Case| {
        let is_defined = |row: &Row| Subject::new(case, row, target.oracle_flags()).allowed(Liberty::AsWritten).is_ok();
        inputs::rows(case).iter().find(is_defined).map(|row| Specimen::alone(case.at(&row)))
    };
    let wanted = CASES_PER_CORE * rayon::current_num_threads();
    let specimens: Vec<Specimen> = shuffled.into_iter().filter_map(on_one_input).take(wanted).collect();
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
    let mut said = run(target.toolkit.command()?.args(target.arguments(build)).arg(&source).arg("-o").arg(&program))?;
    if said.status.success() {
        said = run(&mut Command::new(&program))?;
        if matches!(said.status.code(), Some(0 | 1)) {
            return Ok(());
        }
    }
    Err(Error::Toolchain(format!("the program for `{}` failed:\n{}", specimen.case, said.first_lines())))
}
