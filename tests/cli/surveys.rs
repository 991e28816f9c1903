//! Many findings on many targets: the files that they share, the stored matrix, and gates that tested too little.

use crate::faults::{HANG, ended, has_noted, send, start, wait_until};
use crate::{Json, Ran, Scratch, cells_of, in_project, new_toolkit};
use serde_json::json;

/// With nvcc 13.0.88, the code of each holds its result as a constant.
const CONSTANT: [&str; 10] = [
    "bit-field-store-lost-in-loop",
    "ceil-of-huge-literal",
    "constant-nan-equals-itself",
    "fdim-of-constant-nan",
    "folded-sum-rounds-tie-to-odd",
    "isinf-of-constant-nan",
    "narrowed-nan-is-infinite",
    "narrowed-subnormal-is-not-zero",
    "rint-to-integer-above-half",
    "rint-to-unsigned-of-large-odd",
];

/// With copies of these findings in the folder `in`.
fn with_findings(names: &[&str]) -> Scratch {
    let (scratch, folders) =
        (Scratch::new(), names.iter().map(|it| format!("'{}'", in_project(&format!("triage/{it}")))));
    scratch.shell(&format!("mkdir in && cp -r {} in", Vec::from_iter(folders).join(" "))).exits(0);
    scratch
}

fn record(scratch: &Scratch, file: &str) -> Json {
    serde_json::from_str(&scratch.read(file)).unwrap()
}

/// What `matrix` gives for sm_90 with an nvcc that runs the script first, and how many files it compiled.
fn surveyed(scratch: &Scratch, script: &str, more: &[&str]) -> (Vec<Json>, usize) {
    scratch.write("compiles", "");
    let nvcc = scratch.wrap_nvcc(&format!("[ -s \"$source\" ] && echo >>compiles\n{script}"));
    let lines = scratch.run(&[&["matrix", "--nvcc", &nvcc, "--arch", "H100", "--json"], more].concat()).exits(1).json();
    let cell = |line: &Json| Some(json!([line.get("name")?, line["matrix"][0]["status"], line["matrix"][0]["bits"]]));
    (lines.iter().filter_map(cell).collect(), scratch.read("compiles").lines().count())
}

#[test]
fn many_findings_share_files_and_give_the_cells_that_they_give_alone() {
    let scratch = with_findings(&CONSTANT);
    let (shared, shared_files) = surveyed(&scratch, "", &["in", "in/ceil-of-huge-literal", "--no-gpu"]);
    let (alone, own_files) = surveyed(&scratch, "", &["in", "--bundle", "bundle"]);
    assert!(shared_files <= 4 && own_files >= 2 * CONSTANT.len(), "{shared_files} {own_files}");
    assert_eq!((shared.len(), &shared), (CONSTANT.len(), &alone));
    assert_eq!(shared.iter().filter(|it| it[1] == "present").count(), CONSTANT.len() - 1);

    let few = ["in/ceil-of-huge-literal", "in/isinf-of-constant-nan", "--no-gpu"];
    assert_eq!(surveyed(&scratch, "", &few).1, 4);

    // This nvcc has the bug only in a file with one kernel.
    let hides = r#"grep -q kernel1 "$source" && sed -i 's/= llrint(/= (long long)rint(/' "$source""#;
    let (cells, files) = surveyed(&scratch, hides, &["in", "--no-gpu"]);
    assert_eq!((cells, files), (shared, shared_files + 2));
}

