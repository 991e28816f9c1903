//! The one place that lists the kinds of case.

use crate::finding::{Baseline, Kinds};
use crate::search::Engine;
use std::sync::Arc;

/// A stored case without a tag is of the last kind that takes its text.
pub static KINDS: Kinds = &[&crate::expr::Expressions, &crate::program::Programs, &crate::kernel::Kernels];

/// For a command that names no known bug.
pub fn blind_engine() -> Arc<Engine> {
    Engine::new(KINDS, Baseline::default())
}
