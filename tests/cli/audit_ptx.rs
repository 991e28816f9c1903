//! `cufold audit` reads PTX however it is written, and names what it cannot read.

use crate::audit::{audit, hits};
use crate::{CUDA_HOME, Ran, Scratch};
use std::process::Command;

/// It has the bug `clamp-of-nan`, on line 9.
const CLAMP: &str = ".version 9.0
.target sm_90
.address_size 64
.visible .entry clamp(.param .u64 p) {
  .reg .f32 %f<4>; .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [p];
  ld.global.f32 %f1, [%rd1];
  min.f32 %f2, %f1, 0f3F800000;
  max.f32 %f3, %f2, 0f00000000;
  st.global.f32 [%rd1], %f3;
  ret;
}
";

fn changed(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(CLAMP.into(), |text: String, (from, to)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    })
}

fn nested(depth: usize, [open, inside, close]: [&str; 3]) -> String {
    open.repeat(depth) + inside + &close.repeat(depth)
}

#[test]
fn a_known_bug_is_found_at_its_line_however_the_ptx_is_written() {
    let (one, zero, entry, max) = ("0f3F800000", "0f00000000", ".visible .entry", "max.f32 %f3, %f2, 0f00000000;");
    let cases = [
        ("decimal", changed(&[(one, "1.0"), (zero, "0.0")]), Some(9)),
        ("exponent", changed(&[(one, "10e-1"), (zero, ".0")]), Some(9)),
        ("double", changed(&[(one, "0d3FF0000000000000")]), Some(9)),
        ("expression", changed(&[(one, "(3.0 - 1.0) / 2.0")]), Some(9)),
        ("other_bound", changed(&[(one, "2.0")]), None),
        (
            "comment",
            changed(&[("max.f32", "max /* at; */ .f32 /* least */"), ("%f1, 0f", "%f1, // 2.0;\n0f")]),
            Some(10),
        ),
        ("commented_out", changed(&[(max, "/*\nmax.f32 %f3, %f2, 0.0;\n*/ mov.f32 %f3, %f2;")]), None),
        ("section", changed(&[(entry, ".section .debug_loc { } // empty\n.visible .entry")]), Some(10)),
        ("section_data", changed(&[(entry, ".section .debug_str\n{ // }\nname: .b8 1, 0 } .entry")]), Some(11)),
        ("string", changed(&[(entry, ".file 1 \"a//b;{/*.cu\" .entry")]), Some(9)),
        ("initialiser", changed(&[(entry, ".const .b8 ones[2] = {-1, ~0}; .entry")]), Some(9)),
        ("prototype", changed(&[("min.f32", "shape: .callprototype _ (.param .b32 _); min.f32")]), Some(9)),
        ("line_mark", changed(&[("  min.f32", "#line 50 \"k.cu\"\nmin.f32")]), Some(10)),
        ("one_line", changed(&[("\n  ", " ")]), Some(4)),
        ("crlf", changed(&[("\n", "\r\n")]), Some(9)),
        ("blocks", changed(&[(max, &nested(1000, ["{", max, "}"]))]), Some(9)),
        ("parentheses", changed(&[(one, &nested(100, ["(", "1.0", ")"]))]), Some(9)),
        ("shadowed", changed(&[("min.f32 %f2, %f1, 0f3F800000;", "{ .reg .f32 %f2; min.f32 %f2, %f1, 1.0; }")]), None),
        ("lanes", changed(&[("%f<4>;", "%f<4>; .reg .v2 .f32 v;"), ("%f2", "v.y")]), Some(9)),
        (
            "set_by_call",
            changed(&[(entry, ".func (.reg .f32 r) f() { ret; } .entry"), ("max", "call (%f2), f; max")]),
            None,
        ),
    ];
    let (scratch, files) = (Scratch::new(), cases.each_ref().map(|(name, ..)| format!("{name}.ptx")));
    for ((name, text, _), file) in cases.iter().zip(&files) {
        scratch.write(file, text.replace("clamp", name));
        Ran::of(Command::new(CUDA_HOME.join("bin/ptxas")).args(["-arch=sm_90", file]).current_dir(scratch.path("")))
            .exits(0);
    }
    scratch.write("mask.cu", "__constant__ unsigned mask = ~0u;\n__global__ void k(unsigned* x) { *x &= mask; }\n");
    let ran = audit(&scratch, &Vec::from_iter(files.iter().map(String::as_str).chain(["mask.cu"]))).exits(1);
    let (mut found, summary) = (hits(&ran), ran.summary());
    let wanted = cases.iter().filter_map(|(name, _, line)| Some(("clamp-of-nan".into(), name.to_string(), (*line)?)));
    let mut wanted: Vec<(String, String, u64)> = wanted.collect();
    found.sort();
    wanted.sort();
    assert_eq!(found, wanted);
    assert!(summary["files"] == cases.len() + 1 && summary["not_audited"] == serde_json::json!([]), "{summary}");
}

#[test]
fn ptx_that_cannot_be_read_is_refused_with_its_line() {
    let (scratch, one) = (Scratch::new(), "0f3F800000");
    for (text, line, why) in [
        (changed(&[(one, &nested(100_000, ["(", "1.0", ")"]))]), 8, "an operand nests more than 256 deep"),
        (changed(&[("ret;", &nested(100_000, ["{", "ret;", "}"]))]), 11, "blocks nest more than 2000 deep"),
        (changed(&[(one, "1.0f")]), 8, "min.f32 %f2, %f1, 1.0f;"),
        (changed(&[(one, "1 / 0")]), 8, "min.f32"),
        (changed(&[("[%rd1];", "[%rd1]")]), 7, "ld.global.f32"),
        (changed(&[("  min", "/* min")]), 8, "/* min"),
        (changed(&[("  min", "#if 0\nmin")]), 8, "#if 0"),
        (changed(&[(".visible", ".section .debug_loc {\n.visible")]), 4, ".section"),
        (changed(&[(".visible", ".global .u32 x\n.visible")]), 4, ".global"),
        (changed(&[("max.f32 %f3", "max.f32 %f4")]), 9, "`%f4` is not declared as a register"),
        (changed(&[("ret;", "bra inner; { inner: ret; }")]), 11, "there is no label `inner`"),
        (changed(&[("}\n", "")]), 12, "the file ends inside `clamp`"),
        (format!("{CLAMP}.entry clamp() {{ ret; }}"), 13, "`clamp` is defined twice"),
        (format!("{CLAMP}int main() {{}}"), 13, "int main() {}"),
    ] {
        scratch.write("k.ptx", text);
        let said = audit(&scratch, &["k.ptx", "--baseline", "none"]).exits(2).stderr;
        assert!(said.contains(&format!("line {line} cannot be read as PTX: {why}")), "{why}: {said}");
    }
}
