//! The file of `--resume`, from which a campaign goes on.

use super::record::{ExampleRecord, read_alone};
use super::{Counts, Failure, Finding, Kinds, Suspect};
use crate::error::Result;
use crate::files::{read_versioned, write_whole};
use crate::number::{Ty, Value};
use crate::toolchain::Build;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::path::Path;

const VERSION: u64 = 1;

/// One of several runs that share the batches out in turn. It counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub fn has(self, batch: u64) -> bool {
        batch % self.count == self.index
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "--shard {}/{}", self.index + 1, self.count)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct CampaignState {
    cufold_campaign: u64,
    pub seed: u64,
    pub strategy: String,
    pub ops: Vec<String>,
    pub targets: Vec<String>,
    pub shard: Option<Shard>,
    pub next_batch: u64,
    pub counts: Counts,
    /// The records of each target's findings, apart from failures to compile.
    findings: Vec<Vec<Json>>,
    /// For each target, the failures that have not been shrunk yet.
    #[serde(default)]
    waiting: Vec<Vec<(ExampleRecord, Build)>>,
    /// More of those, without their wrong values. It is only read.
    #[serde(default, rename = "waiting_programs", skip_serializing_if = "Vec::is_empty")]
    waiting_without_value: Vec<Vec<(String, Build)>>,
    #[serde(default)]
    crashes: Vec<Json>,
}

impl CampaignState {
    pub fn new(
        seed: u64,
        strategy: String,
        ops: Vec<String>,
        targets: Vec<String>,
        shard: Option<Shard>,
    ) -> CampaignState {
        CampaignState { cufold_campaign: VERSION, seed, strategy, ops, targets, shard, ..CampaignState::default() }
    }

    pub fn read(path: &Path) -> Result<CampaignState> {
        read_versioned(path, "cufold_campaign", VERSION, "a campaign's state")
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_whole(path, &format!("{}\n", json!(self)))
    }

    /// Each finding with the index of its target. A failure to compile has none.
    pub fn findings(&self, kinds: Kinds) -> Result<Vec<(Option<usize>, Finding)>> {
        let by_target =
            self.findings.iter().enumerate().flat_map(|(index, all)| all.iter().map(move |it| (Some(index), it)));
        let read = |(index, record): (Option<usize>, &Json)| {
            Ok((index, Finding::from_text(kinds, &record.to_string(), index.is_none())?))
        };
        by_target.chain(self.crashes.iter().map(|it| (None, it))).map(read).collect()
    }

    /// The failures that wait with the target of this index.
    pub fn waiting(&self, kinds: Kinds, target: usize) -> Result<Vec<Suspect>> {
        let suspect = |(record, build): &(ExampleRecord, Build)| {
            record.read(kinds).map(|it| Suspect::new(it.instance, *build, it.failure))
        };
        // The wrong value is filled in when it is seen again.
        let without_value = |(text, build): &(String, Build)| {
            Ok(Suspect::new(read_alone(kinds, text)?, *build, Failure::wrong(Value::zero(Ty::Bool))))
        };
        let older = self.waiting_without_value.get(target).into_iter().flatten().map(without_value);
        self.waiting.get(target).into_iter().flatten().map(suspect).chain(older).collect()
    }

    /// Takes each target's findings and waiting failures.
    pub fn set<'a>(&mut self, targets: impl Iterator<Item = (&'a [Finding], Vec<&'a Suspect>)>) {
        (self.findings, self.waiting, self.waiting_without_value, self.crashes) = Default::default();
        for (findings, waiting) in targets {
            let records = |are_crashes| {
                findings.iter().filter(move |it| it.failure.is_to_compile() == are_crashes).map(Finding::record)
            };
            self.findings.push(records(false).collect());
            self.crashes.extend(records(true));
            self.waiting.push(
                waiting.iter().map(|it| (ExampleRecord::of(it.instance.as_ref(), &it.failure), it.build)).collect(),
            );
        }
    }
}
