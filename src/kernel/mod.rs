//! The kind of case that is a whole kernel: source or PTX, a launch, inputs and the right output.
//!
//! A generated kernel also has a [`draft::Draft`] until it is stored, by which it is shrunk. `docs/kernels.md` describes
//! the families, and the comments that give a launch.

mod batches;
mod case;
mod constructs;
mod draft;
mod generate;
mod host;
mod kind;
mod launch;
mod node;
mod parse;
mod reproducer;
mod seeded;
mod shrink;
mod unit;
mod written;

pub use case::{Cell, KernelCase, MARK, Origin};
pub use kind::Kernels;
pub use launch::{Argument, Launch, MOST_ELEMENTS, Variable, spelled};

#[cfg(test)]
mod tests;
