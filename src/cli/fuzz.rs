//! `cufold fuzz`.

use super::Actionable;
use super::args::FuzzArgs;
use super::progress::{Progress, is_interrupted};
use super::reporter::Reporter;
use super::setup::{Setup, available};
use crate::cuda::Backend;
use crate::error::{Error, Result};
use crate::finding::{Record, write_whole};
use crate::generate::patterns::Coverage;
use crate::hunt::campaign::{Campaign, Strategy};
use crate::hunt::{Counts, Examined, Triage};
use crate::ops;
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(600);
/// Shrinking must not fall behind the search.
const WAVES_PER_ROUND: usize = 2;
const LAST_WAVES: usize = 8;
const STATE_VERSION: u64 = 1;

/// The file of `--resume`.
#[derive(Serialize, Deserialize)]
struct State {
    cufold_campaign: u64,
    seed: u64,
    strategy: Strategy,
    ops: Vec<String>,
    targets: Vec<String>,
    next_batch: u64,
    counts: Counts,
    /// For each target.
    findings: Vec<Vec<Record>>,
}

impl State {
    fn open(args: &FuzzArgs, backends: &[&dyn Backend]) -> Result<State> {
        let fresh = State {
            cufold_campaign: STATE_VERSION,
            seed: args.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            strategy: args.strategy.unwrap_or(Strategy::Mixed),
            ops: args.hunt.selection.ops.clone(),
            targets: backends
                .iter()
                .map(|it| format!("{}{}", it.target(), if it.runs_code() { "" } else { " without a GPU" }))
                .collect(),
            next_batch: 0,
            counts: Counts::default(),
            findings: Vec::new(),
        };
        let Some(path) = args.resume.as_deref().filter(|path| path.exists()) else { return Ok(fresh) };
        let saved = State::read(path)?;
        let differences = [
            (args.seed.is_some() && saved.seed != fresh.seed, format!("--seed {}", saved.seed)),
            (
                args.strategy.is_some() && saved.strategy != fresh.strategy,
                format!("--strategy {}", json!(saved.strategy)),
            ),
            (!fresh.ops.is_empty() && saved.ops != fresh.ops, format!("--ops '{}'", saved.ops.join(","))),
            (saved.targets != fresh.targets, saved.targets.join(" and ")),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, was)) => {
                Err(Error::file("resume", path, format!("that campaign ran with {was}; use the same, or another file")))
            }
            None => Ok(saved),
        }
    }

    fn read(path: &Path) -> Result<State> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::file("read", path, cause))?;
        let malformed =
            |cause: serde_json::Error| Error::file("resume", path, format!("it is not a campaign's state: {cause}"));
        let json: serde_json::Value = serde_json::from_str(&text).map_err(malformed)?;
        match json["cufold_campaign"].as_u64() {
            Some(newer) if newer > STATE_VERSION => {
                Err(Error::file("resume", path, format!("format {newer} needs a newer cufold")))
            }
            _ => serde_json::from_value(json).map_err(malformed),
        }
    }

    fn save(&self, path: Option<&Path>) -> Result<()> {
        path.map_or(Ok(()), |path| write_whole(path, &format!("{}\n", json!(self))))
    }
}

pub fn run(args: &FuzzArgs) -> Result<Actionable> {
    let common = &args.hunt.common;
    ops::select(&args.hunt.selection.ops)?;
    let mut reporter = Reporter::new(common, args.hunt.baseline.as_deref(), Some("findings"))?;
    let setup = Setup::new(common)?;
    let owned = setup.backends()?;
    let backends: Vec<&dyn Backend> = owned.iter().map(Box::as_ref).collect();
    let mut state = State::open(args, &backends)?;
    state.save(args.resume.as_deref())?;

    let mut triages: Vec<Triage> = backends.iter().map(|&backend| Triage::new(backend)).collect();
    for (triage, records) in triages.iter_mut().zip(&state.findings) {
        records.iter().try_for_each(|record| record.to_finding().map(|finding| triage.adopt(finding)))?;
    }
    let ops = available(ops::select(&state.ops)?, &owned)?;
    let campaign = Campaign::new(&ops, state.seed, state.strategy, backends.iter().any(|it| it.runs_code()));
    let first = state.next_batch;
    eprintln!("seed {}, from batch {first}", state.seed);

    let (progress, done) = (Progress::start(), AtomicU64::new(first * backends.len() as u64));
    let time = args.time.or(args.batches.is_none().then_some(DEFAULT_TIME));
    let wanted = |batch: u64| {
        !is_interrupted()
            && time.is_none_or(|time| progress.started.elapsed() < time)
            && args.batches.is_none_or(|most| batch - first < most)
    };
    let on_batch = |examined: &Examined| {
        let batches = (done.fetch_add(1, Relaxed) + 1) / backends.len() as u64;
        progress.advance(&examined.counts, &format!("batch {batches}{}", shapes_share(&campaign.coverage(batches))));
    };
    let mut take_round = |round: Vec<Examined>, next_batch, is_last| {
        let digested = triages.iter_mut().zip(round).try_for_each(|(triage, examined)| {
            state.counts.merge(&examined.counts);
            triage.digest(examined, if is_last { LAST_WAVES } else { WAVES_PER_ROUND })
        });
        progress.aside(|| reporter.catch_up(&triages)).and(digested)?;
        progress.causes.store(reporter.findings, Relaxed);
        let records = |triage: &Triage| triage.entries.iter().map(|entry| Record::of(&entry.finding)).collect();
        (state.next_batch, state.findings) = (next_batch, triages.iter().map(records).collect());
        state.save(args.resume.as_deref())
    };
    campaign.run(&backends, first, &wanted, &on_batch, &mut take_round)?;
    drop(progress);

    let coverage = campaign.coverage(state.next_batch);
    let mut lines = vec![format!("campaign: seed {}, {} batches", state.seed, state.next_batch)];
    lines.extend(coverage.iter().map(coverage_line));
    reporter.counts = state.counts;
    reporter.finish(
        &triages,
        &setup,
        json!({ "seed": state.seed, "batches": state.next_batch, "patterns": coverage }),
        &lines,
    );
    Ok(reporter.new_findings > 0 || reporter.lacks_gpu())
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole as f64
}

fn shapes_share(coverage: &[Coverage]) -> String {
    let (tried, all) =
        coverage.iter().fold((0, 0), |(tried, all), class| (tried + class.shapes_tried, all + class.shapes));
    if all == 0 { String::new() } else { format!(", {:.0}% of shapes", percent(tried, all)) }
}

fn coverage_line(class: &Coverage) -> String {
    let (shapes, cases) = (percent(class.shapes_tried, class.shapes), percent(class.cases_tried, class.cases));
    format!(
        "patterns: {}: {shapes:.0}% of {} shapes, {cases:.2}% of {} cases",
        class.class,
        HumanCount(class.shapes),
        HumanCount(class.cases)
    )
}
