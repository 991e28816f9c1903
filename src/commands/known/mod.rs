//! The findings that are built into cufold, and what their matrices say of each release. It needs no toolkit.

use crate::error::{Error, Result};
use crate::finding::{Baseline, Finding, releases_of, shipped_files};
use crate::kinds::KINDS;
mod aliases;
mod question;
mod standing;
mod withdrawn;

pub use question::Question;
pub use standing::{Standing, Status, lack_of_support};
pub use withdrawn::withdrawn;

use std::sync::LazyLock;

/// The most harmful first.
pub fn baseline() -> &'static Baseline {
    static SHIPPED: LazyLock<Baseline> = LazyLock::new(|| {
        let mut baseline = Baseline::shipped(KINDS).expect("a test reads the shipped findings");
        baseline.findings.sort_by_cached_key(Finding::rank);
        baseline
    });
    &SHIPPED
}

pub fn findings() -> &'static [Finding] {
    &baseline().findings
}

/// By the name of its folder, or by its id.
pub fn find(name: &str) -> Option<&'static Finding> {
    findings().iter().find(|it| it.name() == name).or_else(|| findings().iter().find(|it| it.id() == name))
}

pub fn named(name: &str) -> Result<&'static Finding> {
    find(name).ok_or_else(|| match withdrawn(name) {
        Some(it) => Error::Input(it.to_string()),
        None => no_such_name(name, findings().iter().map(Finding::name)),
    })
}

pub fn no_such_name(name: &str, names: impl IntoIterator<Item = String>) -> Error {
    let nearest = names.into_iter().min_by_key(|own| strsim::levenshtein(own, name)).unwrap_or_default();
    Error::Input(format!("no known bug is named `{name}`; the nearest is `{nearest}`, and `cufold known` lists all"))
}

/// Every release that some finding was tried with, oldest first.
pub fn releases() -> Vec<&'static str> {
    releases_of(findings())
}

/// The text of a built-in finding's `report.md`.
pub fn report(finding: &Finding) -> &'static str {
    let path = finding.folder.join("report.md");
    shipped_files().find(|(own, _)| *own == path).map_or("", |(_, text)| text)
}
