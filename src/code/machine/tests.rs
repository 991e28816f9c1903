use super::constants::DriverLayout;
use super::module::Kernel;
use super::real::FloatType;
use super::*;
use crate::code::sass;
use crate::number::Ty;
use rug::Float;
use rug::float::Round;
use std::sync::Arc;

/// Leaves the address of the thread's own word in R2 and R3, and its number in R0.
const START: &str = "ULDC.64 UR4, c[0x0][0x208]; S2R R0, SR_TID.X; LDC.64 R2, c[0x0][0x210]; IMAD.WIDE R2, R0, 0x4, R2";
const END: &str = "STG.E desc[UR4][R2.64], R5; EXIT";

/// The first of the instructions is at the address 0x40.
fn module_of(instructions: &str) -> Module {
    let text = [START, instructions, END].join("; ");
    let decode =
        |(text, next): (&str, u64)| Arc::new(Instruction::decode(sass::Instruction::parse(text).unwrap(), 16 * next));
    let code: Vec<_> = text.split("; ").zip(1..).map(decode).collect();
    let kernel = Kernel { code: 0..code.len(), parameters: vec![(0, 8)], shared_bytes: 16, banks: Vec::new() };
    let (layout, kernels) = (DriverLayout::of(90).unwrap(), [("k".into(), kernel)].into_iter().collect());
    Module {
        layout,
        code,
        kernels,
        banks: Vec::new(),
        globals: Vec::new(),
        register_counts: [16; 2],
        ptx_lines: Vec::new(),
        variables: Vec::new(),
    }
}

/// The words that four threads store from R5 after the instructions.
fn run(instructions: &str, choices: Choices) -> Result<(Vec<u32>, Trace), Stop> {
    let module = module_of(instructions);
    let launch = Launch { grid: [1; 3], block: [4, 1, 1], arguments: vec![array_address(0)], dynamic_shared_bytes: 0 };
    let (mut words, mut trace) = (vec![0_u32; 4], Trace::default());
    module.run("k", &[launch], &mut [Array::Writable(bytemuck::cast_slice_mut(&mut words))], choices, &mut trace)?;
    Ok((words, trace))
}

fn words(instructions: &str, choices: Choices) -> Vec<u32> {
    run(instructions, choices).unwrap().0
}

fn stop(instructions: &str) -> Stop {
    run(instructions, Choices::default()).err().expect(instructions)
}

const USUAL: Choices = Choices { junk: Junk::Random, reverses_order: false, approximation: Approximation::Nearest };
const REVERSED: Choices = Choices { reverses_order: true, ..USUAL };

#[test]
fn a_test_of_upper_words_takes_the_lower_ones_to_pass_where_it_names_no_outcome_for_them() {
    let test = |lower| words(&format!("ISETP.GE.U32.AND.EX P0, PT, R0, 0x2, PT{lower}; SEL R5, RZ, 0x1, !P0"), USUAL);
    assert_eq!([test(""), test(", !PT")], [[0, 0, 1, 1], [0, 0, 0, 1]]);
}

#[test]
fn whatever_is_not_known_stops_the_kernel_and_is_named() {
    assert_eq!(words("IADD3 R5, R0, 0x7, RZ", USUAL), [7, 8, 9, 10]);
    for (instruction, name) in [
        ("NEW R5, R0", "NEW R, R"),
        ("IADD3.NEW R5, R0, 0x7, RZ", "IADD3.NEW R, R, N, RZ"),
        ("IADD3 R5, R0, 0x7, RZ, RZ", "IADD3 R, R, N, RZ, RZ"),
        ("IADD3 R5, R0.H1, 0x7, RZ", "IADD3 R, R.H1, N, RZ"),
        ("IADD3 R5, ~R0, 0x7, RZ", "IADD3 R, ~R, N, RZ"),
        ("S2R R5, SR_CLOCKLO", "S2R R, SR_CLOCKLO"),
        ("HMMA.1688.F32 R4, RZ, RZ, RZ", "an instruction on matrices that only part of a warp executes"),
        ("IMMA.8816.S8.S8 R4, -R0.ROW, R0.COL, RZ", "IMMA.8816.S8.S8 R, -R.ROW, R.COL, RZ"),
        ("BAR.SYNC 0x1, 0x40", "a barrier for part of a block"),
        ("LDC R5, c[0x0][0x40]", "the constant c[0x0][0x40]"),
        ("LDC R5, c[0x3][0x0]", "the constant c[0x3][0x0]"),
    ] {
        assert_eq!(stop(instruction), Stop::Unknown(name.into()));
    }
    assert_eq!(words("MOV R5, R0; @!PT NEW R5, R0", USUAL), [0, 1, 2, 3]);
}

