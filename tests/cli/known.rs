//! `cufold known`, the built-in names in other commands, and the cache of toolkits.

use super::*;

fn line<'a>(lines: &'a [Json], name: &str) -> &'a Json {
    lines.iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn every_finding_has_a_cell_for_every_release_and_no_toolkit_is_needed() {
    let lines = Scratch::new().run_without_nvcc(&["known", "--json"]).exits(0).json();
    let releases = |finding: &Json| {
        let cells = finding["matrix"].as_array().unwrap().iter().filter(|cell| cell["arch"] == "sm_90");
        cells.map(|cell| cell["toolkit"].as_str().unwrap().to_string()).collect::<Vec<_>>()
    };
    let (findings, all) = (&lines[..lines.len() - 1], releases(&lines[0]));
    assert!(all.len() >= 16 && all[0].starts_with("12.8."), "{all:?}");
    findings.iter().for_each(|it| assert_eq!(releases(it), all, "{}", it["name"]));
    assert_eq!(findings.len(), std::fs::read_dir(in_project("triage")).unwrap().count() - 1);
}

#[test]
fn a_release_has_each_bug_or_not_and_says_how_that_is_known() {
    let scratch = Scratch::new();
    let standing = |options: &[&str]| {
        let lines = scratch.run_without_nvcc(&[&["known", "--json"], options].concat()).exits(0).json();
        ["status", "measured"]
            .map(|field| line(&lines, "three-way-max-drops-negation")[field].as_str().unwrap().to_string())
    };
    assert_eq!(standing(&["--nvcc", "13.0"]), ["present", "run"]);
    for (release, status) in [("13.3.73", "present"), ("13.4.92", "absent")] {
        let [own, measured] = standing(&["--nvcc", release]);
        assert!(own == status && ["read from code", "interpreted"].contains(&&*measured), "{own} {measured}");
    }
    assert_eq!(standing(&["--nvcc", "99.0"]), ["unknown", "not measured"]);
    assert_eq!(standing(&["--nvcc", "13.0", "--arch", "compute_75:sm_110"]), ["unknown", "not measured"]);

    let upgrade =
        scratch.run_without_nvcc(&["known", "--json", "--nvcc", "13.0.88", "--nvcc", "13.5.37"]).summary()["upgrade"]
            .take();
    let has = |change: &str, name: &str| upgrade[change].as_array().unwrap().contains(&name.into());
    assert!(
        has("fixes", "mul24-square-sign") && has("breaks", "exp-of-llabs-is-zero") && !has("fixes", "clamp-of-nan")
    );

    let report = scratch.run_without_nvcc(&["known", "clamp-of-nan"]).exits(0).stdout;
    assert!(report.starts_with("clamp-of-nan: present") && report.contains("## Workaround"), "{report}");
    assert!(scratch.run_without_nvcc(&["known", "clamp-of-na"]).exits(2).stderr.contains("`clamp-of-nan`"));
    assert!(scratch.run_without_nvcc(&["known", "--nvcc", "newest"]).exits(2).stderr.contains("neither a version"));
}

#[test]
fn built_in_names_fall_back_on_recorded_results_and_say_so() {
    let (scratch, name) = (Scratch::new(), "three-way-max-drops-negation");
    let nvcc = scratch.nvcc_with_unknown_loads();
    let replayed = scratch.run(&["replay", name, "--no-gpu", "--nvcc", &nvcc]).exits(1).stdout;
    assert!(replayed.contains("recorded as wrong; with no GPU, it was not run now"), "{replayed}");
    scratch.run(&["replay", name, "--no-gpu", "--nvcc", new_toolkit()]).exits(0);

    let ran = scratch.run(&["matrix", name, "--no-gpu", "--json", "--nvcc", &nvcc, "--arch", "sm_90"]).exits(1);
    assert!(ran.json()[0]["matrix"][0]["recorded"] == true && ran.stderr.contains("those recorded in cufold"));
    let flagged = scratch.run(&["matrix", name, "--no-gpu", "--json", "--nvcc", &nvcc, "--flags=-ftz=true"]).exits(0);
    assert_eq!(flagged.summary()["recorded"], 0);
    assert!(scratch.run(&["matrix", name, "--update"]).exits(2).stderr.contains("it is built in"));

    let ran =
        scratch.run(&["compare", &nvcc, new_toolkit(), name, "exp-of-llabs-is-zero", "--no-gpu", "--json"]).exits(1);
    let lines = ran.json();
    assert_eq!([name, "exp-of-llabs-is-zero"].map(|it| &line(&lines, it)["change"]), ["fixed", "broken"]);
    assert!(lines.len() == 3 && ran.stderr.contains("those recorded in cufold"));
}

fn known(options: &[&str]) -> Ran {
    Scratch::new().run_without_nvcc(&[&["known"], options].concat())
}

#[test]
fn several_architectures_and_gpus_give_one_table_after_the_answer() {
    let options = ["--nvcc", "13.0.88", "--arch", "NVIDIA A100-SXM4-80GB", "--arch", "H100", "--arch", "sm_90"];
    let said = known(&options).exits(0).stdout;
    let answers = Vec::from_iter(said.lines().take_while(|it| !it.is_empty()).filter(|it| !it.starts_with(' ')));
    assert!(answers.len() == 2 && answers[0].starts_with("nvcc 13.0.88 for sm_80: "), "{said}");
    let lines = known(&[&options[..], &["--json"]].concat()).json();
    let (findings, summaries) = lines.split_at(lines.len() - 2);
    assert_eq!([&summaries[0]["summary"]["arch"], &summaries[1]["summary"]["arch"]], ["sm_80", "sm_90"]);
    assert!(answers[1].contains(&format!("sm_90: {} bugs present", summaries[1]["summary"]["present"])));
    for pair in findings.chunks(2) {
        let words = [&pair[0]["name"], &pair[0]["status"], &pair[1]["status"], &pair[1]["title"]];
        let row = words.map(|it| it.as_str().unwrap()).join(" ");
        let is_row = |line: &&str| line.trim_start_matches("  also as").split_whitespace().eq(row.split_whitespace());
        assert_eq!(said.lines().filter(is_row).count(), 1, "{row}");
        assert_eq!([&pair[0]["arch"], &pair[1]["arch"]], ["sm_80", "sm_90"]);
    }
}

