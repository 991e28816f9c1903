//! One compiled file in the interpreter: each kernel is run under several of the choices that a GPU has.

use super::caveats::{Caveats, Choice};
use super::gpu::Work;
use super::{Obtained, Source, UNWRITTEN, Unit, Words};
use crate::code::machine::{self, Approximation, Array, Choices, Junk, Module, Stop, Trace, array_address};
use crate::error::{Error, Result, RunFailure};
use crate::toolchain::Build;
use crate::verdict::UndecidedReason;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A kernel that executes fewer instructions, as one with a single input does, is run with zeros and ones for junk and with
/// scattered errors too. Errors that all lean one way can cancel.
const FEW_STEPS: u64 = 50_000;
/// A kernel starts no further threads after so many instructions, which take about as long as compiling it under `-G`.
/// Optimised code is what matters most, and gets ten times as many.
const MOST_STEPS_UNOPTIMISED: u64 = 20_000_000;
const THREADS_AT_ONCE: usize = 1024;
pub const SCATTERED_RUNS: u32 = 24;
/// So many of a kernel's first threads are run again with other junk and in another order.
const THREADS_RUN_AGAIN: usize = 256;

/// What one kernel gave.
pub struct KernelRun {
    /// Its part of the output.
    words: Range<usize>,
    launches: Vec<machine::Launch>,
    /// Why it has no result, with the name of what is unknown.
    pub obstacle: Option<(UndecidedReason, Option<String>)>,
    pub forms: Vec<String>,
    pub approximates: bool,
    lanes_differed: bool,
    /// How many threads ran, if that was not all.
    threads_run: Option<usize>,
}

/// The index of a kernel, and its words.
type KernelWords = (usize, Vec<u64>);

pub struct InterpretedFile {
    module: Module,
    work: Work,
    pub kernels: Vec<KernelRun>,
    /// The index of each case's kernel.
    pub kernel_of_case: Vec<usize>,
    /// Under the first choices.
    output: Vec<u64>,
    /// For each further run, the kernels that then gave other words.
    others: Vec<(Choice, Vec<KernelWords>)>,
}

/// Each kernel has an array of its own for its output, so a store into another's is out of bounds.
fn kernels_of(work: &Work) -> Vec<KernelRun> {
    let by_kernel = Vec::from_iter(work.launches.chunk_by(|a, b| a.function == b.function));
    let ends = by_kernel.iter().skip(1).map(|it| it[0].output_at).chain([work.output_words]);
    let kernel = |(launches, end): (&&[super::gpu::Launch], usize)| {
        let start = launches[0].output_at;
        let launch = |it: &super::gpu::Launch| {
            let arrays =
                [(0, it.input_at), (1, it.output_at - start)].map(|(of, at)| array_address(of) + 8 * at as u64);
            let mut arguments = Vec::new();
            it.arguments.iter().for_each(|it| it.append_to(&mut arguments, arrays));
            machine::Launch {
                grid: it.grid,
                block: it.block,
                arguments,
                dynamic_shared_bytes: it.dynamic_shared_bytes as usize,
            }
        };
        let launches = launches.iter().map(launch).collect();
        KernelRun {
            words: start..end,
            launches,
            obstacle: None,
            forms: Vec::new(),
            approximates: false,
            lanes_differed: false,
            threads_run: None,
        }
    };
    by_kernel.iter().zip(ends).map(kernel).collect()
}

