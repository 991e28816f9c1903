//! Finds, in nvdisasm's listing, the instructions that compute what each store writes.
//!
//! Registers are followed in the order of the listing, whatever the branches. That is enough to tell how the compiler
//! treated a case, and no verdict rests on it.

use super::sass::{Function, Instruction, Operand, Register, Value, functions};
use crate::error::Result;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// These only fetch or move a value, and every kernel has them.
const CARRIERS: [&str; 11] = ["LDG", "LD", "LDC", "ULDC", "LDCU", "S2R", "S2UR", "CS2R", "MOV", "UMOV", "R2UR"];

/// An opcode with its modifiers and those of its operands, as in `IADD3 p -r`, which also sets a predicate and negates
/// a register. It names no register and no constant.
pub type Form = String;
/// For each kernel's name and the offset of a store in it, the forms of the instructions that lead to that store.
pub type Computations = FxHashMap<(String, usize), BTreeSet<Form>>;

/// One that an instruction could write.
fn is_predicate(operand: &Operand) -> bool {
    operand.signs.is_empty() && (operand.value == Value::True || operand.register().is_some_and(|it| it.is_predicate))
}

/// The registers that an operand names. A pair starts at an even register.
fn registers(operand: &Operand, is_pair: bool) -> impl Iterator<Item = Register> {
    let second = operand.data_register().filter(|it| is_pair && it.number % 2 == 0).map(|it| it.plus(1));
    operand.register().into_iter().chain(second)
}

impl Instruction<'_> {
    fn is_carrier(&self) -> bool {
        self.places_halves()
            || self.opcode.starts_with("IMAD.MOV") && self.marks().is_empty()
            || CARRIERS.contains(&self.base)
    }

    fn only_compares(&self) -> bool {
        self.base.contains("SETP") || self.base.ends_with("PLOP3")
    }

    /// How many of the first operands it writes: predicates, and one register among them unless it only compares.
    fn written(&self) -> usize {
        if self.only_compares() {
            return 2;
        }
        let first_register = self.operands.iter().position(|it| !is_predicate(it)).unwrap_or(0);
        let carries = self.operands.iter().skip(first_register + 1).take(2).take_while(|it| is_predicate(it));
        first_register + 1 + carries.count()
    }

    /// Whether an operand may be a pair of registers.
    fn is_pair(&self, operand: usize) -> bool {
        let is_wide_part = operand == 0 || operand > self.written() + 1;
        let is_double = ["DADD", "DMUL", "DFMA", "DSETP"].contains(&self.base);
        is_double
            || ["64", "F64", "S64", "U64"].iter().any(|it| self.has(it)) && self.base != "SHF"
            || self.has("WIDE") && is_wide_part
    }

    /// What it does to its operands: a negation, a magnitude, or the choice of a part.
    fn marks(&self) -> BTreeSet<String> {
        let is_marked =
            |it: &&Operand| it.data_register().is_some() && !(it.signs.is_empty() && it.selector.is_empty());
        let mark =
            |it: &Operand| format!("{}r{}{}", it.signs, if it.signs.contains('|') { "|" } else { "" }, it.selector);
        self.operands.iter().filter(is_marked).map(mark).collect()
    }

    fn form(&self) -> Form {
        let is_kept_predicate = |it: &Operand| is_predicate(it) && it.value != Value::True;
        let sets_predicate = !self.only_compares() && self.operands.iter().take(self.written()).any(is_kept_predicate);
        let parts = [self.opcode.to_string()].into_iter().chain(sets_predicate.then(|| "p".into()));
        parts.chain(self.marks()).collect::<Vec<_>>().join(" ")
    }
}

/// The forms that lead to the value in each register.
#[derive(Default)]
struct Sources(FxHashMap<Register, BTreeSet<Form>>);

impl Sources {
    fn of(&self, registers: impl Iterator<Item = Register>) -> BTreeSet<Form> {
        registers.filter_map(|it| self.0.get(&it)).flatten().cloned().collect()
    }

    /// `name` gives what the instruction adds to the sources of its results.
    fn execute(&mut self, instruction: &Instruction, name: fn(&Instruction) -> Option<Form>) {
        let operands = |range: std::ops::Range<usize>| {
            let operands = instruction.operands.iter().enumerate().take(range.end).skip(range.start);
            operands.flat_map(|(index, operand)| registers(operand, instruction.is_pair(index)))
        };
        let (written, guard) = (instruction.written(), instruction.guard.as_ref().map(|it| registers(it, false)));
        // What a guard skips keeps its earlier value.
        let read = operands(if guard.is_some() { 0 } else { written }..usize::MAX).chain(guard.into_iter().flatten());
        let mut forms = self.of(read);
        forms.extend(name(instruction));
        self.0.extend(operands(0..written).map(|it| (it, forms.clone())));
    }
}

