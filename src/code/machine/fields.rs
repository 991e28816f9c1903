//! Takes an instruction's modifiers and operands one by one. Whatever is not taken makes the instruction unknown.

use super::constants::Constant;
use super::ones;
use super::real::FloatType;
use super::thread::*;
use super::variation::Variation;
use super::watch::Access;
use crate::code::sass::{self, Operand, Register, Value};
use crate::number::Ty;
use rug::float::Round;
use smallvec::SmallVec;
use std::collections::VecDeque;

/// An integer of 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerType {
    pub is_signed: bool,
    pub bits: u32,
}

impl IntegerType {
    pub const S32: IntegerType = IntegerType { is_signed: true, bits: 32 };
    pub const U32: IntegerType = IntegerType { is_signed: false, bits: 32 };

    /// The number in the low bits.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        let (spare, top) = (64 - self.bits, bits << (64 - self.bits));
        if self.is_signed { (top as i64 >> spare).into() } else { (top >> spare).into() }
    }

    pub fn saturated(self, number: i128) -> i128 {
        let greatest = i128::from(ones(self.bits - u32::from(self.is_signed)));
        number.clamp(if self.is_signed { -greatest - 1 } else { 0 }, greatest)
    }
}

/// An addend. `-x` is `~x` with a carry of one, so `-0` carries.
#[derive(Clone, Copy)]
pub struct Term {
    pub source: Source,
    pub carry: bool,
}

/// What has to be done around an instruction's own work.
#[derive(Default)]
pub struct Effects {
    /// It is loaded first.
    pub constant: Option<Constant>,
    /// What it writes of the uniform registers and predicates, by bit. The whole warp gets that.
    pub uniform_registers: u128,
    pub uniform_predicates: u16,
    /// One more than the highest number that it names, of ordinary and of uniform registers.
    pub register_counts: [u16; 2],
    /// Whether it involves other threads, so that separate launches cannot be the lanes of one warp.
    pub needs_own_block: bool,
    pub approximates: bool,
    pub access: Access,
    /// The registers and predicates that it reads and writes, in runs: the first place, and how many.
    pub read: SmallVec<[(u16, u16); 4]>,
    pub written: SmallVec<[(u16, u16); 4]>,
}

pub struct Fields<'a> {
    modifiers: Vec<&'a str>,
    /// Those that change nothing that is modelled.
    pub hints: Vec<&'a str>,
    operands: VecDeque<Operand<'a>>,
    /// The bits of a float immediate, whose text leaves out the payload of a NaN.
    pub immediate: u32,
    /// Where the listing has the instruction after this one.
    pub next_address: u64,
    pub effects: Effects,
    pub variation: Option<Variation>,
}

fn is_float_immediate(operand: &Operand) -> bool {
    let digits = operand.text.trim_start_matches(['-', '+']);
    operand.value == Value::Other && (["INF", "QNAN", "SNAN"].contains(&digits) || digits.parse::<f64>().is_ok())
}

fn is_predicate(operand: &Operand) -> bool {
    matches!(operand.value, Value::True | Value::Register(Register { is_predicate: true, .. }))
}

pub fn predicate(operand: &Operand) -> Option<Predicate> {
    let bit = match operand.value {
        Value::True => TRUE,
        Value::Register(Register { is_predicate: true, is_uniform, number: number @ ..7 }) => {
            number as u8 + if is_uniform { FIRST_UNIFORM_PREDICATE } else { 0 }
        }
        _ => return None,
    };
    let is_plain = matches!((operand.signs, operand.selector), ("" | "!", ""));
    is_plain.then_some(Predicate { bit, is_negated: operand.signs == "!" })
}

impl<'a> Fields<'a> {
    pub fn new(instruction: sass::Instruction<'a>, next_address: u64) -> Fields<'a> {
        Fields {
            modifiers: instruction.opcode.split('.').skip(1).collect(),
            hints: Vec::new(),
            operands: instruction.operands.into(),
            immediate: (instruction.encoding.unwrap_or(0) >> 32) as u32,
            next_address,
            effects: Effects::default(),
            variation: None,
        }
    }

    pub fn is_used_up(&self) -> bool {
        self.modifiers.is_empty() && self.operands.is_empty()
    }

    /// What the first modifier that `meaning` knows stands for.
    pub fn modifier<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (place, found) = self.modifiers.iter().enumerate().find_map(|(place, it)| Some((place, meaning(it)?)))?;
        self.modifiers.remove(place);
        Some(found)
    }

    pub fn has(&mut self, name: &str) -> bool {
        self.modifier(|it| (it == name).then_some(())).is_some()
    }

    pub fn needs(&mut self, name: &str) -> Option<()> {
        self.has(name).then_some(())
    }

    pub fn one_of<T: Copy>(&mut self, meanings: &[(&str, T)]) -> Option<T> {
        self.modifier(|name| meanings.iter().find(|it| it.0 == name).map(|it| it.1))
    }

