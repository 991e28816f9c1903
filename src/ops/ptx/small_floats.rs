//! `cvt` to and from pairs of floats of 8, 6 and 4 bits.
//!
//! A pair is an `unsigned short`. Each float has one of its bytes, but two of 4 bits share the low byte.

use super::float::{listed, packed};
use super::modifiers::{Modifiers, Results};
use super::sections::MOVEMENT;
use super::{total, type_name, when};
use crate::number::Ty::{self, BF16, Bfloat2, E2M1, E2M3, E3M2, E4M3, E5M2, E8M0, F16, F32, Half2, U8, U16};
use crate::number::Value;
use crate::ops::formula::Step;
use crate::ops::tiny::ties;
use crate::ops::{Domain, Family, Op, real};
use rug::float::Round;
use smallvec::smallvec;

/// Those that sm_89 has.
pub fn rows() -> Vec<Op> {
    let mut rows = Vec::new();
    for small in [E4M3, E5M2] {
        for relu in [false, true] {
            rows.extend([F32, Half2].map(|from| narrowing_to_nearest(from, small, relu)));
            rows.push(widening(small, Half2, Modifiers { relu, ..Modifiers::default() }));
        }
    }
    rows.into_iter().map(|op| op.on_arch(89).since(12, 1)).collect()
}

pub fn rows_from_sm_100() -> Vec<Op> {
    let near_ties =
        |op: Op, small| (0..op.params.len()).fold(op, |op, param| op.domain(param, Domain::Near(ties(small))));
    let mut rows = Vec::new();
    for small in [E2M1, E2M3, E3M2, E4M3, E5M2] {
        for relu in [false, true] {
            let narrowing = |from| near_ties(narrowing_to_nearest(from, small, relu), small);
            let modifiers = |satfinite| Modifiers { relu, satfinite, ..Modifiers::default() };
            if !matches!(small, E4M3 | E5M2) {
                rows.extend([narrowing(F32), narrowing(Half2)]);
                rows.push(widening(small, Half2, modifiers(false)));
            }
            rows.push(narrowing(Bfloat2));
            rows.extend([false, true].map(|satfinite| widening(small, Bfloat2, modifiers(satfinite))));
        }
    }
    for (rounding, round) in [(".rz", Round::Zero), (".rp", Round::Up)] {
        for satfinite in [false, true] {
            let modifiers = format!("{rounding}{}", when(satfinite, ".satfinite"));
            let narrowing = |from| narrowing(&modifiers, from, E8M0, move |x| power_of_two(x, round, satfinite));
            rows.extend([F32, Bfloat2].map(|from| near_ties(narrowing(from), E8M0)));
        }
    }
    rows.push(widening(E8M0, Bfloat2, Modifiers::default()));
    rows.into_iter().map(|op| op.on_arch_with_suffix(100).since(12, 8)).collect()
}

/// What PTX calls a pair, and the bits that each float takes in it.
fn pair(small: Ty) -> (&'static str, u32) {
    match small {
        E4M3 => ("e4m3x2", 8),
        E5M2 => ("e5m2x2", 8),
        E2M3 => ("e2m3x2", 8),
        E3M2 => ("e3m2x2", 8),
        E2M1 => ("e2m1x2", 4),
        _ => ("ue8m0x2", 8),
    }
}

/// A NaN may have any of its bit patterns. In a format without one, it becomes the greatest value.
fn from_nan(small: Ty) -> Results {
    match small.format().is_some_and(|format| format.has_nan) {
        true => (0..=255).map(|bits| Value::from_bits(small, bits)).filter(|it| it.is_nan()).collect(),
        false => smallvec![Value::from_rank(small, small.ranks().1)],
    }
}

