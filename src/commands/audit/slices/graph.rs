//! The dataflow of one PTX function: which instruction gives each operand of each other one.

use crate::commands::audit::place::Place;

/// A node's place in [`Graph::nodes`]. Its arguments come before it.
pub type Id = usize;

/// The forms of the nodes that are no instruction of their own.
pub mod form {
    /// A guard, the result of the instruction under it, and what the register held before.
    pub const PREDICATED: &str = "predicated";
    /// The guard of a branch, and the value that each of its two sides leaves.
    pub const MERGED: &str = "merged";
    /// Its arguments side by side, the first in the lowest bits.
    pub const PACK: &str = "pack";
    /// Followed by the number of the part.
    pub const UNPACK: &str = "unpack ";
    /// Followed by the name of the function.
    pub const CALL: &str = "call ";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A value that is not followed further: one that a loop carries, or that a warp or a tensor core gives.
    Unknown,
    /// A load, with its address and the state of memory as arguments; or a special register or an address.
    Read(String),
    /// One of the function's parameters, by its number and an offset in it.
    Parameter(usize, u64),
    Constant(u64),
    /// An opcode, or one of [`form`]. If operands have selectors, they follow as in `vadd.u32.u32.u32 %0,%1.b2,%2`.
    Apply(String),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub args: Vec<Id>,
    /// In bits. A predicate has one.
    pub width: u32,
    pub place: Place,
    /// A predicate that holds wherever the node is reached.
    pub guard: Option<Id>,
    /// Whether it is one of the function's computing instructions, and was not added to express the dataflow.
    pub is_instruction: bool,
}

impl Node {
    pub fn form(&self) -> Option<&str> {
        if let Kind::Apply(form) = &self.kind { Some(form) } else { None }
    }

    /// The values that it computes from. An address is none.
    pub fn operands(&self) -> &[Id] {
        if self.form().is_some() { &self.args } else { &[] }
    }
}

#[derive(Default)]
pub struct Graph {
    pub is_kernel: bool,
    pub nodes: Vec<Node>,
    /// The values that it stores, in order.
    pub stored: Vec<Id>,
    /// What a function with one `ret` returns.
    pub result: Option<Id>,
    pub writes_memory: bool,
}

impl Graph {
    /// For each node, the first one that is sure to have the same value.
    pub fn first_equals(&self) -> Vec<Id> {
        let (mut firsts, mut seen) = (Vec::new(), rustc_hash::FxHashMap::default());
        for (id, node) in self.nodes.iter().enumerate() {
            let key = (&node.kind, Vec::from_iter(node.args.iter().map(|&it| firsts[it])), node.width);
            firsts.push(if node.kind == Kind::Unknown { id } else { *seen.entry(key).or_insert(id) });
        }
        firsts
    }

    /// The node and those that it computes from, nearest first. `is_end` says which are left out with their operands.
    pub fn cone(&self, root: Id, most: usize, is_end: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut found, mut next) = (vec![root], 0);
        while next < found.len() {
            for &arg in self.nodes[found[next]].operands() {
                if found.len() < most && !found.contains(&arg) && !is_end(arg) {
                    found.push(arg);
                }
            }
            next += 1;
        }
        found
    }
}

pub fn mask(width: u32) -> u64 {
    u64::MAX >> 64u32.saturating_sub(width)
}
