//! `cufold audit`: whether the known bugs, or any others, affect a user's code. `docs/audit.md` describes it.

pub mod accept;
mod account;
mod binary;
mod blocks;
mod code;
mod database;
mod dataflow;
mod exposure;
mod graph;
mod hit;
mod input;
mod known_bugs;
mod lift;
mod normal;
mod pattern;
mod place;
pub mod sarif;
mod seeds;
mod signature;
mod slice;
mod trial;

pub use account::{Inputs, Omissions, Part};
pub use hit::{Hit, kernel_name};
pub use input::{Content, Job, Reader};
pub use seeds::SeededBatches;
pub use slice::Coverage;

use crate::error::{Error, Result};
use crate::finding::{Counts, Finding};
use crate::interrupt::is_interrupted;
use crate::output::remark;
use crate::run::Runner;
use crate::search::setup::Setup;
use crate::toolchain::Target;
use indexmap::IndexMap;
use input::Unit;
use rayon::prelude::*;
use signature::Signatures;
use slice::{Slice, Slices};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Audit {
    pub hits: Vec<Hit>,
    /// The files that had device code, and the toolkits and architectures that they were audited for.
    pub files: BTreeSet<std::path::PathBuf>,
    pub targets: IndexMap<String, Vec<String>>,
    pub omissions: Omissions,
    /// What the wrong slices shrank to.
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    /// By their names in the PTX.
    pub kernels: BTreeSet<String>,
    /// The distinct slices, and what became of those that were compiled.
    pub slices: usize,
    pub counts: Counts,
    pub unconfirmed: usize,
    /// Whether a GPU ran the slices of every target.
    pub was_run: bool,
    /// Known bugs, by name. One that could not be looked for in some file is in the second, with the reason.
    pub looked_for: BTreeSet<String>,
    pub not_looked_for: BTreeMap<String, &'static str>,
}

/// The distinct slices of all the inputs.
pub fn slices(Inputs { jobs, mut omissions }: Inputs) -> Result<Vec<Slice>> {
    let mut slices = Slices::default();
    for (job, unit) in jobs.iter().zip(jobs.par_iter().map(|job| job.compile(false)).collect::<Vec<_>>()) {
        omissions.or_note(&job.part, unit)?.iter().for_each(|unit| slices.add(&unit.code, &unit.name, 0));
    }
    slices.coverage.check_not_empty(&omissions)?;
    omissions.not_audited.iter().for_each(|it| remark(format_args!("warning: no cases are made from {it}")));
    Ok(slices.all.into_keys().collect())
}

impl Coverage {
    /// An audit that saw nothing must not pass for a clean one.
    fn check_not_empty(&self, omissions: &Omissions) -> Result<()> {
        let opcodes: Vec<&str> = self.not_modelled.keys().map(String::as_str).collect();
        match (self.covered, self.instructions) {
            (1.., _) => Ok(()),
            (_, 0) => Err(omissions.as_error("there is no device code")),
            _ if opcodes.is_empty() => Err(omissions.as_error("the device code computes nothing")),
            _ => Err(omissions.as_error(&format!("cufold does not model {}", opcodes.join(", ")))),
        }
    }
}

/// The known bugs that the target may have, with their signatures.
fn signatures<'a>(known: &'a [Finding], target: &Target) -> Result<Vec<(&'a Finding, Signatures)>> {
    // A finding's cases are compiled with its own flags, and never with the user's.
    let mut by_flags = IndexMap::<_, Vec<_>>::new();
    for finding in known.iter().filter(|finding| exposure::is_exposed(finding, target)) {
        by_flags.entry(&finding.target.flags).or_default().push(finding);
    }
    let derive = |(flags, findings): (&Vec<String>, Vec<&'a Finding>)| {
        let signatures = signature::derive(&findings, &target.with_flags(flags.clone()))?;
        Ok(findings.into_iter().zip(signatures).collect::<Vec<_>>())
    };
    let groups = Vec::from_iter(by_flags).into_par_iter().map(derive).collect::<Result<Vec<_>>>()?;
    Ok(groups.into_iter().flatten().collect())
}

