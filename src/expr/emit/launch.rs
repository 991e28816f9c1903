//! Lays out the inputs of kernels, plans their launches, and finds each trial's words in their outputs.

use super::source::{self, Input, SLOT_BYTES};
use super::{Kernel, stored};
use crate::code::store::Stores;
use crate::expr::lang::{Binding, Case, Trial};
use crate::ops::Op;
use crate::run::archive::StoredCase;
use crate::run::gpu::{Argument, Launch, Work};
use crate::run::{Unit, constants, kernel_name};
use crate::toolchain::Build;
use std::borrow::Cow;

/// A block of this size fits whatever number of registers a kernel takes.
pub const THREADS: usize = 256;
const KERNEL_COST: usize = 3;

fn row_count(kernel: Kernel) -> usize {
    kernel.iter().map(|trial| trial.rows.len()).max().unwrap_or(1)
}

fn plan(kernels: &[Kernel]) -> Work {
    let mut work = Work::default();
    work.input.reserve_exact(kernels.iter().map(|kernel| row_count(kernel) * source::loads(kernel).len()).sum());
    for (function, kernel) in kernels.iter().enumerate() {
        work.functions.push(kernel_name(function));
        let (rows, loads, parameters) = (row_count(kernel), source::loads(kernel), source::parameters(kernel));
        let width = source::outputs(kernel).len();
        let bits = |row| move |input: &Input| input.value(kernel, row).bits as u64;
        let at_once = if parameters.is_empty() && !loads.is_empty() { THREADS } else { 1 };
        for first in (0..rows).step_by(at_once) {
            let threads = at_once.min(rows - first);
            work.launches.push(Launch {
                function,
                grid: [1; 3],
                block: [threads as u32, 1, 1],
                dynamic_shared_bytes: 0,
                input_at: work.input.len(),
                output_at: work.output_words,
                arguments: Argument::after_arrays(parameters.iter().map(bits(first))),
            });
            work.input.extend((first..first + threads).flat_map(|row| loads.iter().map(bits(row))));
            work.output_words += threads * width;
        }
    }
    work
}

/// The kernels of one file.
pub struct KernelFile<'a>(Vec<Cow<'a, [Trial]>>);

impl<'a> KernelFile<'a> {
    pub fn of(kernels: &[Kernel<'a>]) -> KernelFile<'a> {
        KernelFile(kernels.iter().copied().map(Cow::Borrowed).collect())
    }

    pub fn owning(kernels: impl IntoIterator<Item = Vec<Trial>>) -> KernelFile<'a> {
        KernelFile(kernels.into_iter().map(Cow::Owned).collect())
    }

    /// What so many kernels with these cases take to compile, in units of one exact operation.
    pub fn cost<'c>(kernels: usize, cases: impl Iterator<Item = &'c Case>) -> usize {
        KERNEL_COST * kernels + cases.flat_map(|case| case.expr.ops()).map(Op::compile_cost).sum::<usize>()
    }

    fn kernels(&self) -> Vec<Kernel<'_>> {
        self.0.iter().map(Cow::as_ref).collect()
    }

    /// The kernels with only the trials that are marked. One is cut in two where a trial is left out.
    pub fn kept(&self, is_kept: &[bool]) -> Vec<Kernel<'_>> {
        let (mut kept, mut marks) = (Vec::new(), is_kept.iter());
        for kernel in &self.0 {
            kept.extend(kernel.split(|_| marks.next() != Some(&true)).filter(|part| !part.is_empty()));
        }
        kept
    }
}

