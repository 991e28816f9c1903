//! A confirmed violation, and the files that it is kept in.

mod baseline;
mod record;
mod render;

pub use baseline::Baseline;
pub use record::{Record, ResultRecord};
pub use render::standalone_program;

use crate::cuda::{Build, Outcome, Source, Target, Toolkit};
use crate::error::{Error, Result};
use crate::hunt::{Cause, Specimen};
use crate::lang::{Case, Value};
use crate::oracle::{Subject, Verdict};
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;
use std::io::Write;
use std::path::{Path, PathBuf};

const MOST_RELATED: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    FrontEnd,
    Optimiser,
    Ptxas,
    Library,
    DebugBuild,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::FrontEnd => "front-end",
            Stage::Optimiser => "optimiser",
            Stage::Ptxas => "ptxas",
            Stage::Library => "library",
            Stage::DebugBuild => "debug-build",
        }
    }

    /// The observations that point to this stage.
    fn evidence(self, was_run: bool) -> &'static str {
        match (self, was_run) {
            (Stage::FrontEnd, _) => {
                "The result is wrong with `-G` as well as `-O3`, and no library code runs to produce it."
            }
            (Stage::Optimiser, true) => {
                "`-G` is not wrong, while the optimised PTX is, even when ptxas does not optimise it."
            }
            (Stage::Optimiser, false) => {
                "The wrong value stands in the optimised PTX. Without a GPU, a wrong fold cannot be told from the \
                 faithful fold of a wrong library routine."
            }
            (Stage::Ptxas, true) => "The result is no longer wrong with `-Xptxas -O0`, which leaves the PTX as it is.",
            (Stage::Ptxas, false) => "The wrong value is a constant in the machine code, but not yet in the PTX.",
            (Stage::Library, _) => {
                "The result is wrong with `-G` as well as `-O3`, where the function is called at run time."
            }
            (Stage::DebugBuild, _) => "Only the `-G` build was seen to be wrong.",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub specimen: Specimen,
    pub target: Target,
    pub stage: Stage,
    /// The wrong value.
    pub observed: Value,
    pub results: Vec<(Build, Value, Source)>,
    /// Other expressions that seem to have the same cause, each with its wrong value.
    pub related: Vec<(Case, Value)>,
}

impl Finding {
    pub fn new(target: &Target, specimen: Specimen, stage: Stage, observed: Value, outcomes: &[Outcome]) -> Finding {
        let result =
            |(build, outcome): (Build, &Outcome)| outcome.as_ref().ok().map(|it| (build, it.values[0], it.source));
        let results = Build::BOTH.into_iter().zip(outcomes).filter_map(result).collect();
        Finding { specimen, target: target.clone(), stage, observed, results, related: Vec::new() }
    }

    pub fn case(&self) -> &Case {
        &self.specimen.case
    }

    pub fn examples(&self) -> impl Iterator<Item = (&Case, Value)> {
        std::iter::once((self.case(), self.observed))
            .chain(self.related.iter().map(|(case, observed)| (case, *observed)))
    }

    pub fn cause(&self) -> Cause {
        Cause::of(self.case(), self.observed, self.stage)
    }

    /// Its own cause, and those of its related cases, which a baseline may use to join several into one.
    pub fn causes(&self) -> impl Iterator<Item = Cause> {
        self.examples().map(|(case, observed)| Cause::of(case, observed, self.stage))
    }

    /// Notes another expression, unless one with the same operations is there.
    pub fn relate(&mut self, case: &Case, observed: Value) {
        if self.related.len() < MOST_RELATED && self.examples().all(|(known, _)| !known.expr.ops().eq(case.expr.ops()))
        {
            self.related.push((case.clone(), observed));
        }
    }

    pub fn was_run(&self) -> bool {
        self.results.iter().any(|(_, _, source)| source.was_run())
    }

    fn verdict_of(&self, value: Value) -> Verdict {
        Subject::new(self.case(), &self.case().row(), self.target.oracle_flags()).judge(value).verdict()
    }

    /// The cause, then a digest of the case and the target, so that no other finding is ever overwritten.
    pub fn folder_name(&self) -> String {
        let digest = rustc_hash::FxBuildHasher.hash_one(format!("{} {}", self.case(), self.target));
        format!("{}-{:06x}", self.cause().name(), digest >> 40)
    }

    pub fn save(&self, out: &Path) -> Result<PathBuf> {
        let folder = out.join(self.folder_name());
        std::fs::create_dir_all(&folder).map_err(|cause| Error::file("create", &folder, cause))?;
        let record = Record::of(self);
        write_whole(&folder.join("repro.cu"), &render::reproducer(self))?;
        write_whole(&folder.join("report.md"), &render::report(self, &record))?;
        write_whole(&folder.join(record::FILE_NAME), &format!("{:#}\n", serde_json::json!(record)))?;
        Ok(folder)
    }

    pub fn load(path: &Path) -> Result<Finding> {
        let text = std::fs::read_to_string(path).map_err(|cause| Error::file("read", path, cause))?;
        Record::parse(&text).and_then(|record| record.to_finding()).map_err(|error| error.at(path.display()))
    }

    /// A stand-in for the toolkit that a stored finding was made with, which need not be installed.
    fn absent_toolkit(version: &str) -> Toolkit {
        Toolkit { nvcc: "nvcc".into(), version: version.into() }
    }
}

/// Leaves either the old file or the new one, never a part.
pub fn write_whole(path: &Path, text: &str) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let write = || {
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|cause: std::io::Error| Error::file("write", path, cause))
}

/// Every file at or below `path`, in order of name. Hidden ones are left out.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>> {
    let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let visible =
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let unreadable = |cause: walkdir::Error| {
        Error::file(
            "read",
            cause.path().unwrap_or(path),
            cause.io_error().map_or(cause.to_string(), |it| it.to_string()),
        )
    };
    let entries: Vec<_> = visible.collect::<std::result::Result<_, _>>().map_err(unreadable)?;
    Ok(entries.into_iter().filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect())
}

pub fn is_finding_file(path: &Path) -> bool {
    path.ends_with(record::FILE_NAME)
}
