//! Gets outcomes from a backend even when nvcc fails on some of the cases.

use crate::cuda::{Backend, Build, Kernel, Outcome};
use crate::error::{Error, Result};
use crate::lang::{Binding, Case, Expr, Leaf, Trial, Value};
use crate::ops::Op;
use crate::oracle::Doubt;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{LazyLock, Mutex};

/// Fewer kernels than this to a file, and nvcc's start-up is most of the time.
const LEAST_KERNELS: usize = 60;
const MOST_KERNELS: usize = 1000;

/// For the operations that have been tried alone: whether nvcc compiles them.
type Vetted = FxHashMap<&'static Op, bool>;

/// By target and build. A toolkit may fail on every use of an operation, as 13.5 does on `__dp4a` under `-G`, and
/// finding each such case by bisection would take far longer than the search.
static VETTED: LazyLock<Mutex<FxHashMap<(String, Build), Vetted>>> = LazyLock::new(Mutex::default);

fn with_vetted<T>(backend: &dyn Backend, build: Build, work: impl FnOnce(&mut Vetted) -> T) -> T {
    work(VETTED.lock().expect("no holder panics").entry((backend.target().to_string(), build)).or_default())
}

pub fn observe(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    match without_refused_ops(backend, kernels, build, |rest| backend.observe(rest, build)) {
        Err(Error::Rejected(_)) => {
            vet(backend, kernels, build)?;
            without_refused_ops(backend, kernels, build, |rest| bisect(backend, rest, build))
        }
        outcomes => outcomes,
    }
}

/// Has `compile` observe the trials that hold no operation on which nvcc is known to fail.
fn without_refused_ops(
    backend: &dyn Backend,
    kernels: &[Kernel],
    build: Build,
    compile: impl Fn(&[Kernel]) -> Result<Vec<Outcome>>,
) -> Result<Vec<Outcome>> {
    let vetted = with_vetted(backend, build, |vetted| vetted.clone());
    let is_refused = |trial: &Trial| trial.case.expr.ops().any(|op| vetted.get(op) == Some(&false));
    let rest: Vec<Kernel> =
        kernels.iter().flat_map(|kernel| kernel.split(is_refused)).filter(|part| !part.is_empty()).collect();
    let mut outcomes = if rest.is_empty() { Vec::new() } else { compile(&rest)? }.into_iter();
    let outcome = |trial| if is_refused(trial) { Some(Err(Doubt::CompilerFailed)) } else { outcomes.next() };
    Ok(kernels.iter().flat_map(|kernel| kernel.iter()).filter_map(outcome).collect())
}

/// Tries alone each operation in the kernels that has not been tried yet. Other threads wait, and so need not.
fn vet(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<()> {
    with_vetted(backend, build, |vetted| {
        let used: FxHashSet<_> =
            kernels.iter().flat_map(|kernel| kernel.iter()).flat_map(|trial| trial.case.expr.ops()).collect();
        let mut untried: Vec<&'static Op> = used.into_iter().filter(|op| !vetted.contains_key(op)).collect();
        untried.sort_by_key(|op| op.id);
        let alone = |&op: &&'static Op| {
            let leaves = op.params.iter().map(|&ty| Leaf::fixed(Value::from_f64(ty, 1.0), Binding::Memory)).collect();
            Trial::single(Case { expr: Expr::call(op), leaves })
        };
        let trials: Vec<Trial> = untried.iter().map(alone).collect();
        let outcomes = bisect(backend, &trials.chunks(16).collect::<Vec<_>>(), build)?;
        vetted.extend(
            untried.into_iter().zip(outcomes.iter().map(|outcome| !matches!(outcome, Err(Doubt::CompilerFailed)))),
        );
        Ok(())
    })
}

/// Halves a file that nvcc fails on, down to the case that it cannot compile.
fn bisect(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    let halves = |first: &[Kernel], second: &[Kernel]| {
        Ok([bisect(backend, first, build)?, bisect(backend, second, build)?].concat())
    };
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    match (backend.observe(kernels, build), kernels) {
        (Err(Error::Rejected(message)), [[trial]]) => {
            eprintln!("warning: nvcc cannot compile `{}`, so that build of it is not judged\n{message}", trial.case);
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
