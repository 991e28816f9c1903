//! A finding's folder: its record, its reproducer and its report.

use super::render;
use crate::error::Result;
use crate::expr::lang::case_file;
use crate::files::{lock_folder, write_files};
use crate::finding::{Finding, Kinds, cause};
use std::path::{Path, PathBuf};

pub fn write_folder(finding: &Finding, folder: &Path) -> Result<()> {
    let record = finding.record();
    let mut files = render::reproducers(finding);
    files.push(("report.md", render::report(finding, &record)));
    if let Some(cases) = record["cases"].as_array() {
        let lines: Vec<&str> = cases.iter().filter_map(|it| it.as_str()).collect();
        files.push(("crash.cases", format!("{}{}\n", case_file::header(), lines.join("\n"))));
    }
    files.push((finding.record_file(), finding.record_text()));
    write_files(folder, &files)
}

/// Saves it under its id, and gives its folder. A finding of the same bug and target that is already there is joined with
/// it. Anything else there stays, and this one gets a folder beside that.
pub fn save(kinds: Kinds, finding: &Finding, out: &Path) -> Result<PathBuf> {
    let _lock = lock_folder(out)?;
    for folder in finding.folder_names().map(|name| out.join(name)) {
        let is_same = |old: &Finding| old.target.is_same(&finding.target) && cause::is_same_bug(old, finding);
        let joined = match Finding::load(kinds, &folder.join(finding.record_file())) {
            Ok(old) if is_same(&old) => finding.joined_with(&old),
            _ if folder.symlink_metadata().is_ok() => continue,
            _ => finding.clone(),
        };
        return write_folder(&joined, &folder).map(|()| folder);
    }
    unreachable!("the names do not run out")
}