/// The ISA gives a result for a NaN and for a magnitude beyond the range only with `.satfinite`. It gives none for
/// another negative number, or for one that would be rounded to below the range.
fn power_of_two(x: Value, round: Round, satfinite: bool) -> Results {
    let [least, greatest] = [E8M0.ranks().0, E8M0.ranks().1].map(|rank| Value::from_rank(E8M0, rank));
    let is_beyond = x.to_f64().abs() > greatest.to_f64();
    match () {
        _ if x.is_nan() && satfinite => from_nan(E8M0),
        _ if is_beyond && satfinite => smallvec![greatest],
        _ if x.is_nan() || is_beyond || x.is_negative() => Results::new(),
        _ if round == Round::Zero && x.to_f64() < least.to_f64() => Results::new(),
        _ => smallvec![x.rounded_to(E8M0, round)],
    }
}

fn narrowing_to_nearest(from: Ty, small: Ty, relu: bool) -> Op {
    let modifiers = Modifiers { relu, satfinite: true, ..Modifiers::default() };
    narrowing(&format!(".rn.satfinite{}", when(relu, ".relu")), from, small, move |x| match x.is_nan() {
        true => from_nan(small),
        false => modifiers.rounded(real::IDENTITY, &[x], small, Round::Nearest),
    })
}

/// From a pair, or from two floats of which the first goes above the second.
fn narrowing(modifiers: &str, from: Ty, small: Ty, convert: impl Fn(Value) -> Results + Send + Sync + 'static) -> Op {
    let (name, width) = pair(small);
    let opcode = format!("cvt{modifiers}.{name}.{}", type_name(from));
    let as_bits = listed(move |x| convert(x[0]).into_iter().map(|it| Value::from_bits(U8, it.bits)).collect());
    let scalar = MOVEMENT.row(&opcode, &[from.lane().unwrap_or(from)], U8, as_bits);
    let is_in_isa_9_0 = matches!((from, small), (F32, _) | (Half2, E4M3 | E5M2) | (_, E8M0));
    let scalar = if is_in_isa_9_0 { scalar } else { scalar.since_isa_9(1) }.kind(Family::Conversion, "fp8-narrow");
    let join = Step::new(Op::new("join", &[U8; 2], U16, total(move |x| x[1] << width | x[0])));
    let (params, lanes) = if from.is_pair() { (vec![from], [0, 1]) } else { (vec![from; 2], [1, 0]) };
    let step = Step::new(scalar.clone());
    let op = packed(&scalar, &opcode, &params, U16, [join.of(lanes.map(|lane| step.on([lane])))]).partial_if(true);
    in_byte_register(op, small, |it| format!("{} cvt.u16.u8 %0, t;", it.text("t", &["%1", "%2"])))
}

/// The ISA gives no result if a bit above a 6-bit float is set.
fn widening(small: Ty, to: Ty, modifiers: Modifiers) -> Op {
    let ((name, width), lane) = (pair(small), if to == Half2 { F16 } else { BF16 });
    let opcode = format!("cvt.rn{}.{}.{name}", modifiers.text(), type_name(to));
    let [low, high] = [0, width].map(|shift| {
        let widen = move |x: &[Value]| match Value::from_bits(small, x[0].bits >> shift & ((1 << width) - 1)) {
            value if value.is_encoded() => modifiers.rounded(real::IDENTITY, &[value], lane, Round::Nearest),
            _ => Results::new(),
        };
        let op = MOVEMENT.row(&opcode, &[U16], lane, listed(widen)).kind(Family::Conversion, "fp8-widen");
        if to == Half2 || small == E8M0 { op } else { op.since_isa_9(2) }
    });
    let op = packed(&low, &opcode, &[U16], to, [low.formula(), high.formula()]);
    let op = op.partial_if(modifiers.relu || matches!(small, E2M3 | E3M2)).on_registers_only();
    in_byte_register(op, small, |it| format!("cvt.u8.u16 t, %1; {}", it.text("%0", &["t"])))
}

/// ptxas takes a pair of 4-bit floats only in an 8-bit register, and no constraint passes one. `statements` has it as `t`.
fn in_byte_register(op: Op, small: Ty, statements: impl FnOnce(&super::Instruction) -> String) -> Op {
    match small {
        E2M1 => op.with_instruction(|it| it.template = format!("{{ .reg .b8 t; {} }}", statements(it))),
        _ => op,
    }
}
