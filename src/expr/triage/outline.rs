//! Joins shrunk trees with floats that differ only in types, spellings and what stands around a common core.
//!
//! A shrunk tree needs each of its parts. So one that holds all the steps of a smaller failure most likely has that
//! failure's cause, and needs the rest only to show it. Trees of integers are left alone, since their bugs lie in the
//! very widths and signs that an outline leaves out.

use crate::expr::hunt::{Class, Symptom};
use crate::expr::lang::{Case, Expr, Ty, Value};
use crate::expr::oracle::nominal;
use crate::ops::Op;
use std::collections::BTreeSet;

const TEST: &str = "test";
const TO_FLOAT: &str = "to-float";

#[derive(Debug)]
pub struct Outline {
    /// What an operation does, with what one of its operands does.
    steps: BTreeSet<(&'static str, &'static str)>,
    /// Whether a NaN is among its values, whether a subnormal is, and whether only the sign of a zero is wrong.
    marks: [bool; 3],
}

/// What an operation does, whatever its types, outermost first. One that only hands a value on does nothing.
fn roles(op: &Op) -> Vec<&'static str> {
    let is_test = op.result == Ty::Bool || op.concept.ends_with("compare");
    match op.concept.trim_start_matches("half-") {
        "integer-cast" | "logic" => vec![],
        _ if is_test && op.result.is_float() => vec![TO_FLOAT, TEST],
        _ if is_test => vec![TEST],
        "from-integer" | "integer-to-float" => vec![TO_FLOAT],
        "fminmax" => vec!["minmax"],
        other => vec![other],
    }
}

impl Outline {
    pub fn of(case: &Case, observed: Value) -> Outline {
        let (row, mut steps) = (case.row(), BTreeSet::new());
        let mut pending: Vec<(&Expr, Option<&str>)> = vec![(&case.expr, None)];
        while let Some((node, mut outer)) = pending.pop() {
            let Some(op) = node.op().filter(|_| !case.is_constant(node)) else { continue };
            for role in roles(op) {
                steps.extend(outer.replace(role).map(|outer| (outer, role)));
            }
            pending.extend(node.args().iter().map(|arg| (arg, outer)));
        }
        let has_floats = case.expr.nodes().any(|node| !node.ty().is_integer());
        let has = |class| case.expr.nodes().filter_map(|node| nominal(node, &row)).any(|it| Class::of(it) == class);
        let marks = [has(Class::Nan), has(Class::Subnormal), Symptom::of(case, observed) == Symptom::ZeroSign];
        Outline { steps: if has_floats { steps } else { BTreeSet::new() }, marks }
    }

    /// A single step is in too many trees to tell of a cause in a larger one.
    pub fn is_like(&self, other: &Outline) -> bool {
        let holds = |large: &Outline, small: &Outline| small.steps.len() > 1 && large.steps.is_superset(&small.steps);
        let is_same = self.steps == other.steps && !self.steps.is_empty();
        self.marks == other.marks && (is_same || holds(self, other) || holds(other, self))
    }
}
