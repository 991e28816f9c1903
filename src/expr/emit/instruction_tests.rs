use crate::expr::emit::source;
use crate::expr::emit::tests::target;
use crate::expr::generate::edges;
use crate::expr::lang::case_file::read_case;
use crate::expr::lang::{Binding, Case, Expr, Leaf, Trial};
use crate::expr::oracle::nominal;
use crate::ops::{self, Instruction, Op};
use crate::toolchain::{Build, Target, install};
use std::collections::BTreeSet;

fn rows() -> impl Iterator<Item = (&'static Op, &'static Instruction)> {
    ops::all().iter().filter_map(|op| Some((op, op.instruction.as_ref()?)))
}

fn assert_assembled(target: &Target, ops: &[&'static Op]) {
    let (mut rng, mut trials) = (fastrand::Rng::with_seed(1), Vec::new());
    for &op in ops {
        assert!(target.has(op), "{op:?}");
        for binding in [Binding::Memory, Binding::Literal] {
            let leaf = |param| Leaf::fixed(*rng.choice(edges::of_param(op, param)).unwrap(), binding);
            trials.push(Trial::single(Case { expr: Expr::call(op), leaves: (0..op.params.len()).map(leaf).collect() }));
        }
    }
    let kernels: Vec<_> = trials.chunks(32).collect();
    source::compile(target, &kernels, Build::OPTIMISED).map(drop).unwrap_or_else(|it| panic!("{it}"));
}

#[test]
fn every_row_up_to_sm_90_assembles_on_registers_and_on_immediates() {
    assert_assembled(&target("sm_90"), &Vec::from_iter(rows().map(|(op, _)| op).filter(|op| op.least_arch <= 90)));
}

#[test]
fn every_later_row_assembles_and_only_targets_that_take_it_have_it() {
    let later = Vec::from_iter(rows().map(|(op, _)| op).filter(|op| op.least_arch > 90));
    let newer = |arch| target(arch).with_toolkit(install::install("13.5.37").unwrap());
    assert_assembled(&newer("sm_120a"), &later);
    let targets =
        ["sm_90a", "sm_100", "sm_120", "sm_100a", "sm_120f"].map(target).into_iter().chain([newer("sm_100f")]);
    for (target, count) in targets.zip([0, 96, 96, 117, 117, 153]) {
        let own = Vec::from_iter(later.iter().copied().filter(|op| target.has(op)));
        assert_eq!(own.len(), count, "{target}");
        assert_assembled(&target, &own);
    }
}

/// Worked out from the PTX ISA's descriptions, not with the rows' own references.
#[test]
fn rows_give_the_values_that_the_isa_describes() {
    for (call, bits) in [
        ("ptx_mul_hi_s32(-2, 3)", Some(0xffff_ffff)),
        ("ptx_mul_wide_u16((unsigned short)65535, (unsigned short)65535)", Some(0xfffe_0001)),
        ("ptx_mad24_hi_u32(0xffffffu, 0x10000u, 1u)", Some(0x100_0000)),
        ("ptx_add_sat_s32(INT_MAX, 1)", Some(0x7fff_ffff)),
        ("ptx_div_s32(-7, 0)", None),
        ("ptx_shr_s32(-8, 100u)", Some(0xffff_ffff)),
        ("ptx_shl_b32(1u, 32u)", Some(0)),
        ("ptx_shf_l_wrap_b32(0x80000000u, 1u, 33u)", Some(3)),
        ("ptx_bfe_s32(0xf00, 8u, 4u)", Some(0xffff_ffff)),
        ("ptx_bfe_u32(1u, 256u, 1u)", None),
        ("ptx_bfi_b32(0xffu, 0u, 28u, 8u)", Some(0xf000_0000)),
        ("ptx_bfind_s32(-1)", Some(0xffff_ffff)),
        ("ptx_fns_b32(0xaaaaaaaau, 3u, 2)", Some(5)),
        ("ptx_bmsk_wrap_b32(1u, 34u)", Some(6)),
        ("ptx_lop3_b32_0xe8(0xf0u, 0xccu, 0xaau)", Some(0xe8)),
        ("ptx_prmt_b32(0x80u, 0x11u, 0x4880u)", Some(0x11ff_ff80)),
        ("ptx_prmt_b32_b4e(0x03020100u, 0x07060504u, 1u)", Some(0x0607_0001)),
        ("ptx_mov_b32_to_f16x2(0x3c00c000u).x == (__half)-2.0f", Some(1)),
        ("ptx_mov_b32_from_bf16x2(__floats2bfloat162_rn(1.0f, -2.0f))", Some(0xc000_3f80)),
        ("ptx_add_cc_addc_u32(0xffffffffu, 1u, 2u, 3u)", Some(6)),
        ("ptx_sub_cc_borrow_u32(1u, 2u)", Some(0xffff_ffff)),
        ("ptx_set_ltu_u32_f32(NAN, 0.0f)", Some(0xffff_ffff)),
        ("ptx_slct_u32_f32(1u, 2u, -0.0f)", Some(1)),
        ("ptx_cvt_sat_u8_s32(-5)", Some(0)),
        ("ptx_cvt_rni_s32_f32(2.5f)", Some(2)),
        ("ptx_cvt_pack_sat_s16_s32(70000, -70000)", Some(0x7fff_8000)),
        ("ptx_add_rn_sat_f32(0.75f, 0.5f)", Some(0x3f80_0000)),
        ("ptx_mul_rn_ftz_f32(-1e-40f, 2.0f)", Some(0x8000_0000)),
        ("ptx_sub_rm_f32x2(make_float2(3, 1), make_float2(1, 1))", Some(0x8000_0000_4000_0000)),
        ("ptx_mul_rn_ftz_f32x2(make_float2(1e-40f, 2), make_float2(2, 2))", Some(0x4080_0000_0000_0000)),
        ("ptx_min_f32_of3(0.0f, NAN, -0.0f)", Some(0x8000_0000)),
        ("ptx_max_abs_f32_of3(1.0f, 2.0f, -4.0f)", Some(0x4080_0000)),
        ("isnan(ptx_max_NaN_f32_of3(1.0f, 2.0f, NAN))", Some(1)),
        ("ptx_sub_rz_f32_f16((__half)1.0f, 0x1p-30f)", Some(0x3f7f_ffff)),
        ("ptx_fma_rn_f32_f16((__half)256.0f, (__half)256.0f, 1.0f)", Some(0x4780_0080)),
        ("ptx_cvt_rn_satfinite_e2m1x2_f32(2.5f, -100.0f)", Some(0x4f)),
        ("ptx_cvt_rn_satfinite_relu_e2m1x2_f32(-NAN, -1.0f)", Some(0x70)),
        ("ptx_cvt_rn_satfinite_e3m2x2_f32(-INFINITY, 1.0f)", Some(0x3f0c)),
        ("ptx_cvt_rn_satfinite_e2m3x2_f16x2(__floats2half2_rn(1.0f, 0.125f))", Some(0x0108)),
        ("ptx_cvt_rn_f16x2_e2m1x2((unsigned short)0xff1f)", Some(0x3800_c600)),
        ("ptx_cvt_rn_relu_bf16x2_e2m3x2((unsigned short)0x2808)", Some(0x0000_3f80)),
        ("ptx_cvt_rn_f16x2_e2m3x2((unsigned short)0x0040)", None),
        ("ptx_cvt_rp_satfinite_ue8m0x2_f32(3.0f, -INFINITY)", Some(0x81fe)),
        ("ptx_cvt_rz_ue8m0x2_f32(3.0f, 0x1p-127f)", Some(0x8000)),
        ("ptx_cvt_rz_ue8m0x2_f32(3.0f, -3.0f)", None),
        ("ptx_cvt_rn_bf16x2_ue8m0x2((unsigned short)0x7f00)", Some(0x3f80_0040)),
        ("ptx_add_s16x2(0x0001ffffu, 0x00010001u)", Some(0x0002_0000)),
        ("ptx_add_sat_s8x4(0x7f80017fu, 0x01ff0180u)", Some(0x7f80_02ff)),
        ("ptx_sub_sat_u8x4(0x0102ff00u, 0x02010101u)", Some(0x0001_fe00)),
        ("ptx_min_relu_s8x4(0x7f80ff05u, 0x01010103u)", Some(0x0100_0003)),
        ("ptx_neg_s8x4(0x7f0001ffu)", Some(0x8100_ff01)),
        ("ptx_add_sat_u32(0xfffffff0u, 0x20u)", Some(0xffff_ffff)),
        ("ptx_vadd_s32_s32_s32_sat(INT_MIN, -1)", Some(0x8000_0000)),
        ("ptx_vabsdiff4_u32_u32_u32_add(0x01ff0005u, 0x02000001u, 10u)", Some(270)),
    ] {
        let case = read_case(call).unwrap();
        assert_eq!(nominal(&case.expr, &case.row()).map(|value| { value.bits }), bits, "{call}");
    }
}

/// The instructions of sections 9.7.1 to 9.7.8 and 9.7.18 of the PTX ISA, and those of 9.7.9 that work on registers.
const COMPUTING: &str = "add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi szext \
    bmsk dp4a dp2a addc subc madc testp copysign fma rcp sqrt rsqrt sin cos lg2 ex2 tanh set setp selp slct and or xor \
    not cnot lop3 shf shl shr mov shfl prmt cvt vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 \
    vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4";

/// Instructions, and then modifiers and types, that no row has.
const LEFT_OUT: [(&str, &str); 7] = [
    ("rsqrt sin cos lg2 ex2 tanh", "They are approximate. The intrinsics that give them are rows, with their bounds."),
    ("shfl", "It needs a warp. Programs have it."),
    ("approx full", "They are approximate."),
    ("rna tf32", "The ISA does not specify the low bits of a tf32."),
    ("oob", "It serves tensor loads."),
    ("rs", "It rounds by random bits."),
    ("scaled s2f6x2", "They convert blocks of a tensor with a shared scale."),
];

#[test]
fn what_is_left_out_is_listed_with_a_reason() {
    let words = rows().flat_map(|(_, it)| it.template.split(|c: char| !c.is_ascii_alphanumeric()));
    let words: BTreeSet<&str> = words.collect();
    let left_out: BTreeSet<&str> = LEFT_OUT.iter().flat_map(|(names, _)| names.split(' ')).collect();
    assert_eq!(Vec::from_iter(words.intersection(&left_out)), Vec::<&&str>::new());
    let unexplained = COMPUTING.split(' ').filter(|name| !words.contains(name) && !left_out.contains(name));
    assert_eq!(Vec::from_iter(unexplained), Vec::<&str>::new());
}

/// Stored cases name these rows, and some of the names come from a sample of forms.
#[test]
fn no_row_loses_its_name() {
    let names: Vec<String> = rows().map(|(op, _)| op.signature()).collect();
    let digest = |names: &[String]| (names.len(), xxhash_rust::xxh3::xxh3_64(names.join("\n").as_bytes()));
    let (up_to_sm_90, later) = names.split_at(rows().take_while(|(op, _)| op.least_arch <= 90).count());
    let (later, pair_moves) = later.split_at(later.len() - 4);
    assert!(pair_moves.iter().all(|name| name.contains("ptx_mov_b32_")));
    assert_eq!([up_to_sm_90, later].map(digest), [(3181, 10703041997270021026), (171, 8443259365249473929)]);
}
