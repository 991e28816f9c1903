//! Whether a finding shows with other toolkits and architectures.

use super::{Counts, Failure};
use crate::run::Source;
use crate::toolchain::{Arch, Build, Target, version_numbers};
use crate::verdict::UndecidedReason;
use serde::{Deserialize, Serialize};

/// Why the cell of a failure to compile is not testable, where nvcc fails on its case, but not as it did.
pub const FAILS_OTHERWISE: &str = "it fails in another way";
pub const LACKS_ARCHITECTURE: &str = "the toolkit lacks the architecture";
/// The reason of a cell that was not tried, and so is never stored.
pub const INTERRUPTED: &str = "interrupted";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Present,
    /// Every build that was wrong was seen to be right.
    Absent,
    #[default]
    NotTestable,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cell {
    pub toolkit: String,
    pub arch: String,
    pub status: Presence,
    /// The wrong value, or the right one.
    pub bits: Option<String>,
    pub source: Option<Source>,
    /// Why it is not testable.
    pub reason: Option<String>,
    /// Only in cells of an earlier cufold: the release that was run in its place, and that has the same machine code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_code_as: Option<String>,
    /// The address of the instruction at which this release's ptxas crashes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crashes_at: Option<u64>,
    /// Whether it could not be seen just now, and is the one that a built-in finding holds.
    #[serde(rename = "recorded", skip_deserializing, skip_serializing_if = "std::ops::Not::not")]
    pub is_stored: bool,
    /// Of a cell that was just seen: whether any build needed a GPU, and the first that failed.
    #[serde(skip)]
    pub needed_gpu: bool,
    #[serde(skip)]
    pub wrong: Option<(Build, Failure)>,
}

impl Cell {
    pub fn untestable(toolkit: &str, arch: &Arch, reason: &str) -> Cell {
        Cell { toolkit: toolkit.into(), arch: arch.to_string(), reason: Some(reason.into()), ..Cell::default() }
    }

    pub fn seen(target: &Target, status: Presence, bits: Option<String>, source: Option<Source>) -> Cell {
        Cell { status, bits, source, reason: None, ..Cell::untestable(&target.toolkit.version, &target.arch, "") }
    }

    pub fn failing(target: &Target, failure: &Failure, source: Option<Source>) -> Cell {
        let crashes_at = failure.no_result().and_then(|it| it.place);
        Cell { crashes_at, ..Cell::seen(target, Presence::Present, failure.value().map(|it| it.hex()), source) }
    }

    pub fn counts(&self) -> Counts {
        let judged = u64::from(self.reason.is_none() && !self.is_stored);
        let mut counts = Counts { generated: 1, compiled: 1, judged, results_judged: judged, ..Counts::default() };
        counts.undecided.0.extend(self.reason.clone().map(|reason| (reason, 1)));
        if self.is_stored {
            counts.undecided.add(UndecidedReason::NeedsGpu, 1);
        }
        counts.results_undecided = counts.undecided.clone();
        let is_violation = self.wrong.as_ref().is_some_and(|(_, failure)| !failure.is_to_compile());
        Counts { needed_gpu: self.needed_gpu.into(), results_violating: is_violation.into(), ..counts }
    }

    /// How much it can be trusted: a run most, then what was interpreted or read from its own code, then what was taken
    /// from another release.
    fn weight(&self) -> (bool, Option<bool>, bool) {
        (self.status != Presence::NotTestable, self.source.map(Source::was_run), self.same_code_as.is_none())
    }
}

/// Whether some toolkit has one of two bugs and not the other, so that no one fix removed both.
pub fn differ(one: &[Cell], other: &[Cell]) -> bool {
    let is_fixed_alone = |fixed: &[Cell], other: &[Cell]| {
        let has_other = |cell: &Cell| {
            other.iter().any(|it| (&it.toolkit, &it.arch, it.status) == (&cell.toolkit, &cell.arch, Presence::Present))
        };
        fixed.iter().any(|cell| cell.status == Presence::Absent && has_other(cell))
    };
    is_fixed_alone(one, other) || is_fixed_alone(other, one)
}

/// A cell never gives way to one that was seen less surely. `are_newer` decides between equals.
pub fn merge(matrix: &mut Vec<Cell>, cells: impl IntoIterator<Item = Cell>, are_newer: bool) {
    for cell in cells {
        match matrix.iter_mut().find(|own| (&own.toolkit, &own.arch) == (&cell.toolkit, &cell.arch)) {
            Some(own) if (cell.weight(), are_newer) > (own.weight(), false) => *own = cell,
            Some(_) => {}
            None => matrix.push(cell),
        }
    }
    matrix.sort_by_cached_key(|it| {
        (Arch::parse(&it.arch).ok().map(|arch| arch.order()), it.arch.clone(), version_numbers(&it.toolkit))
    });
}

/// What the versions that were tried say for one architecture.
#[derive(Serialize)]
pub struct History {
    pub arch: String,
    pub last_good: Option<String>,
    pub first_bad: String,
    /// The first that was seen to be right, after the last that was wrong.
    pub first_fixed: Option<String>,
}

/// For each architecture on which the bug was seen. The matrix is in order.
pub fn histories(matrix: &[Cell]) -> Vec<History> {
    let history = |cells: &[Cell]| {
        let is_bad = |cell: &Cell| cell.status == Presence::Present;
        let (first, last) = (cells.iter().position(is_bad)?, cells.iter().rposition(is_bad)?);
        let good = |cell: &Cell| (cell.status == Presence::Absent).then(|| cell.toolkit.clone());
        Some(History {
            arch: cells[0].arch.clone(),
            last_good: cells[..first].iter().rev().find_map(good),
            first_bad: cells[first].toolkit.clone(),
            first_fixed: cells[last..].iter().find_map(good),
        })
    };
    matrix.chunk_by(|a, b| a.arch == b.arch).filter_map(history).collect()
}

impl std::fmt::Display for History {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.last_good {
            Some(good) => write!(f, "{}: first wrong in {}, after {good}", self.arch, self.first_bad)?,
            None => write!(f, "{}: wrong already in {}", self.arch, self.first_bad)?,
        }
        f.write_str(&self.first_fixed.as_ref().map_or("; no fix seen".into(), |fixed| format!("; fixed in {fixed}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_gives_way_only_to_one_that_is_trusted_as_much() {
        let cell = |source| Cell { status: Presence::Present, source: Some(source), ..Cell::default() };
        let inferred = Cell { same_code_as: Some("13.0.88".into()), ..cell(Source::MachineCode) };
        let ranked = [
            (0, Cell::default()),
            (1, inferred),
            (2, cell(Source::Ptx)),
            (2, cell(Source::Interpreted)),
            (3, cell(Source::Gpu)),
        ];
        for ((old_rank, old), (new_rank, new)) in ranked.iter().flat_map(|old| ranked.iter().map(move |new| (old, new)))
        {
            let mut matrix = vec![old.clone()];
            merge(&mut matrix, [new.clone()], true);
            assert_eq!(matrix[0].source, if new_rank >= old_rank { new.source } else { old.source });
        }
    }
}
