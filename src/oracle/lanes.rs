//! Takes pairs and composed rows apart, so that the rest of the oracle meets only scalar operations.

use super::evaluate::Evaluator;
use super::operation::{as_f64, special};
use super::{Allowed, Doubt, Liberty, Set, Subject, nominal};
use crate::lang::{Case, Expr, Leaf, Row};
use crate::ops::{Formula, Outcome, Reference};
use smallvec::{SmallVec, smallvec};

/// A formula may use an input twice, so that a deep tree would double at each level.
const MOST_NODES: usize = 4000;

pub fn has_lanes(expr: &Expr) -> bool {
    match expr {
        Expr::Leaf(_, ty) => ty.is_pair(),
        Expr::Apply(op, args) => matches!(op.reference, Reference::Composed(_)) || args.iter().any(has_lanes),
    }
}

fn built(formula: &'static Formula, inputs: &[Expr]) -> Expr {
    match formula {
        Formula::Input(index) => inputs[*index].clone(),
        Formula::Call(step, args) => Expr::Apply(&step.0, args.iter().map(|arg| built(arg, inputs)).collect()),
    }
}

/// A tree for each lane, in which leaf `n` has become the leaves `2n` and `2n + 1`.
fn lowered(expr: &Expr) -> Result<SmallVec<[Expr; 2]>, Doubt> {
    let (op, args) = match expr {
        Expr::Leaf(index, ty) => {
            return Ok(match ty.lane() {
                Some(lane) => smallvec![Expr::Leaf(2 * index, lane), Expr::Leaf(2 * index + 1, lane)],
                None => smallvec![Expr::Leaf(2 * index, *ty)],
            });
        }
        Expr::Apply(op, args) => (*op, args),
    };
    let mut inputs = Vec::new();
    for arg in args {
        inputs.extend(lowered(arg)?);
    }
    match &op.reference {
        Reference::Composed(_)
            if inputs.iter().filter(|it| it.op().is_some()).flat_map(Expr::nodes).count() > MOST_NODES =>
        {
            Err(Doubt::TooWide)
        }
        Reference::Composed(formulas) => Ok(formulas.iter().map(|formula| built(formula, &inputs)).collect()),
        _ => Ok(smallvec![Expr::Apply(op, inputs)]),
    }
}

impl Subject<'_> {
    pub(super) fn allowed_by_lanes(self, liberty: Liberty) -> Allowed {
        let expr = &self.case.expr;
        // A lane that is dropped is still computed, and may be undefined.
        let takes_lanes = |node: &&Expr| node.op().is_some_and(|op| matches!(op.reference, Reference::Composed(_)));
        let is_scalar_code = |arg: &&Expr| arg.op().is_some() && !arg.ty().is_pair() && !takes_lanes(arg);
        for operand in expr.nodes().filter(takes_lanes).flat_map(Expr::args).filter(is_scalar_code) {
            if let Err(doubt @ (Doubt::Undefined | Doubt::TooCostly)) = self.lanes_of(operand, Liberty::AsWritten) {
                return Err(doubt);
            }
        }
        let mut lanes = self.lanes_of(expr, liberty)?;
        Ok(match (lanes.pop(), lanes.pop()) {
            (Some(second), Some(first)) => Set::pair(expr.ty(), [first, second], self.must_be_infinite().is_some()),
            (only, _) => only.ok_or(Doubt::TooWide)?,
        })
    }

    fn lanes_of(self, expr: &Expr, liberty: Liberty) -> Result<Vec<Set>, Doubt> {
        let (mut leaves, mut row) = (Vec::new(), Row::new());
        for (leaf, value) in self.case.leaves.iter().zip(self.row) {
            let lanes = value.lanes();
            for lane in [lanes[0], lanes[lanes.len() - 1]] {
                leaves.push(Leaf::fixed(lane, leaf.binding));
                row.push(lane);
            }
        }
        let allowed = |expr| {
            let case = Case { expr, leaves: leaves.clone() };
            Evaluator::new(Subject { case: &case, row: &row, ..self }, liberty).allowed(&case.expr)
        };
        lowered(expr)?.into_iter().map(allowed).collect()
    }

    /// When a complex result is promised to be infinite, in words.
    pub(super) fn must_be_infinite(self) -> Option<&'static str> {
        let op = self.case.expr.only_op().filter(|op| !op.specials.is_empty() && !self.flags.loosen_floats())?;
        let args = self.case.expr.args().iter().map(|arg| nominal(arg, self.row)).collect::<Option<Row>>()?;
        special(op, &as_f64(&args), Outcome::Infinite).map(|special| special.when)
    }
}
