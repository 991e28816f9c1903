//! The state from which a campaign goes on.

use super::hunting::Hunt;
use super::{Crash, TargetTriage, crash_log};
use crate::error::{Error, Result};
use crate::expr::hunt::{Examined, Suspect};
use crate::program::WrongProgram;
use crate::report::{Claim, CrashRecord, Record, Related, StoredCrash, read_versioned, write_whole};
use crate::search::Counts;
use crate::search::Strategy;
use crate::search::pipeline::Shard;
use crate::toolchain::Build;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::Path;

const STATE_VERSION: u64 = 1;

/// What the options say of a campaign. A state that is resumed must agree with whatever is given here.
pub struct Wanted<'a> {
    pub seed: Option<u64>,
    pub strategy: Option<Strategy>,
    pub ops: &'a [String],
    pub shard: Option<Shard>,
    pub resume: Option<&'a Path>,
}

/// The file of `--resume`.
#[derive(Serialize, Deserialize)]
pub struct State {
    cufold_campaign: u64,
    pub seed: u64,
    pub strategy: Strategy,
    pub ops: Vec<String>,
    targets: Vec<String>,
    pub shard: Option<Shard>,
    pub next_batch: u64,
    counts: Counts,
    /// For each target.
    findings: Vec<Vec<Record>>,
    /// For each target, the wrong results that have not been shrunk yet.
    #[serde(default)]
    waiting: Vec<Vec<(Related, Build)>>,
    #[serde(default)]
    waiting_programs: Vec<Vec<WrongProgram>>,
    #[serde(default)]
    crashes: Vec<CrashRecord>,
}

impl State {
    /// To be held while the campaign runs. Two runs on one file would repeat each other's batches.
    pub fn claim(path: &Path) -> Result<Claim> {
        Claim::on(path)?
            .ok_or_else(|| Error::file("resume", path, "another run is using it; give each run its own file"))
    }

    pub fn open(args: &Wanted, hunt: &Hunt) -> Result<State> {
        let fresh = State {
            cufold_campaign: STATE_VERSION,
            seed: args.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            strategy: args.strategy.unwrap_or(Strategy::Mixed),
            ops: args.ops.to_vec(),
            targets: hunt.target_texts(),
            shard: args.shard,
            next_batch: 0,
            counts: Counts::default(),
            findings: Vec::new(),
            waiting: Vec::new(),
            waiting_programs: Vec::new(),
            crashes: Vec::new(),
        };
        let Some(path) = args.resume.filter(|path| path.exists()) else { return Ok(fresh) };
        let saved: State = read_versioned(path, "cufold_campaign", STATE_VERSION, "a campaign's state")?;
        let differences = [
            (args.seed.is_some() && saved.seed != fresh.seed, format!("--seed {}", saved.seed)),
            (
                args.strategy.is_some() && saved.strategy != fresh.strategy,
                format!("--strategy {}", json!(saved.strategy)),
            ),
            (!fresh.ops.is_empty() && saved.ops != fresh.ops, format!("--ops '{}'", saved.ops.join(","))),
            (
                fresh.shard.is_some() && saved.shard != fresh.shard,
                saved.shard.map_or("no --shard".into(), |it| it.to_string()),
            ),
            (saved.targets != fresh.targets, saved.targets.join(" and ")),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, was)) => {
                Err(Error::file("resume", path, format!("that campaign ran with {was}; use the same, or another file")))
            }
            None => Ok(saved),
        }
    }

    pub fn restore(&self, hunt: &mut Hunt) -> Result<()> {
        for (triage, records) in hunt.triages.iter_mut().zip(&self.findings) {
            for record in records {
                match record.program {
                    Some(_) => triage.programs.adopt(record.to_program_finding()?),
                    None => triage.expressions.adopt(record.to_finding()?),
                }
            }
        }
        for (triage, waiting) in hunt.triages.iter_mut().zip(&self.waiting) {
            let suspect =
                |(it, build): &(Related, Build)| it.read().map(|(case, wrong)| Suspect::alone(case, wrong, *build));
            let suspects = waiting.iter().map(suspect).collect::<Result<_>>()?;
            triage.digest(Examined { suspects, ..Examined::default() }, 0, false)?;
        }
        for (triage, waiting) in hunt.triages.iter_mut().zip(&self.waiting_programs) {
            triage.programs.waiting.extend_from_slice(waiting);
        }
        for record in &self.crashes {
            let crash = record.to_stored(Default::default())?.crash;
            // A stored toolkit is only a version, and crashes are told apart by the toolkit's place.
            let own = hunt
                .backends
                .iter()
                .map(|it| &it.target().toolkit)
                .find(|it| it.version == crash.target.toolkit.version);
            crash_log::add(Crash {
                target: own.map_or(crash.target.clone(), |it| crash.target.with_toolkit(it.clone())),
                ..crash
            });
        }
        hunt.counts = self.counts.clone();
        Ok(())
    }

    pub fn advance(&mut self, hunt: &Hunt, next_batch: u64) {
        let waiting = |it: &Suspect| (Related::of(&it.case, it.observed), it.build);
        let records = |it: &TargetTriage| {
            it.expressions
                .findings
                .iter()
                .map(Record::of)
                .chain(it.programs.findings.iter().map(Record::of_program))
                .collect()
        };
        self.waiting_programs = hunt.triages.iter().map(|it| it.programs.unfinished().cloned().collect()).collect();
        self.crashes = crash_log::crashes().into_iter().map(|it| StoredCrash::new(it).record()).collect();
        (self.next_batch, self.counts) = (next_batch, hunt.counts.clone());
        self.findings = hunt.triages.iter().map(records).collect();
        self.waiting = hunt.triages.iter().map(|it| it.expressions.waiting().iter().map(waiting).collect()).collect();
    }

    pub fn save(&self, path: Option<&Path>) -> Result<()> {
        path.map_or(Ok(()), |path| write_whole(path, &format!("{}\n", json!(self))))
    }
}
