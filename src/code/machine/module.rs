//! Loads a cubin as the driver does: its code, constant banks, variables and relocations.

use super::constants::DriverLayout;
use super::memory::GLOBALS;
use super::{Instruction, lines};
use crate::error::{Error, Result};
use object::elf::SHF_EXECINSTR;
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, SectionIndex, SymbolKind,
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The address of a module's first instruction. Each takes 16 bytes.
pub const CODE: u64 = 0x7c00_0000_0000;
/// The address of every function that the driver supplies, such as `vprintf` and `free`.
pub const DRIVER_FUNCTION: u64 = 0x7b00_0000_0000;
/// The attribute in a kernel's `.nv.info` that describes one parameter.
const PARAMETER_INFO: u8 = 0x17;
/// The format of attributes that have a length.
const SIZED: u8 = 4;

#[derive(Clone, Default)]
pub struct Kernel {
    /// The places of the instructions of its section. It starts with the first.
    pub code: std::ops::Range<usize>,
    /// The offset and the size of each, in order.
    pub parameters: Vec<(usize, usize)>,
    pub shared_bytes: usize,
    /// Those that it does not share with the other kernels.
    pub banks: Vec<(u64, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Module {
    pub(super) layout: DriverLayout,
    pub(super) code: Vec<Arc<Instruction>>,
    pub(super) kernels: FxHashMap<String, Kernel>,
    pub(super) banks: Vec<(u64, Vec<u8>)>,
    /// The first values of the `__device__` variables.
    pub(super) globals: Vec<u8>,
    /// How many ordinary and uniform registers its code names.
    pub(super) register_counts: [u16; 2],
    /// For each instruction, if ptxas had `-lineinfo`.
    pub ptx_lines: Vec<u32>,
    /// The name and the addresses of each `__device__` variable.
    pub variables: Vec<(String, std::ops::Range<u64>)>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Toolchain(format!("nvcc wrote a damaged cubin: {cause}"))
}

fn parameters(mut info: &[u8]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    while let [format, attribute, low, high, rest @ ..] = info {
        let length = if *format == SIZED { u16::from_le_bytes([*low, *high]).into() } else { 0 };
        let (value, rest) = rest.split_at_checked(length).unwrap_or_default();
        if let (PARAMETER_INFO, [_, _, ordinal, offset, _, size]) = (*attribute, value.as_chunks().0) {
            let [ordinal, offset, size] = [ordinal, offset, size].map(|it| usize::from(u16::from_le_bytes(*it)));
            found.push((ordinal, (offset, size >> 2)));
        }
        info = rest;
    }
    found.sort_unstable();
    found.into_iter().map(|it| it.1).collect()
}

/// A value that the loader puts at an offset of a section.
struct Relocation {
    offset: usize,
    kind: u32,
    /// `None` for a variable that the module lacks.
    value: Option<u64>,
}

impl Relocation {
    /// What is added to the immediate of an instruction.
    fn in_code(&self) -> Option<u64> {
        match self.kind {
            0x37 | 0x38 | 0x3e => Some(self.value? & 0xffff_ffff),
            0x39 | 0x3f => Some(self.value? >> 32),
            // The target of a call.
            0x3a | 0x4b => self.value,
            _ => None,
        }
    }

    fn apply(&self, data: &mut [u8]) -> Option<()> {
        let (bytes, shift) = match self.kind {
            1 => (4, 0),
            2 | 4 | 0x23 => (8, 0),
            // One byte of an address.
            0x4c..=0x5b => (1, 8 * ((self.kind - 0x4c) % 8)),
            _ => return None,
        };
        let (place, mut old) = (data.get_mut(self.offset..)?.get_mut(..bytes)?, [0; 8]);
        old[..bytes].copy_from_slice(place);
        place.copy_from_slice(&u64::from_le_bytes(old).wrapping_add(self.value? >> shift).to_le_bytes()[..bytes]);
        Some(())
    }
}

/// `addresses` has those of the sections of code and of global memory. Any other counts from zero.
fn relocations(
    file: &object::File,
    section: &object::Section,
    addresses: &FxHashMap<SectionIndex, u64>,
) -> Vec<Relocation> {
    let is_function = |it: &object::Symbol| it.kind() == SymbolKind::Text;
    let relocation = |(offset, it): (u64, object::Relocation)| {
        let symbol = if let RelocationTarget::Symbol(it) = it.target() { file.symbol_by_index(it).ok() } else { None };
        let address =
            symbol.as_ref().and_then(|it| Some(addresses.get(&it.section_index()?).unwrap_or(&0) + it.address()));
        let address = address.or(symbol.filter(is_function).map(|_| DRIVER_FUNCTION));
        let kind = if let RelocationFlags::Elf { r_type } = it.flags() { r_type.0 } else { 0 };
        Relocation { offset: offset as usize, kind, value: address.map(|own| own.wrapping_add_signed(it.addend())) }
    };
    section.relocations().map(relocation).collect()
}

/// The sections that have an address, one after another.
struct Placed {
    code: Vec<u8>,
    globals: Vec<u8>,
    addresses: FxHashMap<SectionIndex, u64>,
}

impl Placed {
    fn of(file: &object::File) -> Result<Placed> {
        let (mut code, mut globals, mut addresses) = (Vec::new(), Vec::new(), FxHashMap::default());
        for section in file.sections() {
            let (name, data) = (section.name().map_err(damaged)?, section.data().map_err(damaged)?);
            let is_code =
                matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(SHF_EXECINSTR));
            if is_code && name.starts_with(".text.") {
                addresses.insert(section.index(), CODE + code.len() as u64);
                code.extend(data);
            } else if name.starts_with(".nv.global") {
                let start = globals.len();
                addresses.insert(section.index(), GLOBALS + start as u64);
                globals.extend(data);
                globals.resize((start + section.size() as usize).next_multiple_of(256), 0);
            }
        }
        Ok(Placed { code, globals, addresses })
    }
}

impl Module {
    /// What `load` will ask to have decoded.
    pub fn encodings(cubin: &[u8]) -> Result<Vec<u8>> {
        Ok(Placed::of(&object::File::parse(cubin).map_err(damaged)?)?.code)
    }

