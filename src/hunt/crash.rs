//! Programs on which nvcc crashes or hangs. Any compile may meet one, so they are gathered for the whole run.

use crate::cuda::{Breakdown, Build, Kernel, Target, source};
use crate::error::Error;
use crate::lang::{Case, Trial};
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

#[derive(Clone)]
pub struct Crash {
    pub kind: Breakdown,
    pub target: Target,
    pub build: Build,
    /// One, unless no half of them fails without the other.
    pub cases: Vec<Case>,
    pub program: String,
    pub message: String,
}

fn kept() -> MutexGuard<'static, Vec<Crash>> {
    static KEPT: Mutex<Vec<Crash>> = Mutex::new(Vec::new());
    KEPT.lock().expect("no holder panics")
}

/// In the order in which they were met.
pub fn crashes() -> Vec<Crash> {
    kept().clone()
}

impl Crash {
    fn concepts(&self) -> BTreeSet<&'static str> {
        self.cases.iter().flat_map(|case| case.expr.ops()).map(|op| op.concept).collect()
    }

    fn accounts_for(&self, other: &Crash) -> bool {
        self.kind == other.kind && self.target.is_same(&other.target) && self.concepts().is_subset(&other.concepts())
    }
}

/// Keeps a failure if it is a crash or a hang, is unlike those so far, and comes again.
pub(super) fn note(target: &Target, kernels: &[Kernel], build: Build, message: &str) {
    let Some(kind) = Breakdown::told_by(message).filter(|_| build != Build::Jit) else { return };
    let fixed = |trial: &Trial| trial.rows.iter().next().map_or(trial.case.clone(), |row| trial.case.at(&row));
    let crash = Crash {
        kind,
        target: target.clone(),
        build,
        cases: kernels.iter().flat_map(|kernel| kernel.iter()).map(fixed).collect(),
        // A file that starts with a comment skips no headers, so nvcc gets only the flags that it shows.
        program: match build {
            Build::Nvrtc => format!("// Give this to NVRTC, with {}\n", target.nvrtc_options().join(" ")),
            _ => format!("// Build: {} -cubin repro.cu\n", target.command_text(build)),
        } + &source::file(kernels, build),
        message: message.into(),
    };
    let is_new = |kept: &[Crash]| !kept.iter().any(|known| known.accounts_for(&crash));
    let repeats = || matches!(target.compile(&crash.program, build), Err(Error::Rejected(said)) if Breakdown::told_by(&said) == Some(kind));
    if is_new(&crashes()) && repeats() {
        let mut kept = kept();
        if is_new(&kept) {
            kept.push(crash);
        }
    }
}
