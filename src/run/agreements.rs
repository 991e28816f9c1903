//! How the sources of results fare against each other and against the GPU.

use super::Unit;
use super::archive::StoredCase;
use crate::toolchain::{Build, Target};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const MOST_EXAMPLES: usize = 10;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub compared: u64,
    pub differing: u64,
}

impl Tally {
    pub(super) fn add(&mut self, agrees: bool) {
        self.compared += 1;
        self.differing += u64::from(!agrees);
    }
}

/// The interpreter against the GPU. A case counts once for each build.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Calibration {
    pub cases: u64,
    pub cases_interpreted: u64,
    /// The words of their results, and then those among them that were not the GPU's, by the reason.
    pub words: u64,
    pub within_error: u64,
    /// In bits that nothing wrote, or as lanes in another order give them.
    pub left_open: u64,
    pub differing: u64,
    /// Those that were executed by kernels without such a word, each with how many of these there were.
    pub forms: BTreeMap<String, u64>,
    /// Those that were executed only by kernels that differed.
    pub doubtful_forms: BTreeSet<String>,
}

/// The cases of a kernel that was among the first to execute some form.
#[derive(Clone)]
pub struct Sample {
    pub target: Target,
    pub build: Build,
    pub cases: Vec<StoredCase>,
}

#[derive(Clone, Default, Serialize)]
pub struct Agreements {
    /// Of the constants that the PTX stores.
    pub ptx_with_machine_code: Tally,
    pub code_with_gpu: Tally,
    pub interpreter_with_gpu: Calibration,
    /// The first few cases that differed.
    pub examples: Vec<String>,
    /// How many cases stopped at each thing that the interpreter does not know.
    pub not_interpreted: BTreeMap<String, u64>,
    /// `None` unless they are to be recorded.
    #[serde(skip)]
    pub samples: Option<Vec<Sample>>,
}

impl Agreements {
    pub(super) fn note(&mut self, unit: &dyn Unit, case: usize, build: Build, difference: String) {
        if self.examples.len() < MOST_EXAMPLES {
            let text = unit.stored().into_iter().flatten().nth(case).map(|it| it.case).unwrap_or_default();
            self.examples.push(format!("{text} ({}): {difference}", build.name()));
        }
    }
}
