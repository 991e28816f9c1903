//! The floating-point instructions whose results are exact, in 64, 32 and 16 bits.
//!
//! Each names its rounding. Without that, ptxas may fuse it with its neighbour.

use super::arithmetic::{Binary, EXTREMES};
use super::modifiers::{Modifiers, ROUNDINGS, Results};
use super::sections::{FLOAT, HALF, MIXED_PRECISION};
use super::{type_name, when};
use crate::number::Ty::{self, BF16, Bfloat2, Bool, F16, F32, F64, Float2, Half2};
use crate::number::Value;
use crate::ops::real::{self, RealFn, real};
use crate::ops::{Family, Formula, Op, Reference};
use smallvec::smallvec;
use std::sync::Arc;

/// The stem, the number of operands, the concept without its prefix, and the reference.
const ARITHMETIC: [(&str, usize, &str, RealFn); 8] = [
    ("add", 2, "add", real::ADD),
    ("sub", 2, "add", real::SUBTRACT),
    ("mul", 2, "multiply", real::MULTIPLY),
    ("fma", 3, "fma", real::FMA),
    ("mad", 3, "fma", real::FMA),
    ("div", 2, "divide", real::DIVIDE),
    ("rcp", 1, "reciprocal", real!(|x| x[0].recip_ref())),
    ("sqrt", 1, "sqrt", real::SQRT),
];

pub fn rows() -> Vec<Op> {
    let mut rows = Vec::new();
    for ty in [F32, F64, F16, BF16] {
        let scalars = [arithmetic(ty), signs(ty), extremes(ty)].concat();
        let pairs: Vec<Op> = scalars.iter().filter(|_| ty.is_class()).map(on_pairs).collect();
        rows.extend(scalars.into_iter().chain(pairs));
    }
    rows.extend(Ty::FLOATS.into_iter().flat_map(tests));
    rows
}

pub fn rows_from_sm_100() -> Vec<Op> {
    let has_pairs = |op: &&Op| {
        let opcode = op.documented_name();
        ["add.", "sub.", "mul.", "fma."].iter().any(|stem| opcode.starts_with(stem)) && !opcode.contains(".sat")
    };
    let pairs = arithmetic(F32).iter().filter(has_pairs).map(on_pairs).collect();
    let rows = [pairs, mixed_precision(F16), mixed_precision(BF16), extremes_of_three()].concat();
    rows.into_iter().map(|op| op.on_arch(100).since(12, 8)).collect()
}

pub fn listed(results: impl Fn(&[Value]) -> Results + Send + Sync + 'static) -> Reference {
    Reference::Listed(Arc::new(results))
}

/// The type that `.ftz` flushes in an instruction of this type, if it has that modifier.
pub fn flushable(ty: Ty) -> Option<Ty> {
    matches!(ty, F32 | F16).then_some(ty)
}

pub fn pair_of(lane: Ty) -> Ty {
    match lane {
        F32 => Float2,
        F16 => Half2,
        _ => Bfloat2,
    }
}

/// A row like a scalar one, for another opcode whose lanes are formulas of it.
pub fn packed(scalar: &Op, opcode: &str, params: &[Ty], result: Ty, lanes: impl IntoIterator<Item = Formula>) -> Op {
    let op = super::sections::row(opcode, params, result, Reference::Composed(lanes.into_iter().collect()));
    let Op { family, concept, source, since, least_arch, .. } = *scalar;
    let is_partial = scalar.instruction.as_ref().is_some_and(|it| !it.is_total);
    Op { family, concept, source, since, least_arch, ..op }.partial_if(is_partial)
}

fn on_pairs(scalar: &Op) -> Op {
    let opcode = scalar.instruction.as_ref().map_or("", |it| it.opcode());
    let pair = pair_of(scalar.result);
    packed(scalar, &format!("{opcode}x2"), &vec![pair; scalar.params.len()], pair, scalar.on_lanes())
}

