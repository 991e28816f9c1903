//! `cufold audit` accounts for every file, entry, module and architecture that it is given.

use crate::audit::{audit, hits, names};
use crate::{CUDA_HOME, Ran, Scratch, new_toolkit};
use serde_json::{Value as Json, json};

const CLAMP: &str = "__global__ void tone(float* x) { x[1] = fmaxf(fminf(x[0], 1.0f), 0.0f); }\n";
const PLAIN: &str = "__global__ void plain(int* x) { x[1] = x[0] + 3; }\n";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tone.cu", CLAMP);
    scratch.write("plain.cu", PLAIN);
    scratch
}

/// Each entry is a file and its command.
fn write_database(scratch: &Scratch, entries: &[(&str, &str)]) {
    let entry =
        |(file, command): &(&str, &str)| json!({ "directory": scratch.path(""), "file": file, "command": command });
    scratch.write("compile_commands.JSON", Json::from_iter(entries.iter().map(entry)).to_string());
}

/// With no known bug to look for, which is quicker.
fn audit_blindly(scratch: &Scratch, args: &[&str]) -> Ran {
    audit(scratch, &[args, &["--baseline", "none"]].concat())
}

/// Each as its input and its reason, without the folder.
fn not_audited(scratch: &Scratch, ran: &Ran) -> Vec<String> {
    let text = |it: &Json| format!("{}: {}", it["input"].as_str().unwrap(), it["reason"].as_str().unwrap());
    let folder = scratch.path("").display().to_string();
    ran.summary()["not_audited"].as_array().unwrap().iter().map(|it| text(it).replace(&folder, "")).collect()
}

fn arches(ran: &Ran) -> Vec<String> {
    ran.summary()["targets"].as_array().unwrap().iter().map(|it| it["arch"].as_str().unwrap().into()).collect()
}

