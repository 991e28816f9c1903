//! Runs the toolkit's programs.

use crate::error::{Error, Result};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use wait_timeout::ChildExt;

const TIME_LIMIT: Duration = Duration::from_secs(600);

pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and standard error together.
    pub output: String,
}

impl Finished {
    pub fn first_lines(&self) -> String {
        let lines: Vec<_> = self.output.lines().filter(|line| !line.trim().is_empty()).take(12).collect();
        if lines.is_empty() { self.status.to_string() } else { lines.join("\n") }
    }
}

pub fn run(command: &mut Command) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    capture(command).map_err(|cause| Error::Toolchain(format!("cannot run {program}: {cause}")))
}

fn capture(command: &mut Command) -> std::io::Result<Finished> {
    let mut file = tempfile::tempfile()?;
    // In a group of its own, a compile outlives Ctrl-C, so that the work in hand can be finished and saved.
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?).process_group(0);
    let mut child = command.spawn()?;
    let status = match child.wait_timeout(TIME_LIMIT)? {
        Some(status) => status,
        None => {
            // SAFETY: a plain system call, on the group that was made for this child, which is not yet reaped.
            unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
            child.wait()?
        }
    };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(Finished { status, output: String::from_utf8_lossy(&bytes).into_owned() })
}
