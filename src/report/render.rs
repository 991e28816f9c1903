//! Writes the reproducer and the report.

use super::{Record, words};
use crate::cuda::{Build, Source, Target, prelude, source};
use crate::lang::{Ty, Value};
use crate::oracle::{Set, Subject};
use crate::reduce::Specimen;
use crate::template;
use crate::triage::{Finding, Sighting, Stage};
use minijinja::context;
use std::fmt::Display;

/// A whole program that evaluates the specimen, and exits with 1 if the result is not allowed.
pub fn standalone_program(specimen: &Specimen, target: &Target, build: Build, remarks: &[String]) -> String {
    let (kernels, row) = (specimen.kernels(), specimen.case.row());
    let kernel = &kernels[specimen.kernels_before.len()];
    let subject = Subject::new(&specimen.case, &row, target.oracle_flags());
    let values =
        |inputs: Vec<source::Input>| inputs.into_iter().map(|input| input.value(kernel, 0)).collect::<Vec<_>>();
    let (ty, allowed) = (specimen.case.expr.ty(), subject.widest());
    let (loads, parameters) = (values(source::loads(kernel)), values(source::parameters(kernel)));
    let (kernels, slot) = (
        kernels.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        source::outputs(&kernel[..specimen.before.len()]).len(),
    );
    let exprs: Vec<_> = kernels.iter().flat_map(|kernel| kernel.iter()).map(|trial| &trial.case.expr).collect();
    let lanes = lanes(ty, loads.len() + slot);
    let tests = allowed.as_ref().map_or("true".into(), |set| test(set, &lanes));
    let values = context! {
        remarks,
        command => target.command_text(build),
        device_code => source::device_code(&kernels, build),
        nvrtc => (build == Build::Nvrtc).then(|| context! {
            source => source::file(&kernels, build),
            options => target.nvrtc_options().iter().map(|it| format!("{it:?}")).collect::<Vec<_>>(),
        }),
        kernel => source::kernel_name(specimen.kernels_before.len()),
        inputs => loads.iter().map(|value| context! { bits => value.hex(), value => value.to_string() }).collect::<Vec<_>>(),
        parameters => parameters.iter().copied().map(host_value).collect::<Vec<_>>(),
        parameter_bits => parameters.iter().map(|it| it.hex()).collect::<Vec<_>>(),
        needs_bits => parameters.iter().any(|value| value.is_nan() || value.ty.is_pair()) && !prelude::spells_bits(&exprs),
        slots => loads.len() + source::outputs(kernel).len(),
        unwritten => format!("{:#x}", source::UNWRITTEN as u8),
        lanes,
        digits => 2 * ty.lane().unwrap_or(ty).bytes().min(8),
        allowed => allowed.as_ref().map_or("anything".into(), |set| set.to_string()),
        tests,
    };
    template::render("repro.cu", include_str!("repro.cu.jinja"), values)
}

/// The name under which the program holds each word of the result, and where it finds that.
fn lanes(ty: Ty, slot: usize) -> Vec<(&'static str, String)> {
    let masked = |word: String, ty: Ty| {
        if ty.bytes() < 8 { format!("{word} & {}", Value::from_bits(ty, u128::MAX).hex()) } else { word }
    };
    let word = |offset: usize| format!("host[{}].bits", slot + offset);
    match (ty.lane(), ty.pieces().len()) {
        (Some(lane), 1) => vec![("first", masked(word(0), lane)), ("second", masked(word(0) + " >> 16", lane))],
        (Some(lane), _) => vec![("first", masked(word(0), lane)), ("second", masked(word(1), lane))],
        (None, 1) => vec![("actual", masked(word(0), ty))],
        (None, _) => vec![("high", word(1)), ("low", word(0))],
    }
}

