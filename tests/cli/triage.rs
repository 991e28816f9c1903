//! Reducing, matrices, comparing toolkits, bundles, and what the released version stored.

use crate::{CUDA_HOME, LLRINT_BUG, Ran, Scratch, in_project};
use serde_json::{Value as Json, json};
use std::os::unix::fs::PermissionsExt;

const LLRINT_FOLDER: &str = "triage/rint-to-integer-above-half";

/// The real nvcc under another version, with a bug planted by rewriting its input.
pub fn planted(scratch: &Scratch, name: &str, version: &str, rewrite: &str) -> String {
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 'release, V{version}'\n\
         for it; do case $it in *.cu) sed -i '{rewrite}' \"$it\";; esac; done\nexec '{}' \"$@\"\n",
        CUDA_HOME.join("bin/nvcc").display()
    );
    scratch.write(name, script);
    std::fs::set_permissions(scratch.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    format!("./{name}")
}

fn states(ran: &Ran) -> Vec<Json> {
    ran.summary()["replayed"].as_array().unwrap().iter().map(|it| it["state"].clone()).collect()
}

#[test]
fn a_bug_in_a_tree_of_fifty_operations_shrinks_to_one_in_few_rounds_and_loses_its_flags() {
    let grown = |tree: String, n: usize| format!("({tree} {} llabs({n}LL))", ["+", "^", "-"][n % 3]);
    let tree = (0..23).fold("llrint(fmax(0.25 + 0x1.0000000000002p-2, sqrt(0.0625)))".into(), grown);
    let scratch = Scratch::new();
    let ran = scratch.run(&["reduce", &tree, "--flags", "-lineinfo", "--no-gpu", "--json"]).exits(1);
    let [finding] = &ran.violations()[..] else { panic!("{}", ran.stdout) };
    assert_eq!([&finding["expression"], &finding["flags"], &finding["stage"]], [LLRINT_BUG, "", "ptxas"]);
    assert!(ran.summary()["rounds"].as_u64().unwrap() + ran.summary()["rounds_explaining"].as_u64().unwrap() <= 20);

    assert_eq!(finding["extent"][0]["range"], json!(["0x1.0000000000001p-1", "0x1.0000000000001p-1"]));
    assert_eq!(finding["workaround"]["code"], "(long long)rint(0x1.0000000000001p-1)");
    let report = std::fs::read_to_string(scratch.path(finding["folder"].as_str().unwrap()).join("report.md")).unwrap();
    for part in ["cvt.rni.s64.f64", "STG.E.64", "| Host compiler | gcc", "has not been run on a real one"] {
        assert!(report.contains(part), "{part}: {report}");
    }
}

#[test]
fn reduce_says_so_when_a_finding_does_not_repeat_or_cannot_be_seen() {
    let scratch = Scratch::new();
    let outcome = |folder: &str, more: &[&str]| {
        let ran = scratch.run(&[&["reduce", &in_project(folder), "--no-gpu", "--json"], more].concat()).exits(0);
        ran.summary()["outcome"].as_str().unwrap().to_owned()
    };
    assert_eq!(outcome(LLRINT_FOLDER, &["--arch", "sm_120"]), "it does not repeat");
    assert!(outcome("triage/jn-of-zero", &["--nvcc", &scratch.nvcc_with_unknown_loads()]).contains("needs a GPU"));
}

#[test]
fn an_instruction_that_is_known_to_be_wrong_at_run_time_is_known_when_it_is_read_from_code() {
    let ran = Scratch::new().run(&["reduce", "ptx_fns_b32(0u, 0u, INT_MIN)", "--no-gpu", "--json"]).exits(1);
    assert_eq!(ran.violations()[0]["known_as"], "fns-of-least-offset");
}

