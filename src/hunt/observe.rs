//! Gets outcomes from a backend even when nvcc or the GPU fails on some of the cases.

use super::crash;
use crate::cuda::{Backend, Breakdown, Build, Kernel, Outcome, source};
use crate::error::{Error, Result};
use crate::interrupt::is_interrupted;
use crate::lang::{Binding, Case, Expr, Leaf, Trial, Value};
use crate::ops::Op;
use crate::oracle::Doubt;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{LazyLock, Mutex};

/// For the operations that have been tried alone: whether nvcc compiles them.
type Vetted = FxHashMap<&'static Op, bool>;

/// By target and build. A toolkit may fail on every use of an operation, as 13.5 does on `__dp4a` under `-G`, and
/// finding each such case by bisection would take far longer than the search.
static VETTED: LazyLock<Mutex<FxHashMap<(String, Build), Vetted>>> = LazyLock::new(Mutex::default);

fn with_vetted<T>(backend: &dyn Backend, build: Build, work: impl FnOnce(&mut Vetted) -> T) -> T {
    work(VETTED.lock().expect("no holder panics").entry((backend.target().to_string(), build)).or_default())
}

/// The file that [`observe`] will compile for the same cases, whatever their rows.
pub fn source_ahead(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Option<String> {
    let rest = without(kernels, &refusal(backend, build));
    (backend.compiles_as_given() && !rest.is_empty()).then(|| source::file(&rest, build))
}

pub fn observe(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    match without_refused_ops(backend, kernels, build, |rest| backend.observe(rest, build)) {
        Err(error @ (Error::Rejected(_) | Error::Fault(_))) => {
            if matches!(error, Error::Rejected(_)) {
                vet(backend, &without(kernels, &refusal(backend, build)), build)?;
            }
            without_refused_ops(backend, kernels, build, |rest| bisect(backend, rest, build))
        }
        outcomes => outcomes,
    }
}

/// Why a trial is not compiled: the target lacks one of its operations, or nvcc is known to fail on one.
fn refusal(backend: &dyn Backend, build: Build) -> impl Fn(&Trial) -> Option<Doubt> {
    let (vetted, target) = (with_vetted(backend, build, |vetted| vetted.clone()), backend.target());
    let lacks_road = build == Build::Nvrtc
        && target.toolkit.nvcc.is_some()
        && (target.toolkit.nvrtc().is_none() || target.arch.is_mixed());
    move |trial| {
        let lacks = |op: &Op| !target.has(op) || (build == Build::Nvrtc && !op.is_in_nvrtc);
        let of_op = |op| {
            if lacks(op) {
                Some(Doubt::Lacking)
            } else {
                (vetted.get(op) == Some(&false)).then_some(Doubt::CompilerFailed)
            }
        };
        lacks_road.then_some(Doubt::Lacking).or_else(|| trial.case.expr.ops().find_map(of_op))
    }
}

fn without<'a>(kernels: &[Kernel<'a>], refusal: &impl Fn(&Trial) -> Option<Doubt>) -> Vec<Kernel<'a>> {
    let parts = kernels.iter().flat_map(|kernel| kernel.split(|trial| refusal(trial).is_some()));
    parts.filter(|part| !part.is_empty()).collect()
}

/// Has `compile` observe the trials that are not refused.
fn without_refused_ops(
    backend: &dyn Backend,
    kernels: &[Kernel],
    build: Build,
    compile: impl Fn(&[Kernel]) -> Result<Vec<Outcome>>,
) -> Result<Vec<Outcome>> {
    let refusal = refusal(backend, build);
    let rest = without(kernels, &refusal);
    let mut outcomes = if rest.is_empty() { Vec::new() } else { compile(&rest)? }.into_iter();
    let outcome = |trial| refusal(trial).map(Err).or_else(|| outcomes.next());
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

/// Halves a file that nvcc or the GPU fails on, down to the case that it fails on.
fn bisect(backend: &dyn Backend, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
    let halves = |first: &[Kernel], second: &[Kernel]| {
        Ok::<_, Error>([bisect(backend, first, build)?, bisect(backend, second, build)?].concat())
    };
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let (doubt, message) = match backend.observe(kernels, build) {
        Err(Error::Rejected(message)) => (Doubt::CompilerFailed, message),
        Err(Error::Fault(message)) => (Doubt::GpuFailed, message),
        outcomes => return outcomes,
    };
    let outcomes = match kernels {
        // Each step may take as long as the time limit.
        _ if is_interrupted() => return Ok(vec![Err(doubt); kernels.iter().map(|kernel| kernel.len()).sum()]),
        [[trial]] => {
            eprintln!("warning: `{}` is not judged at {}: {}\n{message}", trial.case, build.name(), doubt.reason());
            vec![Err(doubt)]
        }
        [kernel] => halves(&[&kernel[..kernel.len() / 2]], &[&kernel[kernel.len() / 2..]])?,
        _ => halves(&kernels[..kernels.len() / 2], &kernels[kernels.len() / 2..])?,
    };
    // A file that merely takes too long is no hang.
    let needs_both_halves = Breakdown::told_by(&message) == Some(Breakdown::Crash)
        && !outcomes.iter().any(|outcome| matches!(outcome, Err(Doubt::CompilerFailed)));
    if outcomes.len() == 1 || needs_both_halves {
        crash::note(backend.target(), kernels, build, &message);
    }
    Ok(outcomes)
}
