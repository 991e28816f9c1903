//! The compiler gives no coverage, so the feedback is what the cases were and what came of them.

use crate::expr::hunt::Seen;
use crate::expr::lang::{Case, Expr};
use crate::expr::oracle::{CaseAtInput, Judgement};
use crate::finding::{Class, Instance};
use crate::program::Program;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::{BuildHasher, Hash};

/// The size of the array of extra counters.
pub const COUNTERS: usize = 1 << 18;

pub type Features = FxHashSet<usize>;

fn counter(feature: impl Hash) -> usize {
    FxBuildHasher.hash_one(feature) as usize % COUNTERS
}

/// Each pair of nested operations, and which operands of each operation are constants.
pub fn of_shape(case: &Case) -> impl Iterator<Item = usize> {
    case.expr.nodes().filter_map(|node| Some((node.op()?, node.args()))).flat_map(|(op, args)| {
        let constants: Vec<bool> = args.iter().map(|arg| case.is_constant(arg)).collect();
        let pair = move |(inner, position): (&Expr, usize)| {
            Some(counter(("pair", op.concept, position, inner.op()?.concept, inner.ty())))
        };
        args.iter().zip(0..).filter_map(pair).chain([counter(("constants", op.id, constants))])
    })
}

/// Each pair among a program's constructs and the concepts of its operations.
pub fn of_program(program: &Program) -> Features {
    let constructs = program.constructs().into_iter().map(|construct| construct.name());
    of_pairs("program", &Vec::from_iter(constructs.chain(program.ops().into_iter().map(|op| op.concept))))
}

/// Each pair among a kernel's constructs.
pub fn of_kernel(kernel: &dyn Instance) -> Features {
    of_pairs("kernel", &Vec::from_iter(kernel.facts().constructs))
}

fn of_pairs(kind: &str, names: &[&str]) -> Features {
    names.iter().flat_map(|a| names.iter().filter(move |b| a <= *b).map(move |b| counter((kind, a, b)))).collect()
}

/// The classes of the inputs and of the result, where it was folded, how far the builds lie apart, and what excused it.
pub fn of_result(subject: CaseAtInput, seen: &[Seen]) -> Option<usize> {
    let (first, last, root) = (seen.first()?, seen.last()?, subject.case.expr.op()?);
    let inputs = subject.row.iter().fold(0u8, |classes, &value| classes | 1 << Class::of(value) as u8);
    let gap = first.value.distance(last.value).min(1 << 8).checked_ilog2();
    let liberty = if let Judgement::Allowed(liberty) = first.judgement { Some(liberty as u8) } else { None };
    // An unusual outcome is told apart by the operations below the root too.
    let below = (gap.is_some() || liberty != Some(0)).then(|| subject.case.expr.ops().nth(1).map(|op| op.concept));
    Some(counter((root.concept, below, inputs, Class::of(first.value), first.source as u8, gap, liberty)))
}