impl Audit {
    /// What fails is noted among the omissions, and costs nothing else. Only an interruption is an error.
    pub fn of(Inputs { jobs, omissions }: Inputs, known: &[Finding], setup: &Setup) -> Result<Audit> {
        // Jobs share their signatures and their slices if the same known bugs can affect them.
        let mut groups = IndexMap::<_, Vec<&Job>>::new();
        for job in &jobs {
            let exposed: Vec<bool> = known.iter().map(|finding| exposure::is_exposed(finding, &job.target)).collect();
            groups.entry((job.target.with_flags(Vec::new()).to_string(), exposed)).or_default().push(job);
        }
        let mut audit = Audit { was_run: true, omissions, ..Audit::default() };
        for group in groups.values() {
            let added = audit.add(group, known, setup);
            group.iter().try_for_each(|job| audit.omissions.or_note(&job.part, added.clone()).map(drop))?;
        }
        audit.hits = hit::distinct(audit.hits);
        audit.looked_for.retain(|name| !audit.not_looked_for.contains_key(name));
        if is_interrupted() { Err(Error::Interrupted) } else { Ok(audit) }
    }

    /// Fails if there is neither a hit nor any code that was looked at.
    pub fn check_not_empty(&self) -> Result<()> {
        if self.hits.is_empty() { self.coverage.check_not_empty(&self.omissions) } else { Ok(()) }
    }

    fn add(&mut self, jobs: &[&Job], known: &[Finding], setup: &Setup) -> Result<()> {
        let (mut slices, mut derived) = (Slices { coverage: self.coverage.clone(), ..Slices::default() }, None);
        let (target, at_once) = (&jobs[0].target, rayon::current_num_threads());
        // A few files at a time, since each one's code takes memory.
        for (wave, first) in jobs.chunks(at_once).zip((0..).step_by(at_once)) {
            let compile = || wave.par_iter().map(|job| job.compile(!known.is_empty())).collect::<Vec<_>>();
            let (compiled, new) = rayon::join(compile, || derived.take().map_or_else(|| signatures(known, target), Ok));
            let (signatures, mut units) = (derived.insert(new?), Vec::new());
            for (job, unit) in wave.iter().zip(compiled) {
                units.extend(self.with_code(job, unit)?.map(|unit| (job, unit)));
            }
            let searches: Vec<_> = units.par_iter().map(|(_, unit)| known_bugs::search(unit, signatures)).collect();
            for (((job, unit), search), number) in units.iter().zip(searches).zip(first..) {
                self.hits.extend(search.hits);
                self.looked_for.extend(search.looked_for);
                self.not_looked_for.extend(search.not_looked_for);
                search.gaps.into_iter().for_each(|gap| self.omissions.note(&job.part, gap));
                let graphs = unit.code.functions.iter().map(|it| &it.graph);
                self.kernels.extend(graphs.filter(|it| it.is_kernel).map(|it| it.name.clone()));
                slices.add(&unit.code, &unit.name, number);
            }
        }
        self.slices += slices.all.len();
        self.coverage = slices.coverage.clone();
        let tester = setup.tester(target.with_flags(Vec::new()));
        let trial = trial::judge(&tester, &slices).inspect_err(|_| self.was_run = false)?;
        self.hits.extend(trial.hits);
        self.findings.extend(trial.findings);
        self.counts.merge(&trial.counts);
        self.unconfirmed += trial.unconfirmed;
        self.was_run &= tester.has_gpu_results() && trial.counts.needed_gpu == 0;
        Ok(())
    }

    /// The unit, if it was compiled and has device code. Either way the job is accounted for.
    fn with_code(&mut self, job: &Job, unit: Result<Unit>) -> Result<Option<Unit>> {
        let Some(unit) = self.omissions.or_note(&job.part, unit)? else { return Ok(None) };
        if !unit.code.functions.is_empty() {
            let (arches, arch) =
                (self.targets.entry(job.target.toolkit.version.clone()).or_default(), job.target.arch.to_string());
            arches.extend(Some(arch).filter(|it| !arches.contains(it)));
            self.files.insert(job.part.file.clone());
            return Ok(Some(unit));
        } else if job.may_hide_device_code() {
            let reason = "there is no device code: a template needs an instantiation, and a function needs a kernel that calls it";
            self.omissions.note(&job.part, Error::Input(reason.into()));
        } else {
            self.omissions.without_device_code.push(job.part.clone());
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests;