    /// In bytes. `None` if the cubin has no such kernel.
    pub fn parameter_sizes(cubin: &[u8], kernel: &str) -> Result<Option<Vec<usize>>> {
        let file = object::File::parse(cubin).map_err(damaged)?;
        let info = file.section_by_name(&format!(".nv.info.{kernel}")).map(|it| it.data().map_err(damaged));
        Ok(info.transpose()?.map(|info| parameters(info).into_iter().map(|it| it.1).collect()))
    }

    /// Whether the interpreter knows the code of the architecture with this number.
    pub fn is_known(arch: u32) -> bool {
        DriverLayout::of(arch).is_some()
    }

    /// `decode` is given all the encodings at once. The inner error names what the interpreter does not know.
    pub fn load(
        cubin: &[u8],
        arch: u32,
        decode: impl FnOnce(&[u8]) -> Result<Vec<Arc<Instruction>>>,
    ) -> Result<std::result::Result<Module, String>> {
        let Some(layout) = DriverLayout::of(arch) else { return Ok(Err(format!("the code of sm_{arch}"))) };
        let file = object::File::parse(cubin).map_err(damaged)?;
        let Placed { code, globals, addresses } = Placed::of(&file)?;
        let (code, kernels, banks) = (decode(&code)?, FxHashMap::default(), Vec::new());
        let variable = |symbol: object::Symbol| {
            let start = addresses.get(&symbol.section_index()?).filter(|&&it| it >= GLOBALS)? + symbol.address();
            Some((symbol.name().ok().filter(|_| symbol.size() > 0)?.into(), start..start + symbol.size()))
        };
        let (ptx_lines, variables) = (Vec::new(), file.symbols().filter_map(variable).collect());
        let mut module =
            Module { layout, code, kernels, banks, globals, register_counts: [0; 2], ptx_lines, variables };
        for section in file.sections() {
            let (name, data) = (section.name().map_err(damaged)?, section.data().map_err(damaged)?);
            let relocations = || relocations(&file, &section, &addresses);
            if let Some(kernel) = name.strip_prefix(".nv.shared.") {
                module.kernel(kernel).shared_bytes = section.size() as usize;
            } else if module.add(name, data, addresses.get(&section.index()).copied(), relocations).is_none() {
                return Ok(Err("a relocation in the code's constants or variables".into()));
            }
        }
        for counts in module.code.iter().map(|it| it.effects.register_counts) {
            module.register_counts = [0, 1].map(|it| counts[it].max(module.register_counts[it]));
        }
        Ok(Ok(module))
    }

    /// All its instructions, by their places.
    pub fn code(&self) -> &[Arc<Instruction>] {
        &self.code
    }

    /// The size of each of a kernel's parameters, and of the shared memory that it declares, in bytes.
    pub fn sizes(&self, kernel: &str) -> Option<(Vec<usize>, usize)> {
        self.kernels.get(kernel).map(|it| (it.parameters.iter().map(|it| it.1).collect(), it.shared_bytes))
    }

    fn kernel(&mut self, name: &str) -> &mut Kernel {
        self.kernels.entry(name.into()).or_default()
    }

    /// Takes in one section. `None` if its data has a relocation of an unknown kind.
    fn add(
        &mut self,
        name: &str,
        data: &[u8],
        address: Option<u64>,
        relocations: impl Fn() -> Vec<Relocation>,
    ) -> Option<()> {
        if let Some((kernel, address)) = name.strip_prefix(".text.").zip(address) {
            let start = (address - CODE) as usize / 16;
            self.kernel(kernel).code = start..start + data.len() / 16;
            for relocation in relocations() {
                let instruction = self.code.get_mut(start + relocation.offset / 16)?;
                *instruction = Arc::new(instruction.relocated(relocation.in_code()));
            }
        } else if let Some(address) = address {
            let own = &mut self.globals[(address - GLOBALS) as usize..];
            relocations().iter().try_for_each(|it| it.apply(own))?;
        } else if name == lines::SECTION {
            let mut data = data.to_vec();
            relocations().iter().try_for_each(|it| it.apply(&mut data))?;
            self.ptx_lines = lines::ptx_lines(&data, self.code.len()).unwrap_or_default();
        } else if let Some(kernel) = name.strip_prefix(".nv.info.") {
            self.kernel(kernel).parameters = parameters(data);
        } else if let Some(rest) = name.strip_prefix(".nv.constant") {
            let (number, kernel) = rest.split_once('.').map_or((rest, None), |it| (it.0, Some(it.1)));
            let Ok(number @ 1..) = number.parse() else { return Some(()) };
            let mut data = data.to_vec();
            data.resize(data.len().next_multiple_of(4), 0);
            relocations().iter().try_for_each(|it| it.apply(&mut data))?;
            match kernel {
                Some(kernel) => self.kernel(kernel).banks.push((number, data)),
                None => self.banks.push((number, data)),
            }
        }
        Some(())
    }

    pub(super) fn bank<'a>(&'a self, kernel: &'a Kernel, number: u64) -> Option<&'a [u8]> {
        kernel.banks.iter().chain(&self.banks).find(|it| it.0 == number).map(|it| it.1.as_slice())
    }
}
