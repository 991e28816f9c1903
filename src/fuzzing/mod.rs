//! What the libFuzzer targets in `fuzz/` call. It is not part of cufold's stable interface.

mod batch;
mod feedback;
mod session;

pub use batch::Batch;
pub use feedback::COUNTERS;
pub use session::{Session, libfuzzer_arguments};

use crate::lang::case_file;

/// Parses a line of a case file. What parses must print as text that parses to the same text and type.
pub fn parser_round_trip(line: &str) {
    let Ok(case) = case_file::read_case(line) else { return };
    let text = case.to_string();
    match case_file::read_case(&text) {
        Ok(again) => assert_eq!((again.to_string(), again.expr.ty()), (text, case.expr.ty())),
        // Spelled-out casts and parentheses can take it past the limits on size.
        Err(error) => assert!(error.to_string().contains("check it in parts"), "`{text}` does not parse: {error}"),
    }
}

/// Gives text to both readers of compiled code, which must not panic whatever it is.
pub fn read_compiled_code(text: &str) -> usize {
    crate::cuda::count_stores(text)
}
