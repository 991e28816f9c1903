//! Typed expression trees. Every conversion is a node of its own.

use super::Ty;
use crate::ops::{self, Op};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An index into the case's leaves.
    Leaf(usize, Ty),
    Apply(&'static Op, Vec<Expr>),
}

impl Expr {
    /// `op` on the leaves 0, 1, ...
    pub fn call(op: &'static Op) -> Expr {
        Expr::Apply(op, op.params.iter().enumerate().map(|(index, &ty)| Expr::Leaf(index, ty)).collect())
    }

    pub fn ty(&self) -> Ty {
        match self {
            Expr::Leaf(_, ty) => *ty,
            Expr::Apply(op, _) => op.result,
        }
    }

    pub fn op(&self) -> Option<&'static Op> {
        match self {
            Expr::Leaf(..) => None,
            Expr::Apply(op, _) => Some(op),
        }
    }

    pub fn leaf(&self) -> Option<usize> {
        match self {
            Expr::Leaf(index, _) => Some(*index),
            Expr::Apply(..) => None,
        }
    }

    pub fn args(&self) -> &[Expr] {
        match self {
            Expr::Leaf(..) => &[],
            Expr::Apply(_, args) => args,
        }
    }

    /// Every subtree, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut pending: SmallVec<[&Expr; 16]> = smallvec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.args().iter().rev());
            Some(node)
        })
    }

    pub fn ops(&self) -> impl Iterator<Item = &'static Op> {
        self.nodes().filter_map(Expr::op)
    }

    /// The leaf indices from left to right, with repeats.
    pub fn leaves(&self) -> impl Iterator<Item = usize> {
        self.nodes().filter_map(Expr::leaf)
    }

    /// Whether any node has a type other than an integer.
    pub fn has_floats(&self) -> bool {
        self.nodes().any(|node| !node.ty().is_integer())
    }

    /// The operation, if there is exactly one.
    pub fn only_op(&self) -> Option<&'static Op> {
        self.op().filter(|_| self.args().iter().all(|arg| arg.leaf().is_some()))
    }

    /// A copy in which `replace` has changed the outermost subtrees that it has an answer for.
    pub fn rewritten(&self, replace: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        replace(self).unwrap_or_else(|| match self {
            Expr::Leaf(..) => self.clone(),
            Expr::Apply(op, args) => Expr::Apply(op, args.iter().map(|arg| arg.rewritten(replace)).collect()),
        })
    }

    /// A copy with every occurrence of `old` changed to `new`.
    pub fn replaced(&self, old: &Expr, new: &Expr) -> Expr {
        self.rewritten(&mut |node| (node == old).then(|| new.clone()))
    }
}

/// Unchanged if it has that type, and `None` if there is no such conversion.
pub fn cast(expr: Expr, ty: Ty) -> Option<Expr> {
    if expr.ty() == ty { Some(expr) } else { Some(Expr::Apply(ops::cast(expr.ty(), ty)?, vec![expr])) }
}
