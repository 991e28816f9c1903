//! `cufold audit`, without a GPU.

use super::*;

const KERNELS: &str = "#include \"limits.cuh\"
__global__ void tone_map(float* pixels, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    pixels[i] = fmaxf(fminf(pixels[i], HIGH), 0.0f);
}
__global__ void overrun(const long long* ends, long long* out, long long limit) {
  out[threadIdx.x] = ends[threadIdx.x] > limit ? ends[threadIdx.x] - limit : 0;
}
";

fn project(high: &str) -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("my headers")).unwrap();
    scratch.write("my headers/limits.cuh", format!("#define HIGH {high}\n"));
    scratch.write("k.cu", KERNELS);
    scratch
}

pub fn audit(scratch: &Scratch, args: &[&str]) -> Ran {
    scratch.run(&[&["audit", "--no-gpu", "--json"], args].concat())
}

/// The bug, the kernel and the line of each hit.
pub fn hits(ran: &Ran) -> Vec<(String, String, u64)> {
    let text = |it: &Json| it.as_str().unwrap_or_default().to_string();
    let hits = ran.json().into_iter().filter(|it| it.get("kernel").is_some());
    hits.map(|it| (text(&it["known_as"]), text(&it["kernel"]), it["line"].as_u64().unwrap())).collect()
}

pub fn names(ran: &Ran) -> Vec<String> {
    hits(ran).into_iter().map(|(name, ..)| name).collect()
}

/// The comments that end the lines of `affected.cu` which have a bug, each with its line.
fn marks() -> impl Iterator<Item = (&'static str, u64)> {
    let lines = include_str!("../data/affected.cu").lines().zip(1..);
    lines.filter_map(|(line, number)| Some((line.split_once("  // ")?.1, number)))
}

/// The bugs that those comments name.
pub fn marked_bugs() -> Vec<(String, u64)> {
    marks().map(|(mark, line)| (mark.split(',').next().unwrap().into(), line)).collect()
}

#[test]
fn the_bugs_of_ptxas_are_found_in_ordinary_kernels_and_only_in_the_releases_that_have_them() {
    let (scratch, file) = (Scratch::new(), in_project("tests/data/affected.cu"));
    let marked = marked_bugs();
    for release in ["13.0.88", new_toolkit()] {
        let known = scratch.run(&["known", "--json", "--nvcc", release]).json();
        // No pattern holds a whole kernel, and the summary says so of each.
        let is_kernel = |it: &&Json| it["program"].as_str().is_some_and(|text| text.contains("// cufold-run:"));
        let (kernels, of_ptxas): (Vec<_>, Vec<_>) =
            known.iter().filter(|it| it["stage"] == "ptxas").partition(is_kernel);
        assert!(of_ptxas.iter().all(|it| marked.iter().any(|(name, _)| it["name"] == *name)), "a bug has no kernel");
        let has_status = |name: &str, status| of_ptxas.iter().any(|it| it["name"] == name && it["status"] == status);
        let ran = audit(&scratch, &[&file, "--nvcc", release]).exits(1);
        let found: Vec<_> = hits(&ran).into_iter().map(|(name, _, line)| (name, line)).collect();
        for name in kernels.iter().filter(|it| it["status"] == "present").map(|it| it["name"].as_str().unwrap()) {
            assert!(
                ran.summary()["not_looked_for"][name].as_str().is_some_and(|it| it.contains("whole kernel")),
                "{name}"
            );
        }
        // The lines of two findings also match another finding of the same bug.
        let also = [
            ("converted-test-taken-as-integer", "set-to-half-gives-integer"),
            ("exp-of-llabs-is-zero", "magnitude-sign-from-high-word"),
        ];
        let is_marked = |hit: &(String, u64)| {
            marked.contains(hit) || also.iter().any(|it| it.1 == hit.0 && marked.contains(&(it.0.into(), hit.1)))
        };
        assert!(found.iter().all(|hit| is_marked(hit) && !has_status(&hit.0, "absent")), "{release}: {found:?}");
        let (needed, not_needed): (Vec<_>, Vec<_>) =
            marks().partition(|(mark, _)| !mark.contains(", beyond a pattern: "));
        let is_missed =
            |&&(name, line): &&(&str, u64)| has_status(name, "present") && !found.contains(&(name.into(), line));
        assert_eq!(Vec::from_iter(needed.iter().filter(is_missed)), [&("", 0); 0], "{release}");
        // A bug that no pattern can hold is found in another way, or the summary says why it was not looked for.
        for (name, reason) in not_needed.iter().filter_map(|(mark, _)| mark.split_once(", beyond a pattern: it needs "))
        {
            let is_named = ran.summary()["not_looked_for"][name].as_str().is_some_and(|why| why.contains(reason));
            assert!(
                is_named || !has_status(name, "present") || found.iter().any(|it| it.0 == name),
                "{release}: {name}"
            );
        }
    }
}

