//! Everything that touches NVIDIA's tools: from trials to the bits that a build gives.

mod gpu;
pub mod install;
mod process;
mod ptx;
mod reader;
mod recording;
mod sass;
pub mod source;
mod store;
mod target;
mod toolkit;

pub use gpu::{Gpu, OnGpu};
pub use process::run;
pub use reader::{Agreements, CodeReader, CrossChecked};
pub use recording::{Recorder, Recording, Tape};
pub use target::{Arch, Build, Target};
pub use toolkit::Toolkit;

use crate::error::Result;
use crate::lang::{Trial, Value};
use crate::oracle::Doubt;
use serde::{Deserialize, Serialize};

/// The trials that share one `__global__` function.
pub type Kernel<'a> = &'a [Trial];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Gpu,
    Ptx,
    MachineCode,
    Recording,
}

impl Source {
    pub fn text(self) -> &'static str {
        match self {
            Source::Gpu => "run on the GPU",
            Source::Ptx => "read from the PTX",
            Source::MachineCode => "read from the machine code",
            Source::Recording => "from a recorded GPU run",
        }
    }

    pub fn was_run(self) -> bool {
        matches!(self, Source::Gpu | Source::Recording)
    }
}

/// What one build gave for one trial: a value for each row.
#[derive(Clone, Debug)]
pub struct Results {
    pub values: Vec<Value>,
    pub source: Source,
}

pub type Outcome = std::result::Result<Results, Doubt>;

/// The seam between the search and the places that results come from.
pub trait Backend: Send + Sync {
    fn target(&self) -> &Target;

    /// Compiles the kernels as one file, and gives an outcome for each trial in order.
    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>>;

    /// Whether values that are computed at run time can be had.
    fn runs_code(&self) -> bool;
}

#[cfg(test)]
pub mod tests;
