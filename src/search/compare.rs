//! What an upgrade from one toolkit to another breaks and fixes.

use super::hunt::Hunt;
use super::setup::Setup;
use crate::error::Result;
use crate::finding::matrix::{Cell, Presence};
use crate::finding::{Change, Finding};
use crate::ops::Op;
use crate::toolchain::Arch;

/// One cause on one architecture.
pub struct Comparison {
    pub change: Change,
    pub finding: Finding,
    /// With the old toolkit, then the new one.
    pub cells: Vec<Cell>,
}

/// Tries what the hunt found, and the known findings in the selected operations, with both of the setup's
/// toolkits. The gravest changes come first.
pub fn compare(setup: &Setup, known: &[Finding], hunt: &Hunt, selected: &[&'static Op]) -> Result<Vec<Comparison>> {
    let is_selected = |finding: &&Finding| {
        let ops: Vec<&Op> = finding.examples().flat_map(|it| it.instance.facts().ops).collect();
        (ops.is_empty() && selected.len() == crate::ops::all().len()) || ops.iter().any(|op| selected.contains(op))
    };
    // What is new but known goes under its known name.
    let named = |it: &Finding| Finding {
        folder: it.known_as.as_ref().map(|known| known.name.clone().into()).unwrap_or_default(),
        ..it.clone()
    };
    let try_all = |findings: Vec<Finding>| try_both(setup, &findings);
    let found = hunt.triages.iter().flat_map(|triage| triage.findings()).map(named);
    let mut rows = try_all(known.iter().filter(is_selected).cloned().chain(found).collect())?;
    // A toolkit may have failed to compile some of those.
    let further = setup.follow_remaining_suspects()?;
    rows.extend(try_all(further.iter().flat_map(|it| it.findings()).map(named).collect())?);
    // A refusal that is not known to be the compiler's fault counts if the old toolkit took the same code.
    let doubtful = hunt.triages.iter().chain(&further).flat_map(|it| it.doubtful.iter().cloned());
    rows.extend(try_all(doubtful.collect())?.into_iter().filter(|row| row.change.fails_the_upgrade()));
    // Several examples of one cause count once, as the gravest of them. It is fixed only if all of them are.
    rows.sort_by_key(|row| (row.change == Change::InNeither, row.change == Change::Fixed, row.change));
    let mut seen = std::collections::BTreeSet::new();
    rows.retain(|row| seen.insert((row.finding.name(), row.cells[0].arch.clone())));
    rows.sort_by_cached_key(|row| (row.change, row.finding.harm().map(|it| it.harm_rank()), row.finding.rank()));
    Ok(rows)
}

/// A row for each finding and architecture.
fn try_both(setup: &Setup, findings: &[Finding]) -> Result<Vec<Comparison>> {
    let surveyed = setup.survey(&Vec::from_iter(findings.iter().map(|it| (it, architectures(setup, it)))))?;
    let row = |finding: &Finding, cells: &[Cell]| Comparison {
        change: Change::between(&cells[0], &cells[1], finding.folder.file_name().is_some()),
        finding: finding.clone(),
        cells: cells.to_vec(),
    };
    Ok(findings.iter().zip(&surveyed).flat_map(|(it, cells)| cells.chunks(2).map(|pair| row(it, pair))).collect())
}

/// Its own; and the GPU's, unless it was only ever seen to be absent there.
fn architectures(setup: &Setup, finding: &Finding) -> Vec<Arch> {
    let own = &finding.target.arch;
    let has = |arch: &Arch, status| finding.matrix.iter().any(|it| it.arch == arch.to_string() && it.status == status);
    let is_worth_trying = |arch: &Arch| arch != own && (has(arch, Presence::Present) || !has(arch, Presence::Absent));
    [own.clone()].into_iter().chain(setup.gpu_arch().filter(is_worth_trying)).collect()
}
