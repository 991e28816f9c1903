//! Holds the interpreter, and the constants that are read from PTX, to what a GPU returned.

use super::caveats::Choice;
use super::interpreted_file::{InterpretedFile, SCATTERED_RUNS};
use super::{Interpreter, Obtained, Runner, Sample, Unit, Words};
use crate::code::machine::{Approximation, Choices, Trace};
use crate::error::{Error, Result};
use crate::toolchain::{Build, Compiled};
use std::cell::LazyCell;

/// How many more runs with scattered errors a word gets before it counts as a difference. Every other run takes the
/// ends of the errors, and a chain of four approximations may need one of their sixteen combinations.
const FURTHER_RUNS: u32 = 400;
/// For each form, so many kernels are kept as samples.
const SAMPLES_OF_FORM: u64 = 2;
const ROWS_OF_SAMPLE: usize = 48;

/// A word that the GPU returned and the interpreter did not.
struct Difference {
    case: usize,
    index: usize,
    returned: u64,
    /// What the interpreter gave in its first run.
    own: u64,
    /// What the interpreter gave with each error of `MUFU`.
    seen: Vec<u64>,
}

impl Difference {
    /// Whether, as floats of some width, each part lies between those that were seen.
    fn is_within_error(&self) -> bool {
        let is_between = |bits: u32, at: u32| {
            let rank = |word: u64| match (word >> at << (64 - bits)) as i64 {
                negative @ ..0 => !(negative & i64::MAX),
                positive => positive,
            };
            let (seen, own) = (self.seen.iter().map(|&it| rank(it)), rank(self.returned));
            seen.clone().any(|it| it <= own) && seen.clone().any(|it| it >= own)
        };
        [16, 32, 64].into_iter().any(|bits| (0..64).step_by(bits as usize).all(|at| is_between(bits, at)))
    }
}

/// Those that neither junk nor the order of lanes explains, and how many the others are.
fn differences(case: usize, ours: &Words, returned: &[u64]) -> (Vec<Difference>, u64) {
    let (mut found, mut left_open) = (Vec::new(), 0);
    for (index, (&own, &returned)) in ours.words.iter().zip(returned).enumerate().filter(|(_, it)| it.0 != it.1) {
        let under = |choice| ours.caveats.others.iter().filter(move |it| it.0 == choice).map(|it| it.1[index]);
        let unset = under(Choice::Junk).fold(0, |bits, other| bits | own ^ other);
        match (own ^ returned) & !unset == 0 || under(Choice::Order).any(|it| it == returned) {
            true => left_open += 1,
            false => found.push(Difference {
                case,
                index,
                returned,
                own,
                seen: under(Choice::Approximation).chain([own]).collect(),
            }),
        }
    }
    (found, left_open)
}

/// Keeps the differences that no error of `MUFU` explains.
fn keep_unexplained(file: &InterpretedFile, unit: &dyn Unit, open: &mut Vec<Difference>) {
    let mut trace = Trace::default();
    for seed in SCATTERED_RUNS..=SCATTERED_RUNS + FURTHER_RUNS {
        open.retain(|it| !it.is_within_error());
        let mut kernels = Vec::from_iter(
            open.iter().map(|it| file.kernel_of_case[it.case]).filter(|&it| file.kernels[it].approximates),
        );
        kernels.dedup();
        if kernels.is_empty() {
            return;
        }
        let choices = Choices { approximation: Approximation::Scattered(seed), ..Choices::default() };
        let replaced = kernels.into_iter().filter_map(|it| Some((it, file.run_with(it, choices, &mut trace).ok()?)));
        let cases = file.split_with(unit, &Vec::from_iter(replaced));
        open.iter_mut().for_each(|it| it.seen.push(cases[it.case][it.index]));
    }
}