#[test]
fn some_scattered_runs_give_zero_just_where_that_is_within_the_error() {
    let gives_zero = |turns: f32| {
        let code = format!("MOV R4, {:#x}; MUFU.SIN R5, R4", turns.to_bits());
        (0..8).any(|seed| words(&code, Choices { approximation: Approximation::Scattered(seed), ..USUAL })[0] == 0)
    };
    assert_eq!([2e-12, 1e-7, 2e-7].map(gives_zero), [true, true, false]);
}

#[test]
fn bad_accesses_fault_and_a_loop_without_end_is_stopped() {
    for (instruction, problem) in [
        ("STG.E desc[UR4][R2.64+0x4], R0", "writes 4 bytes of global memory at 0x7f1800000010, which is out of bounds"),
        ("LDG.E R5, desc[UR4][R2.64+0x100]", "out of bounds"),
        ("LDG.E.64 R4, desc[UR4][R2.64]", "misaligned, in `LDG.E.64 R4, desc[UR4][R2.64]`"),
        ("LDS R5, [0x80]", "of shared memory at 0x80, which is out of bounds"),
        ("STL [RZ], R0", "of local memory at 0x0, which is out of bounds"),
        ("LDG.E R5, desc[UR0][R2.64]", "a descriptor from UR0, which was never written"),
        ("UMOV UR8, 0x1; LDG.E R5, desc[UR8][R2.64]", "a descriptor from UR8"),
        ("UMOV UR8, 0x1; UMOV UR10, 0x1; LDG.E R5, desc[UR9][R2.64]", "a descriptor from UR9"),
        ("BRA 0x1000", "out of the code"),
    ] {
        assert!(matches!(stop(instruction), Stop::Fault(what) if what.contains(problem)), "{:?}", stop(instruction));
    }
    assert_eq!(stop("ISETP.EQ.AND P0, PT, R0, 0x2, PT; @P0 BRA 0x50"), Stop::Endless);
}

#[test]
fn a_descriptor_in_an_odd_register_needs_no_other() {
    let copy = "UMOV UR8, URZ; UMOV UR9, 0x12f00000; IMAD.SHL.U32 R6, R0, 0x4, RZ; STG.E desc[UR4][R2.64], R0; \
                LDGSTS.E [R6+UR8], desc[UR9][R2.64]; LDGDEPBAR; DEPBAR.LE SB0, 0x0; LDS R5, [R6]";
    assert_eq!(words(copy, USUAL), [0, 1, 2, 3]);
}

#[test]
fn what_was_never_written_changes_with_the_junk() {
    let flipped = Choices { junk: Junk::Flipped, ..USUAL };
    for reading in
        ["MOV R5, R9", "MOV R5, UR9", "SEL R5, RZ, 0x1, P3", "LDS R5, [0x4]", "LDC R1, c[0x0][0x28]; LDL R5, [R1+-0x4]"]
    {
        assert!(words(reading, USUAL).iter().zip(words(reading, flipped)).all(|(a, b)| *a != b), "{reading}");
    }
    assert_eq!(words("LOP3.LUT R5, R9, R9, RZ, 0x3c, !PT", flipped), [0; 4]);
}

#[test]
fn an_atomic_may_take_four_registers() {
    let set = "LDC.64 R6, c[0x0][0x210]; MOV R8, 0x1; MOV R9, 0x2; MOV R10, 0x3; MOV R11, R0";
    assert_eq!(words(&format!("{set}; ATOMG.E.EXCH.128 PT, R12, [R6], R8; MOV R5, R15"), USUAL), [0, 0, 1, 2]);
    assert_eq!(words(&format!("{set}; REDG.E.ADD.F32x4.RN [R6], R8; EXIT"), USUAL), [4, 8, 12, 6]);
}

#[test]
fn a_uniform_register_has_one_value_for_lanes_that_differ() {
    let (first, trace) = run("R2UR UR6, R0; MOV R5, UR6", USUAL).unwrap();
    assert_eq!((first, trace.lanes_differed), (vec![0; 4], true));
    assert_eq!(words("R2UR UR6, R0; MOV R5, UR6", REVERSED), [3; 4]);
    assert!(!run("R2UR UR6, R3; MOV R5, UR6", USUAL).unwrap().1.lanes_differed);
}

