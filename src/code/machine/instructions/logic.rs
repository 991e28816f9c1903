//! Instructions on bits, bytes and predicates.

use super::{Action, Reader, each};
use crate::code::machine::fields::{Fields, IntegerType};
use crate::code::machine::ones;
use crate::code::machine::thread::{FIRST_UNIFORM_PREDICATE, Predicate, Source, Thread};

pub const OPCODES: &[(&str, Reader)] = &[
    ("LOP3", logic),
    ("PLOP3", predicate_logic),
    ("SHF", funnel_shift),
    ("PRMT", permute),
    ("POPC", |f| unary(f, u32::count_ones)),
    ("BREV", |f| unary(f, u32::reverse_bits)),
    ("FLO", leading_one),
    ("SGXT", extend),
    ("BMSK", bit_mask),
    ("P2R", predicates_to_register),
    ("P2UR", predicates_to_register),
    ("R2P", register_to_predicates),
    ("R2UP", register_to_predicates),
];

#[inline(always)]
fn look_up(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let row = |row: u32| ((table >> row & 1) as u32).wrapping_neg();
    let choose = |by: u32, one: u32, zero: u32| by & one | !by & zero;
    let half = |first: u32| choose(b, choose(c, row(first + 3), row(first + 2)), choose(c, row(first + 1), row(first)));
    choose(a, half(4), half(0))
}

/// Its predicate says whether the result is not zero, joined to the last operand.
fn logic(f: &mut Fields) -> Option<Action> {
    let (_, is_and, result, d) = (f.needs("LUT")?, f.has("PAND"), f.optional_predicate_result()?, f.destination(32)?);
    let ([a, b, c], table, other) = (f.words()?, f.number()? as u8, f.condition()?);
    each(move |t| {
        let word = look_up(table, t.word(a), t.word(b), t.word(c));
        t.set(d, word.into());
        t.set_predicate(result, if is_and { word != 0 && t.holds(other) } else { word != 0 || t.holds(other) });
    })
}

/// A source is a predicate, or the sign of a register.
fn predicate_logic(f: &mut Fields) -> Option<Action> {
    let (_, first, second) = (f.needs("LUT")?, f.predicate_result()?, f.predicate_result()?);
    let mut source = || match f.selector() {
        "" => Some((f.condition()?, Source::ZERO)),
        ".SIGN" => Some((Predicate::FALSE, f.source(32)?)),
        _ => None,
    };
    let (sources, tables) = ([source()?, source()?, source()?], [f.number()? as u8, f.number()? as u8]);
    each(move |t| {
        let row = sources.iter().fold(0, |row, it| 2 * row + (u32::from(t.holds(it.0)) | t.word(it.1) >> 31));
        t.set_predicates([first, second], [tables[0] >> row & 1 == 1, tables[1] >> row & 1 == 1]);
    })
}

/// A count that wraps under `.W`, and otherwise stops at `bits`.
#[inline(always)]
fn count(t: &Thread, source: Source, wraps: bool, bits: u32) -> u32 {
    if wraps { t.word(source) & (bits - 1) } else { t.word(source).min(bits) }
}

/// It always shifts the pair. The type gives the sign, and where the count wraps or stops.
fn funnel_shift(f: &mut Fields) -> Option<Action> {
    let (is_left, wraps, is_high) = (f.one_of(&[("L", true), ("R", false)])?, f.has("W"), f.has("HI"));
    let (ty, d, [low, by, high]) = (f.integer_type().filter(|it| it.bits >= 32)?, f.destination(32)?, f.words()?);
    each(move |t| {
        let pair = IntegerType { bits: 64, ..ty }.value(t.get(low) | t.get(high) << 32);
        let count = count(t, by, wraps, ty.bits);
        t.set(d, (if is_left { pair << count } else { pair >> count } >> if is_high { 32 } else { 0 }) as u64);
    })
}

