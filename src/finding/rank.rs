//! Orders findings by who gets hurt.

use super::matrix::{Cell, Presence};
use super::{Finding, Symptom};
use crate::number::Value;
use crate::verdict::UndecidedReason;
use std::cmp::Reverse;

/// A failure on so large a part of the inputs that were tried is met by chance.
const LARGE_SHARE: f64 = 0.2;
/// The magnitudes that everyday code computes with.
const ORDINARY: std::ops::RangeInclusive<f64> = 1e-4..=1e6;

/// The least is the worst. After the kind of harm, it goes by how likely one is to meet the bug.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub(super) harm: u8,
    points: Reverse<u8>,
    /// In thousandths.
    share: Reverse<u32>,
    name: String,
}

fn is_ordinary(value: Value) -> bool {
    value.lanes().iter().all(|lane| lane.bits == 0 || ORDINARY.contains(&lane.to_f64().abs()))
}

impl Finding {
    /// On its own architecture, in the newest release that did not need a GPU to tell.
    fn is_still_there(&self) -> bool {
        let is_told = |cell: &&Cell| cell.reason.as_deref() != Some(UndecidedReason::NeedsGpu.reason());
        self.own_cells().rfind(is_told).is_none_or(|it| it.status == Presence::Present)
    }

    pub fn rank(&self) -> Rank {
        let facts = self.instance.facts();
        let is_variable = |leaf: usize| facts.inputs.get(leaf).is_some_and(|(_, is_constant)| !is_constant);
        // Of the values of its most telling variable.
        let shares =
            self.extent.iter().filter(|it| is_variable(it.leaf)).map(|it| it.wrong as f64 / it.tried.max(1) as f64);
        let share = shares.reduce(f64::min).unwrap_or(0.0);
        let mut inputs = facts.inputs.iter().map(|(value, _)| *value);
        let has_ordinary_inputs = match facts.constructs.is_empty() {
            // A case of literals alone takes that very constant in the source.
            true => (0..facts.inputs.len()).any(is_variable) && inputs.all(is_ordinary),
            // Nothing tells which inputs of statements matter, and a kernel lists none.
            false => facts.constructs.contains("kernel") || inputs.any(is_ordinary),
        };
        let is_ptx = facts.ops.iter().any(|op| op.instruction.is_some())
            || self.build.has_given_ptx()
            || facts.constructs.contains("inline-ptx");
        let is_usual_build = self.target.flags.is_empty() && !self.target.arch.is_mixed();
        let criteria = [
            (self.is_still_there(), 3),
            (!is_ptx, 4),
            (!is_ptx && is_usual_build && !facts.ops.iter().any(|op| op.name.starts_with("__")), 1),
            (has_ordinary_inputs || self.failure.value().is_none(), 2),
            (share >= LARGE_SHARE, 1),
        ];
        // What gives no result does the least harm, since nobody can overlook it.
        let harm = self.harm().map_or(Symptom::NanSign.harm_rank() + 1, Symptom::harm_rank);
        let points = criteria.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum();
        Rank { harm, points: Reverse(points), share: Reverse((1000.0 * share) as u32), name: self.name() }
    }
}
