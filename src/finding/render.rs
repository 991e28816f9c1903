//! Writes the reproducer and the report.

use super::{Finding, Record};
use crate::cuda::{Build, Target, source};
use crate::hunt::Specimen;
use crate::lang::Value;
use crate::oracle::{Subject, Verdict};
use minijinja::{Environment, context};

fn render(template: &str, values: minijinja::Value) -> String {
    let mut environment = Environment::new();
    environment.set_keep_trailing_newline(true);
    environment.set_trim_blocks(true);
    environment.render_str(template, values).expect("the templates are well formed")
}

/// A whole program that evaluates the specimen, and exits with 1 if the result is not allowed.
pub fn standalone_program(specimen: &Specimen, target: &Target, build: Build, remarks: &[String]) -> String {
    let (kernel, row) = (specimen.kernel(), specimen.case.row());
    let subject = Subject::new(&specimen.case, &row, target.oracle_flags());
    let values =
        |inputs: Vec<source::Input>| inputs.into_iter().map(|input| input.value(&kernel, 0)).collect::<Vec<_>>();
    let (ty, allowed) = (specimen.case.expr.ty(), subject.widest());
    let hex = |bits| Value::from_bits(ty, bits).hex();
    let test = |(low, high): (u64, u64)| match (low, high) {
        _ if low == high => format!("actual == {}", hex(low)),
        (0, _) => format!("actual <= {}", hex(high)),
        _ => format!("(actual >= {} && actual <= {})", hex(low), hex(high)),
    };
    let (loads, parameters) = (values(source::loads(&kernel)), values(source::parameters(&kernel)));
    let values = context! {
        remarks,
        command => target.command_text(build),
        device_code => source::device_code(&[&kernel]),
        kernel => source::kernel_name(0),
        inputs => loads.iter().map(|value| context! { bits => value.hex(), value => value.to_string() }).collect::<Vec<_>>(),
        parameters => parameters.iter().copied().map(host_value).collect::<Vec<_>>(),
        needs_bits => parameters.iter().any(|value| value.is_nan()),
        slots => loads.len() + kernel.len(),
        result => loads.len() + specimen.before.len(),
        unwritten => format!("{:#x}", source::UNWRITTEN as u8),
        mask => (ty.bytes() < 8).then(|| hex(u64::MAX)),
        digits => 2 * ty.bytes(),
        allowed => allowed.as_ref().map_or("anything".into(), |set| set.to_string()),
        tests => allowed.map_or(vec!["true".into()], |set| set.bit_ranges().into_iter().map(test).collect()),
    };
    render(include_str!("repro.cu.jinja"), values)
}

/// The bit casts that spell a NaN in device code do not exist on the host.
fn host_value(value: Value) -> String {
    if value.is_nan() { format!("from_bits<{}>({})", value.ty, value.hex()) } else { value.literal() }
}

fn wrong_build(finding: &Finding) -> Build {
    let wrong = finding.results.iter().find(|(_, value, _)| finding.verdict_of(*value) == Verdict::Violation);
    wrong.map_or(Build::Optimised, |(build, ..)| *build)
}

pub fn reproducer(finding: &Finding) -> String {
    let rule = Subject::new(finding.case(), &finding.case().row(), finding.target.oracle_flags()).rule();
    let remarks = [
        format!(
            "{} gives {} with nvcc {}.",
            finding.case().expression(),
            finding.observed.described(),
            finding.target.toolkit.version
        ),
        format!("Rule: {}.", rule.text),
    ];
    standalone_program(&finding.specimen, &finding.target, wrong_build(finding), &remarks)
}

pub fn report(finding: &Finding, record: &Record) -> String {
    let (case, row) = (finding.case(), finding.case().row());
    let nominal = Subject::new(case, &row, finding.target.oracle_flags()).nominal();
    let values = context! {
        record,
        program => reproducer(finding),
        command => finding.target.command_text(wrong_build(finding)),
        observed => finding.observed.described(),
        nominal => nominal.filter(|right| !right.is_nan()).map(Value::described),
        distance => nominal.and_then(|right| finding.observed.ulps_from(right)),
        sources => finding.results.iter().map(|(_, _, source)| source.text()).collect::<Vec<_>>(),
        evidence => finding.stage.evidence(finding.was_run()),
        was_run => finding.was_run(),
    };
    render(include_str!("report.md.jinja"), values)
}
