//! Whole programs through the commands, as far as that shows without a GPU.

use crate::triage::planted;
use crate::{CUDA_HOME, LLRINT_BUG, Scratch};

const LOOP: &str = "unsigned sum = 0; for (int i = 0; i < 3; ++i) sum += __brev(sum + x); sum";

#[test]
fn a_campaign_of_programs_judges_them_all_and_resumes() {
    let scratch = Scratch::new();
    let args =
        ["fuzz", "--strategy", "programs", "--seed", "1", "--batches", "1", "--no-gpu", "--json", "--resume", "state"];
    let first = scratch.run(&args).exits(0).summary();
    assert!(first["programs"].as_u64() > Some(20) && first["programs"] == first["judged"], "{first}");
    assert!(first["needed_gpu"] == 0 && first["judged"] == first["generated"], "{first}");
    let again = scratch.run(&["fuzz", "--batches", "0", "--no-gpu", "--json", "--resume", "state"]).exits(0).summary();
    assert_eq!([&again["programs"], &again["batches"]], [&first["programs"], &first["batches"]]);
}

#[test]
fn a_bug_that_needs_a_loop_becomes_a_finding_that_every_command_takes() {
    let scratch = Scratch::new();
    let nvcc = planted(&scratch, "nvcc", "13.0.88", "/for (/s/ < / <= /");
    let ran = scratch.run(&["reduce", LOOP, "--let", "unsigned x = 5", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(1);
    let [finding] = &ran.violations()[..] else { panic!("{}", ran.stdout) };
    assert!(finding["program"].as_str().unwrap().contains("for (") && finding["stage"] == "front-end", "{finding}");
    assert_eq!(scratch.findings("findings").len(), 1);
    scratch.write("renamed", format!("cufold-programs 1\n{}// end of program\n", finding["program"].as_str().unwrap()));
    scratch.run(&["replay", "renamed", "--nvcc", &nvcc, "--no-gpu"]).exits(1);

    let sound = CUDA_HOME.to_string_lossy();
    for (nvcc, code, state) in [(nvcc.as_str(), 1, "still there"), (&*sound, 0, "fixed")] {
        let summary = scratch.run(&["replay", "findings", "--nvcc", nvcc, "--no-gpu", "--json"]).exits(code).summary();
        assert_eq!(summary["replayed"][0]["state"], state);
    }
    let args = ["compare", &sound, &nvcc, "--known-only", "--baseline", "findings", "--no-gpu", "--json"];
    assert_eq!(scratch.run(&args).exits(1).summary()["broken"], 1);
    scratch.run(&["matrix", "findings", "--nvcc", &nvcc, "--arch", "sm_80", "--no-gpu", "--update"]).exits(1);
    assert_eq!(
        scratch.run(&["merge", "findings", "findings", "--out", "all", "--json"]).exits(0).summary()["findings"],
        1
    );
    scratch.run(&["triage", "all", "--no-recheck"]).exits(0);
    scratch.run(&["report", "all", "--junit", "all.xml"]).exits(0);
    assert!(
        scratch.read("all/README.md").contains("In a kernel that does `")
            && scratch.read("all.xml").contains("failures=\"1\"")
    );
    assert!(scratch.read("all/report.html").contains("sm_80"));
}

#[test]
fn a_program_that_shrinks_to_one_expression_joins_that_kinds_causes() {
    let statements = format!("long long sum = 0; for (int i = 0; i < 2; ++i) sum += {LLRINT_BUG}; sum");
    let ran = Scratch::new().run(&["reduce", &statements, "--no-gpu", "--json"]).exits(1);
    let [finding] = &ran.violations()[..] else { panic!("{}", ran.stdout) };
    assert!(finding["known_as"] == "rint-to-integer-above-half" && finding["program"].is_null(), "{finding}");
}

#[test]
fn a_crash_on_a_program_is_shrunk_and_kept() {
    let scratch = Scratch::new();
    let nvcc = scratch.wrap_nvcc(r#"grep -q 'for (' "$source" && ulimit -c 0 && kill -SEGV $$"#);
    let crash = scratch
        .run(&["reduce", LOOP, "--let", "unsigned x = 5", "--nvcc", &nvcc, "--no-gpu", "--json"])
        .exits(1)
        .json()
        .remove(0);
    let program = crash["statements"].as_str().unwrap();
    assert!(crash["kind"] == "crash" && program.contains("for (") && !program.contains("__brev"), "{crash}");
    let summary = scratch.run(&["replay", "findings", "--nvcc", &nvcc, "--json"]).exits(1).summary();
    assert_eq!(summary["replayed"][0]["state"], "still there");
}

#[test]
fn a_crash_on_a_program_that_is_one_expression_joins_the_crashes_of_those() {
    let scratch = Scratch::new();
    let nvcc = scratch.wrap_nvcc(r#"grep -q __brev "$source" && ulimit -c 0 && kill -SEGV $$"#);
    let ran = scratch.run(&["reduce", LOOP, "--let", "unsigned x = 5", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(1);
    let crash = ran.json().remove(0);
    assert!(crash["expression"] == "__brev(x)" && crash["statements"].is_null(), "{crash}");
    assert_eq!(ran.summary()["crashes"], 1);
}

#[test]
fn nothing_imports_the_command_line_and_the_lower_layers_name_no_kind_of_case() {
    let (root, mut files) = (crate::in_project("src"), 0);
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        let (path, text) = (entry.path().strip_prefix(&root).unwrap(), std::fs::read_to_string(entry.path()).unwrap());
        let is_lower = path.starts_with("toolchain") || path.starts_with("run");
        files += usize::from(is_lower);
        assert!(path.starts_with("cli") || !text.contains("crate::cli"), "{path:?}");
        assert!(!is_lower || !(text.contains("crate::expr") || text.contains("crate::program")), "{path:?}");
    }
    assert!(files > 20);
}
