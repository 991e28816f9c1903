//! Tries findings on several toolkits and architectures, one target after another.

use super::progress::Progress;
use super::setup::Setup;
use crate::error::{Error, Result};
use crate::finding::Finding;
use crate::finding::matrix::{self, Cell, INTERRUPTED, LACKS_ARCHITECTURE, Presence};
use crate::finding::regressions::Regression;
use crate::run::Runner;
use crate::toolchain::{Arch, Target, Toolkit};
use indexmap::IndexMap;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Up to so many wrong values of one target are each compiled alone, as their reproducers are.
const MOST_ALONE: usize = 8;

/// A finding, with what is tried again of it.
type Subject<'a> = (&'a Finding, &'a Regression);

impl Setup {
    /// For each finding: a cell for each of its architectures, unless the options name others, and each toolkit, in
    /// that order.
    pub fn survey(&self, asked: &[(&Finding, Vec<Arch>)]) -> Result<Vec<Vec<Cell>>> {
        self.check_architectures()?;
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        let regressions = Vec::from_iter(asked.iter().map(|(finding, _)| Regression::of(finding)));
        // For each architecture with its flags: the findings, each with that architecture's place among its own.
        let mut settings = IndexMap::<(Arch, Vec<String>), Vec<(usize, usize)>>::new();
        for (index, (finding, arches)) in asked.iter().enumerate() {
            let flags = self.flags_or(&finding.target.flags)?;
            for (place, arch) in self.architectures_or(arches)?.into_iter().enumerate() {
                settings.entry((arch, flags.clone())).or_default().push((index, place));
            }
        }
        let targets = Vec::from_iter(settings.iter().flat_map(|it| self.toolkits.iter().map(move |own| (it, own))));
        let (progress, done) = (Progress::start(), AtomicUsize::new(0));
        let total: usize = targets.iter().map(|((_, members), _)| members.len()).sum();
        let advance = |cells| {
            progress.announce(format!("{} of {total} cells tried", done.fetch_add(cells, Relaxed) + cells));
        };
        advance(0);
        let of_targets = targets.par_iter().with_max_len(1).map(|&(((arch, flags), members), toolkit)| {
            let subjects = Vec::from_iter(members.iter().map(|&(index, _)| (asked[index].0, &regressions[index])));
            let cells = match target_of(toolkit, arch, flags) {
                Some(target) => self.survey_target(target, &subjects)?,
                None => vec![Cell::untestable(&toolkit.version, arch, LACKS_ARCHITECTURE); members.len()],
            };
            advance(cells.len());
            Ok(Vec::from_iter(members.iter().copied().zip(cells)))
        });
        let mut cells = of_targets.collect::<Result<Vec<_>>>()?.concat();
        // The sort is stable, so the toolkits stay in their order.
        cells.sort_by_key(|(place, _)| *place);
        let mut rows = vec![Vec::new(); asked.len()];
        cells.into_iter().for_each(|((index, _), cell)| rows[index].push(cell));
        Ok(rows)
    }

    /// The same on the architectures that each one's matrix has, in the order of a matrix.
    pub fn survey_all(&self, findings: &[Finding]) -> Result<Vec<Vec<Cell>>> {
        let arches = |finding: &Finding| {
            let by_arch = finding.matrix.chunk_by(|a, b| a.arch == b.arch);
            by_arch.filter_map(|cells| Arch::parse(&cells[0].arch).ok()).collect()
        };
        let sorted = |cells| {
            let mut sorted = Vec::new();
            matrix::merge(&mut sorted, cells, true);
            sorted
        };
        Ok(self.survey(&Vec::from_iter(findings.iter().map(|it| (it, arches(it)))))?.into_iter().map(sorted).collect())
    }

    fn check_architectures(&self) -> Result<()> {
        let is_unknown = |arch: &Arch| self.toolkits.iter().all(|toolkit| target_of(toolkit, arch, &[]).is_none());
        self.architectures_or(&[])?.into_iter().find(is_unknown).map_or(Ok(()), |arch| {
            Err(Error::Input(format!("unknown architecture `{arch}`: none of the toolkits compiles for it")))
        })
    }

    /// A cell for each subject.
    fn survey_target(&self, target: Target, subjects: &[Subject]) -> Result<Vec<Cell>> {
        let tester = self.tester(target);
        let Target { toolkit, arch, .. } = tester.target();
        let interrupted = || Cell::untestable(&toolkit.version, arch, INTERRUPTED);
        // A recording is matched by the file that a case was in, so that must not depend on what else is surveyed.
        let may_share = tester.compiles_as_given() && self.bundle.is_none() && self.common.record.is_none();
        let mut sharing = Vec::from_iter((0..subjects.len()).filter(|&it| may_share && subjects[it].1.seeks_value()));
        if sharing.len() <= MOST_ALONE {
            sharing.clear();
        }
        let mut shared = vec![None; subjects.len()];
        match tester.recheck_together(&Vec::from_iter(sharing.iter().map(|&it| subjects[it].1))) {
            Ok(cells) => sharing.into_iter().zip(cells).for_each(|(index, cell)| shared[index] = Some(cell)),
            Err(Error::Interrupted) => return Ok(vec![interrupted(); subjects.len()]),
            Err(error) => return Err(error),
        }
        let cell = |(&(finding, old), shared): (&Subject, Option<Cell>)| {
            // The other kernels of the file may be why a result is not the stored one.
            let shared = shared.filter(|cell| !contradicts(finding, cell));
            match shared.map_or_else(|| tester.recheck(old), Ok) {
                Err(Error::Interrupted) => Ok(interrupted()),
                cell => cell,
            }
        };
        subjects.par_iter().zip(shared).with_max_len(1).map(cell).collect()
    }
}

/// `None` if the toolkit does not compile for the architecture. nvcc lists no name with a suffix, such as `sm_100f`.
fn target_of(toolkit: &Toolkit, arch: &Arch, flags: &[String]) -> Option<Target> {
    let lacks_suffix = arch.has_suffix() && arch.releases().is_some_and(|it| toolkit.release() < it.first);
    Target::new(toolkit.clone(), arch.clone(), flags.to_vec()).ok().filter(|_| !lacks_suffix)
}

fn contradicts(finding: &Finding, cell: &Cell) -> bool {
    let stored = finding.cell(&cell.toolkit, &cell.arch).map_or(Presence::NotTestable, |it| it.status);
    stored != cell.status && ![stored, cell.status].contains(&Presence::NotTestable)
}
