//! From trials to a source file with its launches, and from the words that it gives back to values.

pub mod instructions;
mod launch;
pub mod prelude;
mod results;
pub mod source;
pub mod stored;
pub mod typed_pointers;

pub use launch::{KernelFile, THREADS};
pub use results::{Kernel, Outcome, Request, Results, answers, outcomes};

#[cfg(test)]
mod instruction_tests;
#[cfg(test)]
mod stored_tests;
#[cfg(test)]
pub mod tests;
