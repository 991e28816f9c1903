//! Holds the interpreter of machine code to a GPU, or to what one returned.

use crate::error::{Error, Result};
use crate::expr::generate::sweep::Variants;
use crate::expr::hunt::sweep::Sweep;
use crate::finding::campaign_state::Shard;
use crate::finding::{Batches, CampaignSettings, Steering, kind_of};
use crate::interrupt::is_interrupted;
use crate::kinds::KINDS;
use crate::ops;
use crate::run::archive::{RECORDING, RecordedRun, Setting, StoredCase, StoredFile};
use crate::run::{Runner, Sample, Unit};
use crate::search::Tester;
use crate::search::campaign::Campaign;
use crate::search::given_cases::with_unit;
use crate::search::progress::Progress;
use crate::search::setup::{Setup, available};
use crate::toolchain::{Build, Target};
use indexmap::IndexMap;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// How many of the recorded cases execute each form, where so many were met.
const CASES_OF_FORM: usize = 2;
const KERNELS_IN_FILE: usize = 100;

/// A sweep, unless a strategy is named, and then a campaign for so long. The setup's runners do the comparing, and no
/// failure is followed up.
pub fn run_cases(
    setup: &Setup,
    wanted: &[String],
    shard: Option<Shard>,
    strategy: Option<&str>,
    seed: u64,
    time: Duration,
) -> Result<()> {
    let (testers, progress) = (setup.testers()?, Progress::start());
    let examine = |batches: &dyn Batches, batch: u64, testers: &[&Tester]| {
        let runners = Vec::from_iter(testers.iter().map(|&it| it as &dyn Runner));
        match batches.examine(batch, &runners) {
            Some(Ok(examined)) => examined.iter().for_each(|it| progress.advance(&it.counts, "cases")),
            None | Some(Err(Error::Interrupted)) => {}
            Some(Err(error)) => return Err(error),
        }
        Ok(())
    };
    let sweep = Sweep::new(&available(ops::select_for_sweep(wanted)?, &testers)?, Variants::All);
    let variations = setup.variations(testers[0].target())?;
    let settings = CampaignSettings {
        strategy: strategy.unwrap_or(CampaignSettings::MIXED),
        seed,
        ops: &available(ops::select(wanted)?, &testers)?,
        is_narrowed: !wanted.is_empty(),
        runs_code: true,
        variations: variations.len(),
        shards: 1,
        steering: Steering::default(),
    };
    let (campaign, all) = (Campaign::new(KINDS, &settings), Vec::from_iter(testers.iter().chain(&variations)));
    let swept = (0..sweep.len()).filter(|&it| strategy.is_none() && shard.is_none_or(|shard| shard.has(it)));
    let swept = swept.map(|batch| (&sweep as &dyn Batches, batch, &all[..testers.len()]));
    let started = LazyLock::new(Instant::now);
    let generated =
        (0..).take_while(|_| started.elapsed() < time).map(|batch| (&campaign as &dyn Batches, batch, &all[..]));
    let batches = swept.chain(generated).take_while(|_| !is_interrupted());
    batches.par_bridge().try_for_each(|(batches, batch, testers)| examine(batches, batch, testers))
}

/// Interprets the files of a recording, and holds that to its results.
pub fn replay(setup: &Setup, path: &Path) -> Result<()> {
    let replay = |run: RecordedRun| {
        let stored = run.file.setting.target()?;
        let named = || setup.toolkit_at(Path::new(&stored.toolkit.version));
        let toolkit = setup.toolkits.iter().find(|it| it.nvcc.is_some() && it.version == stored.toolkit.version);
        let interpreter = setup
            .interpreter(&stored.with_toolkit(toolkit.cloned().map_or_else(named, Ok)?))
            .map_err(Error::Toolchain)?;
        let StoredFile { build, ref kernels, .. } = run.file;
        with_unit(KINDS, kernels, |unit| {
            let compiled = interpreter.target().compile(&unit.source(build), build)?;
            interpreter.compare(&compiled, unit, build, &run.obtained()).map(drop)
        })
    };
    RecordedRun::all_in(path)?.into_par_iter().filter(RecordedRun::is_literal).try_for_each(replay)
}

/// Cases that share a file, each in a kernel of its own.
struct File {
    target: Target,
    build: Build,
    kernels: Vec<Vec<StoredCase>>,
}

fn files(cases: impl IntoIterator<Item = (Target, Build, StoredCase)>) -> Result<Vec<File>> {
    let mut alike = IndexMap::<_, File>::new();
    for (target, build, case) in cases {
        let key = (target.key(), build, kind_of(KINDS, &case.case)?.name());
        alike.entry(key).or_insert_with(|| File { target, build, kernels: Vec::new() }).kernels.push(vec![case]);
    }
    let parts = |it: &File| {
        Vec::from_iter(it.kernels.chunks(KERNELS_IN_FILE).map(|own| File {
            kernels: own.to_vec(),
            target: it.target.clone(),
            ..*it
        }))
    };
    Ok(alike.values().flat_map(parts).collect())
}

/// Records few enough of the samples for a test, and still some for every form.
pub fn record(setup: &Setup, samples: Vec<Sample>, path: &Path) -> Result<()> {
    let writer = RECORDING.create(path)?;
    // What the GPU returns, and the forms of each kernel on which the interpreter agrees.
    let run = |File { target, build, kernels }: &File| {
        let (gpu, interpreter) =
            setup.gpu_for(target).and_then(|it| Ok((it, setup.interpreter(target)?))).map_err(Error::Toolchain)?;
        with_unit(KINDS, kernels, |unit: &dyn Unit| {
            let compiled = target.compile(&unit.source(*build), *build)?;
            let returned = gpu.run_unit(target, compiled.cubin()?, unit)?;
            let file = StoredFile { setting: Setting::of(target), build: *build, kernels: unit.stored() };
            Ok((interpreter.compare(&compiled, unit, *build, &returned)?, RecordedRun::new(file, &gpu.card, &returned)))
        })
    };
    let apart = |Sample { target, build, cases }| cases.into_iter().map(move |it| (target.clone(), build, it));
    let tried = files(samples.into_iter().flat_map(apart))?;
    // A case that is taken out of its kernel may meet a bug that gives no result.
    let forms = tried.par_iter().map(|it| match run(it) {
        Err(Error::Rejected { .. } | Error::Fault(..)) => Ok(Vec::new()),
        other => other.map(|it| it.0),
    });
    let forms = forms.collect::<Result<Vec<_>>>()?;
    let mut candidates: Vec<_> = tried
        .iter()
        .zip(forms)
        .flat_map(|(file, forms)| file.kernels.iter().zip(forms).map(move |it| (file, &it.0[0], it.1)))
        .collect();
    candidates.sort_by_key(|(_, case, forms)| std::cmp::Reverse((case.rows, forms.len())));
    let mut counts = BTreeMap::<String, usize>::new();
    candidates.retain(|(.., forms)| {
        let is_needed = forms.iter().any(|it| counts.get(it).is_none_or(|&count| count < CASES_OF_FORM));
        forms.iter().filter(|_| is_needed).for_each(|it| *counts.entry(it.clone()).or_default() += 1);
        is_needed
    });
    let chosen = files(candidates.into_iter().map(|(file, case, _)| (file.target.clone(), file.build, case.clone())))?;
    chosen.par_iter().try_for_each(|file| writer.append(&run(file)?.1))
}
