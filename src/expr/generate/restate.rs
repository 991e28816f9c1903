//! Says a case with fewer PTX instructions. What stays wrong as plain C++ reaches more people, and the many
//! instructions that can show one bug then come to one case.

use super::draft::{Draft, is_word, working_type};
use super::finishing::respelled;
use super::menu::{Menu, Topic};
use crate::expr::lang::{Case, Expr, Ty};
use crate::expr::oracle::nominal;
use crate::ops::{self, Family, Op};
use fastrand::Rng;
use std::sync::LazyLock;

/// For one instruction.
const MOST_RESTATEMENTS: usize = 3;

/// How far a case is from plain C++.
pub fn instruction_weight(case: &Case) -> usize {
    case.expr.ops().map(|op| usize::from(op.instruction.is_some()) + usize::from(op.family == Family::Predicated)).sum()
}

/// The case with as many of its operations as PTX instructions as can be. What is wrong only when ptxas gets it as
/// written may be wrong in this form too.
pub fn as_instructions(case: &Case) -> Option<Case> {
    static MENU: LazyLock<Menu> = LazyLock::new(|| {
        // The target is not known here, and most would lack the rows that need a suffix.
        let rows: Vec<_> = ops::all().iter().filter(|op| !op.least_arch.needs_suffix).collect();
        Menu::new(&rows, Topic::Instructions)
    });
    respelled(case, &MENU, 100, &mut Rng::with_seed(0))
}

/// The rows that may do what an instruction does, each with the arguments that it takes.
fn plainer_rows<'a>(op: &'static Op, args: &'a [Expr]) -> Vec<(&'static Op, &'a [Expr])> {
    if let Some(plain) = ops::without_predicate(op) {
        return vec![(plain, &args[2..])];
    }
    let fits = |other: &&Op| other.concept == op.concept && other.params.len() == args.len();
    let mut rows: Vec<_> = ops::all().iter().filter(|other| other.instruction.is_none()).filter(fits).collect();
    let own = op.params[0].promoted();
    rows.sort_by_key(|other| (working_type(other) != own, other.result != op.result));
    rows.into_iter().map(|other| (other, args)).collect()
}

/// The case with one instruction replaced by something plainer that has the same value on its input, or with a
/// widening cast in the place of its last instruction.
pub fn restatements(case: &Case) -> Vec<Case> {
    let (row, mut cases) = (case.row(), Vec::new());
    for node in case.expr.nodes() {
        let Some(op) = node.op().filter(|op| op.instruction.is_some()) else { continue };
        let restate = |(other, args): (&'static Op, &[Expr])| {
            let mut draft = Draft::of(case);
            let new = draft.apply(other, args.iter().cloned())?;
            let new = draft.converted(new, node.ty())?;
            let part = draft.finish(&new);
            let is_same = nominal(&part.expr, &part.row())? == nominal(node, &row)?;
            is_same.then(|| draft.finish(&case.expr.replaced(node, &new)))
        };
        cases.extend(plainer_rows(op, node.args()).into_iter().filter_map(restate).take(MOST_RESTATEMENTS));
    }
    let operands = case.expr.args().iter().filter(|_| case.expr.op().is_some_and(|op| op.instruction.is_some()));
    for operand in operands.filter(|it| it.op().is_some() && is_word(it.ty())) {
        let wider = if operand.ty().bytes() < 4 { Ty::I32 } else { Ty::I64 };
        let cast = ops::cast(operand.ty(), wider).filter(|_| operand.ty() != wider);
        cases.extend(cast.map(|cast| Case::new(&Expr::Apply(cast, vec![operand.clone()]), &case.leaves)));
    }
    cases
}
