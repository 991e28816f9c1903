//! `cufold accuracy`.

use super::args::AccuracyArgs;
use super::measured::Measured;
use super::reporter::Reporter;
use super::{Actionable, say};
use crate::commands::accuracy;
use crate::error::{Error, Result};
use crate::finding::Examined;
use crate::interrupt::is_interrupted;
use crate::ops::{self, Op};
use crate::run::Runner;
use crate::run::archive::{Job, Setting};
use crate::search::Triage;
use crate::search::progress::Progress;
use crate::search::setup::{Setup, available};
use crate::toolchain::Build;
use rayon::prelude::*;
use serde_json::json;
use std::time::Instant;

/// Each holds all its results.
const DIRECT_AT_ONCE: usize = 16;
const DEFAULT_OUT: &str = "accuracy";

fn functions(patterns: &[String]) -> Result<Vec<&'static Op>> {
    for pattern in patterns {
        if !ops::select(std::slice::from_ref(pattern))?.into_iter().any(accuracy::can_measure) {
            return Err(Error::Input(format!(
                "`{pattern}` has no float argument and result, so it has no error in ulps"
            )));
        }
    }
    let is_wanted = if patterns.is_empty() { accuracy::is_function_of_one_float } else { accuracy::can_measure };
    Ok(ops::select(patterns)?.into_iter().filter(|op| is_wanted(op)).collect())
}

pub fn run(args: &AccuracyArgs) -> Result<Actionable> {
    let (common, wanted) = (&args.common, functions(&args.functions)?);
    let mut reporter = Reporter::new(common, args.baseline.as_deref(), Some(DEFAULT_OUT))?;
    let setup = Setup::new(common, &reporter.engine)?;
    let testers = setup.testers()?;
    let wanted = available(wanted, &testers)?;
    let (screened, direct): (Vec<_>, Vec<_>) = wanted.iter().copied().partition(|op| accuracy::is_screened(op));
    let is_recorded = screened.is_empty() && !common.recording.is_empty();
    if setup.bundle.is_none() && !is_recorded && testers.iter().any(|it| it.gpu().is_none()) {
        let advice = "write --bundle FILE here, and give that to `cufold run` on a machine with one";
        return Err(Error::Toolchain(format!("accuracy needs a GPU that runs the code; {advice}")));
    }
    let (progress, mut triages) = (Progress::start(), Vec::new());
    for tester in &testers {
        let (target, mut suspects) = (tester.target(), Vec::new());
        let mut take = |measured: Measured| {
            suspects.extend(
                measured.wrong_cases().into_iter().map(|(case, value)| case.into_suspect(value, Build::OPTIMISED)),
            );
            progress.aside(|| measured.report(Some(common.out.as_deref().unwrap_or(DEFAULT_OUT.as_ref())), common.json))
        };
        for (op, (cubin, seconds)) in screened.iter().zip(compile(tester, &screened)?).take_while(|_| !is_interrupted())
        {
            if let Some(bundle) = &setup.bundle {
                bundle.append(&Job::Accuracy { setting: Setting::of(target), function: op.signature(), cubin })?;
            } else if let Some(gpu) = tester.gpu() {
                take(Measured::new(gpu, target, op, &cubin, seconds)?)?;
            }
        }
        for ops in direct.chunks(rayon::current_num_threads().min(DIRECT_AT_ONCE)).take_while(|_| !is_interrupted()) {
            let measured = ops.par_iter().map(|op| Measured::directly(tester, op)).collect::<Result<Vec<_>>>()?;
            measured.into_iter().flatten().try_for_each(&mut take)?;
        }
        triages.push(Triage::of(tester, Examined::of(suspects))?);
    }
    drop(progress);
    reporter.catch_up(&triages)?;
    let (functions, violations, seconds) = (wanted.len(), reporter.findings(), reporter.seconds());
    let unconfirmed: u64 = triages.iter().map(|it| it.unconfirmed).sum();
    match &setup.bundle {
        _ if common.json => say(
            json!({ "summary": { "functions": functions, "violations": violations, "unconfirmed": unconfirmed, "seconds": seconds } }),
        ),
        Some(bundle) => say(format_args!("{functions} functions are in {}, for `cufold run`", bundle.path.display())),
        None => say(format_args!(
            "{functions} functions: {violations} violations, {unconfirmed} that did not repeat alone; {seconds} s"
        )),
    }
    Ok(violations > 0)
}

/// Each function's code, and how long nvcc took over it.
fn compile(tester: &dyn Runner, ops: &[&'static Op]) -> Result<Vec<(Vec<u8>, f64)>> {
    let one = |&op: &&'static Op| {
        let started = Instant::now();
        let cubin = tester.target().compile(&accuracy::source(op), Build::OPTIMISED)?.cubin()?;
        Ok((cubin, started.elapsed().as_secs_f64()))
    };
    ops.par_iter().with_max_len(1).map(one).collect()
}
