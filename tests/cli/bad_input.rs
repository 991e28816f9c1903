use crate::Scratch;

#[test]
fn bad_input_exits_with_2_and_says_what_to_do() {
    let scratch = Scratch::new();
    scratch.write("file", "neither a finding nor cases");
    scratch.write("later.json", r#"{"format": 3}"#);
    scratch.write("bad.cases", "cufold-cases 1\n1 +\n");
    for (args, advice) in [
        (&["check", "1 +"][..], "expected a value"),
        (&["check", "sine(1.0)"], "`cufold ops` lists them"),
        (&["check", "~1.5"], "cast the operand"),
        (&["check", "x", "--let", "float x = 1e99"], "does not fit in float"),
        (&["check", "x", "--let", "float x", "--observed", "1"], "give values with --table"),
        (&["check", "1.0f", "--observed", "one"], "the expression has type float"),
        (&["check", "1", "--arch", "hopper"], "write one like sm_90"),
        (&["check", "1", "--arch", "sm_999"], "compiles for sm_75"),
        (&["check", "1", "--flags", "--no-such-flag"], "nvcc does not take --flags"),
        (&["check", "__sin2pif(1.0f)"], "needs CUDA 13.5"),
        (&["check", "1", "--table", "absent.csv"], "cannot read absent.csv"),
        (&["sweep", "--ops", "sine"], "no operation matches `sine`"),
        (&["sweep", "--baseline", "absent"], "is not a folder"),
        (&["sweep", "--out", "file/below"], "cannot write findings in file/below"),
        (&["fuzz", "--time", "soon"], "like 90s"),
        (&["fuzz", "--resume", "file"], "not a campaign's state"),
        (&["replay", "absent"], "cannot read absent"),
        (&["replay", "file"], "nothing to replay"),
        (&["replay", "later.json"], "needs a newer cufold"),
        (&["replay", "bad.cases"], "bad.cases: line 2"),
        (&["toolkit", "install", "13.0; ls"], "not a toolkit version"),
        (&["toolkit", "install", "11.8"], "only from 12.0 on"),
    ] {
        let ran = scratch.run(args).exits(2);
        assert!(ran.stderr.contains(advice), "{args:?}: {}", ran.stderr);
    }
    assert_eq!(std::fs::read_to_string(scratch.path("file")).unwrap(), "neither a finding nor cases");
}

#[test]
fn a_missing_toolkit_exits_with_3_and_says_how_to_get_one() {
    let scratch = Scratch::new();
    for args in [&["check", "1.0"][..], &["sweep", "--nvcc", "absent/nvcc"]] {
        assert!(scratch.run_without_nvcc(args).exits(3).stderr.contains("cufold toolkit install"));
    }
    assert!(
        scratch
            .run(&["check", "1.0", "--nvcc", "true"])
            .exits(3)
            .stderr
            .contains("does not answer --version as nvcc does")
    );
}
