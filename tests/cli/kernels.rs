//! Whole kernels through the commands: those that people write, and those that are generated.

use crate::triage::planted;
use crate::{Scratch, in_project, new_toolkit};

const SCALE: &str =
    "__global__ void scale(const int* in, int* out, int by) {\n  out[threadIdx.x] = in[threadIdx.x] * by;\n}\n";
const LAUNCH: &str = "const int in[4] = {1, 2, ...}; int out[4]; int by = 3; scale<<<1, 4>>>(in, out, by);";
/// The index of [`SCALE`] comes out one too high, in the default build alone.
const READS_NEXT: &str = "s/in\\[threadIdx.x\\]/in[(threadIdx.x + 1) % 4]/";

fn with_kernel(source: &str, comments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("kernel.cu", format!("{source}// cufold-run: {comments}\n"));
    scratch
}

/// The first block of code in the manual's page.
pub fn documented_kernel() -> String {
    let page = std::fs::read_to_string(in_project("docs/kernels.md")).unwrap();
    page.split("```cuda\n").nth(1).unwrap().split("```").next().unwrap().into()
}

#[test]
fn the_documented_kernel_becomes_a_finding_that_every_command_takes() {
    let scratch = Scratch::new();
    scratch.write("kernel.cu", format!("\u{feff}{}", documented_kernel().replace('\n', "\r\n")));
    let ran = scratch.run(&["reduce", "kernel.cu", "--no-gpu", "--baseline", "none", "--json"]).exits(1);
    let [finding] = &ran.violations()[..] else { panic!("{}", ran.stdout) };
    assert_eq!([&finding["case_kind"], &finding["stage"], &finding["failure"]], ["kernel", "optimiser", "fault"]);
    let [name] = &scratch.findings("findings")[..] else { panic!("{}", ran.stdout) };
    scratch.shell(&format!("nvcc -arch=sm_90 findings/{name}/repro.cu -o repro")).exits(0);
    let summary = scratch.run(&["replay", "findings", "--no-gpu", "--json"]).exits(1).summary();
    assert_eq!(summary["replayed"][0]["state"], "still there");
    let args = ["matrix", "kernel.cu", "--nvcc", "13.0.88", "--nvcc", new_toolkit(), "--no-gpu", "--json"];
    assert_eq!(scratch.run(&args).exits(1).summary()["present"], 2);
    scratch.run(&["merge", "findings", "--out", "all"]).exits(0);
    scratch.run(&["report", "all", "--junit", "all.xml"]).exits(0);
    // The bug is a known one.
    assert!(scratch.read("all.xml").contains(r#"tests="1" failures="0" errors="0" skipped="1""#));
}

#[test]
fn the_right_output_may_come_from_the_author_a_control_or_the_host() {
    for right in ["right out = {3, 6, 3, 6};", "right from -G;", "right from the host compiler;"] {
        let scratch = with_kernel(SCALE, &format!("{LAUNCH} {right}"));
        assert_eq!(scratch.run(&["replay", "kernel.cu", "--no-gpu", "--json"]).exits(0).summary()["judged"], 1);
        let nvcc = scratch
            .wrap_nvcc(&format!("case \"$*\" in *-G*) ;; *) sed -i '{READS_NEXT}' \"$source\" 2>/dev/null; esac"));
        let found = scratch.run(&["replay", "kernel.cu", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(1).violations();
        let told = ["output", "expected", "observed", "stage"].map(|it| found[0][it].clone());
        assert_eq!(told, ["out[0]", "0x00000003", "0x00000006", "optimiser"], "{right}");
    }
}

#[test]
fn only_the_host_can_show_a_bug_of_every_build() {
    let run = |right: &str, code| {
        let scratch = with_kernel(SCALE, &format!("{LAUNCH} {right}"));
        let nvcc = planted(&scratch, "nvcc", "13.0.88", READS_NEXT);
        scratch.run(&["replay", "kernel.cu", "--nvcc", &nvcc, "--no-gpu", "--json"]).exits(code)
    };
    assert_eq!(run("right from the host compiler;", 1).violations()[0]["stage"], "front-end");
    assert!(run("right out = {3, 6, 3, 6};", 2).stderr.contains("nothing shows that the compiler is at fault"));
}

#[test]
fn a_right_kernel_gets_a_line_for_each_toolkit_and_road() {
    let scratch = with_kernel(SCALE, &format!("{LAUNCH} right out = {{3, [3] = 6}};"));
    let args = ["matrix", "kernel.cu", "--nvcc", "13.0.88", "--road", "separate,lto", "--no-gpu"];
    assert!(scratch.run(&args).exits(0).stdout.contains("right with nvcc 13.0.88, sm_90 + -O3 -rdc=true + -O3 -dlto"));
}

#[test]
fn ptx_is_held_to_its_control() {
    let scratch = Scratch::new();
    let body = ".reg .b32 x; .reg .b64 p;\nld.param.u64 p, [cell]; ld.u32 x, [p];\nabs.s32 x, x; neg.s32 x, x;\n\
                .reg .pred z; setp.gt.s32 z, x, -5; selp.b32 x, 7, 9, z; st.u32 [p], x; ret;";
    let ptx = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry is_small(.param .u64 cell) {{\n{body}\n}}\n"
    );
    scratch.write(
        "kernel.ptx",
        ptx + "// cufold-run: int cell[1] = {2}; is_small<<<1, 1>>>(cell); right from -Xptxas -O0;\n",
    );
    let found = scratch.run(&["reduce", "kernel.ptx", "--no-gpu", "--json"]).exits(1).violations();
    assert_eq!([&found[0]["stage"], &found[0]["expected"]], ["ptxas", "0x00000007"]);
    let folder = format!("findings/{}", scratch.findings("findings")[0]);
    scratch.shell(&format!("cd {folder} && nvcc -arch=sm_90 -cubin repro.ptx && nvcc -arch=sm_90 repro.cu")).exits(0);
}

#[test]
fn a_kernel_that_the_compiler_fails_on_needs_no_right_output() {
    let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry test(.param .u64 cell) {\n\
               .reg .b32 x; .reg .b16 y; .reg .b64 p; ld.param.u64 p, [cell];\n\
               ld.global.u32 x, [p]; cnot.b32 x, x; cvt.sat.u16.u32 y, x; st.global.u16 [p], y; ret;\n}\n";
    let scratch = with_kernel(ptx, "int cell[1]; test<<<1, 1>>>(cell);");
    let ran = scratch.run(&["reduce", "kernel.cu", "--nvcc", new_toolkit(), "--no-gpu", "--json"]).exits(1);
    assert_eq!(ran.summary()["crashes"], 1);
}

#[test]
fn a_float_that_may_be_fused_accuses_nobody() {
    let source = "__global__ void square(float* x) { x[0] = x[0] * x[0] - x[1]; }\n";
    let scratch = with_kernel(source, "float x[2] = {4097, 16785408}; square<<<1, 1>>>(x); right x = {0};");
    let summary = scratch.run(&["replay", "kernel.cu", "--no-gpu", "--json"]).exits(2).summary();
    assert_eq!(summary["undecided"]["its floats may be rounded otherwise in each build"], 1, "{summary}");
    scratch.run(&["replay", "kernel.cu", "--no-gpu", "--flags=-fmad=false"]).exits(0);
}

#[test]
fn a_bad_launch_gets_an_error_that_names_the_cause() {
    let overflows = "__global__ void scale(int* out) { out[0] = out[0] * out[0]; }\n";
    let races = "__global__ void scale(int* out) { out[0] = threadIdx.x; }\n";
    let on_host = "int out[1] = {70000}; scale<<<1, 2>>>(out); right from the host compiler;";
    for (source, comments, cause) in [
        (SCALE, LAUNCH.to_string(), "has no right output"),
        (SCALE, "int out[4]; scale<<<1, 4>>>(out, out); right from -G;".into(), "takes 3 arguments"),
        (SCALE, LAUNCH.replace("int by", "long by") + " right from -G;", "`by` has 8 bytes"),
        (SCALE, LAUNCH.replace("out, by)", "out, 3)"), "line 4: `3` is no variable"),
        (SCALE, LAUNCH.replace("scale", "other"), "it has no kernel `other`"),
        (SCALE, LAUNCH.replace("1, 4", "1, 4096"), "from 1 to 1024"),
        (SCALE, "int out[99999999999];".into(), "the length of an array"),
        (SCALE, format!("{LAUNCH} right in = {{1}};"), "no array that the kernel may write"),
        (SCALE, format!("{LAUNCH} right out = {{1, 2, 3, 4, 5}};"), "more values than elements"),
        (SCALE, format!("{LAUNCH} right from -O2;"), "comes from one of"),
        (SCALE, format!("{LAUNCH} right from -G"), "does not end with `;`"),
        (&SCALE.replace("* by", "* factor"), format!("{LAUNCH} right from -G;"), "\"factor\" is undefined"),
        (&format!("#include \"lost.h\"\n{SCALE}"), format!("{LAUNCH} right from -G;"), "No such file"),
        (overflows, on_host.into(), "signed integer overflow"),
        (races, on_host.into(), "depends on the order of its threads"),
    ] {
        let said = with_kernel(source, &comments).run(&["reduce", "kernel.cu", "--no-gpu"]).exits(2).stderr;
        assert!(said.contains(cause), "{comments}: {said}");
    }
}

#[test]
fn a_campaign_judges_nearly_all_its_kernels_without_a_gpu() {
    let args = ["fuzz", "--strategy", "kernels", "--seed", "1", "--batches", "1", "--no-gpu", "--json"];
    let summary = Scratch::new().run(&args).summary();
    assert!(summary["kernels"].as_u64() > Some(50) && summary["generated"] == 60, "{summary}");
}

#[test]
fn a_toolkit_that_lacks_a_header_is_not_accused() {
    let scratch = Scratch::new();
    let nvcc = planted(&scratch, "nvcc", "13.0.88", "s/cuda_fp16.h/lost.h/");
    let ran = scratch.run(&["reduce", "x", "--let", "__half x = 1", "--nvcc", &nvcc, "--no-gpu", "--json"]);
    assert!(ran.stderr.contains("lost.h") && ran.summary()["crashes"] == 0, "{}{}", ran.stdout, ran.stderr);
}
