//! Recognises, without compiling, a violation that a cause already found would explain.

use super::{Class, Suspect, Symptom};
use crate::lang::{Case, Expr, Value};
use crate::oracle;

/// A shrunk violation, as a pattern: its operations in any type, its constants, and the kinds of its values.
pub struct Trigger {
    pattern: Case,
    symptom: Symptom,
}

impl Trigger {
    pub fn new(shrunk: &Case, observed: Value) -> Trigger {
        Trigger { pattern: shrunk.clone(), symptom: Symptom::of(shrunk, observed) }
    }

    pub fn explains(&self, suspect: &Suspect) -> bool {
        let case = &suspect.case;
        // Further out the error may have turned into anything, but at the root it must look the same.
        let mut nodes = case.expr.nodes().skip(usize::from(suspect.symptom != self.symptom));
        self.pattern.expr.op().is_some()
            && nodes.any(|node| self.matches(&self.pattern.expr, node, case, &mut Vec::new()))
    }

    /// `bound` holds the subtree that each pattern leaf has matched so far.
    fn matches<'a>(&self, pattern: &Expr, node: &'a Expr, case: &Case, bound: &mut Vec<(usize, &'a Expr)>) -> bool {
        match (pattern, node) {
            (Expr::Leaf(index, _), _) => {
                if let Some((_, earlier)) = bound.iter().find(|(leaf, _)| leaf == index) {
                    return *earlier == node;
                }
                bound.push((*index, node));
                let leaf = self.pattern.leaves[*index];
                (!leaf.binding.is_constant() || case.is_constant(node))
                    && oracle::nominal(node, &case.row()).map(Class::of) == leaf.value.map(Class::of)
            }
            (Expr::Apply(wanted, parts), Expr::Apply(op, args))
                if wanted.concept == op.concept && parts.len() == args.len() =>
            {
                let before = bound.len();
                // Operands may be swapped, as an optimiser does with those of a commutative operation.
                (0..if args.len() == 2 { 2 } else { 1 }).any(|shift| {
                    bound.truncate(before);
                    parts
                        .iter()
                        .zip(args.iter().cycle().skip(shift))
                        .all(|(part, arg)| self.matches(part, arg, case, bound))
                })
            }
            _ => false,
        }
    }
}
