//! Machine code that is run without a GPU.

use crate::gpu::with_gpu;
use crate::{Json, Scratch, in_project, new_toolkit};
use serde_json::json;

fn files_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(in_project(folder)).unwrap();
    entries.map(|it| it.unwrap().path().to_str().unwrap().into()).collect()
}

#[test]
fn every_calibrated_form_gives_what_a_gpu_gave() {
    let (recordings, mut args) = (files_in("tests/data/calibration"), vec!["calibrate", "--json"]);
    args.extend(["--nvcc", new_toolkit(), "--nvcc", crate::CUDA_HOME.to_str().unwrap()]);
    args.extend(recordings.iter().flat_map(|it| ["--recording", it]));
    let summary = Scratch::new().run(&args).exits(0).summary();
    assert_eq!((&summary["differing"], &summary["cases_interpreted"]), (&json!(0), &summary["cases"]), "{summary}");
    let listed = std::fs::read_to_string(in_project("src/code/machine/calibrated.txt")).unwrap();
    assert_eq!(Vec::from_iter(summary["forms"].as_object().unwrap().keys()), Vec::from_iter(listed.lines()));
}

#[test]
fn the_findings_give_the_wrong_values_that_an_h100_gave() {
    let records = files_in("triage").into_iter().filter_map(|it| std::fs::read_to_string(it + "/finding.json").ok());
    let records: Vec<Json> = records.map(|it| serde_json::from_str(&it).unwrap()).collect();
    let run = Vec::from_iter(records.iter().filter(|it| it["arch"] == "sm_90" && it["gpu"].is_string()));
    let (triage, old) = (in_project("triage"), crate::CUDA_HOME.to_str().unwrap());
    let args = ["matrix", &triage, "--no-gpu", "--arch", "sm_90", "--nvcc", old, "--nvcc", new_toolkit(), "--json"];
    let lines = Scratch::new().run(&args).exits(1).json();
    let mut same = 0;
    for record in &run {
        let cells = lines.iter().find(|it| it["id"] == record["id"]).unwrap()["matrix"].as_array().unwrap();
        let cell = cells.iter().find(|it| it["toolkit"] == record["toolkit"]).unwrap();
        if cell["status"] != "not-testable" && cell["recorded"].is_null() {
            // The value of these two is what a register or the stack happens to hold.
            let is_junk = |it: &&str| record["title"].as_str().unwrap().contains(it);
            let is_junk = ["never writes the high word", "bytes that nothing wrote"].iter().any(is_junk);
            assert!(
                cell["status"] == "present" && (is_junk || cell["bits"] == record["observed"]),
                "{}: {cell}",
                record["id"]
            );
            same += 1;
        }
    }
    assert!(run.len() > 80 && same * 10 >= run.len() * 9, "{same} of {}", run.len());
}

const NEGATED: [&str; 3] = ["-n >> 32", "--let", "parameter long long n = 1"];

#[test]
fn a_bug_of_one_architecture_shows_for_that_alone() {
    let check = |arch, code| {
        let args =
            [&["check"], &NEGATED[..], &["--no-gpu", "--arch", arch, "--nvcc", new_toolkit(), "--json"]].concat();
        Scratch::new().run(&args).exits(code).json().remove(0)
    };
    let wrong = check("sm_120", 1);
    let typed = &wrong["results"][0];
    assert_eq!(
        json!([wrong["verdict"], typed["bits"], typed["source"]]),
        json!(["violation", "0x0000000000000000", "interpreted"])
    );
    assert_eq!(check("sm_100", 0)["verdict"], "conforming");
}

