//! A toolkit, an architecture and flags: what a finding belongs to, and how to compile for it.

use super::{Toolkit, run};
use crate::error::{Error, Result};
use crate::oracle::Flags;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use tempfile::TempDir;

/// The flags that cufold sets itself.
const RESERVED: [&str; 14] = [
    "arch",
    "gpu-architecture",
    "code",
    "gpu-code",
    "gencode",
    "generate-code",
    "o",
    "output-file",
    "ptx",
    "cubin",
    "fatbin",
    "c",
    "E",
    "dryrun",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Build {
    #[serde(rename = "-O3")]
    Optimised,
    #[serde(rename = "-G")]
    Debug,
    /// Optimised PTX that ptxas leaves alone, which tells the two stages apart.
    #[serde(rename = "-O3 -Xptxas -O0")]
    PlainAssembly,
}

impl Build {
    pub const BOTH: [Build; 2] = [Build::Optimised, Build::Debug];

    pub fn flags(self) -> &'static str {
        match self {
            Build::Optimised => "-O3",
            Build::Debug => "-G",
            Build::PlainAssembly => "-O3 -Xptxas -O0",
        }
    }
}

/// A virtual and a real architecture, each a number with perhaps a letter, as in `90a`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arch {
    compute: String,
    sm: String,
}

fn number(name: &str) -> Option<u32> {
    let digits = name.strip_suffix(['a', 'f']).unwrap_or(name);
    digits.parse().ok().filter(|_| digits.chars().all(|c| c.is_ascii_digit()))
}

impl Arch {
    pub fn real(number: u32) -> Arch {
        Arch { compute: number.to_string(), sm: number.to_string() }
    }

    pub fn parse(text: &str) -> Result<Arch> {
        let names = match text.split_once(':') {
            Some((compute, sm)) => compute.strip_prefix("compute_").zip(sm.strip_prefix("sm_")),
            None => text.strip_prefix("sm_").map(|name| (name, name)),
        };
        match names.map(|(compute, sm)| (compute, sm, number(compute).zip(number(sm)))) {
            Some((compute, sm, Some((from, to)))) if from <= to => Ok(Arch { compute: compute.into(), sm: sm.into() }),
            Some((.., Some(_))) => {
                Err(Error::Input(format!("in `{text}`, the PTX is newer than the GPU; swap the numbers")))
            }
            _ => Err(Error::Input(format!("unknown architecture `{text}`; write one like sm_90 or compute_90:sm_120"))),
        }
    }

    /// Machine code runs on GPUs of its own major version, from its own minor version up.
    pub fn runs_on(&self, gpu: u32) -> bool {
        number(&self.sm).is_some_and(|own| own == gpu || (own / 10 == gpu / 10 && own < gpu && !self.sm.ends_with('a')))
    }

    fn flag(&self) -> String {
        if self.compute == self.sm {
            format!("-arch=sm_{}", self.sm)
        } else {
            format!("-gencode=arch=compute_{},code=sm_{}", self.compute, self.sm)
        }
    }
}

impl std::fmt::Display for Arch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.compute != self.sm {
            write!(f, "compute_{}:", self.compute)?;
        }
        write!(f, "sm_{}", self.sm)
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    pub toolkit: Toolkit,
    pub arch: Arch,
    pub flags: Vec<String>,
}

/// A compiled file, which lives as long as this does.
pub struct Compiled {
    folder: TempDir,
}

impl Compiled {
    pub fn cubin_path(&self) -> PathBuf {
        self.folder.path().join("batch.cubin")
    }

    pub fn cubin(&self) -> Result<Vec<u8>> {
        std::fs::read(self.cubin_path()).map_err(|cause| Error::Toolchain(format!("nvcc wrote no cubin: {cause}")))
    }

    pub fn ptx(&self) -> Result<String> {
        let mut files = self.folder.path().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let text =
            files.find(|path| path.extension().is_some_and(|it| it == "ptx")).and_then(|path| std::fs::read(path).ok());
        text.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .ok_or_else(|| Error::Toolchain("nvcc kept no PTX".into()))
    }
}

