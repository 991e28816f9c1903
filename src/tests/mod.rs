//! Tests of the whole: the order of the folders, and the engine with a kind of case that exists only here.

mod engine;
mod interpreted;
mod interpreted_kernels;
mod known_bugs;
mod layers;
mod sums;
