//! `cufold matrix`.

use super::args::MatrixArgs;
use super::gate::{self, Tally};
use super::{Actionable, joined, say};
use crate::commands::inputs::{LoadedInputs, built_in, load_findings};
use crate::commands::known;
use crate::error::{Error, Result};
use crate::files::Damaged;
use crate::finding::matrix::{self, Cell, Presence};
use crate::finding::{Finding, MatrixTable, releases_in};
use crate::interrupt;
use crate::kinds::{KINDS, blind_engine};
use crate::output::remark;
use crate::report;
use crate::search::Tester;
use crate::search::given_cases::{Passed, first_findings};
use crate::search::setup::{Setup, Toolkits};
use serde_json::json;
use std::path::Path;

pub fn run(args: &MatrixArgs) -> Result<Actionable> {
    let (common, damaged) = (&args.common, &mut Damaged::default());
    let (kernels, paths): (Vec<_>, Vec<_>) = args.paths.iter().cloned().partition(|it| is_source_file(it));
    let mut findings = if args.paths.is_empty() { known::findings().to_vec() } else { load_findings(&paths, damaged)? };
    if let Some(file) = kernels.first().filter(|_| args.update) {
        return Err(Error::file("update", file, "it is a kernel, and no finding yet; use --out"));
    }
    if !common.flags.is_empty() && (args.update || common.out.is_some()) {
        return Err(Error::Input("a finding's matrix is for its own flags; leave out --flags to save one".into()));
    }
    if let Some(name) = args.paths.iter().find(|it| args.update && built_in(it).is_some()) {
        return Err(Error::file("update", name, "it is built in; give the path of a folder, or use --out"));
    }
    // Paths may overlap, as a folder does with one inside it.
    let mut seen = std::collections::BTreeSet::new();
    let place = |it: &Finding| it.folder.canonicalize().ok().filter(|_| !it.is_built_in).unwrap_or(it.folder.clone());
    findings.retain(|it| seen.insert((place(it), it.record_file())));
    let setup = Setup::with(common, &blind_engine(), Toolkits::All)?;
    interrupt::abandon_compiles_first();
    let (testers, mut shortfall) = (if kernels.is_empty() { Vec::new() } else { setup.testers()? }, None);
    for file in &kernels {
        let tally = &mut Tally::default();
        let own = findings_in(&testers, file, common.json, tally)?;
        shortfall = shortfall.or(tally.shortfall(common).filter(|_| own.is_empty()));
        findings.extend(own);
    }
    let rows = setup.survey_all(&findings)?;
    for (finding, cells) in findings.iter_mut().zip(&rows) {
        print(finding, cells, common.json);
        finding.add_cells(cells);
        if args.update {
            report::write_folder(finding, &finding.folder)?;
        }
        common.out.iter().try_for_each(|out| report::save(KINDS, finding, out).map(drop))?;
    }
    let count = |test: &dyn Fn(&Cell) -> bool| rows.iter().flatten().filter(|cell| test(cell)).count();
    let [present, absent, untestable] =
        [Presence::Present, Presence::Absent, Presence::NotTestable].map(|status| count(&|cell| cell.status == status));
    let recorded = count(&|cell| cell.is_stored);
    match common.json {
        true => say(
            json!({ "summary": { "present": present, "absent": absent, "not_testable": untestable, "recorded": recorded } }),
        ),
        false => {
            let tried = releases_in(rows.iter().flatten()).join(", ");
            say(format_args!("{present} present, {absent} absent, {untestable} not testable here, with nvcc {tried}"))
        }
    }
    remark_on_stored(recorded);
    let lacks_gpu = count(&|it| it.needed_gpu && (it.status == Presence::NotTestable || it.wrong.is_none())) > 0;
    let mut tally = Tally::default();
    rows.iter().flat_map(|cells| cells.chunks(1)).for_each(|cell| tally.add(cell));
    damaged.check()?;
    gate::outcome(
        present > 0 || (common.strict && lacks_gpu),
        shortfall.or(tally.shortfall(common).filter(|_| common.strict)),
    )
}

fn is_source_file(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|it| it == "cu" || it == "ptx")
}

/// What a kernel is wrong in. If it is not, a line for each target says whether it was judged.
fn findings_in(testers: &[Tester], file: &Path, as_json: bool, tally: &mut Tally) -> Result<Vec<Finding>> {
    let mut loaded = LoadedInputs::default();
    loaded.read(file, "try", &mut Damaged::default())?;
    let (findings, passed) = first_findings(testers, &loaded.cases)?;
    for Passed { target, is_right, undecided } in passed.iter().filter(|_| findings.is_empty()) {
        tally.decided += u64::from(*is_right);
        tally.undecided.merge(undecided);
        let (status, word) =
            if *is_right { (Presence::Absent, "right") } else { (Presence::NotTestable, "not judged") };
        match as_json {
            true => say(json!({ "path": file.to_string_lossy(), "target": target.to_string(), "status": status })),
            false => say(format_args!("{}: {word} with {target}", file.display())),
        }
    }
    Ok(findings)
}

pub fn remark_on_stored(cells: usize) {
    if cells > 0 {
        remark(format_args!("note: {cells} of these results need a GPU, so they are those recorded in cufold"));
    }
}

fn print(finding: &Finding, cells: &[Cell], as_json: bool) {
    let (identity, histories) = (finding.identity(), matrix::histories(cells));
    if as_json {
        return say(joined(identity, json!({ "matrix": cells, "versions": histories })));
    }
    let stage = identity["stage"].as_str().filter(|&stage| stage != "none").map(|stage| format!(" ({stage})"));
    say(format_args!("{}: {}{}", finding.name(), finding.summary(), stage.unwrap_or_default()));
    let rows = MatrixTable::of(cells, finding).rows;
    rows.iter().for_each(|row| say(format_args!("  {}  {}: {}", row.arches, row.result, row.releases)));
    histories.iter().for_each(|history| say(format_args!("  {history}")));
    say("");
}
