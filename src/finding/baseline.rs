//! The findings that are already known, and so do not fail a run.

use super::{Finding, Record, files_below, is_finding_file};
use crate::cuda::Target;
use crate::error::{Error, Result};
use include_dir::{Dir, include_dir};
use std::path::Path;

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/triage");

#[derive(Default)]
pub struct Baseline {
    /// Each with the name of its folder.
    pub known: Vec<(String, Finding)>,
}

fn folder_name(file: &Path) -> String {
    file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

impl Baseline {
    /// `triage/` as it was when the program was built.
    pub fn shipped() -> Result<Baseline> {
        let files = SHIPPED.dirs().flat_map(Dir::files).filter(|file| is_finding_file(file.path()));
        let read = |file: &include_dir::File| {
            let finding =
                Record::parse(file.contents_utf8().unwrap_or_default()).and_then(|record| record.to_finding());
            Ok((folder_name(file.path()), finding.map_err(|error| error.at(file.path().display()))?))
        };
        Ok(Baseline { known: files.map(read).collect::<Result<_>>()? })
    }

    pub fn open(folder: &Path) -> Result<Baseline> {
        if !folder.is_dir() {
            return Err(Error::Input(format!(
                "the baseline {} is not a folder; an empty one means no known findings",
                folder.display()
            )));
        }
        let files = files_below(folder)?.into_iter().filter(|path| is_finding_file(path));
        Ok(Baseline {
            known: files.map(|path| Ok((folder_name(&path), Finding::load(&path)?))).collect::<Result<_>>()?,
        })
    }

    /// The findings that count as known for a target. One that took flags to show does not excuse a plain build.
    pub fn known_for<'a>(&'a self, target: &Target) -> impl Iterator<Item = &'a (String, Finding)> + use<'a> {
        let has_flags = !target.flags.is_empty();
        self.known.iter().filter(move |(_, known)| has_flags || known.target.flags.is_empty())
    }

    /// The name under which the finding's cause is known, whatever the toolkit and architecture.
    pub fn name_of(&self, finding: &Finding) -> Option<&str> {
        let cause = finding.cause();
        let has_cause = |known: &Finding| {
            let stages_are_sure = known.was_run() && finding.was_run();
            known.causes().any(|own| if stages_are_sure { own == cause } else { own.is_alike_in_any_stage(&cause) })
        };
        self.known_for(&finding.target).find(|(_, known)| has_cause(known)).map(|(name, _)| name.as_str())
    }
}
