//! From the common options to backends. Every option is checked before any work starts.

use super::Common;
use crate::cuda::{
    Agreements, Arch, Backend, CodeReader, CrossChecked, Gpu, OnGpu, Recorder, Recording, Tape, Target, Toolkit,
};
use crate::error::{Error, Result};
use crate::ops::{self, Op};
use std::path::Path;
use std::sync::{Arc, Mutex};

pub struct Setup {
    common: Common,
    toolkits: Vec<Toolkit>,
    gpu: std::result::Result<&'static Gpu, &'static str>,
    tape: Option<Arc<Tape>>,
    pub agreements: Arc<Mutex<Agreements>>,
}

impl Common {
    pub fn nvcc_flags(&self) -> Result<Vec<String>> {
        Target::split_flags(&self.flags.join(" "))
    }

    pub fn architectures(&self) -> Result<Vec<Arch>> {
        self.arch.iter().map(|text| Arch::parse(text)).collect()
    }
}

/// Fails now, rather than when there is a finding to lose. The folder itself is made when it is needed.
pub fn check_writable(folder: &Path) -> Result<()> {
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(nearest).map(drop).map_err(|cause| Error::file("write findings in", folder, cause))
}

impl Setup {
    pub fn new(common: &Common) -> Result<Setup> {
        common.nvcc_flags()?;
        common.architectures()?;
        common.out.as_deref().map_or(Ok(()), check_writable)?;
        if let Some(jobs) = common.jobs {
            // It fails only if the pool is already there.
            let _ = rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global();
        }
        let toolkits = match common.nvcc.as_slice() {
            [] => vec![Toolkit::find()?],
            named => named.iter().map(|name| Toolkit::named(name)).collect::<Result<_>>()?,
        };
        let gpu = if common.no_gpu { Err("--no-gpu was given") } else { Gpu::get() };
        let tape = common.record.as_deref().filter(|_| gpu.is_ok()).map(Tape::create).transpose()?.map(Arc::new);
        Ok(Setup { common: common.clone(), toolkits, gpu, tape, agreements: Arc::default() })
    }

    /// One for each toolkit and architecture.
    pub fn backends(&self) -> Result<Vec<Box<dyn Backend>>> {
        self.backends_for(&Arch::real(self.gpu.map_or(90, |gpu| gpu.capability)), &[])
    }

    /// The same, with what to use where the options name no architecture or no flags.
    pub fn backends_for(&self, arch: &Arch, flags: &[String]) -> Result<Vec<Box<dyn Backend>>> {
        let arches = if self.common.arch.is_empty() { vec![arch.clone()] } else { self.common.architectures()? };
        let flags = if self.common.flags.is_empty() { flags.to_vec() } else { self.common.nvcc_flags()? };
        let pairs = self.toolkits.iter().flat_map(|toolkit| arches.iter().map(move |arch| (toolkit, arch)));
        pairs.map(|(toolkit, arch)| self.backend(Target::new(toolkit.clone(), arch.clone(), flags.clone())?)).collect()
    }

    fn backend(&self, target: Target) -> Result<Box<dyn Backend>> {
        if let Some(path) = &self.common.recording {
            return Ok(Box::new(Recording::open(path, target)?));
        }
        let reader = CodeReader {
            nvdisasm: target.toolkit.nvdisasm(),
            target: target.clone(),
            agreements: self.agreements.clone(),
        };
        let unfit = |gpu: &Gpu| format!("{} cannot run {}", gpu.name, target.arch);
        match self
            .gpu
            .map_err(String::from)
            .and_then(|gpu| if target.arch.runs_on(gpu.capability) { Ok(gpu) } else { Err(unfit(gpu)) })
        {
            Ok(gpu) => {
                eprintln!("{target}: running on {}", gpu.name);
                let gpu = OnGpu { target, gpu };
                let backend: Box<dyn Backend> =
                    if self.common.cross_check { Box::new(CrossChecked { gpu, reader }) } else { Box::new(gpu) };
                Ok(if let Some(tape) = self.tape.clone() {
                    Box::new(Recorder { inner: backend, tape })
                } else {
                    backend
                })
            }
            Err(why) if self.common.cross_check || self.common.record.is_some() => {
                Err(Error::Toolchain(format!("--cross-check and --record need a GPU, but {why}")))
            }
            Err(why) => {
                eprintln!("{target}: reading constants from compiled code, since {why}");
                if reader.nvdisasm.is_none() {
                    eprintln!(
                        "warning: without nvdisasm, what ptxas folds is not seen; `cufold toolkit install 13.0` brings one"
                    );
                }
                Ok(Box::new(reader))
            }
        }
    }
}

/// Those of the rows that every backend's toolkit has.
pub fn available(mut rows: Vec<&'static Op>, backends: &[Box<dyn Backend>]) -> Result<Vec<&'static Op>> {
    let first = rows.first().copied().unwrap_or(&ops::all()[0]);
    rows.retain(|op| backends.iter().all(|backend| op.since <= backend.target().toolkit.release()));
    if rows.is_empty() { Err(too_new(first)) } else { Ok(rows) }
}

pub fn too_new(op: &Op) -> Error {
    let (major, minor) = op.since;
    Error::Input(format!("`{}` needs CUDA {major}.{minor} or later; name such a toolkit with --nvcc", op.function()))
}
