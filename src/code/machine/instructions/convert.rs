//! Conversions to and from floats.

use super::{Action, Reader, each};
use crate::code::machine::fields::{Fields, IntegerType};
use crate::code::machine::ones;
use crate::code::machine::real::{FloatType, Real};
use crate::code::machine::thread::Source;
use crate::number::{Exact, Format, Ty};
use rug::float::Round;

pub const OPCODES: &[(&str, Reader)] = &[
    ("F2F", between_floats),
    ("F2FP", |f| if f.has("TF32") { to_tensor_float(f) } else { between_pairs(f) }),
    ("FRND", to_whole),
    ("F2I", to_integer),
    ("F2IP", to_two_integers),
    ("I2F", from_integer),
    ("I2FP", from_integer),
];

fn float_or_single(f: &mut Fields) -> FloatType {
    f.float_type().unwrap_or(FloatType::of(Ty::F32))
}

fn whole_rounding(f: &mut Fields) -> Round {
    f.one_of(&[("TRUNC", Round::Zero), ("FLOOR", Round::Down), ("CEIL", Round::Up)]).unwrap_or(Round::Nearest)
}

/// Where a double takes part, a NaN keeps its sign and as much of its payload as there is room for.
fn converted_nan(bits: u64, from: &FloatType, to: &FloatType) -> u64 {
    if from.bits().max(to.bits()) < 64 {
        return to.nan();
    }
    let payload = bits << (65 - from.format.precision) >> (65 - to.format.precision);
    let quiet = (to.sign - 1) & !ones(to.format.precision - 2);
    quiet | payload | if bits & from.sign == 0 { 0 } else { to.sign }
}

/// The same without the signs of the operand, which a double's NaN does not take.
fn unsigned(source: Source, ty: &FloatType) -> Source {
    Source { kept: ones(ty.bits()), flipped: 0, ..source }
}

fn between_floats(f: &mut Fields) -> Option<Action> {
    let (to, from, round, flushes) = (f.float_type()?, f.float_type()?, f.rounding(), f.has("FTZ"));
    let (d, a) = (f.destination(to.bits())?, f.float(&from).filter(|_| from.bits().min(to.bits()) >= 16)?);
    each(move |t| {
        let bits = match from.decode(from.flushed(t.get(a), flushes && from.bits() == 32)) {
            Real::Nan if flushes && from.bits() == 32 => converted_nan(from.nan(), &from, &to),
            Real::Nan => converted_nan(t.get(unsigned(a, &from)), &from, &to),
            real => to.encode_flushing(real, round, flushes && to.bits() == 32),
        };
        t.set(d, bits);
    })
}

fn to_whole(f: &mut Fields) -> Option<Action> {
    let (ty, round, flushes) = (float_or_single(f), whole_rounding(f), f.has("FTZ"));
    let (d, a) = (f.destination(ty.bits())?, f.float(&ty)?);
    each(move |t| match ty.decode(ty.flushed(t.get(a), flushes)) {
        Real::Nan => t.set(d, converted_nan(t.get(unsigned(a, &ty)), &ty, &ty)),
        real => t.set(d, ty.encode(real.whole(round), round)),
    })
}

/// A NaN gives the top bit alone, or zero with `.NTZ`.
fn to_integer(f: &mut Fields) -> Option<Action> {
    let (to, from) = (f.integer_type().unwrap_or(IntegerType::S32), float_or_single(f));
    let (round, flushes, of_nan) =
        (whole_rounding(f), f.has("FTZ"), if f.has("NTZ") { 0 } else { to.value(1 << (to.bits - 1)) });
    let (d, a) = (f.destination(to.bits)?, f.float(&from)?);
    each(move |t| {
        let number = from.decode(from.flushed(t.get(a), flushes)).to_integer(round);
        t.set(d, number.map_or(of_nan, |it| to.saturated(it)) as u64);
    })
}

/// The second source gives the lowest byte, the first the next, and the third the upper half.
fn to_two_integers(f: &mut Fields) -> Option<Action> {
    let (to, from) = (f.integer_type().filter(|it| it.bits == 8)?, f.float_type().filter(|it| it.bits() == 32)?);
    let (_, round, least) = (f.needs("NTZ")?, whole_rounding(f), if f.has("RELU") { 0 } else { i128::MIN });
    let (d, a, b, rest) = (f.destination(32)?, f.float(&from)?, f.float(&from)?, half_or_whole(f)?);
    each(move |t| {
        let byte = |it| to.saturated(from.decode(t.get(it)).to_integer(round).unwrap_or(0).max(least)) as u64 & 0xff;
        t.set(d, byte(b) | byte(a) << 8 | t.get(rest) << 16);
    })
}