pub fn computations(listing: &str) -> Result<Computations> {
    let mut found = Computations::default();
    for function in functions(listing)? {
        let function = function?;
        for (offset, forms) in sources_of_stores(&function, |it| (!it.is_carrier()).then(|| it.form())) {
            found.entry((function.name.into(), offset)).or_default().extend(forms);
        }
    }
    Ok(found)
}

/// Whether two listings of one store compute it with the same instructions and immediates, whatever their registers and
/// addresses. Registers are not followed through branches, so code with one is like no other.
pub fn compute_alike(one: &str, other: &str) -> Result<bool> {
    let exact = |it: &Instruction| {
        let is_fixed = |operand: &&Operand| !matches!(operand.value, Value::Register(_) | Value::Memory(..));
        let fixed = it.operands.iter().filter(is_fixed).map(|it| it.text).collect::<Vec<_>>().join(",");
        let is_load = it.base.starts_with("LD") || it.base == "ULDC";
        Some(if is_load { it.opcode.into() } else { format!("{} {fixed}", it.form()) })
    };
    let summary = |listing: &str| -> Result<_> {
        let functions = functions(listing)?.collect::<Result<Vec<_>>>()?;
        let all = || functions.iter().flat_map(|it| &it.instructions);
        let stores: Vec<&str> = all().filter(|it| it.base.starts_with("ST")).map(|it| it.opcode).collect();
        // Every kernel ends in a branch to itself.
        let is_straight = all().filter(|it| ["BRA", "BRX", "CALL"].contains(&it.base)).count() <= 1;
        let sources = functions.iter().find_map(|it| sources_of_stores(it, exact).pop());
        Ok(sources.filter(|_| is_straight && stores.len() == 1).map(|it| (stores[0].to_string(), it.1)))
    };
    let one = summary(one)?;
    Ok(one.is_some() && one == summary(other)?)
}

/// Each with the offset of its store.
fn sources_of_stores(function: &Function, name: fn(&Instruction) -> Option<Form>) -> Vec<(usize, BTreeSet<Form>)> {
    let (mut found, mut sources) = (Vec::new(), Sources::default());
    for instruction in &function.instructions {
        match instruction.store_offset().zip(instruction.operands.get(1)) {
            Some((offset, value)) => found.push((offset, sources.of(registers(value, instruction.has("64"))))),
            None => sources.execute(instruction, name),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::tests::listing;

    fn forms_by_offset(code: &str) -> Vec<(usize, Vec<Form>)> {
        let all = computations(&listing(code)).unwrap();
        let mut all: Vec<_> = all.into_iter().map(|((_, offset), forms)| (offset, Vec::from_iter(forms))).collect();
        all.sort();
        all
    }

    #[test]
    fn each_store_gets_the_instructions_that_lead_to_it_and_no_others() {
        let code = "IMAD.WIDE R2, R9, 0x8, R2
            LDG.E R0, desc[UR4][R2.64]
            LDG.E.64 R4, desc[UR4][R2.64+0x8]
            POPC R6, R0
            IADD3 R4, P0, -R4.reuse, 0x1, RZ
            IMAD.X R5, RZ, RZ, ~R5, P0
            IMAD.MOV.U32 R7, RZ, RZ, R6
            STG.E desc[UR4][R2.64], R7
            STG.E.64 desc[UR4][R2.64+0x8], R4
            MOV R7, 0x5
            STG.E desc[UR4][R2.64+0x10], R7";
        let expected = [(0, vec!["POPC"]), (8, vec!["IADD3 p -r", "IMAD.X ~r"]), (16, vec![])];
        assert_eq!(format!("{:?}", forms_by_offset(code)), format!("{expected:?}"));
    }

    #[test]
    fn code_is_alike_whatever_its_addresses_but_not_with_other_immediates_or_with_branches() {
        let code = "LDG.E R0, desc[UR4][R2.64]; LOP3.LUT R7, R0, 0x1, RZ, 0xc0, !PT; STG.E desc[UR4][R4.64], R7";
        let is_alike = |other: String| compute_alike(&listing(code), &listing(&other)).unwrap();
        assert!(is_alike(format!(
            "SHF.L.U32 R5, R9, 0x1, RZ; {}",
            code.replace("R0", "R11").replace("R2.64", "R6.64+0x8")
        )));
        for other in
            [code.replace("0xc0", "0xfc"), code.replace("LDG.E", "LDG.E.U8"), format!("BRA 0x1; {code}; BRA 0x2")]
        {
            assert!(!is_alike(other));
        }
    }

    #[test]
    fn a_guarded_instruction_keeps_its_test_and_the_earlier_value() {
        let code = "BREV R0, R1
            ISETP.GT.AND P1, PT, R2, RZ, PT
            @!P1 FADD R0, |R3|, 1
            STG.E desc[UR4][R2.64], R0";
        assert_eq!(forms_by_offset(code)[0].1, ["BREV", "FADD |r|", "ISETP.GT.AND"]);
    }
}
