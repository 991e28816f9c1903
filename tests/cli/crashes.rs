//! The compiler's own crashes and refusals, and the machine's failures that must not pass for them.

use crate::{CUDA_HOME, Ran, Scratch, in_project, new_toolkit};

#[test]
fn an_operation_that_the_debug_build_refuses_is_one_finding_and_costs_no_optimised_result() {
    let scratch = Scratch::new();
    let sweep = |more: &[&str]| {
        let args = ["sweep", "--ops", "__dp4a,__dp2a_lo", "--nvcc", new_toolkit(), "--no-gpu", "--json"];
        scratch.run(&[&args, more].concat())
    };
    let ran = sweep(&["--baseline", "none", "--out", "out"]).exits(1);
    let (refusal, summary) = (&ran.json()[0], ran.summary());
    assert_eq!([&refusal["kind"], &refusal["build"], &refusal["expression"]], ["refusal", "-G", "__dp4a(x, y, z)"]);
    assert_eq!([&summary["crashes"], &summary["violations"]], [1, 0]);
    assert!(
        refusal["related"].as_array().unwrap().len() == 5 && ran.stderr.matches("warning").count() == 1,
        "{}",
        ran.stderr
    );
    assert_eq!(summary["compiled"], summary["generated"]);
    assert!(
        scratch.read(&format!("{}/report.md", refusal["folder"].as_str().unwrap())).contains("The program is valid")
    );
    assert_eq!(sweep(&[]).exits(0).json()[0]["known_as"], "dp4a-refused-in-debug-build");
}

#[test]
fn an_upgrade_that_makes_ptxas_crash_is_broken_whether_the_crash_is_known_or_not() {
    let scratch = Scratch::new();
    let only_wrong_result = in_project("triage/dpx-parameter-read-short");
    // Among the built-in findings, the upgrade also brings a wrong result of these functions.
    for (more, out, broken) in [(&["--baseline", &only_wrong_result][..], "unknown", 1), (&[], "known", 2)] {
        let args =
            ["compare", &CUDA_HOME.to_string_lossy(), new_toolkit(), "--known-only", "--ops", "__vibmax*", "--no-gpu"];
        let ran = scratch.run(&[&args, &["--json", "--out", out][..], more].concat()).exits(1);
        assert_eq!([&ran.json()[0]["change"], &ran.json()[0]["kind"]], ["broken", "crash"]);
        let folders: Vec<String> = scratch.list(out).into_iter().filter(|name| name.starts_with("crash-")).collect();
        assert!(ran.summary()["broken"] == broken && folders.len() == 1, "{}", ran.stdout);
        assert!(scratch.read(&format!("{out}/{}/report.md", folders[0])).contains("the failure is in ptxas"));
    }
}

#[test]
fn the_shipped_crashes_show_with_the_new_toolkit_alone() {
    let folders =
        ["dp4a-refused-in-debug-build", "dpx-predicates-crash-ptxas"].map(|it| in_project(&format!("triage/{it}")));
    for (nvcc, code, state) in [(&*CUDA_HOME.to_string_lossy(), 0, "fixed"), (new_toolkit(), 1, "still there")] {
        let summary =
            Scratch::new().run(&["replay", &folders[0], &folders[1], "--nvcc", nvcc, "--json"]).exits(code).summary();
        assert_eq!([&summary["replayed"][0]["state"], &summary["replayed"][1]["state"]], [state; 2]);
        assert_eq!([&summary["new_crashes"], &summary["violations"]], [0, 0]);
    }
}

#[test]
fn a_function_that_no_build_has_is_no_finding_but_breaks_an_upgrade() {
    let scratch = Scratch::new();
    let nvcc = scratch
        .wrap_nvcc(r#"grep -q __brevll "$source" && echo 'error: identifier "__brevll" is undefined' && exit 1"#);
    let summary =
        scratch.run(&["sweep", "--ops", "__brevll", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(0).summary();
    assert_eq!([&summary["crashes"], &summary["judged"]], [0, 0]);
    let ran = scratch
        .run(&["compare", &CUDA_HOME.to_string_lossy(), &nvcc, "--ops", "__brevll", "--no-gpu", "--json"])
        .exits(1);
    assert_eq!([&ran.json()[0]["change"], &ran.json()[0]["kind"]], ["broken", "refusal"]);
}

#[test]
fn a_bad_temporary_folder_or_a_stuck_nvcc_is_named_as_the_cause() {
    let (scratch, args) = (Scratch::new(), ["check", "1.0", "--no-gpu"]);
    std::fs::create_dir(scratch.path("a$b")).unwrap();
    for (folder, cause) in [("absent", "No such file"), ("a$b", "cannot hold `$`")] {
        let said = Ran::of(scratch.command(&args).env("TMPDIR", scratch.path(folder))).exits(3).stderr;
        assert!(said.contains("TMPDIR") && said.contains(cause) && !said.contains("g++"), "{said}");
    }
    let stuck = scratch.wrap_nvcc(r#"[ "$source" = /dev/null ] || exec sleep 600"#);
    let said = scratch.run(&[&args[..], &["--nvcc", &stuck, "--compile-timeout", "2s"]].concat()).exits(3).stderr;
    assert!(said.contains("does not finish even an empty kernel") && !said.contains("g++"), "{said}");
}