fn row(stem: &str, arity: usize, ty: Ty, concept: &str, reference: Reference) -> Op {
    let section = if ty.is_class() { HALF } else { FLOAT };
    let op = section.row(&format!("{stem}.{}", type_name(ty)), &vec![ty; arity], ty, reference);
    let op = op.kind(Family::Directed, format!("{}{concept}", when(ty.is_class(), "half-")).leak());
    match ty {
        BF16 => op.on_arch(80).since(11, 0),
        F16 => op.on_arch(53),
        _ => op,
    }
}

fn arithmetic(ty: Ty) -> Vec<Op> {
    let (stems, roundings) = if ty.is_class() { (4, 1) } else { (ARITHMETIC.len(), ROUNDINGS.len()) };
    let mut rows = Vec::new();
    for (place, &(stem, arity, concept, reference)) in ARITHMETIC[..stems].iter().enumerate() {
        let mut choices: Vec<Modifiers> =
            Modifiers::choices(flushable(ty), flushable(ty).is_some() && place < 5).collect();
        if stem == "fma" && ty.is_class() {
            choices.extend(Modifiers::choices(flushable(ty), false).map(|it| Modifiers { relu: true, ..it }));
        }
        let concept = format!("{}{concept}", when(!ty.is_class(), "directed-"));
        for &(rounding, round) in &ROUNDINGS[..roundings] {
            for &modifiers in &choices {
                let reference = listed(move |x| modifiers.rounded(reference, x, ty, round));
                let op = row(&format!("{stem}{rounding}{}", modifiers.text()), arity, ty, &concept, reference);
                let op = Op { round, ..op }.partial_if(modifiers.leaves_choice());
                rows.push(match ty {
                    BF16 if stem != "fma" => op.on_arch(90).since(11, 8),
                    _ if modifiers.relu => op.on_arch(80).since(11, 0),
                    _ => op,
                });
            }
        }
    }
    rows
}

/// The last operand and the result are floats, and the other operands have 16 bits.
fn mixed_precision(narrow: Ty) -> Vec<Op> {
    let mut rows = Vec::new();
    for (stem, arity, concept, reference) in ARITHMETIC.into_iter().filter(|it| ["add", "sub", "fma"].contains(&it.0)) {
        let (params, concept) = (&[narrow, narrow, F32][3 - arity..], &*format!("directed-{concept}").leak());
        for (rounding, round) in ROUNDINGS {
            for modifiers in Modifiers::choices(None, true) {
                let opcode = format!("{stem}{rounding}{}.f32.{}", modifiers.text(), type_name(narrow));
                let reference = listed(move |x| modifiers.rounded(reference, x, F32, round));
                let op = MIXED_PRECISION.row(&opcode, params, F32, reference).kind(Family::Directed, concept);
                rows.push(Op { round, ..op }.partial_if(modifiers.leaves_choice()));
            }
        }
    }
    rows
}

fn magnitude(value: Value) -> Value {
    Value::from_bits(value.ty, value.bits & !value.ty.sign_bit())
}

fn signs(ty: Ty) -> Vec<Op> {
    let mut rows = Vec::new();
    for modifiers in Modifiers::choices(flushable(ty), false) {
        for (stem, concept, change) in [("neg", "negate", Value::negated as fn(_) -> _), ("abs", "fabs", magnitude)] {
            let reference = listed(move |x| smallvec![change(modifiers.flush(x[0]))]);
            rows.push(row(&format!("{stem}{}", modifiers.text()), 1, ty, concept, reference).since(10, 2));
        }
    }
    if !ty.is_class() {
        // The sign comes first, and that of a computed NaN is not known.
        let signed = |x: &[Value]| match x[0] {
            sign if sign.is_nan() => smallvec![magnitude(x[1]), magnitude(x[1]).negated()],
            sign => smallvec![if sign.is_negative() { magnitude(x[1]).negated() } else { magnitude(x[1]) }],
        };
        rows.push(row("copysign", 2, ty, "copysign", listed(signed)).partial_if(true));
    }
    rows
}