impl Unit for KernelFile<'_> {
    fn count(&self) -> usize {
        self.0.iter().map(|kernel| kernel.len()).sum()
    }

    fn kernel_sizes(&self) -> Vec<usize> {
        self.0.iter().map(|kernel| kernel.len()).collect()
    }

    fn uses(&self, test: &dyn Fn(&'static Op) -> bool) -> Vec<bool> {
        self.0.iter().flat_map(|kernel| kernel.iter()).map(|trial| trial.case.expr.ops().any(test)).collect()
    }

    fn part(&self, is_kept: &[bool]) -> Box<dyn Unit + '_> {
        Box::new(KernelFile::of(&self.kept(is_kept)))
    }

    fn source(&self, build: Build) -> String {
        source::file(&self.kernels(), build)
    }

    fn work(&self) -> Work {
        plan(&self.kernels())
    }

    fn split(&self, mut slots: &[u64]) -> Vec<Vec<u64>> {
        let mut split = Vec::new();
        for kernel in &self.0 {
            let width = source::outputs(kernel).len();
            for (trial, slot) in source::with_slots(kernel) {
                let masks: Vec<u64> = trial.case.expr.ty().pieces().iter().map(|ty| ty.mask() as u64).collect();
                let of_row =
                    |row: usize| slots[row * width + slot..].iter().zip(&masks).map(|(word, mask)| word & mask);
                split.push((0..trial.rows.len()).flat_map(of_row).collect());
            }
            slots = &slots[width * row_count(kernel)..];
        }
        split
    }

    fn constants(&self, stores: &Stores) -> Vec<Option<Vec<u64>>> {
        let mut found = Vec::new();
        for (index, kernel) in self.0.iter().enumerate() {
            let outputs =
                source::outputs(kernel).into_iter().zip(0..).map(|(ty, slot)| (slot * SLOT_BYTES, ty.bytes()));
            let read = constants(stores, index, &outputs.collect::<Vec<_>>());
            found.extend(source::with_slots(kernel).map(|(trial, slot): (&Trial, usize)| {
                let words = read[slot..][..trial.case.expr.ty().pieces().len()]
                    .iter()
                    .copied()
                    .collect::<Option<Vec<u64>>>()?;
                // Whether a guarded store happens at all depends on a runtime value.
                (!trial.case.uses(Binding::Guarded)).then(|| words.repeat(trial.rows.len()))
            }));
        }
        found
    }

    fn stored(&self) -> Vec<Vec<StoredCase>> {
        self.0.iter().map(|kernel| kernel.iter().map(stored::store).collect()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::lang::{Row, Value, case_file::read_case};

    /// Row `n` gives leaf `i` the value `10 * n + i`.
    fn trial(line: &str, rows: usize) -> Trial {
        let case = read_case(line).unwrap();
        let row = |n: usize| -> Row {
            case.leaves.iter().zip(10 * n..).map(|(leaf, it)| Value::from_rank(leaf.ty, it as i128)).collect()
        };
        Trial { rows: (0..rows).map(row).collect(), case }
    }

    fn launches(work: &Work) -> Vec<(usize, u32, usize, usize, &[Argument])> {
        work.launches
            .iter()
            .map(|it| (it.function, it.block[0], it.input_at, it.output_at, &it.arguments[2..]))
            .collect()
    }

    #[test]
    fn loaded_rows_share_launches_and_a_shorter_trial_repeats_its_last() {
        let kernel = [trial("x + y; int x, y", THREADS + 1), trial("-x; int x", 2)];
        let work = plan(&[&kernel]);
        assert_eq!(launches(&work), [(0, 256, 0, 0, &[][..]), (0, 1, 3 * 256, 2 * 256, &[])]);
        assert_eq!(work.input[..9], [0, 1, 0, 10, 11, 10, 20, 21, 10]);
        assert_eq!((&work.input[3 * 256..], work.output_words), (&[2560, 2561, 10][..], 2 * 257));
    }

    #[test]
    fn each_row_with_a_parameter_has_a_launch_and_later_kernels_follow_in_the_arrays() {
        let (first, second) = ([trial("x + y; int x; parameter int y", 2)], [trial("x; double2 x", 1)]);
        let work = plan(&[&first, &second]);
        assert_eq!(
            launches(&work),
            [(0, 1, 0, 0, &[Argument::Word(1)][..]), (0, 1, 1, 1, &[Argument::Word(11)]), (1, 1, 2, 2, &[])]
        );
        assert_eq!(
            (work.functions, work.input, work.output_words),
            (vec!["kernel0".into(), "kernel1".into()], vec![0, 10, 0, 0], 4)
        );
    }
}
