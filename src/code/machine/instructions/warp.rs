//! Instructions by which a thread learns of its place, and of the other lanes of its warp.

use super::{Action, Named, Reader, each, in_turn, together};
use crate::code::machine::fields::{Fields, IntegerType};
use crate::code::machine::launch::{Context, coordinates};
use crate::code::machine::memory::{SHARED_WINDOW, STACK_BYTES, STACK_TOP};
use crate::code::machine::thread::{DISCARDED, Destination, Thread};
use crate::code::machine::{Stop, lanes};

pub const OPCODES: &[(&str, Reader)] = &[
    ("S2R", special),
    ("S2UR", special),
    ("CS2R", clear),
    ("CS2UR", clear),
    ("R2UR", to_uniform),
    ("RPCMOV", spare_register),
    ("VOTE", vote),
    ("VOTEU", vote),
    ("SHFL", shuffle),
    ("MATCH", find_matches),
    ("REDUX", reduce),
    ("CREDUX", reduce),
    ("B2R", barrier_result),
];

fn special(f: &mut Fields) -> Option<Action> {
    let (d, name) = (f.destination(32)?, f.operand()?.text.strip_prefix("SR_")?);
    let (name, axis) = name.split_once('.').map_or(Some((name, 0)), |(name, axis)| Some((name, "XYZ".find(axis)?)))?;
    let value: fn(u32, usize, &Context) -> u32 = match name {
        "TID" => |number, axis, context| coordinates(number, context.block_size)[axis],
        "CTAID" => |_, axis, context| context.block_index[axis],
        "LANEID" => |number, _, _| number % 32,
        "EQMASK" => |number, _, _| 1 << (number % 32),
        "LTMASK" => |number, _, _| !(u32::MAX << (number % 32)),
        "LEMASK" => |number, _, _| u32::MAX >> (31 - number % 32),
        "GTMASK" => |number, _, _| !(u32::MAX >> (31 - number % 32)),
        "GEMASK" => |number, _, _| u32::MAX << (number % 32),
        "LMEMHIOFF" => |_, _, _| STACK_TOP - STACK_BYTES,
        "SWINHI" => |_, _, _| (SHARED_WINDOW >> 32) as u32,
        // Every block is a cluster of its own.
        "SWINLO" | "CgaCtaId" => |_, _, _| 0,
        _ => return None,
    };
    in_turn(move |t, context| {
        t.set(d, value(t.number, axis, context).into());
        Ok(())
    })
}

fn clear(f: &mut Fields) -> Option<Action> {
    let bits = if f.has("32") { 32 } else { 64 };
    let (d, _) = (f.destination(bits)?, f.operand().filter(|it| it.text == "SRZ")?);
    each(move |t| t.set(d, 0))
}

/// ptxas parks a register in that of the return address while it needs one more.
fn spare_register(f: &mut Fields) -> Option<Action> {
    let (_, spare) = (f.needs("32")?, |f: &mut Fields| {
        let half = ["Rpc.LO", "Rpc.HI"].iter().position(|name| f.next_is(|it| it.text == *name))?;
        f.operand().map(|_| DISCARDED - 2 + half as u16)
    });
    let to = spare(f).or_else(|| f.results(1))?;
    let from = spare(f).or_else(|| Some(f.source(32)?.low))?;
    each(move |t| t.set_register(to, t.register(from)))
}

/// The masks of the lanes that execute an instruction together.
fn groups(active: u32, context: &Context) -> impl Iterator<Item = u32> + use<> {
    let is_alone = context.lanes_are_launches;
    lanes(if is_alone { active } else { 1 }).map(move |lane| if is_alone { 1 << lane } else { active })
}

/// Its predicate says whether the lanes differed. With `.FILL`, it takes back what `MOV.SPILL` parked.
fn to_uniform(f: &mut Fields) -> Option<Action> {
    let fills = f.has("FILL");
    let (result, d, [a]) = (f.optional_predicate_result()?, f.destination(32)?, f.words()?);
    together(move |threads, active, context| {
        for group in groups(active, context) {
            let speaker = if context.choices.reverses_order { group.ilog2() } else { group.trailing_zeros() };
            let value = threads[speaker as usize].get(a);
            let differ = lanes(group).any(|lane| threads[lane].get(a) != value);
            if differ && fills {
                return Err(Stop::Unknown("R2UR.FILL from lanes that differ".into()));
            }
            context.trace.lanes_differed |= differ;
            for lane in lanes(group) {
                threads[lane].set(d, value);
                threads[lane].set_predicate(result, differ);
            }
        }
        Ok(())
    })
}

/// Those among the lanes that pass, each by the bit of its number in its warp.
fn ballot(threads: &[Thread], among: u32, test: impl Fn(&Thread) -> bool) -> u32 {
    lanes(among).map(|lane| &threads[lane]).filter(|it| test(it)).fold(0, |all, it| all | 1 << (it.number % 32))
}

