//! The seam between the kinds of case and the places that results come from.

use super::archive::StoredCase;
use super::gpu::{Gpu, Work};
use super::{Caveats, Machine, Source};
use crate::code::store::Stores;
use crate::error::Result;
use crate::ops::Op;
use crate::toolchain::{Build, Compiled, Target};
use crate::verdict::UndecidedReason;

/// Fills outputs and padding, so that a dropped store or a stray read cannot pass for a zero.
pub const UNWRITTEN: u64 = 0xa5a5_a5a5_a5a5_a5a5;

pub fn kernel_name(index: usize) -> String {
    format!("kernel{index}")
}

/// One source file with some cases in it, and how to launch them. Each list has an item for each case, in order.
pub trait Unit: Sync {
    /// How many cases it has.
    fn count(&self) -> usize;

    /// How many of them each kernel has.
    fn kernel_sizes(&self) -> Vec<usize> {
        vec![1; self.count()]
    }

    /// Whether any of a case's operations passes the test, for each case.
    fn uses(&self, test: &dyn Fn(&'static Op) -> bool) -> Vec<bool>;

    /// A file with only those cases that are marked.
    fn part(&self, is_kept: &[bool]) -> Box<dyn Unit + '_>;

    /// The same for a file that compiles. It may keep the other cases' source, so that it need not be compiled again.
    fn running_only(&self, is_kept: &[bool]) -> Box<dyn Unit + '_> {
        self.part(is_kept)
    }

    fn source(&self, build: Build) -> String;

    /// The launches with their inputs, still without the code.
    fn work(&self) -> Work;

    /// Each case's words, out of all that the launches wrote.
    fn split(&self, output: &[u64]) -> Vec<Vec<u64>>;

    /// The same words, for each case whose stores are all constants.
    fn constants(&self, stores: &Stores) -> Vec<Option<Vec<u64>>>;

    /// The cases of each kernel, as text with their inputs.
    fn stored(&self) -> Vec<Vec<StoredCase>>;

    /// Its only case as the engine holds one, if that has more than its text.
    fn as_instance(&self) -> Option<Box<dyn std::any::Any>> {
        None
    }
}

/// What one build gave for one case.
#[derive(Clone, Debug, PartialEq)]
pub struct Words {
    pub words: Vec<u64>,
    pub source: Source,
    pub caveats: Caveats<Vec<u64>>,
}

impl Words {
    pub fn new(words: Vec<u64>, source: Source) -> Words {
        Words { words, source, caveats: Caveats::default() }
    }
}

pub type Obtained = std::result::Result<Words, UndecidedReason>;

pub trait Runner: Send + Sync {
    fn target(&self) -> &Target;

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>>;

    /// For each case, why `run` will not compile it.
    fn left_out(&self, unit: &dyn Unit, _: Build) -> Vec<Option<UndecidedReason>> {
        vec![None; unit.count()]
    }

    /// Whether values that are computed at run time can be had.
    fn runs_code(&self) -> bool;

    /// Whether `run` compiles the unit's source, so that this can be done ahead.
    fn compiles_as_given(&self) -> bool {
        true
    }

    /// Does ahead what `run` would do with the code before it needs the inputs.
    fn prepare(&self, _: &Compiled) {}

    /// Whether what it runs now is interpreted.
    fn interprets(&self) -> bool {
        false
    }

    /// Whether a GPU runs the code: here, earlier for a recording, or later from a bundle.
    fn has_gpu_results(&self) -> bool {
        self.runs_code() && !self.interprets()
    }

    /// Where a fault or an endless run was seen.
    fn source_of_faults(&self) -> Source {
        if self.interprets() { Source::Interpreted } else { Source::Gpu }
    }

    /// The GPU, if further code can be run on it now.
    fn gpu(&self) -> Option<&Gpu> {
        None
    }

    fn machine(&self) -> Machine {
        Machine::new(self.gpu().map(|gpu| &gpu.card), self.target().host_compiler())
    }
}
