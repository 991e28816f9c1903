//! The basic blocks of a PTX function, and which branch decides that each is reached.

use crate::code::ptx::{Function, Instruction, Operand, Statement};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

/// How far up the dominators a question is followed, so that the time stays in proportion to the code.
const MOST_STEPS: usize = 32;
/// The paths to a block with many predecessors are followed through at most so many blocks in all.
const MOST_PATH_BLOCKS: usize = 8;

/// How a block is reached, as a tree of the branches that decide it.
pub enum Paths {
    /// From this predecessor.
    From(usize),
    /// By the branch that ends this block: one way if its guard holds, and another if not.
    Fork(usize, Box<[Paths; 2]>),
}

#[derive(Default)]
pub struct Block<'a> {
    pub instructions: Vec<&'a Instruction<'a>>,
    /// Only those that can be reached.
    pub predecessors: Vec<usize>,
    /// For a block that ends in a guarded branch: where it goes if the guard holds, and where if not.
    pub branch: Option<(usize, usize)>,
    /// For a block that always goes on to one other.
    successor: Option<usize>,
}

pub struct Blocks<'a> {
    pub all: Vec<Block<'a>>,
    /// Those that can be reached, each after its predecessors unless a loop leads back to it.
    pub order: Vec<usize>,
    /// The place of each block in that order.
    pub rank: Vec<usize>,
    dominators: Dominators<NodeIndex>,
}

fn leaves_block(instruction: &Instruction) -> bool {
    matches!(instruction.base, "bra" | "brx" | "ret" | "exit" | "trap")
}

impl<'a> Blocks<'a> {
    pub fn of(function: &'a Function<'a>) -> Blocks<'a> {
        let (mut all, mut labels) = (vec![Block::default()], FxHashMap::default());
        for (place, statement) in function.statements.iter().enumerate() {
            let last = all.len() - 1;
            match statement {
                // The first block has no label, so that nothing leads back to it.
                Statement::Label(_) => {
                    all.extend((last == 0 || !all[last].instructions.is_empty()).then(Block::default));
                    labels.insert(place, all.len() - 1);
                }
                Statement::Instruction(instruction) => {
                    all[last].instructions.push(instruction);
                    all.extend(leaves_block(instruction).then(Block::default));
                }
                Statement::Directive(_) => {}
            }
        }
        let mut graph = DiGraph::<(), ()>::new();
        all.iter().for_each(|_| _ = graph.add_node(()));
        let count = all.len();
        for (index, block) in all.iter_mut().enumerate() {
            let exit = block.instructions.last().filter(|it| leaves_block(it));
            let next = Some(index + 1).filter(|&next| next < count && exit.is_none_or(|it| it.guard.is_some()));
            let targets: Vec<usize> = match exit.map(|it| (it.base, it.operands.first())) {
                Some(("bra", Some(Operand::Label(place)))) => vec![labels[place]],
                // The table of an indirect branch is not read, so it may go to any label.
                Some(("brx", _)) => labels.values().copied().collect(),
                _ => Vec::new(),
            };
            if let (&[taken], Some(next)) = (&targets[..], next) {
                block.branch = Some((taken, next)).filter(|_| taken != next);
            }
            block.successor = match (&targets[..], next) {
                (&[only], None) => Some(only),
                ([], _) if exit.is_none() => next,
                _ => None,
            };
            for to in targets.into_iter().chain(next) {
                graph.update_edge(NodeIndex::new(index), NodeIndex::new(to), ());
            }
        }
        let mut walk = DfsPostOrder::new(&graph, NodeIndex::new(0));
        let mut order: Vec<usize> = std::iter::from_fn(|| walk.next(&graph)).map(NodeIndex::index).collect();
        order.reverse();
        let mut rank = vec![usize::MAX; count];
        for (place, &from) in order.iter().enumerate() {
            rank[from] = place;
            graph.neighbors(NodeIndex::new(from)).for_each(|to| all[to.index()].predecessors.push(from));
        }
        Blocks { all, order, rank, dominators: simple_fast(&graph, NodeIndex::new(0)) }
    }

    /// The block itself, and then those that every path to it passes, nearest first.
    fn above(&self, block: usize) -> impl Iterator<Item = usize> {
        let dominator = |&it: &usize| self.dominators.immediate_dominator(NodeIndex::new(it)).map(NodeIndex::index);
        std::iter::successors(Some(block), dominator).take(MOST_STEPS)
    }

    /// If a block is entered only by one guarded branch: the block of that, and whether its guard holds.
    fn entry(&self, block: usize) -> Option<(usize, bool)> {
        let [from] = self.all[block].predecessors[..] else { return None };
        self.all[from].branch.map(|(taken, _)| (from, taken == block))
    }

    /// The nearest branch that must have gone one way for the block to be reached.
    pub fn deciding_branch(&self, block: usize) -> Option<(usize, bool)> {
        self.above(block).find_map(|it| self.entry(it))
    }

    /// For a block where the sides of one branch meet, or of a few that follow each other.
    pub fn paths_to(&self, join: usize) -> Option<Paths> {
        match self.sides(join) {
            Some((top, taken, other)) => Some(Paths::Fork(top, Box::new([taken, other].map(Paths::From)))),
            None => self.paths_from(self.above(join).nth(1)?, join, &mut { MOST_PATH_BLOCKS }),
        }
    }

    fn paths_from(&self, block: usize, join: usize, blocks_left: &mut usize) -> Option<Paths> {
        *blocks_left = blocks_left.checked_sub(1)?;
        let mut through = |next: usize| match next == join {
            true => Some(Paths::From(block)),
            false if self.rank[block] < self.rank[next] => self.paths_from(next, join, blocks_left),
            false => None,
        };
        match self.all[block].branch {
            Some((taken, other)) => Some(Paths::Fork(block, Box::new([through(taken)?, through(other)?]))),
            None => through(self.all[block].successor?),
        }
    }

    /// For a block where the two sides of one branch meet: the block of that branch, the predecessor on the side
    /// where its guard holds, and the other one. The sides may hold any code.
    fn sides(&self, join: usize) -> Option<(usize, usize, usize)> {
        let ([one, other], top) =
            (<[usize; 2]>::try_from(&self.all[join].predecessors[..]).ok()?, self.above(join).nth(1)?);
        let (taken, _) = self.all[top].branch?;
        let side = |from: usize| match from == top {
            true => Some(taken == join),
            false => self.above(from).filter_map(|it| self.entry(it)).find(|it| it.0 == top).map(|it| it.1),
        };
        match (side(one)?, side(other)?) {
            (true, false) => Some((top, one, other)),
            (false, true) => Some((top, other, one)),
            _ => None,
        }
    }
}
