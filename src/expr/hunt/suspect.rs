//! A violation as a batch showed it, not yet confirmed.

use super::Symptom;
use super::packed::{CompressedCases, PackedCases};
use crate::expr::lang::{Case, Value};
use crate::search::Strategy;
use crate::toolchain::Build;
use std::sync::Arc;

/// The cases of each kernel of a file. Hundreds of files may wait for triage, and few are ever looked at, so they are
/// kept compressed.
#[derive(Clone, Debug)]
pub struct PackedFile {
    cases: Arc<CompressedCases>,
    /// How many cases each kernel has.
    kernel_sizes: Arc<[u32]>,
}

impl PackedFile {
    pub fn new(kernels: impl Iterator<Item = Vec<Case>>) -> PackedFile {
        let mut kernel_sizes = Vec::new();
        let cases: PackedCases = kernels.inspect(|cases| kernel_sizes.push(cases.len() as u32)).flatten().collect();
        PackedFile { cases: Arc::new(cases.compress()), kernel_sizes: kernel_sizes.into() }
    }

    pub fn kernels(&self) -> Vec<Vec<Case>> {
        let packed = self.cases.expand();
        let mut cases = packed.iter();
        self.kernel_sizes.iter().map(|&size| cases.by_ref().take(size as usize).collect()).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Suspect {
    /// With a value for every leaf.
    pub case: Case,
    pub observed: Value,
    pub symptom: Symptom,
    /// The first build that was wrong.
    pub build: Build,
    /// Its file, if it had neighbours, with its own kernel and its place in that.
    pub among: Option<(PackedFile, usize, usize)>,
    /// The one that made it, in a campaign.
    pub strategy: Option<Strategy>,
}

impl Suspect {
    pub fn alone(case: Case, observed: Value, build: Build) -> Suspect {
        Suspect { symptom: Symptom::of(&case, observed), case, observed, build, among: None, strategy: None }
    }
}
