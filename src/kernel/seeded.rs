//! Generated kernels as text that also says how they came about, for the fuzz target's inputs and for suspects that wait.
//!
//! The text means the same to every release. A release that still gets that kernel from the seed can shrink it too.

use super::generate::{Family, generate};
use super::shrink::Change;
use super::{KernelCase, host};
use crate::error::Result;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// It starts the last line.
const START: &str = "// cufold-generated: ";

/// What a draft can be made from again.
#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub family: Family,
    pub seed: u64,
    pub arch: u32,
    pub changes: Vec<Change>,
}

impl KernelCase {
    /// So many of one family, with their right outputs.
    pub fn draw(rng: &mut fastrand::Rng, arch: u32, count: usize) -> Result<Vec<KernelCase>> {
        let family = Family::ALL[rng.usize(..Family::ALL.len())];
        let mut cases = Vec::from_iter((0..count).map(|_| generate(family, rng.u64(..), arch).into_case()));
        host::complete(&mut cases)?;
        Ok(cases.into_iter().filter(|it| !it.cells.is_empty()).collect())
    }

    /// Its text, and a last line with its history if it has a draft.
    pub fn with_history(&self) -> String {
        let history = self.draft.as_ref().map(|it| serde_json::json!(it.history));
        format!("{self}{START}{}\n", history.unwrap_or_default())
    }

    /// Reads a kernel with or without that line.
    pub fn parse_with_history(text: &str) -> Result<KernelCase> {
        let (text, history) = text.rsplit_once(START).unwrap_or((text, ""));
        let stored = KernelCase::parse(text)?;
        let again = serde_json::from_str(history).ok().map(|History { family, seed, arch, changes }| {
            let first = generate(family, seed, arch);
            first.with(&changes).unwrap_or(first)
        });
        let is_same = |it: &KernelCase| (&it.source, &it.launch) == (&stored.source, &stored.launch);
        let draft: Option<Arc<_>> = again.map(|it| it.into_case()).filter(is_same).and_then(|it| it.draft);
        Ok(KernelCase { draft, ..stored })
    }

    /// Each must end with its history. One that is damaged or cut off is skipped.
    pub fn read_all(text: &str) -> Vec<KernelCase> {
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let texts = lines.split_inclusive(|line| line.starts_with(START)).map(<[&str]>::concat);
        let whole = texts.filter(|it| it.contains(START)).filter_map(|it| KernelCase::parse_with_history(&it).ok());
        whole.filter(|it| !it.cells.is_empty()).collect()
    }
}
