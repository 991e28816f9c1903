//! Puts a finding's matrix into words.

use super::Finding;
use super::groups::{RANGE, grouped, releases_in};
use super::matrix::{Cell, Presence};
use serde::Serialize;

impl Cell {
    /// `finding` is the one that it belongs to.
    pub fn text(&self, finding: &Finding) -> String {
        if finding.failure.is_to_compile() {
            let word = if self.status == Presence::Present { "fails" } else { "compiles" };
            return self.reason.as_deref().unwrap_or(word).into();
        }
        let how = self.source.unwrap_or(crate::run::Source::MachineCode).word();
        let how = if self.is_stored { format!("recorded earlier: {how}") } else { how.into() };
        match self.status {
            Presence::Present => format!("wrong ({how})"),
            Presence::Absent => format!("right ({how})"),
            Presence::NotTestable => self.reason.clone().unwrap_or("not testable".into()),
        }
    }
}

/// The releases that have the same result on some architectures.
#[derive(Serialize)]
pub struct MatrixRow {
    pub arches: String,
    pub result: String,
    pub releases: String,
    status: Presence,
}

#[derive(Serialize)]
pub struct MatrixTable {
    /// For each group of architectures, the wrong ones come first.
    pub rows: Vec<MatrixRow>,
    /// If a row has a range: a sentence that names the releases which ranges are made of.
    pub legend: Option<String>,
}

impl MatrixTable {
    /// `finding` is the one that the cells belong to.
    pub fn of(matrix: &[Cell], finding: &Finding) -> MatrixTable {
        let mut rows = Vec::new();
        for mut group in grouped(matrix, |cell| (cell.status, cell.text(finding))) {
            group.rows.sort_by_key(|((status, _), _)| *status as u8);
            rows.extend(group.rows.into_iter().map(|((status, result), releases)| MatrixRow {
                arches: group.arches.join(", "),
                result,
                releases: releases.join(", "),
                status,
            }));
        }
        let legend =
            || format!("A range covers only the releases that were tried: {}.", releases_in(matrix).join(", "));
        MatrixTable { legend: rows.iter().any(|row| row.releases.contains(RANGE)).then(legend), rows }
    }
}

/// Every release that some finding was tried with, oldest first.
pub fn releases_of(findings: &[Finding]) -> Vec<&str> {
    releases_in(findings.iter().flat_map(|it| &it.matrix))
}

impl Finding {
    pub(super) fn own_cells(&self) -> impl DoubleEndedIterator<Item = &Cell> {
        let arch = self.target.arch.to_string();
        self.matrix.iter().filter(move |cell| cell.arch == arch)
    }

    /// The releases that have it on its own architecture, as in "12.8.93 to 13.3.73". A bug that was fixed and came back
    /// has several such spans.
    pub fn bad_releases(&self) -> String {
        let span = |cells: &[&Cell]| {
            let mut bad = cells.iter().filter(|it| it.status == Presence::Present).map(|it| it.toolkit.as_str());
            let ends: Vec<&str> = [Some(bad.next()?), bad.next_back()].into_iter().flatten().collect();
            Some(ends.join(" to "))
        };
        let cells: Vec<&Cell> = self.own_cells().collect();
        cells.split(|it| it.status == Presence::Absent).filter_map(span).collect::<Vec<_>>().join(" and ")
    }

    /// The first release that was seen to be right after those. An untested one before it may have the fix already.
    pub fn fixed_in(&self) -> Option<String> {
        let mut later: Vec<&Cell> = self.own_cells().rev().take_while(|it| it.status != Presence::Present).collect();
        later.reverse();
        let place = later.iter().position(|it| it.status == Presence::Absent)?;
        Some(format!("{}{}", later[place].toolkit, if place > 0 { " or earlier" } else { "" }))
    }

    /// As in "wrong in nvcc 12.8.93 to 13.3.73 for sm_90, and fixed in 13.4.59".
    pub fn releases_text(&self) -> String {
        let end = self.fixed_in().map_or("no fix is known".into(), |fixed| format!("fixed in {fixed}"));
        let word = if self.failure.is_to_compile() { "seen" } else { "wrong" };
        let before = self.own_cells().take_while(|it| it.status != Presence::Present).last();
        let doubt =
            if before.is_some_and(|it| it.status == Presence::NotTestable) { " (and perhaps earlier)" } else { "" };
        format!("{word} in nvcc {}{doubt} for {}, and {end}", self.bad_releases(), self.target.arch)
    }
}
