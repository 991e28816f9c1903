//! What a GPU returned, kept in a file so that any machine can judge it.

use super::StoredFile;
use super::container::{Format, Reader};
use super::stored::StoredCase;
use crate::error::Result;
use crate::output::remark;
use crate::run::gpu::Card;
use crate::run::{Machine, Obtained, Source, Words};
use crate::toolchain::{Build, Target};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use std::io::{BufRead, ErrorKind};
use std::path::Path;

pub const RECORDING: Format = Format { name: "recording", version: 2 };

/// One run of one file.
#[derive(Serialize, Deserialize)]
pub struct RecordedRun {
    pub file: StoredFile,
    card: Card,
    /// Whether the results came from exactly these kernels, or from other code for the same cases.
    is_literal: bool,
    /// For each trial, a word for each piece of each row's result.
    results: Vec<Vec<u64>>,
}

impl RecordedRun {
    pub fn new(file: StoredFile, card: &Card, obtained: &[Obtained]) -> RecordedRun {
        let results = obtained.iter().map(|it| it.as_ref().map_or(Vec::new(), |it| it.words.clone())).collect();
        RecordedRun { file, card: card.clone(), is_literal: true, results }
    }

    /// Those of a file that has one frame for each.
    pub fn all_in(path: &Path) -> Result<Vec<RecordedRun>> {
        let mut reader = RECORDING.open(path)?;
        let runs = std::iter::from_fn(|| reader.next_frame().transpose()).collect::<std::io::Result<_>>();
        runs.map_err(|cause| reader.damaged(format_args!("it is damaged, or too old to have its kernels: {cause}")))
    }

    pub fn is_literal(&self) -> bool {
        self.is_literal
    }

    pub fn obtained(&self) -> Vec<Obtained> {
        self.results.iter().map(|it| Ok(Words::new(it.clone(), Source::Recording))).collect()
    }

    pub fn seen_in_other_code(self) -> RecordedRun {
        RecordedRun { is_literal: false, ..self }
    }
}

/// Where a trial stood: digests of its kernel with its place there, and of the whole file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Context {
    pub kernel: u64,
    pub file: u64,
}

pub(super) fn contexts(kernels: &[Vec<StoredCase>]) -> Vec<Context> {
    let digest =
        |kernel: &Vec<StoredCase>| FxBuildHasher.hash_one(kernel.iter().map(|it| &it.case).collect::<Vec<_>>());
    let digests: Vec<u64> = kernels.iter().map(digest).collect();
    let file = FxBuildHasher.hash_one(&digests);
    let places =
        kernels.iter().zip(&digests).flat_map(|(kernel, digest)| (0..kernel.len()).map(move |it| (digest, it)));
    places.map(|place| Context { kernel: FxBuildHasher.hash_one(place), file }).collect()
}

pub(super) enum Origin {
    Known(Context),
    OtherCode,
    /// Version 1 did not keep it.
    Unknown,
}

pub(super) struct Entry {
    pub trial: StoredCase,
    pub origin: Origin,
    pub results: Vec<u64>,
}

/// The results for one target.
pub struct Recording {
    pub target: Target,
    pub(super) machine: Machine,
    pub(super) entries: FxHashMap<(Build, String), Vec<Entry>>,
}

/// Gives a case as this release would store it. Results are looked up by that text, so that a recording outlives a
/// change in how cases are printed.
pub type Reprint<'a> = &'a dyn Fn(&StoredCase) -> Result<StoredCase>;

/// A line of version 1.
#[derive(Deserialize)]
struct Line {
    target: String,
    build: Build,
    case: String,
    result: String,
}

impl Recording {
    pub fn empty(target: Target) -> Recording {
        Recording { target, machine: Machine::default(), entries: FxHashMap::default() }
    }

    fn of(all: &mut Vec<Recording>, target: Target, machine: Machine) -> &mut Recording {
        let index = all.iter().position(|it| it.target.is_same(&target)).unwrap_or_else(|| {
            all.push(Recording { machine, ..Recording::empty(target) });
            all.len() - 1
        });
        &mut all[index]
    }

    fn insert(&mut self, build: Build, entry: Entry) {
        if !entry.results.is_empty() && entry.results.len().is_multiple_of(entry.trial.rows) {
            self.target.add_compile_paths([build]);
            self.entries.entry((build, entry.trial.case.clone())).or_default().push(entry);
        }
    }

    pub fn add(all: &mut Vec<Recording>, run: RecordedRun, reprint: Reprint) -> Result<()> {
        let StoredFile { setting, build, mut kernels } = run.file;
        for case in kernels.iter_mut().flatten() {
            // One that cannot be read is named if it is ever asked for.
            reprint(case).into_iter().for_each(|printed| *case = printed);
        }
        let recording = Recording::of(all, setting.target()?, Machine::new(Some(&run.card), setting.host_compiler));
        let contexts = contexts(&kernels);
        for ((trial, context), results) in kernels.into_iter().flatten().zip(contexts).zip(run.results) {
            let origin = if run.is_literal { Origin::Known(context) } else { Origin::OtherCode };
            recording.insert(build, Entry { trial, origin, results });
        }
        Ok(())
    }

    /// Adds a file's results to those of `all`, which has an item for each target.
    pub fn read(all: &mut Vec<Recording>, path: &Path, reprint: Reprint) -> Result<()> {
        let mut reader = RECORDING.open(path)?;
        if reader.version == 1 {
            return Recording::read_lines(all, reader, reprint);
        }
        loop {
            match reader.next_frame() {
                Ok(Some(run)) => Recording::add(all, run, reprint).map_err(|error| reader.damaged(error))?,
                Ok(None) => return Ok(()),
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    let path = path.display();
                    remark(format_args!("warning: {path} is cut short; the results before the cut are used"));
                    return Ok(());
                }
                Err(cause) => return Err(reader.damaged(format_args!("it is damaged: {cause}"))),
            }
        }
    }

    fn read_lines(all: &mut Vec<Recording>, mut reader: Reader, reprint: Reprint) -> Result<()> {
        let mut add = |text: std::io::Result<String>| -> std::result::Result<(), Box<dyn std::error::Error>> {
            let line: Line = serde_json::from_str(&text?)?;
            let (version, rest) = line.target.trim_start_matches("nvcc ").split_once(", ").ok_or("it has no target")?;
            let (arch, flags) = rest.split_once(' ').unwrap_or((rest, ""));
            // The text holds the values of the one input.
            let trial = reprint(&StoredCase { case: line.case, rows: 1, inputs: Vec::new() })?;
            let results = vec![u64::from_str_radix(line.result.trim_start_matches("0x"), 16)?];
            Recording::of(all, Target::stored(version, arch, flags)?, Machine::default())
                .insert(line.build, Entry { trial, origin: Origin::Unknown, results });
            Ok(())
        };
        let outcome = (&mut reader.stream)
            .lines()
            .zip(2..)
            .try_for_each(|(text, number)| add(text).map_err(|cause| format!("line {number}: {cause}")));
        outcome.map_err(|cause| reader.damaged(cause))
    }

    /// Each case that has results in a build that is compared, once, in a fixed order.
    pub fn cases(&self) -> Vec<&StoredCase> {
        let compared = self.entries.iter().filter(|((build, _), _)| self.target.builds().contains(build));
        let distinct: FxHashSet<&StoredCase> = compared.flat_map(|(_, all)| all).map(|it| &it.trial).collect();
        let mut cases: Vec<_> = distinct.into_iter().collect();
        cases.sort_by_key(|it| (&it.case, &it.inputs));
        cases
    }
}
