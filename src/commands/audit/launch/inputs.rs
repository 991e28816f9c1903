//! One launch with all that it reads.

use super::{Fill, Interface};
use crate::code::machine::{self, Contents, LINE_BYTES, array_address};
use crate::number::{Ty, Value};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// How far from its pointer an invented array reaches, either way.
const REACH: i64 = 1 << 34;
/// `cudaMalloc` gives a multiple of this.
const ALLOCATION_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Number(u64),
    /// An array's index, and an offset in bytes.
    Pointer(usize, i64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub ty: Ty,
    pub fill: Fill,
    pub seed: u64,
    /// The elements that do not follow the fill, by index.
    pub cells: Arc<BTreeMap<i64, u64>>,
    /// In elements. An invented one is as long as the kernel takes it to be.
    pub length: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// For each field of the interface.
    pub arguments: Vec<Argument>,
    pub arrays: Vec<Array>,
    /// So many arrays' room is left free before the first, which shows what depends on an address.
    pub displacement: usize,
    /// Whether diverged lanes, and warps, take their turns the other way round.
    pub is_reversed: bool,
}

impl Array {
    pub fn element(&self, index: i64) -> Value {
        let bits = self.cells.get(&index).copied().unwrap_or_else(|| self.fill.element(self.ty, self.seed, index));
        Value::from_bits(self.ty, bits.into())
    }

    /// What a value of another type has at an offset in bytes.
    pub fn bits_at(&self, offset: i64, ty: Ty) -> u64 {
        let size = self.ty.bytes() as i64;
        let byte = |at: i64| u64::from((self.element(at.div_euclid(size)).bits >> (8 * at.rem_euclid(size))) as u8);
        (0..ty.bytes() as i64).map(|it| byte(offset + it) << (8 * it)).sum()
    }
}

impl Contents for Inputs {
    fn bounds(&self, array: usize) -> Option<Range<i64>> {
        let Array { ty, length, .. } = self.arrays.get(array.checked_sub(self.displacement)?)?;
        Some(length.map_or(-REACH..REACH, |it| 0..(it * ty.bytes()).next_multiple_of(ALLOCATION_BYTES) as i64))
    }

    fn line(&self, array: usize, offset: i64) -> [u8; LINE_BYTES] {
        let (array, mut line) = (&self.arrays[array - self.displacement], [0; LINE_BYTES]);
        let start = if let Fill::Pointers(target) = array.fill { self.address(target, 0) } else { 0 };
        for (bytes, index) in line.chunks_mut(array.ty.bytes()).zip(offset / array.ty.bytes() as i64..) {
            bytes.copy_from_slice(&(start + array.element(index).bits as u64).to_le_bytes()[..bytes.len()]);
        }
        line
    }
}

impl Inputs {
    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    /// That of a byte of an array.
    pub fn address(&self, array: usize, offset: i64) -> u64 {
        array_address(array + self.displacement).wrapping_add_signed(offset)
    }

    pub fn launch(&self, interface: &Interface) -> machine::Launch {
        let mut parameters = Vec::from_iter(interface.sizes.iter().map(|it| vec![0_u64; it.div_ceil(8)]));
        for (field, argument) in interface.fields.iter().zip(&self.arguments) {
            let bits = match *argument {
                Argument::Number(bits) => bits,
                Argument::Pointer(array, offset) => self.address(array, offset),
            };
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut parameters[field.parameter]);
            bytes[field.offset..][..field.ty.bytes()].copy_from_slice(&bits.to_le_bytes()[..field.ty.bytes()]);
        }
        let dynamic_shared_bytes = self.dynamic_shared_bytes as usize;
        machine::Launch { grid: self.grid, block: self.block, arguments: parameters.concat(), dynamic_shared_bytes }
    }

    /// A changed copy.
    pub fn with(&self, change: impl FnOnce(&mut Inputs)) -> Inputs {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }
}
