//! Where a result came from.

use super::gpu::Card;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Gpu,
    Ptx,
    MachineCode,
    Recording,
    /// From a recording that has the case only among other neighbours.
    RecordedBatch,
    /// From the interpreter of machine code, with no GPU.
    Interpreted,
}

impl Source {
    pub fn text(self) -> &'static str {
        match self {
            Source::Gpu => "run on the GPU",
            Source::Ptx => "read from the PTX",
            Source::MachineCode => "read from the machine code",
            Source::Recording => "from a recorded GPU run",
            Source::RecordedBatch => "from a recorded GPU run, beside other cases",
            Source::Interpreted => "interpreted from the machine code",
        }
    }

    /// The short way to say it, for tables.
    pub fn word(self) -> &'static str {
        match self {
            Source::Gpu | Source::Recording | Source::RecordedBatch => "run",
            Source::Interpreted => "interpreted",
            Source::Ptx | Source::MachineCode => "read from code",
        }
    }

    /// Whether a GPU gave it.
    pub fn was_run(self) -> bool {
        matches!(self, Source::Gpu | Source::Recording | Source::RecordedBatch)
    }
}

/// Where a result was seen, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub gpu: Option<String>,
    pub driver: Option<String>,
    pub host_compiler: Option<String>,
}

impl Machine {
    pub fn new(card: Option<&Card>, host_compiler: Option<String>) -> Machine {
        Machine { gpu: card.map(|it| it.name.clone()), driver: card.map(|it| it.driver.clone()), host_compiler }
    }
}
