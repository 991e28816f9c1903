use super::*;
use crate::expr::lang::Value;
use crate::expr::oracle::nominal;

/// The body starts at line 7. `%r1` to `%r3` hold loaded values, and `%rd1` is an address.
fn slices_of(body: &str) -> Vec<Placed> {
    let text = format!(
        ".version 9.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 p) {{\n\
         .reg .b32 %r<40>; .reg .b64 %rd<9>; .reg .b16 %rs<9>; .reg .pred %p<9>; ld.param.u64 %rd1, [p];\n\
         ld.global.u32 %r1, [%rd1]; ld.global.u32 %r2, [%rd1+4]; ld.global.u32 %r3, [%rd1+8];\n\
         {}\nret;\n}}\n",
        body.replace("; ", ";\n")
    );
    of(&Module::parse(&text).unwrap(), &[], &[MOST_NODES])
}

fn last_of(body: &str) -> Slice {
    slices_of(body).pop().unwrap().slice
}

#[test]
fn a_value_is_followed_through_branches_and_two_loads_are_one_until_a_store() {
    let start = "setp.gt.s32 %p1, %r1, %r2; mov.b32 %r9, 0; @%p1 bra END;";
    let choice = |between| {
        last_of(&format!(
            "{start} {between} ld.global.u32 %r5, [%rd1]; not.b32 %r9, %r5; END: st.global.u32 [%rd1], %r9;"
        ))
        .expression()
    };
    assert_eq!(
        ["", "st.global.u32 [%rd1], 0;"].map(|it| choice(it).leaves.iter().filter(|it| it.value.is_none()).count()),
        [2, 3]
    );
    assert_eq!(choice("").expr.op().unwrap().name, "ptx_selp_b32");
}

#[test]
fn a_slice_computes_what_its_instructions_do() {
    let slices = slices_of(
        "ld.global.s8 %r4, [%rd1+12]; mov.b32 {%rs1, %rs2}, %r4; neg.s16 %rs3, %rs2; mov.b32 %r5, {%rs3, %rs1}; \
         lop3.b32 %r6, %r5, -256, %r5, 0x3c;",
    );
    let case: Case = slices.last().unwrap().slice.expression();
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
        assert_eq!(last_of(body).expression().expression(), expression);
    }
}

#[test]
fn instructions_that_share_their_opcode_or_its_parts_get_their_own_rows() {
    let slices = slices_of(
        ".reg .b8 pair; cvt.rn.satfinite.e2m1x2.bf16x2 pair, %r1; cvt.rn.satfinite.bf16x2.e2m1x2 %r4, pair; \
         min.f32 %r5, %r1, %r2; min.f32 %r6, %r5, %r2, %r3; \
         mov.b64 %rd2, {%r1,%r2}; mul.f32x2 %rd3, %rd2, %rd2; add.rz.f32x2 %rd4, %rd3, %rd3;",
    );
    let names = |slice: &Slice| Vec::from_iter(slice.expression().expr.ops().map(|op| op.name.as_str()).take(3));
    let found: Vec<String> = slices.iter().map(|it| names(&it.slice).join(" ")).collect();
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
    let program = slices.last().unwrap().slice.program().unwrap();
    let ptx = crate::program::ptx::entry(program.program(), "k");
    let count = |text| ptx.matches(text).count();
    assert_eq!(["setp.lt.u32", "bra", "neg.s32", "max.s32", "popc.b32"].map(count), [1; 5], "{ptx}");
    let written = program.expected().unwrap().cells.iter().filter(|cell| cell.is_written).count();
    assert!(0 < written && written < 2 * program.lanes(), "some lanes must take each side: {program}");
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
