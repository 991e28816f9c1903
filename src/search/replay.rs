//! Tries stored findings and regression cases again.

use super::Tester;
use crate::error::Result;
use crate::finding::matrix::{Cell, Presence};
use crate::finding::regressions::Regression;
use crate::finding::{Finding, Suspect};
use crate::run::Runner;
use crate::toolchain::Target;

/// What became of one stored case on one target.
pub struct Replayed {
    pub name: String,
    pub target: Target,
    pub cell: Cell,
    /// As it shows now.
    pub found: Option<Finding>,
    is_as_before: bool,
    was_bug: bool,
}

impl Replayed {
    pub fn new(tester: &Tester, old: &Regression) -> Result<Replayed> {
        let cell = tester.recheck(old)?;
        let confirm = |(build, failure)| {
            tester.confirm_with(&Suspect::new(old.instance.clone(), build, failure), true).transpose()
        };
        let mut found = cell.wrong.clone().and_then(confirm).transpose()?;
        found.iter_mut().for_each(|it| tester.engine.baseline.identify(it));
        let is_as_before = found.as_ref().is_some_and(|new| {
            let failing = new.failing_builds();
            let is_same = |(build, old): &&(_, crate::finding::Failure)| {
                failing.iter().any(|(own, new)| own == build && new.value() == old.value())
            };
            let was_seen = |(build, _): &&(_, _)| new.results.iter().any(|it| it.build == *build);
            old.failures.iter().any(|it| is_same(&it)) && old.failures.iter().filter(was_seen).all(|it| is_same(&it))
        });
        let (name, target, was_bug) = (old.name.clone(), tester.target().clone(), !old.failures.is_empty());
        Ok(Replayed { name, target, cell, found, is_as_before, was_bug })
    }

    pub fn is_recorded_as_wrong(&self) -> bool {
        self.cell.is_stored && self.cell.status == Presence::Present
    }

    /// Whether it is wrong, and how that compares with what was stored.
    pub fn words(&self) -> (&str, &str) {
        match (&self.found, &self.cell.reason) {
            _ if self.is_recorded_as_wrong() => {
                ("recorded as wrong", "recorded as wrong; with no GPU, it was not run now")
            }
            _ if self.cell.is_stored => ("recorded as right", "recorded as right; with no GPU, it was not run now"),
            (Some(_), _) => ("still wrong", if self.is_as_before { "still there" } else { "changed" }),
            (None, Some(reason)) => (reason, reason),
            (None, None) => ("no longer wrong", if self.was_bug { "fixed" } else { "still legal" }),
        }
    }
}
