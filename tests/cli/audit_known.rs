//! `cufold audit` on the known bugs, each in an ordinary kernel whose launches it must invent.

use crate::audit::audit;
use crate::{Scratch, cells_of, in_project, new_toolkit};
use serde_json::Value as Json;

/// The files with a kernel for each bug that was not found as a whole kernel.
const FILES: [&str; 2] = ["tests/data/affected.cu", "tests/data/affected_earlier.cu"];

struct Bug {
    name: String,
    finding: Json,
}

/// One finding for each cause of a wrong result.
fn bugs() -> Vec<Bug> {
    let bug = |folder: std::fs::DirEntry| {
        let finding: Json =
            serde_json::from_str(&std::fs::read_to_string(folder.path().join("finding.json")).ok()?).unwrap();
        finding["same_as"].is_null().then(|| Bug { name: folder.file_name().into_string().unwrap(), finding })
    };
    let mut all = Vec::from_iter(std::fs::read_dir(in_project("triage")).unwrap().flatten().filter_map(bug));
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

impl Bug {
    fn text(&self, field: &str) -> &str {
        self.finding[field].as_str().unwrap_or_default()
    }

    fn verdict_in(&self, build: &str) -> Option<&Json> {
        self.finding["results"]
            .as_array()?
            .iter()
            .find(|it| it["build"].as_str().unwrap().ends_with(build))
            .map(|it| &it["verdict"])
    }

    /// An expression's finding has no such build, and there `-G` speaks for it.
    fn is_right_without_ptxas(&self) -> bool {
        let by_debug = || self.text("stage") == "ptxas" && self.verdict_in("-G").is_none_or(|it| it == "conforming");
        self.verdict_in("-Xptxas -O0").map_or_else(by_debug, |it| it == "conforming")
    }

    /// The file and the pattern of the kernel. A comment names the bug in that kernel, or in a function before it.
    fn kernel(&self, scratch: &Scratch) -> Option<(String, String)> {
        if self.text("case_kind") == "kernel" {
            let lines = self.text("program").lines().filter(|it| !it.contains("// cufold-run:"));
            let file =
                format!("{}.{}", self.name, if self.text("program").contains(".version") { "ptx" } else { "cu" });
            scratch.write(&file, String::from_iter(lines.flat_map(|it| [it, "\n"])));
            return Some((file, "*".into()));
        }
        FILES.map(in_project).into_iter().find_map(|file| {
            let text = std::fs::read_to_string(&file).unwrap();
            let start = text[..text.find(&format!("  // {}\n", self.name))?].rfind("\n\n")?;
            Some((file, text[start..].split_once("__global__ void ")?.1.split('(').next()?.into()))
        })
    }

    /// The violations in its kernel, for its own architecture and flags. `None` if it has no kernel.
    fn hits(&self, release: &str, more: &[&str]) -> Option<Vec<Json>> {
        let (scratch, flags) = (Scratch::new(), format!("--flags={}", self.text("flags")));
        let (file, kernel) = self.kernel(&scratch)?;
        let arch = if self.text("program").contains("wgmma.") { "sm_90a" } else { self.text("arch") };
        let args = [&file, "--kernel", &kernel, "--nvcc", release, "--arch", arch, &flags];
        // The video instructions share a kernel.
        let is_own = |hit: &Json| kernel != "video" || hit["known_as"] == self.name;
        Some(audit(&scratch, &[&args, more].concat()).violations().into_iter().filter(is_own).collect())
    }

    fn is_shown(&self, more: &[&str]) -> bool {
        self.hits(self.text("toolkit"), more).is_some_and(|it| !it.is_empty())
    }

    fn is_fixed_in(&self, release: &str) -> bool {
        let is_own = |cell: &Json| cell["toolkit"] == release && cell["arch"] == self.text("arch");
        cells_of(&self.finding).iter().any(|it| is_own(it) && it["status"] == "absent")
    }
}

#[test]
fn every_bug_has_a_kernel() {
    let scratch = Scratch::new();
    let lacking = Vec::from_iter(bugs().into_iter().filter(|it| it.kernel(&scratch).is_none()).map(|it| it.name));
    assert_eq!(lacking, ["saturating-sum-of-least-int"], "only -G has this one");
}

#[test]
fn a_sample_of_the_bugs_is_shown_with_an_empty_baseline_and_not_on_a_release_with_the_fix() {
    let (release, all) = (new_toolkit(), bugs());
    let sample = Vec::from_iter(all.iter().filter(|it| it.is_right_without_ptxas()).step_by(6));
    let missed = Vec::from_iter(sample.iter().filter(|it| !it.is_shown(&["--baseline", "none"])).map(|it| &it.name));
    assert!(sample.len() >= 12 && 10 * missed.len() <= sample.len(), "{missed:?}");
    let fixed = Vec::from_iter(sample.iter().filter(|it| it.is_fixed_in(release)));
    assert!(fixed.len() >= 2);
    fixed.iter().for_each(|it| assert_eq!(it.hits(release, &[]), Some(Vec::new()), "{}", it.name));
}

#[test]
fn a_bug_that_the_controls_share_is_shown_by_its_slice() {
    for bug in bugs().iter().filter(|it| {
        ["fns-of-least-offset", "jn-of-zero", "complex-sqrt-left-half", "shift-count-converted-from-float"]
            .contains(&&*it.name)
    }) {
        let hits = bug.hits(bug.text("toolkit"), &[]).unwrap();
        assert!(hits.len() == 1 && hits[0]["known_as"] == bug.name, "{}: {hits:?}", bug.name);
    }
}

/// It gives the figures of docs/measurements.md.
#[test]
#[ignore = "it takes ten minutes of one core"]
fn every_known_bug_is_audited() {
    let (release, all) = (new_toolkit(), bugs());
    let count = |what: &str, bugs: Vec<&Bug>, holds: &(dyn Fn(&Bug) -> bool + Sync)| {
        use rayon::prelude::*;
        let others: Vec<_> = bugs.par_iter().with_max_len(1).filter(|it| !holds(it)).map(|it| &it.name).collect();
        println!("{what}: {} of {}; not {others:?}", bugs.len() - others.len(), bugs.len());
        (others.len(), bugs.len())
    };
    let of_ptxas = all.iter().filter(|it| it.is_right_without_ptxas()).collect();
    let (missed, tried) = count("shown with an empty baseline", of_ptxas, &|it| it.is_shown(&["--baseline", "none"]));
    count("shown with the known bugs", all.iter().collect(), &|it| it.is_shown(&[]));
    let fixed = all.iter().filter(|it| it.is_fixed_in(release)).collect();
    let (wrong, _) = count("no hit with the fix", fixed, &|it| it.hits(release, &[]).is_none_or(|it| it.is_empty()));
    assert!(10 * missed <= tried && wrong == 0);
}
