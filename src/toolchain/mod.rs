//! NVIDIA's tools: finding them, and compiling source with them. It knows no case.

mod arch;
mod build;
mod cache;
mod compile;
mod conda;
pub mod dry_run;
mod fault_place;
pub mod flags;
mod gpu_names;
pub mod install;
pub mod invocation;
pub mod meter;
pub mod nvrtc;
pub mod process;
pub mod scratch;
mod stages;
mod state;
mod target;
mod toolkit;
mod wheels;

pub use arch::Arch;
pub use build::Build;
pub use compile::{Compiled, disassembly};
pub use state::CompileState;
pub use target::Target;
pub use toolkit::{Toolkit, release_of, version_numbers};