#[test]
fn a_hit_says_what_was_shown_and_can_be_accepted() {
    let (scratch, flags) = (project("1.0f"), "--flags=-I'my headers'");
    let ran =
        audit(&scratch, &["k.cu", flags, "--sarif", "hits.sarif", "--accept", "guarded-subtraction:over*"]).exits(1);
    assert_eq!(
        hits(&ran),
        [("clamp-of-nan".into(), "tone_map".into(), 4), ("guarded-subtraction".into(), "overrun".into(), 7)]
    );
    for (hit, is_accepted) in ran.json().iter().zip([false, true]) {
        assert_eq!((&hit["verdict"], &hit["compiled_code"]), (&"suspected".into(), &"same".into()), "{hit}");
        assert!(
            hit["accepted"] == is_accepted
                && hit["workaround"].is_string()
                && hit["file"].as_str().unwrap().ends_with("/k.cu")
        );
    }
    let sarif: Json = serde_json::from_str(&scratch.read("hits.sarif")).unwrap();
    let results = &sarif["runs"][0]["results"];
    let region = serde_json::json!({ "startLine": 4, "startColumn": 1, "endLine": 4, "endColumn": 53 });
    let place = serde_json::json!({ "artifactLocation": { "uri": "k.cu" }, "region": region });
    assert_eq!(
        (&results[0]["ruleId"], &results[0]["locations"][0]["physicalLocation"]),
        (&"clamp-of-nan".into(), &place)
    );
    assert_eq!(results.as_array().unwrap().len(), 1, "an accepted hit is no result");

    scratch.write("k.cu", KERNELS.replace("0.0f);", "0.0f);  // cufold: accept clamp-of-nan"));
    let text = scratch
        .run(&["audit", "k.cu", flags, "--no-gpu", "--sarif", "hits.sarif", "--accept", "guarded-subtraction"])
        .exits(0)
        .stdout;
    for words in ["k.cu:4: suspected, accepted: clamp-of-nan, in tone_map", "It was not run", "not looked for, since"] {
        assert!(text.contains(words), "{words}: {text}");
    }
}

#[test]
fn a_near_miss_and_a_build_with_the_workaround_are_no_hits() {
    assert_eq!(names(&audit(&project("2.0f"), &["k.cu", "--flags=-I'my headers'"])), ["guarded-subtraction"]);
    assert_eq!(
        names(&audit(&project("1.0f"), &["k.cu", "--flags=-I'my headers' -Xptxas -O0"])),
        ["guarded-subtraction"]
    );
}

#[test]
fn compile_commands_ptx_and_binaries_are_audited() {
    let scratch = project("1.0f");
    scratch.write("includes.rsp", "-I\"my headers\"");
    let commands = serde_json::json!([
        { "directory": scratch.path(""), "file": "main.cpp", "command": "g++ -c main.cpp" },
        { "directory": scratch.path(""), "file": "k.cu", "command": "nvcc --options-file includes.rsp -gencode arch=compute_90,code=sm_90 -MD -MF k.d -x cu -c k.cu -o k.o" },
    ]);
    scratch.write("compile_commands.json", commands.to_string());
    let before = scratch.list("");
    assert_eq!(names(&audit(&scratch, &["compile_commands.json"]).exits(1)), ["clamp-of-nan", "guarded-subtraction"]);
    assert_eq!(scratch.list(""), before);

    let build = |args: &[&str]| {
        let mut nvcc = Command::new(CUDA_HOME.join("bin/nvcc"));
        Ran::of(nvcc.args(["-Imy headers", "k.cu"]).args(args).current_dir(scratch.path(""))).exits(0)
    };
    build(&["-arch=sm_90", "-ptx"]);
    build(&["-arch=sm_90", "-lineinfo", "-lib", "-o", "libk.a"]);
    build(&["-arch=sm_90", "-lineinfo", "-cubin"]);
    let ran = audit(&scratch, &["k.ptx", "libk.a", "k.cubin"]).exits(1);
    let line = scratch.read("k.ptx").lines().position(|line| line.contains("max.f32")).unwrap() as u64 + 1;
    assert_eq!((names(&ran), hits(&ran)[0].2, hits(&ran)[2].2), (vec!["clamp-of-nan".into(); 3], 4, line));
    assert!(ran.summary()["not_looked_for"]["guarded-subtraction"].as_str().unwrap().contains("before the PTX"));

    build(&["-gencode=arch=compute_90,code=sm_90", "-c"]);
    assert!(audit(&scratch, &["k.o"]).exits(2).stderr.contains("it holds no PTX"));
}

#[test]
fn a_wrong_constant_is_a_violation_even_with_the_known_bugs_hidden() {
    let scratch = Scratch::new();
    scratch.write("k.cu", format!("__global__ void k(long long* sums) {{\n  sums[threadIdx.x] += {LLRINT_BUG};\n}}\n"));
    let ran = audit(&scratch, &["k.cu", "--baseline", "none", "--out", "found"]).exits(1);
    assert_eq!((hits(&ran), ran.violations().len()), (vec![(String::new(), "k".into(), 2)], 1));
    assert_eq!(scratch.findings("found").len(), 1);

    let args = ["fuzz", "--from", "k.cu", "--no-gpu", "--seed", "1", "--batches", "1", "--json"];
    let found = scratch.run(&args).exits(0).violations();
    assert!(found.iter().any(|it| it["known_as"] == "rint-to-integer-above-half"), "{found:?}");
}

#[test]
fn an_audit_that_covers_nothing_is_an_error_that_names_the_cause() {
    let scratch = Scratch::new();
    let ptx = ".version 9.0\n.target sm_90\n.entry k() {\n.reg .f32 %f<3>;\nsin.approx.f32 %f1, %f2;\nret;\n}\n";
    for (name, content, cause) in [
        ("broken.cu", "__global__ void k() { missing(); }", "\"missing\" is undefined"),
        ("template.cu", "template <class T> __global__ void k(T* x) { ++*x; }", "there is no device code"),
        ("sine.ptx", ptx, "does not model sin.approx.f32"),
        ("words.ptx", "hello", "is not PTX"),
        ("notes.txt", "hello", "it holds no PTX"),
        ("compile_commands.json", "[]", "none of its commands runs nvcc"),
    ] {
        scratch.write(name, content);
        let ran = audit(&scratch, &[name, "--baseline", "none"]).exits(2);
        assert!(ran.stderr.contains(cause) && ran.stdout.is_empty(), "{name}: {}", ran.stderr);
    }
}
