//! Kernels and their inputs as files hold them. Frames have no field names, so a change here is a new format version.

use crate::cuda::{Build, Kernel, Target};
use crate::error::{Error, Result};
use crate::lang::{Leaf, Row, Trial, Value, case_file};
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
pub struct StoredTrial {
    /// A line of a case file, in which the runtime variables have no values.
    pub case: String,
    pub rows: usize,
    /// A word for each piece of those variables, row after row.
    pub inputs: Vec<u64>,
}

fn is_runtime(leaf: &Leaf) -> bool {
    !leaf.binding.is_constant()
}

impl StoredTrial {
    pub fn of(Trial { case, rows }: &Trial) -> StoredTrial {
        let line = case.opened().to_string();
        let values = rows.iter().flat_map(|row| row.into_iter().zip(&case.leaves)).filter(|(_, leaf)| is_runtime(leaf));
        StoredTrial { case: line, rows: rows.len(), inputs: values.flat_map(|(value, _)| value.words()).collect() }
    }

    pub fn row(&self, index: usize) -> &[u64] {
        let width = self.inputs.len() / self.rows;
        &self.inputs[index * width..][..width]
    }

    pub fn restore(&self) -> Result<Trial> {
        let case = case_file::read_case(&self.case)?;
        let width = case.leaves.iter().filter(|leaf| is_runtime(leaf)).map(|leaf| leaf.ty.pieces().len()).sum();
        // Variables in another order would be given each other's values.
        let declared: Vec<&str> = self.case.split("; ").skip(1).collect();
        if case.declarations() != declared || self.rows == 0 || self.rows.checked_mul(width) != Some(self.inputs.len())
        {
            return Err(Error::Input(format!("the inputs of `{}` do not fit it", self.case)));
        }
        let mut words = &self.inputs[..];
        let mut value =
            |leaf: &Leaf| match is_runtime(leaf).then(|| words.split_off(..leaf.ty.pieces().len())).flatten() {
                Some(own) => Value::from_words(leaf.ty, own),
                None => leaf.value_or_zero(),
            };
        let rows = (0..self.rows).map(|_| case.leaves.iter().map(&mut value).collect::<Row>()).collect();
        Ok(Trial { case, rows })
    }
}

/// One file that nvcc was given.
#[derive(Serialize, Deserialize)]
pub struct StoredFile {
    pub setting: Setting,
    pub build: Build,
    pub(super) kernels: Vec<Vec<StoredTrial>>,
}

impl StoredFile {
    pub fn new(setting: Setting, build: Build, kernels: &[Kernel]) -> StoredFile {
        let kernels = kernels.iter().map(|kernel| kernel.iter().map(StoredTrial::of).collect()).collect();
        StoredFile { setting, build, kernels }
    }

    pub fn restore(&self) -> Result<Vec<Vec<Trial>>> {
        self.kernels.iter().map(|kernel| kernel.iter().map(StoredTrial::restore).collect()).collect()
    }
}
