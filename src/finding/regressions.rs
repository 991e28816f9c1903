//! Regression cases: each known bug with its wrong results, and the results that only look like bugs. Failures that a
//! run had no time to shrink are kept in the same form.
//!
//! The file has one JSON object to a line: a header, then the cases.

use super::matrix::Cell;
use super::record::{FailureRecord, read_instance};
use super::{AnyInstance, Breakdown, Failure, Finding, Kinds, Neighbours, NoResult, Suspect};
use crate::error::{Error, Result};
use crate::files::write_whole;
use crate::toolchain::{Arch, Build, Target};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;

const MARKER: &str = "cufold_regressions";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    name: String,
    case: String,
    #[serde(flatten)]
    neighbours: Neighbours,
    arch: String,
    #[serde(default)]
    flags: String,
    /// The bits that each wrong build gave. What is no bug has none.
    #[serde(default)]
    wrong: BTreeMap<Build, String>,
    /// The name of the output that those are of, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    /// The builds that gave no result, each with how it failed and its message.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    failed: BTreeMap<Build, (Breakdown, String)>,
}

/// A stored case that is to be tried again.
pub struct Regression {
    pub name: String,
    pub instance: AnyInstance,
    pub arch: Arch,
    pub flags: Vec<String>,
    pub failures: Vec<(Build, Failure)>,
    /// What stands in for a cell that cannot be seen without a GPU.
    pub stored_cells: Vec<Cell>,
}

impl Regression {
    pub fn of(finding: &Finding) -> Regression {
        let stored_cells = if finding.is_built_in { finding.matrix.clone() } else { Vec::new() };
        Regression {
            failures: finding.failing_builds(),
            stored_cells,
            ..Regression::of_suspect(finding.name(), &finding.as_suspect(), &finding.target)
        }
    }

    pub fn of_suspect(name: String, Suspect { instance, build, failure, .. }: &Suspect, target: &Target) -> Regression {
        let (arch, flags, failures) = (target.arch.clone(), target.flags.clone(), vec![(*build, failure.clone())]);
        Regression { name, instance: instance.clone(), arch, flags, failures, stored_cells: Vec::new() }
    }

    fn line(&self) -> Line {
        let records =
            || self.failures.iter().map(|(build, it)| (*build, FailureRecord::of(self.instance.as_ref(), it)));
        Line {
            name: self.name.clone(),
            case: self.instance.text_for_shrinking(),
            neighbours: self.instance.neighbour_texts(),
            arch: self.arch.to_string(),
            flags: Target::text_of_flags(&self.flags),
            wrong: records().filter_map(|(build, it)| Some((build, it.observed?))).collect(),
            output: records().find_map(|(_, it)| it.output),
            failed: records().filter_map(|(build, it)| Some((build, it.failure.zip(it.message)?))).collect(),
        }
    }
}

impl Line {
    fn read(self, kinds: Kinds) -> Result<Regression> {
        let instance = read_instance(kinds, None, &self.case, &self.neighbours)?;
        let wrong = |(build, bits)| {
            let record =
                FailureRecord { observed: Some(bits), output: self.output.clone(), failure: None, message: None };
            Ok((build, record.read(instance.as_ref())?))
        };
        let failed = |(build, (how, message))| Ok((build, Failure::NoResult(NoResult { how, message, place: None })));
        let failures = self.wrong.into_iter().map(wrong).chain(self.failed.into_iter().map(failed));
        let failures = failures.collect::<Result<_>>()?;
        let (flags, arch) = (Target::split_flags(&self.flags)?, Arch::parse(&self.arch)?);
        Ok(Regression { name: self.name, instance, arch, flags, failures, stored_cells: Vec::new() })
    }
}

fn version(text: &str) -> Option<u64> {
    serde_json::from_str::<serde_json::Value>(text.lines().next()?).ok()?[MARKER].as_u64()
}

pub fn is_regression_file(text: &str) -> bool {
    version(text).is_some()
}

pub fn read(kinds: Kinds, text: &str) -> Result<Vec<Regression>> {
    if let Some(newer) = version(text).filter(|&it| it > VERSION) {
        return Err(Error::Input(format!("regression format {newer} needs a newer cufold")));
    }
    let regression =
        |text: &str| serde_json::from_str::<Line>(text).map_err(|cause| Error::Input(cause.to_string()))?.read(kinds);
    let lines = text.lines().zip(1..).skip(1).filter(|(line, _)| !line.trim().is_empty());
    lines.map(|(line, number)| regression(line).map_err(|error| error.at(format_args!("line {number}")))).collect()
}

pub fn text(cases: &[Regression]) -> String {
    let lines = std::iter::once(json!({ MARKER: VERSION })).chain(cases.iter().map(|it| json!(it.line())));
    lines.map(|line| format!("{line}\n")).collect()
}

/// Refuses to replace a file of another kind.
pub fn write(path: &Path, cases: &[Regression]) -> Result<()> {
    if crate::text::read(path).is_ok_and(|old| !is_regression_file(&old)) {
        return Err(Error::file("replace", path, "it holds no regression cases; name another file"));
    }
    write_whole(path, &text(cases))
}
