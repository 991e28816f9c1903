//! Decides when two shrunk violations count as one cause: what one fix in the toolkit would remove.
//!
//! Only the toolkit's authors can know that. This goes by the stage, the shape, where the literals stand, and the
//! class of the inputs. Types and spellings never count. What is known of one bug alone is data of its finding.

use super::{Stage, shipped};
use crate::expr::hunt::{InputClass, Symptom};
use crate::expr::lang::{Case, Expr, Value};
use crate::expr::oracle;
use crate::ops::{Family, Op, Syntax};
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub stage: Stage,
    /// What the operations do.
    concepts: BTreeSet<&'static str>,
    /// For a single operation.
    symptom: Option<Symptom>,
    /// For a single operation, one for each argument. For a tree, whether it has a literal and whether it has no other.
    literals: Vec<bool>,
    inputs: Vec<String>,
    /// The id of the shipped finding that covers it. Then only the stage counts beside it.
    covered_by: Option<&'static str>,
}

/// Operators and the like. Many of them can show one wrong intrinsic, so beside it they say nothing of the cause.
fn is_commonplace(op: &Op) -> bool {
    use Family::*;
    op.syntax != Syntax::Call || matches!(op.family, BitCast | MinMax | Sign | Classification) || is_word_minmax(op)
}

/// These DPX intrinsics are only other spellings of `min` and `max`.
fn is_word_minmax(op: &Op) -> bool {
    op.concept == "dpx-minmax" && op.name.contains("32")
}

fn concept(case: &Case, node: &Expr) -> Option<&'static str> {
    Some(match node.op()? {
        op if op.concept == "copysign" && case.is_constant(&node.args()[1]) => "fabs",
        op if is_word_minmax(op) => "minmax",
        // These are built from a few instructions, or differ only in how they round.
        op if matches!(op.family, Family::Simd | Family::Dpx | Family::Conversion) => op.family.name(),
        op => op.concept,
    })
}

/// What all its operations do.
pub(super) fn all_concepts(case: &Case) -> BTreeSet<&'static str> {
    case.expr.nodes().filter_map(|node| concept(case, node)).collect()
}

/// The parts of a tree that tell its cause from others, and whether they are all of it.
fn telling_concepts(case: &Case) -> (BTreeSet<&'static str>, bool) {
    let nodes = || case.expr.nodes().filter(|node| node.op().is_some());
    let concepts =
        |keep: &dyn Fn(&Expr) -> bool| nodes().filter(|it| keep(it)).filter_map(|it| concept(case, it)).collect();
    let is = |node: &Expr, test: fn(&Op) -> bool| node.op().is_some_and(test);

    if nodes().any(|node| is(node, |op| matches!(op.family, Family::Simd | Family::Dpx) && !is_word_minmax(op))) {
        (concepts(&|_| true), false)
    } else if nodes().all(|node| is(node, is_commonplace)) {
        (concepts(&|_| true), true)
    } else if nodes().any(|node| is(node, |op| op.instruction.is_some())) {
        // ptxas goes wrong in merging an instruction with its neighbour, so each neighbour may show another bug.
        let only_moves = |op: &Op| op.family == Family::BitCast || op.concept == "integer-cast";
        (concepts(&|node| !is(node, only_moves)), false)
    } else {
        (concepts(&|node| !is(node, is_commonplace)), false)
    }
}

/// The lanes of a packed pair are computed apart, so only the wrong one tells of the cause.
fn failing_lane(case: &Case, observed: Value, argument: Value) -> Value {
    let right = oracle::nominal(&case.expr, &case.row()).filter(|_| observed.ty.is_packed());
    let lane = right.and_then(|right| right.lanes().into_iter().zip(observed.lanes()).position(|(a, b)| !a.is_like(b)));
    lane.and_then(|lane| argument.lanes().get(lane).copied()).unwrap_or(argument)
}

impl Cause {
    pub fn of(case: &Case, observed: Value, stage: Stage) -> Cause {
        if let covered_by @ Some(_) = shipped::covering(case, observed, stage) {
            let (concepts, symptom, literals, inputs) = Default::default();
            return Cause { stage, concepts, symptom, literals, inputs, covered_by };
        }
        let mut cause = Cause::by_rule(case, observed, stage);
        // The rule passes over an operator beside a function. That must not put a new tree under a known name.
        if case.expr.only_op().is_none() && shipped::is_taken(&cause.id(), case) {
            cause.concepts = all_concepts(case);
            cause.inputs.push("other tree".into());
        }
        cause
    }

