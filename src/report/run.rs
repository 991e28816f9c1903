//! How much a sweep, a campaign or a comparison judged, kept beside its findings. The file is hidden, since programs may take
//! everything else in an output folder for a finding.

use crate::error::Result;
use crate::files::{Damaged, lock_folder, read_versioned, write_whole};
use crate::finding::campaign_state::Shard;
use crate::finding::regressions::{self, Regression};
use crate::finding::{Change, Counts};
use crate::search::hunt::Hunt;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const VERSION: u64 = 1;
const ENDING: &str = ".run.json";

#[derive(Serialize, Deserialize)]
pub struct RunRecord {
    cufold_run: u64,
    /// The command, with the options that pick its cases.
    pub command: String,
    pub targets: Vec<String>,
    pub counts: Counts,
    pub interrupted: bool,
    pub remarks: Vec<String>,
    /// For a comparison of two toolkits: what became of each cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<ChangeRecord>,
    /// For a comparison that decided too little to pass: a sentence that says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ChangeRecord {
    pub name: String,
    /// The finding's id, by which its folder is found again after a merge.
    pub id: String,
    pub arch: String,
    pub change: Change,
}

impl RunRecord {
    /// `command` is told apart from others by the options that pick its cases.
    pub fn of(hunt: &Hunt, command: &str, ops: &[String], shard: Option<Shard>, remarks: &[String]) -> RunRecord {
        let ops = (!ops.is_empty()).then(|| format!("--ops '{}'", ops.join(",")));
        let command =
            Vec::from_iter([command.into()].into_iter().chain(ops).chain(shard.map(|it| it.to_string()))).join(" ");
        RunRecord {
            cufold_run: VERSION,
            command,
            targets: hunt.target_texts(),
            counts: hunt.counts.clone(),
            interrupted: crate::interrupt::is_interrupted(),
            remarks: remarks.to_vec(),
            changes: Vec::new(),
            shortfall: None,
        }
    }

    pub fn load_all(path: &Path, damaged: &mut Damaged) -> Vec<RunRecord> {
        let entries = walkdir::WalkDir::new(path).follow_links(true).into_iter().flatten();
        let files = entries.map(walkdir::DirEntry::into_path).filter(|file| file.to_string_lossy().ends_with(ENDING));
        files.filter_map(|file| damaged.skip(read_versioned(&file, "cufold_run", VERSION, "a run's record"))).collect()
    }

    /// It replaces an earlier run of the same cases, so that none counts twice.
    pub fn save(&self, out: &Path) -> Result<()> {
        let digest = xxhash_rust::xxh3::xxh3_64(format!("{} {:?}", self.command, self.targets).as_bytes());
        let _lock = lock_folder(out)?;
        write_whole(&out.join(format!(".{digest:016x}{ENDING}")), &format!("{:#}\n", serde_json::json!(self)))
    }
}

/// Keeps the failures that a run had no time to shrink, as regression cases in a hidden file, and gives its path.
pub fn save_unshrunk(cases: &[Regression], out: &Path) -> Result<PathBuf> {
    let (_lock, text) = (lock_folder(out)?, regressions::text(cases));
    let path = out.join(format!(".{:016x}.unshrunk.jsonl", xxhash_rust::xxh3::xxh3_64(text.as_bytes())));
    write_whole(&path, &text).map(|()| path)
}
