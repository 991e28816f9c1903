//! One batch, from cases to counts, suspects and divergences.
//!
//! Compiling takes most of the time and needs no inputs, while the inputs take most of the memory. So they are made
//! only once the code is there, and only a few batches at a time may hold theirs.

use super::PackedCases;
use super::judge::{Judge, Seen};
use super::rewrites::CompiledCase;
use crate::code::dataflow;
use crate::error::Result;
use crate::expr::emit::{Kernel, KernelFile, outcomes, source};
use crate::expr::lang::{Binding, Case, Leaf, Row, Rows, Trial, Ty};
use crate::expr::oracle::{AllowedTransform, CaseAtInput, PackedSets};
use crate::finding::{Counts, Examined};
use crate::ops::Family;
use crate::run::{Runner, kernel_name};
use crate::search::memory::MemoryPermit;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Compiled};
use std::sync::Arc;

pub fn examine(runner: &dyn Runner, trials: &[Trial]) -> Result<Examined> {
    let cases = trials.iter().map(|trial| &trial.case).collect();
    Staged::new(runner, &cases, &|index, _| trials[index].rows.clone()).judge(&mut |_, _| {})
}

/// Gives the inputs of a case, which comes with its index in the batch. It is asked twice.
type Inputs<'a> = &'a dyn Fn(usize, &Case) -> Rows;

/// A batch that is compiled, and not yet run.
pub struct Staged<'a> {
    pub runner: &'a dyn Runner,
    builds: Vec<Build>,
    cases: &'a PackedCases,
    inputs: Inputs<'a>,
    /// Of the cases that are compiled, in the order of the kernels.
    indices: Vec<usize>,
    /// What their inputs and results will take.
    bytes: usize,
    /// The cases that have no input on which they can be judged.
    dropped: Counts,
    /// It stays in the cache while it is held here.
    compiled: Vec<Arc<Compiled>>,
}

/// How many such cases share a kernel, and whether it needs a launch for each row.
fn kernel_kind(case: &Case) -> (usize, bool) {
    let is_long = || case.expr.ops().any(|op| op.family.is_routine() || op.family == Family::Directed);
    let has = |test: fn(Ty) -> bool| case.expr.nodes().any(|node| test(node.ty()));
    // With classes, the time that `-G` takes grows faster than a kernel's length.
    let size = if has(Ty::is_packed) {
        8
    } else if case.is_constant(&case.expr) {
        if has(Ty::is_class) { 16 } else { 32 }
    } else if is_long() {
        8
    } else {
        16
    };
    (size, case.uses(Binding::Parameter))
}

fn kernels(trials: &[Trial]) -> Vec<Kernel<'_>> {
    let kinds = trials.chunk_by(|a, b| kernel_kind(&a.case) == kernel_kind(&b.case));
    kinds.flat_map(|kind| kind.chunks(kernel_kind(&kind[0].case).0)).collect()
}

/// Compiling needs no inputs.
fn without_rows(cases: &PackedCases, indices: &[usize]) -> Vec<Trial> {
    indices.iter().map(|&index| Trial { case: cases.at(index), rows: Rows::default() }).collect()
}

/// Gives `work` the kernels that the runner will compile for the trials, if there are any.
fn with_compilable<T>(
    runner: &dyn Runner,
    trials: &[Trial],
    build: Build,
    work: impl FnOnce(&[Kernel]) -> Option<T>,
) -> Option<T> {
    let file = KernelFile::of(&kernels(trials));
    let kept = file.kept(&Vec::from_iter(runner.left_out(&file, build).iter().map(Option::is_none)));
    if kept.is_empty() { None } else { work(&kept) }
}

/// About what an input takes: its values, their copy for the GPU, what is allowed for it, and what the builds gave.
fn row_bytes(case: &Case, builds: usize) -> usize {
    let copied = |leaf: &Leaf| if leaf.binding.is_loaded() { leaf.ty.bytes().max(size_of::<u64>()) } else { 0 };
    case.leaves.iter().map(|leaf| leaf.ty.bytes() + copied(leaf)).sum::<usize>() + (1 + builds) * case.expr.ty().bytes()
}

