//! The engine: batches, campaigns, shrinking, confirming and blame, and the matrix. It knows no kind of case.

mod blame;
pub mod campaign;
pub mod compare;
mod confirm;
mod deadline;
mod engine;
pub mod given_cases;
pub mod hunt;
mod job;
pub mod memory;
mod options;
pub mod pipeline;
pub mod progress;
pub mod queue;
mod quotes;
mod recheck;
pub mod reduction;
pub mod replay;
pub mod resume;
pub mod setup;
mod shrink;
mod survey;
mod tester;
mod triage;
mod variations;
pub mod yields;

pub use deadline::Deadline;
pub use engine::Engine;
pub use job::work_out_again;
pub use memory::share_heaps;
pub use options::{Common, CompilePath, duration, time_limit};
pub use quotes::quote_code;
pub use tester::Tester;
pub use triage::Triage;
