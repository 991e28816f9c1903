//! How a kernel is started, and what its memory holds then.

use crate::number::{Ty, Value};
use crate::run::UNWRITTEN;
use std::fmt::{self, Display};

/// As `cudaMalloc` aligns an allocation.
const ALIGNMENT: usize = 256;

/// One value, or an array in global memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    /// `None` unless it is an array.
    pub length: Option<usize>,
    /// The kernel does not write such an array.
    pub is_const: bool,
    /// Those of the first elements. Without any, every byte is that of [`UNWRITTEN`].
    pub values: Vec<Value>,
    /// Whether the further elements repeat these. Otherwise they are zero.
    pub repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Argument {
    pub variable: usize,
    /// The element that a pointer points to, which may lie far outside the array. `None` passes the variable's bytes.
    pub offset: Option<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kernel: String,
    pub blocks: u32,
    pub threads: u32,
    pub variables: Vec<Variable>,
    pub arguments: Vec<Argument>,
}

/// A value as the comments of a launch spell it.
pub fn spelled(value: Value) -> String {
    let is_long = value.ty.is_integer() && !value.ty.is_signed_integer() && value.bits > 0xffff;
    if is_long { format!("{:#x}", { value.bits }) } else { value.exact_text() }
}

impl Variable {
    pub fn count(&self) -> usize {
        self.length.unwrap_or(1)
    }

    pub fn size(&self) -> usize {
        self.count() * self.ty.bytes()
    }

    pub fn is_output(&self) -> bool {
        self.length.is_some() && !self.is_const
    }

    /// What an element holds at the start.
    pub fn first_value(&self, index: usize) -> Value {
        match self.values.len() {
            0 => Value::from_bits(self.ty, UNWRITTEN.into()),
            count if self.repeats || index < count => self.values[index % count],
            _ => Value::zero(self.ty),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let own = |index| self.first_value(index).bits.to_le_bytes().into_iter().take(self.ty.bytes());
        (0..self.count()).flat_map(own).collect()
    }

    /// An element, out of the bytes of the whole array.
    pub fn element(&self, bytes: &[u8], index: usize) -> Value {
        let own = &bytes[index * self.ty.bytes()..][..self.ty.bytes()];
        Value::from_bits(self.ty, own.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte)))
    }
}

impl Launch {
    /// Where each array starts among the constant arrays or among the outputs, and the sizes of those two, in bytes.
    pub fn layout(&self) -> (Vec<usize>, [usize; 2]) {
        let mut sizes = [0; 2];
        let place = |it: &Variable| {
            let size = &mut sizes[usize::from(it.is_output())];
            std::mem::replace(size, *size + it.length.map_or(0, |_| it.size().next_multiple_of(ALIGNMENT)))
        };
        (self.variables.iter().map(place).collect(), sizes)
    }

    pub fn argument_text(&self, &Argument { variable, offset }: &Argument) -> String {
        let Variable { name, length, .. } = &self.variables[variable];
        match offset {
            None if length.is_some() => format!("*{name}"),
            None | Some(0) => name.clone(),
            Some(offset) => format!("{name} {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
        }
    }

    /// As in `kernel<<<1, 32>>>(in, out)`.
    pub fn call_text(&self) -> String {
        let arguments = Vec::from_iter(self.arguments.iter().map(|it| self.argument_text(it))).join(", ");
        format!("{}<<<{}, {}>>>({arguments})", self.kernel, self.blocks, self.threads)
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let values = Vec::from_iter(self.values.iter().map(|&it| spelled(it))).join(", ");
        write!(f, "{}{} {}", if self.is_const { "const " } else { "" }, self.ty, self.name)?;
        match self.length {
            None => write!(f, " = {values}"),
            Some(length) if self.values.is_empty() => write!(f, "[{length}]"),
            Some(length) => write!(f, "[{length}] = {{{values}{}}}", if self.repeats { ", ..." } else { "" }),
        }
    }
}
