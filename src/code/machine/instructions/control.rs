//! Branches, calls, and the points at which threads wait for each other.

use super::memory::Address;
use super::{Action, Named, Reader, each, together};
use crate::code::machine::Stop;
use crate::code::machine::fields::Fields;
use crate::code::machine::memory::Space;
use crate::code::machine::thread::{Destination, Predicate, Source};
use crate::code::sass::Value;

pub const OPCODES: &[(&str, Reader)] = &[
    ("BRA", branch),
    ("BRX", jump_by_table),
    ("BRXU", jump_by_table),
    ("CALL", call),
    ("RET", call),
    ("LEPC", own_address),
    ("EXIT", |f| Some(Action::Control(Control::Exit { condition: f.condition_or(Predicate::TRUE)? }))),
    ("BPT", |f| f.needs("TRAP").and(f.number()).and(together(|_, _, _| Err(Stop::Fault("it traps".into()))))),
    ("BSSY", |f| barrier(f).zip(f.number()).map(|(barrier, _)| Action::Control(Control::Gather { barrier }))),
    ("BSYNC", |f| Some(Action::Control(Control::WaitForGathering { barrier: barrier(f)? }))),
    ("BREAK", |f| {
        Some(Action::Control(Control::Leave { condition: f.condition_or(Predicate::TRUE)?, barrier: barrier(f)? }))
    }),
    ("BMOV", move_barrier),
    ("WARPSYNC", wait_for_mask),
    ("BAR", block_barrier),
    ("NOP", nothing),
    ("YIELD", nothing),
    ("ENDCOLLECTIVE", nothing),
    ("ERRBAR", nothing),
    ("CGAERRBAR", nothing),
    ("MEMBAR", nothing),
    ("CCTL", |f| if f.one_of(&[("PF1", ()), ("PF2", ())]).is_some() { prefetch(f) } else { nothing(f) }),
    ("NANOSLEEP", |f| {
        f.ignore(&["WARP"]);
        f.source(32).map(|_| Action::Nothing)
    }),
    ("LDGDEPBAR", nothing),
    // These let a later kernel start early, and wait for an earlier one.
    ("PREEXIT", nothing),
    ("ACQBULK", nothing),
    ("FENCE", |f| {
        f.ignore(&["S", "G"]);
        f.needs("VIEW").and(f.needs("ASYNC")).map(|()| Action::Nothing)
    }),
    ("DEPBAR", |f| {
        while f.operand().is_some() {}
        nothing(f)
    }),
];

#[derive(Clone, Copy)]
pub struct BarrierVote {
    pub predicate: Predicate,
    /// From the counts of the threads for which it holds, and of all.
    pub result: fn(u32, u32) -> u32,
}

pub enum Control {
    Jump {
        condition: Predicate,
        /// The target is their sum, plus the address of the next instruction if it `is_relative`.
        base: Source,
        offset: u64,
        is_relative: bool,
        /// A mask, and whether it is taken when some of those lanes are elsewhere, or when none is.
        if_diverged: Option<(Source, bool)>,
    },
    Exit {
        condition: Predicate,
    },
    /// Gives the address of the next instruction, plus the offset.
    Address {
        destination: Destination,
        offset: u64,
    },
    /// Sets a barrier register to a new gathering of the lanes that execute it.
    Gather {
        barrier: usize,
    },
    /// The lanes are no longer awaited at the gathering of this barrier register.
    Leave {
        condition: Predicate,
        barrier: usize,
    },
    WaitForGathering {
        barrier: usize,
    },
    WaitForMask {
        mask: Source,
    },
    BlockBarrier {
        number: u32,
        /// How many it waits for, if it says so.
        threads: Option<u32>,
        vote: Option<BarrierVote>,
    },
}

const ALL_LANES: Source = Source { immediate: 0xffff_ffff, ..Source::ZERO };

/// It only orders what is already in order here.
fn nothing(f: &mut Fields) -> Option<Action> {
    f.ignore(&["SC", "ALL", "VC", "CTA", "SM", "GPU", "SYS", "IVALL", "LE"]);
    Some(Action::Nothing)
}

/// It faults at no address.
fn prefetch(f: &mut Fields) -> Option<Action> {
    Address::read(f, Space::Generic).map(|_| Action::Nothing)
}

