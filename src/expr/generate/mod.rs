//! Makes cases and their inputs. It knows the table and the oracle, but nothing of nvcc or of particular bugs.

mod bridge;
mod constants;
pub mod deep;
mod draft;
pub mod edges;
mod finishing;
mod flat;
mod identities;
pub mod idioms;
pub mod inputs;
mod limits;
mod menu;
pub mod mutate;
mod operands;
pub mod order;
pub mod patterns;
mod probes;
pub mod restate;
pub mod schedule;
mod shapes;
mod solve;
pub mod sweep;
pub mod trees;
pub mod variants;

#[cfg(test)]
mod batch_tests;
#[cfg(test)]
mod tests;