fn vote(f: &mut Fields) -> Option<Action> {
    let outcomes: Named<fn(u32, u32) -> bool, 3> =
        [("ALL", |ayes, all| ayes == all), ("ANY", |ayes, _| ayes != 0), ("EQ", |ayes, all| ayes == 0 || ayes == all)];
    let outcome = f.one_of(&outcomes)?;
    let d = if f.next_is_predicate() { Destination::NONE } else { f.destination(32)? };
    let (result, asked) = (f.predicate_result()?, f.condition()?);
    together(move |threads, active, context| {
        for group in groups(active, context) {
            let (ayes, all) = (ballot(threads, group, |t| t.holds(asked)), ballot(threads, group, |_| true));
            for lane in lanes(group) {
                threads[lane].set(d, ayes.into());
                threads[lane].set_predicate(result, outcome(ayes, all));
            }
        }
        Ok(())
    })
}

/// An instruction in which each lane's word and predicate depend on the other lanes.
fn across_lanes(
    f: &mut Fields,
    (result, d): (crate::code::machine::thread::Predicate, Destination),
    outcome: impl Fn(&[Thread], u32, usize, &Context) -> (u32, bool) + Send + Sync + 'static,
) -> Option<Action> {
    f.effects.needs_own_block = true;
    together(move |threads, active, context| {
        let mut all = [(0, false); 32];
        lanes(active).for_each(|lane| all[lane] = outcome(threads, active, lane, context));
        for lane in lanes(active) {
            threads[lane].set(d, all[lane].0.into());
            threads[lane].set_predicate(result, all[lane].1);
        }
        Ok(())
    })
}

/// As PTX's `shfl.sync` has it. A lane that takes no part gives junk.
fn shuffle(f: &mut Fields) -> Option<Action> {
    let partners: Named<fn(i32, i32, i32) -> i32, 4> = [
        ("IDX", |lane, by, segment| lane & segment | by & !segment),
        ("DOWN", |lane, by, _| lane + by),
        ("BFLY", |lane, by, _| lane ^ by),
        ("UP", |lane, by, _| lane - by),
    ];
    let (index, results) =
        (f.modifier(|name| partners.iter().position(|it| it.0 == name))?, (f.predicate_result()?, f.destination(32)?));
    let ((name, partner), [a, by, limits]) = (partners[index], f.words()?);
    let goes_up = name == "UP";
    across_lanes(f, results, move |threads, active, lane, context| {
        let (by, limits) = (threads[lane].word(by) as i32 & 31, threads[lane].word(limits) as i32);
        let segment = limits >> 8 & 31;
        let (partner, last) = (partner(lane as i32, by, segment), lane as i32 & segment | limits & 31 & !segment);
        let is_within = if goes_up { partner >= last } else { partner <= last };
        let from = if is_within { partner as usize } else { lane };
        (if active >> from & 1 == 1 { threads[from].word(a) } else { context.choices.junk.at(from as u64) }, is_within)
    })
}

fn find_matches(f: &mut Fields) -> Option<Action> {
    let (needs_all, bits) = (f.one_of(&[("ALL", true), ("ANY", false)])?, if f.has("U64") { 64 } else { 32 });
    let (results, a) = ((f.optional_predicate_result()?, f.destination(32)?), f.source(bits)?);
    across_lanes(f, results, move |threads, active, lane, _| {
        let alike = ballot(threads, active, |it| it.get(a) == threads[lane].get(a));
        (if needs_all && alike != active { 0 } else { alike }, alike == active)
    })
}

fn reduce(f: &mut Fields) -> Option<Action> {
    let functions: Named<fn(i128, i128) -> i128, 5> =
        [("SUM", |a, b| a + b), ("MIN", i128::min), ("MAX", i128::max), ("OR", |a, b| a | b), ("XOR", |a, b| a ^ b)];
    let function = f.one_of(&functions).unwrap_or(|a, b| a & b);
    let ty = if f.has("S32") { IntegerType::S32 } else { IntegerType::U32 };
    let (results, [a]) = ((f.optional_predicate_result()?, f.destination(32)?), f.words()?);
    across_lanes(f, results, move |threads, active, _, _| {
        (lanes(active).map(|lane| ty.value(threads[lane].get(a))).reduce(function).unwrap_or(0) as u32, false)
    })
}

fn barrier_result(f: &mut Fields) -> Option<Action> {
    let (_, d, result) = (f.needs("RESULT")?, f.destination(32)?, f.optional_predicate_result()?);
    across_lanes(f, (result, d), |_, _, _, context| (context.barrier_result, context.barrier_result != 0))
}
