//! `cufold bench`.

use super::args::{BenchCommand, FaultArgs, SweepArgs};
use super::setup::{Setup, available};
use super::{Actionable, say};
use crate::bench::faults::{self, Fate};
use crate::bench::unbatched;
use crate::error::{Error, Result};
use crate::hunt::campaign::Campaign;
use crate::ops;
use indicatif::HumanCount;
use serde_json::json;

pub fn run(command: &BenchCommand) -> Result<Actionable> {
    match command {
        BenchCommand::Sweep(args) => batching(args),
        BenchCommand::Faults(args) => planted_faults(args).map(|()| false),
    }
}

fn batching(args: &SweepArgs) -> Result<Actionable> {
    let backends = Setup::new(&args.common)?.backends()?;
    if !backends[0].runs_code() {
        return Err(Error::Toolchain("this benchmark runs programs, so it needs a GPU".into()));
    }
    let swept = super::sweep::run(args)?;
    let batched = swept.judged as f64 / swept.seconds;
    let single =
        unbatched::cases_per_second(backends[0].target(), &available(ops::select(&args.selection.ops)?, &backends)?)?;
    let ratio = batched / single;
    if args.common.json {
        say(json!({ "bench": { "batched_per_second": batched, "unbatched_per_second": single, "ratio": ratio } }));
    } else {
        say(format_args!(
            "batched: {batched:.0} cases/s; one program a case: {single:.2} cases/s; {ratio:.0} times as many"
        ));
    }
    Ok(swept.actionable)
}

fn planted_faults(args: &FaultArgs) -> Result<()> {
    let planted: Vec<_> = faults::all().into_iter().filter(|fault| fault.name.contains(&args.only)).collect();
    if planted.is_empty() {
        return Err(Error::Input(format!(
            "no fault has `{}` in its name; leave --only out to see them all",
            args.only
        )));
    }
    let backends = Setup::new(&args.common)?.backends()?;
    let backend = backends[0].as_ref();
    let campaign =
        Campaign::new(&available(ops::select(&[])?, &backends)?, args.seed, args.strategy, backend.runs_code());
    let (mut caught, mut needing_gpu) = (0, 0);
    faults::measure(&planted, backend, &campaign, args.batches, &mut |fault, fate| {
        let (status, detail) = match &fate {
            Fate::Caught { batch, cases, by } => {
                ("caught", format!("in batch {batch}, within {} cases, by {by}", HumanCount(*cases)))
            }
            Fate::Missed { touched } => ("missed", format!("though it changed {touched} cases")),
            Fate::NeedsGpu => ("skipped", "since it needs a GPU".into()),
        };
        caught += usize::from(matches!(fate, Fate::Caught { .. }));
        needing_gpu += usize::from(matches!(fate, Fate::NeedsGpu));
        if args.common.json {
            say(super::reporter::joined(json!({ "fault": fault.name }), json!(fate)));
        } else {
            say(format_args!("{:32} {status} {detail}", fault.name));
        }
    })?;
    let tried = planted.len() - needing_gpu;
    if args.common.json {
        say(json!({ "summary": { "planted": tried, "caught": caught, "needed_gpu": needing_gpu } }));
    } else {
        say(format_args!("{caught} of {tried} planted faults caught; {needing_gpu} more need a GPU"));
    }
    Ok(())
}
