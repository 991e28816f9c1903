//! `cufold replay`.

use super::Actionable;
use super::args::ReplayArgs;
use super::gate::{self, Tally};
use super::reporter::Reporter;
use crate::commands::inputs::LoadedInputs;
use crate::error::Result;
use crate::finding::regressions::Regression;
use crate::search::given_cases::{examine, examine_recording};
use crate::search::progress::Progress;
use crate::search::replay::Replayed;
use crate::search::setup::Setup;
use rayon::prelude::*;
use serde_json::json;
use std::collections::BTreeMap;

pub fn run(args: &ReplayArgs) -> Result<Actionable> {
    let mut loaded = LoadedInputs::default();
    let mut reporter = Reporter::new(&args.common, args.baseline.as_deref(), None)?;
    args.paths.iter().try_for_each(|path| loaded.read(path, "replay", &mut reporter.damaged))?;
    if loaded.is_empty() {
        reporter.damaged.check()?;
    }
    let LoadedInputs { cases, stored, recordings } = loaded;
    // A recording needs no toolkit.
    let setup = (cases.len() + stored.len() > 0).then(|| Setup::new(&args.common, &reporter.engine)).transpose()?;

    // What is known is replayed for its own architecture and flags, unless the options say otherwise.
    let setting = |it: &Regression| (it.arch.to_string(), it.flags.clone());
    let settings: BTreeMap<_, _> = stored.iter().map(|(_, old)| (setting(old), (&old.arch, &old.flags[..]))).collect();
    let lists = setup.iter().map(|it| it.testers_for_each(&settings.values().copied().collect::<Vec<_>>()));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    let own_testers: BTreeMap<_, _> = settings.into_keys().zip(lists.into_iter().flatten()).collect();
    let testers = setup.as_ref().filter(|_| !cases.is_empty()).map_or(Ok(Vec::new()), Setup::testers)?;
    let progress = Progress::start();
    let replayed = stored.par_iter().map(|(path, old)| {
        Ok((path, own_testers[&setting(old)].iter().map(|it| Replayed::new(it, old)).collect::<Result<Vec<_>>>()?))
    });
    let note = |done: &Result<(_, Vec<Replayed>)>| {
        done.iter().flat_map(|(_, all)| all).for_each(|it| progress.advance(&it.cell.counts(), "known cases"))
    };
    let (mut statuses, mut lines, mut is_recorded_as_wrong) = (Vec::new(), Vec::new(), false);
    let mut recorded = 0;
    for (path, all) in replayed.inspect(note).collect::<Result<Vec<_>>>()? {
        for replayed in all {
            is_recorded_as_wrong |= replayed.is_recorded_as_wrong();
            recorded += u64::from(replayed.cell.is_stored);
            reporter.counts.merge(&replayed.cell.counts());
            replayed.found.iter().try_for_each(|it| progress.aside(|| reporter.finding(it)))?;
            let (name, target, (status, state)) = (&replayed.name, replayed.target.to_string(), replayed.words());
            lines.push(format!("replayed: {name}: {state} ({target})"));
            statuses.push(json!({ "path": path.to_string_lossy(), "name": name, "target": target, "status": status, "state": state }));
        }
    }

    let mut triages = Vec::new();
    for tester in &testers {
        triages.push(reporter.triage(tester, examine(tester, &cases, &progress)?)?);
    }
    for recording in recordings {
        let (tester, examined) = examine_recording(&reporter.engine, recording, &progress)?;
        triages.push(reporter.triage(&tester, examined)?);
    }
    triages.extend(setup.as_ref().map(Setup::follow_remaining_suspects).transpose()?.into_iter().flatten());
    drop(progress);
    reporter.catch_up(&triages)?;
    reporter.finish(&triages, setup.as_ref(), json!({ "replayed": statuses }), &lines)?;
    let mut tally = Tally { decided: reporter.counts.judged, undecided: reporter.counts.undecided.clone() };
    tally.count_as_decided(recorded);
    gate::outcome(reporter.has_anything()? || is_recorded_as_wrong, tally.shortfall(&args.common))
}
