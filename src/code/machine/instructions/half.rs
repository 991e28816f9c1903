//! Arithmetic on pairs of 16-bit floats.

use super::float::{Arithmetic, Extreme, Operation};
use super::{Action, Reader, Test, each};
use crate::code::machine::fields::Fields;
use crate::code::machine::real::FloatType;
use crate::code::machine::thread::{Source, Thread};
use crate::number::Ty;
use rug::float::Round;

pub const OPCODES: &[(&str, Reader)] = &[
    ("HADD2", |f| arithmetic(f, Operation::Add)),
    ("HMUL2", |f| arithmetic(f, Operation::Multiply)),
    ("HFMA2", |f| arithmetic(f, Operation::MultiplyAdd)),
    ("HMNMX2", |f| extreme(f, 2)),
    ("VHMNMX", |f| extreme(f, 3)),
    ("HSETP2", compare),
    ("HSET2", compare_into_register),
];

/// The sources of the lower and the upper half.
#[derive(Clone, Copy)]
struct Halves {
    sources: [Source; 2],
    /// For a float of 32 bits that stands for both: its type. It is rounded towards zero.
    wide: Option<&'static FloatType>,
}

static SINGLE: std::sync::LazyLock<FloatType> = std::sync::LazyLock::new(|| FloatType::of(Ty::F32));

impl Halves {
    const ZERO: Halves = Halves { sources: [Source::ZERO; 2], wide: None };

    fn read(f: &mut Fields) -> Option<Halves> {
        let half = |shift, source| Source { shift, kept: 0xffff, ..source };
        if let Some(both) = f.float_immediates(2) {
            return Some(Halves {
                sources: [0, 16].map(|it| half(it, Source { immediate: both.into(), ..Source::ZERO })),
                wide: None,
            });
        }
        let (shifts, lower_sign) = match f.selector() {
            "" => ([0, 16], 0),
            ".H0_H0" => ([0, 0], 0),
            ".H1_H1" => ([16, 16], 0),
            ".H0_NH1" => ([16, 0], 0x8000),
            ".F32" => return Some(Halves { sources: [f.float(&SINGLE)?; 2], wide: Some(&SINGLE) }),
            _ => return None,
        };
        let ((kept, flipped), source) = (f.float_signs(0x8000)?, f.source(32)?);
        let signed = |shift, flipped| Source { kept: kept & 0xffff, flipped, ..half(shift, source) };
        Some(Halves { sources: [signed(shifts[0], flipped ^ lower_sign), signed(shifts[1], flipped)], wide: None })
    }

    fn get(&self, t: &Thread, half: usize, ty: &FloatType) -> u64 {
        let bits = t.get(self.sources[half]);
        self.wide.map_or(bits, |wide| ty.encode(wide.decode(bits), Round::Zero))
    }
}

fn half_type(f: &mut Fields) -> Ty {
    f.ignore(&["MMA"]);
    if f.has("BF16_V2") { Ty::BF16 } else { Ty::F16 }
}

fn both(half: impl Fn(usize) -> u64) -> u64 {
    half(0) | half(1) << 16
}

fn arithmetic(f: &mut Fields, operation: Operation) -> Option<Action> {
    if f.has("F32") {
        return widen(f, operation);
    }
    let ty = half_type(f);
    let (it, rectifies, d) = (Arithmetic::read(f, operation, ty), f.has("RELU"), f.destination(32)?);
    let [a, b, c] = it.sources(|| Halves::read(f), Halves::ZERO)?;
    each(move |t| {
        let result = |half| it.apply([a.get(t, half, &it.ty), b.get(t, half, &it.ty), c.get(t, half, &it.ty)]);
        t.set(d, both(|half| if rectifies { it.ty.rectified(result(half)) } else { result(half) }));
    })
}

/// On the lower halves, with a result of 32 bits. A half is converted by adding -0 to it.
fn widen(f: &mut Fields, operation: Operation) -> Option<Action> {
    let (ty, it, d) = (FloatType::of(Ty::F16), Arithmetic::read(f, operation, Ty::F32), f.destination(32)?);
    let sources = it.sources(|| Halves::read(f), Halves::ZERO)?;
    each(move |t| {
        let wide = |own: Halves| it.ty.encode(ty.decode(ty.flushed(own.get(t, 0, &ty), it.flushes)), Round::Nearest);
        t.set(d, it.apply(sources.map(wide)));
    })
}

fn extreme(f: &mut Fields, count: usize) -> Option<Action> {
    let ty = half_type(f);
    let (it, d) = (Extreme::read(f, ty), f.destination(32)?);
    let (sources, is_least) = ((0..count).map(|_| Halves::read(f)).collect::<Option<Vec<_>>>()?, f.condition()?);
    each(move |t| {
        let operand =
            |own: &Halves, half| (own.get(t, half, &it.ty), t.get(Source { kept: u64::MAX, ..own.sources[half] }));
        t.set(d, both(|half| it.apply(sources.iter().map(|own| operand(own, half)), t.holds(is_least))));
    })
}

/// Reads the sources of a comparison, and gives its outcome for either half.
fn comparison(f: &mut Fields, ty: FloatType, test: Test) -> Option<impl Fn(&Thread, usize) -> bool + use<>> {
    let (flushes, a, b) = (f.has("FTZ"), Halves::read(f)?, Halves::read(f)?);
    Some(move |t: &Thread, half| {
        test.passes(ty.compare(ty.flushed(a.get(t, half, &ty), flushes), ty.flushed(b.get(t, half, &ty), flushes)))
    })
}

/// Each half has its own predicate. With `.H_AND`, they are the outcome for both halves and its opposite.
fn compare(f: &mut Fields) -> Option<Action> {
    let (ty, test, joins_halves) = (FloatType::of(half_type(f)), Test::read(f)?, f.has("H_AND"));
    let (results, passes, other) =
        ([f.predicate_result()?, f.predicate_result()?], comparison(f, ty, test)?, f.condition()?);
    each(move |t| {
        let (low, high) = (passes(t, 0), passes(t, 1));
        test.set(t, results, if joins_halves { [low && high, !(low && high)] } else { [low, high] }, other);
    })
}

fn compare_into_register(f: &mut Fields) -> Option<Action> {
    let (ty, gives_float, test) = (FloatType::of(half_type(f)), f.has("BF"), Test::read(f)?);
    let (d, passes, other) = (f.destination(32)?, comparison(f, ty, test)?, f.condition()?);
    let truth = if gives_float { ty.one() } else { 0xffff };
    each(move |t| t.set(d, both(|half| if test.joined(passes(t, half), t.holds(other)) { truth } else { 0 })))
}
