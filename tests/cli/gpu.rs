//! These need an sm_90 GPU, for which the known bugs were recorded.

use crate::{CUDA_HOME, Ran, Scratch, in_project, skipped};
use std::process::Command;

pub fn with_gpu(test: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    let probe = scratch.run(&["check", "1", "--arch", "sm_90"]).exits(0);
    if probe.stderr.contains("running on") {
        return Some(scratch);
    }
    skipped(test, "an sm_90 GPU");
    None
}

#[test]
fn a_sweep_finds_the_four_confirmed_bugs_and_the_reader_agrees_with_the_gpu() {
    let Some(scratch) = with_gpu("a_sweep_finds_the_four_confirmed_bugs") else { return };
    let ran = scratch
        .run(&["sweep", "--ops", "llrint,copysign,jn,yn", "--baseline", "none", "--cross-check", "--json"])
        .exits(1);
    let mut found: Vec<_> =
        ran.violations().iter().map(|it| format!("{} {}", it["ops"][0], it["stage"]).replace('"', "")).collect();
    found.sort();
    assert_eq!(found, ["copysign optimiser", "jn library", "llrint ptxas", "yn library"]);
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

#[test]
fn accuracy_finds_the_published_worst_case_of_expf_from_a_bundle_without_a_toolkit() {
    let Some(scratch) = with_gpu("accuracy_finds_the_published_worst_case") else { return };
    scratch.run(&["accuracy", "expf", "exp", "--bundle", "bundle"]).exits(0);
    let lines = scratch.run_without_nvcc(&["run", "bundle", "--out", "plots", "--json"]).exits(0).json();
    let (double, float) = (&lines[0], &lines[1]);
    assert_eq!((&float["from_exact"]["input"][0], &float["inputs"]), (&"-0x1.bcc73p+3".into(), &(1u64 << 32).into()));
    assert!(
        (0.8..1.5).contains(&double["from_exact"]["ulps"].as_f64().unwrap()) && double["screen"]["off"] == 0,
        "{double}"
    );
    assert!(scratch.path(float["plot"].as_str().unwrap()).is_file());
}

#[test]
fn a_bundle_carries_a_check_to_the_gpu_and_its_recording_brings_the_verdict_back() {
    let Some(scratch) = with_gpu("a_bundle_carries_a_check_to_the_gpu") else { return };
    let check = ["check", "copysign(x, -1.0)", "--let", "double x = nan"];
    scratch.run(&[&check[..], &["--bundle", "bundle"]].concat()).exits(1);
    scratch.run_without_nvcc(&["run", "bundle", "--record", "tape"]).exits(1);
    scratch.run_without_nvcc(&[&check[..], &["--recording", "tape"]].concat()).exits(1);
}

#[test]
fn a_scan_finds_the_one_input_in_four_billion_that_a_planted_bug_has() {
    let Some(scratch) = with_gpu("a_scan_finds_the_one_input") else { return };
    let rewrite = "s/fabsf(x)/(x == 0x1.234568p+5f ? 7.0f : fabsf(x))/g";
    let nvcc = crate::triage::planted(&scratch, "nvcc", "13.0.88", rewrite);
    let args = [
        "fuzz",
        "--ops",
        "fabsf,fminf",
        "--strategy",
        "uniform",
        "--batches",
        "5",
        "--seed",
        "1",
        "--nvcc",
        &nvcc,
        "--json",
    ];
    let ran = scratch.run(&args).exits(1);
    assert!(ran.violations().iter().any(|it| it["let"][0] == "float x = 0x1.234568p+5"), "{}", ran.stdout);
}

#[test]
fn every_input_of_a_16_bit_function_is_judged() {
    let Some(scratch) = with_gpu("every_input_of_a_16_bit_function_is_judged") else { return };
    let summary = scratch.run(&["sweep", "--ops", "hsqrt,h2rint", "--json"]).exits(0).summary();
    assert!(summary["results_judged"].as_u64() > Some(4 * 65_535), "{summary}");
    let measured = scratch.run(&["accuracy", "half:hsin", "--json"]).exits(0).json().remove(0);
    assert!(measured["inputs"] == 65_536 && measured["as_counted"]["counted"] == 0.0, "{measured}");
}

#[test]
fn pairs_and_complex_numbers_come_back_whole_by_every_road() {
    let Some(scratch) = with_gpu("pairs_and_complex_numbers_come_back_whole") else { return };
    for (expression, declarations, value) in [
        ("z - conj(w)", "complex<double> z = (1, 2), w = (8, 4)", "(-7.0, 6.0)"),
        ("__lowhigh2highlow(x) * x", "half2 x = (3, -5)", "(-15.0, -15.0)"),
        ("(float)x", "__nv_fp6_e3m2 x = -28", "-28.0"),
    ] {
        let args = ["check", expression, "--let", declarations, "--road", "nvrtc,jit", "--strict", "--json"];
        let answer = scratch.run(&args).exits(0).json().remove(0);
        let results = answer["results"].as_array().unwrap();
        assert!(results.len() >= 12 && results.iter().all(|it| it["value"] == value), "{answer}");
    }
    let args = ["check", "cosh(z)", "--let", "thrust::complex<float> z = 3+0.5j", "--tolerance", "8ulp", "--json"];
    assert_eq!(scratch.run(&args).exits(0).json()[0]["verdict"], "conforming");
}

#[test]
fn a_reproducer_shows_a_bug_by_either_road_and_passes_a_right_result() {
    let Some(scratch) = with_gpu("a_reproducer_shows_a_bug_by_either_road") else { return };
    let sum = "x + y; complex<double> x = (1, 2); parameter complex<double> y = (3, 4)";
    for (name, build) in [("nvrtc", "NVRTC"), ("jit", "driver JIT")] {
        for (case, bytes, code) in [(crate::LLRINT_BUG, 8, 1), (sum, 16, 0)] {
            crate::surface::reproducer(&scratch, name, case, "sm_90", build, &format!("0x{}", "00".repeat(bytes)));
            Ran::of(&mut crate::surface::built(&scratch, name)).exits(code);
        }
    }
}

#[test]
fn optimised_code_that_faults_or_never_ends_is_a_finding_whose_reproducer_shows_it() {
    let statements = "unsigned sum = 0; for (int i = 0; i < 3; ++i) sum += __brev(sum + x); sum";
    for (planted, failure) in [("*(volatile int*)8 = 0;", "fault"), ("while (clock64() >= 0);", "endless-run")] {
        let Some(scratch) = with_gpu("optimised_code_that_faults_or_never_ends") else { return };
        let edit = format!(r#"sed -i '/for (int v/s/{{$/{{ {planted}/' "$source""#);
        let nvcc = scratch.wrap_nvcc(&format!(r#"case " $* " in *" -G "*) ;; *) [ -s "$source" ] && {edit}; esac"#));
        let ran = scratch.run(&["reduce", statements, "--let", "unsigned x = 5", "--nvcc", &nvcc, "--json"]).exits(1);
        let [finding] = &ran.violations()[..] else { panic!("{}{}", ran.stdout, ran.stderr) };
        assert!(finding["failure"] == failure && finding["observed"].is_null(), "{finding}");
        let build = format!("-arch=sm_90 {}/repro.cu -o repro && ./repro", finding["folder"].as_str().unwrap());
        scratch.shell(&format!("nvcc {build}")).exits(0);
        scratch.shell(&format!("./nvcc {build}")).exits(1);
    }
}

#[test]
fn the_gpu_confirms_the_hits_of_an_audit_and_their_reproducers_fail_with_the_interpreted_values() {
    let Some(scratch) = with_gpu("the_gpu_confirms_the_hits_of_an_audit") else { return };
    let args = [
        "audit",
        &in_project("tests/data/affected.cu"),
        "--kernel",
        "t*",
        "--baseline",
        "none",
        "--no-cache",
        "--json",
    ];
    let on_gpu = scratch.run(&args).exits(1).violations();
    let interpreted = scratch.run(&[&args[..], &["--no-gpu", "--out", "found"]].concat()).exits(1).violations();
    let values = |hits: &[serde_json::Value]| Vec::from_iter(hits.iter().map(|it| it["observed"].clone()));
    assert!(on_gpu.len() >= 5 && on_gpu.iter().all(|it| it["source"] == "gpu"), "{on_gpu:?}");
    assert_eq!(values(&on_gpu), values(&interpreted));
    for folder in scratch.findings("found") {
        let build = "nvcc -arch=sm_90 -cubin repro.ptx && nvcc repro.cu -o repro && ./repro";
        assert!(scratch.shell(&format!("cd found/{folder} && {build}")).exits(1).stdout.contains("actual"), "{folder}");
    }
}