impl Target {
    pub fn new(toolkit: Toolkit, arch: Arch, flags: Vec<String>) -> Result<Target> {
        let known = toolkit.architectures()?;
        if !known.is_empty()
            && ![&arch.compute, &arch.sm].iter().all(|name| number(name).is_some_and(|n| known.contains(&n)))
        {
            let names: Vec<_> = known.iter().map(|n| format!("sm_{n}")).collect();
            let (version, names) = (&toolkit.version, names.join(", "));
            return Err(Error::Input(format!("unknown architecture `{arch}`: nvcc {version} compiles for {names}")));
        }
        Ok(Target { toolkit, arch, flags })
    }

    /// Splits `--flags` as a shell would.
    pub fn split_flags(text: &str) -> Result<Vec<String>> {
        let flags = shlex::split(text).ok_or_else(|| Error::Input(format!("--flags has an unclosed quote: {text}")))?;
        for flag in &flags {
            let name = flag.split('=').next().unwrap_or_default();
            if name.starts_with('-') && RESERVED.contains(&name.trim_start_matches('-')) {
                return Err(Error::Input(format!(
                    "--flags cannot hold `{flag}`: cufold picks the output, and --arch the architecture"
                )));
            } else if flag.contains(char::is_control) || flag.contains(['`', '$']) {
                // nvcc hands its arguments on through a shell.
                return Err(Error::Input(format!(
                    "--flags cannot hold {flag:?}: nvcc would pass it to a shell; spell out the value"
                )));
            }
        }
        Ok(flags)
    }

    pub fn oracle_flags(&self) -> Flags {
        Flags::read(&self.flags)
    }

    pub fn flags_text(&self) -> String {
        let quoted = |flag: &String| match flag.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,./+:".contains(c)) {
            true if !flag.is_empty() => flag.clone(),
            _ => format!("'{}'", flag.replace('\'', r"'\''")),
        };
        self.flags.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }

    /// nvcc's arguments for a build, apart from the files.
    pub fn arguments(&self, build: Build) -> Vec<String> {
        build.flags().split(' ').map(String::from).chain([self.arch.flag()]).chain(self.flags.iter().cloned()).collect()
    }

    /// The same, as a user would type them.
    pub fn command_text(&self, build: Build) -> String {
        format!("nvcc {} {} {}", build.flags(), self.arch.flag(), self.flags_text()).trim_end().into()
    }

    pub fn compile(&self, source: &str, build: Build) -> Result<Compiled> {
        match self.try_compile(source, build) {
            // What also fails on an empty kernel is not the program's fault.
            Err(Error::Rejected(message)) => match self.try_compile("__global__ void empty() {}\n", build) {
                Err(Error::Rejected(cause)) => Err(self.blame_setup(&cause, build)),
                _ => Err(Error::Rejected(message)),
            },
            other => other,
        }
    }

    fn blame_setup(&self, cause: &str, build: Build) -> Error {
        let without_flags = Target { flags: Vec::new(), ..self.clone() };
        if !self.flags.is_empty() && without_flags.try_compile("", build).is_ok() {
            Error::Input(format!("nvcc does not take --flags {}; see `nvcc --help`\n{cause}", self.flags_text()))
        } else if cause.contains("Unsupported gpu architecture") {
            Error::Input(format!("unknown architecture `{}`; see `nvcc --list-gpu-code`\n{cause}", self.arch))
        } else {
            Error::Toolchain(format!("nvcc cannot compile an empty kernel; it needs a g++ that it supports\n{cause}"))
        }
    }

    fn try_compile(&self, source: &str, build: Build) -> Result<Compiled> {
        let no_space = |cause| Error::Toolchain(format!("cannot write in {}: {cause}", std::env::temp_dir().display()));
        let compiled = Compiled { folder: tempfile::Builder::new().prefix("cufold").tempdir().map_err(no_space)? };
        let folder = compiled.folder.path();
        std::fs::write(folder.join("batch.cu"), source).map_err(no_space)?;
        let mut nvcc = self.toolkit.command();
        nvcc.args(self.arguments(build))
            .args(["-cubin", "-w", "--keep", "--keep-dir"])
            .arg(folder)
            .env("TMPDIR", folder);
        let said = run(nvcc.arg("-o").arg(compiled.cubin_path()).arg(folder.join("batch.cu")))?;
        if said.status.success() {
            Ok(compiled)
        } else {
            Err(Error::Rejected(format!("{} failed:\n{}", self.command_text(build), said.first_lines())))
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(format!("nvcc {}, {} {}", self.toolkit.version, self.arch, self.flags_text()).trim_end())
    }
}
