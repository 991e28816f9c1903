//! Finds nvcc and learns what it is.

use super::{install, run};
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Variables through which the environment could change a build without a finding recording it.
const STRAY_FLAGS: [&str; 5] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS", "CUDAFE_FLAGS", "NVVM_FLAGS"];

#[derive(Clone, Debug)]
pub struct Toolkit {
    pub nvcc: PathBuf,
    /// Such as `13.0.88`.
    pub version: String,
}

impl Toolkit {
    /// The first of `CUDA_HOME`, `PATH` and the newest toolkit in our own cache.
    pub fn find() -> Result<Toolkit> {
        let home =
            std::env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("bin/nvcc")).filter(|nvcc| nvcc.is_file());
        let nvcc = home.or_else(|| which::which("nvcc").ok()).or_else(|| install::installed().pop());
        Toolkit::at(&nvcc.ok_or_else(|| {
            Error::Toolchain(
                "no nvcc in CUDA_HOME, on PATH or in cufold's cache; \
                 run `cufold toolkit install 13.0`, or name one with --nvcc PATH"
                    .into(),
            )
        })?)
    }

    /// `name` is a program, a toolkit's folder, or the version of a toolkit in the cache.
    pub fn named(name: &Path) -> Result<Toolkit> {
        let nvcc = if name.is_dir() { which::which(name.join("bin/nvcc")) } else { which::which(name) };
        let nvcc = nvcc.ok().or_else(|| install::installed_version(name.to_str()?));
        Toolkit::at(&nvcc.ok_or_else(|| {
            Error::Toolchain(format!(
                "there is no nvcc at {}; give --nvcc its path, or a version from `cufold toolkit list`, \
                 or get one with `cufold toolkit install 13.0`",
                name.display()
            ))
        })?)
    }

    pub fn at(nvcc: &Path) -> Result<Toolkit> {
        let said = run(Command::new(nvcc).arg("--version"))?;
        let version = said.output.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
        let version =
            version.filter(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.')).ok_or_else(|| {
                Error::Toolchain(format!(
                    "{} does not answer --version as nvcc does:\n{}",
                    nvcc.display(),
                    said.first_lines()
                ))
            })?;
        Ok(Toolkit { nvcc: nvcc.into(), version: version.into() })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.nvcc);
        STRAY_FLAGS.iter().fold(&mut command, Command::env_remove);
        command
    }

    /// The major and the minor version.
    pub fn release(&self) -> (u32, u32) {
        let numbers = version_numbers(&self.version);
        (numbers.first().copied().unwrap_or(0), numbers.get(1).copied().unwrap_or(0))
    }

    /// The numbers of the architectures that it compiles for.
    pub fn architectures(&self) -> Result<Vec<u32>> {
        let said = run(self.command().arg("--list-gpu-code"))?;
        let mut numbers: Vec<u32> =
            said.output.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// Its own disassembler, or else any other.
    pub fn nvdisasm(&self) -> Option<PathBuf> {
        let beside =
            |nvcc: &Path| Some(nvcc.canonicalize().ok()?.with_file_name("nvdisasm")).filter(|path| path.is_file());
        beside(&self.nvcc).or_else(|| which::which("nvdisasm").ok()).or_else(|| beside(&install::installed().pop()?))
    }
}

pub fn version_numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}
