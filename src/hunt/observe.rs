//! Gets outcomes from a backend even when nvcc fails on some of the cases.

use crate::cuda::{Backend, Build, Kernel, Outcome};
use crate::error::{Error, Result};
use crate::oracle::Doubt;
use rayon::prelude::*;

/// Fewer kernels than this to a file, and nvcc's start-up is most of the time.
const LEAST_KERNELS: usize = 60;
const MOST_KERNELS: usize = 1000;

/// Bisects a file that nvcc fails on, down to the case that it cannot compile.
pub fn observe(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    let halves = |first: &[Kernel], second: &[Kernel]| {
        Ok([observe(backend, first, build)?, observe(backend, second, build)?].concat())
    };
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    match (backend.observe(kernels, build), kernels) {
        (Err(Error::Rejected(message)), [[trial]]) => {
            eprintln!("warning: nvcc cannot compile `{}`, so it is not judged\n{message}", trial.case);
            Ok(vec![Err(Doubt::CompilerFailed)])
        }
        (Err(Error::Rejected(_)), [kernel]) => halves(&[&kernel[..kernel.len() / 2]], &[&kernel[kernel.len() / 2..]]),
        (Err(Error::Rejected(_)), _) => halves(&kernels[..kernels.len() / 2], &kernels[kernels.len() / 2..]),
        (outcomes, _) => outcomes,
    }
}

/// For each build, the outcome of every trial; compiled on all cores.
pub fn observe_each(backend: &dyn Backend, kernels: &[Kernel], builds: &[Build]) -> Result<Vec<Vec<Outcome>>> {
    let size = (kernels.len() * builds.len()).div_ceil(rayon::current_num_threads()).clamp(LEAST_KERNELS, MOST_KERNELS);
    let in_build = |&build: &Build| {
        let files: Result<Vec<_>> = kernels.par_chunks(size).map(|file| observe(backend, file, build)).collect();
        Ok(files?.concat())
    };
    builds.par_iter().map(in_build).collect()
}
