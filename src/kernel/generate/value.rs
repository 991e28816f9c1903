//! Integer expressions that have a defined result whatever their operands hold.

use super::builder::{Builder, INTEGERS, Local, Uniformity};
use crate::kernel::node::{Node, Role, literal};
use crate::number::Ty;

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

impl Node {
    /// The type of an integer.
    pub fn ty(&self) -> Ty {
        if let Role::Integer(ty) = self.role { ty } else { unreachable!("{:?} is no integer", self.role) }
    }
}

impl Builder {
    pub fn literal(&mut self, ty: Ty) -> Node {
        let number = self.number(ty);
        Node::text(Role::Integer(ty), literal(ty, number))
    }

    /// One of those that pass the test. The latest are the likeliest.
    pub fn local(&mut self, test: impl Fn(&Local) -> bool) -> Option<Local> {
        let fitting = Vec::from_iter(self.scope.locals.iter().filter(|it| test(it)));
        let last = fitting.len().checked_sub(1)?;
        Some(fitting[self.rng.usize(..=last).max(self.rng.usize(..=last))].clone())
    }

    fn leaf(&mut self, uniformity: Uniformity) -> Node {
        let sources = self.scope.sources.clone();
        let has_source =
            uniformity == Uniformity::Thread && !sources.is_empty() && self.scope.depth < 5 && self.chance(30);
        // A source seldom holds another, or expressions would have no end.
        let read_source = |it: &mut Builder| {
            let holds_others = it.chance(15);
            it.scope.sources.retain(|_| holds_others);
            it.pick(&sources)(it)
        };
        let own = has_source.then(|| self.in_block(read_source)).flatten();
        let is_read = self.chance(85);
        let read = own.or_else(|| Some(self.local(|it| is_read && it.uniformity <= uniformity)?.node()));
        read.unwrap_or_else(|| {
            let ty = self.pick(&INTEGERS).promoted();
            self.literal(ty)
        })
    }

    /// Of any integer type, and the same for these threads.
    pub fn uniform_value(&mut self, uniformity: Uniformity, depth: usize) -> Node {
        if depth == 0 || self.chance(25) {
            return self.leaf(uniformity);
        }
        let [a, b] = [(); 2].map(|()| self.uniform_value(uniformity, depth - 1));
        let common = a.ty().common(b.ty());
        let unsigned = if common.bytes() == 8 { Ty::U64 } else { Ty::U32 };
        let (choice, operator) = (self.rng.u32(..20), self.pick(&["+", "+", "-", "-", "*"]));
        match choice {
            // An int holds the sum and the difference of any two narrow integers.
            0..7 if a.ty().bytes().max(b.ty().bytes()) < 4 && operator != "*" => {
                Node::integer(Ty::I32, &format!("@ {operator} @"), [a, b])
            }
            0..7 if common == unsigned => Node::integer(common, &format!("@ {operator} @"), [a, b]),
            0..7 => Node::integer(unsigned, &format!("@ {operator} @"), [a.cast(unsigned), b]),
            7..10 => Node::integer(common, &format!("@ {} @", self.pick(&["&", "|", "^"])), [a, b]),
            10 => {
                Node::integer(a.ty().promoted(), &format!("@ >> {}", self.rng.u32(1..a.ty().promoted().width())), [a])
            }
            11 => Node::integer(unsigned, &format!("@ << {}", self.rng.u32(1..unsigned.width())), [a.cast(unsigned)]),
            12 => Node::integer(unsigned, &format!("@ {} (@ & 31)", self.pick(&["<<", ">>"])), [a.cast(unsigned), b]),
            13 => {
                Node::integer(a.ty().promoted(), &format!("@ {} {}", self.pick(&["/", "%"]), self.rng.u32(2..13)), [a])
            }
            14 => Node::integer(
                common,
                &format!("{}(@, @)", self.pick(&["min", "max"])),
                [a.cast(common), b.cast(common)],
            ),
            15 | 16 => {
                let condition = self.condition(uniformity, depth - 1);
                let common = if a.ty() == b.ty() { a.ty() } else { common };
                Node::integer(common, "@ ? @ : @", [condition, a, b])
            }
            17 => self.condition(uniformity, depth - 1).cast(Ty::I32),
            _ => a.cast(self.pick(&INTEGERS)),
        }
    }

    pub fn value(&mut self, depth: usize) -> Node {
        self.uniform_value(Uniformity::Thread, depth)
    }

    pub fn value_of(&mut self, ty: Ty, depth: usize) -> Node {
        self.value(depth).cast(ty)
    }

    /// A truth value, which is the same for these threads.
    pub fn condition(&mut self, uniformity: Uniformity, depth: usize) -> Node {
        let [a, b] = [depth, 0].map(|depth| self.uniform_value(uniformity, depth));
        match self.rng.u32(..10) {
            0..3 => Node::integer(Ty::Bool, &format!("(@ & {}) != 0", 1 << self.rng.u32(..4)), [a]),
            3 if depth > 0 => {
                let both = [(); 2].map(|()| self.condition(uniformity, depth - 1));
                Node::integer(Ty::Bool, self.pick(&["@ && @", "@ || @"]), both)
            }
            _ => Node::integer(Ty::Bool, &format!("@ {} @", self.pick(&COMPARISONS)), [a, b]),
        }
    }

    /// For a new variable or branch: no more uniform than the code here is.
    pub fn some_uniformity(&mut self) -> Uniformity {
        let own = self.pick(&[Uniformity::Block, Uniformity::Warp, Uniformity::Thread, Uniformity::Thread]);
        own.max(self.scope.uniformity)
    }
}