#[test]
fn diverged_lanes_meet_only_where_the_code_makes_them() {
    let parted = |meeting| {
        format!("BSSY B0, 0x90; ISETP.LT.AND P0, PT, R0, 0x1, PT; @P0 BRA 0x80; NOP; {meeting}; VOTE.ANY R5, PT, PT")
    };
    for meeting in ["BSYNC B0", "WARPSYNC 0xffffffff", "BAR.SYNC 0x0"] {
        assert_eq!([USUAL, REVERSED].map(|it| words(&parted(meeting), it)), [[15; 4]; 2], "{meeting}");
    }
    assert_eq!([USUAL, REVERSED].map(|it| words(&parted("NOP"), it)), [[1, 14, 14, 14]; 2]);
}

#[test]
fn a_vote_that_lanes_reach_in_different_copies_is_not_taken_for_two_votes() {
    let in_two_copies = |work| {
        let copy = format!("WARPSYNC.COLLECTIVE R6, 0x0; {work}; ENDCOLLECTIVE");
        format!("MOV R5, 0x7; MOV R6, 0xf; ISETP.LT.AND P0, PT, R0, 0x1, PT; @P0 BRA 0xc0; {copy}; BRA 0xf0; {copy}")
    };
    assert!(matches!(stop(&in_two_copies("VOTE.ANY R5, PT, PT")), Stop::Unknown(why) if why.contains("copies")));
    assert_eq!(words(&in_two_copies("NOP"), USUAL), [7; 4]);
}

#[test]
fn lanes_that_wait_at_different_gatherings_hang_unless_those_are_of_an_unknown_kind() {
    let crossed = |kind| {
        stop(&format!(
            "BSSY B0, 0xa0; BSSY B1, 0x90; ISETP.LT.AND P0, PT, R0, 0x1, PT; @P0 BRA 0x90; BSYNC{kind} B1; BSYNC{kind} B0"
        ))
    };
    assert!(matches!(["", ".RECONVERGENT"].map(crossed), [Stop::Endless, Stop::Unknown(_)]));
}

#[test]
fn diverged_lanes_share_their_uniform_registers() {
    let counted =
        "UMOV UR6, URZ; ISETP.LT.AND P0, PT, R0, 0x1, PT; @P0 BRA 0x80; NOP; UIADD3 UR6, UR6, 0x1, URZ; MOV R5, UR6";
    assert_eq!([USUAL, REVERSED].map(|it| words(counted, it)), [[2, 1, 1, 1], [1, 2, 2, 2]]);
}

#[test]
fn mufu_moves_within_its_error_but_not_at_exact_points() {
    let at = |approximation| words("I2F R4, R0; MUFU.RCP R5, R4", Choices { approximation, ..USUAL });
    let [infinity, one, half, third] = [f32::INFINITY, 1.0, 0.5, 1.0 / 3.0].map(f32::to_bits);
    assert_eq!(at(Approximation::Nearest), [infinity, one, half, third]);
    // The nearest float lies above a third.
    assert_eq!([at(Approximation::Highest)[3], at(Approximation::Lowest)[3]], [third, third - 1]);
    assert_eq!(at(Approximation::Lowest)[..3], [infinity, one, half]);
}

#[test]
fn a_multiply_add_rounds_as_mpfr_does_in_every_direction() {
    let (mut rng, ty) = (fastrand::Rng::with_seed(9), FloatType::of(Ty::F64));
    for _ in 0..20_000 {
        let mut number = || {
            f64::from_bits(
                rng.u64(..) >> 12 << rng.u32(..40) & ones(52) | rng.u64(960..1090) << 52 | rng.u64(..2) << 63,
            )
        };
        let (a, b, c) = (number(), number(), number());
        for (c, round) in [c, -(a * b)]
            .into_iter()
            .flat_map(|c| [Round::Nearest, Round::Zero, Round::Up, Round::Down].map(|it| (c, it)))
        {
            let [x, y, z] = [a, b, c].map(|it| ty.decode(it.to_bits()));
            let [fa, fb, fc] = [a, b, c].map(|it| Float::with_val(53, it));
            let right = Float::with_val_round(53, fa.mul_add_ref(&fb, &fc), round).0.to_f64();
            assert_eq!(ty.encode(x.times(y).plus(z, round), round), right.to_bits(), "{a:e} {b:e} {c:e} {round:?}");
        }
    }
}

