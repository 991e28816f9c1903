//! Arithmetic on floats of 32 and 64 bits.

use super::{Action, Reader, Test, each};
use crate::code::machine::Variation;
use crate::code::machine::fields::Fields;
use crate::code::machine::real::FloatType;
use crate::code::machine::thread::Source;
use crate::number::Ty;
use rug::float::Round;

pub const OPCODES: &[(&str, Reader)] = &[
    ("FADD", |f| single(f, Operation::Add)),
    ("FMUL", |f| single(f, Operation::Multiply)),
    ("FFMA", |f| single(f, Operation::MultiplyAdd)),
    ("FADD2", |f| pair(f, Operation::Add)),
    ("FMUL2", |f| pair(f, Operation::Multiply)),
    ("FFMA2", |f| pair(f, Operation::MultiplyAdd)),
    ("FHADD", |f| mixed(f, Operation::Add)),
    ("FHFMA", |f| mixed(f, Operation::MultiplyAdd)),
    ("DADD", |f| double(f, Operation::Add)),
    ("DMUL", |f| double(f, Operation::Multiply)),
    ("DFMA", |f| double(f, Operation::MultiplyAdd)),
    ("FMNMX", |f| extreme(f, 2)),
    ("FMNMX3", |f| extreme(f, 3)),
    ("FSETP", |f| compare(f, Ty::F32)),
    ("DSETP", |f| compare(f, Ty::F64)),
    ("FSET", compare_into_register),
    ("FSEL", select),
    ("FCHK", check_division),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Multiply,
    MultiplyAdd,
}

/// An operation with its modifiers.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub operation: Operation,
    pub ty: FloatType,
    round: Round,
    pub flushes: bool,
    saturates: bool,
    /// The power of two that a product is multiplied by.
    scale: i32,
    variation: Option<Variation>,
}

impl Arithmetic {
    pub fn read(f: &mut Fields, operation: Operation, ty: Ty) -> Arithmetic {
        let scales = [("D8", -3), ("D4", -2), ("D2", -1), ("M2", 1), ("M4", 2), ("M8", 3)];
        let scale = if operation == Operation::Multiply { f.one_of(&scales).unwrap_or(0) } else { 0 };
        let (round, flushes, saturates) = (f.rounding(), f.has("FTZ"), f.has("SAT"));
        Arithmetic { operation, ty: FloatType::of(ty), round, flushes, saturates, scale, variation: f.variation }
    }

    /// Its two or three sources. A missing third is `none`.
    pub fn sources<T>(&self, mut next: impl FnMut() -> Option<T>, none: T) -> Option<[T; 3]> {
        Some([next()?, next()?, if self.operation == Operation::MultiplyAdd { next()? } else { none }])
    }

    /// What the host's own arithmetic gives, which rounds to the nearest.
    #[inline]
    fn on_host(&self, [a, b, c]: [u64; 3]) -> Option<u64> {
        macro_rules! compute {
            ($float:ident) => {{
                let (a, b, c) = ($float::from_bits(a as _), $float::from_bits(b as _), $float::from_bits(c as _));
                let result = match self.operation {
                    Operation::Add => a + b,
                    Operation::Multiply => a * b,
                    Operation::MultiplyAdd => a.mul_add(b, c),
                };
                // Flushing asks how a tiny result would round with an unbounded exponent.
                let is_tiny = result.abs() < 2.0 * $float::MIN_POSITIVE && a != 0.0 && b != 0.0;
                let bits = if result.is_nan() { self.ty.nan() } else { result.to_bits().into() };
                Some(bits).filter(|_| !(self.flushes && is_tiny))
            }};
        }
        match self.ty.format.precision {
            _ if self.round != Round::Nearest || self.scale != 0 => None,
            24 => compute!(f32),
            53 => compute!(f64),
            8 | 11 if !self.flushes => self.in_doubles([a, b, c].map(|it| self.ty.to_f64(it))),
            _ => None,
        }
    }

    /// For floats of 16 bits, whose products a double holds. `None` unless it holds the sum too.
    #[inline]
    fn in_doubles(&self, [a, b, c]: [f64; 3]) -> Option<u64> {
        let (one, other) = match self.operation {
            Operation::Add => (a, b),
            Operation::Multiply => return Some(self.ty.nearest(a * b)),
            Operation::MultiplyAdd => (a * b, c),
        };
        let sum = one + other;
        (!sum.is_finite() || (sum - one == other && sum - other == one)).then(|| self.ty.nearest(sum))
    }

    #[inline]
    pub fn apply(&self, operands: [u64; 3]) -> u64 {
        if self.variation.is_none() { self.as_written(operands) } else { self.as_varied(operands) }
    }

