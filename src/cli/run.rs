//! `cufold run`.

use super::args::RunArgs;
use super::measured::Measured;
use super::reporter::Reporter;
use super::{Actionable, Common};
use crate::error::{Error, Result};
use crate::expr::emit::KernelFile;
use crate::expr::lang::Trial;
use crate::interrupt::is_interrupted;
use crate::kinds::KINDS;
use crate::ops;
use crate::output::remark;
use crate::run::archive::{BUNDLE, Job, RECORDING, RecordedRun, Recording, Setting, StoredFile};
use crate::run::gpu::Gpu;
use crate::run::{Source, Unit, Words};
use crate::search::given_cases::{examine_recording, reprinted, with_unit};
use crate::search::progress::Progress;
use crate::toolchain::{Build, Target};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn jobs(path: &Path) -> Result<impl Iterator<Item = Result<Job>> + Send + use<>> {
    let mut reader = BUNDLE.open(path)?;
    let mut next = move || reader.next_frame().map_err(|cause| reader.damaged(format_args!("it is damaged: {cause}")));
    Ok(std::iter::from_fn(move || next().transpose()))
}

pub fn run(args: &RunArgs) -> Result<Actionable> {
    // A damaged bundle is refused before any of the GPU's time goes into it.
    args.bundles.iter().try_for_each(|path| jobs(path)?.try_for_each(|job| job.map(drop)))?;
    let common = Common { out: args.out.clone(), json: args.json, ..Common::default() };
    let mut reporter = Reporter::new(&common, args.baseline.as_deref(), None)?;
    let gpu = &*Gpu::find().map_err(|why| Error::Toolchain(format!("running a bundle needs a GPU, but {why}")))?;
    let tape = args.record.as_deref().map(|path| RECORDING.create(path)).transpose()?;

    let (progress, recordings, skipped) = (Progress::start(), Mutex::new(Vec::new()), Mutex::new(BTreeSet::new()));
    let keep = |take: RecordedRun| {
        tape.iter().try_for_each(|tape| tape.append(&take))?;
        Recording::add(&mut recordings.lock().expect("no holder panics"), take, &|it| reprinted(KINDS, it))
    };
    let can_run = |setting: &Setting| {
        let target = setting.target()?;
        let fits = target.arch.runs_on(gpu.card.capability);
        skipped.lock().expect("no holder panics").extend((!fits).then(|| target.arch.to_string()));
        Ok::<_, Error>((fits && !is_interrupted()).then_some(target))
    };
    let files_failed = AtomicUsize::new(0);
    let run_cases = |job| match job? {
        Job::Cases { file, cubin } if can_run(&file.setting)?.is_some() => {
            let take = run_file(gpu, file, cubin)?;
            files_failed.fetch_add(usize::from(take.is_none()), Relaxed);
            take.map_or(Ok(()), keep)
        }
        _ => Ok(()),
    };
    for path in &args.bundles {
        jobs(path)?.par_bridge().try_for_each(run_cases)?;
        // One after another, so that each has the GPU to itself and its time means something.
        for job in jobs(path)? {
            let Job::Accuracy { setting, function, cubin } = job? else { continue };
            if let Some(target) = can_run(&setting)? {
                let measured = measure(gpu, &target, &function, &cubin)?;
                progress.aside(|| measured.report(args.out.as_deref(), args.json))?;
                violations(gpu, setting, &measured).map_or(Ok(()), keep)?;
            }
        }
    }

    let mut recordings = recordings.into_inner().expect("no holder panics");
    recordings.sort_by_key(|it: &Recording| it.target.to_string());
    let mut triages = Vec::new();
    for recording in recordings {
        let (tester, examined) = examine_recording(&reporter.engine, recording, &progress)?;
        triages.push(reporter.triage(&tester, examined)?);
    }
    drop(progress);
    reporter.catch_up(&triages)?;
    let skipped = skipped.into_inner().expect("no holder panics");
    let line = |arch| format!("skipped:  the code for {arch}, which {} cannot run", gpu.card.name);
    let lines: Vec<String> = skipped.iter().map(line).collect();
    reporter.finish(&triages, None, serde_json::json!({ "skipped": skipped }), &lines)?;
    match (reporter.has_anything()?, files_failed.into_inner()) {
        (false, failed @ 1..) => {
            Err(Error::Toolchain(format!("{failed} files gave no results, so not all was judged")))
        }
        (actionable, _) => Ok(actionable),
    }
}

/// `None` if the GPU fails on it. Without a toolkit, the case at fault cannot be sought.
fn run_file(gpu: &Gpu, file: StoredFile, cubin: Vec<u8>) -> Result<Option<RecordedRun>> {
    let target = file.setting.target()?;
    match with_unit(KINDS, &file.kernels, |unit| gpu.run_unit(&target, cubin.clone(), unit)) {
        Ok(outcomes) => Ok(Some(RecordedRun::new(file, &gpu.card, &outcomes))),
        Err(Error::Fault(_, cause, _)) => {
            remark(format_args!("warning: one file of the bundle gave no results: {cause}"));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn measure(gpu: &Gpu, target: &Target, function: &str, cubin: &[u8]) -> Result<Measured> {
    let unknown = || Error::Input(format!("the bundle has {function:?}, which needs a newer cufold"));
    Measured::new(gpu, target, ops::all().iter().find(|op| op.signature() == function).ok_or_else(unknown)?, cubin, 0.0)
}

/// As results of the plain call, so that they become findings as any others do.
fn violations(gpu: &Gpu, setting: Setting, measured: &Measured) -> Option<RecordedRun> {
    let wrong = Some(measured.wrong_cases()).filter(|it| !it.is_empty())?;
    let trials: Vec<Trial> = wrong.iter().map(|(case, _)| Trial::single(case.clone())).collect();
    let outcomes: Vec<_> =
        wrong.iter().map(|(_, value)| Ok(Words::new(value.words().collect(), Source::Gpu))).collect();
    let file = StoredFile { setting, build: Build::OPTIMISED, kernels: KernelFile::of(&[&trials]).stored() };
    Some(RecordedRun::new(file, &gpu.card, &outcomes).seen_in_other_code())
}
