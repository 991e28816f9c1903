//! A clean word, or an exit status of 0, means that the thing was seen.

use crate::faults::{HANG, all_have_ended, ended, has_noted, send, start, wait_until};
use crate::triage::planted;
use crate::{CUDA_HOME, Ran, Scratch, new_toolkit};
use serde_json::Value as Json;
use std::fs::File;

fn check(expression: &str, declarations: &str, code: i32) -> Json {
    Scratch::new().run(&["check", expression, "--let", declarations, "--no-gpu", "--json"]).exits(code).json().remove(0)
}

#[test]
fn conforming_needs_the_optimised_build_of_the_form_that_was_typed() {
    let scratch = Scratch::new();
    let args = ["check", "fmaxf(fminf(x, 1.0f), 0.0f)", "--let", "float x = 2", "--no-gpu", "--json"];
    let answer =
        scratch.run(&[&args[..], &["--nvcc", &scratch.nvcc_with_unknown_loads()]].concat()).exits(0).json().remove(0);
    assert_eq!([&answer["verdict"], &answer["reason"]], ["undecided", "needs a GPU"]);
    assert!(answer["results"].as_array().unwrap().iter().any(|it| it["verdict"] == "conforming"));
    assert_eq!(check("fmaxf(fminf(x, 1.0f), 0.0f)", "float x = 2", 0)["verdict"], "conforming");
    assert_eq!(check("fmaxf(fminf(x, 1.0f), 0.0f)", "float x = nan", 1)["verdict"], "violation");
}

#[test]
fn named_constants_are_compiled_by_name_and_so_are_their_findings() {
    for (expression, declarations) in [("isinf(NAN)", ""), ("isinf(x)", "constexpr float x = NAN")] {
        let answer = check(expression, declarations, 1);
        assert_eq!(
            [&answer["results"][0]["expression"], &answer["results"][0]["verdict"]],
            ["isinf(NAN)", "violation"]
        );
    }
    let all = "fmin(-FLT_MAX, CUDART_INF) + std::numeric_limits<double>::epsilon() * M_PI";
    let answer = check(all, "", 0);
    assert!(
        answer["verdict"] == "conforming" && answer["results"][0]["expression"].to_string().contains("FLT_MAX"),
        "{answer}"
    );

    let scratch = Scratch::new();
    scratch.write("named.cases", "cufold-cases 1\nisinf(NAN)\n");
    scratch.run(&["replay", "named.cases", "--no-gpu", "--out", "out"]).exits(1);
    assert!(scratch.read(&format!("out/{}/repro.cu", scratch.findings("out")[0])).contains("= isinf(NAN);"));
    scratch.run(&["replay", "out", "--no-gpu"]).exits(1);
}

#[test]
fn a_failed_write_of_results_is_an_error_and_one_of_notes_is_no_panic() {
    let (scratch, full) = (Scratch::new(), || File::options().write(true).open("/dev/full").unwrap());
    for args in [&["check", "1", "--observed", "1", "--json"][..], &["ops", "--ops", "sin"], &["--help"]] {
        assert!(Ran::of(scratch.command(args).stdout(full())).exits(3).stderr.contains("No space left"));
    }
    let ran = Ran::of(scratch.command(&["check", "ceil(1.5)", "--no-gpu"]).stderr(full())).exits(0);
    assert!(ran.stdout.starts_with("conforming"));
}

