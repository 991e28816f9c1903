//! Whether one release has one known bug, and how that is known.

use crate::finding::Finding;
use crate::finding::matrix::{Cell, Presence};
use crate::toolchain::version_numbers;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Present,
    Unknown,
    Absent,
}

#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub status: Status,
    /// `run`, `read from code`, `compiled` for a crash, or `not measured`.
    pub measured: &'static str,
    /// More on how it is known, or on why it is not.
    pub note: Option<String>,
}

impl Standing {
    pub fn of(finding: &Finding, release: &str, arch: &str) -> Standing {
        let decided = |cell: &&Cell| cell.arch == arch && cell.status != Presence::NotTestable;
        let Some(cell) = finding.cell(release, arch).filter(decided) else {
            let cells = || finding.matrix.iter().filter(decided);
            let before = cells().rfind(|cell| version_numbers(&cell.toolkit) < version_numbers(release));
            let after = cells().find(|cell| version_numbers(&cell.toolkit) > version_numbers(release));
            let word = |cell: &Cell| if cell.status == Presence::Present { "present" } else { "absent" };
            let nearest: Vec<_> =
                before.iter().chain(&after).map(|it| format!("{} in {}", word(it), it.toolkit)).collect();
            let note = Some(nearest.join(", ")).filter(|it| !it.is_empty());
            return Standing { status: Status::Unknown, measured: "not measured", note };
        };
        Standing {
            status: if cell.status == Presence::Present { Status::Present } else { Status::Absent },
            measured: cell.source.map_or("compiled", crate::run::Source::word),
            note: cell.same_code_as.as_ref().map(|other| format!("the same machine code as {other}, which was run")),
        }
    }
}

impl std::fmt::Display for Standing {
    /// How it is known.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.measured)?;
        self.note.iter().try_for_each(|note| write!(f, ": {note}"))
    }
}
