//! What each instruction does. A file has one family, and a function of it reads one opcode's fields.

mod approximate;
mod control;
mod convert;
mod float;
mod fragments;
mod half;
mod integer;
mod logic;
mod matrix;
mod memory;
mod packed;
mod warp;

pub use control::{BarrierVote, Control};

use super::fields::{self, Effects, Fields};
use super::launch::Context;
use super::thread::{PREDICATES, Predicate, Thread};
use super::{Stop, Variation, lanes};
use crate::code::sass;
use std::cmp::Ordering;

/// It is given the threads of a warp, and the mask of those that execute it.
type Work = Box<dyn Fn(&mut [Thread], u32, &mut Context) -> Result<(), Stop> + Send + Sync>;

pub enum Action {
    Work(Work),
    Control(Control),
    Nothing,
    Unknown,
}

/// Reads the fields of one opcode. `None` if they are not those that it knows.
type Reader = fn(&mut Fields) -> Option<Action>;

/// What each of some modifiers stands for.
type Named<T, const COUNT: usize> = [(&'static str, T); COUNT];

const FAMILIES: [&[(&str, Reader)]; 12] = [
    integer::OPCODES,
    logic::OPCODES,
    packed::OPCODES,
    float::OPCODES,
    half::OPCODES,
    convert::OPCODES,
    approximate::OPCODES,
    memory::OPCODES,
    matrix::OPCODES,
    fragments::OPCODES,
    warp::OPCODES,
    control::OPCODES,
];

/// Opcodes that a later architecture has under another name.
const RENAMED: [(&str, &str); 2] = [("LDCU", "ULDC"), ("RED", "REDG")];

pub struct Instruction {
    /// As it is listed.
    pub(super) text: Box<str>,
    /// Its opcode and those modifiers that change what it does. For an unknown one, its operands too.
    pub(super) form: Box<str>,
    /// The part of its encoding that holds a float immediate.
    pub(super) immediate: u32,
    pub(super) guard: Predicate,
    /// Whether it is executed once for a whole warp.
    pub(super) is_uniform: bool,
    pub(super) effects: Effects,
    pub(super) action: Action,
}

fn reader(opcode: &str) -> Option<Reader> {
    FAMILIES.iter().copied().flatten().find(|it| it.0 == opcode).map(|it| it.1)
}

impl Instruction {
    /// `next_address` is where its listing has the instruction after it.
    pub fn decode(listed: sass::Instruction, next_address: u64) -> Instruction {
        Instruction::decode_as(listed, next_address, None)
    }

    pub(super) fn decode_as(listed: sass::Instruction, next_address: u64, variation: Option<Variation>) -> Instruction {
        let base = RENAMED.iter().find(|it| it.0 == listed.base).map_or(listed.base, |it| it.1);
        let uniform = base.strip_prefix('U').and_then(reader);
        let (text, opcode) = (listed.text.split_whitespace().collect::<Vec<_>>().join(" "), listed.opcode);
        let guard = listed.guard.as_ref().map_or(Some(Predicate::TRUE), fields::predicate);
        let mut fields = Fields::new(listed, next_address);
        fields.variation = variation;
        let action = reader(base).or(uniform).and_then(|read| read(&mut fields));
        let (action, form) = match action.filter(|_| fields.is_used_up() && guard.is_some()) {
            Some(action) => {
                let modifiers = opcode.split('.').skip(1).filter(|it| !fields.hints.contains(it));
                (action, [base].into_iter().chain(modifiers).collect::<Vec<_>>().join("."))
            }
            None => {
                fields.effects = Effects::default();
                (Action::Unknown, shape(&text, opcode))
            }
        };
        let (guard, is_uniform) = (guard.unwrap_or(Predicate::TRUE), uniform.is_some());
        let (immediate, effects) = (fields.immediate, fields.effects);
        Instruction { text: text.into(), form: form.into(), immediate, guard, is_uniform, effects, action }
    }

    pub fn form(&self) -> &str {
        &self.form
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The places of the registers and predicates that it writes.
    pub fn written(&self) -> impl Iterator<Item = u16> {
        self.effects.written.iter().flat_map(|&(first, count)| first..first + count)
    }

    /// The same for what it reads, with its guard.
    pub fn read(&self) -> impl Iterator<Item = u16> {
        let guard = (self.guard != Predicate::TRUE).then_some(PREDICATES + u16::from(self.guard.bit));
        self.effects.read.iter().flat_map(|&(first, count)| first..first + count).chain(guard)
    }

    /// For a store, the first register of its data.
    pub fn stored(&self) -> Option<u16> {
        self.effects.read.last().filter(|_| self.form.starts_with("ST") && !self.text.ends_with("RZ")).map(|it| it.0)
    }

    /// Whether it gives a value as it finds it in memory or in another lane.
    pub fn fetches(&self) -> bool {
        self.form.starts_with("LD") || self.form.starts_with("SHFL")
    }

    /// With a value added to its last immediate, as the loader does. Without one, it is unknown.
    pub(super) fn relocated(&self, value: Option<u64>) -> Instruction {
        let text = || {
            let (before, digits) = self.text.rsplit_once("0x")?;
            let (digits, after) =
                digits.split_at(digits.find(|it: char| !it.is_ascii_hexdigit()).unwrap_or(digits.len()));
            Some(format!("{before}{:#x}{after}", u64::from_str_radix(digits, 16).ok()?.wrapping_add(value?)))
        };
        text().as_deref().and_then(sass::Instruction::parse).map(|it| Instruction::decode(it, 0)).unwrap_or_else(|| {
            Instruction {
                text: self.text.clone(),
                form: format!("{} with an address from outside the code", self.form).into(),
                effects: Effects::default(),
                action: Action::Unknown,
                ..*self
            }
        })
    }
}

/// An instruction's text without its guard, and without the numbers of its operands.
fn shape(text: &str, opcode: &str) -> String {
    let operands = text.split_once(opcode).map_or("", |it| it.1).split_inclusive([' ', ',', '.', '[', ']', '+']);
    let plain = |part: &str| match part.trim_start_matches(['-', '~', '!', '|']).as_bytes() {
        [b'0'..=b'9', ..] => {
            format!("N{}", part.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '-'))
        }
        [b'R' | b'P' | b'U', ..] => part.replace(|it: char| it.is_ascii_digit(), ""),
        _ => part.into(),
    };
    format!("{opcode}{}", operands.map(plain).collect::<String>())
}

/// An instruction that each thread executes on its own registers.
fn each(work: impl Fn(&mut Thread) + Send + Sync + 'static) -> Option<Action> {
    together(move |threads, active, _| {
        let mut left = active;
        while left != 0 {
            work(&mut threads[left.trailing_zeros() as usize]);
            left &= left - 1;
        }
        Ok(())
    })
}

/// The same for one that also needs what the threads share. They take turns.
fn in_turn(work: impl Fn(&mut Thread, &mut Context) -> Result<(), Stop> + Send + Sync + 'static) -> Option<Action> {
    together(move |threads, active, context| match context.choices.reverses_order && context.watch.is_some() {
        false => lanes(active).try_for_each(|lane| work(&mut threads[lane], context)),
        true => lanes(active.reverse_bits()).try_for_each(|lane| work(&mut threads[31 - lane], context)),
    })
}

/// An instruction on matrices, which is known only where all 32 lanes execute it.
fn whole_warp(
    f: &mut Fields,
    work: impl Fn(&mut [Thread], &mut Context) -> Result<(), Stop> + Send + Sync + 'static,
) -> Option<Action> {
    f.effects.needs_own_block = true;
    together(move |threads, active, context| match active {
        u32::MAX => work(threads, context),
        _ => Err(Stop::Unknown("an instruction on matrices that only part of a warp executes".into())),
    })
}

fn together(
    work: impl Fn(&mut [Thread], u32, &mut Context) -> Result<(), Stop> + Send + Sync + 'static,
) -> Option<Action> {
    Some(Action::Work(Box::new(work)))
}

/// The test of a comparison, and how its outcome is joined to a further predicate.
#[derive(Clone, Copy)]
struct Test {
    /// A bit for each of less, equal, greater and unordered.
    outcomes: u8,
    /// The truth table of the join.
    join: u8,
}

impl Test {
    const NAMES: [&str; 16] =
        ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"];

    fn read(fields: &mut Fields) -> Option<Test> {
        let outcomes = fields.modifier(|name| Test::NAMES.iter().position(|it| *it == name))? as u8;
        Some(Test { outcomes, ..Test::only_join(fields)? })
    }

    fn only_join(fields: &mut Fields) -> Option<Test> {
        Some(Test { outcomes: 0, join: fields.one_of(&[("AND", 0b1000), ("OR", 0b1110), ("XOR", 0b0110)])? })
    }

    #[inline]
    fn passes(self, order: Option<Ordering>) -> bool {
        self.outcomes >> order.map_or(3, |it| it as i8 + 1) & 1 == 1
    }

    #[inline]
    fn joined(self, own: bool, other: bool) -> bool {
        self.join >> (2 * u8::from(own) + u8::from(other)) & 1 == 1
    }

    /// Gives each of two predicates its outcome, joined to a third.
    #[inline]
    fn set(self, thread: &mut Thread, results: [Predicate; 2], outcomes: [bool; 2], other: Predicate) {
        let other = thread.holds(other);
        thread.set_predicates(results, [self.joined(outcomes[0], other), self.joined(outcomes[1], other)]);
    }
}
