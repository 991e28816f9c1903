//! `cvt` between integers and floats of every width, and its packing forms.

use super::float::{listed, packed, pair_of};
use super::modifiers::{Modifiers, ROUNDINGS};
use super::sections::{CONVERSIONS, MOVEMENT};
use super::{saturated, total, type_name, when};
use crate::number::Ty::{self, BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::number::Value;
use crate::ops::formula::Step;
use crate::ops::integer::field;
use crate::ops::real::{self, RealFn};
use crate::ops::{Domain, Family, Gap, LeastArch, Op, Readings, Reference};
use rug::float::Round;
use smallvec::smallvec;

const INTEGERS: [Ty; 8] = [I32, U32, I64, U64, I16, U16, I8, U8];
const FLOATS: [Ty; 4] = [F32, F64, F16, BF16];
/// The modifier, its rounding, and the concepts of rounding so to an integer type and within a float type.
const TO_WHOLE: [(&str, RealFn, &str, &str); 4] = [
    (".rni", real::RINT, "round-to-integer", "rint"),
    (".rzi", real::TRUNC, "truncate-to-integer", "trunc"),
    (".rmi", real::FLOOR, "directed-to-integer", "floor"),
    (".rpi", real::CEIL, "directed-to-integer", "ceil"),
];

pub fn rows() -> Vec<Op> {
    let mut rows = Vec::new();
    for integer in INTEGERS {
        rows.extend(INTEGERS.into_iter().flat_map(|to| between_integers(integer, to)));
        rows.extend(
            FLOATS.into_iter().flat_map(|float| [to_integer(float, integer), from_integer(integer, float)].concat()),
        );
    }
    rows.extend(FLOATS.into_iter().flat_map(|from| FLOATS.into_iter().flat_map(move |to| between_floats(from, to))));
    rows.extend([F16, BF16].into_iter().flat_map(to_halves));
    rows.extend(super::small_floats::rows());
    rows.extend(packed_integers());
    rows
}

/// The type of the 32-bit register that holds a narrower integer. `cvt` reads its low bits, and extends a result.
fn in_word(ty: Ty) -> Ty {
    match ty {
        I8 | I16 => I32,
        U8 | U16 => U32,
        _ => ty,
    }
}

/// There are no constraints for 8-bit registers.
fn register(ty: Ty) -> Ty {
    if ty.bytes() == 1 { in_word(ty) } else { ty }
}

fn wrapped(value: i128, ty: Ty) -> i128 {
    field(value, 0, ty.width(), ty.is_signed_integer())
}

/// `concept` is that of the same conversion between built-in types.
fn row(modifiers: &str, from: Ty, to: Ty, concept: &str, reference: Reference) -> Op {
    let opcode = format!("cvt{modifiers}.{}.{}", type_name(to), type_name(from));
    let concept = match concept {
        _ if !from.is_class() && !to.is_class() => concept.to_string(),
        _ if to.is_integer() => "half-to-integer".into(),
        _ if from.is_integer() => "half-from-integer".into(),
        _ => format!("half-{concept}"),
    };
    let op = MOVEMENT.row(&opcode, &[register(from)], register(to), reference).kind(Family::Conversion, concept.leak());
    // Beside a bfloat16, ptxas takes no register that is wider than its type.
    let op = match (from, to) {
        (BF16, I8 | U8) => {
            let widen = format!("cvt.{}.{}", type_name(register(to)), type_name(to));
            op.written("", format!("{{ .reg .b8 t; {opcode} t, %1; {widen} %0, t; }}"))
        }
        (I8 | U8, BF16) => op.written("", format!("{{ .reg .b8 t; cvt.u8.u32 t, %1; {opcode} %0, t; }}")),
        _ => op,
    };
    if from == BF16 || to == BF16 { op.on_arch(90).since(11, 8) } else { op }
}

fn between_integers(from: Ty, to: Ty) -> Vec<Op> {
    let can_overflow = !to.holds(from.ranks().0) || !to.holds(from.ranks().1);
    let mut rows = Vec::new();
    for sat in [false, true].into_iter().filter(|&sat| !sat || can_overflow) {
        let convert = total(move |x| match wrapped(x[0], from) {
            value if sat => saturated(value, to.width(), to.is_signed_integer()),
            value => wrapped(value, to),
        });
        let op = row(when(sat, ".sat"), from, to, "saturating-cast", convert);
        let op = if sat { op } else { op.kind(Family::Integer, "integer-cast").source(CONVERSIONS) };
        if from.bytes() == 2 || to.bytes() == 2 {
            let name = format!("{}_in_words", op.name);
            rows.push(Op { params: vec![in_word(from)], result: in_word(to), ..op.clone() }.named(name));
        }
        rows.push(op);
    }
    rows
}

fn to_integer(from: Ty, to: Ty) -> Vec<Op> {
    let of_nan = if from == F64 || to.bytes() == 8 { wrapped(to.sign_bit() as i128, to) } else { 0 };
    let mut rows = Vec::new();
    for (rounding, whole, concept, _) in TO_WHOLE {
        for modifiers in Modifiers::choices((from == F32).then_some(F32), false) {
            let convert = move |x: &[Value]| {
                let rounded =
                    real::evaluate(whole, &[real::to_float(modifiers.flush(x[0]))], F64, Round::Zero).to_f64();
                let clamped = saturated(rounded as i128, to.width(), to.is_signed_integer());
                smallvec![Value::from_rank(register(to), if x[0].is_nan() { of_nan } else { clamped })]
            };
            let op = row(&format!("{rounding}{}", modifiers.text()), from, to, concept, listed(convert));
            let zero = |x: &[Value]| if x[0].is_nan() { Readings::Also(vec![0]) } else { Readings::One };
            let gap = Gap::new("the ISA says that a NaN becomes 0", zero).until((12, 9), "PTX ISA 8.7 (cvt)");
            rows.push(if of_nan == 0 { op } else { op.with_gap(gap) });
        }
    }
    rows
}

fn from_integer(from: Ty, to: Ty) -> Vec<Op> {
    let mut rows = Vec::new();
    for (rounding, round) in ROUNDINGS {
        for modifiers in Modifiers::choices(None, to != BF16 && round == Round::Nearest) {
            let convert =
                move |x: &[Value]| modifiers.rounded(real::IDENTITY, &[Value::from_bits(from, x[0].bits)], to, round);
            let op = row(&format!("{rounding}{}", modifiers.text()), from, to, "integer-to-float", listed(convert));
            rows.push(Op { round, ..op });
        }
    }
    rows
}

fn between_floats(from: Ty, to: Ty) -> Vec<Op> {
    let keeping = ("", Round::Nearest, real::IDENTITY, if from == to { "saturate" } else { "widen" });
    let forms: Vec<(&str, Round, RealFn, &str)> = if from == to {
        TO_WHOLE
            .iter()
            .map(|&(name, whole, _, concept)| (name, Round::Nearest, whole, concept))
            .chain([keeping])
            .collect()
    } else if to.bytes() > from.bytes() {
        vec![keeping]
    } else {
        ROUNDINGS.iter().map(|&(name, round)| (name, round, real::IDENTITY, "narrow")).collect()
    };
    let (types, mut rows) = ([from, to], Vec::new());
    for (rounding, round, reference, concept) in forms {
        for modifiers in Modifiers::choices(types.contains(&F32).then_some(F32), !types.contains(&BF16)) {
            let convert = listed(move |x| modifiers.rounded(reference, x, to, round));
            let op = row(&format!("{rounding}{}", modifiers.text()), from, to, concept, convert);
            let op = Op { round, ..op }.partial_if(modifiers.leaves_choice());
            let is_older = modifiers == Modifiers::default() && (types == [BF16, F32]);
            rows.push(if is_older { Op { least_arch: LeastArch::plain(80), since: (11, 1), ..op } } else { op });
        }
    }
    // `to_halves` has the forms that came with sm_80.
    rows.retain(|op| !["ptx_cvt_rn_bf16_f32", "ptx_cvt_rz_bf16_f32"].contains(&op.name.as_str()));
    rows
}

/// From one float or two, with `.relu` and `.satfinite`. The first of two goes to the upper half.
fn to_halves(to: Ty) -> Vec<Op> {
    let mut rows = Vec::new();
    for &(rounding, round) in &ROUNDINGS[..2] {
        for (relu, satfinite) in [(false, false), (true, false), (false, true), (true, true)] {
            let modifiers = Modifiers { relu, satfinite, ..Modifiers::default() };
            let text = format!("{rounding}{}", modifiers.text());
            let op = row(&text, F32, to, "narrow", listed(move |x| modifiers.rounded(real::IDENTITY, x, to, round)));
            let since = if satfinite { (12, 1) } else { (11, 0) };
            let (op, pair) =
                (Op { round, least_arch: LeastArch::plain(80), since, ..op }.partial_if(relu), pair_of(to));
            let (step, opcode) = (Step::new(op.clone()), format!("cvt{text}.{}.f32", type_name(pair)));
            rows.extend([packed(&op, &opcode, &[F32; 2], pair, [step.on([1]), step.on([0])]), op]);
        }
    }
    rows
}

/// The first operand goes above the second, and a third above both.
fn packed_integers() -> Vec<Op> {
    const LIMITS: Domain = Domain::Near(&[7.0, -8.0, 15.0, 127.0, -128.0, 256.0, 32767.0, -32768.0, 65536.0]);
    let mut rows = Vec::new();
    for width in [16, 8, 4, 2] {
        for (letter, is_signed) in [('s', true), ('u', false)] {
            let part = move |value| saturated(value, width, is_signed) & ((1 << width) - 1);
            let pack = move |x: &[i128]| (x.get(2).unwrap_or(&0) << width | part(x[0])) << width | part(x[1]);
            let opcode = format!("cvt.pack.sat.{letter}{width}.s32{}", when(width < 16, ".b32"));
            let op = MOVEMENT.row(&opcode, &[I32, I32, U32][..if width < 16 { 3 } else { 2 }], U32, total(pack));
            let op = op.kind(Family::Conversion, "saturating-pack").domain(0, LIMITS).domain(1, LIMITS);
            rows.push(op.on_arch(if width < 8 { 75 } else { 72 }).since(10, 2));
        }
    }
    rows
}
