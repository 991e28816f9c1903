//! Global, shared and local memory, and the generic addresses of all three.

use super::Stop;
use super::launch::Context;
use super::thread::Thread;

/// Each array has so many bits of the addresses to itself, and starts in the middle of them.
const ARRAY_BITS: u32 = 36;
const FIRST_ARRAY: u64 = 0x7f00_0000_0000;
/// An allocation is at least so aligned, so a load that stays within that of an array's end does not fault.
const ALLOCATION_BYTES: usize = 256;
pub const SHARED_WINDOW: u64 = 0x7e00_0000_0000;
pub const LOCAL_WINDOW: u64 = 0x7d00_0000_0000;
/// The `__constant__` variables and the parameters can be read as global memory from these addresses on.
pub const CONSTANT_WINDOW: u64 = 0x7a00_0000_0000;
pub const PARAMETER_WINDOW: u64 = 0x7900_0000_0000;
/// The bank of the `__constant__` variables.
const VARIABLE_BANK: u64 = 3;
const WINDOW_BYTES: u64 = 1 << 24;
pub const STACK_TOP: u32 = 0xff_fc00;
pub const STACK_BYTES: u32 = 512 << 10;

/// One allocation of global memory.
pub enum Array<'a> {
    ReadOnly(&'a [u8]),
    Writable(&'a mut [u8]),
}

/// That of the array with this index among those of a launch.
pub fn array_address(index: usize) -> u64 {
    GLOBALS + ((index as u64 + 1) << ARRAY_BITS)
}

/// The array that an address belongs to, or `None` for the module's variables, and the distance from its start.
pub fn array_at(address: u64) -> Option<(Option<usize>, i64)> {
    let number = address.checked_sub(FIRST_ARRAY)? >> ARRAY_BITS;
    Some(((number as usize).checked_sub(1), address.wrapping_sub(GLOBALS + (number << ARRAY_BITS)) as i64))
}

/// Whether a number is an address that the compiler chooses: of code, a variable, the stack or shared memory.
pub fn is_address_in_module(number: u64) -> bool {
    (PARAMETER_WINDOW..FIRST_ARRAY + (1 << ARRAY_BITS)).contains(&number)
}

/// The address of a module's `__device__` variables.
pub const GLOBALS: u64 = FIRST_ARRAY + (1 << (ARRAY_BITS - 1));

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
}

impl Space {
    /// The space that an address of this one lies in, and the address within that.
    pub fn resolve(self, address: u64) -> (Space, u64) {
        match (self, address & !(WINDOW_BYTES - 1)) {
            (Space::Generic, SHARED_WINDOW) => (Space::Shared, address % WINDOW_BYTES),
            (Space::Generic, LOCAL_WINDOW) => (Space::Local, address % WINDOW_BYTES),
            (Space::Generic | Space::Global, _) => (Space::Global, address),
            (Space::Shared | Space::Local, _) => (self, address % WINDOW_BYTES),
        }
    }
}

fn fault(verb: &str, bytes: usize, space: Space, address: u64) -> Stop {
    let problem = if address.is_multiple_of(bytes as u64) { "out of bounds" } else { "misaligned" };
    Stop::Fault(format!("it {verb} {bytes} bytes of {space} memory at {address:#x}, which is {problem}"))
}

/// The index of the array, counting the module's variables as 0, and the offset in it.
fn in_array(address: u64) -> Option<(usize, usize)> {
    let distance = address.checked_sub(GLOBALS)?;
    Some(((distance >> ARRAY_BITS) as usize, (distance % (1 << ARRAY_BITS)) as usize))
}

impl Context<'_, '_> {
    /// The bytes from an address on, where those can be written.
    fn writable<'b>(&'b mut self, thread: &'b mut Thread, space: Space, address: u64) -> Option<&'b mut [u8]> {
        match space {
            Space::Shared => self.shared.get_mut(address as usize..),
            Space::Local => {
                let depth = STACK_TOP.checked_sub(address as u32).filter(|&it| it <= STACK_BYTES)? as usize;
                if depth > thread.stack.len() {
                    let new = (thread.stack.len() / 4..depth.next_multiple_of(64) / 4).rev();
                    let junk = new.flat_map(|at| self.choices.junk.at(LOCAL_WINDOW + at as u64).to_le_bytes());
                    thread.stack.splice(..0, junk.collect::<Vec<u8>>());
                }
                let start = thread.stack.len() - depth;
                Some(&mut thread.stack[start..])
            }
            Space::Generic | Space::Global => match in_array(address)? {
                (0, offset) => self.globals.get_mut(offset..),
                (index, offset) => match self.arrays.get_mut(index - 1)? {
                    Array::Writable(bytes) => bytes.get_mut(offset..),
                    Array::ReadOnly(_) => None,
                },
            },
        }
    }

