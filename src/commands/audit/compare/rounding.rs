//! Which instructions of PTX leave their rounding to the compiler.

use crate::code::ptx::{Instruction, Module, Operand};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Freedom {
    #[default]
    None,
    /// It rounds as it says, but the front end may have fused or folded to make it.
    OfFrontEnd,
    /// ptxas may fuse it, or it is approximate.
    OfAssembler,
}

fn has(instruction: &Instruction, modifiers: &[&str]) -> bool {
    instruction.opcode.split('.').any(|it| modifiers.contains(&it))
}

/// For each of so many lines.
pub fn by_line(module: &Module, lines: usize) -> Vec<Freedom> {
    let mut all = vec![Freedom::None; lines];
    let is_rounded = |it: &Instruction| has(it, &["rn", "rz", "rm", "rp"]);
    for function in &module.functions {
        // For each register that holds a product, whether that states its rounding.
        let mut products = FxHashMap::default();
        for it in function.instructions() {
            let is_float = has(it, &["f16", "f16x2", "bf16", "bf16x2", "f32", "f32x2", "f64"]);
            let sources = || it.operands.iter().skip(1).filter_map(|own| products.get(&own.register()?).copied());
            all[it.line] = match it.base {
                _ if has(it, &["approx", "full"]) => Freedom::OfAssembler,
                "add" | "sub" if sources().min() == Some(true) => Freedom::None,
                "add" | "sub" | "mul" if is_float && !is_rounded(it) => Freedom::OfAssembler,
                "fma" | "mad" if is_float => Freedom::OfFrontEnd,
                _ => Freedom::None,
            };
            let product = match it.base {
                "mul" if is_float => Some(is_rounded(it)),
                "mov" | "neg" => sources().min(),
                _ => None,
            };
            for register in it.destinations().iter().filter_map(Operand::register) {
                _ = if let Some(own) = product { products.insert(register, own) } else { products.remove(&register) };
            }
        }
    }
    all
}
