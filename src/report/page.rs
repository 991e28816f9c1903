//! A folder's contents as one HTML page, and as JUnit XML.

use super::{ChangeRecord, Contents, RunRecord, render, words};
use crate::finding::matrix::Presence;
use crate::finding::words::value_text;
use crate::finding::{Baseline, Bug, Finding, MatrixTable, releases_of};
use crate::number::Value;
use crate::run::Source;
use crate::template;
use crate::toolchain::Arch;
use minijinja::context;

/// Near the top of both, so that cufold knows which files it may replace.
pub const MARK: &str = "Written by cufold report";

pub fn html(contents: &Contents, baseline: &Baseline, title: &str) -> String {
    template::render("page.html", include_str!("page.html.jinja"), values(contents, baseline, title))
}

pub fn junit(contents: &Contents, baseline: &Baseline, title: &str) -> String {
    let xml = template::render("junit.xml", include_str!("junit.xml.jinja"), values(contents, baseline, title));
    // XML cannot hold these, even escaped.
    xml.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

fn values(contents: &Contents, baseline: &Baseline, title: &str) -> minijinja::Value {
    let mut findings = contents.findings.clone();
    findings.sort_by_cached_key(Finding::rank);
    let changes = || contents.runs.iter().flat_map(|run| &run.changes);
    let is_broken = |id: &str| changes().any(|it| it.id == id && it.change.fails_the_upgrade());
    // A campaign has no end of its own, so a signal does not leave it incomplete.
    let run = |it: &RunRecord| {
        let is_incomplete = it.interrupted && !it.command.starts_with("fuzz");
        let shortfall = it.shortfall.as_deref().or((it.counts.judged == 0).then_some("no case was judged"));
        context! { record => it, undecided => it.counts.undecided.total(), is_incomplete, shortfall }
    };
    // What fails an upgrade is shown as its finding, unless that was joined with another or removed.
    let has_folder = |id: &str| findings.iter().any(|it| it.id() == id);
    let changes = changes().filter(|it| !(it.change.fails_the_upgrade() && has_folder(&it.id)));
    let change =
        |it: &ChangeRecord| context! { record => it, text => it.change.name(), fails => it.change.fails_the_upgrade() };
    let shown = |are_crashes| {
        let chosen = findings.iter().filter(|it| it.failure.is_to_compile() == are_crashes);
        chosen.map(|it| article(it, baseline, is_broken(&it.id()))).collect::<Vec<_>>()
    };
    context! {
        mark => MARK,
        title,
        version => env!("CARGO_PKG_VERSION"),
        count => Bug::count_text(&Bug::all(&findings)),
        findings => shown(false),
        crashes => shown(true),
        releases => releases_of(&findings).into_iter().rev().collect::<Vec<_>>(),
        arches => arches_of(&findings),
        runs => contents.runs.iter().map(run).collect::<Vec<_>>(),
        changes => changes.map(change).collect::<Vec<_>>(),
        plots => contents.plots,
    }
}

fn article(finding: &Finding, baseline: &Baseline, is_broken: bool) -> minijinja::Value {
    let rows = |expected: Option<Value>, observed: Value| {
        let row = |label, value: Value| {
            let fields = fields(value, expected.unwrap_or(value));
            context! { label, hex => value.hex(), value => value_text(value, None), fields }
        };
        expected.map(|it| row("Expected", it)).into_iter().chain([row("Actual", observed)]).collect::<Vec<_>>()
    };
    let Finding { instance, failure, .. } = finding;
    let (record, parts, is_crash) = (finding.record(), instance.report_parts(finding), failure.is_to_compile());
    let how_seen = match finding.results.iter().any(|it| it.source == Source::Interpreted) {
        _ if finding.was_run() => "run on a GPU",
        true => "interpreted, not run",
        false => "read from code, not run",
    };
    context! {
        name => finding.name(),
        title => finding.title(),
        case => finding.summary(),
        example => instance.example(failure),
        target => finding.target.to_string(),
        stage => if is_crash { "crash".into() } else { words::stage_word(finding.stage) },
        culprit => words::culprit(finding.stage),
        known_as => baseline.bug_of(finding).map(Finding::name),
        how_seen,
        given => failure.value().map_or("no result".into(), |it| it.to_string()),
        rows => failure.value().map(|it| rows(instance.output(failure.output()).and_then(|it| it.expected), it)),
        extent => parts.extent,
        kernel => parts.kernel.filter(|_| parts.is_ptx),
        report => render::report(finding, &record),
        present => places(finding, Presence::Present),
        absent => places(finding, Presence::Absent),
        fixed_in => finding.fixed_in(),
        matrix => MatrixTable::of(&finding.matrix, finding),
        is_broken,
        withdrawal => finding.withdrawal(),
        same_as => finding.curated.same_as,
        record,
    }
}

/// Every architecture that some finding was tried on.
fn arches_of(findings: &[Finding]) -> Vec<&str> {
    let names = findings.iter().flat_map(|it| &it.matrix).map(|cell| cell.arch.as_str());
    let mut arches = Vec::from_iter(std::collections::BTreeSet::from_iter(names));
    arches.sort_by_key(|name| Arch::parse(name).ok().map(|it| it.order()));
    arches
}

/// The cells with this status, for the filters: each architecture with its releases, as in `sm_80,13.0.88 sm_90,13.0.88`.
fn places(finding: &Finding, status: Presence) -> String {
    let cells = Vec::from_iter(finding.matrix.iter().filter(|cell| cell.status == status));
    let of_arch = cells.chunk_by(|a, b| a.arch == b.arch);
    let texts = of_arch.map(|cells| cells.iter().fold(cells[0].arch.clone(), |text, cell| text + "," + &cell.toolkit));
    Vec::from_iter(texts).join(" ")
}

/// The sign, exponent and fraction of a float, or the bytes of an integer: each bit, and whether it differs.
fn fields(value: Value, expected: Value) -> Vec<Vec<(u64, bool)>> {
    let ty = value.ty;
    let lane = value.lanes()[0].ty;
    let is_joined = |&high: &u32, _: &u32| match lane.is_float() {
        true => {
            ![0, lane.sign_bit().checked_ilog2().unwrap_or(0), lane.precision() - 1].contains(&(high % lane.width()))
        }
        false => !high.is_multiple_of(8),
    };
    let bit = |place: &u32| ((value.bits >> place & 1) as u64, (value.bits ^ expected.bits) >> place & 1 == 1);
    let places: Vec<u32> = (0..ty.width()).rev().collect();
    places.chunk_by(is_joined).map(|field| field.iter().map(bit).collect()).collect()
}