#[test]
fn what_is_no_architecture_or_no_release_is_an_error() {
    for (options, cause) in [
        (["--arch", "sm_999"], "`sm_999`: no release"),
        (["--arch", "sm_80a"], "`sm_80a`: no release"),
        (["--arch", "H1000"], "or a GPU like H100"),
        (["--nvcc", "..."], "`...` is neither a version"),
        (["--nvcc", "13."], "`13.` is neither a version"),
        (["--nvcc", "99999999999"], "neither a version"),
    ] {
        let said = known(&options).exits(2).stderr;
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_release_that_lacks_the_architecture_says_so() {
    for (release, arch, words) in [
        ("12.8.93", "B300", "sm_103; the first release that can is 12.9"),
        ("12.8.93", "sm_120f", "sm_120f; the first release that can is 12.9"),
        ("13.0.88", "V100", "sm_70; the last release that can is 12.9"),
    ] {
        let options = ["--nvcc", release, "--arch", arch];
        let said = known(&options).exits(0).stdout;
        assert!(said.starts_with(&format!("nvcc {release} cannot compile for {words}.")), "{said}");
        let summary = known(&[&options[..], &["--json"]].concat()).summary();
        assert_eq!([&summary["unsupported"], &summary["unknown"]], [&summary["bugs"], &0.into()]);
    }
}

#[test]
fn an_alias_has_the_answers_of_the_measured_architecture_and_another_name_has_none() {
    let options = |arch| ["--nvcc", "13.0.88", "--arch", arch];
    let answers = |arch| {
        let lines = known(&[&options(arch)[..], &["--json"]].concat()).exits(0).json();
        Vec::from_iter(lines.iter().map(|it| [it["status"].clone(), it["measured_on"].clone()]))
    };
    let of_alias = answers("sm_90a");
    assert!(of_alias == answers("sm_90") && of_alias.contains(&["present".into(), "sm_90".into()]));
    assert!(known(&options("sm_90a")).stdout.contains("Measured for sm_90, which gives the same instructions"));
    let said = known(&options("compute_75:sm_121")).stdout;
    assert!(said.starts_with("nvcc 13.0.88 for compute_75:sm_121: 0 bugs present, 0 absent"), "{said}");
    assert!(said.contains("cufold matrix --nvcc 13.0.88 --arch compute_75:sm_121"), "{said}");
}

#[test]
fn nearly_every_bug_has_an_answer_on_every_measured_architecture() {
    let arches = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_120"].map(|it| ["--arch", it]);
    for release in ["12.8.93", "13.0.88", "13.5.37"] {
        let lines = known(&[&["--json", "--nvcc", release], arches.as_flattened()].concat()).exits(0).json();
        for summary in lines[lines.len() - arches.len()..].iter().map(|it| &it["summary"]) {
            assert!(summary["unknown"].as_u64().unwrap() * 10 <= summary["bugs"].as_u64().unwrap(), "{summary}");
        }
    }
}

#[test]
fn a_toolkit_before_13_comes_from_conda_forge_and_can_be_removed() {
    let scratch = Scratch::new();
    // It offers 12.9.41 by that name, and else 12.9.86.
    scratch.write(
        "micromamba.sh",
        r#"#!/bin/sh
version=12.9.86
case "$*" in *"--channel conda-forge"*=12.9.41*) version=12.9.41 ;; *=12.7*) printf '\nerror: 12.7 does not exist\n'; exit 1 ;; esac
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" "$2/lib" && touch "$2/bin/cuobjdump" "$2/lib/libnvrtc.so"
printf '#!/bin/sh\necho "release 12.9, V%s"\n' $version >"$2/bin/nvcc" && chmod +x "$2/bin/nvcc"
"#,
    );
    Ran::of(Command::new("install").args(["micromamba.sh", "micromamba"]).current_dir(scratch.path(""))).exits(0);
    let toolkit = |args: &[&str]| {
        let path = format!("{}:/usr/bin:/bin", scratch.path("").display());
        Ran::of(
            scratch.command(&[&["toolkit"], args].concat()).env("PATH", path).env("CUFOLD_CACHE", scratch.path("none")),
        )
    };
    assert!(toolkit(&["install", "12.9.41"]).exits(0).stdout.starts_with("12.9.41  "));
    assert!(toolkit(&["install", "12.9"]).exits(0).stdout.starts_with("12.9.86  "));
    assert!(toolkit(&["install", "12.7"]).exits(2).stderr.contains("does not exist"));
    assert!(toolkit(&["remove", "12.9"]).exits(2).stderr.contains("12.9.41 or 12.9.86"));
    toolkit(&["remove", "12.9.41"]).exits(0);
    assert!(toolkit(&["remove", "12.9.41"]).exits(2).stderr.contains("has no toolkit"));
    assert_eq!(scratch.list("none/toolkits"), ["12.9.86"]);
    std::fs::remove_file(scratch.path("micromamba")).unwrap();
    assert!(scratch.run_without_nvcc(&["toolkit", "install", "12.8"]).exits(3).stderr.contains("install micromamba"));
}
