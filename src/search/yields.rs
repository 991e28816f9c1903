//! What each strategy of a campaign has cost, and when it first met each cause.

use super::{Strategy, TargetTriage};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

#[derive(Clone, Default, Serialize)]
pub struct Yield {
    pub cases: u64,
    /// How long its batches took, all added up.
    #[serde(rename = "batch_seconds", serialize_with = "whole_seconds")]
    pub time: Duration,
    /// By a finding's id: the second of the run at which a case of this strategy was first put down to it.
    pub findings: BTreeMap<String, u64>,
}

fn whole_seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.as_secs())
}

#[derive(Default)]
pub struct Yields(Mutex<BTreeMap<Strategy, Yield>>);

impl Yields {
    fn change(&self, strategy: Strategy, change: impl FnOnce(&mut Yield)) {
        change(self.0.lock().expect("no holder panics").entry(strategy).or_default());
    }

    pub fn add_batch(&self, strategy: Strategy, cases: u64, time: Duration) {
        self.change(strategy, |it| (it.cases, it.time) = (it.cases + cases, it.time + time));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::hunt::tests::{Toy, examined};

    #[test]
    fn a_finding_counts_for_each_strategy_from_when_that_first_met_it() {
        let (toy, yields) = (Toy::new(|site| site.is("floor")), Yields::default());
        let mut triage = [TargetTriage::new(&toy)];
        for (second, strategy, line) in [
            (10, Strategy::Swarm, "floor(x); double x = 2.5"),
            (20, Strategy::Idioms, "-floor(x); double x = 2.5"),
            (30, Strategy::Swarm, "floor(x); double x = 2.5"),
            (40, Strategy::Patterns, "ceil(x); double x = 2.5"),
        ] {
            let mut batch = examined(&toy, &[line]);
            batch.suspects.iter_mut().for_each(|it| it.strategy = Some(strategy));
            yields.add_batch(strategy, batch.counts.judged, Duration::from_millis(600));
            triage[0].digest(batch, 1, true).unwrap();
            yields.catch_up(&triage, second);
        }
        let id = triage[0].expressions.findings[0].id();
        let expected = serde_json::json!({
            "patterns": { "cases": 1, "batch_seconds": 0, "findings": {} },
            "swarm": { "cases": 2, "batch_seconds": 1, "findings": { &id: 10 } },
            "idioms": { "cases": 1, "batch_seconds": 0, "findings": { &id: 20 } },
        });
        assert_eq!(serde_json::json!(yields.by_strategy()), expected);
    }
}
