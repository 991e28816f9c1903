//! `cufold calibrate`.

use super::args::CalibrateArgs;
use super::{Actionable, Common, joined, say};
use crate::code::machine::is_calibrated;
use crate::commands::calibrate;
use crate::error::{Error, Result};
use crate::kinds::blind_engine;
use crate::output::remark;
use crate::run::{Agreements, Calibration};
use crate::search::setup::{Setup, Toolkits};
use indicatif::HumanCount;
use serde_json::json;

/// How many of the things that stopped the interpreter a summary names.
const MOST_NAMED: usize = 8;

pub fn run(args: &CalibrateArgs) -> Result<Actionable> {
    let (given, seed) = (&args.common, args.seed.unwrap_or_else(|| fastrand::u32(..).into()));
    let is_live = given.recording.is_empty();
    let common =
        Common { calibrates: is_live, cross_check: is_live, record: None, recording: Vec::new(), ..given.clone() };
    let toolkits = if is_live { Toolkits::Default } else { Toolkits::DefaultIfAny };
    let setup = Setup::with(&common, &blind_engine(), toolkits)?;
    setup.agreements.lock().expect("no holder panics").samples = given.record.is_some().then(Vec::new);
    given.record.as_deref().map_or(Ok(()), crate::files::check_writable)?;
    if is_live {
        crate::interrupt::abandon_compiles_first();
        remark(format_args!("seed {seed}"));
        calibrate::run_cases(&setup, &args.selection.ops, args.shard, args.strategy.as_deref(), seed, args.time)?;
    }
    given.recording.iter().try_for_each(|path| calibrate::replay(&setup, path))?;

    let mut agreements = std::mem::take(&mut *setup.agreements.lock().expect("no holder panics"));
    let (samples, all) = (agreements.samples.take(), &agreements.interpreter_with_gpu);
    let new = Vec::from_iter(all.forms.keys().filter(|it| !is_calibrated(it)).map(String::as_str));
    if given.json {
        let more =
            json!({ "new_forms": new, "not_interpreted": agreements.not_interpreted, "examples": agreements.examples });
        say(json!({ "summary": joined(joined(json!(all), more), json!({ "seed": is_live.then_some(seed) })) }));
    } else {
        lines(&agreements).iter().for_each(say);
        say(format_args!("forms:    {} agreed, of which {} were not calibrated before", all.forms.len(), new.len()));
        new.chunks(6).for_each(|it| say(format_args!("          {}", it.join(" "))));
    }
    if let Some((path, samples)) = given.record.as_ref().zip(samples).filter(|_| !crate::interrupt::is_interrupted()) {
        calibrate::record(&setup, samples, path)?;
    }
    match all.cases_interpreted * 2 > all.cases {
        false if all.differing == 0 => Err(Error::Toolchain("less than half of the cases could be interpreted".into())),
        _ => Ok(all.differing > 0),
    }
}

/// What a summary says of the sources of its results.
pub fn lines(agreements: &Agreements) -> Vec<String> {
    let mut lines = Vec::new();
    let tallies = [(agreements.ptx_with_machine_code, "the machine code"), (agreements.code_with_gpu, "the GPU")];
    for (tally, with) in tallies.into_iter().filter(|it| it.0.compared > 0) {
        let (compared, differing) = (HumanCount(tally.compared), tally.differing);
        lines.push(format!("reader:   {compared} constants compared with {with}, {differing} differ"));
    }
    let Calibration { cases, cases_interpreted, words, within_error, left_open, differing, doubtful_forms, .. } =
        &agreements.interpreter_with_gpu;
    if *cases > 0 {
        let [cases, interpreted, words, within_error, left_open, differing] =
            [cases, cases_interpreted, words, within_error, left_open, differing].map(|it| HumanCount(*it));
        lines.push(format!("compared: {interpreted} of {cases} cases were interpreted and held against the GPU"));
        lines.push(format!(
            "words:    of {words}, {differing} differ; {within_error} more lie within MUFU's error, and {left_open} are \
             left open by the code"
        ));
    }
    lines.extend(agreements.examples.iter().map(|it| format!("          {it}")));
    lines.extend(doubtful_forms.iter().map(|it| format!("doubtful: {it} was only in kernels that differ")));
    let mut unknown = Vec::from_iter(&agreements.not_interpreted);
    unknown.sort_by_key(|it| std::cmp::Reverse(it.1));
    let named = unknown.iter().take(MOST_NAMED);
    lines.extend(named.map(|(name, cases)| format!("unknown:  the interpreter stopped {cases} cases at {name}")));
    lines
}
