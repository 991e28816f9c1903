//! How a kernel is started, and what its memory holds then.

use crate::error::{Error, Result};
use crate::number::{Ty, Value};
use crate::run::UNWRITTEN;
use std::fmt::{self, Display};

/// As `cudaMalloc` aligns an allocation.
const ALIGNMENT: usize = 256;

/// Of all arrays together.
pub const MOST_ELEMENTS: usize = 1 << 22;
/// A longer run of zeros is left out of an array's values.
const MOST_ZEROS_LISTED: usize = 32;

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
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub variables: Vec<Variable>,
    /// For each parameter. Several are the members of a struct, with nothing between them.
    pub arguments: Vec<Vec<Argument>>,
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

    pub fn parameter_text(&self, members: &[Argument]) -> String {
        let text = Vec::from_iter(members.iter().map(|it| self.argument_text(it))).join(", ");
        if members.len() == 1 { text } else { format!("{{{text}}}") }
    }

    /// In bytes.
    pub fn size_of(&self, argument: &Argument) -> usize {
        argument.offset.map_or(self.variables[argument.variable].size(), |_| 8)
    }

    /// Fails unless the arguments fit parameters of these sizes.
    pub fn check_sizes(&self, sizes: &[usize]) -> Result<()> {
        let (name, wanted, given) = (&self.kernel, sizes.len(), self.arguments.len());
        if wanted != given {
            return Err(Error::Input(format!("`{name}` takes {wanted} arguments, and its launch gives {given}")));
        }
        self.arguments.iter().zip(sizes).try_for_each(|(members, &wanted)| {
            let (given, text) =
                (members.iter().map(|it| self.size_of(it)).sum::<usize>(), self.parameter_text(members));
            let wrong =
                || Error::Input(format!("`{text}` has {given} bytes, and its parameter of `{name}` has {wanted}"));
            (given == wanted).then_some(()).ok_or_else(wrong)
        })
    }

    pub fn thread_count(&self) -> u64 {
        self.grid.iter().chain(&self.block).map(|&it| u64::from(it)).product()
    }

    /// The grid, the block, and any dynamic shared memory.
    pub fn shape_texts(&self) -> Vec<String> {
        let extent =
            |[x, y, z]: [u32; 3]| if [y, z] == [1; 2] { x.to_string() } else { format!("dim3({x}, {y}, {z})") };
        let shared = (self.dynamic_shared_bytes > 0).then(|| self.dynamic_shared_bytes.to_string());
        [extent(self.grid), extent(self.block)].into_iter().chain(shared).collect()
    }

    /// As in `kernel<<<1, 32>>>(in, out)`.
    pub fn call_text(&self) -> String {
        let arguments = Vec::from_iter(self.arguments.iter().map(|it| self.parameter_text(it))).join(", ");
        format!("{}<<<{}>>>({arguments})", self.kernel, self.shape_texts().join(", "))
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut items, mut index) = (Vec::new(), 0);
        for run in self.values.chunk_by(|a, b| (a.bits == 0) == (b.bits == 0)) {
            index += run.len();
            if run[0].bits == 0 && run.len() > MOST_ZEROS_LISTED {
                items.push(format!("[{}] = {}", index - 1, spelled(run[0])));
            } else {
                items.extend(run.iter().map(|&it| spelled(it)));
            }
        }
        let values = items.join(", ");
        write!(f, "{}{} {}", if self.is_const { "const " } else { "" }, self.ty, self.name)?;
        match self.length {
            None => write!(f, " = {values}"),
            Some(length) if self.values.is_empty() => write!(f, "[{length}]"),
            Some(length) => write!(f, "[{length}] = {{{values}{}}}", if self.repeats { ", ..." } else { "" }),
        }
    }
}
