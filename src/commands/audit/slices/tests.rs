use super::code::Code;
use super::pattern::Pattern;
use super::*;
use crate::expr::hunt::tests::toy;
use crate::expr::lang::{Case, Value};
use crate::expr::oracle::nominal;
use crate::toolchain::Toolkit;

/// The body starts at line 7. `%r1` to `%r3` hold loaded values, and `%rd1` is an address.
fn code(body: &str) -> Code {
    let text = format!(
        ".version 9.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p) {{\n\
         .reg .b32 %r<40>; .reg .b64 %rd<9>; .reg .b16 %rs<9>; .reg .pred %p<9>; ld.param.u64 %rd1, [p];\n\
         ld.global.u32 %r1, [%rd1]; ld.global.u32 %r2, [%rd1+4]; ld.global.u32 %r3, [%rd1+8];\n\
         {}\nret;\n}}\n",
        body.replace("; ", ";\n")
    );
    Code::read(text, &Toolkit::absent("13.0.88").unwrap()).unwrap()
}

/// Of what the body leaves in `%r9`.
fn pattern(body: &str) -> Pattern {
    let code = code(&format!("{body}; st.global.u32 [%rd1], %r9;"));
    let function = &code.functions[0];
    Pattern::of(&function.normal, &[function.normal.of[function.graph.stored[0]]], &[]).unwrap()
}

/// Whether each match is exact.
fn matches(pattern: &Pattern, body: &str) -> Vec<bool> {
    code(&format!("{body};")).functions[0].occurrences(pattern).iter().map(|it| !it.is_loose).collect()
}

#[test]
fn a_pattern_is_found_however_the_ptx_spells_it_and_nowhere_else() {
    let guarded = pattern("setp.gt.s32 %p1, %r1, %r2; sub.s32 %r4, %r1, %r2; selp.b32 %r9, %r4, 0, %p1");
    for (body, expected) in [
        ("setp.ge.s32 %p1, %r3, %r2; sub.u32 %r4, %r2, %r3; mov.u32 %r5, 0; selp.s32 %r9, %r5, %r4, %p1", &[true][..]),
        (
            "setp.lt.s32 %p1, %r2, %r1; selp.u16 %rs1, 1, 0, %p1; setp.eq.s16 %p2, %rs1, 0; mov.b32 %r9, 0; @%p2 bra END; \
             ld.global.u32 %r5, [%rd1]; sub.s32 %r9, %r5, %r2; END: st.global.u32 [%rd1], %r9",
            &[true],
        ),
        ("setp.gt.s32 %p1, %r1, 7; sub.s32 %r4, %r1, 7; selp.b32 %r9, %r4, 0, %p1", &[false]),
        ("setp.gt.u32 %p1, %r1, %r2; sub.s32 %r4, %r1, %r2; selp.b32 %r9, %r4, 0, %p1", &[]),
        ("setp.gt.s32 %p1, %r1, %r2; sub.s32 %r4, %r2, %r1; selp.b32 %r9, %r4, 0, %p1", &[]),
        ("setp.gt.s32 %p1, %r1, %r2; sub.s32 %r4, %r1, %r2; selp.b32 %r9, %r4, 1, %p1", &[]),
        ("setp.gt.s32 %p1, %r1, %r2; sub.s32 %r4, %r1, %r2; selp.b32 %r9, 0, %r4, %p1", &[]),
        // After a store, a second load may give another value.
        (
            "setp.gt.s32 %p1, %r1, %r2; st.global.u32 [%rd1], 0; ld.global.u32 %r5, [%rd1]; sub.s32 %r4, %r5, %r2; selp.b32 %r9, %r4, 0, %p1",
            &[],
        ),
        // Nor is a value the same after a turn of a loop.
        (
            "mov.b32 %r5, %r1; setp.gt.s32 %p1, %r5, %r2; TOP: sub.s32 %r5, %r5, %r2; selp.b32 %r9, %r5, 0, %p1; @%p1 bra TOP",
            &[],
        ),
    ] {
        assert_eq!(matches(&guarded, body), expected, "{body}");
    }
}

