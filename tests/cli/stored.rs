//! Stored files open, whoever saved them last, and a damaged one costs nothing but itself.

use crate::faults::{HANG, has_noted, send, start, wait_until};
use crate::{Ran, Scratch, in_project};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::process::Command;

fn with_copy_of(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    Ran::of(Command::new("cp").arg("-r").arg(in_project(folder)).arg(scratch.path("in"))).exits(0);
    scratch
}

#[test]
fn two_folders_of_one_id_from_the_first_release_open_and_become_one() {
    let scratch = with_copy_of("tests/data/released/halves");
    scratch.run_without_nvcc(&["merge", "in", "--out", "out"]).exits(0);
    assert_eq!(scratch.findings("out"), ["half-fma-ptxas-71c097", "half-negate-ptxas-79f9af"]);
    scratch.run_without_nvcc(&["report", "in"]).exits(0);
    let summary = scratch.run(&["replay", "in", "--no-gpu", "--json"]).exits(1).summary();
    assert_eq!(summary["replayed"].as_array().unwrap().len(), 3);
}

#[test]
fn a_damaged_folder_is_named_and_skipped_and_the_rest_is_done() {
    let scratch = with_copy_of("tests/data/released/halves");
    for (folder, file) in [("a", "finding.json"), ("b", "crash.json"), ("c", ".1.run.json")] {
        std::fs::create_dir(scratch.path(&format!("in/{folder}"))).unwrap();
        scratch.write(&format!("in/{folder}/{file}"), "{\"format\": 1, \"id");
    }
    std::os::unix::fs::symlink("nowhere", scratch.path("in/d")).unwrap();
    for (args, done) in [
        (&["merge", "in", "--out", "out"][..], "2 findings"),
        (&["report", "in"], "report.html"),
        (&["replay", "in", "--no-gpu"], "replayed: half-negate"),
        (&["matrix", "in", "--no-gpu", "--nvcc", &crate::CUDA_HOME.to_string_lossy()], "half-negate"),
        (&["triage", "in", "--no-recheck"], "half-negate-ptxas-79f9af: written again"),
        (&["sweep", "--ops", "__brev", "--no-gpu", "--baseline", "in"], "findings: 0"),
    ] {
        let ran = scratch.run(args).exits(2);
        let are_named = ["in/a/finding.json", "in/b/crash.json", "in/d"].iter().all(|it| ran.stderr.contains(it));
        assert!(are_named && ran.stdout.contains(done), "{args:?}: {}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn every_text_file_opens_as_utf_16_and_with_any_line_ends() {
    let scratch = with_copy_of("tests/data/released");
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let run = scratch.list("in").into_iter().find(|name| name.ends_with(".run.json")).unwrap();
    let (finding, crash) = ("rint-to-integer-above-half/finding.json", "crash-981453/crash.json");
    for name in
        [finding, crash, "regressions.jsonl", "integers.cases", "campaign.json", &run].map(|it| format!("in/{it}"))
    {
        scratch.write(&name, utf16(scratch.read(&name).replace('\n', "\r")));
    }
    let files = [finding, crash, "regressions.jsonl", "integers.cases"].map(|it| format!("in/{it}"));
    let args = [&["replay", "--no-gpu", "--json"][..], &files.each_ref().map(String::as_str)].concat();
    let summary = scratch.run(&args).exits(1).summary();
    assert!(
        summary["replayed"].as_array().unwrap().len() == 4 && summary["generated"].as_u64() > Some(10),
        "{summary}"
    );
    scratch.run(&["fuzz", "--resume", "in/campaign.json", "--batches", "0", "--no-gpu"]).exits(0);
    scratch.run(&["report", "in"]).exits(0);
    assert!(["crash-981453", "sweep --ops"].iter().all(|part| scratch.read("in/report.html").contains(part)));
}

#[test]
fn a_bundle_and_a_recording_of_an_earlier_release_are_read_to_their_end() {
    let (scratch, released) = (Scratch::new(), in_project("tests/data/released"));
    // A bundle is read whole before a GPU is sought.
    let ran = scratch.run_without_nvcc(&["run", &format!("{released}/product.bundle")]);
    assert!(ran.code == 0 || ran.stderr.contains("running a bundle needs a GPU"), "{}", ran.stderr);
    let ran = scratch.run_without_nvcc(&["replay", &format!("{released}/version-2.recording"), "--json"]).exits(1);
    assert_eq!(ran.violations()[0]["known_as"], "mul24-square-sign");
}

#[test]
fn programs_crashes_and_covers_of_an_earlier_release_are_written_again_whole() {
    let scratch = with_copy_of("tests/data/released/programs");
    scratch.run_without_nvcc(&["merge", "in", "--out", "out"]).exits(0);
    let records = |folder: &str| {
        let files = walkdir::WalkDir::new(scratch.path(folder)).min_depth(2).into_iter().flatten();
        let read = |file: walkdir::DirEntry| serde_json::from_slice::<Json>(&std::fs::read(file.path()).ok()?).ok();
        BTreeMap::from_iter(files.filter_map(read).map(|it| (it["id"].to_string(), it)))
    };
    let (old, new) = (records("in"), records("out"));
    assert!(old.len() == 4 && old.values().any(|it| it["covers"].is_array()));
    for (id, record) in old {
        // The words of a rule are worked out anew, and another test follows the matrix into its new format.
        let is_kept = |field: &str| !["rule", "matrix", "format", "cufold_crash"].contains(&field);
        for (field, value) in record.as_object().unwrap().iter().filter(|(field, _)| is_kept(field)) {
            assert_eq!(&new[&id][field], value, "{id} {field}");
        }
    }
    let summary = scratch.run(&["replay", "in/fuzzer-input", "--no-gpu", "--json"]).summary();
    assert_eq!(summary["generated"], 3, "{summary}");
}

#[test]
fn a_campaign_of_an_earlier_release_keeps_its_programs_crashes_and_what_waited() {
    let scratch = with_copy_of("tests/data/released/programs");
    let args = ["fuzz", "--resume", "in/campaign.json", "--batches", "0", "--no-gpu", "--baseline", "none", "--json"];
    let ran = scratch.run(&args).exits(1);
    let kinds = Vec::from_iter(ran.violations().into_iter().map(|it| it["case_kind"].clone()));
    assert_eq!(kinds, ["expression", "program", "program"]);
    // The last is the program that waited.
    let counts = ["judged", "crashes", "unconfirmed"].map(|it| ran.summary()[it].clone());
    assert_eq!(counts, [1875, 1, 0]);
}

#[test]
fn a_cover_decides_nothing_and_a_rewrite_does() {
    let scratch = with_copy_of("tests/data/released/rint-to-integer-above-half");
    let (file, case) = ("in/finding.json", "ceil(0x1.fffffffffffffp+1023)");
    let mut record: Json = serde_json::from_str(&scratch.read(file)).unwrap();
    record["stage"] = "front-end".into();
    record["matrix"] = json!([]);
    scratch.write("huge.cases", format!("cufold-cases 1\n{case}\n"));
    let mut known_as = |field: &str, value: Json| {
        record[field] = json!([value]);
        scratch.write(file, record.to_string());
        scratch.run(&["replay", "huge.cases", "--no-gpu", "--baseline", "in", "--json"])
    };
    let cover = json!({"shape": "ceil(c)", "let": "constexpr double c", "when": "true", "anywhere": true});
    assert_eq!(known_as("covers", cover).violations()[0]["known"], false);
    assert_eq!(known_as("rewrites", json!({"from": "ceil(c)", "to": "0x1p63"})).violations()[0]["known"], false);
    assert_eq!(known_as("rewrites", json!({"from": "ceil(c)", "to": "-0x1p63"})).violations()[0]["known_as"], "in");
    let refused = known_as("rewrites", json!({"from": "ceil(c", "to": "0"})).exits(2);
    assert!(refused.stderr.contains("in/finding.json") && refused.stderr.contains("ceil(c"), "{}", refused.stderr);
}

#[test]
fn a_new_folder_for_a_known_bug_says_which_it_is_unless_the_baseline_is_empty() {
    let scratch = Scratch::new();
    scratch.write("a.cases", "cufold-cases 1\n__double2int_rn(0x1.0000000000001p-1)\n");
    for (out, options, is_named) in [("known", &[][..], true), ("blind", &["--baseline", "none"], false)] {
        let ran = scratch.run(&[&["replay", "a.cases", "--no-gpu", "--json", "--out", out], options].concat());
        let report = scratch.read(&format!("{out}/{}/report.md", scratch.findings(out)[0]));
        let says = ["rint-to-integer-above-half", "12.8.93"].map(|it| report.contains(it));
        assert_eq!((says, &ran.violations()[0]["known"]), ([is_named; 2], &is_named.into()), "{report}");
    }
}

#[test]
fn a_second_run_on_one_resume_file_is_refused_until_the_first_has_ended() {
    let (scratch, fuzz) = (Scratch::new(), ["fuzz", "--resume", "state", "--ops", "__brev", "--no-gpu"]);
    let nvcc = scratch.wrap_nvcc(&format!(r#"[ -s "$source" ] && {{ {HANG}; }}"#));
    let mut first = start(&scratch, &[&fuzz[..], &["--nvcc", &nvcc]].concat());
    wait_until(|| has_noted(&scratch, "stuck"));
    let second = [&fuzz[..], &["--batches", "0"]].concat();
    let refused = scratch.run(&second);
    wait_until(|| first.try_wait().unwrap().ok_or_else(|| send(&first, libc::SIGINT)).is_ok());
    assert!(refused.exits(2).stderr.contains("another run is using it"));
    scratch.run(&second).exits(0);
}