    pub fn ignore(&mut self, hints: &[&str]) {
        self.hints.extend(self.modifiers.extract_if(.., |it| hints.contains(it)));
    }

    /// 64 with the modifier of that name, or else 32.
    pub fn width(&mut self) -> u32 {
        if self.has("64") { 64 } else { 32 }
    }

    pub fn integer_type(&mut self) -> Option<IntegerType> {
        self.modifier(|name| {
            let (sign, bits) = name.split_at_checked(1).filter(|it| ["S", "U"].contains(&it.0))?;
            let bits = bits.parse().ok().filter(|it| [2, 4, 8, 16, 32, 64].contains(it))?;
            Some(IntegerType { is_signed: sign == "S", bits })
        })
    }

    /// `S32` unless it says `U32`.
    pub fn word_type(&mut self) -> IntegerType {
        self.ignore(&["S32"]);
        if self.has("U32") { IntegerType::U32 } else { IntegerType::S32 }
    }

    pub fn float_type(&mut self) -> Option<FloatType> {
        let wide = [("F64", Ty::F64), ("F32", Ty::F32), ("F16", Ty::F16), ("BF16", Ty::BF16), ("E8", Ty::E8M0)];
        let tiny = [("E4M3", Ty::E4M3), ("E5M2", Ty::E5M2), ("E2M3", Ty::E2M3), ("E3M2", Ty::E3M2), ("E2M1", Ty::E2M1)];
        self.one_of(&[wide, tiny].concat()).map(FloatType::of)
    }

    pub fn rounding(&mut self) -> Round {
        let directed = [("RZ", Round::Zero), ("RM", Round::Down), ("RP", Round::Up)];
        self.one_of(&directed).unwrap_or(Round::Nearest)
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    pub fn next_is(&self, test: impl Fn(&Operand) -> bool) -> bool {
        self.operands.front().is_some_and(test)
    }

    pub fn next_is_predicate(&self) -> bool {
        self.next_is(is_predicate)
    }

    pub fn operand(&mut self) -> Option<Operand<'a>> {
        self.operands.pop_front()
    }

    /// An immediate.
    pub fn number(&mut self) -> Option<u64> {
        self.operand()?.integer()
    }