/// A word from the half or the byte on that its selector names.
fn half_or_whole(f: &mut Fields) -> Option<Source> {
    let (shifts, selector) = ([("", 0), (".B1", 8), (".B2", 16), (".H1", 16), (".B3", 24)], f.selector());
    Some(Source { shift: shifts.iter().find(|it| it.0 == selector)?.1, ..f.source(32)? })
}

fn from_integer(f: &mut Fields) -> Option<Action> {
    let (to, from, round) = (float_or_single(f), f.integer_type().unwrap_or(IntegerType::S32), f.rounding());
    let (d, a) = (f.destination(to.bits())?, if from.bits == 64 { f.source(64)? } else { half_or_whole(f)? });
    // An immediate of 64 bits has only its upper word.
    let a = Source { immediate: a.immediate << (from.bits.max(32) - 32), ..a };
    each(move |t| t.set(d, to.encode(Real::integer(from.value(t.get(a))), round)))
}

/// The modifiers of `F2FP` that say how a value is narrowed.
#[derive(Clone, Copy)]
struct Narrowing {
    round: Round,
    is_finite: bool,
    rectifies: bool,
}

impl Narrowing {
    fn read(f: &mut Fields) -> Narrowing {
        Narrowing { round: f.rounding(), is_finite: f.has("SATFINITE"), rectifies: f.has("RELU") }
    }

    fn apply(self, real: Real, to: &FloatType) -> u64 {
        let real = match real {
            // A format without a sign takes the magnitude.
            Real::Finite(exact) if to.sign == 0 => Real::Finite(Exact { is_negative: false, ..exact }),
            real => real,
        };
        let bits = if self.is_finite { to.encode_finite(real, self.round) } else { to.encode(real, self.round) };
        if self.rectifies { to.rectified(bits) } else { bits }
    }
}

/// `PACK_AB` takes the upper value from its first source and the lower from its second, and `UNPACK_B` takes both from
/// one. `MERGE_C` puts the low bits of a further source above them.
fn between_pairs(f: &mut Fields) -> Option<Action> {
    let (to, narrowing) = (f.float_type().unwrap_or(FloatType::of(Ty::F16)), Narrowing::read(f));
    let layouts = [("PACK_AB", (2, false)), ("PACK_AB_MERGE_C", (2, true)), ("MERGE_C", (1, true))];
    let (from, packing) = (float_or_single(f), f.one_of(&layouts));
    let d = f
        .destination(32)
        .filter(|_| to.bits() <= 16 && (from.bits() == 32) == packing.is_some() && from.bits() < 64)?;
    let (sources, merges): (Vec<Source>, bool) = match packing {
        Some((count, merges)) => ((0..count).map(|_| f.float(&from)).collect::<Option<_>>()?, merges),
        None => {
            let merges = f.one_of(&[("UNPACK_B", false), ("UNPACK_B_MERGE_C", true)])?;
            let immediate = f.float_immediates(1).map(|it| Source { immediate: it.into(), ..Source::ZERO });
            let both = immediate.or_else(|| half_or_whole(f))?;
            // Two powers of two may follow that scale the values. Only those of 1 are known.
            f.skip_immediate(".H0", 0x7f7f);
            let kept = from.sign | ones(64 - (from.format.greatest_finite as u64).leading_zeros());
            ([from.bits() as u8, 0].map(|it| Source { shift: both.shift + it, kept, ..both }).into(), merges)
        }
    };
    let rest = if merges { half_or_whole(f)? } else { Source::ZERO };
    each(move |t| {
        let narrowed = sources.iter().map(|&it| narrowing.apply(from.decode(t.get(it)), &to));
        t.set(d, narrowed.fold(t.get(rest), |word, bits| word << to.bits() | bits));
    })
}

/// To the 19 upper bits of a float.
fn to_tensor_float(f: &mut Fields) -> Option<Action> {
    let (to, from, narrowing) = (FloatType::new(Format::ieee(8, 10)), f.float_type()?, Narrowing::read(f));
    let (_, d, a) = (f.needs("PACK_B")?, f.destination(32)?, f.float(&from)?);
    each(move |t| t.set(d, narrowing.apply(from.decode(t.get(a)), &to) << 13))
}
