//! Kernels and their inputs as files hold them. Frames have no field names, so a change here is a new format version.

use crate::error::Result;
use crate::toolchain::{Build, Target};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    toolkit: String,
    arch: String,
    flags: String,
    pub host_compiler: Option<String>,
}

impl Setting {
    pub fn of(target: &Target) -> Setting {
        let (toolkit, arch) = (target.toolkit.version.clone(), target.arch.to_string());
        Setting { toolkit, arch, flags: target.flags_text(), host_compiler: target.host_compiler() }
    }

    pub fn target(&self) -> Result<Target> {
        Target::stored(&self.toolkit, &self.arch, &self.flags)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredCase {
    /// Its text, which only its kind of case can read.
    pub case: String,
    /// How many inputs it has.
    pub rows: usize,
    /// The words of those, one input after another.
    pub inputs: Vec<u64>,
}

impl StoredCase {
    pub fn row(&self, index: usize) -> &[u64] {
        let width = self.inputs.len() / self.rows;
        &self.inputs[index * width..][..width]
    }

    /// With at most so many of its inputs, from all over them.
    pub fn thinned(&self, most: usize) -> StoredCase {
        let kept = fastrand::Rng::with_seed(0).choose_multiple(0..self.rows, most);
        StoredCase {
            case: self.case.clone(),
            rows: kept.len(),
            inputs: kept.iter().flat_map(|&it| self.row(it)).copied().collect(),
        }
    }
}

/// One file that nvcc was given.
#[derive(Serialize, Deserialize)]
pub struct StoredFile {
    pub setting: Setting,
    pub build: Build,
    pub kernels: Vec<Vec<StoredCase>>,
}
