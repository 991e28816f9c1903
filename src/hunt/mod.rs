//! The engine that every command shares: judge batches, then shrink what fails and sort it into causes.

pub mod campaign;
mod cause;
mod confirm;
mod counts;
mod divergence;
mod examine;
mod observe;
mod reduce;
mod specimen;
mod triage;
mod trigger;

pub use cause::{Cause, Class, Symptom};
pub use confirm::confirm;
pub use counts::Counts;
pub use divergence::Divergence;
pub use examine::{Examined, Seen, Suspect, examine, examine_watching};
pub use observe::observe_each;
pub use specimen::Specimen;
pub use triage::Triage;

#[cfg(test)]
mod tests;
