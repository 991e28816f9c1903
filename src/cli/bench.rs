//! `cufold bench`.

use super::args::{BenchArgs, BenchCommand, FaultArgs, FuzzArgs, SpeedArgs};
use super::reporter::Reporter;
use super::{Actionable, joined, say};
use crate::commands::bench::faults::{self, Fate};
use crate::commands::bench::{ceiling, gauge, routes, scan, unbatched};
use crate::error::{Error, Result};
use crate::expr::generate::sweep::{self, Variants};
use crate::expr::hunt::campaign::{Campaign, Strategy};
use crate::expr::lang::Case;
use crate::kinds::blind_engine;
use crate::ops::{self, Op};
use crate::output::remark;
use crate::run::Runner;
use crate::search::setup::{Setup, available};
use crate::toolchain::meter::{self, Phase};
use indicatif::HumanCount;
use serde_json::json;
use std::time::Instant;

#[derive(Clone, Copy, Debug)]
enum Part {
    Sweep,
    Literals,
    Fuzz,
    Programs,
    Scan,
}

pub fn run(args: &BenchArgs) -> Result<Actionable> {
    let (parts, args): (&[Part], _) = match &args.part {
        Some(BenchCommand::Faults(args)) => return planted_faults(args).map(|()| false),
        Some(BenchCommand::Audit(args)) => return super::audit::benchmark(args).map(|()| false),
        Some(BenchCommand::Sweep(args)) => (&[Part::Sweep], args),
        Some(BenchCommand::Literals(args)) => (&[Part::Literals], args),
        Some(BenchCommand::Fuzz(args)) => (&[Part::Fuzz], args),
        Some(BenchCommand::Programs(args)) => (&[Part::Programs], args),
        Some(BenchCommand::Scan(args)) => (&[Part::Scan], args),
        None => (&[Part::Sweep, Part::Literals, Part::Fuzz, Part::Programs, Part::Scan], &args.all),
    };
    let common = &args.hunt.common;
    // Each part would write these files anew.
    let setup = Setup::new(&super::Common { record: None, bundle: None, ..common.clone() }, &blind_engine())?;
    let (testers, mut hunt) = (setup.testers()?, args.hunt.clone());
    hunt.common.inherited = Some(setup.resources());
    let (tester, ops) = (&testers[0], available(ops::select_for_sweep(&args.hunt.selection.ops)?, &testers)?);
    let exact: Vec<_> = ops.iter().copied().filter(|op| op.is_exact() && !op.family.is_routine()).collect();
    let mut actionable = false;
    for &part in parts.iter().take_while(|_| !crate::interrupt::is_interrupted()) {
        let measure_sweep = |ops: &[&'static Op], variants| {
            let cases = || ops.iter().flat_map(|&op| sweep::cases(op, variants)).collect();
            speed(part, args, tester, &|| super::sweep::of(&hunt, ops, variants), &cases)
        };
        actionable |= match part {
            Part::Sweep => measure_sweep(&ops, Variants::All)?,
            Part::Literals if exact.is_empty() => false,
            Part::Literals => measure_sweep(&exact, Variants::LiteralsOnly)?,
            Part::Fuzz => {
                let (time, seed, hunt) = (Some(args.time), Some(args.seed), hunt.clone());
                let fuzz = FuzzArgs { time, seed, batches: None, strategy: None, resume: None, from: Vec::new(), hunt };
                let campaign = || Campaign::new(&ops, args.seed, Strategy::Mixed, tester.runs_code());
                let first_batches =
                    || [campaign()].iter().flat_map(|it| (0..8).flat_map(|batch| it.cases(batch))).collect();
                speed(part, args, tester, &|| super::fuzz::campaign(&fuzz), &first_batches)?
            }
            Part::Programs => programs(args, tester, &ops).map(|()| false)?,
            Part::Scan => scanning(tester, common.json).map(|()| false)?,
        };
    }
    Ok(actionable)
}