impl<'a> Staged<'a> {
    pub fn new(runner: &'a dyn Runner, cases: &'a PackedCases, inputs: Inputs<'a>) -> Staged<'a> {
        Staged::in_builds(runner, runner.target().builds().to_vec(), cases, inputs)
    }

    pub fn in_builds(
        runner: &'a dyn Runner,
        builds: Vec<Build>,
        cases: &'a PackedCases,
        inputs: Inputs<'a>,
    ) -> Staged<'a> {
        let (flags, mut dropped) = (runner.target().oracle_flags(), Counts::default());
        let stage = |(index, case): (usize, Case)| {
            let (rows, mut doubts) = (inputs(index, &case), Vec::new());
            let doubt = |row: &Row| CaseAtInput::new(&case, row, flags).allowed(AllowedTransform::AsWritten).err();
            if rows.iter().any(|row| doubt(&row).inspect(|&it| doubts.push(it)).is_none()) {
                return Some((
                    (kernel_kind(&case), rows.len() > 1000),
                    index,
                    rows.len() * row_bytes(&case, builds.len()),
                ));
            }
            doubts.iter().for_each(|&doubt| dropped.results_undecided.add(doubt, 1));
            dropped.undecided.add(*doubts.last()?, 1);
            dropped.generated += 1;
            None
        };
        let mut kept: Vec<_> = meter::time(Phase::Generating, || cases.iter().enumerate().filter_map(stage).collect());
        kept.sort_unstable();
        let bytes = kept.iter().map(|(.., bytes)| bytes).sum();
        let indices: Vec<usize> = kept.into_iter().map(|(_, index, _)| index).collect();
        let compile = |&build| {
            // The cases take much memory, and are not kept while nvcc runs. A failure is met again when the batch is judged.
            let source = with_compilable(runner, &without_rows(cases, &indices), build, |kernels| {
                Some(source::file(kernels, build))
            });
            runner.target().compile(&source?, build).ok().inspect(|it| runner.prepare(it))
        };
        let compiled = builds.iter().filter(|_| runner.compiles_as_given()).filter_map(compile).collect();
        Staged { runner, builds, cases, inputs, indices, bytes, dropped, compiled }
    }

    pub fn forget_dropped(&mut self) {
        self.dropped = Counts::default();
    }

    /// Its cases with what the optimised build made of each. Empty if that cannot be read.
    pub(super) fn machine_code(&self) -> Result<Vec<CompiledCase>> {
        let target = self.runner.target();
        let Some(nvdisasm) = target.toolkit.nvdisasm().filter(|_| !self.compiled.is_empty()) else {
            return Ok(Vec::new());
        };
        let read = |kernels: &[Kernel]| {
            // It comes from the cache.
            let listing = source::compile(target, kernels, Build::OPTIMISED).ok()?.machine_code(&nvdisasm);
            let places = kernels.iter().zip(0..).flat_map(|(kernel, number)| {
                source::with_slots(kernel)
                    .map(move |(trial, slot)| (trial, (kernel_name(number), slot * source::SLOT_BYTES)))
            });
            Some(listing.and_then(|it| dataflow::computations(&it)).map(|mut computations| {
                places.filter_map(|(trial, place)| Some((trial.case.clone(), computations.remove(&place)?))).collect()
            }))
        };
        with_compilable(self.runner, &without_rows(self.cases, &self.indices), Build::OPTIMISED, read)
            .unwrap_or(Ok(Vec::new()))
    }

    /// `watch` is shown every input with what the builds gave for it.
    pub fn judge(self, watch: &mut dyn FnMut(CaseAtInput, &[Seen])) -> Result<Examined> {
        let code = self.compiled.iter().map(|it| it.cubin_bytes()).max().unwrap_or(0);
        let _permit = MemoryPermit::for_bytes(self.bytes + code);
        let target = self.runner.target();
        let mut judge = Judge::new(target.oracle_flags(), self.dropped, watch);
        let fill = |&index: &usize| {
            let case = self.cases.at(index);
            let mut trial = Trial { rows: (self.inputs)(index, &case), case };
            (judge.keep_judgeable_rows(&mut trial), trial)
        };
        let (allowed, trials): (Vec<PackedSets>, Vec<Trial>) =
            meter::time(Phase::Judging, || self.indices.iter().map(fill).unzip());
        let kernels = kernels(&trials);
        let in_build = |&build| Ok((build, outcomes(self.runner, &kernels, build)?));
        let outcomes = self.builds.iter().map(in_build).collect::<Result<Vec<_>>>()?;
        Ok(meter::time(Phase::Judging, || judge.file(&kernels, &allowed, &outcomes)))
    }
}
