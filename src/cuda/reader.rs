//! Results without a GPU: the constants that compiled code stores. Nothing is simulated.

use super::source::{self, SLOT_BYTES};
use super::store::Stores;
use super::{Backend, Build, Compiled, Kernel, OnGpu, Outcome, Results, Source, Target, ptx, sass};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::lang::{Binding, Trial, Value, Values};
use crate::oracle::Doubt;
use serde::Serialize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// The constant that each trial stores, if it stores one.
///
/// Addresses are not followed. Instead the stores must be exactly those that the source has, at its offsets and of
/// its sizes; a kernel that looks any other way is not read at all.
fn constants(stores: &Stores, kernels: &[Kernel]) -> Vec<Option<Value>> {
    let mut found = Vec::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let stores = stores.get(&source::kernel_name(index)).map_or(&[][..], Vec::as_slice);
        let outputs = source::outputs(kernel);
        let size_at = |offset: usize| {
            outputs.get(offset / SLOT_BYTES).filter(|_| offset.is_multiple_of(SLOT_BYTES)).map(|ty| ty.bytes())
        };
        let into = |slot: usize| stores.iter().filter(move |store| store.offset == slot * SLOT_BYTES);
        let as_written = stores.iter().all(|store| size_at(store.offset) == Some(store.bytes))
            && (0..outputs.len()).all(|slot| into(slot).next().is_some());
        let word =
            |slot| into(slot).next()?.constant.filter(|&bits| into(slot).all(|store| store.constant == Some(bits)));
        found.extend(source::with_slots(kernel).map(|(trial, slot)| {
            let ty = trial.case.expr.ty();
            let words = (slot..slot + ty.pieces().len()).map(word).collect::<Option<Vec<u64>>>()?;
            // Whether a guarded store happens at all depends on a runtime value.
            (as_written && !trial.case.uses(Binding::Guarded)).then(|| Value::from_words(ty, &words))
        }));
    }
    found
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub compared: u64,
    pub differing: u64,
}

impl Tally {
    fn add(&mut self, agrees: bool) {
        self.compared += 1;
        self.differing += u64::from(!agrees);
    }
}

/// How the readers fare against each other and against the GPU.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Agreements {
    pub ptx_with_machine_code: Tally,
    pub code_with_gpu: Tally,
    /// The first few cases that differed.
    pub examples: Vec<String>,
}

impl Agreements {
    fn note(&mut self, trial: &Trial, build: Build, difference: String) {
        if self.examples.len() < 10 {
            self.examples.push(format!("{} ({}): {difference}", trial.case, build.name()));
        }
    }
}

pub struct CodeReader {
    pub target: Target,
    /// Without it only the PTX is read.
    pub nvdisasm: Option<PathBuf>,
    pub agreements: Arc<Mutex<Agreements>>,
}

impl CodeReader {
    pub fn new(target: Target, agreements: Arc<Mutex<Agreements>>) -> CodeReader {
        CodeReader { nvdisasm: target.toolkit.nvdisasm(), target, agreements }
    }

    fn read(&self, compiled: &Compiled, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        if build == Build::Jit {
            return Ok(vec![Err(Doubt::NeedsGpu); kernels.iter().map(|kernel| kernel.len()).sum()]);
        }
        let in_ptx = constants(&ptx::stores(&compiled.ptx()?), kernels);
        let in_machine_code = match self.nvdisasm.as_ref().filter(|_| build.ptxas_folds()) {
            Some(nvdisasm) => constants(&sass::stores(&compiled.machine_code(nvdisasm)?), kernels),
            None => vec![None; in_ptx.len()],
        };
        let mut agreements = self.agreements.lock().expect("no holder panics");
        let trials = kernels.iter().flat_map(|kernel| kernel.iter());
        let outcome = |(trial, (early, late)): (&Trial, (Option<Value>, Option<Value>))| {
            if let Some((early, late)) = early.zip(late) {
                agreements.ptx_with_machine_code.add(early == late);
                if early != late {
                    agreements.note(
                        trial,
                        build,
                        format!("{} in the PTX, {} in the machine code", early.hex(), late.hex()),
                    );
                    return Err(Doubt::ReadersDisagree);
                }
            }
            let source = if early.is_some() { Source::Ptx } else { Source::MachineCode };
            let constant = early.or(late).ok_or(Doubt::NeedsGpu)?;
            Ok(Results { values: Values::of(constant.ty, std::iter::repeat_n(constant, trial.rows.len())), source })
        };
        Ok(trials.zip(in_ptx.into_iter().zip(in_machine_code)).map(outcome).collect())
    }
}

impl Backend for CodeReader {
    fn target(&self) -> &Target {
        &self.target
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        self.read(&*self.target.compile_kernels(kernels, build)?, kernels, build)
    }

    fn runs_code(&self) -> bool {
        false
    }
}

/// Runs on the GPU, and holds the reader to what the GPU returns.
pub struct CrossChecked {
    pub gpu: OnGpu,
    pub reader: CodeReader,
}

impl Backend for CrossChecked {
    fn target(&self) -> &Target {
        &self.gpu.target
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        let compiled = self.target().compile_kernels(kernels, build)?;
        let (read, returned) =
            (self.reader.read(&compiled, kernels, build)?, self.gpu.gpu.outcomes(compiled.code(build)?, kernels)?);
        let mut agreements = self.reader.agreements.lock().expect("no holder panics");
        for (trial, pair) in kernels.iter().flat_map(|kernel| kernel.iter()).zip(read.iter().zip(&returned)) {
            let (Ok(read), Ok(returned)) = pair else { continue };
            agreements.code_with_gpu.add(read.values == returned.values);
            if read.values != returned.values {
                let (constant, result) = (read.first().hex(), returned.first().hex());
                agreements.note(trial, build, format!("{constant} {}, {result} on the GPU", read.source.text()));
            }
        }
        Ok(returned)
    }

    fn runs_code(&self) -> bool {
        true
    }

    fn gpu(&self) -> Option<&Gpu> {
        self.gpu.gpu()
    }
}
