//! `cufold compare`.

use super::args::CompareArgs;
use super::gate::{self, Tally};
use super::page::check_replaceable;
use super::{Actionable, Common, joined, say};
use crate::commands::inputs::{built_in, load_findings};
use crate::error::{Error, Result};
use crate::expr::generate::sweep::Variants;
use crate::expr::hunt::sweep::Sweep;
use crate::expr::oracle::UndecidedReason;
use crate::files::Damaged;
use crate::finding::{Baseline, Change};
use crate::interrupt;
use crate::kinds::KINDS;
use crate::ops;
use crate::report::{self, ChangeRecord, Contents, RunRecord, page};
use crate::search::Engine;
use crate::search::compare::{self, Comparison};
use crate::search::hunt::Hunt;
use crate::search::setup::{Setup, available};
use serde_json::json;

pub fn run(args: &CompareArgs) -> Result<Actionable> {
    let (names, toolkits): (Vec<_>, Vec<_>) = args.toolkits.iter().cloned().partition(|it| built_in(it).is_some());
    let known_only = args.known_only || !names.is_empty();
    let common = Common { nvcc: [&toolkits[..], &args.hunt.common.nvcc].concat(), ..args.hunt.common.clone() };
    if common.nvcc.len() != 2 {
        return Err(Error::Input("name the old toolkit and the new one, as in `cufold compare 13.0 13.5`".into()));
    }
    let (selected, damaged) = (ops::select(&args.hunt.selection.ops)?, &mut Damaged::default());
    let engine = Engine::new(KINDS, Baseline::open(KINDS, args.hunt.baseline.as_deref(), damaged)?);
    args.junit.as_deref().map_or(Ok(()), check_replaceable)?;
    let setup = Setup::new(&common, &engine)?;
    let testers = setup.testers()?;
    let mut hunt = Hunt::new(&testers, &[]);
    interrupt::abandon_compiles_first();
    if !known_only {
        let sweep = Sweep::new(&available(ops::select_for_sweep(&args.hunt.selection.ops)?, &testers)?, Variants::All);
        match hunt.sweep(&sweep, sweep.len(), args.hunt.shard) {
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
    }

    let known = if names.is_empty() { engine.baseline.findings.clone() } else { load_findings(&names, damaged)? };
    let rows = compare::compare(&setup, &known, &hunt, &selected)?;
    super::matrix::remark_on_stored(rows.iter().flat_map(|row| &row.cells).filter(|cell| cell.is_stored).count());
    rows.iter().for_each(|row| print(row, common.json));
    print_totals(&rows, &setup, (!known_only).then_some(&hunt));

    let command = if known_only { "compare --known-only" } else { "compare" };
    let mut run = RunRecord::of(&hunt, command, &args.hunt.selection.ops, args.hunt.shard, &[]);
    let mut tally = Tally { decided: hunt.counts.judged, undecided: hunt.counts.undecided.clone() };
    rows.iter().for_each(|row| tally.add(&row.cells));
    let shortfall = tally.shortfall(&common);
    run.shortfall = shortfall.clone();
    let contents = contents(&rows, run);
    let junit = page::junit(&contents, &engine.baseline, "compare");
    if let Some(out) = &common.out {
        contents.copy_runs_and_plots(out)?;
        contents.findings.iter().try_for_each(|it| report::save(KINDS, it, out).map(drop))?;
    }
    args.junit.iter().try_for_each(|path| crate::files::write_whole(path, &junit))?;
    damaged.check()?;
    let lacks_gpu = hunt.counts.needed_gpu > 0 || rows.iter().any(|row| row.cells.iter().any(|it| it.needed_gpu));
    match rows.iter().any(|row| row.change.fails_the_upgrade()) || (common.strict && lacks_gpu) {
        false if hunt.counts.undecided.0.contains_key(UndecidedReason::GpuFailed.reason()) => {
            Err(Error::Toolchain("the GPU failed on some cases, which the warnings above name".into()))
        }
        actionable => gate::outcome(actionable, shortfall),
    }
}

/// What fails the upgrade, with `run` as the record of the whole comparison.
fn contents(rows: &[Comparison], mut run: RunRecord) -> Contents {
    let mut findings = Vec::new();
    for Comparison { change, finding, cells } in rows {
        cells.iter().for_each(|cell| run.counts.merge(&cell.counts()));
        run.changes.push(ChangeRecord {
            name: finding.name(),
            id: finding.id(),
            arch: cells[0].arch.clone(),
            change: *change,
        });
        if change.fails_the_upgrade() {
            let mut finding = finding.clone();
            finding.add_cells(cells);
            findings.push(finding);
        }
    }
    Contents { findings, runs: vec![run], plots: Vec::new() }
}

fn print_totals(rows: &[Comparison], setup: &Setup, sweep: Option<&Hunt>) {
    let totals = Change::NAMED.map(|(change, name)| (name, rows.iter().filter(|row| row.change == change).count()));
    let (old, new, interrupted) = (&setup.toolkits[0].version, &setup.toolkits[1].version, interrupt::is_interrupted());
    let counts = sweep.map(|hunt| &hunt.counts);
    if setup.common.json {
        let totals = serde_json::Map::from_iter(totals.map(|(name, count)| (name.replace(' ', "_"), count.into())));
        let about = json!({ "old": old, "new": new, "sweep": counts, "interrupted": interrupted });
        return say(json!({ "summary": joined(totals.into(), about) }));
    }
    let (totals, so_far) = (totals.map(|(name, count)| format!("{count} {name}")), ", until it was interrupted");
    say(format_args!("from {old} to {new}{}: {}", if interrupted { so_far } else { "" }, totals.join(", ")));
    if let Some(counts) = counts {
        say(format_args!("swept: {} cases judged, {} undecided", counts.judged, counts.undecided.total()));
    }
}

fn print(Comparison { change, finding, cells }: &Comparison, as_json: bool) {
    if as_json {
        let more = json!({ "arch": cells[0].arch, "old": cells[0], "new": cells[1] });
        return say(joined(joined(json!({ "change": change }), finding.identity()), more));
    }
    say(format_args!("{}: {} on {}: {}", change.name(), finding.name(), cells[0].arch, finding.summary()));
    for cell in cells.iter().filter(|_| *change != Change::StillThere && *change != Change::InNeither) {
        say(format_args!("  {:9} {} {}", cell.toolkit, cell.text(finding), cell.bits.as_deref().unwrap_or_default()));
    }
}