/// A mode gives the selector for each value of the low two bits of the operand, as PTX's `prmt` has them.
fn permute(f: &mut Fields) -> Option<Action> {
    let mode = f.one_of(&[
        ("F4E", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("B4E", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("RC8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ECL", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ECR", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("RC16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ]);
    let (d, [a, selector, b]) = (f.destination(32)?, f.words()?);
    each(move |t| {
        let (pair, selector) = (t.get(a) | t.get(b) << 32, t.word(selector));
        let selector = mode.map_or(selector, |it| it[selector as usize % 4]);
        let byte = |place: u32| {
            let (digit, byte) = (selector >> (4 * place), (pair >> (8 * (selector >> (4 * place) & 7))) as i8);
            u64::from(if digit & 8 == 0 { byte } else { byte >> 7 } as u8) << (8 * place)
        };
        t.set(d, byte(0) | byte(1) | byte(2) | byte(3));
    })
}

/// Its source may be complemented.
fn unary(f: &mut Fields, function: impl Fn(u32) -> u32 + Send + Sync + 'static) -> Option<Action> {
    let (d, a) = (f.destination(32)?, f.term(32, true)?.source);
    each(move |t| t.set(d, function(t.word(a)).into()))
}

fn leading_one(f: &mut Fields) -> Option<Action> {
    let (ty, gives_shift) = (f.word_type(), f.has("SH"));
    unary(f, move |word| {
        let place = if ty.value(word.into()) < 0 { !word } else { word }.checked_ilog2();
        place.map_or(u32::MAX, |it| if gives_shift { 31 - it } else { it })
    })
}

fn extend(f: &mut Fields) -> Option<Action> {
    let (wraps, ty, d, [a, width]) = (f.has("W"), f.word_type(), f.destination(32)?, f.words()?);
    each(move |t| match count(t, width, wraps, 32) {
        0 => t.set(d, 0),
        bits => t.set(d, IntegerType { bits, ..ty }.value(t.get(a)) as u64),
    })
}

fn bit_mask(f: &mut Fields) -> Option<Action> {
    let (wraps, d, [start, width]) = (f.has("W"), f.destination(32)?, f.words()?);
    each(move |t| t.set(d, ones(count(t, width, wraps, 32)) << count(t, start, wraps, 32)))
}

const BYTES: [(&str, u32); 4] = [("B0", 0), ("B1", 8), ("B2", 16), ("B3", 24)];
/// The predicates of one kind, without the one that is always true.
const ALL_PREDICATES: u32 = 0x7f;

/// The bit of the first predicate in `PR` or `UPR`.
fn predicate_file(f: &mut Fields) -> Option<u8> {
    let name = f.operand()?.text;
    [("PR", 0), ("UPR", FIRST_UNIFORM_PREDICATE)].iter().find(|it| it.0 == name).map(|it| it.1)
}

fn predicates_to_register(f: &mut Fields) -> Option<Action> {
    let (shift, d, first, [rest, mask]) =
        (f.one_of(&BYTES).unwrap_or(0), f.destination(32)?, predicate_file(f)?, f.words()?);
    each(move |t| {
        let (bits, mask) = (u32::from(t.predicates >> first) & ALL_PREDICATES, t.word(mask) & 0xff);
        t.set(d, (t.word(rest) & !(mask << shift) | (bits & mask) << shift).into());
    })
}

fn register_to_predicates(f: &mut Fields) -> Option<Action> {
    let (first, selector) = (predicate_file(f)?, f.selector());
    let shift = if selector.is_empty() { 0 } else { BYTES.iter().find(|it| it.0 == &selector[1..])?.1 };
    let a = f.source(32)?;
    let mask = ((if f.operands_left() == 0 { u32::MAX } else { f.number()? as u32 } & ALL_PREDICATES) as u16) << first;
    f.effects.uniform_predicates |= mask & 0xff00;
    each(move |t| t.predicates = t.predicates & !mask | ((t.word(a) >> shift) as u16) << first & mask)
}