    /// Takes the next operand's selector off it, for the caller to interpret.
    pub fn selector(&mut self) -> &'a str {
        self.operands.front_mut().map_or("", |it| std::mem::take(&mut it.selector))
    }

    /// The same for its signs, unless it is an immediate, whose minus only spells its bits.
    pub fn signs(&mut self) -> &'a str {
        let has_signs = |it: &&mut Operand| !matches!(it.value, Value::Integer(_) | Value::Other);
        self.operands.front_mut().filter(has_signs).map_or("", |it| std::mem::take(&mut it.signs))
    }

    pub fn condition(&mut self) -> Option<Predicate> {
        let condition = predicate(&self.operand()?)?;
        self.effects.read.extend((condition.bit != TRUE).then_some((PREDICATES + u16::from(condition.bit), 1)));
        Some(condition)
    }

    /// The next operand if it is a predicate.
    pub fn condition_or(&mut self, otherwise: Predicate) -> Option<Predicate> {
        if self.next_is_predicate() { self.condition() } else { Some(otherwise) }
    }

    pub fn predicate_result(&mut self) -> Option<Predicate> {
        let result = predicate(&self.operand()?).filter(|it| !it.is_negated)?;
        self.effects.written.extend((result.bit != TRUE).then_some((PREDICATES + u16::from(result.bit), 1)));
        self.effects.uniform_predicates |= u16::from(result.bit > TRUE) << result.bit;
        Some(if result == Predicate::TRUE { Predicate::DISCARDED } else { result })
    }

    /// One that the listing leaves out where nothing takes it.
    pub fn optional_predicate_result(&mut self) -> Option<Predicate> {
        if self.next_is_predicate() { self.predicate_result() } else { Some(Predicate::DISCARDED) }
    }

    /// The place of the first of so many registers. `RZ` has `None`.
    pub fn places(&mut self, value: &Value, count: u16) -> Option<Option<u16>> {
        let &Value::Register(Register { is_predicate: false, is_uniform, number }) = value else {
            return (*value == Value::Zero).then_some(None);
        };
        let (first, most) = if is_uniform { (FIRST_UNIFORM, UNIFORM_COUNT - 1) } else { (0, ZERO) };
        let highest = &mut self.effects.register_counts[usize::from(is_uniform)];
        *highest = (number + count).max(*highest);
        self.effects.read.push((first + number, count));
        (number + count <= most).then_some(Some(first + number))
    }

    /// The same for the next operand, which an instruction writes.
    pub fn results(&mut self, count: u16) -> Option<u16> {
        let operand = self.operand().filter(|it| it.signs.is_empty() && it.selector.is_empty())?;
        let first = self.places(&operand.value, count)?;
        self.effects.written.extend(first.and_then(|_| self.effects.read.pop()));
        if let Some(number) = first.and_then(|it| it.checked_sub(FIRST_UNIFORM)) {
            self.effects.uniform_registers |= u128::from(ones(count.into())) << number;
        }
        Some(first.unwrap_or(DISCARDED))
    }

    pub fn destination(&mut self, bits: u32) -> Option<Destination> {
        let low = self.results(1 + u16::from(bits > 32))?;
        Some(Destination { low, high: if bits > 32 { low + 1 } else { DISCARDED } })
    }

    /// The register or the pair that an operand names, whatever its signs and its selector.
    pub fn register(&mut self, operand: &Operand, bits: u32) -> Option<Source> {
        let first = self.places(&operand.value, 1 + u16::from(bits > 32))?;
        let high = first.filter(|_| bits > 32).map_or(ZERO, |it| it + 1);
        Some(Source { low: first.unwrap_or(ZERO), high, ..Source::ZERO })
    }

    /// Has so many bytes loaded from the constant bank that the operand names.
    pub fn constant(&mut self, operand: &Operand, bytes: u32) -> Option<()> {
        let Value::Memory("c", brackets) = &operand.value else { return None };
        let [bank, terms] = &brackets[..] else { return None };
        let mut constant = Constant { bank: bank.first()?.integer()?, offset: 0, index: ZERO, bytes };
        for term in terms {
            match term.integer() {
                Some(offset) => constant.offset = constant.offset.wrapping_add(offset as u32),
                None if constant.index == ZERO && term.signs.is_empty() && term.selector.is_empty() => {
                    constant.index = self.register(term, 32)?.low;
                }
                None => return None,
            }
        }
        self.effects.constant.replace(constant).is_none().then_some(())
    }

    /// One of 32 or 64 bits, without signs or a selector.
    pub fn source(&mut self, bits: u32) -> Option<Source> {
        let has_signs = !self.signs().is_empty();
        let operand = self.operand().filter(|it| !has_signs && it.selector.is_empty())?;
        match &operand.value {
            Value::Integer(_) => Some(Source { immediate: operand.integer()? & ones(bits), ..Source::ZERO }),
            Value::Memory(..) => self.constant(&operand, bits / 8).map(|()| Source {
                low: CONSTANT,
                high: if bits > 32 { CONSTANT + 1 } else { ZERO },
                ..Source::ZERO
            }),
            _ => self.register(&operand, bits),
        }
    }

    pub fn words<const COUNT: usize>(&mut self) -> Option<[Source; COUNT]> {
        (0..COUNT).map(|_| self.source(32)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// An addend, which may have `-`, or `~` in an instruction that takes a carry.
    pub fn term(&mut self, bits: u32, takes_carry: bool) -> Option<Term> {
        let (signs, source) = (self.signs(), self.source(bits)?);
        match (signs, takes_carry) {
            ("", _) => Some(Term { source, carry: false }),
            ("-", false) | ("~", true) => {
                Some(Term { source: Source { flipped: ones(bits), ..source }, carry: !takes_carry })
            }
            _ => None,
        }
    }

    /// The next operands if they are so many float immediates, which share 32 bits of the encoding.
    pub fn float_immediates(&mut self, count: usize) -> Option<u32> {
        let are_there = self.operands.iter().take(count).filter(|it| is_float_immediate(it)).count() == count;
        are_there.then(|| self.operands.drain(..count).count()).map(|_| self.immediate)
    }

    /// Takes the next operand if it is a float immediate with this selector and these bits.
    pub fn skip_immediate(&mut self, selector: &str, bits: u32) {
        let is_number = |it: &Operand| it.text.strip_suffix(selector).is_some_and(|it| it.parse::<f64>().is_ok());
        if self.immediate == bits && self.next_is(is_number) {
            self.operand();
        }
    }

    /// The next operand's `-` and `|`, as the bits that are kept and then flipped.
    pub fn float_signs(&mut self, sign: u64) -> Option<(u64, u64)> {
        let all = [("", (0, 0)), ("-", (0, sign)), ("|", (sign, 0)), ("-|", (sign, sign))];
        let signs = self.signs();
        all.iter().find(|it| it.0 == signs).map(|&(_, (cleared, flipped))| (!cleared, flipped))
    }

    /// A float with its signs. One of 16 bits is either half of a register.
    pub fn float(&mut self, ty: &FloatType) -> Option<Source> {
        let bits = ty.bits();
        if let Some(immediate) = self.float_immediates(1) {
            return Some(Source {
                immediate: u64::from(immediate) << (bits.max(32) - 32) & ones(bits),
                ..Source::ZERO
            });
        }
        let shift = match (self.selector(), bits) {
            ("", _) | (".H0" | ".H0_H0", 16) => 0,
            (".H1" | ".H1_H1", 16) => 16,
            _ => return None,
        };
        let (kept, flipped) = self.float_signs(ty.sign)?;
        Some(Source { shift, kept: kept & ones(bits), flipped, ..self.source(bits.max(32))? })
    }
}
