//! The command line.

mod accuracy;
mod args;
mod audit;
mod bench;
mod bisect;
mod calibrate;
mod check;
mod check_report;
mod check_rows;
mod compare;
mod doctor;
mod examples;
mod fuzz;
mod gate;
mod known;
mod known_text;
mod matrix;
mod measured;
mod merge;
mod ops;
mod page;
mod reduce;
mod replay;
mod reporter;
mod run;
mod sweep;
mod toolkit;

use crate::error::{Error, Result};
use crate::interrupt;
use crate::output::{self, remark, say};
use crate::search::Common;
use args::{BenchCommand, Cli, Command};
use clap::{CommandFactory, FromArgMatches};
use serde_json::Value as Json;
use std::process::ExitCode;

/// Whether a command found something to act on.
type Actionable = bool;

pub fn main() -> ExitCode {
    let matches = examples::added_to(Cli::command()).try_get_matches_from(args::with_jobs_apart(std::env::args_os()));
    let status = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => status_of(cli.command),
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            output::note_outcome(help.print());
            0
        }
    };
    ExitCode::from(output::check_written().map_or_else(reported, |()| status))
}

fn status_of(command: Command) -> u8 {
    let is_campaign = match &command {
        Command::Bench(args) => matches!(args.part, Some(BenchCommand::Fuzz(_))),
        other => matches!(other, Command::Fuzz(_)),
    };
    if is_campaign {
        crate::search::share_heaps();
    }
    // A campaign has no end of its own, so a signal is an ordinary way to stop it.
    let has_an_end = !matches!(command, Command::Fuzz(_));
    interrupt::watch();
    match run(command) {
        Ok(false) if has_an_end && interrupt::is_interrupted() => reported(Error::Interrupted),
        outcome => outcome.map_or_else(reported, u8::from),
    }
}

/// Prints the error, and gives the exit status for it.
fn reported(error: Error) -> u8 {
    remark(format_args!("error: {error}"));
    interrupt::exit_status().filter(|_| matches!(error, Error::Interrupted)).unwrap_or(error.exit_code())
}

fn run(command: Command) -> Result<Actionable> {
    match command {
        Command::Check(args) => check::run(&args),
        Command::Sweep(args) => sweep::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Reduce(args) => reduce::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Bisect(args) => bisect::run(&args),
        Command::Known(args) => known::run(&args).map(|()| false),
        Command::Matrix(args) => matrix::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Merge(args) => merge::merge(&args).map(|()| false),
        Command::Report(args) => page::run(&args).map(|()| false),
        Command::Triage(args) => merge::triage(&args).map(|()| false),
        Command::Run(args) => run::run(&args),
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Accuracy(args) => accuracy::run(&args),
        Command::Ops(args) => ops::run(&args).map(|()| false),
        Command::Toolkit(command) => toolkit::run(&command).map(|()| false),
        Command::Bench(args) => bench::run(&args),
        Command::Doctor(args) => doctor::run(&args).map(|()| false),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cufold", &mut script);
            say(String::from_utf8_lossy(&script).trim_end());
            Ok(false)
        }
    }
}

/// One JSON object with the fields of two.
fn joined(mut object: Json, more: Json) -> Json {
    if let (Some(object), Json::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}