#[test]
fn an_entry_that_may_hold_device_code_is_audited_or_named() {
    let scratch = project();
    for name in ["launched.cu", "quoted.cu", "kokkos.cpp", "clang.cpp", "other.cpp", "far.cu", "old.cu"] {
        scratch.write(name, PLAIN);
    }
    scratch.write("host.c", "int new;\n");
    write_database(
        &scratch,
        &[
            ("launched.cu", "env X=1 ccache nvcc -arch=sm_90 -c launched.cu"),
            ("quoted.cu", "nvcc -DWHO=O'Neil -arch=sm_90 -c quoted.cu"),
            ("host.c", "nvcc -c host.c"),
            ("main.cpp", "ccache x86_64-linux-gnu-g++-12 -DGPU=sm_90 -I /opt/cuda -c main.cpp"),
            ("kokkos.cpp", "/opt/kokkos/bin/nvcc_wrapper -c kokkos.cpp"),
            ("clang.cpp", "clang++ -x cuda -c clang.cpp"),
            ("other.cpp", "my-compiler -c other.cpp"),
            ("far.cu", "/no/such/bin/nvcc -c far.cu"),
            ("old.cu", "nvcc -gencode arch=compute_52,code=sm_52 -gencode arch=compute_90,code=sm_90 -c old.cu"),
        ],
    );
    let ran = audit_blindly(&scratch, &["compile_commands.JSON"]).exits(2);
    let wanted = [
        ("kokkos.cpp:", "`nvcc_wrapper` compiles it"),
        ("clang.cpp:", "`clang++` compiles it"),
        ("other.cpp:", "`my-compiler` compiles it"),
        ("far.cu:", "--nvcc"),
        ("old.cu for -gencode=arch=compute_52,code=sm_52:", "Unsupported gpu architecture"),
    ];
    let named = not_audited(&scratch, &ran);
    let is_named = |((start, part), line): (&(&str, &str), &String)| line.starts_with(start) && line.contains(part);
    assert!(named.len() == wanted.len() && wanted.iter().zip(&named).all(is_named), "{named:#?}");
    assert!(ran.summary()["files"] == 3 && ran.stderr.contains("--skip"), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(ran.summary()["without_device_code"], json!([scratch.path("main.cpp"), scratch.path("host.c")]));

    let skips = ["compile_commands.JSON", "--skip", "*.cpp", "--skip", "far.cu", "--skip", "sm_52"];
    assert_eq!(audit_blindly(&scratch, &skips).exits(0).summary()["skipped"].as_array().unwrap().len(), 6);
    assert!(audit_blindly(&scratch, &["plain.cu", "--skip", "*"]).exits(2).stderr.contains("leaves out all"));
}

#[test]
fn an_entry_is_audited_with_its_own_nvcc_for_every_architecture_and_nothing_is_written() {
    let (scratch, nvcc) = (project(), CUDA_HOME.join("bin/nvcc").display().to_string());
    let writing = "--save-temps --time times.csv -MD -Xcompiler -MD,-MF,host.d";
    write_database(&scratch, &[("plain.cu", &format!("{nvcc} -arch=all-major {writing} -c plain.cu"))]);
    let before = scratch.list("");
    let mut command = scratch.command(&["audit", "compile_commands.JSON", "--no-gpu", "--json", "--baseline", "none"]);
    let without_toolkit = std::env::split_paths(&std::env::var_os("PATH").unwrap())
        .filter(|it| !it.join("nvcc").exists())
        .collect::<Vec<_>>();
    command.arg("--no-cache").env_remove("CUDA_HOME").env("PATH", std::env::join_paths(without_toolkit).unwrap());
    let ran = Ran::of(command.env("CUFOLD_CACHE", scratch.path("none"))).exits(0);
    assert_eq!(arches(&ran), ["sm_75", "sm_80", "sm_90", "sm_100", "sm_110", "sm_120"]);
    assert_eq!(scratch.list(""), before);

    write_database(&scratch, &[("plain.cu", "nvcc -c plain.cu")]);
    assert_eq!(arches(&audit_blindly(&scratch, &["compile_commands.JSON"]).exits(0)), ["sm_75"]);
}

#[test]
fn flags_from_a_makefile_and_an_extension_in_capitals_work_and_the_summary_says_what_was_audited() {
    let scratch = project();
    scratch.write("K.CU", PLAIN);
    let flags = "-O3 -c -gencode arch=compute_80,code=[sm_80,sm_86] -arch sm_90";
    let text =
        scratch.run(&["audit", "K.CU", "plain.cu", "--no-gpu", "--baseline", "none", "--flags", flags]).exits(0).stdout;
    assert!(text.contains("\naudited: 2 files, with nvcc 13.0.88 for sm_80, compute_80:sm_86, sm_90\n"), "{text}");
}

#[test]
fn every_module_of_a_library_is_audited_or_named() {
    let scratch = project();
    scratch.write("calls.cu", format!("__device__ int far(int);\n{}", CLAMP.replace("x[1]", "x[far(1)]")));
    scratch.write("far.cu", "__device__ int far(int x) { return x + 1; }\n");
    let line = "nvcc -c -arch=sm_90 plain.cu && nvcc -c -gencode arch=compute_90,code=sm_90 tone.cu && ar cr two.a plain.o tone.o \
                && nvcc -c -gencode arch=compute_80,code=sm_80 -arch=sm_90 plain.cu -o mixed.o \
                && nvcc -rdc=true -arch=sm_90 -shared -Xcompiler -fPIC calls.cu far.cu -o linked.so";
    scratch.shell(line).exits(0);
    let named = not_audited(&scratch, &audit_blindly(&scratch, &["two.a", "mixed.o"]).exits(2));
    assert!(named[0].starts_with("two.a(two.2.sm_90.cubin) for sm_90: this is only machine code of tone, from tone.o"));
    assert!(named.len() == 2 && named[1].starts_with("mixed.o(mixed.2.sm_80.cubin) for sm_80"), "{named:?}");
    audit_blindly(&scratch, &["two.a", "mixed.o", "--skip", "tone.o", "--skip", "sm_80"]).exits(0);

    let ran = audit(&scratch, &["linked.so"]).exits(1);
    let named = not_audited(&scratch, &ran);
    assert!(names(&ran) == ["clamp-of-nan"] && ran.json()[0]["verdict"] == "suspected", "{}", ran.stdout);
    assert!(
        named.len() == 2 && named[0].contains("Undefined reference") && named[1].contains("no kernel that calls"),
        "{named:?}"
    );
}

#[test]
fn a_file_that_fails_is_named_and_costs_no_other_files_hits() {
    let scratch = project();
    let deep = format!(".version 9.0\n.target sm_90\n.entry k() {}{}\n", "{".repeat(5000), "}".repeat(5000));
    let bad = [
        ("broken.cu", "__global__ void k() { missing(); }"),
        ("template.cu", "template <class T> __global__ void k(T* x) { ++*x; }"),
        ("unreadable.ptx", ".version 9.0\n.target sm_90\n.what?\n"),
        ("deep.ptx", &deep),
        ("cut.json", "[{"),
    ];
    bad.iter().for_each(|(name, text)| scratch.write(name, text));
    let ran = audit(&scratch, &[&bad.map(|it| it.0)[..], &["missing.cu", "tone.cu"]].concat()).exits(1);
    let named = not_audited(&scratch, &ran);
    assert!(named.len() == 6 && bad.iter().all(|(name, _)| named.iter().any(|it| it.starts_with(name))), "{named:?}");
    assert_eq!(names(&ran), ["clamp-of-nan"]);
}

#[test]
fn a_file_whose_debug_build_fails_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("dot.cu", "__global__ void dot(int* x) { x[0] = __dp4a(x[1], x[2], x[3]); }\n");
    let named = not_audited(&scratch, &audit(&scratch, &["dot.cu", "--nvcc", new_toolkit()]).exits(2));
    assert!(named[0].contains("bugs that arise before the PTX were not looked for"), "{named:?}");
}

