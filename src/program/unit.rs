//! Programs as a file with launches.

use super::launch::LaunchData;
use super::{Expected, ProgramCase, emit, ptx};
use crate::code::store::Stores;
use crate::ops::Op;
use crate::run::archive::StoredCase;
use crate::run::gpu::{Argument, Launch, Work};
use crate::run::{Unit, constants, kernel_name};
use crate::toolchain::Build;
use std::time::Duration;

/// The interpreter allows a million steps, and a GPU takes a small part of this for them.
const LAUNCH_LIMIT: Duration = Duration::from_millis(500);

/// Each program has a kernel to itself.
pub struct ProgramFile<'a>(pub Vec<&'a ProgramCase>);

impl Unit for ProgramFile<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn uses(&self, test: &dyn Fn(&'static Op) -> bool) -> Vec<bool> {
        self.0.iter().map(|case| case.program().ops().into_iter().any(test)).collect()
    }

    fn part(&self, is_kept: &[bool]) -> Box<dyn Unit + '_> {
        Box::new(ProgramFile(
            self.0.iter().zip(is_kept).filter(|(_, is_kept)| **is_kept).map(|(case, _)| *case).collect(),
        ))
    }

    fn source(&self, build: Build) -> String {
        let programs: Vec<_> = self.0.iter().map(|case| case.program()).collect();
        match build {
            _ if build.starts_from_ptx() => ptx::file(&programs),
            Build::INLINE_PTX => emit::file_of(&programs, ptx::inline_asm),
            Build::NVRTC => {
                emit::file(&programs).replacen("#include <climits>\n", crate::expr::emit::prelude::NVRTC_MACROS, 1)
            }
            _ => emit::file(&programs),
        }
    }

    fn work(&self) -> Work {
        let mut work = Work { launch_limit: Some(LAUNCH_LIMIT), ..Work::default() };
        for (function, launch) in self.0.iter().map(|case| case.launch()).enumerate() {
            let LaunchData { lanes, input, arguments, output_words } = launch;
            let (input_at, output_at) = (work.input.len(), work.output_words);
            let arguments = Argument::after_arrays(arguments);
            work.functions.push(kernel_name(function));
            work.launches.push(Launch {
                function,
                grid: [1; 3],
                block: [lanes, 1, 1],
                dynamic_shared_bytes: 0,
                input_at,
                output_at,
                arguments,
            });
            work.input.extend(input);
            work.output_words += output_words;
        }
        work
    }

    fn split(&self, mut output: &[u64]) -> Vec<Vec<u64>> {
        let own = |case: &&ProgramCase| output.split_off(..case.launch().output_words).unwrap_or_default().to_vec();
        self.0.iter().map(own).collect()
    }

    fn constants(&self, stores: &Stores) -> Vec<Option<Vec<u64>>> {
        self.0.iter().enumerate().map(|(kernel, case)| folded_output(case, stores, kernel)).collect()
    }

    /// A program's text holds its inputs.
    fn stored(&self) -> Vec<Vec<StoredCase>> {
        self.0.iter().map(|case| vec![StoredCase { case: case.to_string(), rows: 1, inputs: Vec::new() }]).collect()
    }
}

/// The output of a program that has been folded into one store of a constant for each output. With an input, a second
/// lane or an array, the stores would not show which of them happen, or where.
fn folded_output(case: &ProgramCase, stores: &Stores, kernel: usize) -> Option<Vec<u64>> {
    let launch = case.launch();
    let has_no_inputs = launch.lanes == 1 && launch.input.is_empty() && launch.arguments.is_empty();
    let Expected { mut words, cells } = has_no_inputs.then(|| case.expected().ok())??;
    let written: Vec<_> = cells.iter().filter(|it| it.is_written).map(|it| (it.offset, it.ty.bytes())).collect();
    if cells.iter().any(|it| it.is_in_array(case.program())) || stores.get(&kernel_name(kernel))?.len() != written.len()
    {
        return None;
    }
    for (&(offset, bytes), constant) in written.iter().zip(constants(stores, kernel, &written)) {
        let (word, shift) = (&mut words[offset / 8], offset % 8 * 8);
        *word = *word & !(u64::MAX >> (64 - 8 * bytes) << shift) | constant? << shift;
    }
    (!written.is_empty()).then_some(words)
}
