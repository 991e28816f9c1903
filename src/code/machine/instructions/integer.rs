//! Sums, products, comparisons and moves of whole words and of pairs.

use super::{Action, Reader, Test, each};
use crate::code::machine::fields::{Fields, IntegerType, Term};
use crate::code::machine::ones;
use crate::code::machine::thread::{Predicate, Source, Thread};

pub const OPCODES: &[(&str, Reader)] = &[
    ("MOV", copy),
    ("SEL", select),
    ("IADD", |f| add(f, 2)),
    ("IADD3", |f| add(f, 3)),
    ("IMAD", multiply_add),
    ("LEA", shift_add),
    ("ISETP", compare),
    ("IMNMX", extreme),
    ("IABS", |f| {
        let (d, [a]) = (f.destination(32)?, f.words()?);
        each(move |t| t.set(d, (t.word(a) as i32).unsigned_abs().into()))
    }),
];

const NO_TERM: Term = Term { source: Source::ZERO, carry: false };

/// With `.SPILL`, it parks a uniform register in an ordinary one.
fn copy(f: &mut Fields) -> Option<Action> {
    f.has("SPILL");
    let bits = f.width();
    let (d, a) = (f.destination(bits)?, f.source(bits)?);
    // A third of the code of `-G` moves a register to itself.
    if d.low == a.low { Some(Action::Nothing) } else { each(move |t| t.set(d, t.get(a))) }
}

fn select(f: &mut Fields) -> Option<Action> {
    let bits = f.width();
    let (d, a, b, condition) = (f.destination(bits)?, f.source(bits)?, f.source(bits)?, f.condition()?);
    each(move |t| t.set(d, t.get(if t.holds(condition) { a } else { b })))
}

fn carry_in(f: &mut Fields, takes_carry: bool) -> Option<Predicate> {
    if takes_carry { f.condition() } else { Some(Predicate::FALSE) }
}

#[inline(always)]
fn addend(t: &Thread, term: Term) -> u128 {
    t.get(term.source) as u128 + term.carry as u128
}

/// The two predicates of three terms count the carries in unary.
fn add(f: &mut Fields, terms: usize) -> Option<Action> {
    let (bits, takes_carry) = (f.width(), f.has("X"));
    let (d, one) = (f.destination(bits)?, f.optional_predicate_result()?);
    let two = if terms == 3 { f.optional_predicate_result()? } else { Predicate::DISCARDED };
    let (a, b) = (f.term(bits, takes_carry)?, f.term(bits, takes_carry)?);
    let c = if terms == 3 { f.term(bits, takes_carry)? } else { NO_TERM };
    let (first, second) = (carry_in(f, takes_carry)?, carry_in(f, takes_carry && terms == 3)?);
    each(move |t| {
        let sum = addend(t, a) + addend(t, b) + addend(t, c) + t.holds(first) as u128 + t.holds(second) as u128;
        t.set(d, sum as u64);
        t.set_predicates([one, two], [sum >> bits > 0, sum >> bits > 1]);
    })
}

/// The addend of `.HI` is a pair, like that of `.WIDE`.
fn multiply_add(f: &mut Fields) -> Option<Action> {
    f.ignore(&["MOV", "IADD", "SHL"]);
    let (is_wide, is_high, ty, takes_carry) = (f.has("WIDE"), f.has("HI"), f.word_type(), f.has("X"));
    let bits = if is_wide || is_high { 64 } else { 32 };
    let d = f.destination(if is_wide { 64 } else { 32 })?;
    let carry = if bits == 64 { f.optional_predicate_result()? } else { Predicate::DISCARDED };
    let ([a, b], c, carried) = (f.words()?, f.term(bits, takes_carry)?, carry_in(f, takes_carry)?);
    let extended = move |word: u32| if ty.is_signed { word as i32 as u64 } else { word as u64 };
    each(move |t| {
        let product = extended(t.word(a)).wrapping_mul(extended(t.word(b)));
        let sum = product as u128 + addend(t, c) + t.holds(carried) as u128;
        t.set(d, if is_high { sum as u64 >> 32 } else { sum as u64 });
        t.set_predicate(carry, sum >> 64 != 0);
    })
}

/// A sign on the first source applies after the shift.
fn shift_add(f: &mut Fields) -> Option<Action> {
    let (is_high, takes_carry, extends_sign) = (f.has("HI"), f.has("X"), f.has("SX32"));
    let (d, carry) = (f.destination(32)?, f.optional_predicate_result()?);
    let (a, b) = (f.term(32, takes_carry)?, f.term(32, takes_carry)?);
    let top = if is_high && !extends_sign { f.source(32)? } else { Source::ZERO };
    let (count, carried) = (f.number().filter(|&it| it < 32)?, carry_in(f, takes_carry)?);
    each(move |t| {
        let low = t.get(a.source) ^ a.source.flipped;
        let pair = if extends_sign { low as i32 as u64 } else { low | t.get(top) << 32 };
        let shifted = (pair << count >> if is_high { 32 } else { 0 }) & ones(32) ^ a.source.flipped;
        let sum = shifted + a.carry as u64 + addend(t, b) as u64 + t.holds(carried) as u64;
        t.set(d, sum);
        t.set_predicate(carry, sum >> 32 != 0);
    })
}

fn word_or_pair(f: &mut Fields) -> Option<IntegerType> {
    Some(f.integer_type().unwrap_or(IntegerType::S32)).filter(|it| it.bits >= 32)
}

/// With `.EX`, equal upper words pass on the last operand, which is the outcome for the lower words. A listing may leave
/// it out if it is `PT`.
fn compare(f: &mut Fields) -> Option<Action> {
    let (test, ty, is_extended) = (Test::read(f)?, word_or_pair(f)?, f.has("EX"));
    let results = [f.predicate_result()?, f.predicate_result()?];
    let (a, b, other) = (f.source(ty.bits)?, f.source(ty.bits)?, f.condition()?);
    let lower = if is_extended { f.condition_or(Predicate::TRUE)? } else { Predicate::FALSE };
    each(move |t| {
        let order = ty.value(t.get(a)).cmp(&ty.value(t.get(b)));
        let passes = if is_extended && order.is_eq() { t.holds(lower) } else { test.passes(Some(order)) };
        test.set(t, results, [passes, !passes], other);
    })
}

/// A true predicate asks for the minimum. The form for pairs has further predicates, which ptxas leaves unused.
fn extreme(f: &mut Fields) -> Option<Action> {
    let (ty, has_predicates) = (word_or_pair(f)?, f.next_is_predicate());
    if has_predicates && [f.predicate_result()?, f.predicate_result()?] != [Predicate::DISCARDED; 2] {
        return None;
    }
    let (d, a, b, is_least) = (f.destination(ty.bits)?, f.source(ty.bits)?, f.source(ty.bits)?, f.condition()?);
    carry_in(f, has_predicates).filter(|&it| it == Predicate::FALSE)?;
    each(move |t| {
        let (a, b) = (ty.value(t.get(a)), ty.value(t.get(b)));
        t.set(d, if t.holds(is_least) { a.min(b) } else { a.max(b) } as u64);
    })
}
