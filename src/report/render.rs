//! Writes a finding's reproducer and its report.

use super::words;
use crate::code::marks;
use crate::finding::words::{outcome, value_text, verb};
use crate::finding::{Breakdown, BuildResult, Finding, MatrixTable, Reproducer, Stage};
use crate::number::Value;
use crate::run::Source;
use crate::template;
use minijinja::context;
use serde_json::Value as Json;

/// Ends a reproducer whose kernel does not.
const TIME_LIMIT: &str = r#"#include <csignal>
#include <cstdio>
#include <unistd.h>
static const int timer = (signal(SIGALRM, [](int) { puts("the kernel does not end"), fflush(stdout), _exit(1); }), alarm(20));
"#;

/// The name and the text of each file.
pub fn reproducers(finding: &Finding) -> Vec<(&'static str, String)> {
    if finding.failure.is_to_compile() {
        let name = if finding.build.starts_from_ptx() { "repro.ptx" } else { "repro.cu" };
        return vec![(name, finding.uncompilable_source())];
    }
    let reproducer = finding.instance.reproducer(finding);
    [("repro.cu", framed(finding, &reproducer))].into_iter().chain(reproducer.ptx.map(|it| ("repro.ptx", it))).collect()
}

/// With the comments that say what it shows and how it is built.
fn framed(finding: &Finding, Reproducer { code, runs_ptx, build, .. }: &Reproducer) -> String {
    let Finding { instance, failure, target, .. } = finding;
    let what = if instance.long_text().is_some() {
        outcome(instance.output(failure.output()), failure)
    } else {
        instance.example(failure)
    };
    let command = finding.command(*build);
    let lines = [
        Some(format!("With nvcc {}, {}.", target.toolkit.version, what.replace('`', ""))),
        (!finding.was_run()).then(|| match finding.was_interpreted() {
            true => format!("Interpreted from the machine code for {}, and not run on a GPU.", target.arch),
            false => format!("Read from the code for {}, and not run.", target.arch),
        }),
        (*build != finding.build)
            .then(|| format!("It is wrong only when {} compiles the kernel.", finding.build.name())),
        Some(match failure.breakdown() {
            Some(how) => format!(
                "Exits with 1 if the kernel {} or its result is wrong, 0 if it is right, 2 if CUDA fails.",
                verb(how)
            ),
            None => "Exits with 1 if the result is wrong, 0 if it is right, 2 if CUDA fails.".into(),
        }),
        runs_ptx.then(|| format!("Assemble: {command} -cubin repro.ptx")),
        Some(format!("Build: {command} repro.cu -o repro")),
    ];
    let time_limit = if failure.breakdown() == Some(Breakdown::EndlessRun) { TIME_LIMIT } else { "" };
    lines.into_iter().flatten().map(|line| format!("// {line}\n")).collect::<String>() + time_limit + code
}

pub fn report(finding: &Finding, record: &Json) -> String {
    let common = context! {
        record,
        title => finding.title(),
        parts => finding.instance.report_parts(finding),
        command => finding.command(finding.build),
        matrix => MatrixTable::of(&finding.matrix, finding),
    };
    let (template, own) = match finding.failure.breakdown().filter(|how| how.is_of_compiler()) {
        Some(how) => {
            let working_commands = Vec::from_iter(finding.compiles_with.iter().map(|&it| finding.command(it)));
            (include_str!("crash.md.jinja"), context! { does => verb(how), working_commands })
        }
        None => (include_str!("report.md.jinja"), of_wrong_code(finding)),
    };
    template::render("report.md", &[include_str!("parts.md.jinja"), template].concat(), context! { ..own, ..common })
}

fn of_wrong_code(finding: &Finding) -> minijinja::Value {
    let Finding { instance, failure, evidence, .. } = finding;
    let (expected, reproducer) =
        (instance.output(failure.output()).and_then(|it| it.expected), instance.reproducer(finding));
    let result = |it: &BuildResult| {
        let (bits, value) = (it.value.map(Value::hex), it.value.map_or("none".into(), |it| value_text(it, None)));
        context! { build => it.build, bits, value, verdict => it.verdict, source => it.source.text() }
    };
    let has_digits = |it: &Value| it.ty.is_float() && it.is_finite() && !it.is_zero();
    let compared = expected.zip(failure.value()).map(<[Value; 2]>::from);
    context! {
        reproducer => framed(finding, &reproducer),
        ptx_file => reproducer.ptx.filter(|_| reproducer.runs_ptx),
        example => instance.example(failure),
        outcome => outcome(instance.output(failure.output()), failure),
        releases => finding.releases_text(),
        related => Vec::from_iter(finding.related.iter().map(|it| it.instance.example(&it.failure))),
        ptx => marks::applied(&evidence.ptx, &evidence.marks),
        machine_code => marks::applied(&evidence.machine_code, &evidence.marks),
        has_typed_pointers => evidence.has_plainer_source,
        hex_floats => compared.filter(|both| both.iter().all(has_digits)).map(|both| both.map(|it| it.hex_float())),
        distance => compared.and_then(|[right, wrong]| wrong.ulps_from(right)),
        wrong_builds => words::wrong_builds(finding),
        withdrawal => finding.withdrawal(),
        culprit => words::culprit(finding.stage),
        reasoning => words::reasoning(finding),
        results => Vec::from_iter(finding.results.iter().map(result)),
        ptx_title => match finding.stage {
            Stage::Ptxas => "The PTX, before ptxas",
            Stage::Library if finding.was_executed() => "The PTX under `-G`",
            _ => "The PTX",
        },
        workaround_source => finding.workaround.as_ref().map(|it| it.source.text()),
        has_neighbours => instance.place().1 > 1,
        was_run => finding.was_run(),
        was_interpreted => finding.was_interpreted(),
        was_executed => finding.was_executed(),
        interpretation => evidence.interpretation,
        was_alone => finding.failing_results().all(|it| it.source != Source::RecordedBatch),
        missing => if finding.was_run() { "not recorded" } else { "none used" },
    }
}
