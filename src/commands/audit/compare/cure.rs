//! The PTX that a `volatile` variable in the source would give.

use super::super::cut::Cut;
use super::checks::sources;
use crate::code::ptx::Module;
use rustc_hash::FxHashMap;

/// Each source of the instructions on these lines is stored to volatile memory and loaded again.
pub fn with_volatile_operands(cut: &Cut, module: &Module, is_meant: impl Fn(usize) -> bool) -> Cut {
    let mut around = FxHashMap::default();
    for it in module.functions.iter().flat_map(|it| it.instructions()).filter(|it| is_meant(it.line)) {
        let is_plain =
            it.operands.iter().all(|own| own.members().len() == 1) && !["ld", "call", "bra"].contains(&it.base);
        let passed = it.operands.iter().skip(1).zip(sources(it)).filter(|_| is_plain).filter_map(|(operand, name)| {
            let bits = operand
                .register()
                .map(|it| it.width)
                .filter(|it| (16..=64).contains(it) && !name.contains(['.', '-']))?;
            Some(format!(
                "st.volatile.local.b{bits} [volatile_copy], {name}; ld.volatile.local.b{bits} {name}, [volatile_copy]; "
            ))
        });
        around.insert(
            it.line,
            [format!("{{ .local .align 8 .b8 volatile_copy[8]; {}}}", String::from_iter(passed)), String::new()],
        );
    }
    cut.with_inserted(&around)
}
