//! Instructions on the integers that are packed into a word. A whole word counts as one of them.

use super::{Action, Reader, each};
use crate::code::machine::fields::{Fields, IntegerType, Term};
use crate::code::machine::ones;
use crate::code::machine::thread::{Predicate, Thread};

pub const OPCODES: &[(&str, Reader)] = &[
    ("VIADD", add),
    ("VIMNMX", extreme),
    ("VIMNMX3", |f| extreme_of_three(f, false)),
    ("VIADDMNMX", |f| extreme_of_three(f, true)),
    ("VABSDIFF", distance),
    ("VABSDIFF4", distances),
    ("IDP", dot_product),
    ("I2I", narrow),
    ("I2IP", narrow_two),
];

/// The type of each part.
fn part_type(f: &mut Fields) -> IntegerType {
    let packed = [
        ("32", (false, 32)),
        ("16x2", (false, 16)),
        ("U16x2", (false, 16)),
        ("S16x2", (true, 16)),
        ("U8x4", (false, 8)),
        ("S8x4", (true, 8)),
    ];
    f.one_of(&packed).map_or_else(|| f.word_type(), |(is_signed, bits)| IntegerType { is_signed, bits })
}

/// The part that starts at a bit. A minus negates each part.
fn part(t: &Thread, term: Term, ty: IntegerType, at: u32) -> i128 {
    let number = ty.value((t.get(term.source) ^ term.source.flipped) >> at);
    if term.carry { -number } else { number }
}

/// A word of parts, each given by its first bit.
fn pack(ty: IntegerType, part: impl Fn(u32) -> i128) -> u64 {
    (0..32).step_by(ty.bits as usize).fold(0, |word, at| word | (part(at) as u64 & ones(ty.bits)) << at)
}

fn term(f: &mut Fields) -> Option<Term> {
    f.term(32, false)
}

fn plain(f: &mut Fields) -> Option<Term> {
    term(f).filter(|it| !it.carry)
}

fn add(f: &mut Fields) -> Option<Action> {
    let (ty, saturates, d, a, b) = (part_type(f), f.has("ISAT"), f.destination(32)?, term(f)?, term(f)?);
    each(move |t| {
        let sum = |at| part(t, a, ty, at) + part(t, b, ty, at);
        t.set(d, pack(ty, |at| if saturates { ty.saturated(sum(at)) } else { sum(at) }));
    })
}

fn best(a: i128, b: i128, is_least: bool, rectifies: bool) -> i128 {
    if is_least { a.min(b) } else { a.max(b) }.max(if rectifies { 0 } else { i128::MIN })
}

/// The predicates say, for the lowest and the highest part, that the result equals the first source.
fn extreme(f: &mut Fields) -> Option<Action> {
    let (ty, rectifies, d) = (part_type(f), f.has("RELU"), f.destination(32)?);
    let results = [f.optional_predicate_result()?, f.optional_predicate_result()?];
    if results != [Predicate::DISCARDED; 2] && ty.bits == 8 {
        return None;
    }
    let (a, b, is_least) = (plain(f)?, plain(f)?, f.condition()?);
    each(move |t| {
        let winner = |at| best(part(t, a, ty, at), part(t, b, ty, at), t.holds(is_least), rectifies);
        let won = [0, 32 - ty.bits].map(|at| winner(at) == part(t, a, ty, at));
        t.set(d, pack(ty, winner));
        t.set_predicates(results, won);
    })
}

/// Where it `adds` the first two, their sum wraps before it is compared.
fn extreme_of_three(f: &mut Fields, adds: bool) -> Option<Action> {
    let (ty, rectifies, d, a) = (part_type(f), f.has("RELU"), f.destination(32)?, plain(f)?);
    let (b, c, is_least) = (if adds { term(f)? } else { plain(f)? }, plain(f)?, f.condition()?);
    each(move |t| {
        let winner = |at| {
            let ([a, b, c], is_least) = ([a, b, c].map(|it| part(t, it, ty, at)), t.holds(is_least));
            best(if adds { ty.value((a + b) as u64) } else { best(a, b, is_least, false) }, c, is_least, rectifies)
        };
        t.set(d, pack(ty, winner));
    })
}

fn distance(f: &mut Fields) -> Option<Action> {
    let (ty, d, [a, b, c]) = (f.word_type(), f.destination(32)?, f.words()?);
    each(move |t| t.set(d, ty.value(t.get(a)).abs_diff(ty.value(t.get(b))) as u64 + t.get(c)))
}

fn distances(f: &mut Fields) -> Option<Action> {
    let (ty, accumulates) = (f.integer_type().filter(|it| it.bits == 8)?, f.has("ACC"));
    let (d, a, b) = (f.destination(32)?, plain(f)?, plain(f)?);
    let c = f.source(32)?;
    each(move |t| {
        let distance = |at| (part(t, a, ty, at) - part(t, b, ty, at)).abs();
        t.set(
            d,
            if accumulates {
                [0, 8, 16, 24].map(distance).iter().sum::<i128>() as u64 + t.get(c)
            } else {
                pack(ty, distance)
            },
        );
    })
}

fn dot_product(f: &mut Fields) -> Option<Action> {
    let first_byte = if f.has("4A") { 0 } else { f.needs("2A").and(f.one_of(&[("LO", 0), ("HI", 2)]))? };
    let of_a = f.integer_type().filter(|it| [8, 16].contains(&it.bits))?;
    let (of_b, d, [a, b, c]) = (f.integer_type().filter(|it| it.bits == 8)?, f.destination(32)?, f.words()?);
    each(move |t| {
        let product =
            |it: u32| of_a.value(t.get(a) >> (of_a.bits * it)) * of_b.value(t.get(b) >> (8 * (first_byte + it)));
        t.set(d, ((0..32 / of_a.bits).map(product).sum::<i128>() as u64).wrapping_add(t.get(c)));
    })
}

fn narrow_type(f: &mut Fields) -> Option<IntegerType> {
    f.needs("S32").and(f.needs("SAT")).and(f.integer_type()).filter(|it| it.bits < 32)
}

fn narrow(f: &mut Fields) -> Option<Action> {
    let (ty, d, [a]) = (narrow_type(f)?, f.destination(32)?, f.words()?);
    each(move |t| t.set(d, ty.saturated(IntegerType::S32.value(t.get(a))) as u64))
}

/// The second source goes lowest, then the first, then as much of the third as there is room for.
fn narrow_two(f: &mut Fields) -> Option<Action> {
    let (ty, d, [a, b]) = (narrow_type(f)?, f.destination(32)?, f.words()?);
    let shift = match (f.selector(), ty.bits) {
        ("", 8 | 16) | (".24", 4) | (".28", 2) => 0,
        (".H1", 8) => 16,
        _ => return None,
    };
    let rest = f.source(32)?;
    each(move |t| {
        let [a, b] = [a, b].map(|it| ty.saturated(IntegerType::S32.value(t.get(it))) as u64 & ones(ty.bits));
        t.set(d, b | a << ty.bits | t.get(rest) >> shift << (2 * ty.bits));
    })
}
