//! The shipped reports are fit to post, and withdrawn ones accuse nobody.

use crate::{Scratch, in_project};
use serde_json::Value as Json;

fn shipped(name: &str, file: &str) -> String {
    std::fs::read_to_string(in_project(&format!("triage/{name}/{file}"))).unwrap()
}

fn names() -> Vec<String> {
    let lines = Scratch::new().run_without_nvcc(&["known", "--json"]).exits(0).json();
    lines.iter().filter_map(|it| it["name"].as_str().map(String::from)).collect()
}

fn opening(name: &str) -> String {
    shipped(name, "report.md").split("## To reproduce").next().unwrap().into()
}

#[test]
fn every_report_opens_in_nvidias_spelling_and_with_a_rule_of_its_own() {
    for name in names() {
        let opening = opening(&name);
        let prose: String = opening.split("```").step_by(2).collect();
        for words in ["ptx_", "_pred", "one right result", "leaves a choice", "is exact, so", "Do not post"] {
            assert!(!prose.contains(words), "{name}: {words}");
        }
    }
    for (name, words) in [
        ("mask-dropped-after-minimum", "**The rule:** `(unsigned char)` keeps the low bits"),
        ("saturating-sum-regrouped", "**The rule:** `add.sat.s32`"),
        ("magnitude-of-zero-borrows", "**The rule:** `sub.cc.s64`"),
        ("double-negated-as-integer", "**The rule:** `-` changes the sign"),
        ("unsigned-widening-takes-sign", "6.5.1"),
        ("video-merge-not-saturated", "In device code, `vshl."),
        ("exp-of-llabs-is-zero", "In device code, `((double)llabs(x) < 0.0) ? y : z`"),
        ("unsigned-magnitude-taken-as-signed", "INT_MIN"),
        ("folded-sum-rounds-tie-to-odd", "-805306304.0 instead of -805306368.0"),
        ("predicated-cvt-keeps-high-half", "9.6.1"),
        ("short-negation-not-wrapped", "9.6.1"),
    ] {
        assert!(opening(name).contains(words), "{}", opening(name));
    }
}

#[test]
fn a_report_on_ptx_opens_with_the_ptx() {
    let is_ptx = |name: &String| {
        ["finding.json", "crash.json"].iter().any(|file| {
            std::fs::read_to_string(in_project(&format!("triage/{name}/{file}")))
                .is_ok_and(|it| it.contains("// as PTX"))
        })
    };
    let names: Vec<String> = names().into_iter().filter(is_ptx).collect();
    assert_eq!(names.len(), 11);
    for opening in names.iter().map(|it| opening(it)) {
        assert!(opening.contains("\n.visible .entry kernel(") && !opening.contains("r0 = "), "{opening}");
    }
}

#[test]
fn every_excerpt_has_the_labels_that_it_jumps_to_and_the_lines_that_it_marks() {
    let mut jumps = 0;
    for name in names().iter().filter(|it| std::fs::exists(in_project(&format!("triage/{it}/finding.json"))).unwrap()) {
        let evidence = serde_json::from_str::<Json>(&shipped(name, "finding.json")).unwrap()["evidence"].take();
        let lines = |key: &str| Vec::from_iter(evidence[key].as_array().unwrap().iter().filter_map(Json::as_str));
        let (ptx, machine_code) = (lines("ptx"), lines("machine_code"));
        for line in ptx.iter().filter(|it| it.contains("bra") && ptx[0] != "...") {
            assert!(ptx.contains(&&*line.rsplit(' ').next().unwrap().replace(';', ":")), "{name}: {line}");
            jumps += 1;
        }
        for line in evidence["marks"].as_object().into_iter().flat_map(|it| it.keys()) {
            assert!(ptx.contains(&line.as_str()) || machine_code.contains(&line.as_str()), "{name}: {line}");
        }
    }
    assert!(jumps > 10 && shipped("bit-field-overwrites-neighbour", "report.md").contains("st.local.u16"));
}

#[test]
fn the_readme_the_index_the_page_and_known_give_one_count() {
    let scratch = Scratch::new();
    let listed = scratch.run_without_nvcc(&["known"]).exits(0).stdout;
    let count = listed.lines().find_map(|it| it.strip_prefix("cufold knows ")).unwrap().trim_end_matches('.');
    scratch.run(&["report", &in_project("triage"), "--out", "page.html"]).exits(0);
    for file in [in_project("README.md"), in_project("triage/README.md"), "page.html".into()] {
        assert!(scratch.read(&file).contains(count), "{file} lacks `{count}`");
    }
    let summary = scratch.run_without_nvcc(&["known", "--json"]).summary();
    let total: u64 =
        ["present", "absent", "unknown", "unsupported"].iter().map(|it| summary[it].as_u64().unwrap()).sum();
    assert!(count.starts_with(&format!("{total} bugs: ")) && summary["bugs"] == total, "{summary}");
}

#[test]
fn a_withdrawn_name_gets_an_answer_and_a_stored_copy_opens_without_accusing() {
    let scratch = Scratch::new();
    scratch.shell(&format!("cp -r '{}' kept", in_project("tests/data/withdrawn"))).exits(0);
    let withdrawn = scratch.list("kept");
    scratch.run(&["triage", "kept", "--no-recheck", "--corpus", "bugs.jsonl"]).exits(0);
    for name in &withdrawn {
        assert!(scratch.run_without_nvcc(&["known", name]).exits(0).stdout.contains("is withdrawn, and is no bug"));
        assert_eq!(scratch.run_without_nvcc(&["known", name, "--json"]).exits(0).json()[0]["status"], "withdrawn");
        assert!(
            scratch.read(&format!("kept/{name}/report.md")).contains("no longer takes this result for a violation")
        );
        assert!(scratch.read(&format!("kept/{name}/repro.cu")).contains("int main"));
    }
    assert_eq!((withdrawn.len(), scratch.read("bugs.jsonl").lines().count()), (3, 1));
    scratch.run(&["report", "kept", "--out", "page.html", "--junit", "junit.xml"]).exits(0);
    assert!(
        scratch.read("page.html").contains("0 bugs") && scratch.read("junit.xml").contains(r#"tests="3" failures="0""#)
    );
    assert_eq!(scratch.run(&["replay", "kept", "--no-gpu"]).exits(0).stdout.matches("still legal").count(), 2);
    let said = scratch.run(&["matrix", "kept", "--no-gpu", "--nvcc", "13.0.88"]).exits(0).stdout;
    assert!(said.contains("0 present, 2 absent, 2 not testable"), "{said}");
    scratch.run(&["merge", "kept", "--out", "merged"]).exits(0);
}