/// The condition under which the result is allowed.
fn test(allowed: &Set, lanes: &[(&str, String)]) -> String {
    let wide = |high: &dyn Display, low: &dyn Display| format!("((unsigned __int128){high} << 64 | {low})");
    let of_lane = |(set, (name, _)): (&Set, &(&str, String))| {
        let name = if set.ty == Ty::F128 { wide(&"high", &"low") } else { name.to_string() };
        let hex = |bits| match Value::from_bits(set.ty, bits).pieces().map(Value::hex).collect::<Vec<_>>()[..] {
            [ref low, ref high] => wide(high, low),
            ref whole => whole.concat(),
        };
        let within = |(low, high)| match (low, high) {
            _ if low == high => format!("{name} == {}", hex(low)),
            (0, _) => format!("{name} <= {}", hex(high)),
            _ => format!("({name} >= {} && {name} <= {})", hex(low), hex(high)),
        };
        set.bit_ranges().into_iter().map(within).collect::<Vec<_>>().join(" ||\n         ")
    };
    let is_infinite = |(set, (name, _)): (&Set, &(&str, String))| {
        format!("({name} & {:#x}) == {:#x}", set.ty.sign_bit() - 1, set.ty.ranks().1)
    };
    let lanes = allowed.lanes().iter().zip(lanes);
    match lanes.clone().map(of_lane).collect::<Vec<_>>()[..] {
        _ if allowed.needs_infinity() => lanes.map(is_infinite).collect::<Vec<_>>().join(" || "),
        [ref first, ref second] => format!("({first}) &&\n         ({second})"),
        ref only => only.concat(),
    }
}

/// The bit casts that spell a NaN in device code do not exist on the host.
fn host_value(value: Value) -> String {
    if value.is_nan() || value.ty.is_pair() {
        format!("from_bits<{}>({})", value.ty, value.hex())
    } else {
        value.literal()
    }
}

pub fn reproducer(finding: &Finding) -> String {
    let (expression, target) = (finding.case().expression(), &finding.target);
    let mut remarks = vec![
        format!("{expression} gives {} with nvcc {}.", finding.observed.described(), target.toolkit.version),
        format!("Rule: {}.", finding.with_subject(|subject| subject.rule().text)),
    ];
    remarks.extend((!finding.was_run()).then(|| format!("Read from the code for {}, and not run.", target.arch)));
    standalone_program(&finding.specimen, target, finding.wrong_build(), &remarks)
}

pub fn report(finding: &Finding, record: &Record) -> String {
    let (nominal, allowed) = finding.with_subject(|subject| (subject.nominal(), subject.widest()));
    let spelled = |it: Value| context! { hex_float => it.hex_float(), decimal => it.to_string(), bits => it.hex() };
    let result = |it: &Sighting| {
        let (bits, value, verdict) = (it.value.hex(), it.value.to_string(), finding.verdict_of(it.value));
        context! { build => it.build, bits, value, verdict, source => it.source.text() }
    };
    let is_only = allowed.is_ok_and(|set| set.count() == 1);
    let wrong_builds: Vec<String> = finding.wrong_results().map(|it| format!("`{}`", it.build.name())).collect();
    let values = context! {
        record,
        program => reproducer(finding),
        command => finding.target.command_text(finding.wrong_build()),
        is_float => !finding.observed.ty.is_integer(),
        actual => spelled(finding.observed),
        expected => nominal.map(spelled),
        should => nominal.map_or(record.allowed.clone(), |it| format!("{}{it}", if is_only { "" } else { "about " })),
        distance => nominal.and_then(|right| finding.observed.ulps_from(right)),
        wrong_builds => wrong_builds.join(" and "),
        culprit => words::culprit(finding.stage),
        reasoning => words::reasoning(finding),
        results => finding.results.iter().chain(&finding.evidence.results).map(result).collect::<Vec<_>>(),
        ptx_title => match finding.stage {
            Stage::Ptxas => "The PTX, before ptxas",
            Stage::Library if finding.was_run() => "The PTX under `-G`",
            _ => "The PTX",
        },
        extent => words::extent_lines(finding),
        matrix => words::matrix_rows(&finding.matrix),
        histories => record.versions.iter().map(ToString::to_string).collect::<Vec<_>>(),
        workaround_source => finding.workaround.as_ref().map(|it| it.source.text()),
        has_neighbours => finding.specimen.neighbours().next().is_some(),
        was_run => finding.was_run(),
        was_alone => finding.wrong_results().all(|it| it.source != Source::RecordedBatch),
        missing => if finding.was_run() { "not recorded" } else { "none used" },
    };
    template::render("report.md", include_str!("report.md.jinja"), values)
}
