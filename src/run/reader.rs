//! The constants that PTX stores. They are all that can be had without a GPU and without nvdisasm.

use super::{Obtained, Runner, Source, Unit, Words, kernel_name};
use crate::code::ptx;
use crate::code::store::Stores;
use crate::error::{Error, Result};
use crate::toolchain::{Build, Compiled, Target};
use crate::verdict::UndecidedReason;

/// The constant that a kernel stores into each of its outputs, which are given by offset and size in bytes.
///
/// Addresses are not followed. Instead the stores must be exactly those that the source has, at its offsets and of
/// its sizes; a kernel that looks any other way is not read at all.
pub fn constants(stores: &Stores, kernel: usize, outputs: &[(usize, usize)]) -> Vec<Option<u64>> {
    let stores = stores.get(&kernel_name(kernel)).map_or(&[][..], Vec::as_slice);
    let into = |offset: usize| stores.iter().filter(move |store| store.offset == offset);
    let as_written = stores.iter().all(|store| outputs.contains(&(store.offset, store.bytes)))
        && outputs.iter().all(|&(offset, _)| into(offset).next().is_some());
    let constant = |&(offset, bytes): &(usize, usize)| {
        let bits = into(offset)
            .next()?
            .constant
            .filter(|&it| as_written && into(offset).all(|store| store.constant == Some(it)));
        Some(bits? & u64::MAX >> (64 - 8 * bytes))
    };
    outputs.iter().map(constant).collect()
}

pub struct CodeReader(pub Target);

impl CodeReader {
    pub(super) fn read(&self, compiled: &Compiled, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        // What the driver makes of the PTX cannot be read, and PTX that was given says nothing of the toolkit.
        let is_telling = build != Build::JIT && !build.has_given_ptx();
        let stores = if is_telling { ptx::stores(&compiled.ptx()?) } else { Ok(Stores::default()) };
        let constants = unit.constants(&stores.map_err(|error| Error::Toolchain(format!("nvcc's output: {error}")))?);
        let obtained = |words: Option<_>| words.map(|it| Words::new(it, Source::Ptx)).ok_or(UndecidedReason::NeedsGpu);
        Ok(constants.into_iter().map(obtained).collect())
    }
}

impl Runner for CodeReader {
    fn target(&self) -> &Target {
        &self.0
    }

    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        self.read(&*self.0.compile(&unit.source(build), build)?, unit, build)
    }

    fn runs_code(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::machine::{Array, Choices, Decoder, FIRST_ADDRESS, Launch, Module, Trace, array_address};
    use crate::toolchain::{Arch, install::install};

    #[test]
    fn every_spelling_of_ptx_is_read_as_the_constant_that_ptxas_makes_of_it() {
        let text = include_str!("../../tests/data/spellings.ptx");
        let target = Target::new(install("13.0.88").unwrap(), Arch::real(90), Vec::new()).unwrap();
        let (compiled, nvdisasm) = (target.compile(text, Build::PTX).unwrap(), target.toolkit.nvdisasm().unwrap());
        let decode =
            |code: &[u8]| Decoder::default().decode(code, |it| target.disassemble(&nvdisasm, it, FIRST_ADDRESS));
        let (module, mut output) =
            (Module::load(&compiled.cubin().unwrap(), 90, decode).unwrap().unwrap(), vec![0; 4096]);
        // One store has a negative offset.
        let launch =
            Launch { grid: [1; 3], block: [1; 3], arguments: vec![array_address(0) + 64], dynamic_shared_bytes: 0 };
        let arrays = &mut [Array::Writable(&mut output)];
        module.run("kernel0", &[launch], arrays, Choices::default(), &mut Trace::default()).unwrap();
        for text in [text, &text.replace('\n', "\r\n")] {
            let stores = ptx::stores(text).unwrap();
            let outputs = Vec::from_iter(stores["kernel0"].iter().map(|it| (it.offset, it.bytes)));
            let stored = |&(at, bytes): &(usize, usize)| {
                Some(output[at.wrapping_add(64)..][..bytes].iter().rfold(0, |all, &it| all << 8 | u64::from(it)))
            };
            assert_eq!(outputs.len(), text.matches("[out").count());
            assert_eq!(constants(&stores, 0, &outputs), Vec::from_iter(outputs.iter().map(stored)));
        }
    }
}
