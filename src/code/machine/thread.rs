//! The registers of one thread, and the operands that name them.

/// The places in a thread's registers. Each thread has its own copy of its warp's uniform registers.
pub const ZERO: u16 = 255;
const STACK_POINTER: u16 = 1;
pub const FIRST_UNIFORM: u16 = 256;
pub const UNIFORM_COUNT: u16 = 128;
/// Where an instruction finds its operand from a constant bank.
pub const CONSTANT: u16 = 480;
/// Takes what is written to `RZ`.
pub const DISCARDED: u16 = 496;
const PLACES: usize = 512;
/// Where registers and predicates are listed together, a predicate is this plus its bit.
pub const PREDICATES: u16 = PLACES as u16;

/// The bits of a thread's predicates.
pub const TRUE: u8 = 7;
pub const FIRST_UNIFORM_PREDICATE: u8 = 8;
pub const DISCARDED_PREDICATE: u8 = 15;

/// A register, a pair of them or an immediate, with its signs applied.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub low: u16,
    pub high: u16,
    pub immediate: u64,
    /// Selects a half or a byte.
    pub shift: u8,
    pub kept: u64,
    pub flipped: u64,
}

impl Source {
    pub const ZERO: Source = Source { low: ZERO, high: ZERO, immediate: 0, shift: 0, kept: u64::MAX, flipped: 0 };
}

/// A register or a pair of them.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub low: u16,
    pub high: u16,
}

impl Destination {
    pub const NONE: Destination = Destination { low: DISCARDED, high: DISCARDED };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub bit: u8,
    pub is_negated: bool,
}

impl Predicate {
    pub const TRUE: Predicate = Predicate { bit: TRUE, is_negated: false };
    pub const FALSE: Predicate = Predicate { bit: TRUE, is_negated: true };
    pub const DISCARDED: Predicate = Predicate { bit: DISCARDED_PREDICATE, is_negated: false };
}

#[derive(Clone)]
pub struct Thread {
    registers: [u32; PLACES],
    pub predicates: u16,
    /// For each barrier register, the number of the gathering that it is set to, or 0.
    pub barriers: [u32; 16],
    /// Its number within its block.
    pub number: u32,
    /// The index of its launch.
    pub launch: usize,
    /// As far as it has been used. Its last byte is the top of the stack.
    pub stack: Vec<u8>,
}

impl Default for Thread {
    fn default() -> Thread {
        Thread { registers: [0; PLACES], predicates: 0, barriers: [0; 16], number: 0, launch: 0, stack: Vec::new() }
    }
}

impl Thread {
    #[inline(always)]
    pub fn register(&self, place: u16) -> u32 {
        self.registers[usize::from(place) % PLACES]
    }

    #[inline(always)]
    pub fn set_register(&mut self, place: u16, word: u32) {
        self.registers[usize::from(place) % PLACES] = word;
    }

    /// Drops what lies below the stack pointer.
    pub fn forget_free_stack(&mut self) {
        let used = super::memory::STACK_TOP.saturating_sub(self.register(STACK_POINTER)) as usize;
        self.stack.drain(..self.stack.len().saturating_sub(used.next_multiple_of(4)));
    }

    /// A register, or a predicate as 0 or 1.
    pub fn register_or_predicate(&self, place: u16) -> u32 {
        place.checked_sub(PREDICATES).map_or_else(|| self.register(place), |bit| u32::from(self.predicates >> bit & 1))
    }

    #[inline(always)]
    pub fn get(&self, source: Source) -> u64 {
        let bits = self.register(source.low) as u64 | (self.register(source.high) as u64) << 32 | source.immediate;
        bits.wrapping_shr(source.shift as u32) & source.kept ^ source.flipped
    }

    #[inline(always)]
    pub fn word(&self, source: Source) -> u32 {
        self.get(source) as u32
    }

    #[inline(always)]
    pub fn set(&mut self, destination: Destination, bits: u64) {
        self.set_register(destination.low, bits as u32);
        self.set_register(destination.high, (bits >> 32) as u32);
    }

    #[inline(always)]
    pub fn holds(&self, predicate: Predicate) -> bool {
        (self.predicates.wrapping_shr(predicate.bit as u32) & 1 == 1) != predicate.is_negated
    }

    #[inline(always)]
    pub fn set_predicate(&mut self, predicate: Predicate, value: bool) {
        let bit = 1_u16.wrapping_shl(predicate.bit as u32);
        self.predicates = if value { self.predicates | bit } else { self.predicates & !bit };
    }

    /// Where the two are the same predicate, it gets the first value.
    #[inline(always)]
    pub fn set_predicates(&mut self, predicates: [Predicate; 2], values: [bool; 2]) {
        self.set_predicate(predicates[1], values[1]);
        self.set_predicate(predicates[0], values[0]);
    }
}