#[test]
fn an_interrupted_survey_shows_its_progress_and_stores_no_cell_that_it_did_not_try() {
    let scratch = with_findings(&["ceil-of-huge-literal"]);
    let (file, nvcc) =
        ("in/ceil-of-huge-literal/finding.json", scratch.wrap_nvcc(&format!(r#"[ -s "$source" ] && {{ {HANG}; }}"#)));
    let before = cells_of(&record(&scratch, file));
    let child = start(&scratch, &["matrix", "in", "--nvcc", &nvcc, "--arch", "sm_87", "--no-gpu", "--update"]);
    wait_until(|| has_noted(&scratch, "stuck") && scratch.read("stderr").contains("0 of 1 cells tried"));
    send(&child, libc::SIGTERM);
    ended(&scratch, child).exits(143);
    assert_eq!(cells_of(&record(&scratch, file)), before);
}

#[test]
fn every_cell_of_format_1_is_in_format_2() {
    let scratch = Scratch::new();
    scratch.shell(&format!("cp -r '{}' in", in_project("tests/data/released"))).exits(0);
    let files = scratch.shell("find in -name finding.json -o -name crash.json").stdout;
    let old = Vec::from_iter(files.lines().map(|file| record(&scratch, file)));
    let written = || {
        scratch.run_without_nvcc(&["triage", "in", "--no-recheck"]).exits(0);
        Vec::from_iter(files.lines().map(|file| scratch.read(file)))
    };
    assert_eq!(written(), written());
    let mut fields = std::collections::BTreeSet::new();
    for (file, old) in files.lines().zip(old) {
        let (new, marker) =
            (record(&scratch, file), if file.ends_with("crash.json") { "cufold_crash" } else { "format" });
        assert_eq!([&old[marker], &new[marker]], [1, 2], "{file}");
        let Some(mut cells) = old["matrix"].as_array().cloned() else { continue };
        for cell in cells.iter_mut().filter_map(Json::as_object_mut) {
            cell.retain(|_, value| !value.is_null());
            fields.extend(cell.keys().cloned());
        }
        let kept = cells_of(&new);
        assert!(kept.len() == cells.len() && cells.iter().all(|it| kept.contains(it)), "{file}");
    }
    assert!(["same_code_as", "crashes_at", "reason", "bits"].iter().all(|it| fields.contains(*it)), "{fields:?}");
}

#[test]
fn a_full_matrix_takes_a_few_lines_and_json_output_has_each_cell() {
    let (scratch, file) = (with_findings(&["ceil-of-huge-literal"]), "in/ceil-of-huge-literal/finding.json");
    let mut finding = record(&scratch, file);
    let (releases, bits) =
        (finding["matrix"]["toolkits"].as_array().unwrap()[..16].to_vec(), finding["observed"].clone());
    let mut cells = Vec::new();
    for arch in ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"] {
        cells.extend(releases.iter().enumerate().map(|(place, release)| {
            let status = if arch.len() == 6 && (place == 2 || place > 9) { "absent" } else { "present" };
            let source = if arch == "sm_90" && release == "13.0.88" { "gpu" } else { "interpreted" };
            json!({ "toolkit": release, "arch": arch, "status": status, "bits": bits, "source": source })
        }));
    }
    (finding["format"], finding["matrix"]) = (1.into(), json!(cells));
    scratch.write(file, finding.to_string());
    scratch.run_without_nvcc(&["triage", "in", "--no-recheck"]).exits(0);
    let (text, kept) = (scratch.read(file), cells_of(&record(&scratch, file)));
    assert!(kept.len() == 112 && cells.iter().all(|it| kept.contains(it)), "{text}");
    assert_eq!(
        text.lines().skip_while(|it| !it.contains("\"matrix\"")).take_while(|it| *it != "  },").count(),
        9,
        "{text}"
    );
    let report = scratch.read("in/ceil-of-huge-literal/report.md").replace('\\', "");
    for row in [
        "| sm_75, sm_80, sm_86, sm_89 | 12.8.93 to 13.5.79 | wrong (interpreted) |",
        "| sm_90 | 13.0.88 | wrong (run) |",
        "| sm_100, sm_120 | 12.8.93, 12.9.41, 13.0.48 to 13.2.86 | wrong (interpreted) |",
        "| sm_100, sm_120 | 12.9.86, 13.3.33 to 13.5.79 | right (interpreted) |",
        "only the releases that were tried: 12.8.93, 12.9.41, ",
    ] {
        assert!(report.contains(row), "{row}: {report}");
    }
    let line = scratch.run(&["replay", "in", "--no-gpu", "--json"]).exits(1).violations().remove(0);
    assert_eq!([&line["format"], &line["matrix"][0]["toolkit"]], [&json!(1), &json!("13.0.88")]);
}

#[test]
fn a_damaged_matrix_or_a_newer_format_is_refused_with_its_cause() {
    let scratch = with_findings(&["ceil-of-huge-literal", "dp4a-refused-in-debug-build"]);
    let matrix = |toolkits: &[&str]| {
        let group = json!({ "arches": ["sm_90"], "toolkits": toolkits, "status": "present" });
        json!({ "toolkits": ["13.0.88", "13.5.37"], "groups": [group] })
    };
    for (file, marker) in [
        ("in/ceil-of-huge-literal/finding.json", "format"),
        ("in/dp4a-refused-in-debug-build/crash.json", "cufold_crash"),
    ] {
        let whole = record(&scratch, file);
        for (field, value, cause) in [
            (marker, json!(3), "format 3 needs a newer cufold"),
            ("matrix", matrix(&["13.0.88 to 14.0"]), "its `toolkits` lack `14.0`"),
            ("matrix", matrix(&["13.5.37 to 13.0.88"]), "goes backwards"),
            ("matrix", matrix(&["13.0.88 to 13.5.37", "13.5.37"]), "the cell of 13.5.37 for sm_90 twice"),
            ("matrix", json!({ "groups": [] }), "in `matrix`, missing field `toolkits`"),
        ] {
            let mut damaged = whole.clone();
            damaged[field] = value;
            scratch.write(file, damaged.to_string());
            let said = scratch.run_without_nvcc(&["report", "in"]).exits(2).stderr;
            assert!(said.contains(file) && said.contains(cause), "{said}");
        }
        scratch.write(file, whole.to_string());
    }
}

#[track_caller]
fn assert_too_few(ran: Ran, words: &str) {
    let said = ran.exits(2).stderr;
    assert!(said.contains(words) && said.contains("too few to pass"), "{said}");
}

#[test]
fn a_gate_that_decided_less_than_half_does_not_pass() {
    // Without a toolkit, the recording is all that there is. It has only the first of these.
    let (scratch, recording) = (
        with_findings(&["mul24-square-sign", "jn-of-zero", "clamp-of-nan"]),
        in_project("tests/data/upgrade.recording"),
    );
    let run = |args: &[&str]| scratch.run_without_nvcc(&[args, &["--recording", &recording]].concat());
    let compare = |more: &[&str]| run(&[&["compare", "13.0.88", "13.5.37", "--baseline", "in"], more].concat());
    assert_too_few(compare(&["--known-only", "--junit", "xml"]), "only 1 of the 3 ");
    assert!(scratch.read("xml").contains("errors=\"1\"") && scratch.read("xml").contains("too few to pass"));
    compare(&["--known-only", "--ops", "__mul24,jn"]).exits(0);
    assert_too_few(compare(&["--ops", "__brev"]), "only 0 of the ");
    assert!(compare(&["--known-only", "--ops", "__brev"]).exits(2).stderr.contains("no case to try"));

    assert_too_few(run(&["replay", "in", "--nvcc", "13.5.37"]), "only 1 of the 3 ");
    run(&["replay", "in", "--nvcc", "13.0.88"]).exits(1);
    // What goes into a bundle is decided later.
    run(&["replay", "in/jn-of-zero", "--nvcc", "13.5.37", "--bundle", "bundle"]).exits(0);
}

#[test]
fn a_strict_matrix_of_cells_that_do_not_compile_does_not_pass() {
    let args = ["matrix", "bfloat16-max-of-zeros", "--arch", "sm_90", "--no-gpu", "--nvcc"];
    let scratch = Scratch::new();
    let nvcc = scratch.wrap_nvcc(r#"grep -q __hmax_nan "$source" && echo 'error: no such function' && exit 1"#);
    scratch.run(&[&args[..], &[&nvcc]].concat()).exits(0);
    assert_too_few(scratch.run(&[&args[..], &[&nvcc, "--strict"]].concat()), "nvcc failed on it");
}

#[test]
fn an_upgrade_is_decided_for_an_architecture_that_no_gpu_here_runs() {
    let args = ["compare", "13.0.88", new_toolkit(), "--known-only", "--arch", "sm_120", "--no-gpu", "--json"];
    let summary = Scratch::new().run(&args).exits(1).summary();
    let decided: u64 =
        ["broken", "fixed", "still_there", "in_neither"].iter().map(|it| summary[it].as_u64().unwrap()).sum();
    assert!(decided > 4 * summary["not_testable"].as_u64().unwrap(), "{summary}");
}