struct Zeros;

impl Contents for Zeros {
    fn bounds(&self, _: usize) -> Option<std::ops::Range<i64>> {
        Some(-64..1024)
    }

    fn line(&self, _: usize, _: i64) -> [u8; LINE_BYTES] {
        [0; LINE_BYTES]
    }
}

#[test]
fn accesses_race_unless_the_threads_have_met_or_write_the_same() {
    let hazard = |instructions: &str| {
        let launch =
            Launch { grid: [1; 3], block: [64, 1, 1], arguments: vec![array_address(0)], dynamic_shared_bytes: 512 };
        let mut watch = Watch::new(Arc::new(Zeros), 1000);
        watch.hazards = Some(Hazards::default());
        module_of(instructions)
            .run_watched("k", &launch, &mut watch, USUAL, &mut Trace::default())
            .expect(instructions);
        watch.hazards.unwrap().found
    };
    let exchange = |between: &str, partner: u32| {
        format!("STS [R0.X4], R0; {between}; LOP3.LUT R6, R0, {partner:#x}, RZ, 0x3c, !PT; LDS R5, [R6.X4]")
    };
    let (race, warp, block) = (Some(Hazard::Race), "WARPSYNC 0xffffffff", "BAR.SYNC 0x0");
    for (instructions, wanted) in [
        (exchange("NOP", 0), None),
        (exchange("NOP", 1), race),
        (exchange(warp, 1), None),
        (exchange(warp, 32), race),
        (exchange(block, 32), None),
        (exchange(block, 32) + "; STS [R0.X4], RZ", race),
        ("STS.U8 [R0], R0; LDS.U8 R5, [R0]".into(), None),
        ("STS.U8 [R0], R0; LDS R5, [RZ]".into(), race),
        ("STS [RZ], RZ".into(), None),
        ("STS [RZ], R0".into(), race),
        ("ATOMS.ADD RZ, [RZ], R0".into(), None),
        ("LDG.E R5, desc[UR4][R2.64+0x4]; IADD3 R5, R5, 0x1, RZ".into(), race),
        ("LDG.E.CONSTANT R5, desc[UR4][R2.64]; IADD3 R5, R5, 0x1, RZ".into(), Some(Hazard::ChangedConstant)),
    ] {
        assert_eq!(hazard(&instructions), wanted, "{instructions}");
    }
}

#[test]
fn the_quick_conversions_through_doubles_give_what_the_exact_ones_do() {
    let (mut rng, double) = (fastrand::Rng::with_seed(1), FloatType::of(Ty::F64));
    for ty in [Ty::F16, Ty::BF16, Ty::F32, Ty::E4M3, Ty::E5M2].map(FloatType::of) {
        for bits in std::iter::repeat_with(|| rng.u64(..) & ones(ty.bits())).take(20_000).collect::<Vec<_>>() {
            let exact = double.encode(ty.decode(bits), Round::Nearest);
            assert!(ty.to_f64(bits).to_bits() == exact || (ty.is_nan(bits) && ty.to_f64(bits).is_nan()), "{bits:#x}");
            // Ties, and values a little beside them.
            let near = (exact ^ rng.u64(..4) << (51 - ty.format.precision)).wrapping_add(rng.u64(..3)).wrapping_sub(1);
            assert_eq!(ty.nearest(f64::from_bits(near)), ty.encode(double.decode(near), Round::Nearest), "{near:#x}");
        }
    }
}

#[test]
fn a_payload_explains_a_difference_only_between_nans_or_in_what_is_made_of_its_bits() {
    let (nan, marked) = (0x7fff_ffff, 0x7fea_d2d2);
    assert!(differ_by_nan_payload(nan, marked, 0xffc0_0000) && differ_by_nan_payload(0xff, 0xd2, 0));
    assert!(!differ_by_nan_payload(nan, marked, 0x7f7f_ffff) && !differ_by_nan_payload(nan, nan, 0xffc0_0000));
    assert!(
        differ_by_nan_payload(0x3c00_7fff, 0x3c00_7f56, 0x3c00_7e00)
            && !differ_by_nan_payload(0x3c00_7fff, 0x3c00_7f56, 0x7e00)
    );
}
