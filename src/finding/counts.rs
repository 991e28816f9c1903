//! How much was really judged, so that an idle run cannot pass for a clean one.

use super::Kinds;
use crate::verdict::UndecidedReason;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Counts by reason.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undecided(pub BTreeMap<String, u64>);

impl Undecided {
    pub fn add(&mut self, doubt: UndecidedReason, count: u64) {
        match self.0.get_mut(doubt.reason()) {
            Some(total) => *total += count,
            None => self.0.extend([(doubt.reason().into(), count)]),
        }
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn merge(&mut self, other: &Undecided) {
        other.0.iter().for_each(|(reason, count)| *self.0.entry(reason.clone()).or_default() += count);
    }
}

/// A case is one variant in both builds, and each of its inputs is a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub generated: u64,
    pub compiled: u64,
    /// Cases with at least one decided result.
    pub judged: u64,
    /// The other cases.
    pub undecided: Undecided,
    /// Cases, judged or not, for which at least one build needed a GPU.
    pub needed_gpu: u64,
    pub results_judged: u64,
    pub results_undecided: Undecided,
    pub results_violating: u64,
    pub results_divergent: u64,
    /// What only one kind of case counts, by name.
    #[serde(flatten)]
    pub of_kinds: BTreeMap<String, u64>,
}

impl Counts {
    pub fn merge(&mut self, other: &Counts) {
        self.generated += other.generated;
        self.compiled += other.compiled;
        self.judged += other.judged;
        self.undecided.merge(&other.undecided);
        self.needed_gpu += other.needed_gpu;
        self.results_judged += other.results_judged;
        self.results_undecided.merge(&other.results_undecided);
        self.results_violating += other.results_violating;
        self.results_divergent += other.results_divergent;
        other.of_kinds.iter().for_each(|(name, count)| self.add(name, *count));
    }

    /// With a zero for each kind's own counters, which JSON always shows.
    pub fn new(kinds: Kinds) -> Counts {
        let of_kinds = kinds.iter().flat_map(|kind| kind.counters()).map(|name| (name.to_string(), 0)).collect();
        Counts { of_kinds, ..Counts::default() }
    }

    pub fn add(&mut self, counter: &str, count: u64) {
        *self.of_kinds.entry(counter.into()).or_default() += count;
    }

    pub fn get(&self, counter: &str) -> u64 {
        self.of_kinds.get(counter).copied().unwrap_or(0)
    }
}
