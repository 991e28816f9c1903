//! Keeps a campaign from compiling many more cases that a cause which it has found would spoil.
//!
//! An operation that is wrong on plain variables is wrong in any company, and hides whatever else is in its case.

use super::TargetTriage;
use crate::ops::Op;
use rustc_hash::FxHashSet;
use std::sync::{Arc, RwLock};

/// One batch in so many still has everything, since an operation may have a second bug. No schedule keeps step with it.
const UNSTEERED_PERIOD: u64 = 13;

/// Its clones share what it has learnt.
#[derive(Clone, Default)]
pub struct Steering(Arc<RwLock<FxHashSet<&'static Op>>>);

impl Steering {
    /// Takes on the PTX instructions that are wrong alone with every one of these targets. An operation of C++ is in too
    /// many cases to be left out for the few inputs that it is wrong on.
    pub fn learn(&self, triages: &[TargetTriage]) {
        let wrong_alone = |triage: &TargetTriage| {
            let cases = triage.expressions.findings.iter().flat_map(|it| it.examples()).map(|(case, _)| case);
            let on_variables = cases.filter(|case| case.leaves.iter().all(|leaf| !leaf.binding.is_constant()));
            on_variables.filter_map(|case| case.expr.only_op()).filter(|op| op.instruction.is_some()).collect()
        };
        let common = triages.iter().map(wrong_alone).reduce(|a: FxHashSet<_>, b| &a & &b);
        *self.0.write().expect("no holder panics") = common.unwrap_or_default();
    }

    /// Whether a batch goes without the case that has these operations.
    pub fn leaves_out(&self, batch: u64, ops: impl IntoIterator<Item = &'static Op>) -> bool {
        let wrong = self.0.read().expect("no holder panics");
        !batch.is_multiple_of(UNSTEERED_PERIOD) && !wrong.is_empty() && ops.into_iter().any(|op| wrong.contains(op))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::hunt::tests::{Toy, examined};
    use crate::expr::lang::case_file::read_case;

    #[test]
    fn only_an_instruction_that_is_wrong_on_variables_with_every_target_is_left_out_and_not_always() {
        let (wrong, right) = (
            Toy::new(|site| site.node.op().is_some_and(|op| ["ptx_popc_b32", "floor"].contains(&&*op.name))),
            Toy::new(|_| false),
        );
        let lines = ["ptx_popc_b32(x); unsigned x", "floor(x); double x"];
        let triages = [&wrong, &right].map(|toy| TargetTriage::of(toy, examined(toy, &lines)).unwrap());
        let steering = Steering::default();
        let is_left_out = |batch, line| steering.leaves_out(batch, read_case(line).unwrap().expr.ops());
        let holder = "ptx_popc_b32(x + 1) * 3; unsigned x";
        steering.learn(&triages[..1]);
        assert_eq!([1, UNSTEERED_PERIOD].map(|batch| is_left_out(batch, holder)), [true, false]);
        assert!(!is_left_out(1, "floor(x) + 1; double x"));
        steering.learn(&triages);
        assert!(!is_left_out(1, holder));
    }
}