    /// Without regard to any known bug.
    pub(super) fn by_rule(case: &Case, observed: Value, stage: Stage) -> Cause {
        let symptom = Symptom::of(case, observed);
        let Some(op) = case.expr.only_op() else { return Cause::of_tree(case, symptom, stage) };
        // What ptxas puts in the place of an instruction on registers does not depend on their values.
        if op.instruction.is_some() && case.expr.args().iter().all(|arg| !case.is_constant(arg)) {
            let predicated = (op.family == Family::Predicated).then(|| op.family.name());
            let (concepts, literals) = ([op.concept].into_iter().chain(predicated).collect(), Vec::new());
            return Cause { stage, concepts, symptom: Some(symptom), literals, inputs: Vec::new(), covered_by: None };
        }
        let class = |arg: &Expr| {
            InputClass::of(op, failing_lane(case, observed, case.leaves[arg.leaf().unwrap_or(0)].value_or_zero()))
        };
        let mut inputs: Vec<String> = case.expr.args().iter().map(class).map(InputClass::name).collect();
        // Mirrored spellings, such as a minimum and a maximum, fail on swapped arguments.
        if op.params.iter().all(|ty| !ty.is_float()) {
            inputs.sort();
        }
        let is_literal = |arg| stage != Stage::Library && case.is_constant(arg);
        let literals = case.expr.args().iter().map(is_literal).collect();
        Cause { stage, concepts: [op.concept].into(), symptom: Some(symptom), literals, inputs, covered_by: None }
    }

    fn of_tree(case: &Case, symptom: Symptom, stage: Stage) -> Cause {
        let (concepts, is_whole) = telling_concepts(case);
        let has_nan = case.expr.nodes().any(|node| oracle::nominal(node, &case.row()).is_some_and(Value::is_nan));
        let marks = [
            has_nan.then_some("nan"),
            (is_whole && symptom == Symptom::ZeroSign).then_some("signed zero"),
            concept(case, &case.expr).filter(|_| is_whole),
        ];
        let has_literal = is_whole && case.leaves.iter().any(|leaf| leaf.binding.is_constant());
        let literals = vec![has_literal, case.is_constant(&case.expr)];
        Cause {
            stage,
            concepts,
            symptom: None,
            literals,
            inputs: marks.into_iter().flatten().map(String::from).collect(),
            covered_by: None,
        }
    }

    /// Whether this, read from code alone, may be the other cause. Only what folds can be read, so it may have more
    /// literals than it needs, and a library routine that was folded may pass for the stage that folded it.
    pub fn may_be_a_reading_of(&self, other: &Cause) -> bool {
        let stages_fit = self.stage == other.stage
            || [self.stage, other.stage].contains(&Stage::Library)
            || self.stage == Stage::Undetermined;
        let has_all_literals = self.stage == Stage::Library
            || self.literals.iter().zip(&other.literals).all(|(own, needed)| own >= needed);
        stages_fit
            && has_all_literals
            && self.covered_by == other.covered_by
            && (&self.concepts, self.symptom, &self.inputs) == (&other.concepts, other.symptom, &other.inputs)
    }

    /// Fit for a file name.
    pub fn name(&self) -> String {
        if let Some((name, _)) = self.covered_by.and_then(|id| id.rsplit_once('-')) {
            return name.into();
        }
        let concepts = self.concepts.iter().map(|concept| concept.trim_start_matches('_'));
        concepts.chain(self.symptom.map(Symptom::name)).chain([self.stage.name()]).collect::<Vec<_>>().join("-")
    }

    /// The same in every run, for every toolkit, architecture and seed.
    pub fn id(&self) -> String {
        let literals: String = self.literals.iter().map(|&is_literal| if is_literal { 'L' } else { 'r' }).collect();
        let key = format!("{} {literals} {}", self.name(), self.inputs.join(","));
        let digest = xxhash_rust::xxh3::xxh3_64(key.as_bytes()) >> 40;
        self.covered_by.map_or_else(|| format!("{}-{digest:06x}", self.name()), String::from)
    }

    pub fn is_covered(&self) -> bool {
        self.covered_by.is_some()
    }
}
