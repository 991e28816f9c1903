//! Both ends of a worker process. It says which GPUs there are, then answers one piece of work after another.

use super::driver::{self, Device};
use super::{Installed, Work};
use crate::error::RunFailure;
use crate::frames;
use crate::interrupt::leftovers;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::pipe::fcntl_setpipe_size;
use rustix::process::Pid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Holds the number of the GPU, in a process that is to be a worker.
const ROLE: &str = "CUFOLD_GPU_WORKER";
/// A driver that has to wake a GPU can take many seconds.
const START_LIMIT: Duration = Duration::from_secs(120);
/// Each time that a pipe fills, both ends must wait for a core, and all are busy compiling.
const PIPE_BYTES: usize = 1 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
const DIED: &str = "its worker died";
const NO_ANSWER: &str = "it gave no answer";
/// Parts of the names of the driver's errors that only a kernel causes.
const FAULTS: [&str; 7] = [
    "ILLEGAL_ADDRESS",
    "MISALIGNED_ADDRESS",
    "ILLEGAL_INSTRUCTION",
    "INVALID_PC",
    "INVALID_ADDRESS_SPACE",
    "HARDWARE_STACK_ERROR",
    "LAUNCH_FAILED",
];

pub(super) type Reply<T> = Result<T, String>;

/// Why a piece of work gave no output.
#[derive(Serialize, Deserialize)]
pub(super) struct Failed {
    pub cause: String,
    /// The index of the function that faulted or did not end, where that is known.
    pub function: Option<usize>,
}

impl From<String> for Failed {
    fn from(cause: String) -> Failed {
        Failed { cause, function: None }
    }
}

/// What a worker's failure says of the code that it ran.
pub(super) fn run_failure(cause: &str) -> RunFailure {
    match FAULTS.iter().any(|name| cause.contains(name)) {
        true => RunFailure::Fault,
        false if cause.contains(NO_ANSWER) || cause.contains("TIMEOUT") => RunFailure::Endless,
        false => RunFailure::Other,
    }
}

/// In a worker process, this never returns.
pub fn serve_if_asked() {
    let Some(ordinal) = std::env::var(ROLE).ok().and_then(|text| text.parse().ok()) else { return };
    let parent = parent_id();
    // A kernel that hangs must not keep this process alive after `kill -9` of the other.
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(Duration::from_millis(500));
        }
        // SAFETY: it ends the process, without waiting for the driver to clean up.
        unsafe { libc::_exit(0) }
    });
    std::process::exit(serve(ordinal).map_or(1, |()| 0));
}

fn serve(ordinal: usize) -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let named = |cause: cudarc::driver::DriverError| format!("the CUDA driver gives {:?}", cause.0);
    let opened = driver::cards().and_then(|cards| Ok((cards, Device::open(ordinal)?))).map_err(named);
    frames::send(&mut output, &opened.as_ref().map(|(cards, _)| cards))?;
    let Ok((_, device)) = opened else { return Ok(()) };
    while let Some(work) = receive_work(&mut input)? {
        let mut function = None;
        let words = device.run(work, &mut function);
        send_output(&mut output, words.map_err(|cause| Failed { cause: named(cause), function }))?;
    }
    Ok(())
}

pub(super) fn send_work(stream: &mut impl Write, work: Work) -> io::Result<()> {
    frames::send(stream, &work)?;
    frames::send_array(stream, &work.code)?;
    frames::send_array(stream, &work.input)
}

pub(super) fn receive_work(stream: &mut impl Read) -> io::Result<Option<Work>> {
    let Some(rest) = frames::receive(stream)? else { return Ok(None) };
    Ok(Some(Work { code: frames::receive_array(stream)?, input: frames::receive_array(stream)?, ..rest }))
}

pub(super) fn send_output(stream: &mut impl Write, output: Result<Vec<u64>, Failed>) -> io::Result<()> {
    frames::send(stream, &output.as_ref().map(drop))?;
    output.map_or(Ok(()), |words| frames::send_array(stream, &words))
}

pub(super) fn command(ordinal: usize) -> Command {
    // This name still works after an upgrade has replaced the program's file.
    let mut command = Command::new("/proc/self/exe");
    // Every kernel of a file is launched, so loading them one by one would only be slower.
    command.arg0("cufold-gpu-worker").env(ROLE, ordinal.to_string()).env("CUDA_MODULE_LOADING", "EAGER");
    // What the driver compiles is never run again, and would crowd a user's own code out of its cache.
    command.env("CUDA_CACHE_DISABLE", "1");
    command
}

pub(super) struct Worker {
    process: Child,
    input: ChildStdin,
    output: ChildStdout,
}

impl Worker {
    pub fn start(mut command: Command) -> Reply<(Worker, Vec<Installed>)> {
        // In a group of its own it outlives Ctrl-C, so that the work in hand can be finished.
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn();
        let mut process = spawned.map_err(|cause| format!("its worker does not start: {cause}"))?;
        leftovers().process_groups.push(Pid::from_child(&process));
        let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        for pipe in [input.as_fd(), output.as_fd()] {
            // If this fails, the pipe keeps its size.
            let _ = fcntl_setpipe_size(pipe, PIPE_BYTES);
        }
        let mut worker = Worker { process, input, output };
        worker.reply(START_LIMIT, &AtomicBool::new(false)).map(|cards| (worker, cards))
    }

    pub fn run(&mut self, work: Work, limit: Duration) -> Result<Vec<u64>, Failed> {
        let is_abandoned = work.is_abandoned.clone();
        send_work(&mut self.input, work).map_err(|cause| format!("its worker is gone: {cause}"))?;
        self.reply::<(), Failed>(limit, &is_abandoned)?;
        frames::receive_array(&mut self.output).map_err(|_| DIED.to_string().into())
    }

    fn reply<T: DeserializeOwned, E: DeserializeOwned + From<String>>(
        &mut self,
        limit: Duration,
        is_abandoned: &AtomicBool,
    ) -> Result<T, E> {
        let (started, timeout) = (Instant::now(), Timespec::try_from(WATCH_INTERVAL).ok());
        loop {
            let ready = poll(&mut [PollFd::new(&self.output, PollFlags::IN)], timeout.as_ref());
            match ready {
                Ok(0) if started.elapsed() >= limit || is_abandoned.load(Relaxed) => {
                    return Err(format!("{NO_ANSWER} in {limit:?}").into());
                }
                Ok(0) | Err(Errno::INTR) => {}
                _ => return frames::receive(&mut self.output).ok().flatten().unwrap_or(Err(DIED.to_string().into())),
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        leftovers().process_groups.retain(|&group| group != Pid::from_child(&self.process));
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
