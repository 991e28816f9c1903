//! What the reports on the built-in findings say, and how those are ranked.

use super::{SHIPPED, named, report};
use crate::expr::lang::Case;
use crate::finding::Finding;

fn expressions() -> impl Iterator<Item = (&'static Finding, &'static Case)> {
    SHIPPED
        .findings
        .iter()
        .filter(|it| it.failure.value().is_some())
        .filter_map(|it| Some((it, Case::of_instance(it.instance.as_ref())?)))
}

fn assert_says(name: &str, phrases: &[&str]) {
    let text = report(named(name));
    for phrase in phrases {
        assert!(text.contains(phrase), "{name} lacks {phrase:?}:\n{text}");
    }
}

#[test]
fn a_folded_literal_is_set_against_what_the_guide_allows_folding() {
    assert_says("ceil-of-huge-literal", &["section 5.5.4", "`ceil` does not give -9.223372036854776e18 for them"]);
    assert_says("narrowed-nan-is-infinite", &["section 5.5.4", "what becomes of this NaN"]);
    assert_says("select-loses-minus-zero", &["section 5.5.4", "the sign of this zero"]);
    for (finding, case) in expressions() {
        let text = report(finding);
        let sentences = text.matches("**Constant folding:**").count();
        assert!(sentences == 1 || !case.is_constant(&case.expr), "{text}");
        assert!(sentences == 0 || case.leaves.iter().any(|leaf| leaf.binding.is_constant()), "{text}");
    }
}

#[test]
fn prose_calls_the_optimised_build_the_default_one() {
    assert_says("guarded-subtraction", &["This happens in the default build, and", "| `-O3` |"]);
    assert_says("ftz-flushes-a-double", &["With `-ftz=true", "this happens in the default build"]);
    for (finding, _) in expressions() {
        let text = report(finding);
        let mut prose = text.lines().filter(|line| !line.starts_with('|') && !line.contains("is listed as `-O3`"));
        assert_eq!(prose.find(|line| line.contains("`-O3")), None);
    }
}

#[test]
fn a_half_function_of_a_literal_is_traced_to_the_headers_correction() {
    assert_says("half-function-of-literal", &["Source: cuda_fp16.h", "the correction then makes it wrong"]);
    assert!(!report(named("half-function-of-literal")).contains("guarantee"));
    assert!(!report(named("half-to-bfloat16-dropped")).contains("correction"));
}

#[test]
fn a_finding_without_a_bound_names_a_wrong_input_that_has_one() {
    assert_says("jn-of-zero", &["`jn(128, 0.0)` is 0.0", "5e-12 absolute for n = 128", "5.5.8"]);
}

#[test]
fn a_nan_is_named_rather_than_given_as_bits() {
    assert_says(
        "nan-sine-lost-in-sum",
        &["with `float x = NAN` gives", "x: wrong for every NaN tried, -infinity, infinity;"],
    );
    assert_says("copysign-of-nan", &["gives a negative NaN instead of a positive NaN", "x: wrong for negative NaNs;"]);
}

#[test]
fn earlier_public_reports_are_named() {
    assert_says("complex-sqrt-left-half", &["(https://github.com/NVIDIA/cccl/pull/5371)"]);
    assert_says("guarded-subtraction", &["(https://github.com/llvm/llvm-project/issues/54311)"]);
    assert_says("narrowed-nan-is-infinite", &["(https://reviews.llvm.org/D88238)"]);
    assert_says("three-way-max-drops-negation", &["Triton pull request 11032", "m003"]);
    for name in ["rint-to-integer-above-half", "copysign-of-nan", "jn-of-zero", "yn-of-minus-zero"] {
        assert_says(name, &["Double-Precision Math Bugs on sm_80"]);
    }
}

#[test]
fn the_first_lines_state_the_bug_and_how_it_was_seen() {
    for finding in SHIPPED.findings.iter().filter(|it| !it.failure.is_to_compile()) {
        let text = report(finding);
        let lines: Vec<&str> = text.lines().collect();
        let how = match finding.name().as_str() {
            "bfloat16-max-of-zeros" | "saturated-difference-loses-top-bit" => "has not been run",
            _ if finding.target.arch.number() != 90 => "The result was interpreted",
            "exp-of-llabs-is-zero" | "unsigned-magnitude-taken-as-signed" | "video-merge-not-saturated" => {
                "It was run on NVIDIA H200"
            }
            _ => "It was run on NVIDIA H100",
        };
        assert!(lines[0].replace('\\', "") == format!("# {}", finding.title()) && lines[2].contains(how), "{lines:?}");
    }
}

#[test]
fn a_reproducer_has_typed_pointers_unless_the_bug_needs_more_and_the_guilty_instruction_is_marked() {
    assert_says(
        "clamp-of-nan",
        &["(const float* x_in, float* out)", "FADD.SAT R7, RZ, R2  // <- gives the wrong value"],
    );
    assert_says("dpx-reads-past-short-parameter", &["const Slot* in", "`bool x = false` (a kernel parameter)"]);
}

#[test]
fn plain_code_ordinary_inputs_a_large_share_and_the_newest_release_come_first() {
    for (worse, milder) in [
        ("half-to-bfloat16-dropped", "conversion-round-trip"),
        ("struct-copy-drops-member", "cvt-to-half-ignores-ftz"),
        ("conversion-round-trip", "rint-to-integer-above-half"),
        ("short-copied-over-byte", "bfe-beyond-word"),
        ("guarded-subtraction", "short-negation-not-wrapped"),
        ("slct-of-least-int", "select-loses-minus-zero"),
        ("copysign-of-nan", "constant-lop3-crashes-ptxas"),
    ] {
        let [first, second] = [worse, milder].map(|name| named(name).rank());
        assert!(first < second, "{first:?} {second:?}");
    }
}

#[test]
fn a_bug_that_came_back_is_not_said_to_be_in_the_releases_between() {
    assert_eq!(named("folded-sum-rounds-tie-to-odd").bad_releases(), "12.8.93 to 12.9.86 and 13.5.37 to 13.5.79");
    assert_eq!(named("three-way-max-drops-negation").bad_releases(), "12.8.93 to 13.3.73");
    assert_eq!(
        named("bit-field-store-lost-in-loop").curated.same_as.as_ref().unwrap(),
        "bit-field-overwrites-neighbour"
    );
}