    fn as_varied(&self, [a, b, c]: [u64; 3]) -> u64 {
        let product = Arithmetic { operation: Operation::Multiply, saturates: false, scale: 0, ..*self };
        let scaled = |it| Arithmetic { scale: self.scale, ..product }.as_written([it, self.ty.one(), 0]);
        let bits = match (self.variation, self.operation) {
            (Some(Variation::Unfused), Operation::MultiplyAdd) => {
                Arithmetic { operation: Operation::Add, ..product }.as_written([product.as_written([a, b, 0]), c, 0])
            }
            (Some(Variation::Scaled(0)), _) => product.as_written([scaled(a), b, 0]),
            (Some(Variation::Scaled(1)), _) => product.as_written([a, scaled(b), 0]),
            (Some(Variation::Scaled(_)), _) => scaled(product.as_written([a, b, 0])),
            _ => self.as_written([a, b, c]),
        };
        if self.saturates { self.ty.saturated(bits) } else { bits }
    }

    #[inline]
    fn as_written(&self, operands: [u64; 3]) -> u64 {
        let ty = &self.ty;
        let operands = operands.map(|it| ty.flushed(it, self.flushes));
        let bits = self.on_host(operands).unwrap_or_else(|| {
            let [a, b, c] = operands.map(|it| ty.decode(it));
            let exact = match self.operation {
                Operation::Add => a.plus(b, self.round),
                Operation::Multiply => a.times(b).scaled(self.scale),
                Operation::MultiplyAdd => a.times(b).plus(c, self.round),
            };
            ty.encode_flushing(exact, self.round, self.flushes)
        });
        if self.saturates { ty.saturated(bits) } else { bits }
    }
}

fn single(f: &mut Fields, operation: Operation) -> Option<Action> {
    let (it, d) = (Arithmetic::read(f, operation, Ty::F32), f.destination(32)?);
    let [a, b, c] = it.sources(|| f.float(&it.ty), Source::ZERO)?;
    each(move |t| t.set(d, it.apply([t.get(a), t.get(b), t.get(c)])))
}

/// A source is a pair of registers in either order, or one float that stands for both. `.NP` negates the upper one.
fn pair(f: &mut Fields, operation: Operation) -> Option<Action> {
    let (it, d) = (Arithmetic::read(f, operation, Ty::F32), f.destination(64)?);
    let both = || {
        let selector = f.selector();
        let (order, upper_sign) = selector.strip_suffix(".NP").map_or((selector, 0), |order| (order, it.ty.sign));
        let shifts = match order {
            "" | ".F32" if upper_sign == 0 => return f.float(&it.ty).map(|it| [it; 2]),
            ".F32x2.HI_LO" => [0, 32],
            ".F32x2.LO_HI" => [32, 0],
            _ => return None,
        };
        let ((kept, flipped), source) = (f.float_signs(it.ty.sign)?, f.source(64)?);
        let half = |shift, flipped| Source { shift, kept: kept & 0xffff_ffff, flipped, ..source };
        Some([half(shifts[0], flipped), half(shifts[1], flipped ^ upper_sign)])
    };
    let sources = it.sources(both, [Source::ZERO; 2])?;
    each(move |t| {
        let [low, high] = [0, 1].map(|half| it.apply(sources.map(|it| t.get(it[half]))));
        t.set(d, low | high << 32);
    })
}

/// All sources but the last have 16 bits.
fn mixed(f: &mut Fields, operation: Operation) -> Option<Action> {
    let narrow = FloatType::of(if f.has("BF16") { Ty::BF16 } else { Ty::F16 });
    let (it, d) = (Arithmetic::read(f, operation, Ty::F32), f.destination(32)?);
    let typed = || {
        let ty = if f.operands_left() == 1 { it.ty } else { narrow };
        Some((f.float(&ty)?, ty))
    };
    let sources = it.sources(typed, (Source::ZERO, it.ty))?;
    each(move |t| t.set(d, it.apply(sources.map(|(own, ty)| it.ty.encode(ty.decode(t.get(own)), Round::Nearest)))))
}

/// A NaN among the sources comes out quiet, with its payload and without the signs of its operand.
fn double(f: &mut Fields, operation: Operation) -> Option<Action> {
    let (it, d) = (Arithmetic::read(f, operation, Ty::F64), f.destination(64)?);
    let [a, b, c] = it.sources(|| f.float(&it.ty), Source::ZERO)?;
    let by_precedence = [b, c, a].map(|it| Source { kept: u64::MAX, flipped: 0, ..it });
    each(move |t| {
        let bits = it.apply([t.get(a), t.get(b), t.get(c)]);
        let given = || by_precedence.iter().map(|&own| t.get(own)).find(|&own| it.ty.is_nan(own));
        t.set(d, if it.ty.is_nan(bits) { given().map_or(bits, |nan| nan | 1 << 51) } else { bits });
    })
}

