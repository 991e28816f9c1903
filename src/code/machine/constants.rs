//! The constant banks. Bank 0 holds the parameters, and what the driver tells a kernel about its launch.

use super::Stop;
use super::launch::Context;
use super::memory::{CONSTANT_WINDOW, LOCAL_WINDOW, PARAMETER_WINDOW, SHARED_WINDOW, STACK_TOP};
use super::thread::{CONSTANT, Thread};

/// The size of a bank. Past what the compiler or the launch has filled, an H100 reads zeros.
const BANK_BYTES: usize = 64 << 10;

/// An operand such as `c[0x3][R2+0x8]`.
#[derive(Clone, Copy)]
pub struct Constant {
    pub bank: u64,
    pub offset: u32,
    /// The place of the register that is added.
    pub index: u16,
    pub bytes: u32,
}

/// The offsets in bank 0 of what the driver puts there.
#[derive(Clone)]
pub struct DriverLayout {
    pub parameters: usize,
    block_size: usize,
    stack_pointer: usize,
    local_window: usize,
    constant_window: usize,
    /// With how far before the parameters the address that it holds lies.
    parameter_window: (usize, u64),
    /// Later code reads this from a special register.
    shared_window: Option<usize>,
    /// That of global memory, which sm_75 lacks.
    descriptor: Option<usize>,
}

impl DriverLayout {
    /// For an architecture's number, such as 90. `None` for one whose code the interpreter does not know.
    pub fn of(arch: u32) -> Option<DriverLayout> {
        let early = DriverLayout {
            parameters: 0x160,
            block_size: 0,
            stack_pointer: 0x28,
            local_window: 0x20,
            constant_window: 0x50,
            parameter_window: (0x40, 0x160),
            shared_window: Some(0x18),
            descriptor: Some(0x118),
        };
        Some(match arch {
            75 => DriverLayout { descriptor: None, ..early },
            80..90 => early,
            90 => DriverLayout {
                parameters: 0x210,
                constant_window: 0xd0,
                parameter_window: (0x198, 0),
                descriptor: Some(0x208),
                ..early
            },
            100..=121 => DriverLayout {
                parameters: 0x380,
                block_size: 0x360,
                stack_pointer: 0x37c,
                local_window: 0x2f8,
                constant_window: 0x120,
                parameter_window: (0x348, 0),
                shared_window: None,
                descriptor: Some(0x358),
            },
            _ => return None,
        })
    }

    /// The words of bank 0 before the parameters, as far as they are known.
    pub fn words(&self, block: [u32; 3], grid: [u32; 3]) -> Vec<Option<u32>> {
        let mut words = vec![None; self.parameters / 4];
        let mut put = |offset: usize, own: &[u32]| (offset / 4..).zip(own).for_each(|(at, &it)| words[at] = Some(it));
        let pair = |bits: u64| [bits as u32, (bits >> 32) as u32];
        put(self.block_size, &block);
        put(self.block_size + if self.block_size == 0 { 12 } else { 16 }, &grid);
        put(self.stack_pointer, &[STACK_TOP]);
        put(self.local_window, &pair(LOCAL_WINDOW));
        put(self.constant_window, &pair(CONSTANT_WINDOW));
        put(self.parameter_window.0, &pair(PARAMETER_WINDOW - self.parameter_window.1));
        self.shared_window.into_iter().for_each(|offset| put(offset, &pair(SHARED_WINDOW)));
        self.descriptor.into_iter().for_each(|offset| put(offset, &pair(0)));
        words
    }
}

impl Context<'_, '_> {
    /// Puts the constant where the instruction's operand expects it.
    pub fn load_constant(&self, thread: &mut Thread, constant: Constant) -> Result<(), Stop> {
        let Constant { bank, bytes, .. } = constant;
        let (start, bytes) = (constant.offset.wrapping_add(thread.register(constant.index)) as usize, bytes as usize);
        let unknown = || Stop::Unknown(format!("the constant c[{bank:#x}][{start:#x}]"));
        if start % bytes != 0 || start >= BANK_BYTES {
            return Err(Stop::Fault(format!("it reads {bytes} bytes at c[{bank:#x}][{start:#x}]")));
        }
        let (data, first): (&[u8], usize) = match bank {
            0 => (&self.parameters[thread.launch], self.module.layout.parameters),
            _ => (self.module.bank(self.kernel, bank).ok_or_else(unknown)?, 0),
        };
        for (place, at) in (CONSTANT..).zip((start & !3..start + bytes).step_by(4)) {
            let word = match at.checked_sub(first).map(|at| data.get(at..).and_then(<[u8]>::first_chunk)) {
                None => self.driver[at / 4].ok_or_else(unknown)?,
                Some(Some(bytes)) => u32::from_le_bytes(*bytes),
                Some(None) => 0,
            };
            thread.set_register(place, word >> (8 * (start % 4)));
        }
        Ok(())
    }
}
