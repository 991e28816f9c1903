//! A family.

use super::builder::Builder;
use super::{control, some_of};
use crate::kernel::node::Node;

pub fn body(b: &mut Builder) -> Vec<Node> {
    b.start_kernel(&[(1, 1), (1, 32), (2, 64)]);
    b.scope.makers = some_of(b, &control::MAKERS);
    let variables = Vec::from_iter((0..2).filter_map(|_| control::declaration(b)));
    [variables, b.statements(3..=8), b.final_stores()].concat()
}