#[test]
fn a_value_is_followed_through_branches_that_meet_in_one_block() {
    let tests = "setp.lt.s32 %p1, %r1, 0; setp.gt.s32 %p2, %r1, %r2";
    let choice = pattern(&format!("{tests}; selp.b32 %r4, %r2, %r3, %p2; selp.b32 %r9, %r1, %r4, %p1"));
    let branches = |[first, second]: [&str; 2]| {
        let body = format!(
            "{tests}; mov.b32 %r9, %r1; @{first} bra END; mov.b32 %r9, %r2; @{second} bra END; mov.b32 %r9, %r3; \
             END: st.global.u32 [%rd1], %r9"
        );
        matches(&choice, &body).len()
    };
    assert_eq!([["%p1", "%p2"], ["%p2", "%p1"], ["%p1", "!%p2"]].map(branches), [1, 0, 0]);
}

#[test]
fn float_comparisons_that_differ_for_a_nan_stay_apart() {
    let at_least = pattern("setp.ge.f32 %p1, %r1, 0f00000000; selp.u32 %r9, 1, 0, %p1");
    let found = |relation| matches(&at_least, &format!("setp.{relation}.f32 %p1, %r2, 0f00000000")).len();
    assert_eq!(["ge", "ltu", "geu", "lt", "gt", "le"].map(found), [1, 1, 0, 0, 0, 0]);
}

fn slices_of(body: &str) -> Slices {
    let mut slices = Slices::default();
    slices.add(&code(body), "k.ptx", 0);
    slices
}

#[test]
fn a_slice_computes_what_its_instructions_do() {
    let slices = slices_of(
        "ld.global.s8 %r4, [%rd1+12]; mov.b32 {%rs1, %rs2}, %r4; neg.s16 %rs3, %rs2; mov.b32 %r5, {%rs3, %rs1}; \
         lop3.b32 %r6, %r5, -256, %r5, 0x3c;",
    );
    let case: Case = slices.all.last().unwrap().0.expression();
    let input = |leaf: &crate::expr::lang::Leaf| leaf.value.unwrap_or(Value::from_rank(leaf.ty, -2));
    let row: Vec<Value> = case.leaves.iter().map(input).collect();
    // The halves of -2 are swapped, the upper one is negated on the way, and the table 0x3c is a ^ b.
    assert_eq!(nominal(&case.expr, &row).map(|it| it.bits), Some(0xfffe_0001 ^ 0xffff_ff00), "{case}");
}

#[test]
fn a_slice_keeps_a_narrow_store_a_predicate_and_the_lanes_of_a_pair() {
    for (body, expression) in [
        ("add.u16x2 %r4, %r1, %r2; st.global.u16 [%rd1], %r4;", "(unsigned short)ptx_add_u16x2(x, y)"),
        (
            "setp.ne.u32 %p1, %r3, 0; @%p1 set.eq.u32.u16 %r1, %rs1, %rs2; st.global.u32 [%rd1], %r1;",
            "ptx_if_set_eq_u32_u16(ptx_setp_ne_u32(x, 0u), y, z, w)",
        ),
        ("mov.b32 %r4, {%rs1, %rs2}; neg.f16x2 %r5, %r4;", "ptx_neg_f16x2(__halves2half2(x, y))"),
    ] {
        assert_eq!(slices_of(body).all.last().unwrap().0.expression().expression(), expression);
    }
}

