//! Runs machine code on the GPUs. It knows nothing of cases.
//!
//! After a fault the CUDA driver refuses all further work in its process, and a hung kernel cannot be stopped from
//! within it. So the driver is only ever used in worker processes, which can be replaced.

mod driver;
mod pool;
mod worker;

pub use driver::is_installed as has_driver;
pub use pool::Gpu;
pub use worker::serve_if_asked;

use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// What one parameter of a kernel is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    /// The address that lies so many bytes from the start of the launch's input.
    Input(i64),
    Output(i64),
    /// The driver copies as many bytes as the parameter has, and the low ones come first.
    Word(u64),
    Words(Vec<u64>),
    /// A struct: each member with its size in bytes. Nothing lies between them.
    Members(Vec<(Argument, usize)>),
}

impl Argument {
    /// For a kernel whose first two parameters point to the input and the output.
    pub fn after_arrays(words: impl IntoIterator<Item = u64>) -> Vec<Argument> {
        [Argument::Input(0), Argument::Output(0)].into_iter().chain(words.into_iter().map(Argument::Word)).collect()
    }

    pub fn of_bytes(bytes: &[u8]) -> Argument {
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Argument::Words(words)
    }

    /// Appends its words, given the addresses of the launch's input and output.
    pub fn append_to(&self, all: &mut Vec<u64>, [input, output]: [u64; 2]) {
        match self {
            Argument::Input(bytes) => all.push(input.wrapping_add_signed(*bytes)),
            Argument::Output(bytes) => all.push(output.wrapping_add_signed(*bytes)),
            Argument::Word(word) => all.push(*word),
            Argument::Words(words) => all.extend(words),
            Argument::Members(members) => {
                let mut bytes: Vec<u8> = Vec::new();
                for (member, size) in members {
                    let mut words = Vec::new();
                    member.append_to(&mut words, [input, output]);
                    bytes.extend(&bytemuck::cast_slice(&words)[..*size]);
                }
                Argument::of_bytes(&bytes).append_to(all, [input, output]);
            }
        }
    }
}

/// One start of a kernel.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// An index into the work's `functions`.
    pub function: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// In words.
    pub input_at: usize,
    pub output_at: usize,
    pub arguments: Vec<Argument>,
}

/// The code and the input take megabytes, so they follow the rest to a worker as they are, and are never copied.
#[derive(Default, Serialize, Deserialize)]
pub struct Work {
    #[serde(skip)]
    pub code: Vec<u8>,
    pub functions: Vec<String>,
    #[serde(skip)]
    pub input: Vec<u64>,
    pub output_words: usize,
    /// What the start of the output holds at first. Every further byte of it is `fill`.
    pub first_output: Vec<u64>,
    pub fill: u8,
    /// What each thread needs, if the driver's default may be too little.
    pub stack_bytes: Option<usize>,
    pub launches: Vec<Launch>,
    /// How long one launch may take, where that is known to be short. The whole work has a limit in any case.
    pub launch_limit: Option<Duration>,
    /// Once it is set, nobody waits for the output.
    #[serde(skip)]
    pub is_abandoned: Arc<AtomicBool>,
}

impl Work {
    /// What these words of the output hold before any launch.
    pub fn output_at_start(&self, words: std::ops::Range<usize>, fill: u64) -> Vec<u64> {
        words.map(|at| self.first_output.get(at).copied().unwrap_or(fill)).collect()
    }
}

/// What a report says about where a result was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    /// As in the architecture's name: 90 for compute capability 9.0.
    pub capability: u32,
    pub driver: String,
}

/// A GPU as a worker describes it.
#[derive(Clone, Serialize, Deserialize)]
struct Installed {
    card: Card,
    /// In exclusive-process mode, only one process at a time may use it.
    is_exclusive: bool,
}

impl Card {
    /// The newest toolkit whose PTX its driver can compile, as major and minor.
    pub fn cuda_release(&self) -> Option<(u32, u32)> {
        let (major, minor) = self.driver.rsplit_once("CUDA ")?.1.split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    }
}

#[cfg(test)]
mod tests;
