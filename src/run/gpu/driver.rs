//! The calls to the CUDA driver, which is loaded only if it is there.

use super::{Card, Installed, Work};
use cudarc::driver::{CudaContext, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg, result, sys};
use cudarc::nvrtc::Ptx;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Most launches that have a limit end sooner than a thread that sleeps would get a core again.
const LONGEST_SPIN: Duration = Duration::from_micros(500);

pub fn is_installed() -> bool {
    // SAFETY: this only tries to load the driver's library. Without it, every other call would panic.
    unsafe { sys::is_culib_present() }
}

pub struct Device(Arc<CudaContext>);

fn version() -> String {
    let mut cuda = 0;
    // SAFETY: the call writes one int.
    unsafe { sys::cuDriverGetVersion(&mut cuda) };
    let about = std::fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let is_release = |word: &&str| word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
    let supports = format!("for CUDA {}.{}", cuda / 1000, cuda % 1000 / 10);
    about.split_whitespace().find(is_release).map_or(supports.clone(), |release| format!("{release}, {supports}"))
}

/// Every GPU of the machine, in the driver's order.
pub(super) fn cards() -> Result<Vec<Installed>, DriverError> {
    use sys::CUdevice_attribute::*;
    let card = |ordinal| {
        let device = result::device::get(ordinal)?;
        // SAFETY: the device is one that the driver has just given.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) };
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let capability = (10 * major + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32;
        let is_exclusive =
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? != sys::CUcomputemode::CU_COMPUTEMODE_DEFAULT as i32;
        Ok(Installed {
            card: Card { name: result::device::get_name(device)?, capability, driver: version() },
            is_exclusive,
        })
    };
    (0..CudaContext::device_count()?).map(card).collect()
}

/// Waits for what was launched. Only an answer that was asked for after the limit counts as too late.
fn wait(stream: &CudaStream, limit: Duration) -> Result<(), DriverError> {
    let started = Instant::now();
    loop {
        let waited = started.elapsed();
        // SAFETY: the stream is alive, and its context is bound to this thread.
        match unsafe { sys::cuStreamQuery(stream.cu_stream()) } {
            sys::CUresult::CUDA_ERROR_NOT_READY if waited > limit => return sys::CUresult::CUDA_ERROR_TIMEOUT.result(),
            sys::CUresult::CUDA_ERROR_NOT_READY if waited > LONGEST_SPIN => std::thread::sleep(LONGEST_SPIN),
            sys::CUresult::CUDA_ERROR_NOT_READY => std::hint::spin_loop(),
            answer => return answer.result(),
        }
    }
}

impl Device {
    pub fn open(ordinal: usize) -> Result<Device, DriverError> {
        // By default a wait spins, on a core that nvcc could use.
        let (device, sleeps) = (result::device::get(ordinal as i32)?, sys::CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC);
        // SAFETY: the device is one that the driver has just given.
        unsafe { sys::cuDevicePrimaryCtxSetFlags_v2(device, sleeps as u32) }.result()?;
        CudaContext::new(ordinal).map(Device)
    }

    /// After a failure, `failing` has the function to blame, if each launch was waited for.
    pub fn run(&self, mut work: Work, failing: &mut Option<usize>) -> Result<Vec<u64>, DriverError> {
        if let Some(bytes) = work.stack_bytes {
            self.0.bind_to_thread()?;
            // SAFETY: a plain call, for the context that is bound to this thread.
            unsafe { sys::cuCtxSetLimit(sys::CUlimit::CU_LIMIT_STACK_SIZE, bytes) }.result()?;
        }
        let module = self.0.load_module(Ptx::from_binary(std::mem::take(&mut work.code)))?;
        let functions = work.functions.iter().map(|name| module.load_function(name)).collect::<Result<Vec<_>, _>>()?;
        let stream = self.0.default_stream();
        // One word more, since an allocation cannot be empty.
        work.input.push(0);
        let (input, fill) = (stream.clone_htod(&work.input)?, u64::from_le_bytes([work.fill; 8]));
        let output = stream.clone_htod(&work.output_at_start(0..work.output_words + 1, fill))?;
        let (input_at, output_at) = (input.device_ptr(&stream).0, output.device_ptr(&stream).0);
        for launch in &work.launches {
            let arrays = [input_at + 8 * launch.input_at as u64, output_at + 8 * launch.output_at as u64];
            let (mut words, mut starts) = (Vec::new(), Vec::new());
            for argument in &launch.arguments {
                starts.push(words.len());
                argument.append_to(&mut words, arrays);
            }
            let mut builder = stream.launch_builder(&functions[launch.function]);
            starts.into_iter().for_each(|start| _ = builder.arg(&words[start]));
            let (grid_dim, block_dim) = (launch.grid.into(), launch.block.into());
            let shared_mem_bytes = launch.dynamic_shared_bytes;
            if shared_mem_bytes > 0 {
                let most = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                functions[launch.function].set_attribute(most, shared_mem_bytes as i32)?;
            }
            // SAFETY: the launches were planned from what the kernels were written from, and stay within the arrays.
            unsafe { builder.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes }) }?;
            if let Err(error) = work.launch_limit.map_or(Ok(()), |limit| wait(&stream, limit)) {
                // To free these would wait for the kernel. The worker is replaced after any error.
                std::mem::forget((module, functions, input, output));
                *failing = Some(launch.function);
                return Err(error);
            }
        }
        stream.synchronize()?;
        let mut words = stream.clone_dtoh(&output)?;
        stream.synchronize()?;
        words.pop();
        Ok(words)
    }
}