/// -0 lies below +0. A NaN is passed over, unless it is kept or both operands are NaNs.
fn extreme(pick: Binary, keeps_nan: bool, a: Value, b: Value) -> Value {
    match (a.is_nan(), b.is_nan()) {
        (false, false) => Value::from_rank(a.ty, pick(a.rank(), b.rank())),
        (true, false) if !keeps_nan => b,
        (false, true) if !keeps_nan => a,
        _ => Value::quiet_nan(a.ty),
    }
}

fn extremes(ty: Ty) -> Vec<Op> {
    let forms = [(false, false), (true, false), (false, true), (true, true)];
    let mut rows = Vec::new();
    for (stem, pick) in EXTREMES {
        for modifiers in Modifiers::choices(flushable(ty), false) {
            for &(keeps_nan, xorsign) in &forms[..if ty == F64 { 1 } else { forms.len() }] {
                let results = move |x: &[Value]| {
                    let [a, b] = [x[0], x[1]].map(|it| modifiers.flush(if xorsign { magnitude(it) } else { it }));
                    let picked = extreme(pick, keeps_nan, a, b);
                    // The result shows the sign of the NaN, which is not known.
                    if xorsign && !picked.is_nan() && (a.is_nan() || b.is_nan()) {
                        return smallvec![picked, picked.negated()];
                    }
                    smallvec![if xorsign && x[0].is_negative() != x[1].is_negative() {
                        picked.negated()
                    } else {
                        picked
                    }]
                };
                let stem =
                    format!("{stem}{}{}{}", modifiers.text(), when(keeps_nan, ".NaN"), when(xorsign, ".xorsign.abs"));
                let concept = match (keeps_nan, xorsign) {
                    (_, true) => "minmax-xorsign",
                    (true, _) => "minmax-nan",
                    _ if ty.is_class() => "minmax",
                    _ => "fminmax",
                };
                let op = row(&stem, 2, ty, concept, listed(results)).partial_if(xorsign && !keeps_nan);
                rows.push(match () {
                    _ if xorsign => op.on_arch(86).since(11, 2),
                    _ if keeps_nan || ty.is_class() => op.on_arch(80).since(11, 0),
                    _ => op,
                });
            }
        }
    }
    rows
}

fn extremes_of_three() -> Vec<Op> {
    let mut rows = Vec::new();
    for (stem, pick) in EXTREMES {
        for modifiers in Modifiers::choices(Some(F32), false) {
            for (keeps_nan, abs) in [(false, false), (true, false), (false, true), (true, true)] {
                let results = move |x: &[Value]| {
                    let [a, b, c] = [x[0], x[1], x[2]].map(|it| modifiers.flush(if abs { magnitude(it) } else { it }));
                    smallvec![extreme(pick, keeps_nan, extreme(pick, keeps_nan, a, b), c)]
                };
                let stem = format!("{stem}{}{}{}", modifiers.text(), when(keeps_nan, ".NaN"), when(abs, ".abs"));
                let op = row(&stem, 3, F32, if keeps_nan { "minmax-nan" } else { "fminmax" }, listed(results));
                // The form with two operands has the same opcode.
                let name = format!("{}_of3", op.name);
                rows.push(op.named(name).since(12, 9));
            }
        }
    }
    rows
}

fn tests(ty: Ty) -> [Op; 6] {
    let row = |class: &str, concept, holds: fn(Value) -> bool| {
        let reference = listed(move |x| smallvec![Value::from_rank(Bool, holds(x[0]).into())]);
        FLOAT.row(&format!("testp.{class}.{}", type_name(ty)), &[ty], Bool, reference).kind(Family::Predicate, concept)
    };
    [
        row("finite", "isfinite", Value::is_finite),
        row("infinite", "isinf", |x| x.to_f64().is_infinite()),
        row("number", "isnan", |x| !x.is_nan()),
        row("notanumber", "isnan", Value::is_nan),
        // The ISA counts the zeros as normal.
        row("normal", "classify", |x| x.is_finite() && !x.is_subnormal()),
        row("subnormal", "classify", Value::is_subnormal),
    ]
}
