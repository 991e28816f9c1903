//! Indices that no mask keeps in bounds. They wrap, go negative or pass 4 GiB, and the generator knows every value
//! that they may have. A part of one may become any of its own values, so it stays in bounds while it is shrunk.

use super::builder::{Builder, INTEGERS, Uniformity};
use super::control::given;
use crate::kernel::node::{Node, Role, literal};
use crate::number::{Ty, Value};
use std::collections::BTreeSet;

const MOST_VALUES: usize = 64;
const TRIES: usize = 8;

#[derive(Clone)]
pub struct Index {
    pub node: Node,
    ty: Ty,
    /// It has no other, but may not have all of these.
    pub values: BTreeSet<i128>,
}

fn converted(ty: Ty, number: i128) -> i128 {
    Value::from_bits(ty, number as u128).rank()
}

impl Index {
    /// `None` if it has too many values.
    fn new(ty: Ty, template: &str, children: Vec<Node>, values: BTreeSet<i128>) -> Option<Index> {
        let role = Role::Replaceable(literal(ty, *values.first()?));
        (values.len() <= MOST_VALUES).then(|| Index { node: Node::new(role, template, children), ty, values })
    }

    pub fn least(&self) -> i128 {
        self.values.first().copied().unwrap_or(0)
    }

    pub fn greatest(&self) -> i128 {
        self.values.last().copied().unwrap_or(0)
    }

    fn cast(self, ty: Ty) -> Option<Index> {
        let values = self.values.iter().map(|&it| converted(ty, it)).collect();
        if ty == self.ty { Some(self) } else { Index::new(ty, &format!("({ty})@"), vec![self.node], values) }
    }

    /// `None` if it is undefined for any of the values.
    fn with(self, operator: &str, other: Index) -> Option<Index> {
        let ty = if matches!(operator, "<<" | ">>") { self.ty.promoted() } else { self.ty.common(other.ty) };
        let result = |(a, b): (i128, i128)| {
            let (a, b) = (converted(ty, a), converted(ty, b));
            let exact = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a.checked_mul(b)?,
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "/" => a.checked_div(b)?,
                "%" => a.checked_rem(b)?,
                "<<" => (a >= 0).then(|| a << b)?,
                _ => a >> b,
            };
            (!ty.is_signed_integer() || ty.holds(exact)).then(|| converted(ty, exact))
        };
        let pairs = self.values.iter().flat_map(|&a| other.values.iter().map(move |&b| (a, b)));
        let values = pairs.map(result).collect::<Option<_>>()?;
        Index::new(ty, &format!("@ {operator} @"), vec![self.node, other.node], values)
    }
}

impl Builder {
    /// A literal or a parameter.
    fn constant(&mut self, ty: Ty, number: i128, parameter_percent: u32) -> Index {
        let number = converted(ty, number);
        Index { node: given(self, ty, number, parameter_percent), ty, values: [number].into() }
    }

    fn small_constant(&mut self, least: i128, greatest: i128) -> Index {
        let (ty, number) = (self.pick(&[Ty::I32, Ty::I32, Ty::U32, Ty::U32, Ty::I64]), self.rng.i128(least..=greatest));
        self.constant(ty, number, 5)
    }

    fn index_leaf(&mut self) -> Option<Index> {
        match self.rng.u32(..10) {
            0..7 if let Some(it) = self.local(|it| it.values.as_ref().is_some_and(|it| it.len() <= MOST_VALUES)) => {
                Index::new(it.ty, &it.text, Vec::new(), it.values?.into_iter().collect())
            }
            0..8 => {
                let (ty, mask) = (self.pick(&INTEGERS), self.pick(&[1, 1, 3, 7]));
                let value = self.local(|_| true)?.node().cast(ty);
                let masked = Node::new(Role::Fixed, &format!("@ & {mask}"), [value]);
                Index::new(ty.promoted(), "$", vec![masked], (0..=mask).collect())
            }
            _ => {
                let ty = self.pick(&INTEGERS);
                let number = self.number(ty);
                Some(self.constant(ty, number, 50))
            }
        }
    }

    /// The same with a small change, as code makes to reach a neighbour.
    pub fn near_to(&mut self, index: Index) -> Option<Index> {
        let (operator, step) = (self.pick(&["+", "+", "+", "-", "-", "|", "^"]), self.small_constant(1, 4));
        index.with(operator, step)
    }

    fn index_tree(&mut self, depth: usize) -> Option<Index> {
        if depth == 0 {
            return self.index_leaf();
        }
        let first = self.index_tree(depth - 1)?;
        match self.rng.u32(..20) {
            0..6 => self.near_to(first),
            6..12 => {
                let depth = self.rng.usize(..depth);
                let (operator, other) =
                    (self.pick(&["+", "+", "+", "-", "-", "*", "&", "|", "^"]), self.index_tree(depth)?);
                if self.chance(50) { first.with(operator, other) } else { other.with(operator, first) }
            }
            12..15 => first.with(self.pick(&["*", "*", "<<", ">>", "/", "%"]), self.small_constant(1, 4)),
            15 => {
                let (ty, number) = (first.ty.promoted(), self.pick(&[0, -1]));
                self.constant(ty, number, 0).with("-", first)
            }
            16 => {
                let other = self.near_to(first.clone())?;
                let (first, condition) = (first.cast(other.ty)?, self.condition(Uniformity::Warp, 0));
                let values = &first.values | &other.values;
                Index::new(other.ty, "@ ? @ : @", vec![condition, first.node, other.node], values)
            }
            _ => first.cast(self.pick(&INTEGERS)),
        }
    }

    /// One whose values lie anywhere.
    pub fn any_index(&mut self) -> Option<Index> {
        let depth = self.pick(&[0, 1, 1, 2, 2, 3, 3, 4]);
        self.index_tree(depth)
    }

    /// One whose values are among so many from `first` on. A constant that is added to it takes it there, perhaps by wrapping.
    pub fn index_within(&mut self, first: i128, count: usize) -> Node {
        let fits = |it: &Index| it.least() >= first && it.greatest() < first + count as i128;
        let attempt = |_| {
            let index = self.any_index()?;
            if fits(&index) {
                return Some(index);
            }
            let (start, ty) = (*self.rng.choice(&index.values)?, index.ty.promoted());
            let (wanted, sign) = (first + self.rng.i128(0..count as i128), self.pick(&[1, -1]));
            let correction = self.constant(ty, sign * (wanted - start), 30);
            index.with(if sign > 0 { "+" } else { "-" }, correction).filter(fits)
        };
        let plain = || Node::text(Role::Fixed, literal(if Ty::I32.holds(first) { Ty::I32 } else { Ty::I64 }, first));
        (0..TRIES).find_map(attempt).map_or_else(plain, |it| it.node)
    }
}
