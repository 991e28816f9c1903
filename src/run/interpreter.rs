//! Results without a GPU: the machine code is interpreted.

use super::gpu::Work;
use super::interpreted_file::InterpretedFile;
use super::{Agreements, CodeReader, Obtained, Runner, Unit};
use crate::code::machine::{Decoder, FIRST_ADDRESS, Instruction, Module};
use crate::error::Result;
use crate::toolchain::meter::{self, Phase};
use crate::toolchain::{Build, Compiled, Target};
use crate::verdict::UndecidedReason;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub struct Interpreter {
    reader: CodeReader,
    nvdisasm: PathBuf,
    decoder: Arc<Decoder>,
    pub(super) agreements: Arc<Mutex<Agreements>>,
}

impl Interpreter {
    /// `decoder` may serve other targets with the same toolkit and architecture. The error says what is lacking.
    pub fn new(
        target: &Target,
        decoder: Arc<Decoder>,
        agreements: Arc<Mutex<Agreements>>,
    ) -> std::result::Result<Interpreter, String> {
        let nvdisasm =
            target.toolkit.nvdisasm().ok_or("there is no nvdisasm; `cufold toolkit install 13.0` brings one")?;
        if !Module::is_known(target.arch.real_number()) {
            return Err(format!("the interpreter does not know the code of {}", target.arch.real_name()));
        }
        Ok(Interpreter { reader: CodeReader(target.clone()), nvdisasm, decoder, agreements })
    }

    fn decode(&self, code: &[u8]) -> Result<Vec<Arc<Instruction>>> {
        self.decoder.decode(code, |new| self.target().disassemble(&self.nvdisasm, new, FIRST_ADDRESS))
    }

    /// The inner error names what the interpreter does not know.
    fn load(&self, compiled: &Compiled) -> Result<std::result::Result<Module, String>> {
        Module::load(&compiled.cubin()?, self.target().arch.real_number(), |code| self.decode(code))
    }

    /// The same for several cubins, whose new encodings nvdisasm lists in one go.
    pub fn load_all(&self, cubins: &[&[u8]]) -> Result<Vec<std::result::Result<Module, String>>> {
        let codes = cubins.iter().map(|it| Module::encodings(it)).collect::<Result<Vec<_>>>()?;
        let mut decoded = self.decode(&codes.concat())?.into_iter();
        let arch = self.target().arch.real_number();
        cubins
            .iter()
            .map(|it| Module::load(it, arch, |code| Ok(decoded.by_ref().take(code.len() / 16).collect())))
            .collect()
    }

    /// `None` if none of it can be interpreted. What is unknown is counted by name.
    pub(super) fn interpret(
        &self,
        compiled: &Compiled,
        unit: &dyn Unit,
        build: Build,
    ) -> Result<Option<InterpretedFile>> {
        let count = |name: &str, cases: usize| {
            *self.agreements.lock().expect("no holder panics").not_interpreted.entry(name.into()).or_default() +=
                cases as u64;
        };
        let module =
            if build == Build::JIT { Err("the code that the driver compiles".into()) } else { self.load(compiled)? };
        let Ok(module) = module.map_err(|name| count(&name, unit.count())) else { return Ok(None) };
        let work = Work { is_abandoned: self.target().toolkit.state.is_abandoned.clone(), ..unit.work() };
        let file = meter::time(Phase::Interpreting, || InterpretedFile::run(module, unit, build, work))?;
        let unknown = file.kernel_of_case.iter().filter_map(|&it| file.kernels[it].obstacle.as_ref()?.1.as_ref());
        unknown.for_each(|name| count(name, 1));
        Ok(Some(file))
    }

    pub(super) fn reader(&self) -> &CodeReader {
        &self.reader
    }
}

impl Runner for Interpreter {
    fn target(&self) -> &Target {
        &self.reader.0
    }

    /// A constant that the PTX stores rests on no model, so it is preferred where the machine code does not contradict it.
    fn run(&self, unit: &dyn Unit, build: Build) -> Result<Vec<Obtained>> {
        let compiled = self.target().compile(&unit.source(build), build)?;
        let read = self.reader.read(&compiled, unit, build)?;
        let Some(file) = self.interpret(&compiled, unit, build)? else { return Ok(read) };
        let interpreted = file.obtained(unit);
        let mut agreements = self.agreements.lock().expect("no holder panics");
        let best = |pair: (Obtained, Obtained)| match pair {
            (Ok(read), Ok(interpreted)) => {
                let agree = read.words == interpreted.words && interpreted.caveats.others.is_empty();
                agreements.ptx_with_machine_code.add(agree);
                Ok(if agree { read } else { interpreted })
            }
            (Ok(read), Err(UndecidedReason::NeedsGpu)) => Ok(read),
            (_, interpreted) => interpreted,
        };
        Ok(read.into_iter().zip(interpreted).map(best).collect())
    }

    fn prepare(&self, compiled: &Compiled) {
        // A failure is met again when the file is run.
        _ = compiled.cubin().and_then(|cubin| self.decode(&Module::encodings(&cubin)?));
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn interprets(&self) -> bool {
        true
    }
}
