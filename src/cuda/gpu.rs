//! Runs compiled kernels through the CUDA driver, which is loaded only if it is there.

use super::source::{self, Input, SLOT_BYTES, UNWRITTEN};
use super::{Backend, Build, Kernel, Outcome, Results, Source, Target};
use crate::error::{Error, Result};
use crate::lang::Value;
use cudarc::driver::{CudaContext, DevicePtr, DriverError, LaunchConfig, PushKernelArg, sys};
use cudarc::nvrtc::Ptx;
use std::sync::{Arc, OnceLock};

/// A block of this size fits whatever number of registers a kernel takes.
const THREADS: usize = 256;

pub struct Gpu {
    context: Arc<CudaContext>,
    pub name: String,
    /// As in the architecture's name: 90 for compute capability 9.0.
    pub capability: u32,
}

impl Gpu {
    /// The first GPU, or why there is none.
    pub fn get() -> std::result::Result<&'static Gpu, &'static str> {
        static GPU: OnceLock<std::result::Result<Gpu, String>> = OnceLock::new();
        GPU.get_or_init(Gpu::open).as_ref().map_err(String::as_str)
    }

    fn open() -> std::result::Result<Gpu, String> {
        // SAFETY: this only tries to load the driver's library. Without it, every other call would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err("no CUDA driver is installed".into());
        }
        let open = || {
            let context = CudaContext::new(0)?;
            let (major, minor) = context.compute_capability()?;
            Ok(Gpu { name: context.name()?, capability: (major * 10 + minor) as u32, context })
        };
        open().map_err(|cause: DriverError| format!("the CUDA driver gives {:?}", cause.0))
    }

    /// Gives each kernel's output slots, row after row.
    fn run(&self, cubin: Vec<u8>, kernels: &[Kernel]) -> std::result::Result<Vec<Vec<u64>>, DriverError> {
        let module = self.context.load_module(Ptx::from_binary(cubin))?;
        let stream = self.context.new_stream()?;
        let inputs: Vec<Vec<u64>> = kernels.iter().map(|kernel| laid_out(kernel, &source::loads(kernel))).collect();
        let sizes: Vec<usize> = kernels.iter().map(|kernel| kernel.len() * row_count(kernel)).collect();
        // One slot more, since an allocation cannot be empty.
        let input = stream.clone_htod(&[inputs.concat(), vec![0]].concat())?;
        let output = stream.clone_htod(&vec![UNWRITTEN; sizes.iter().sum::<usize>() + 1])?;
        let (mut input_at, mut output_at) = (input.device_ptr(&stream).0, output.device_ptr(&stream).0);

        for (index, kernel) in kernels.iter().enumerate() {
            let function = module.load_function(&source::kernel_name(index))?;
            let (rows, parameters) = (row_count(kernel), source::parameters(kernel));
            let (loads, arguments) = (inputs[index].len() / rows, laid_out(kernel, &parameters));
            let at_once = if parameters.is_empty() && loads > 0 { THREADS } else { 1 };
            for row in (0..rows).step_by(at_once) {
                let threads = at_once.min(rows - row);
                let mut launch = stream.launch_builder(&function);
                launch.arg(&input_at).arg(&output_at);
                // The driver copies as many bytes as each parameter has, and the low ones come first.
                for argument in &arguments[row * parameters.len()..][..parameters.len()] {
                    launch.arg(argument);
                }
                let config =
                    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (threads as u32, 1, 1), shared_mem_bytes: 0 };
                // SAFETY: the kernel was written from the same trials, and each thread stays within its row.
                unsafe { launch.launch(config) }?;
                input_at += (threads * loads * SLOT_BYTES) as u64;
                output_at += (threads * kernel.len() * SLOT_BYTES) as u64;
            }
        }
        let mut slots = stream.clone_dtoh(&output)?.into_iter();
        stream.synchronize()?;
        Ok(sizes.into_iter().map(|size| slots.by_ref().take(size).collect()).collect())
    }
}

fn row_count(kernel: Kernel) -> usize {
    kernel.iter().map(|trial| trial.rows.len()).max().unwrap_or(1)
}

/// The bits of some inputs, row after row.
fn laid_out(kernel: Kernel, inputs: &[Input]) -> Vec<u64> {
    (0..row_count(kernel)).flat_map(|row| inputs.iter().map(move |input| input.value(kernel, row).bits)).collect()
}

pub struct OnGpu {
    pub target: Target,
    pub gpu: &'static Gpu,
}

impl OnGpu {
    pub(super) fn outcomes(&self, cubin: Vec<u8>, kernels: &[Kernel]) -> Result<Vec<Outcome>> {
        // The driver is not told the length, so it must not be given a damaged file.
        object::File::parse(cubin.as_slice())
            .map_err(|cause| Error::Toolchain(format!("nvcc wrote a damaged cubin: {cause}")))?;
        let outputs = self.gpu.run(cubin, kernels).map_err(|cause| {
            let (gpu, code) = (&self.gpu.name, cause.0);
            Error::Toolchain(format!(
                "{gpu} failed with {code:?} on code from {}; --no-gpu works without it",
                self.target
            ))
        })?;
        let mut outcomes = Vec::new();
        for (kernel, slots) in kernels.iter().zip(outputs) {
            for (index, trial) in kernel.iter().enumerate() {
                let value = |row| Value::from_bits(trial.case.expr.ty(), slots[row * kernel.len() + index]);
                outcomes.push(Ok(Results { values: (0..trial.rows.len()).map(value).collect(), source: Source::Gpu }));
            }
        }
        Ok(outcomes)
    }
}

impl Backend for OnGpu {
    fn target(&self) -> &Target {
        &self.target
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        self.outcomes(self.target.compile(&source::file(kernels), build)?.cubin()?, kernels)
    }

    fn runs_code(&self) -> bool {
        true
    }
}