impl InterpretedFile {
    /// A kernel that faults or does not end fails the whole file, as it does on a GPU.
    pub fn run(module: Module, unit: &dyn Unit, build: Build, work: Work) -> Result<InterpretedFile> {
        let sizes = unit.kernel_sizes().into_iter().enumerate();
        let kernel_of_case = sizes.flat_map(|(kernel, cases)| vec![kernel; cases]).collect();
        let (kernels, output) = (kernels_of(&work), work.output_at_start(0..work.output_words, UNWRITTEN));
        let mut file = InterpretedFile { module, work, kernels, kernel_of_case, output, others: Vec::new() };
        let (mut trace, most_steps) =
            (Trace::default(), MOST_STEPS_UNOPTIMISED * if build == Build::DEBUG { 1 } else { 10 });
        for kernel in 0..file.kernels.len() {
            if file.work.is_abandoned.load(Relaxed) {
                return Err(Error::Interrupted);
            }
            trace.clear();
            let failure = |how, what: &str| Err(Error::Fault(how, format!("in the interpreter, {what}"), Some(kernel)));
            file.kernels[kernel].obstacle = match file.run_kernel(kernel, most_steps, &mut trace) {
                Ok(()) => None,
                Err((_, Stop::Unknown(name))) => Some((UndecidedReason::NeedsGpu, Some(name))),
                Err((Choice::Order, _)) => Some((UndecidedReason::OrderOfLanes, None)),
                Err((Choice::Approximation, _)) => Some((UndecidedReason::ErrorOfChip, None)),
                Err((Choice::Junk, Stop::Fault(what))) => return failure(RunFailure::Fault, &what),
                Err((Choice::Junk, Stop::Endless)) => return failure(RunFailure::Endless, "the kernel does not end"),
            };
            let own = &mut file.kernels[kernel];
            own.forms = trace.forms(&file.module).into_iter().map(String::from).collect();
            (own.approximates, own.lanes_differed) = (trace.approximates(&file.module), trace.lanes_differed);
        }
        Ok(file)
    }

    /// The words of one kernel.
    pub fn run_with(&self, kernel: usize, choices: Choices, trace: &mut Trace) -> std::result::Result<Vec<u64>, Stop> {
        let (KernelRun { launches, .. }, mut output) = (&self.kernels[kernel], self.unwritten(kernel));
        self.run_launches(kernel, launches, &mut output, choices, trace).map(|()| output)
    }

    fn unwritten(&self, kernel: usize) -> Vec<u64> {
        self.work.output_at_start(self.kernels[kernel].words.clone(), UNWRITTEN)
    }

    fn run_launches(
        &self,
        kernel: usize,
        launches: &[machine::Launch],
        output: &mut [u64],
        choices: Choices,
        trace: &mut Trace,
    ) -> std::result::Result<(), Stop> {
        let input = Array::ReadOnly(bytemuck::cast_slice(&self.work.input));
        let mut arrays = [input, Array::Writable(bytemuck::cast_slice_mut(output))];
        self.module.run(&self.work.functions[kernel], launches, &mut arrays, choices, trace)
    }

    /// The first run of a kernel, which drops the launches that there is no time for.
    fn run_first(&mut self, kernel: usize, most_steps: u64, trace: &mut Trace) -> std::result::Result<Vec<u64>, Stop> {
        let (all, last_step) = (&self.kernels[kernel].launches, trace.steps + most_steps);
        let (threads, mut output, mut done) =
            (all[0].block.iter().product::<u32>() as usize, self.unwritten(kernel), 0);
        for launches in all.chunks(THREADS_AT_ONCE.div_ceil(threads)) {
            if trace.steps > last_step {
                self.kernels[kernel].threads_run = Some(done * threads);
                break;
            }
            self.run_launches(kernel, launches, &mut output, Choices::default(), trace)?;
            done += launches.len();
        }
        self.kernels[kernel].launches.truncate(done);
        Ok(output)
    }

