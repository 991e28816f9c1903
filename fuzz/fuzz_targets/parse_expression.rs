//! cufold's parser must not panic, and must read back what it prints.
#![no_main]

libfuzzer_sys::fuzz_target!(|line: &str| cufold::fuzzing::parser_round_trip(line));