#[test]
fn an_interrupted_gate_does_not_exit_0() {
    let (old, known_only) = (CUDA_HOME.to_string_lossy(), ["--known-only"]);
    for more in [&known_only[..], &[]] {
        let scratch = Scratch::new();
        let nvcc = scratch.wrap_nvcc(&format!(r#"[ -s "$source" ] && {{ {HANG}; }}"#));
        let args = ["compare", &old, &nvcc, "--ops", "llrint", "--no-gpu", "--json", "--junit", "xml"];
        let child = start(&scratch, &[&args, more].concat());
        wait_until(|| has_noted(&scratch, "stuck"));
        send(&child, libc::SIGTERM);
        assert_eq!(ended(&scratch, child).exits(143).summary()["interrupted"], true);
        assert!(all_have_ended(&scratch.read("stuck")) && scratch.read("xml").contains("errors=\"1\""));
    }
    let scratch = Scratch::new();
    let nvcc = scratch.wrap_nvcc(r#"[ -s "$source" ] && echo >>compiles && until [ -e sent ]; do sleep 0.1; done"#);
    let child = start(&scratch, &["sweep", "--ops", "__brev", "--no-gpu", "--nvcc", &nvcc]);
    wait_until(|| has_noted(&scratch, "compiles"));
    send(&child, libc::SIGINT);
    wait_until(|| scratch.read("stderr").contains("press Ctrl-C again"));
    scratch.write("sent", "");
    ended(&scratch, child).exits(130);
}

#[test]
fn what_an_upgrade_breaks_is_a_failure_in_junit_even_if_it_is_known() {
    let (scratch, buggy) = (Scratch::new(), CUDA_HOME.to_string_lossy());
    let sound = planted(&scratch, "sound", "12.9.1", "s/= llrint(/= (long long)rint(/");
    for (old, new, out, code) in [(sound.as_str(), &*buggy, "broken", 1), (&*buggy, sound.as_str(), "clean", 0)] {
        scratch
            .run(&[
                "compare",
                old,
                new,
                "--known-only",
                "--ops",
                "llrint",
                "--no-gpu",
                "--out",
                out,
                "--junit",
                "own.xml",
            ])
            .exits(code);
        scratch.run(&["report", out, "--junit", "report.xml"]).exits(0);
        for xml in ["own.xml", "report.xml"].map(|name| scratch.read(name)) {
            assert!(xml.contains(&format!(r#"tests="2" failures="{code}" errors="0""#)), "{xml}");
            assert_eq!(xml.matches("<failure ").count(), code as usize);
        }
    }
}

#[test]
fn compare_tries_a_finding_on_its_own_architecture() {
    let args = [
        "compare",
        &CUDA_HOME.to_string_lossy(),
        new_toolkit(),
        "--known-only",
        "--ops",
        "__hmax_nan",
        "--no-gpu",
        "--json",
    ];
    let lines = Scratch::new().run(&args).exits(0).json();
    let line = lines.iter().find(|it| it["name"] == "bfloat16-max-of-zeros").unwrap();
    assert_eq!([&line["arch"], &line["change"]], ["sm_75", "fixed"]);
}

fn table(content: &str, more: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("table", content);
    scratch.run(&[&["check", "sqrt(x)", "--let", "double x", "--table", "table", "--no-gpu"], more].concat())
}

#[test]
fn an_empty_cell_is_named_as_the_nan_of_pandas() {
    let ran = table("x,observed\n4,2\n-1,\n,\n9,3\n", &[]).exits(0);
    for part in ["line 3: `observed` is empty", "line 4: every cell is empty", "pandas writes NaN"] {
        assert!(ran.stderr.contains(part), "{}", ran.stderr);
    }
    assert!(ran.stdout.contains("3 conforming, 0 undecided"), "{}", ran.stdout);
}

#[test]
fn a_table_whose_results_are_in_a_column_of_another_name_is_not_passed_unseen() {
    let content = "x,y\n4,2\n9,4\n";
    assert!(table(content, &[]).exits(2).stderr.contains("give --observed-column y"));
    assert!(table(content, &["--observed-column", "y"]).exits(1).stdout.contains("line 3: violation"));
    assert!(table(content, &["--observed-column", "z"]).exits(2).stderr.contains("no column is named `z`"));
    table(content, &["--observed-column", ""]).exits(0);
    assert!(table("row,x,name\n1,4,a\n2,9,b\n", &[]).exits(0).stderr.contains("each row is compiled"));
}

#[test]
fn a_broken_bound_is_undecided_for_a_toolkit_whose_guide_gives_other_bounds() {
    let verdict = |nvcc, code| {
        let args = ["check", "asinf(0.5f)", "--observed", "0x3f060a96", "--nvcc", nvcc, "--json"];
        Scratch::new().run_without_nvcc(&args).exits(code).json()[0]["verdict"].clone()
    };
    assert_eq!([verdict("12.4", 0), verdict("13.0", 1)], ["undecided", "violation"]);
}