impl Interpreter {
    /// Gives, for each kernel, the forms that it executed, or none unless it gave what the GPU did.
    pub fn compare(
        &self,
        compiled: &Compiled,
        unit: &dyn Unit,
        build: Build,
        returned: &[Obtained],
    ) -> Result<Vec<Vec<String>>> {
        let (read, interpreted) = (self.reader().read(compiled, unit, build)?, self.interpret(compiled, unit, build));
        let agreements = || self.agreements.lock().expect("no holder panics");
        for (case, pair) in read.iter().zip(returned).enumerate() {
            let (Ok(read), Ok(returned)) = pair else { continue };
            agreements().code_with_gpu.add(read.words == returned.words);
            if let Some((constant, result)) = read.words.iter().zip(&returned.words).find(|(a, b)| a != b) {
                agreements().note(unit, case, build, format!("{constant:#x} in the PTX, {result:#x} on the GPU"));
            }
        }
        // The driver makes its own machine code, which is nothing that the interpreter could be held to.
        agreements().interpreter_with_gpu.cases += if build == Build::JIT { 0 } else { unit.count() as u64 };
        match interpreted {
            Ok(Some(file)) => Ok(self.compare_file(&file, unit, build, returned)),
            Ok(None) => Ok(Vec::new()),
            Err(Error::Fault(_, what, _)) => {
                let mut agreements = agreements();
                agreements.interpreter_with_gpu.differing += 1;
                agreements.note(unit, 0, build, format!("the GPU ran this case's file, but {what}"));
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    fn compare_file(
        &self,
        file: &InterpretedFile,
        unit: &dyn Unit,
        build: Build,
        returned: &[Obtained],
    ) -> Vec<Vec<String>> {
        let (mut open, mut counts) = (Vec::new(), [0; 3]);
        let blank = LazyCell::new(|| file.blank(unit));
        for (case, pair) in file.obtained(unit).iter().zip(returned).enumerate() {
            let (Ok(ours), Ok(returned)) = pair else { continue };
            let is_written = |(own, blank): (&u64, &u64)| own != blank;
            let run = match ours.caveats.inputs_run {
                Some(_) => ours.words.iter().zip(&blank[case]).rposition(is_written).map_or(0, |last| last + 1),
                None => ours.words.len(),
            };
            let (found, left_open) = differences(case, ours, &returned.words[..run.min(returned.words.len())]);
            counts = [counts[0] + 1, counts[1] + run as u64, counts[2] + left_open];
            open.extend(found);
        }
        let inexact = open.len();
        keep_unexplained(file, unit, &mut open);

        let mut agreements = self.agreements.lock().expect("no holder panics");
        for it in open.chunk_by(|a, b| a.case == b.case).map(|it| &it[0]) {
            let Difference { case, index, returned, own, .. } = it;
            agreements.note(
                unit,
                *case,
                build,
                format!("word {index} is {own:#x} interpreted, {returned:#x} on the GPU"),
            );
        }
        let all = &mut agreements.interpreter_with_gpu;
        (all.cases_interpreted, all.words) = (all.cases_interpreted + counts[0], all.words + counts[1]);
        (all.left_open, all.differing) = (all.left_open + counts[2], all.differing + open.len() as u64);
        all.within_error += (inexact - open.len()) as u64;
        let (mut confirmed, mut sampled) = (Vec::new(), Vec::new());
        for (index, kernel) in file.kernels.iter().enumerate() {
            let differs = open.iter().any(|it| file.kernel_of_case[it.case] == index);
            let forms = if differs || kernel.obstacle.is_some() { &[][..] } else { &kernel.forms };
            all.doubtful_forms
                .extend(kernel.forms.iter().filter(|it| differs && !all.forms.contains_key(*it)).cloned());
            let mut is_sample = false;
            for form in forms {
                all.doubtful_forms.remove(form);
                let count = all.forms.entry(form.clone()).or_default();
                *count += 1;
                is_sample |= *count <= SAMPLES_OF_FORM;
            }
            sampled.extend(is_sample.then_some(index));
            confirmed.push(forms.to_vec());
        }
        if let Some(samples) = &mut agreements.samples {
            let stored = LazyCell::new(|| unit.stored());
            let cases = |kernel: usize| stored[kernel].iter().map(|it| it.thinned(ROWS_OF_SAMPLE)).collect();
            let sample = |kernel| Sample { target: self.target().clone(), build, cases: cases(kernel) };
            samples.extend(sampled.into_iter().map(sample));
        }
        confirmed
    }
}