#[test]
fn a_report_says_that_its_value_was_interpreted_and_what_that_rests_on() {
    let scratch = Scratch::new();
    let options = ["--no-gpu", "--arch", "RTX 5090", "--nvcc", new_toolkit(), "--baseline", "none"];
    scratch.run(&[&["reduce"], &NEGATED[..], &options].concat()).exits(1);
    let folder = format!("findings/{}", scratch.findings("findings")[0]);
    let report = scratch.read(&format!("{folder}/report.md"));
    for part in ["The result was interpreted", "has not been run on a real one", "UIADD3"] {
        assert!(report.contains(part), "{part}\n{report}");
    }
    let rests_on = "not been held against a GPU";
    let learnt = scratch.run(&["known", "saturating-sum-of-least-int"]).stdout;
    assert!(!report.contains(rests_on) && learnt.contains(rests_on) && learnt.contains("`VIADD.ISAT`"), "{learnt}");
    assert!(scratch.read(&format!("{folder}/repro.cu")).contains("// Interpreted from the machine code for sm_120"));
    scratch.shell(&format!("nvcc -arch=sm_120 -c {folder}/repro.cu")).exits(0);
}

#[test]
fn the_optimiser_is_not_blamed_for_an_inline_instruction_that_ptxas_gets_wrong_at_every_level() {
    let (scratch, folder) = (Scratch::new(), in_project("triage/shift-count-converted-from-float"));
    let ran = scratch.run(&["replay", &folder, "--no-gpu", "--nvcc", new_toolkit(), "--json"]).exits(1);
    assert_eq!(ran.violations()[0]["stage"], "undetermined");
}

#[test]
fn a_campaign_judges_nearly_every_result_of_each_generation() {
    for arch in ["sm_75", "sm_86", "sm_100a", "sm_120"] {
        let args = ["fuzz", "--no-gpu", "--arch", arch, "--strategy", "ptx", "--seed", "1", "--batches", "1", "--json"];
        let summary = Scratch::new().run(&args).summary();
        let undecided: u64 = summary["results_undecided"].as_object().unwrap().values().flat_map(Json::as_u64).sum();
        let judged = summary["results_judged"].as_u64().unwrap();
        assert!(judged > 20 * undecided && judged > 1000 && summary["needed_gpu"] == 0, "{arch}: {summary}");
    }
}

#[test]
fn the_forms_that_no_h100_has_give_what_their_ptx_means() {
    let ops =
        "__fmul2_rz,__ffma2_rn,__fadd2_ru,ptx_*_of3,ptx_*e2m1x2*,ptx_*e3m2x2*,ptx_*_f32_bf16,ptx_*8x4*,llmin,ullmax";
    for arch in ["sm_100a", "sm_120a"] {
        let args = ["sweep", "--no-gpu", "--arch", arch, "--nvcc", new_toolkit(), "--ops", ops, "--json"];
        let summary = Scratch::new().run(&args).exits(0).summary();
        assert!(summary["results_judged"].as_u64().unwrap() > 10_000, "{arch}: {summary}");
        assert_eq!(json!([summary["needed_gpu"], summary["unconfirmed"]]), json!([0, 0]), "{arch}: {summary}");
    }
}

#[test]
fn calibrating_needs_a_gpu_and_finds_no_difference_on_one() {
    let args = ["calibrate", "--ops", "sin,__umulhi,fdiv*", "--time", "1s", "--record", "few.recording", "--json"];
    let Some(scratch) = with_gpu("calibrating_finds_no_difference") else {
        assert!(Scratch::new().run(&args).exits(3).stderr.contains("calibrate needs a GPU"));
        let checked = Scratch::new().run(&["sweep", "--cross-check"]).exits(3);
        assert!(checked.stderr.contains("--cross-check needs a GPU"));
        return;
    };
    assert!(scratch.run(&["calibrate", "--arch", "sm_75"]).exits(3).stderr.contains("calibrate needs a GPU"));
    let live = scratch.run(&args).exits(0).summary();
    let recorded = scratch.run(&["calibrate", "--recording", "few.recording", "--json"]).exits(0).summary();
    assert!(live["within_error"].as_u64() > Some(0) && live["cases"] == live["cases_interpreted"], "{live}");
    assert!(recorded["forms"].as_object().unwrap().contains_key("IMAD.HI.U32"), "{recorded}");
}
