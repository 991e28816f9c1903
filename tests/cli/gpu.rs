//! These need an sm_90 GPU, for which the known bugs were recorded.

use crate::{CUDA_HOME, Ran, Scratch, in_project};
use std::io::Write;
use std::process::Command;

fn with_gpu(test: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    let probe = scratch.run(&["check", "1", "--arch", "sm_90"]).exits(0);
    if probe.stderr.contains("running on") {
        return Some(scratch);
    }
    // Written past the test harness, which would hide it.
    std::io::stderr().write_all(format!("SKIPPED gpu::{test}: it needs an sm_90 GPU\n").as_bytes()).unwrap();
    None
}

#[test]
fn a_sweep_finds_the_four_confirmed_bugs_and_the_reader_agrees_with_the_gpu() {
    let Some(scratch) = with_gpu("a_sweep_finds_the_four_confirmed_bugs") else { return };
    let ran = scratch
        .run(&["sweep", "--ops", "llrint,copysign,jn,yn", "--baseline", "none", "--cross-check", "--json"])
        .exits(1);
    assert_eq!(
        ran.violations().iter().map(|finding| finding["ops"][0].clone()).collect::<Vec<_>>(),
        ["llrint", "copysign", "jn", "yn"]
    );
    let tally = &ran.summary()["readers"]["code_with_gpu"];
    assert!(tally["compared"].as_u64().unwrap() > 500 && tally["differing"] == 0, "{tally}");
}

#[test]
fn inputs_reach_the_gpu_bit_for_bit_in_every_variant() {
    let Some(scratch) = with_gpu("inputs_reach_the_gpu_bit_for_bit") else { return };
    let args = ["check", "__float_as_uint(x) + n", "--let", "float x = 0x7f812345; short n = -1", "--strict", "--json"];
    let answer = scratch.run(&args).exits(0).json().remove(0);
    let results = answer["results"].as_array().unwrap();
    assert!(
        results.len() == 14 && results.iter().all(|it| it["bits"] == "0x7f812344" && it["source"] == "gpu"),
        "{answer}"
    );
}

#[test]
fn the_zero_that_fmin_picks_is_divergent_and_no_violation() {
    let Some(scratch) = with_gpu("the_zero_that_fmin_picks_is_divergent") else { return };
    assert_eq!(scratch.run(&["check", "fmin(0.0, -0.0)", "--json"]).exits(0).json()[0]["verdict"], "divergent");
}

#[test]
fn every_known_reproducer_fails_and_one_built_with_g_passes() {
    let Some(scratch) = with_gpu("every_known_reproducer_fails") else { return };
    let path = format!("{}:{}", CUDA_HOME.join("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(Command::new(in_project("scripts/confirm.sh")).arg(in_project("triage")).env("PATH", &path)).exits(0);
    let (source, program) = (in_project("triage/copysign-of-nan/repro.cu"), scratch.path("debug"));
    Ran::of(Command::new(CUDA_HOME.join("bin/nvcc")).args(["-G", "-arch=sm_90", &source, "-o"]).arg(&program)).exits(0);
    Ran::of(&mut Command::new(program)).exits(0);
}
