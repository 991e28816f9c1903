//! The command line.

mod args;
mod bench;
mod check;
mod check_report;
mod fuzz;
mod ops;
mod progress;
mod replay;
mod reporter;
pub mod setup;
mod sweep;
mod table;
mod toolkit;

pub use args::Common;
pub use reporter::describe;

use crate::error::Result;
use args::{Cli, Command};
use clap::Parser;
use std::io::Write;
use std::process::ExitCode;

/// Whether a command found something to act on.
type Actionable = bool;

pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(actionable) => ExitCode::from(u8::from(actionable)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}

fn run(command: Command) -> Result<Actionable> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Sweep(args) => sweep::run(&args).map(|swept| swept.actionable),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Ops(args) => ops::run(&args).map(|()| false),
        Command::Toolkit(command) => toolkit::run(&command).map(|()| false),
        Command::Bench(command) => bench::run(&command),
    }
}

/// Prints a line. A reader that has gone away, as `head` does, must not stop findings from being saved.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