/// The modifiers of a minimum or maximum.
#[derive(Clone, Copy)]
pub struct Extreme {
    pub ty: FloatType,
    flushes: bool,
    keeps_nan: bool,
    multiplies_signs: bool,
}

impl Extreme {
    pub fn read(f: &mut Fields, ty: Ty) -> Extreme {
        Extreme {
            ty: FloatType::of(ty),
            flushes: f.has("FTZ"),
            keeps_nan: f.has("NAN"),
            multiplies_signs: f.has("XORSIGN"),
        }
    }

    /// `signs` are the bits that the sources have before their own signs are applied.
    pub fn apply(&self, operands: impl Iterator<Item = (u64, u64)>, is_least: bool) -> u64 {
        let ty = &self.ty;
        let operands = operands.map(|(bits, signs)| (ty.flushed(bits, self.flushes), signs));
        let best = operands.reduce(|a, b| (ty.extreme(a.0, b.0, is_least, self.keeps_nan), a.1 ^ b.1));
        let (bits, signs) = best.unwrap_or_default();
        if self.multiplies_signs && !ty.is_nan(bits) { bits & !ty.sign | signs & ty.sign } else { bits }
    }
}

fn extreme(f: &mut Fields, count: usize) -> Option<Action> {
    let (it, d) = (Extreme::read(f, Ty::F32), f.destination(32)?);
    let (sources, is_least) = ((0..count).map(|_| f.float(&it.ty)).collect::<Option<Vec<_>>>()?, f.condition()?);
    each(move |t| {
        let operands = sources.iter().map(|&own| (t.get(own), t.get(Source { kept: u64::MAX, ..own })));
        t.set(d, it.apply(operands, t.holds(is_least)));
    })
}

/// With `.MIN` or `.MAX`, the first predicate says that the first source wins, and the second that both are NaNs.
fn compare(f: &mut Fields, ty: Ty) -> Option<Action> {
    let (ty, flushes, is_least) = (FloatType::of(ty), f.has("FTZ"), f.one_of(&[("MIN", true), ("MAX", false)]));
    let test = if is_least.is_some() { Test::only_join(f)? } else { Test::read(f)? };
    let (results, a, b, other) =
        ([f.predicate_result()?, f.predicate_result()?], f.float(&ty)?, f.float(&ty)?, f.condition()?);
    each(move |t| {
        let (a, b) = (ty.flushed(t.get(a), flushes), ty.flushed(t.get(b), flushes));
        let passes = test.passes(ty.compare(a, b));
        let outcomes = is_least.map_or([passes, !passes], |is_least| {
            [!ty.is_nan(a) && ty.extreme(a, b, is_least, false) == a, ty.is_nan(a) && ty.is_nan(b)]
        });
        test.set(t, results, outcomes, other);
    })
}

fn compare_into_register(f: &mut Fields) -> Option<Action> {
    let (ty, flushes, gives_float, test) = (FloatType::of(Ty::F32), f.has("FTZ"), f.has("BF"), Test::read(f)?);
    let (d, a, b, other) = (f.destination(32)?, f.float(&ty)?, f.float(&ty)?, f.condition()?);
    let truth = if gives_float { ty.one() } else { u64::MAX };
    each(move |t| {
        let passes = test.passes(ty.compare(ty.flushed(t.get(a), flushes), ty.flushed(t.get(b), flushes)));
        t.set(d, if test.joined(passes, t.holds(other)) { truth } else { 0 });
    })
}

fn select(f: &mut Fields) -> Option<Action> {
    let (ty, flushes) = (FloatType::of(Ty::F32), f.has("FTZ"));
    let (d, a, b, condition) = (f.destination(32)?, f.float(&ty)?, f.float(&ty)?, f.condition()?);
    each(move |t| t.set(d, ty.flushed(t.get(if t.holds(condition) { a } else { b }), flushes)))
}

/// It only chooses between two routes to the same quotient. The slow one takes any operands, so the quick one is
/// taken only for those that are far from every limit.
fn check_division(f: &mut Fields) -> Option<Action> {
    let ty = FloatType::of(Ty::F32);
    let (is_hard, a, b) = (f.predicate_result()?, f.float(&ty)?, f.float(&ty)?);
    each(move |t| t.set_predicate(is_hard, [a, b].iter().any(|&it| (t.word(it) >> 23 & 0xff).abs_diff(127) > 50)))
}
