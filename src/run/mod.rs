//! From a source file and its launches to the words that it gives: on the GPU, in the interpreter, from the constants
//! in its PTX, or through bundles and recordings. It knows no case.

mod agreements;
pub mod archive;
mod calibration;
mod caveats;
pub mod gpu;
mod interpreted_file;
mod interpreter;
mod on_gpu;
mod reader;
mod rounds;
mod source;
mod unit;

pub use agreements::{Agreements, Calibration, Sample};
pub use caveats::{Caveats, Choice, Settled, require_control};
pub use interpreter::Interpreter;
pub use on_gpu::OnGpu;
pub use reader::{CodeReader, constants};
pub use rounds::{FILE_COST, Job, Rounds};
pub use source::{Machine, Source};
pub use unit::{Obtained, Runner, UNWRITTEN, Unit, Words, kernel_name};
