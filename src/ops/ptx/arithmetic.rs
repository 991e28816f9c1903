//! Integer arithmetic, on whole registers and on packed halves and bytes.

use super::sections::INTEGER;
use super::{INTEGERS, saturated, total, type_name};
use crate::number::Ty::{self, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::number::Value;
use crate::ops::integer::field;
use crate::ops::{Family, Gap, Op, Readings, Reference};
use std::sync::Arc;

pub type Binary = fn(i128, i128) -> i128;

pub const EXTREMES: [(&str, Binary); 2] = [("min", i128::min), ("max", i128::max)];

const LEAST_INTEGER: &str = "the ISA gives no result for the least integer";

pub fn rows() -> Vec<Op> {
    let mut rows: Vec<Op> = INTEGERS.into_iter().flat_map(|ty| [basic(ty), products(ty)].concat()).collect();
    rows.extend([saturating(), short_products(), packed()].concat());
    rows
}

/// The upper half of the product of two values of a type.
pub fn high(a: i128, b: i128, ty: Ty) -> i128 {
    a.wrapping_mul(b) >> ty.width()
}

fn of_type(stem: &str, arity: usize, ty: Ty, reference: Reference) -> Op {
    INTEGER.row(&format!("{stem}.{}", type_name(ty)), &vec![ty; arity], ty, reference)
}

fn basic(ty: Ty) -> Vec<Op> {
    let division = |stem, exact: Binary, floored: Binary| {
        let is_specified = move |x: &[i128]| x[1] != 0 && ty.holds(x[0] / x[1]);
        let reference = Reference::Integer(Arc::new(move |x| is_specified(x).then(|| exact(x[0], x[1]))));
        let gap = Gap::new("a negative quotient may be rounded towards zero or down", move |x| {
            let (a, b) = (x[0].rank(), x[1].rank());
            if b != 0 && a % b != 0 && (a < 0) != (b < 0) { Readings::Also(vec![floored(a, b)]) } else { Readings::One }
        });
        let op = of_type(stem, 2, ty, reference).kind(Family::Integer, "integer-divide").partial_if(true);
        if ty.is_signed_integer() { op.with_gap(gap) } else { op }
    };
    let mut rows = vec![
        of_type("add", 2, ty, total(|x| x[0] + x[1])).kind(Family::Integer, "integer-add"),
        of_type("sub", 2, ty, total(|x| x[0] - x[1])).kind(Family::Integer, "integer-add"),
        of_type("sad", 3, ty, total(|x| (x[0] - x[1]).abs() + x[2])).kind(Family::IntegerIntrinsic, "sad"),
        division("div", |a, b| a / b, |a, b| a / b - 1),
        division("rem", |a, b| a % b, |a, b| a % b + b),
    ];
    for (stem, pick) in EXTREMES {
        rows.push(of_type(stem, 2, ty, total(move |x| pick(x[0], x[1]))).kind(Family::Integer, "minmax"));
    }
    if ty.is_signed_integer() {
        let gap = Gap::wide_open(LEAST_INTEGER, move |x| !ty.holds(-x[0].rank()));
        rows.push(of_type("abs", 1, ty, total(|x| x[0].abs())).kind(Family::Integer, "abs").with_gap(gap.clone()));
        rows.push(of_type("neg", 1, ty, total(|x| -x[0])).kind(Family::Integer, "integer-negate").with_gap(gap));
    }
    rows
}

fn products(ty: Ty) -> Vec<Op> {
    let mut rows = vec![
        of_type("mul.lo", 2, ty, total(|x| x[0].wrapping_mul(x[1]))).kind(Family::Integer, "integer-multiply"),
        of_type("mad.lo", 3, ty, total(|x| x[0].wrapping_mul(x[1]).wrapping_add(x[2])))
            .kind(Family::Integer, "integer-multiply"),
        of_type("mul.hi", 2, ty, total(move |x| high(x[0], x[1], ty))).kind(Family::IntegerIntrinsic, "mulhi"),
        of_type("mad.hi", 3, ty, total(move |x| high(x[0], x[1], ty) + x[2])).kind(Family::IntegerIntrinsic, "mulhi"),
    ];
    let doubled = [(I16, I32), (U16, U32), (I32, I64), (U32, U64)];
    if let Some((_, wide)) = doubled.into_iter().find(|(narrow, _)| *narrow == ty) {
        let name = type_name(ty);
        let both = [
            INTEGER.row(&format!("mul.wide.{name}"), &[ty, ty], wide, total(|x| x[0] * x[1])),
            INTEGER.row(&format!("mad.wide.{name}"), &[ty, ty, wide], wide, total(|x| x[0] * x[1] + x[2])),
        ];
        rows.extend(both.map(|op| op.kind(Family::IntegerIntrinsic, "integer-multiply")));
    }
    rows
}

fn saturating() -> Vec<Op> {
    let row = |stem, arity, concept, exact: fn(&[i128]) -> i128| {
        of_type(stem, arity, I32, total(move |x| saturated(exact(x), 32, true))).kind(Family::IntegerIntrinsic, concept)
    };
    let mut rows = vec![
        row("add.sat", 2, "saturating-add", |x| x[0] + x[1]),
        row("sub.sat", 2, "saturating-add", |x| x[0] - x[1]),
        row("mad.hi.sat", 3, "mulhi", |x| high(x[0], x[1], I32) + x[2]),
        row("mad24.hi.sat", 3, "mul24", |x| (short_product(x, true) >> 16) + x[2]).with_gap(beyond_24_bits()),
    ];
    for (stem, pick) in EXTREMES {
        let op = of_type(&format!("{stem}.relu"), 2, I32, total(move |x| pick(x[0], x[1]).max(0)));
        rows.push(op.kind(Family::IntegerIntrinsic, "minmax").on_arch(90).since(12, 0));
    }
    rows
}

fn short_product(x: &[i128], is_signed: bool) -> i128 {
    field(x[0], 0, 24, is_signed) * field(x[1], 0, 24, is_signed)
}

fn beyond_24_bits() -> Gap {
    let is_beyond = |factor: &Value| field(factor.rank(), 0, 24, factor.ty == I32) != factor.rank();
    Gap::wide_open("the ISA gives no result for a factor of more than 24 bits", move |x| x[..2].iter().any(is_beyond))
}

fn short_products() -> Vec<Op> {
    let mut rows = Vec::new();
    for ty in [I32, U32] {
        for (half, shift) in [("lo", 0), ("hi", 16)] {
            let part = move |x: &[i128]| short_product(x, ty == I32) >> shift;
            rows.push(of_type(&format!("mul24.{half}"), 2, ty, total(part)));
            rows.push(of_type(&format!("mad24.{half}"), 3, ty, total(move |x| part(x) + x[2])));
        }
    }
    rows.into_iter().map(|op| op.kind(Family::IntegerIntrinsic, "mul24").with_gap(beyond_24_bits())).collect()
}

/// An instruction on each part of a word alone. With one operand, `exact` gets that twice.
fn on_parts(
    stem: &str,
    arity: usize,
    part: Ty,
    concept: &'static str,
    exact: impl Fn(i128, i128) -> i128 + Send + Sync + 'static,
) -> Op {
    let (width, count) = (part.width(), 32 / part.width());
    let word = move |x: &[i128]| {
        let operand = |place: usize, n| field(x[place], n, width, part.is_signed_integer());
        (0..count).map(|n| field(exact(operand(0, n), operand(arity - 1, n)), 0, width, false) << (width * n)).sum()
    };
    let op = INTEGER.row(&format!("{stem}.{}x{count}", type_name(part)), &vec![U32; arity], U32, total(word));
    op.kind(Family::Dpx, concept).on_packed_words(arity).on_registers_only()
}

fn sums_and_extremes_of_parts(part: Ty) -> Vec<Op> {
    let mut rows = vec![on_parts("add", 2, part, "vadd", |a, b| a + b)];
    for (stem, pick) in EXTREMES {
        rows.push(on_parts(stem, 2, part, "dpx-minmax", pick));
        if part.is_signed_integer() {
            rows.push(on_parts(&format!("{stem}.relu"), 2, part, "dpx-minmax", move |a, b| pick(a, b).max(0)));
        }
    }
    rows
}

/// Arithmetic on four bytes, and further sums that saturate.
pub fn rows_from_sm_120() -> Vec<Op> {
    let clamped = |value, part: Ty| saturated(value, part.width(), part.is_signed_integer());
    let mut rows = Vec::new();
    for part in [I8, U8] {
        rows.extend(sums_and_extremes_of_parts(part));
        rows.push(on_parts("sub", 2, part, "vsub", |a, b| a - b));
        rows.push(on_parts("sub.sat", 2, part, "vsub-saturated", move |a, b| clamped(a - b, part)));
    }
    for part in [I8, U8, I16, U16] {
        rows.push(on_parts("add.sat", 2, part, "vadd-saturated", move |a, b| clamped(a + b, part)));
    }
    let sum = of_type("add.sat", 2, U32, total(move |x| clamped(x[0] + x[1], U32)));
    rows.push(sum.kind(Family::IntegerIntrinsic, "saturating-add"));
    let has_least = |x: &[Value]| (0..4).any(|n| field(x[0].rank(), n, 8, true) == -128);
    let gap = Gap::wide_open(LEAST_INTEGER, has_least);
    rows.push(on_parts("neg", 1, I8, "vneg", |a, _| -a).with_gap(gap).partial_if(true));
    rows.into_iter().map(|op| op.on_arch_with_suffix(120).since_isa_9(2)).collect()
}

fn packed() -> Vec<Op> {
    let halves = [I16, U16].into_iter().flat_map(sums_and_extremes_of_parts);
    let mut rows: Vec<Op> = halves.map(|op| op.on_arch(90).since(12, 0)).collect();
    for (a, b) in [(I32, I32), (I32, U32), (U32, I32), (U32, U32)] {
        for (stem, width, first_byte) in [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)] {
            let sum = move |x: &[i128]| {
                let term = |n| field(x[0], n, width, a == I32) * field(x[1], first_byte + n, 8, b == I32);
                x[2] + (0..32 / width).map(term).sum::<i128>()
            };
            let (opcode, ty) = (format!("{stem}.{}.{}", type_name(a), type_name(b)), a.min(b));
            let op = INTEGER.row(&opcode, &[a, b, ty], ty, total(sum));
            rows.push(op.kind(Family::IntegerIntrinsic, "dot-product").on_packed_words(2).on_arch(61));
        }
    }
    rows
}
