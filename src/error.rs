//! Failures that end a command, sorted by whose they are.

use std::io::ErrorKind;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The user can mend it by changing the command or a file.
    #[error("{0}")]
    Input(String),
    /// The toolkit, the GPU or the machine failed.
    #[error("{0}")]
    Toolchain(String),
    /// nvcc ran, and refused this program or crashed on it. `output` is the start of what it said.
    #[error("{command} failed:\n{output}")]
    Rejected { how: CompileFailure, command: String, output: String },
    /// This program made the GPU fault or hang, in the kernel with this index if that is known. The GPU works again.
    #[error("{1}")]
    Fault(RunFailure, String, Option<usize>),
    #[error("interrupted before the end, so the result is incomplete")]
    Interrupted,
}

/// How the compiler fails on a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompileFailure {
    Crash,
    Hang,
    /// It ended with an error message.
    Refusal,
    /// The machine ended it, as when memory runs out.
    Killed,
}

/// How compiled code fails to give a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunFailure {
    /// It used a bad address or instruction.
    Fault,
    Endless,
    /// The machine failed, as when memory runs out.
    Other,
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Input(_) => 2,
            Error::Toolchain(_) | Error::Rejected { .. } | Error::Fault(..) | Error::Interrupted => 3,
        }
    }

    /// A failure on a path that the user named.
    pub fn file(action: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
        Error::Input(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// A full or failing disk is the machine's failure, and not bad input.
    pub fn write(path: &Path, cause: std::io::Error) -> Error {
        match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => Error::Toolchain(format!(
                "cannot write {}: {cause}; what was saved is whole, so make room and run the command again",
                path.display()
            )),
            ErrorKind::NotFound
            | ErrorKind::PermissionDenied
            | ErrorKind::NotADirectory
            | ErrorKind::IsADirectory
            | ErrorKind::AlreadyExists
            | ErrorKind::DirectoryNotEmpty
            | ErrorKind::InvalidFilename
            | ErrorKind::ReadOnlyFilesystem => Error::file("write", path, cause),
            _ => Error::Toolchain(format!("cannot write {}: {cause}", path.display())),
        }
    }

    /// Says where in the user's input the failure lies.
    pub fn at(self, place: impl std::fmt::Display) -> Error {
        match self {
            Error::Input(message) => Error::Input(format!("{place}: {message}")),
            other => other,
        }
    }
}
