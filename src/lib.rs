//! cufold finds wrong results in NVIDIA's CUDA compiler.
//!
//! Its interface is the command line and the files that it writes. `docs/architecture.md` describes the modules.

mod bench;
mod cli;
mod cuda;
mod error;
mod finding;
#[doc(hidden)]
pub mod fuzzing;
mod generate;
mod hunt;
mod lang;
mod ops;
mod oracle;

/// Runs the `cufold` command with the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
