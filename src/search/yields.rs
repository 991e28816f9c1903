//! What each strategy of a campaign has cost, and when it first met each cause.

use super::{Strategy, TargetTriage};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

#[derive(Clone, Default, Serialize)]
pub struct Yield {
    pub cases: u64,
    /// How long its batches took, all added up.
    pub batch_seconds: u64,
    #[serde(skip)]
    time: Duration,
    /// By a finding's id: the second of the run at which a case of this strategy was first put down to it.
    pub findings: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Yields(Mutex<BTreeMap<Strategy, Yield>>);

impl Yields {
    fn change(&self, strategy: Strategy, change: impl FnOnce(&mut Yield)) {
        change(self.0.lock().expect("no holder panics").entry(strategy).or_default());
    }

    pub fn add_batch(&self, strategy: Strategy, cases: u64, time: Duration) {
        self.change(strategy, |it| {
            (it.cases, it.time) = (it.cases + cases, it.time + time);
            it.batch_seconds = it.time.as_secs();
        });
    }

    pub fn catch_up(&self, triages: &[TargetTriage], second: u64) {
        for (strategy, id) in triages.iter().flat_map(TargetTriage::sightings) {
            self.change(strategy, |it| _ = it.findings.entry(id).or_insert(second));
        }
    }

    pub fn by_strategy(&self) -> BTreeMap<Strategy, Yield> {
        self.0.lock().expect("no holder panics").clone()
    }
}
