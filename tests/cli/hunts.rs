use crate::{CUDA_HOME, LLRINT_BUG, Ran, Scratch, in_project};
use std::process::Command;

#[test]
fn a_sweep_finds_shrinks_and_saves_the_llrint_bug_and_a_baseline_then_knows_it() {
    let scratch = Scratch::new();
    let sweep = |baseline: &[&str]| {
        scratch.run(&[&["sweep", "--ops", "llrint,lrint", "--no-gpu", "--json"], baseline].concat())
    };
    let ran = sweep(&["--baseline", "none", "--out", "it's here"]).exits(1);
    let [finding] = &ran.violations()[..] else { panic!("{}", ran.stdout) };
    assert_eq!([&finding["expression"], &finding["stage"], &finding["ops"][0]], [LLRINT_BUG, "ptxas", "llrint"]);
    assert_eq!(finding["related"][0]["case"], LLRINT_BUG[1..]);
    let summary = ran.summary();
    let undecided: u64 = summary["undecided"].as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum();
    assert_eq!(summary["generated"], summary["judged"].as_u64().unwrap() + undecided);
    assert_eq!(summary["needed_gpu"], 0);

    let folder = finding["folder"].as_str().unwrap();
    let read = |name: &str| std::fs::read_to_string(scratch.path(folder).join(name)).unwrap();
    assert!(read("repro.cu").lines().count() <= 31 && read("report.md").contains(&read("repro.cu")));
    assert_eq!(sweep(&["--baseline", "it's here"]).exits(0).violations()[0]["known"], true);
    assert_eq!(sweep(&[]).exits(0).violations()[0]["known_as"], "rint-to-integer-above-half");

    let status = |ran: Ran| ran.summary()["replayed"][0]["status"].clone();
    assert_eq!(status(scratch.run(&["replay", folder, "--no-gpu", "--json"]).exits(1)), "still wrong");
    assert_eq!(
        status(scratch.run(&["replay", folder, "--no-gpu", "--json", "--arch", "sm_120"]).exits(0)),
        "no longer wrong"
    );
}

#[test]
fn every_known_expression_is_a_violation_again_in_what_an_h100_returned() {
    let scratch = Scratch::new();
    let args = ["replay", &in_project("triage"), "--recording", &in_project("tests/data/corpus.recording"), "--json"];
    let ran = scratch.run(&args).exits(1);
    let folders = std::fs::read_dir(in_project("triage")).unwrap();
    let records = folders.filter_map(|it| std::fs::read(it.unwrap().path().join("finding.json")).ok());
    let is_in_this_toolkit = |record: &Vec<u8>| {
        let record: serde_json::Value = serde_json::from_slice(record).unwrap();
        let is_its_own = |cell: &serde_json::Value| cell["toolkit"] == "13.0.88" && cell["arch"] == record["arch"];
        crate::cells_of(&record).iter().any(|cell| is_its_own(cell) && cell["status"] == "present")
    };
    // The recording is of the corpus, which holds no programs. Those are interpreted.
    let is_program =
        |record: &Vec<u8>| serde_json::from_slice::<serde_json::Value>(record).unwrap()["program"].is_string();
    let (programs, expressions): (Vec<_>, Vec<_>) = records.filter(is_in_this_toolkit).partition(is_program);
    let (interpreted, violations): (Vec<_>, Vec<_>) =
        ran.violations().into_iter().partition(|it| it["program"].is_string());
    assert_eq!(interpreted.len(), programs.len());
    assert_eq!((violations.len(), &ran.summary()["new"]), (expressions.len(), &0.into()), "{}", ran.summary());
    for finding in violations {
        assert_eq!(finding["results"][0]["source"] == "recording", finding["arch"] == "sm_90");
        // What a finding prints is what `check` takes, and the right value is no violation.
        let declarations: Vec<&str> =
            finding["let"].as_array().unwrap().iter().flat_map(|it| ["--let", it.as_str().unwrap()]).collect();
        let judge = |field: &str| {
            let bits = finding[field].as_str().unwrap();
            let (expression, flags) = (finding["expression"].as_str().unwrap(), finding["flags"].as_str().unwrap());
            scratch.run(&[&["check", expression, "--flags", flags, "--observed", bits], &declarations[..]].concat())
        };
        judge("observed").exits(1);
        judge("expected").exits(0);
    }
}

#[test]
fn a_finding_that_needs_a_gpu_is_not_called_fixed_without_one() {
    let (scratch, folder) = (Scratch::new(), in_project("triage/clamp-of-nan"));
    let ran =
        scratch.run(&["replay", &folder, "--no-gpu", "--nvcc", &scratch.nvcc_with_unknown_loads(), "--json"]).exits(2);
    assert_eq!(ran.summary()["readers"]["not_interpreted"]["NEW.E R, desc[UR][R.N]"], 2, "{}", ran.stdout);
    assert_eq!(ran.summary()["replayed"][0]["status"], "needs a GPU");
}

#[test]
fn reproducers_build_with_plain_nvcc() {
    let scratch = Scratch::new();
    for name in ["rint-to-integer-above-half", "copysign-of-nan", "dpx-predicate-with-literal"] {
        let source = in_project(&format!("triage/{name}/repro.cu"));
        Ran::of(
            Command::new(CUDA_HOME.join("bin/nvcc"))
                .args(["-O3", "-arch=sm_90", &source, "-o"])
                .arg(scratch.path(name)),
        )
        .exits(0);
    }
}

#[test]
fn case_files_and_fuzzer_artifacts_replay() {
    let scratch = Scratch::new();
    let artifact = format!("crash-{}", "0".repeat(40));
    scratch.write(&artifact, format!("cufold-cases 1\nsin(1.0)\n3 * {LLRINT_BUG} + 1\n"));
    scratch.write(&"a".repeat(40), [7; 300]);
    let ran = scratch.run(&["replay", &artifact, "--no-gpu", "--json"]).exits(1);
    assert_eq!(ran.violations()[0]["expression"], LLRINT_BUG);
    let summary = scratch
        .run(&[
            "replay",
            &in_project("corpus/floats.cases"),
            &in_project("corpus/integers.cases"),
            &"a".repeat(40),
            "--no-gpu",
            "--json",
        ])
        .exits(0)
        .summary();
    assert!(summary["compiled"].as_u64().unwrap() > 20, "{summary}");
}

#[test]
fn a_campaign_resumes_where_it_stopped_and_refuses_another_seed() {
    let scratch = Scratch::new();
    let fuzz = |more: &[&str]| {
        scratch.run(&[&["fuzz", "--batches", "1", "--no-gpu", "--json", "--resume", "state"], more].concat())
    };
    let first =
        fuzz(&["--seed", "5", "--ops", "fabs,floor,trunc,copysignf", "--strategy", "patterns"]).exits(0).summary();
    let second = fuzz(&[]).exits(0).summary();
    assert_eq!([&first["batches"], &second["batches"], &second["seed"]], [1, 2, 5]);
    assert!(second["generated"].as_u64() > first["generated"].as_u64());
    assert!(fuzz(&["--seed", "6"]).exits(2).stderr.contains("ran with --seed 5"));
}

#[test]
fn a_planted_fault_is_caught_through_the_real_compiler() {
    let lines = Scratch::new()
        .run(&["bench", "faults", "--only", "mulhi", "--batches", "32", "--no-gpu", "--json"])
        .exits(0)
        .json();
    assert_eq!(lines[0]["fate"], "caught");
    assert!(lines[0]["by"].as_str().unwrap().contains("__mulhi"));
}
