//! cufold's reader of machine code, and what works on its tree, must not panic.
//!
//! The modules are compiled in here, because only this package is instrumented for coverage.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/code/mod.rs"]
mod code;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/number/mod.rs"]
mod number;

use code::{dataflow, excerpt, machine, marks, sass};

fn read(listing: &str) -> error::Result<()> {
    for instruction in sass::bare_instructions(listing)? {
        machine::Instruction::decode(instruction, 0);
    }
    sass::instructions(listing)?;
    dataflow::computations(listing)?;
    dataflow::compute_alike(listing, listing)?;
    for offset in [None, Some(8)] {
        marks::of_wrong_code(&excerpt::of_machine_code(listing, "k", offset)?, Some(listing));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Behind an address, any text reaches the parts that read instructions.
    let line = |it: &str| if it.ends_with(':') { format!("{it}\n") } else { format!("/*0000*/ {it};\n") };
    _ = read(&format!(".text.k:\n{}", String::from_iter(text.lines().map(line))));
    _ = read(text);
});