#[test]
fn a_comment_accepts_its_own_line_or_alone_the_next_in_a_file_of_any_name_and_sarif_has_the_rest() {
    let scratch = Scratch::new();
    let clamp = |n: usize| format!("  x[{n}] = fmaxf(fminf(x[{n}], 1.0f), 0.0f);");
    let lines = [
        "__global__ void k(float* x) {".into(),
        clamp(0) + "  // cufold: accept clamp-of-nan",
        clamp(1),
        "  /* cufold: accept clamp-of-nan*/".into(),
        clamp(2),
        "}".into(),
    ];
    scratch.shell("mkdir src build").exits(0);
    scratch.write("src/größe.cu", lines.join("\n"));
    let entry = json!({ "directory": scratch.path("build"), "file": "../src/größe.cu", "command": "nvcc -arch=sm_90 -c ../src/größe.cu" });
    scratch.write("compile_commands.json", json!([entry]).to_string());
    let sarif = |text: String| {
        scratch.write("src/größe.cu", text);
        let ran = audit(&scratch, &["compile_commands.json", "--sarif", "out.sarif"]).exits(1);
        (ran, serde_json::from_str::<Json>(&scratch.read("out.sarif")).unwrap()["runs"][0].take())
    };
    let (ran, run) = sarif(lines.join("\n"));
    let accepted: Vec<_> =
        hits(&ran).iter().zip(ran.json()).map(|(hit, json)| (hit.2, json["accepted"] == true)).collect();
    assert_eq!(accepted, [(2, true), (3, false), (5, true)]);
    assert_eq!(ran.json()[0]["file"], json!(scratch.path("src/größe.cu")));

    let (rule, [result]) = (&run["tool"]["driver"]["rules"][0], &run["results"].as_array().unwrap()[..]) else {
        panic!("{run}")
    };
    assert!(
        ["shortDescription", "fullDescription", "help"].iter().all(|it| rule[it]["text"].to_string().contains("NaN"))
    );
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "src/gr%C3%B6%C3%9Fe.cu");
    let moved = sarif(format!("\n\n{}", lines.join("\n"))).1;
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert_eq!(moved["results"][0]["partialFingerprints"], result["partialFingerprints"]);
}

#[test]
fn a_misspelt_name_is_not_accepted() {
    let said = audit(&project(), &["tone.cu", "--accept", "clamp-of-nam:tone"]).exits(2).stderr;
    assert!(said.contains("`clamp-of-nam`; the nearest is `clamp-of-nan`"), "{said}");
}

#[test]
fn every_command_and_every_source_of_an_entry_is_audited() {
    let scratch = project();
    scratch.write("other.cu", PLAIN);
    let command = "nvcc -c -arch=sm_80 plain.cu && nvcc -c -arch=sm_90 plain.cu other.cu && nvcc -lib plain.o -o a.a";
    write_database(&scratch, &[("plain.cu", command)]);
    let ran = audit_blindly(&scratch, &["compile_commands.JSON"]).exits(0);
    assert!(arches(&ran) == ["sm_80", "sm_90"] && ran.summary()["files"] == 2, "{}", ran.stdout);
}

#[test]
fn an_architecture_that_has_only_code_for_link_time_optimisation_is_named() {
    let scratch = project();
    scratch
        .shell("nvcc -dc -gencode arch=compute_80,code=compute_80 -gencode arch=compute_90,code=lto_90 plain.cu")
        .exits(0);
    let said = not_audited(&scratch, &audit_blindly(&scratch, &["plain.o"]).exits(2));
    assert!(said.len() == 1 && said[0].starts_with("plain.o for sm_90: this is only code for link"), "{said:?}");
}
