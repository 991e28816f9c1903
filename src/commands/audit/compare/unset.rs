//! Gives junk to the registers that a control may read before it writes them.
//!
//! Left alone, such a register holds whatever the machine code last put there, which is the same in every run.

use super::super::blocks::Blocks;
use super::super::cut::Cut;
use crate::code::ptx::{Function, Instruction, Module, Operand, Register};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

const MOST_PADDED_BYTES: u64 = 4096;

fn registers_in(operand: &Operand, all: &mut Vec<Register>) {
    match operand {
        Operand::List(members) => members.iter().for_each(|it| registers_in(it, all)),
        Operand::Address(base, _) | Operand::Sum(base, _) => registers_in(base, all),
        other => all.extend(other.register()),
    }
}

/// Each with an instruction that reads it.
fn unset_registers<'a>(function: &'a Function) -> Vec<(Register, &'a Instruction<'a>)> {
    let (blocks, mut written) = (Blocks::of(function), FxHashSet::default());
    let mut read_first = IndexMap::<_, (&Instruction, Vec<usize>)>::new();
    for &block in &blocks.order {
        for &it in &blocks.all[block].instructions {
            let results = Vec::from_iter(it.destinations().iter().filter_map(Operand::register));
            let mut read = Vec::new();
            it.operands.iter().skip(results.len().min(1)).chain(&it.guard).for_each(|own| registers_in(own, &mut read));
            for register in read.into_iter().filter(|&it| !written.contains(&(it, block))) {
                read_first.entry(register).or_insert((it, Vec::new())).1.push(block);
            }
            written.extend(results.into_iter().filter(|_| it.guard.is_none()).map(|it| (it, block)));
        }
    }
    let reaches_start = |register: Register, mut open: Vec<usize>| {
        let mut seen = FxHashSet::default();
        while let Some(block) = open.pop() {
            if Some(&block) == blocks.order.first() {
                return true;
            }
            let earlier = blocks.all[block].predecessors.iter();
            open.extend(earlier.filter(|&&it| !written.contains(&(register, it)) && seen.insert(it)));
        }
        false
    };
    read_first
        .into_iter()
        .filter_map(|(register, (it, open))| reaches_start(register, open).then_some((register, it)))
        .collect()
}

pub fn has_unset_registers(module: &Module) -> bool {
    module.functions.iter().any(|it| !unset_registers(it).is_empty())
}

/// The line that ends the function's own declarations, and what to add to it.
pub fn junk_for_unset(cut: &Cut, function: &Function) -> Option<(usize, String)> {
    let first_line = cut.text[..function.text.as_ptr() as usize - cut.text.as_ptr() as usize].matches('\n').count() + 1;
    let head = function.text.split_inclusive('\n').take(function.instructions().next()?.line - first_line);
    let is_outermost = |braces: &mut usize, line: &str| {
        *braces += line.matches('{').count();
        (*braces < 2).then(|| line.to_string())
    };
    let head = Vec::from_iter(head.scan(0, is_outermost));
    let last = head.iter().rposition(|it| it.contains(".reg ") && it.trim_end().ends_with(';'))?;
    let load = |(index, (register, reader)): (usize, (Register, &Instruction))| {
        let family = function.declared[register.declaration as usize];
        let name = if head.iter().any(|it| it.contains(&format!("{family}<"))) {
            format!("{family}{}", register.number())
        } else {
            Some(family.to_string()).filter(|_| head.iter().any(|it| it.contains(&format!(" {family};"))))?
        };
        let place = format!("[never_written+{}]", 8 * (index % 8));
        match register.width {
            _ if !reader.text.contains(&name) => None,
            1 => Some(format!("ld.local.b32 unset, {place}; setp.lt.s32 {name}, unset, 0; ")),
            bits @ (16 | 32 | 64) => Some(format!("ld.local.b{bits} {name}, {place}; ")),
            _ => None,
        }
    };
    let loads = Some(String::from_iter(unset_registers(function).into_iter().enumerate().filter_map(load)))
        .filter(|it| !it.is_empty())?;
    Some((first_line + last, format!(" {{ .local .align 8 .b8 never_written[64]; .reg .b32 unset; {loads}}}")))
}

/// The same for the bytes of a struct that a call takes or gives, and that nothing stores. Each is added to a line that
/// stores to that struct.
pub fn junk_for_padding(lines: &[&str], function: &Function) -> Vec<(usize, String)> {
    let (mut structs, mut calls) = (IndexMap::<_, (usize, FxHashSet<u64>)>::new(), 0);
    for it in function.instructions() {
        calls += usize::from(it.base == "call");
        let [Operand::Address(base, offset), from] = &it.operands[..] else { continue };
        let (Operand::Symbol(name, _), true) = (&**base, it.opcode.starts_with("st.param")) else { continue };
        let bytes = u64::from(it.width().unwrap_or(8) / 8) * from.members().len() as u64;
        let call = (!function.results.contains(name)).then_some(calls);
        structs
            .entry((*name, call))
            .or_insert((it.line, FxHashSet::default()))
            .1
            .extend(*offset..offset.saturating_add(bytes));
    }
    let stores = |((name, _), (line, stored)): ((&str, _), (usize, FxHashSet<u64>))| {
        let declaration = lines[..line]
            .iter()
            .rev()
            .filter(|it| it.contains(".param "))
            .find_map(|it| it.split_once(&format!(" {name}")))?;
        let size =
            declaration.1.strip_prefix('[')?.split(']').next()?.parse().ok().filter(|&it| it <= MOST_PADDED_BYTES)?;
        let unset = String::from_iter(
            (0..size).filter(|it| !stored.contains(it)).map(|it| format!("st.param.b8 [{name}+{it}], unset; ")),
        );
        let junk = ".local .align 2 .b8 never_written[2]; .reg .b16 unset; ld.local.b16 unset, [never_written];";
        (!unset.is_empty()).then(|| (line, format!(" {{ {junk} {unset}}}")))
    };
    structs.into_iter().filter_map(stores).collect()
}
