//! The family of addresses: pointers into every address space, and indices that wrap, go negative or pass 4 GiB.
//!
//! A *row* is an array that the thread may read, or has to itself. Every pointer in scope points to the start of one.

mod access;
mod far;
mod rows;

use super::builder::{Builder, INTEGERS};
use super::{Maker, control, some_of};
use crate::kernel::node::Node;

/// Each with its chance of being in a kernel, in percent.
const MAKERS: [(u32, Maker); 15] = [
    (90, access::write),
    (60, access::write),
    (60, access::shown_read),
    (40, access::loop_over_rows),
    (30, rows::pointer_variable),
    (30, rows::pointer_assignment),
    (20, access::walk),
    (20, access::vector),
    (15, access::bytes),
    (15, access::own_atomic),
    (7, access::common_atomic),
    (25, access::call),
    (25, far::reads),
    (15, far::reads_in_loop),
    (12, far::writes),
];

pub fn body(b: &mut Builder) -> Vec<Node> {
    b.start_kernel(&[(1, 1), (1, 1), (1, 32), (1, 96), (3, 64)]);
    let ty = b.pick(&INTEGERS);
    rows::declare_some(b, ty);
    let common = control::MAKERS.map(|(percent, maker)| (percent / 2, maker));
    b.scope.makers = [some_of(b, &MAKERS), some_of(b, &common), vec![access::shown_read]].concat();
    b.scope.sources = vec![access::read];
    let variables = Vec::from_iter((0..2).filter_map(|_| control::declaration(b)));
    [variables, b.statements(3..=7), b.final_stores(), rows::final_stores(b)].concat()
}