#[test]
fn equal_slices_are_kept_once_and_what_is_not_modelled_is_counted() {
    let slices = slices_of(
        "mul.hi.s32 %r4, %r1, %r1; mul.hi.s32 %r5, %r2, %r2; sin.approx.f32 %r6, %r3; future.op.b32 %r7, %r3; \
         future.op.b32 %r8, %r3;",
    );
    let lines: Vec<Vec<usize>> = slices.all.values().map(|all| all.iter().map(|it| it.site.line).collect()).collect();
    assert_eq!(lines, [[7, 8]]);
    let Coverage { covered, computing, not_modelled, .. } = slices.coverage;
    assert_eq!(
        (covered, computing, format!("{not_modelled:?}")),
        (2, 5, r#"{"future.op.b32": 2, "sin.approx.f32": 1}"#.into())
    );
}

#[test]
fn instructions_that_share_their_opcode_or_its_parts_get_their_own_rows() {
    let slices = slices_of(
        ".reg .b8 pair; cvt.rn.satfinite.e2m1x2.bf16x2 pair, %r1; cvt.rn.satfinite.bf16x2.e2m1x2 %r4, pair; \
         min.f32 %r5, %r1, %r2; min.f32 %r6, %r5, %r2, %r3; \
         mov.b64 %rd2, {%r1,%r2}; mul.f32x2 %rd3, %rd2, %rd2; add.rz.f32x2 %rd4, %rd3, %rd3;",
    );
    let names = |slice: &slice::Slice| Vec::from_iter(slice.expression().expr.ops().map(|op| op.name.as_str()).take(3));
    let found: Vec<String> = slices.all.keys().map(|it| names(it).join(" ")).collect();
    for wanted in [
        "ptx_cvt_rn_satfinite_bf16x2_e2m1x2 ptx_cvt_rn_satfinite_e2m1x2_bf16x2",
        "ptx_min_f32_of3 ptx_min_f32",
        "ptx_add_rz_f32x2 ptx_mul_rn_f32x2 make_float2",
    ] {
        assert!(found.iter().any(|it| it == wanted), "{wanted}: {found:?}");
    }
}

#[test]
fn a_slice_with_a_guard_and_a_second_use_becomes_a_program_that_keeps_both() {
    let slices = slices_of(
        "setp.lt.u32 %p1, %r1, %r2; @%p1 bra END; neg.s32 %r4, %r1; popc.b32 %r6, %r4; max.s32 %r5, %r4, %r2; END:",
    );
    let program = slices.all.last().unwrap().0.program().unwrap();
    let ptx = crate::program::ptx::entry(program.program(), "k");
    let count = |text| ptx.matches(text).count();
    assert_eq!(["setp.lt.u32", "bra", "neg.s32", "max.s32", "popc.b32"].map(count), [1; 5], "{ptx}");
    let written = program.expected().unwrap().cells.iter().filter(|cell| cell.is_written).count();
    assert!(0 < written && written < 2 * program.lanes(), "some lanes must take each side: {program}");
}

#[test]
fn a_bug_that_nobody_knows_is_traced_to_its_own_line_and_not_to_those_that_use_its_result() {
    let slices = slices_of(
        "add.s32 %r4, %r1, 3; neg.s32 %r5, %r4; max.s32 %r6, %r5, %r2; xor.b32 %r7, %r6, %r3; max.s32 %r8, %r1, %r3;",
    );
    let faulty = toy(|site| {
        let is_negation = |arg: &crate::expr::lang::Expr| arg.op().is_some_and(|op| op.name == "ptx_neg_s32");
        site.build == crate::toolchain::Build::OPTIMISED
            && site.is("minmax")
            && site.node.args().iter().any(is_negation)
    });
    let trial = trial::judge(&faulty, &slices).unwrap();
    let hits: Vec<_> = trial.hits.iter().map(|hit| (hit.site.line, hit.verdict(), hit.known_as.clone())).collect();
    assert_eq!((hits, trial.findings.len()), (vec![(9, "violation", None)], 1));
    assert!(trial::judge(&toy(|_| false), &slices).unwrap().hits.is_empty());
}
#[test]
fn operands_that_do_not_fit_their_instruction_cause_no_panic() {
    let opcodes = "mov.b32 mov.pred add.s32 selp.b32 setp.lt.s32 lop3.b32 cvt.s8.s32 shl.b64 vadd.u32.u32.u32 ld.v2.u32 st.u8 call";
    let operands = "%r1 %r2 %rd1 %rs1 !%p1 -%r1.b0 %p1|%p2 -1 1.5 [%rd1+4] [p] %r1+1 {%r1,%r2,1} {{%p1,1},2} %r1[1]";
    let ([opcodes, operands], mut rng) =
        ([opcodes, operands].map(|it| Vec::from_iter(it.split(' '))), fastrand::Rng::with_seed(1));
    let mut instruction = |_| {
        let own = Vec::from_iter((0..rng.usize(..6)).map(|_| operands[rng.usize(..operands.len())]));
        format!("{} {}; ", opcodes[rng.usize(..opcodes.len())], own.join(", "))
    };
    (0..2000).for_each(|_| _ = slices_of(&String::from_iter((0..8).map(&mut instruction))));
}
