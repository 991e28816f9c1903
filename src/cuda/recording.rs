//! What a GPU returned, kept in a file so that a machine without one can judge it again.
//!
//! The file has one JSON object to a line: a header, then a record for each case and build.

use super::{Backend, Build, Kernel, Outcome, Results, Source, Target};
use crate::error::{Error, Result};
use crate::lang::{Trial, Value};
use crate::oracle::Doubt;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    cufold_recording: u32,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// The toolkit, architecture and flags.
    target: String,
    build: Build,
    /// A line of a case file, with every value given.
    case: String,
    result: String,
}

fn lines(trial: &Trial) -> impl Iterator<Item = String> {
    trial.rows.iter().map(|row| trial.case.at(row).to_string())
}

/// A recording that is being written.
pub struct Tape {
    path: PathBuf,
    file: Mutex<File>,
}

impl Tape {
    pub fn create(path: &Path) -> Result<Tape> {
        let file = File::create_new(path).map_err(|cause| Error::file("create", path, cause))?;
        let tape = Tape { path: path.into(), file: Mutex::new(file) };
        tape.append(&format!("{}\n", serde_json::json!(Header { cufold_recording: VERSION })))?;
        Ok(tape)
    }

    fn append(&self, text: &str) -> Result<()> {
        let written = self.file.lock().expect("no holder panics").write_all(text.as_bytes());
        written.map_err(|cause| Error::file("write", &self.path, cause))
    }
}

pub struct Recorder {
    pub inner: Box<dyn Backend>,
    pub tape: Arc<Tape>,
}

impl Backend for Recorder {
    fn target(&self) -> &Target {
        self.inner.target()
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        let outcomes = self.inner.observe(kernels, build)?;
        let mut text = String::new();
        for (trial, outcome) in kernels.iter().flat_map(|kernel| kernel.iter()).zip(&outcomes) {
            for (case, value) in lines(trial).zip(outcome.iter().flat_map(|results| &results.values)) {
                text += &format!(
                    "{}\n",
                    serde_json::json!(Record { target: self.target().to_string(), build, case, result: value.hex() })
                );
            }
        }
        self.tape.append(&text).map(|()| outcomes)
    }

    fn runs_code(&self) -> bool {
        self.inner.runs_code()
    }
}

pub struct Recording {
    target: Target,
    results: FxHashMap<(Build, String), u64>,
}

impl Recording {
    pub fn open(path: &Path, target: Target) -> Result<Recording> {
        let unreadable = |cause: String| Error::file("read the recording", path, cause);
        let text = std::fs::read_to_string(path).map_err(|cause| unreadable(cause.to_string()))?;
        let mut lines = text.lines();
        let header: Header =
            serde_json::from_str(lines.next().unwrap_or_default()).map_err(|cause| unreadable(cause.to_string()))?;
        if header.cufold_recording != VERSION {
            return Err(unreadable(format!("format {} needs a newer cufold", header.cufold_recording)));
        }
        let (wanted, mut other, mut results) = (target.to_string(), None, FxHashMap::default());
        for (line, number) in lines.zip(2..) {
            let damaged = |cause: &dyn std::fmt::Display| unreadable(format!("line {number}: {cause}"));
            let record: Record = serde_json::from_str(line).map_err(|cause| damaged(&cause))?;
            let bits =
                u64::from_str_radix(record.result.trim_start_matches("0x"), 16).map_err(|cause| damaged(&cause))?;
            if record.target == wanted {
                results.insert((record.build, record.case), bits);
            } else {
                other = Some(record.target);
            }
        }
        match other.filter(|_| results.is_empty()) {
            Some(other) => {
                Err(unreadable(format!("it has {other}, not {wanted}; set --nvcc, --arch and --flags to match")))
            }
            None => Ok(Recording { target, results }),
        }
    }
}

impl Backend for Recording {
    fn target(&self) -> &Target {
        &self.target
    }

    fn observe(&self, kernels: &[Kernel], build: Build) -> Result<Vec<Outcome>> {
        let outcome = |trial: &Trial| {
            let value =
                |line| self.results.get(&(build, line)).map(|&bits| Value::from_bits(trial.case.expr.ty(), bits));
            Ok(Results {
                values: lines(trial).map(value).collect::<Option<_>>().ok_or(Doubt::NeedsGpu)?,
                source: Source::Recording,
            })
        };
        Ok(kernels.iter().flat_map(|kernel| kernel.iter()).map(outcome).collect())
    }

    fn runs_code(&self) -> bool {
        true
    }
}
