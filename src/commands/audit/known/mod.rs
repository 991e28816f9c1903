//! What the known bugs add to an audit: names for wrong values, and slices to try where no control can show a bug.

mod exposure;
mod naming;
mod proposals;

pub use exposure::{is_exposed, is_shared_by_controls, obstacle};
pub use naming::Symptoms;
pub use proposals::{Proposed, try_slices};

use crate::expr::lang::{Case, Expr};
use crate::ops;

/// A slice as it is, and with its choices written as in C++, which is how most rewrites have them.
fn spellings(case: Case) -> Vec<Case> {
    fn with_choices(node: &Expr) -> Expr {
        let Expr::Apply(op, args) = node else { return node.clone() };
        let mut args = Vec::from_iter(args.iter().map(with_choices));
        let choice = ops::spelled("?:").find(|it| op.name.starts_with("ptx_selp_") && it.result == op.result);
        if choice.is_some() {
            args.rotate_right(1);
            while args[0].op().is_some_and(|it| it.name == "ptx_not_pred") {
                args = vec![args[0].args()[0].clone(), args[2].clone(), args[1].clone()];
            }
        }
        Expr::Apply(choice.unwrap_or(op), args)
    }
    let other = Case { expr: with_choices(&case.expr), leaves: case.leaves.clone() };
    if other == case { vec![case] } else { vec![case, other] }
}
