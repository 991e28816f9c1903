//! Measurements of cufold itself. Nothing else depends on them.

pub mod faults;
mod planted;
pub mod unbatched;