    /// The allocation that a global address lies in, and the offset in that.
    fn allocation(&self, thread: &Thread, address: u64) -> Option<(&[u8], usize)> {
        let Some((index, offset)) = in_array(address) else {
            let bytes = match address & !(WINDOW_BYTES - 1) {
                CONSTANT_WINDOW => self.module.bank(self.kernel, VARIABLE_BANK)?,
                PARAMETER_WINDOW => &self.parameters[thread.launch],
                _ => return None,
            };
            return Some((bytes, (address % WINDOW_BYTES) as usize));
        };
        let bytes: &[u8] = match index.checked_sub(1).map(|it| self.arrays.get(it)) {
            None => &self.globals,
            Some(array) => match array? {
                Array::ReadOnly(bytes) => bytes,
                Array::Writable(bytes) => bytes,
            },
        };
        Some((bytes, offset))
    }

    fn read_global(&self, thread: &Thread, address: u64, into: &mut [u8]) -> Option<()> {
        let (bytes, offset) = self.allocation(thread, address)?;
        if let Some(own) = bytes.get(offset..offset + into.len()) {
            into.copy_from_slice(own);
            return Some(());
        }
        let byte = |at: usize| bytes.get(at).copied().unwrap_or(self.choices.junk.at(at as u64) as u8);
        into.iter_mut().zip(offset..).for_each(|(own, at)| *own = byte(at));
        (offset < bytes.len().next_multiple_of(ALLOCATION_BYTES)).then_some(())
    }

    fn is_aligned(&mut self, thread: u32, address: u64, bytes: usize) -> bool {
        let is_aligned = address & (bytes as u64 - 1) == 0;
        self.watch.iter_mut().for_each(|it| (it.thread, it.is_misaligned) = (thread, !is_aligned));
        is_aligned
    }

    pub fn read(&mut self, thread: &mut Thread, space: Space, address: u64, into: &mut [u8]) -> Result<(), Stop> {
        let ((space, address), bytes) = (space.resolve(address), into.len());
        let done = match (self.is_aligned(thread.number, address, bytes), space, &mut self.watch) {
            (false, ..) => None,
            (_, Space::Global, Some(watch)) if address >= FIRST_ARRAY => {
                watch.read(thread.number, address, into, &self.module.globals)
            }
            (_, Space::Global, _) => self.read_global(thread, address, into),
            _ => {
                self.writable(thread, space, address).and_then(|it| it.get(..bytes)).map(|it| into.copy_from_slice(it))
            }
        };
        if let (Some(()), Space::Shared, Some(watch)) = (done, space, &mut self.watch) {
            watch.accessed(thread.number, space, address, bytes, None);
        }
        done.ok_or_else(|| fault("reads", bytes, space, address))
    }

    pub fn write(&mut self, thread: &mut Thread, space: Space, address: u64, from: &[u8]) -> Result<(), Stop> {
        let ((space, address), bytes, number) = (space.resolve(address), from.len(), thread.number);
        let mut changes = false;
        let done = match (self.is_aligned(thread.number, address, bytes), space, &mut self.watch) {
            (false, ..) => None,
            (_, Space::Global, Some(watch)) => watch.write(number, address, from, &self.module.globals),
            _ => self.writable(thread, space, address).and_then(|it| it.get_mut(..bytes)).map(|own| {
                changes = own != from;
                own.copy_from_slice(from);
            }),
        };
        if let (Some(()), Space::Shared, Some(watch)) = (done, space, &mut self.watch) {
            watch.accessed(number, space, address, bytes, Some(changes));
        }
        done.ok_or_else(|| fault("writes", bytes, space, address))
    }
}