#[test]
fn the_baseline_does_not_hide_a_new_bug_in_the_operation_of_a_known_one() {
    let scratch = Scratch::new();
    let nvcc = planted(&scratch, "nvcc", "13.0.88", "s/llrint(2.5)/llrint(3.5)/");
    let ran = scratch.run(&["sweep", "--ops", "llrint", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(1);
    let mut found: Vec<_> = ran.violations().iter().map(|it| format!("{} {}", it["expression"], it["known"])).collect();
    found.sort();
    assert_eq!(found, [format!("\"{LLRINT_BUG}\" true"), "\"llrint(2.5)\" false".into()]);
}

#[test]
fn the_matrix_shows_which_architectures_have_the_llrint_bug() {
    let arches = ["sm_80", "sm_90", "sm_120", "compute_90:sm_120"].map(|arch| format!("--arch={arch}"));
    let (folder, nvcc) = (in_project(LLRINT_FOLDER), CUDA_HOME.to_string_lossy());
    let args =
        [&["matrix", &folder, "--nvcc", &nvcc, "--no-gpu", "--json"][..], &arches.each_ref().map(String::as_str)]
            .concat();
    let matrix = Scratch::new().run(&args).exits(1).json().remove(0)["matrix"].take();
    let cells: Vec<_> = matrix.as_array().unwrap().iter().map(|it| [&it["arch"], &it["status"]]).collect();
    assert_eq!(
        cells,
        [["sm_80", "present"], ["sm_90", "present"], ["compute_90:sm_120", "present"], ["sm_120", "absent"]]
    );
}

#[test]
fn compare_tells_broken_from_fixed_and_a_fold_that_went_away_from_both() {
    let scratch = Scratch::new();
    let old = CUDA_HOME.to_string_lossy();
    let new = planted(&scratch, "new", "13.1.0", "s/= llrint(/= (long long)rint(/; s/= floor(-1.5)/= trunc(-1.5)/");
    let changes = |new: &str, ops, more: &[&str], code| {
        let ran =
            scratch.run(&[&["compare", &old, new, "--ops", ops, "--no-gpu", "--json"], more].concat()).exits(code);
        let line = |it: &Json| Some(format!("{} {}", it["change"].as_str()?, it["expression"].as_str()?));
        ran.json().iter().filter_map(line).collect::<Vec<_>>()
    };
    assert_eq!(changes(&new, "llrint,floor", &[], 1), ["broken floor(-1.5)".into(), format!("fixed {LLRINT_BUG}")]);
    let hidden = planted(&scratch, "hidden", "13.1.0", "s/= llrint(/= llrint(in[0].bits * 0.0 + /");
    assert_eq!(changes(&hidden, "llrint", &["--known-only"], 2), [format!("not-testable {LLRINT_BUG}")]);
}

#[test]
fn replay_tells_still_there_from_fixed_and_changed() {
    let scratch = Scratch::new();
    let changed = planted(&scratch, "nvcc", "13.0.88", "s/= llrint(/= llrint(7.0 + /");
    let (folder, mut seen) = (in_project(LLRINT_FOLDER), Vec::new());
    for (option, code) in [(["--arch", "sm_90"], 1), (["--arch", "sm_120"], 0), (["--nvcc", &changed], 1)] {
        seen.extend(states(
            &scratch.run(&[&["replay", &folder, "--no-gpu", "--json"][..], &option].concat()).exits(code),
        ));
    }
    assert_eq!(seen, ["still there", "fixed", "changed"]);
}

#[test]
fn the_corpus_and_the_reports_are_what_cufold_writes_for_the_findings() {
    let scratch = Scratch::new();
    Ran::of(std::process::Command::new("cp").arg("-r").arg(in_project("triage")).arg(scratch.path("triage"))).exits(0);
    scratch.run_without_nvcc(&["triage", "triage", "--no-recheck", "--corpus", "bugs.jsonl"]).exits(0);
    for (own, shipped) in [("triage", "triage"), ("bugs.jsonl", "corpus/bugs.jsonl")] {
        Ran::of(std::process::Command::new("diff").arg("-r").arg(scratch.path(own)).arg(in_project(shipped))).exits(0);
    }
}

#[test]
fn what_an_h100_returned_for_the_corpus_replays_without_a_toolkit() {
    let (scratch, recording) = (Scratch::new(), in_project("tests/data/corpus.recording"));
    let replay =
        |file: &str| scratch.run_without_nvcc(&["replay", &in_project(file), "--recording", &recording, "--json"]);
    let count = std::fs::read_to_string(in_project("corpus/non-bugs.jsonl")).unwrap().lines().count() - 1;
    assert!(count > 0 && states(&replay("corpus/non-bugs.jsonl").exits(0)) == vec!["still legal"; count]);
    let bugs = replay("corpus/bugs.jsonl").exits(1);
    let summary = bugs.summary();
    let replayed = summary["replayed"].as_array().unwrap();
    let named = |state| Vec::from_iter(replayed.iter().filter(|it| it["state"] == state).map(|it| &it["name"]));
    let corpus = std::fs::read_to_string(in_project("corpus/bugs.jsonl")).unwrap();
    let cases = Vec::from_iter(corpus.lines().skip(1).map(|it| serde_json::from_str::<Json>(it).unwrap()));
    let unrecorded = Vec::from_iter(cases.iter().filter(|it| it["arch"] != "sm_90").map(|it| &it["name"]));
    assert_eq!(named("needs a GPU"), unrecorded);
    let in_other_toolkits = [
        "dpx-predicate-after-select",
        "exp-of-llabs-is-zero",
        "folded-sum-rounds-tie-to-odd",
        "odd-square-taken-as-even",
        "predicated-cvt-keeps-high-half",
    ];
    assert_eq!(named("fixed"), in_other_toolkits);
    assert!(
        named("still there").len() + unrecorded.len() + in_other_toolkits.len() == replayed.len()
            && summary["new"] == 0,
        "{summary}"
    );
    let stage = |name: &str| bugs.violations().into_iter().find(|it| it["known_as"] == name).unwrap()["stage"].take();
    assert_eq!(
        ["jn-of-zero", "yn-of-minus-zero", "rint-to-integer-above-half"].map(stage),
        ["library", "library", "ptxas"]
    );
}

#[test]
fn a_bundle_that_an_h100_ran_shows_that_13_5_fixed_mul24() {
    let (scratch, recording) = (Scratch::new(), in_project("tests/data/upgrade.recording"));
    let args =
        ["compare", "13.0.88", "13.5.37", "--known-only", "--ops", "__mul24", "--recording", &recording, "--json"];
    let line = scratch.run_without_nvcc(&args).exits(0).json().remove(0);
    assert_eq!([&line["name"], &line["change"], &line["new"]["source"]], ["mul24-square-sign", "fixed", "recording"]);
    assert_eq!(scratch.run_without_nvcc(&["replay", &recording, "--json"]).exits(1).summary()["new"], 0);
}

#[test]
fn a_bundle_is_never_overwritten_and_one_that_is_cut_short_is_refused() {
    let (scratch, args) = (Scratch::new(), ["check", "x * 3.0f", "--let", "float x = 2", "--bundle", "bundle"]);
    scratch.run(&args).exits(0);
    let bytes = std::fs::read(scratch.path("bundle")).unwrap();
    assert!(scratch.run(&args).exits(2).stderr.contains("exists") && bytes.len() < 20_000);
    scratch.write("half", &bytes[..bytes.len() / 2]);
    assert!(scratch.run(&["run", "half"]).exits(2).stderr.contains("cut short"));
    assert!(scratch.run(&["replay", "bundle"]).exits(2).stderr.contains("cufold run"));
}

#[test]
fn findings_and_recordings_of_the_first_release_still_open() {
    let (scratch, released) = (Scratch::new(), in_project("tests/data/released"));
    let folders = ["copysign-of-nan", "rint-to-integer-above-half"].map(|name| format!("{released}/{name}"));
    let recording = format!("{released}/h100.recording");
    let ran = scratch
        .run(&["replay", &folders[0], &folders[1], "--recording", &recording, "--baseline", &released, "--json"])
        .exits(1);
    assert_eq!((states(&ran), &ran.summary()["new"]), (vec![json!("still there"); 2], &json!(0)));
    scratch.run(&["sweep", "--ops", "lrint", "--no-gpu", "--baseline", &released]).exits(0);
    std::fs::copy(format!("{released}/campaign.json"), scratch.path("state")).unwrap();
    let summary =
        scratch.run(&["fuzz", "--resume", "state", "--batches", "0", "--no-gpu", "--json"]).exits(0).summary();
    assert_eq!([&summary["batches"], &summary["violations"]], [1, 1]);
}

#[test]
fn the_benchmark_holds_a_sweep_against_nvcc_alone() {
    let bench = Scratch::new()
        .run(&["bench", "sweep", "--ops", "fabs", "--no-gpu", "--json"])
        .exits(0)
        .json()
        .pop()
        .unwrap()["bench"]
        .take();
    let number = |field: &Json| field.as_f64().unwrap();
    assert!(number(&bench["cases"]) > 400.0 && number(&bench["ceiling_per_second"]) > 0.0, "{bench}");
    assert!(number(&bench["share_of_cores"]) > 0.0 && number(&bench["drift"]) > 0.0, "{bench}");
    assert!(number(&bench["thread_seconds"]["nvcc"]) > 0.0 && bench["unbatched_per_second"].is_null(), "{bench}");
}
