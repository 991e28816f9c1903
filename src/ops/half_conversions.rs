//! Conversions to and from `__half` and `__nv_bfloat16`.

use super::half::Half;
use super::intrinsics::MODES;
use super::real::{self, real};
use super::row::RealFn;
use super::{Family, Op, Reference, Syntax};
use crate::number::Ty::{self, BF16, Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::number::Value;
use rug::float::Round;
use smallvec::smallvec;

const INTEGERS: [(&str, Ty); 6] =
    [("int", I32), ("uint", U32), ("short", I16), ("ushort", U16), ("ll", I64), ("ull", U64)];

/// Unlike a cast of a float, it is defined for a NaN; and out of range too, if it `saturates`.
pub fn to_integer(from: Ty, to: Ty, whole: RealFn, saturates: bool) -> Op {
    let convert = move |x: &[Value]| {
        if x[0].is_nan() {
            return smallvec![Value::from_bits(to, if to.bytes() == 8 { to.sign_bit() } else { 0 })];
        }
        let exact = real::to_value(&real::evaluate(whole, &[real::to_float(x[0])], to, Round::Zero), to, Round::Zero);
        let (least, greatest) = to.ranks();
        let limit = Value::from_rank(to, if x[0].is_negative() { least } else { greatest });
        exact.or(saturates.then_some(limit)).into_iter().collect()
    };
    Op::listed("convert", &[from], to, convert).kind(Family::Conversion, "to-integer").monotone()
}

pub fn to_bool(from: Ty) -> Op {
    let nonzero: RealFn = real!(|x| u32::from(!x[0].is_zero()));
    Op::new("convert", &[from], Bool, Reference::Real(nonzero)).kind(Family::Conversion, "to-bool").monotone()
}

pub fn to_float(from: Ty, to: Ty, round: Round) -> Op {
    let concept = match from.is_float() {
        false => "from-integer",
        true if from.precision() < to.precision() => "widen",
        true => "narrow",
    };
    Op { round, ..Op::new("convert", &[from], to, Reference::Real(real::IDENTITY)) }
        .kind(Family::Conversion, concept)
        .monotone()
}

pub fn as_cast(op: Op) -> Op {
    let name = format!("({})", op.result);
    op.named(name).syntax(Syntax::Cast).family(Family::Cast)
}

pub fn rows(Half { ty, word, .. }: Half) -> Vec<Op> {
    // For bfloat16, the header promises saturation only for some types.
    let saturates = |to: Ty| ty == F16 || matches!(to, I8 | U8 | I16 | U16 | I32);
    let nearest = |from, to| to_float(from, to, Round::Nearest);
    let mut rows = vec![
        nearest(F64, ty).named(format!("__double2{word}")),
        nearest(F32, ty).named(format!("__float2{word}")),
        nearest(ty, F32).named(format!("__{word}2float")),
        to_integer(ty, I8, real::TRUNC, true).named(format!("__{word}2char_rz")),
        to_integer(ty, U8, real::TRUNC, true).named(format!("__{word}2uchar_rz")),
    ];
    for (mode, round, whole) in MODES {
        rows.push(to_float(F32, ty, round).named(format!("__float2{word}_{mode}")));
        for (name, integer) in INTEGERS {
            rows.push(to_float(integer, ty, round).named(format!("__{name}2{word}_{mode}")));
            rows.push(to_integer(ty, integer, whole, saturates(integer)).named(format!("__{word}2{name}_{mode}")));
        }
    }
    for (name, integer) in [("short", I16), ("ushort", U16)] {
        let bits =
            |name, from, to| Op::new(name, &[from], to, Reference::Bits(|x| x[0])).kind(Family::BitCast, "bit-cast");
        rows.extend([
            bits(format!("__{word}_as_{name}"), ty, integer),
            bits(format!("__{name}_as_{word}"), integer, ty),
        ]);
    }

    let mut casts = vec![to_bool(ty), nearest(ty, F32), nearest(ty, F64)];
    casts.extend(Ty::BUILT_IN.map(|from| nearest(from, ty)));
    casts.extend(Ty::BUILT_IN[1..9].iter().map(|&to| to_integer(ty, to, real::TRUNC, saturates(to))));
    casts.extend([nearest(F16, BF16), nearest(BF16, F16)].into_iter().filter(|_| ty == BF16));
    rows.extend(casts.into_iter().map(as_cast));
    rows
}