/// Runs a hunt, then nvcc alone on the files of its batches, then a sample of its cases as one program each.
fn speed(
    part: Part,
    args: &SpeedArgs,
    tester: &dyn Runner,
    hunt: &dyn Fn() -> Result<Reporter>,
    cases: &dyn Fn() -> Vec<Case>,
) -> Result<Actionable> {
    let compiles = &tester.target().toolkit.state;
    ceiling::start_keeping(compiles)?;
    let (started, before) = (Instant::now(), meter::processor_seconds());
    let (reporter, speed_in_hunt) = gauge::beside(hunt);
    let reporter = reporter?;
    let [own, batches, triage] = [0, 1, 2].map(|whose| meter::processor_seconds()[whose] - before[whose]);
    let (seconds, memory) = (started.elapsed().as_secs_f64(), meter::peak_memory());
    let phases = Phase::named().map(|(phase, name)| (name, (meter::take_seconds(phase) * 10.0).round() / 10.0));
    let (alone, speed_alone) = gauge::beside(|| ceiling::seconds(compiles, args.sample.get(), !tester.runs_code()));
    let (alone, drift) = (alone?, speed_alone / speed_in_hunt);
    let single = tester.gpu().map(|_| unbatched::cases_per_second(tester.target(), &cases())).transpose()?;

    let (name, compiled) = (format!("{part:?}").to_lowercase(), reporter.counts.compiled as f64);
    let (batched, most, cores) = (compiled / seconds, compiled / alone, rayon::current_num_threads());
    // (b) is timed later, when a shared machine may run at another speed. This share does not depend on that.
    let available = seconds * cores as f64;
    let share_of_cores = batches / available;
    if args.hunt.common.json {
        let spent = [("cufold", own), ("tools", batches + triage), ("batches", batches), ("available", available)];
        say(json!({ "bench": {
            "part": name,
            "cores": cores,
            "cases": reporter.counts.compiled,
            "seconds": seconds,
            "unbatched_per_second": single,
            "ceiling_per_second": most,
            "batched_per_second": batched,
            "ratio": single.map(|single| batched / single),
            "share_of_ceiling": batched / most,
            "drift": drift,
            "share_of_cores": share_of_cores,
            "thread_seconds": serde_json::Map::from_iter(phases.map(|(name, seconds)| (name.into(), seconds.into()))),
            "processor_seconds": serde_json::Map::from_iter(spent.map(|(name, seconds)| (name.into(), seconds.round().into()))),
            "peak_memory": memory,
        } }));
    } else {
        let ratio = single.map(|single| format!(", {:.0} times (a)", batched / single)).unwrap_or_default();
        say(format_args!("\n{name}: {} cases on {cores} cores", HumanCount(reporter.counts.compiled)));
        let single = single.map_or("needs a GPU".into(), |it| format!("{it:.2} cases/s"));
        say(format_args!("  (a) one program a case  {single}"));
        say(format_args!("  (b) nvcc alone          {most:.0} cases/s, in {alone:.1} s"));
        say(format_args!(
            "  (c) cufold              {batched:.0} cases/s, in {seconds:.1} s: {:.0}% of (b){ratio}",
            100.0 * batched / most
        ));
        say(format_args!(
            "  in (b) the machine had about {:.0}% of its speed in (c); at equal speed, (c) would be about {:.0}% of (b)",
            100.0 * drift,
            100.0 * drift * batched / most
        ));
        let phases = phases.map(|(name, seconds)| format!("{name} {seconds}"));
        say(format_args!("  seconds, over all threads: {}", phases.join(", ")));
        say(format_args!(
            "  processor seconds, of {available:.0}: the toolkit on batches {batches:.0} ({:.0}%), on triage {triage:.0}; cufold {own:.0}",
            100.0 * share_of_cores
        ));
        memory.iter().for_each(|bytes| say(format_args!("  peak memory: {} MiB\n", bytes >> 20)));
    }
    reporter.has_anything_new()
}

/// Each route gets half of the time.
fn programs(args: &SpeedArgs, tester: &dyn Runner, ops: &[&'static Op]) -> Result<()> {
    let measure = |is_ptx| routes::measure(tester, ops, args.seed, is_ptx, args.time / 2);
    let (ptx, nvcc, cores) = (measure(true)?, measure(false)?, rayon::current_num_threads());
    let (ratio, were_run) = (ptx.per_second / nvcc.per_second, tester.runs_code());
    if args.hunt.common.json {
        let row = json!({ "part": "programs", "cores": cores, "were_run": were_run, "ptx": ptx, "nvcc": nvcc, "ratio": ratio });
        say(json!({ "bench": row }));
        return Ok(());
    }
    let on_literals = if were_run { "" } else { ", on literals, since there is no GPU" };
    say(format_args!("\nprograms: on {cores} cores{on_literals}"));
    for (name, speed) in [("straight to ptxas", ptx), ("both nvcc builds", nvcc)] {
        let routes::Speed { programs, seconds, per_second, share_of_cores, peak_memory } = speed;
        let memory = peak_memory.map(|bytes| format!("; peak memory {} MiB", bytes >> 20)).unwrap_or_default();
        say(format_args!(
            "  {name:18} {per_second:.0} programs/s, {} in {seconds:.1} s; the toolkit had {:.0}% of the cores{memory}",
            HumanCount(programs),
            100.0 * share_of_cores
        ));
    }
    say(format_args!("  the PTX route is {ratio:.1} times as fast\n"));
    Ok(())
}

fn scanning(tester: &dyn Runner, as_json: bool) -> Result<()> {
    let speed = tester.gpu().map(|gpu| scan::measure(gpu, tester.target())).transpose()?;
    match speed {
        _ if as_json => say(json!({ "bench": joined(json!({ "part": "scan" }), json!(speed)) })),
        None => say("scan: skipped, since it needs a GPU"),
        Some(scan::Speed { cases, inputs, seconds, compile_seconds, inputs_per_second }) => say(format_args!(
            "scan: {cases} cases on {} inputs in {seconds:.2} s, after {compile_seconds:.2} s of compiling: {inputs_per_second:.2e} inputs/s",
            HumanCount(inputs)
        )),
    }
    Ok(())
}

fn planted_faults(args: &FaultArgs) -> Result<()> {
    let planted: Vec<_> = faults::all().into_iter().filter(|fault| fault.name.contains(&args.only)).collect();
    if planted.is_empty() {
        return Err(Error::Input(format!(
            "no fault has `{}` in its name; leave --only out to see them all",
            args.only
        )));
    }
    let strategy = args.strategy.parse().unwrap_or_else(|_| {
        remark("warning: these faults are planted in expressions, so this strategy is taken as swarm");
        Strategy::Swarm
    });
    let testers = Setup::new(&args.common, &blind_engine())?.testers()?;
    let tester = &testers[0];
    let campaign = Campaign::new(&available(ops::select(&[])?, &testers)?, args.seed, strategy, tester.runs_code());
    let (mut caught, mut needing_gpu) = (0, 0);
    faults::measure(&planted, tester, &campaign, args.batches, &mut |fault, fate| {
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
            say(joined(json!({ "fault": fault.name }), json!(fate)));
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
