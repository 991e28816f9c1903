//! Reads whatever stored things a user points a command at.

use super::fuzzer_input::Batch;
use super::known;
use crate::error::{Error, Result};
use crate::expr::lang::{Case, case_file};
use crate::files::{Damaged, files_below};
use crate::finding::regressions::{self, Regression};
use crate::finding::{AnyInstance, Finding, Kind, Neighbours, findings_at, is_record_file};
use crate::kernel::Kernels;
use crate::kinds::KINDS;
use crate::program::Programs;
use crate::run::archive::{BUNDLE, RECORDING, Recording};
use crate::search::given_cases::reprinted;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct LoadedInputs {
    pub cases: Vec<AnyInstance>,
    /// Findings and regression cases, each with its file.
    pub stored: Vec<(PathBuf, Regression)>,
    pub recordings: Vec<Recording>,
}

/// libFuzzer names a file after its digest, perhaps behind a word such as `crash-`.
fn is_fuzzer_file(path: &Path) -> bool {
    let digest = path.file_name().and_then(|name| name.to_str()?.rsplit('-').next()).unwrap_or_default();
    digest.len() == 40 && digest.chars().all(|c| c.is_ascii_hexdigit())
}

/// The known bug of this name, unless a file has the name.
pub fn built_in(name: &Path) -> Option<&'static Finding> {
    name.to_str().filter(|_| !name.exists()).and_then(known::find)
}

impl LoadedInputs {
    /// In a folder, files of no known kind are passed over, such as a finding's report. `verb` names the command.
    pub fn read(&mut self, given: &Path, verb: &str, damaged: &mut Damaged) -> Result<()> {
        if let Some(finding) = built_in(given) {
            self.stored.push((given.into(), Regression::of(finding)));
            return Ok(());
        }
        let mut found = false;
        for path in files_below(given, damaged)? {
            found |= damaged.skip(self.read_file(&path, path == given)).unwrap_or(true);
        }
        let kinds = "a finding.json, a fuzzer artifact, a recording, a case file that starts with `cufold-cases 1`, or a \
                     kernel with its launch in `// cufold-run:` comments";
        found
            .then_some(())
            .ok_or_else(|| Error::Input(format!("nothing to {verb} in {}: give {kinds}", given.display())))
    }

    pub fn is_empty(&self) -> bool {
        self.cases.len() + self.stored.len() + self.recordings.len() == 0
    }

    fn read_file(&mut self, path: &Path, was_named: bool) -> Result<bool> {
        let bytes = std::fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
        if RECORDING.starts(&bytes) {
            return Recording::read(&mut self.recordings, path, &|it| reprinted(KINDS, it)).map(|()| true);
        } else if BUNDLE.starts(&bytes) {
            let advice = "it is a bundle, which has no results yet; give it to `cufold run` on a machine with a GPU";
            return if was_named { Err(Error::file("judge", path, advice)) } else { Ok(false) };
        }
        let (text, in_file) = (crate::text::decode(&bytes), |error: Error| error.at(path.display()));
        if regressions::is_regression_file(&text) {
            self.stored
                .extend(regressions::read(KINDS, &text).map_err(in_file)?.into_iter().map(|it| (path.into(), it)));
        } else if !was_named && path.ends_with("crash.cases") && path.with_file_name("crash.json").exists() {
            // The record beside it has the same cases, with their architecture and flags.
        } else if is_record_file(path) || (was_named && text.trim_start().starts_with('{')) {
            self.stored.push((path.into(), Regression::of(&Finding::parse(KINDS, path, &text)?)));
        } else if text.starts_with(case_file::MAGIC) || path.extension().is_some_and(|it| it == "cases") {
            self.cases.extend(case_file::read(&text).map_err(in_file)?.into_iter().map(Case::into_instance));
        } else if is_fuzzer_file(path) || Batch::has_header(&text) {
            self.cases.extend(Batch::decode(&bytes).into_instances());
        } else if was_named && Kernels.is_text(&text) {
            self.cases.push(Kernels.parse(&text, &Neighbours::default()).map_err(in_file)?);
        } else if was_named && Programs.is_text(&text) {
            self.cases.push(Programs.parse(&text, &Neighbours::default()).map_err(in_file)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// The findings at or below the paths, or of these names among the built-in ones.
pub fn load_findings(paths: &[PathBuf], damaged: &mut Damaged) -> Result<Vec<Finding>> {
    let mut all = Vec::new();
    for path in paths {
        if let Some(finding) = built_in(path) {
            all.push(finding.clone());
            continue;
        }
        let found = findings_at(KINDS, path, damaged)?;
        if found.is_empty() && damaged.check().is_ok() {
            return Err(Error::Input(format!("there is no finding.json at or below {}", path.display())));
        }
        all.extend(found);
    }
    Ok(all)
}
