//! The ways in which a case fails.

use crate::error::{CompileFailure, Error, RunFailure};
use crate::number::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// `output` is the index of the first wrong output.
    WrongValue {
        output: usize,
        value: Value,
    },
    NoResult(NoResult),
}

/// Why a valid case gives no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Breakdown {
    /// The compiler crashes.
    Crash,
    /// The compiler does not finish.
    Hang,
    /// The compiler ends with an error message.
    Refusal,
    /// The compiled code uses a bad address or instruction.
    Fault,
    /// The compiled code does not finish.
    EndlessRun,
}

impl Breakdown {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_of_compiler(self) -> bool {
        self <= Breakdown::Refusal
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NoResult {
    pub how: Breakdown,
    /// The command and the start of what it said, or what the driver said.
    pub message: String,
    /// The instruction of ptxas that crashes, where that was seen.
    pub place: Option<u64>,
}

impl NoResult {
    /// `None` for a failure that is the machine's.
    pub fn of(error: &Error) -> Option<NoResult> {
        let how = match error {
            Error::Rejected { how: CompileFailure::Crash, .. } => Breakdown::Crash,
            Error::Rejected { how: CompileFailure::Hang, .. } => Breakdown::Hang,
            Error::Rejected { how: CompileFailure::Refusal, .. } => Breakdown::Refusal,
            Error::Fault(RunFailure::Fault, ..) => Breakdown::Fault,
            Error::Fault(RunFailure::Endless, ..) => Breakdown::EndlessRun,
            _ => return None,
        };
        Some(NoResult { how, message: error.to_string(), place: None })
    }

    /// Whether the compiler objects to code of its own making, and names no line of the source.
    pub fn is_internal(&self) -> bool {
        !["batch.cu(", "batch.cu:", "ptxas", "nvlink"].iter().any(|it| self.message.contains(it))
    }

    /// How it fails, with the compiler's first error, but without the places and numbers that change with the case.
    pub fn gist(&self) -> (Breakdown, String) {
        let error =
            self.message.lines().skip(1).find_map(|line| Some(line.to_lowercase().split_once("error")?.1.to_owned()));
        let unquoted: String = error.unwrap_or_default().split(['"', '\'']).step_by(2).collect();
        (self.how, unquoted.replace(|c: char| !c.is_ascii_alphabetic(), ""))
    }
}

impl Failure {
    /// Of a case that has one output.
    pub fn wrong(value: Value) -> Failure {
        Failure::WrongValue { output: 0, value }
    }

    pub fn value(&self) -> Option<Value> {
        if let Failure::WrongValue { value, .. } = self { Some(*value) } else { None }
    }

    /// The output that a report shows.
    pub fn output(&self) -> usize {
        if let Failure::WrongValue { output, .. } = self { *output } else { 0 }
    }

    pub fn no_result(&self) -> Option<&NoResult> {
        if let Failure::NoResult(it) = self { Some(it) } else { None }
    }

    pub fn breakdown(&self) -> Option<Breakdown> {
        self.no_result().map(|it| it.how)
    }

    pub fn is_to_compile(&self) -> bool {
        self.breakdown().is_some_and(Breakdown::is_of_compiler)
    }

    /// Whether both are wrong values, or both give no result for the same stated reason.
    pub fn is_like(&self, other: &Failure) -> bool {
        self.no_result().map(NoResult::gist) == other.no_result().map(NoResult::gist)
    }

    /// The line of a reproducer's `main` that ends it after an error of CUDA. Those from 700 to 719 are a kernel's faults.
    pub fn cuda_check(&self) -> String {
        Failure::cuda_check_for(self.breakdown() == Some(Breakdown::Fault))
    }

    pub fn cuda_check_for(fault_shows_bug: bool) -> String {
        let status = if fault_shows_bug { "error >= 700 && error <= 719 ? 1 : 2" } else { "2" };
        format!(
            r#"if (cudaError_t error = cudaGetLastError()) return printf("CUDA failed: %s\n", cudaGetErrorString(error)), {status};"#
        )
    }
}