/// The listing gives the address of a relative target.
fn distance(f: &mut Fields) -> Option<u64> {
    Some(f.number()?.wrapping_sub(f.next_address))
}

fn branch(f: &mut Fields) -> Option<Action> {
    f.ignore(&["U"]);
    let (condition, wanted) = (f.condition_or(Predicate::TRUE)?, f.one_of(&[("DIV", true), ("CONV", false)]));
    let mask = if wanted.is_some() && f.operands_left() == 2 { f.term(32, true)?.source } else { ALL_LANES };
    let if_diverged = wanted.map(|it| (mask, it));
    Some(Action::Control(Control::Jump {
        condition,
        base: Source::ZERO,
        offset: distance(f)?,
        is_relative: true,
        if_diverged,
    }))
}

fn jump_by_table(f: &mut Fields) -> Option<Action> {
    let (condition, base) = (f.condition_or(Predicate::TRUE)?, f.source(64)?);
    let offset = if f.operands_left() == 0 { 0 } else { f.number()? };
    Some(Action::Control(Control::Jump { condition, base, offset, is_relative: true, if_diverged: None }))
}

/// Also a return. Neither uses a stack: the code keeps the return address in registers.
fn call(f: &mut Fields) -> Option<Action> {
    let is_relative = f.one_of(&[("REL", true), ("ABS", false)])?;
    f.one_of(&[("NOINC", ()), ("NODEC", ())])?;
    let condition = f.condition_or(Predicate::TRUE)?;
    let base = if f.next_is(|it| matches!(it.value, Value::Integer(_))) { Source::ZERO } else { f.source(64)? };
    let offset = match is_relative {
        true => distance(f)?,
        false if f.operands_left() == 0 => 0,
        false => f.number()?,
    };
    Some(Action::Control(Control::Jump { condition, base, offset, is_relative, if_diverged: None }))
}

fn own_address(f: &mut Fields) -> Option<Action> {
    let destination = f.destination(64)?;
    let offset = if f.operands_left() == 0 { 16_u64.wrapping_neg() } else { distance(f)? };
    Some(Action::Control(Control::Address { destination, offset }))
}

fn barrier(f: &mut Fields) -> Option<usize> {
    f.ignore(&["RECONVERGENT", "RELIABLE"]);
    f.operand()?.text.strip_prefix('B')?.parse().ok().filter(|&it| it < 16)
}

/// A function saves the barrier registers that it uses, and restores them.
fn move_barrier(f: &mut Fields) -> Option<Action> {
    f.needs("32")?;
    if f.next_is(|it| it.text.starts_with('B')) {
        let (barrier, [a]) = (barrier(f)?, f.words()?);
        return each(move |t| t.barriers[barrier] = t.word(a));
    }
    let (clears, d, barrier) = (f.has("CLEAR"), f.destination(32)?, barrier(f)?);
    each(move |t| {
        t.set(d, t.barriers[barrier].into());
        t.barriers[barrier] *= u32::from(!clears);
    })
}

/// With `.COLLECTIVE`, the lanes then execute the next instruction together.
fn wait_for_mask(f: &mut Fields) -> Option<Action> {
    f.ignore(&["EXCLUSIVE"]);
    let (is_collective, mask) = (f.has("COLLECTIVE"), if f.has("ALL") { ALL_LANES } else { f.source(32)? });
    if is_collective {
        f.number()?;
    }
    Some(Action::Control(Control::WaitForMask { mask }))
}

/// One that all threads of the block take part in.
fn block_barrier(f: &mut Fields) -> Option<Action> {
    f.ignore(&["DEFER_BLOCKING"]);
    f.effects.needs_own_block = true;
    let results: Named<fn(u32, u32) -> u32, 3> =
        [("POPC", |ayes, _| ayes), ("AND", |ayes, all| (ayes == all).into()), ("OR", |ayes, _| (ayes > 0).into())];
    let (votes, number) = (f.one_of(&[("SYNC", false), ("RED", true)])?, f.number()? as u32);
    let threads = if f.next_is(|it| it.integer().is_some()) { f.number().map(|it| it as u32) } else { None };
    let vote = if votes { Some(BarrierVote { result: f.one_of(&results)?, predicate: f.condition()? }) } else { None };
    Some(Action::Control(Control::BlockBarrier { number, threads, vote }))
}
