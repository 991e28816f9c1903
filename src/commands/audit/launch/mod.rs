//! What a kernel is started with: read from its PTX, invented or given, and written as a kernel's launch.

mod fill;
mod given;
mod inputs;
mod interface;
mod invent;
mod names;
mod written;

pub use fill::Fill;
pub use inputs::{Argument, Array, Inputs};
pub use interface::{Field, Interface};
pub use invent::Inventor;
pub use written::Written;