    /// The error says under which choice it stopped. The first run counts as one with some junk.
    fn run_kernel(
        &mut self,
        kernel: usize,
        most_steps: u64,
        trace: &mut Trace,
    ) -> std::result::Result<(), (Choice, Stop)> {
        let (usual, before, planned) = (Choices::default(), trace.steps, self.kernels[kernel].launches.len());
        let first = self.run_first(kernel, most_steps, trace).map_err(|stop| (Choice::Junk, stop))?;
        let is_short = trace.steps - before < FEW_STEPS;
        let scattered = if is_short { SCATTERED_RUNS } else { 0 };
        let (junk, order) = (Choices { junk: Junk::Flipped, ..usual }, Choices { reverses_order: true, ..usual });
        // One run shows that neither matters, which is nearly always so. Each launch of the first run had junk already.
        let launches = &self.kernels[kernel].launches;
        let tried = THREADS_RUN_AGAIN.div_ceil(launches[0].block[0] as usize).min(launches.len());
        let (mut again, written) = (self.unwritten(kernel), first.len() / planned * tried);
        let ended =
            self.run_launches(kernel, &launches[..tried], &mut again, Choices { junk: Junk::Flipped, ..order }, trace);
        let matter = ended.is_err() || again[..written] != first[..written];
        let errors = [Approximation::Highest, Approximation::Lowest]
            .into_iter()
            .chain((0..scattered).map(Approximation::Scattered));
        let approximates = trace.approximates(&self.module);
        let [zeros, ones] =
            [Junk::Zeros, Junk::Ones].map(|junk| (Choice::Junk, Choices { junk, ..usual }, matter || is_short));
        let further = [(Choice::Junk, junk, matter), zeros, ones, (Choice::Order, order, matter)].into_iter().chain(
            errors.map(|approximation| (Choice::Approximation, Choices { approximation, ..usual }, approximates)),
        );
        for (index, (choice, choices, is_needed)) in further.enumerate() {
            if self.others.len() == index {
                self.others.push((choice, Vec::new()));
            }
            let words =
                is_needed.then(|| self.run_with(kernel, choices, trace)).transpose().map_err(|it| (choice, it))?;
            self.others[index].1.extend(words.filter(|it| *it != first).map(|it| (kernel, it)));
        }
        self.output[self.kernels[kernel].words.clone()].copy_from_slice(&first);
        Ok(())
    }

    /// Each case's words, with those of some kernels replaced.
    pub fn split_with(&self, unit: &dyn Unit, replaced: &[KernelWords]) -> Vec<Vec<u64>> {
        let mut output = self.output.clone();
        replaced.iter().for_each(|(kernel, words)| output[self.kernels[*kernel].words.clone()].copy_from_slice(words));
        unit.split(&output)
    }

    /// Each case's words where nothing has run.
    pub fn blank(&self, unit: &dyn Unit) -> Vec<Vec<u64>> {
        unit.split(&self.work.output_at_start(0..self.output.len(), UNWRITTEN))
    }

    pub fn obtained(&self, unit: &dyn Unit) -> Vec<Obtained> {
        let uncalibrated = |it: &KernelRun| it.forms.iter().filter(|it| !machine::is_calibrated(it)).cloned().collect();
        let uncalibrated: Vec<Arc<[String]>> = self.kernels.iter().map(uncalibrated).collect();
        let obtained = |(words, &kernel): (Vec<u64>, &usize)| match &self.kernels[kernel] {
            KernelRun { obstacle: Some((why, _)), .. } => Err(*why),
            &KernelRun { lanes_differed, threads_run: inputs_run, .. } => {
                let caveats = Caveats {
                    others: Vec::new(),
                    uncalibrated: uncalibrated[kernel].clone(),
                    lanes_differed,
                    inputs_run,
                };
                Ok(Words { words, source: Source::Interpreted, caveats })
            }
        };
        let mut all: Vec<Obtained> =
            unit.split(&self.output).into_iter().zip(&self.kernel_of_case).map(obtained).collect();
        for (choice, replaced) in self.others.iter().filter(|it| !it.1.is_empty()) {
            for (own, other) in all.iter_mut().zip(self.split_with(unit, replaced)) {
                let Ok(Words { words, caveats, .. }) = own else { continue };
                let other = (*choice, other);
                if other.1 != *words && !caveats.others.contains(&other) {
                    caveats.others.push(other);
                }
            }
        }
        all
    }
}
