//! `cufold replay`.

use super::Actionable;
use super::args::ReplayArgs;
use super::progress::{Progress, is_interrupted};
use super::reporter::Reporter;
use super::setup::Setup;
use crate::cuda::{Backend, Build};
use crate::error::{Error, Result};
use crate::finding::{Finding, files_below, is_finding_file};
use crate::fuzzing::Batch;
use crate::generate::inputs;
use crate::hunt::{Counts, Examined, Specimen, Triage, confirm, examine};
use crate::lang::{Case, case_file};
use crate::oracle::{Doubt, Judgement, Subject};
use rayon::prelude::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const BATCH_CASES: usize = 1000;

#[derive(Default)]
struct Stored {
    cases: Vec<Case>,
    findings: Vec<(PathBuf, Finding)>,
}

/// libFuzzer names a file after its digest, perhaps behind a word such as `crash-`.
fn is_fuzzer_file(path: &Path) -> bool {
    let digest = path.file_name().and_then(|name| name.to_str()?.rsplit('-').next()).unwrap_or_default();
    digest.len() == 40 && digest.chars().all(|c| c.is_ascii_hexdigit())
}

impl Stored {
    /// In a folder, files of no known kind are passed over, such as a finding's report.
    fn read(&mut self, given: &Path) -> Result<()> {
        let mut found = 0;
        for path in files_below(given)? {
            let bytes = std::fs::read(&path).map_err(|cause| Error::file("read", &path, cause))?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            if is_finding_file(&path) || (path == given && text.trim_start().starts_with('{')) {
                self.findings.push((path.clone(), Finding::load(&path)?));
            } else if text.starts_with(case_file::MAGIC) || path.extension().is_some_and(|it| it == "cases") {
                self.cases.extend(case_file::read(&text).map_err(|error| error.at(path.display()))?);
            } else if is_fuzzer_file(&path) {
                self.cases.extend(Batch::decode(&bytes).cases);
            } else {
                continue;
            }
            found += 1;
        }
        let kinds = "a finding.json, a fuzzer artifact, or a case file that starts with `cufold-cases 1`";
        if found == 0 {
            Err(Error::Input(format!("nothing to replay in {}: give {kinds}", given.display())))
        } else {
            Ok(())
        }
    }
}

pub fn run(args: &ReplayArgs) -> Result<Actionable> {
    let mut stored = Stored::default();
    args.paths.iter().try_for_each(|path| stored.read(path))?;
    let mut reporter = Reporter::new(&args.common, args.baseline.as_deref(), None)?;
    let setup = Setup::new(&args.common)?;

    // A finding is replayed for its own architecture and flags, unless the options say otherwise.
    let setting = |finding: &Finding| (finding.target.arch.to_string(), finding.target.flags.clone());
    let mut own_backends = BTreeMap::new();
    for (_, finding) in &stored.findings {
        if let std::collections::btree_map::Entry::Vacant(entry) = own_backends.entry(setting(finding)) {
            entry.insert(setup.backends_for(&finding.target.arch, &finding.target.flags)?);
        }
    }
    let backends = if stored.cases.is_empty() { Vec::new() } else { setup.backends()? };
    let progress = Progress::start();

    let jobs: Vec<_> = stored
        .findings
        .iter()
        .flat_map(|(path, old)| own_backends[&setting(old)].iter().map(move |it| (path, old, it.as_ref())))
        .collect();
    let again = |&(_, old, backend): &(_, &Finding, &dyn Backend)| {
        replay_finding(backend, old).inspect(|replayed| progress.advance(&replayed.counts, "findings"))
    };
    let (mut statuses, mut lines) = (Vec::new(), Vec::new());
    for ((path, _, backend), replayed) in jobs.iter().zip(jobs.par_iter().map(again).collect::<Result<Vec<_>>>()?) {
        reporter.counts.merge(&replayed.counts);
        replayed.finding.iter().try_for_each(|finding| progress.aside(|| reporter.finding(finding)))?;
        statuses.push(json!({ "path": path.to_string_lossy(), "target": backend.target().to_string(), "status": replayed.status }));
        lines.push(format!("replayed: {}: {} ({})", path.display(), replayed.status, backend.target()));
    }

    let mut triages: Vec<Triage> = backends.iter().map(|backend| Triage::new(backend.as_ref())).collect();
    for triage in &mut triages {
        let backend = triage.backend;
        let one = |cases: &[Case]| {
            let trials = cases.iter().filter(|_| !is_interrupted()).cloned().map(inputs::fill).collect();
            examine(backend, trials).inspect(|examined| progress.advance(&examined.counts, "cases"))
        };
        let mut all = Examined::default();
        stored
            .cases
            .par_chunks(BATCH_CASES)
            .map(one)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .for_each(|part| all.merge(part));
        reporter.counts.merge(&all.counts);
        triage.digest(all, usize::MAX)?;
    }
    drop(progress);
    reporter.catch_up(&triages)?;
    reporter.finish(&triages, &setup, json!({ "replayed": statuses }), &lines);
    Ok(reporter.findings > 0 || reporter.lacks_gpu())
}

struct Replayed {
    finding: Option<Finding>,
    status: &'static str,
    counts: Counts,
}

fn replay_finding(backend: &dyn Backend, old: &Finding) -> Result<Replayed> {
    let row = old.case().row();
    let subject = Subject::new(old.case(), &row, backend.target().oracle_flags());
    let mut counts = Counts { generated: 1, ..Counts::default() };
    let mut doubt = subject.widest().err();
    let mut finding = None;
    if doubt.is_none() {
        let outcomes = Specimen::observe_all(backend, &[&old.specimen], &Build::BOTH)?.concat();
        let judgements: Vec<_> = outcomes
            .iter()
            .map(|it| it.as_ref().map_or_else(|doubt| Judgement::Undecided(*doubt), |it| subject.judge(it.values[0])))
            .collect();
        counts.compiled = 1;
        counts.needed_gpu = judgements.contains(&Judgement::Undecided(Doubt::NeedsGpu)).into();
        if judgements.contains(&Judgement::Violation) {
            finding = confirm(backend, &old.specimen)?;
        }
        // It is gone only if the builds that were wrong could be seen this time.
        let was_wrong = |build: &Build| {
            old.results.iter().any(|(own, value, _)| own == build && subject.judge(*value) == Judgement::Violation)
        };
        let unseen = Build::BOTH
            .iter()
            .zip(outcomes)
            .filter(|(build, _)| was_wrong(build))
            .find_map(|(_, outcome)| outcome.err());
        doubt = unseen.filter(|_| finding.is_none());
    }
    match doubt {
        Some(doubt) => {
            [&mut counts.undecided, &mut counts.results_undecided].into_iter().for_each(|it| it.add(doubt, 1))
        }
        None => (counts.judged, counts.results_judged, counts.results_violating) = (1, 1, finding.is_some().into()),
    }
    let status = doubt.map_or(if finding.is_some() { "still wrong" } else { "no longer wrong" }, Doubt::reason);
    Ok(Replayed { finding, status, counts })
}
