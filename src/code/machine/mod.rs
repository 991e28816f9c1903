//! The interpreter of machine code, for sm_75 and later. It knows no row of `ops`.
//!
//! NVIDIA publishes no specification of this code, so the interpreter is a model. It is closed: an opcode, a modifier,
//! an operand or a constant that it does not know stops the kernel, and is never guessed at.

mod constants;
mod decoder;
mod fields;
mod hazards;
mod instructions;
mod launch;
mod lines;
mod memory;
mod module;
mod reach;
mod real;
mod thread;
mod variation;
mod warp;
mod watch;

pub use decoder::{Decoder, FIRST_ADDRESS};
pub use hazards::{Hazard, Hazards};
pub use instructions::Instruction;
pub use launch::{Launch, Trace};
pub use memory::{Array, array_address, array_at, is_address_in_module};
pub use module::Module;
#[cfg(test)]
pub use real::{FloatType, Real};
pub use thread::PREDICATES;
pub use variation::{Variation, differ_by_nan_payload};
pub use watch::{Contents, Event, LINE_BYTES, STORED, Step, Watch};

use rustc_hash::FxHashSet;
use std::sync::LazyLock;

/// Whether a form has been held against a GPU. A test does that again for each one in the list, from a recording.
pub fn is_calibrated(form: &str) -> bool {
    static FORMS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| include_str!("calibrated.txt").lines().collect());
    FORMS.contains(form)
}

/// Why a kernel gave no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It reached something that the interpreter does not know, which is named.
    Unknown(String),
    /// It did what a GPU faults on, which is described.
    Fault(String),
    Endless,
}

/// What a GPU is free to choose. Right code gives a right result under every choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    pub junk: Junk,
    /// Without it, the first warp runs first, so do the lanes that do not take a branch, and the first lane speaks for its
    /// warp. That gives what an H100 gives. With it, each is the other way round.
    pub reverses_order: bool,
    pub approximation: Approximation,
}

/// Where within its documented error `MUFU` lands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approximation {
    #[default]
    Nearest,
    Highest,
    Lowest,
    /// Anywhere, by a hash of this seed and the operand.
    Scattered(u32),
}

/// What registers, predicates, the stack and shared memory hold before they are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Junk {
    #[default]
    Random,
    /// The same with every bit flipped.
    Flipped,
    /// A comparison with a small or a large number gives the same for the first two.
    Zeros,
    Ones,
}

impl Junk {
    /// That at a place, which any number may name.
    #[inline]
    fn at(self, place: u64) -> u32 {
        match self {
            Junk::Random => mix(place) as u32,
            Junk::Flipped => !mix(place) as u32,
            Junk::Zeros => 0,
            Junk::Ones => u32::MAX,
        }
    }
}

/// A hash of 48 bits.
#[inline]
pub fn mix(number: u64) -> u64 {
    let product = u128::from(number ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 16
}

/// The lowest so many bits, of 0 to 64.
fn ones(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// The lanes of a mask, lowest first.
fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[cfg(test)]
mod tests;
