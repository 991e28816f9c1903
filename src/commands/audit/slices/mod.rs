//! Cuts code into slices: each instruction with the few that lead to it, their other uses and the guarding branch.

mod dataflow;
mod graph;
mod lift;
mod seeds;

pub use lift::reinterpreted;
pub use seeds::SeededBatches;

use super::place::Place;
use crate::code::ptx::Module;
use crate::expr::lang::{Case, Expr, Leaf, Ty};
use crate::program::ProgramCase;
use graph::{Graph, Id, form};
use lift::{Lifter, Step};

/// Nearly all known bugs of ptxas take five instructions or fewer. The others here widen and narrow values.
pub const MOST_NODES: usize = 7;
const MOST_GUARD_NODES: usize = 3;
const MOST_SECOND_USES: usize = 2;
/// A value with more users than this is an address or a counter, and only its first ones are looked at.
const MOST_USERS_SEEN: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Slice {
    /// The tree of its last instruction, then those of the second uses.
    trees: Vec<Expr>,
    guard: Option<Expr>,
    leaves: Vec<Leaf>,
}

impl Slice {
    /// Its last instruction's tree alone, which can be tried on many inputs.
    pub fn expression(&self) -> Case {
        Case::new(&self.trees[0], &self.leaves)
    }

    /// All of it, to be written as PTX. `None` if no program can hold it, or if the expression says it all. That never
    /// holds for a predicate, which inline asm can only hand on as a number.
    pub fn program(&self) -> Option<ProgramCase> {
        let has_predicate = self.trees[0].ops().any(|op| op.result == Ty::Bool);
        let has_more = self.trees.len() > 1 || self.guard.is_some() || has_predicate;
        has_more.then(|| ProgramCase::of_trees(&self.trees, self.guard.as_ref(), &self.leaves))?
    }
}

/// A slice with where it was cut from.
pub struct Placed {
    pub slice: Slice,
    /// Those of the instructions of its first tree, the last instruction's first.
    pub places: Vec<Place>,
    /// For each open leaf, its number and the line that gives its value.
    pub leaf_lines: Vec<(usize, usize)>,
}

impl Placed {
    /// The first tree with all of the slice's leaves, so that each keeps its number.
    pub fn case(&self) -> Case {
        Case { expr: self.slice.trees[0].clone(), leaves: self.slice.leaves.clone() }
    }
}

struct Cutter<'a> {
    graph: &'a Graph,
    first_equals: Vec<Id>,
    steps: Vec<Option<Step>>,
    users: Vec<Vec<Id>>,
}

impl Cutter<'_> {
    fn new(graph: &Graph) -> Cutter<'_> {
        let nodes = &graph.nodes;
        let steps: Vec<_> = nodes.iter().map(|node| lift::step(node, nodes)).collect();
        let mut users = vec![Vec::new(); nodes.len()];
        for (id, node) in nodes.iter().enumerate().filter(|(id, node)| node.is_instruction && steps[*id].is_some()) {
            node.args.iter().for_each(|&arg| users[arg].push(id));
        }
        Cutter { graph, first_equals: graph.first_equals(), steps, users }
    }

    /// Each instruction and call, and each stored value that is narrowed, packed or chosen from what others give.
    fn roots(&self) -> impl Iterator<Item = Id> {
        let nodes = &self.graph.nodes;
        let is_call = |id: Id| nodes[id].form().is_some_and(|it| it.starts_with(form::CALL));
        let follows_one = move |id: Id| nodes[id].operands().iter().any(|&it| nodes[it].form().is_some());
        let stored = self.graph.stored.iter().copied().filter(move |&id| !nodes[id].is_instruction && follows_one(id));
        (0..nodes.len()).filter(move |&id| nodes[id].is_instruction || is_call(id)).chain(stored)
    }

    fn slice(&self, root: Id, most_nodes: usize) -> Option<Placed> {
        let (graph, mut lifter) = (self.graph, Lifter::new(self));
        let members = graph.cone(root, most_nodes, |it| self.steps[it].is_none());
        let mut trees = vec![lifter.tree(root, &members)?];
        let guarding =
            graph.nodes[root].guard.map(|it| graph.cone(it, MOST_GUARD_NODES, |it| self.steps[it].is_none()));
        let guarding = guarding.unwrap_or_default();
        let operands = members.iter().flat_map(|&member| graph.nodes[member].operands());
        let mut others: Vec<Id> =
            operands.flat_map(|&it| self.users[it].iter().take(MOST_USERS_SEEN)).copied().collect();
        // What uses the root is in the slice that is cut for it.
        others.retain(|other| {
            !members.contains(other) && !guarding.contains(other) && !graph.nodes[*other].args.contains(&root)
        });
        others.sort_by_key(|other| other.abs_diff(root));
        others.dedup();
        trees.extend(others.iter().take(MOST_SECOND_USES).filter_map(|&other| lifter.tree(other, &members)));
        let guard = guarding.first().and_then(|&guard| lifter.tree(guard, &[&guarding[..], &members].concat()));
        let places = members.iter().map(|&it| graph.nodes[it].place).collect();
        Some(Placed { slice: Slice { trees, guard, leaves: lifter.leaves }, places, leaf_lines: lifter.leaf_lines })
    }
}

/// Those of every function, in each of the sizes. `places` are by line, and may be empty.
pub fn of(module: &Module, places: &[Place], sizes: &[usize]) -> Vec<Placed> {
    let of_graph = |graph: &Graph| {
        let cutter = Cutter::new(graph);
        let mut all = Vec::from_iter(
            cutter
                .roots()
                .flat_map(|root| sizes.iter().map(move |&size| (root, size)))
                .filter_map(|(root, size)| cutter.slice(root, size)),
        );
        all.dedup_by(|a, b| a.places == b.places && a.slice == b.slice);
        all
    };
    dataflow::graphs(module, places).iter().flat_map(of_graph).collect()
}

#[cfg(test)]
mod tests;
