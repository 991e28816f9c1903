//! The values of one leaf for which a case fails, while the other leaves keep theirs.

use crate::number::Value;
use serde::{Deserialize, Serialize};

/// The first and the last of a run of values that were all wrong, with no right one tried between them.
type Range = (Value, Value);

/// A leaf that fails on one in this many of its values hardly matters to the bug.
const DENSE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct FailingRange {
    pub leaf: usize,
    pub tried: usize,
    pub wrong: usize,
    /// The one around the case's own value.
    pub range: Range,
    /// The nearest values below and above that range that were seen to be right.
    pub right: Vec<Value>,
    pub other_ranges: Vec<Range>,
}

fn holds((first, last): Range, value: Value) -> bool {
    first.ty == value.ty && (first.rank()..=last.rank()).contains(&value.rank())
}

impl FailingRange {
    /// Each end of the range with the right value beyond it, if others lie between that were not tried.
    pub fn gaps(&self) -> impl Iterator<Item = (Value, Value)> {
        let with_end =
            |&right: &Value| (if right.rank() < self.range.0.rank() { self.range.0 } else { self.range.1 }, right);
        self.right.iter().map(with_end).filter(|(wrong, right)| wrong.rank().abs_diff(right.rank()) > 1)
    }

    pub fn is_sharp(&self) -> bool {
        !self.right.is_empty() && self.gaps().next().is_none()
    }

    pub fn takes_in(&self, value: Value) -> bool {
        holds(self.range, value)
    }

    pub fn is_dense(&self) -> bool {
        self.wrong > 1 && self.wrong * DENSE >= self.tried
    }

    /// Whether a value lies in the case's own range, with either sign.
    pub fn adjoins(&self, value: Value) -> bool {
        holds(self.range, value) || (value.ty.is_float() && holds(self.range, value.negated()))
    }

    pub fn has_failed_on(&self, value: Value) -> bool {
        self.other_ranges.iter().chain([&self.range]).any(|&range| holds(range, value))
    }
}

/// As it is stored.
#[derive(Serialize, Deserialize)]
pub struct FailingRangeRecord {
    /// Which of the expression's literals and variables, counted from 0 in order of appearance.
    pub leaf: usize,
    /// That leaf as the expression spells it. A stored file may lack it.
    pub text: Option<String>,
    pub tried: usize,
    pub wrong: usize,
    pub range: [String; 2],
    /// The nearest values outside the range that were seen to be right.
    pub right: Vec<String>,
    pub other_ranges: Vec<[String; 2]>,
}
