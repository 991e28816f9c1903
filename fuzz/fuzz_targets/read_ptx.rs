//! cufold's reader of PTX, and what works on its tree, must not panic. Comments and spaces must not change what is read.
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

use code::{excerpt, marks, ptx};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let header = ".version 9.0 .target sm_90\n";
    let registers = ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p<9>; .reg .v2 .f32 v;";
    // In a kernel, any text reaches the parts that read instructions.
    for text in [text, &format!("{header}{text}"), &format!("{header}.entry k() {{ {registers}\n{text}\n}}")] {
        let Ok(stores) = ptx::stores(text) else { continue };
        assert_eq!(ptx::stores(&ptx::without_comments(text)).expect("it is read without its comments too"), stores);
        for offset in [None, Some(8)] {
            marks::of_wrong_code(&excerpt::of_ptx(text, "k", offset).expect("it was read before"), Some(text));
        }
    }
});
