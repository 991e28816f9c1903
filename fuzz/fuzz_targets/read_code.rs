//! cufold's readers of PTX and of machine code must not panic.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    cufold::fuzzing::read_compiled_code(text);
});
