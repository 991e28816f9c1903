//! Chooses the step of an expression whose rule decides the result.

use super::steps::{Step, Steps};
use crate::expr::lang::{Ty, Value};
use crate::expr::oracle::Flags;
use crate::expr::oracle::operation::{as_f64, at_point, special};
use crate::ops::{Group, Outcome, Syntax};
use std::cmp::Reverse;

/// Why a step may be the one to cite, from the strongest reason to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// Without it the expression would have no defined result.
    SkipsUndefinedArm,
    /// Its error bound sets the allowed results. The bound that moves them by the most values comes first.
    BoundSetsRange(Reverse<u128>),
    MeetsNan,
    /// The result is the same throughout its error bound, but would differ further out.
    HasBound,
    /// The wrong result is what the expression gives without this step.
    IsLeftOut,
    MeetsMinusZero,
    /// `-ftz` is on, and must leave this subnormal double alone.
    MeetsSubnormalDouble,
    MeetsInfinity,
    /// Shrinking puts C++ in the place of every instruction that the wrong result does not need.
    IsInstruction,
    /// What NVIDIA defines says more than an operator of C++ does.
    IsDefinedByNvidia,
    IsOperator,
    /// It only passes on what another step computed.
    PassesValueOn,
}

/// The step with the strongest reason among those that affect the result. Of equals, the outermost is taken.
pub fn deciding_step(steps: &Steps, flags: Flags, observed: Option<Value>) -> usize {
    let affecting = (0..steps.all().len()).filter(|&index| index == 0 || affects_result(steps, index));
    let left_out = |index| observed.filter(|&it| is_left_out(steps, index, it)).map(|_| Reason::IsLeftOut);
    affecting
        .min_by_key(|&index| left_out(index).into_iter().fold(reason(steps, index, flags), Reason::min))
        .unwrap_or(0)
}

/// Whether the expression gives the wrong value if the step only passes an operand on.
fn is_left_out(steps: &Steps, index: usize, observed: Value) -> bool {
    let step = &steps.all()[index];
    let gives_it = |operand: Value| steps.result_without(index, operand).is_some_and(|it| it.is_like(observed));
    // Half of all changes to a test give the other answer.
    observed.ty != Ty::Bool && step.chosen_argument().is_none() && step.values().into_iter().any(gives_it)
}

fn reason(steps: &Steps, index: usize, flags: Flags) -> Reason {
    let step = &steps.all()[index];
    let is_equal = |operand: &Step| operand.value.exactly_as(step.value.ty) == Some(step.value);
    if step.args.contains(&None) {
        Reason::SkipsUndefinedArm
    } else if step.meets(Value::is_nan) && (step.chosen_argument().is_none() || step.value.is_nan()) {
        Reason::MeetsNan
    } else if is_approximate(step, flags) {
        match spread(steps, index) {
            0 => Reason::HasBound,
            values => Reason::BoundSetsRange(Reverse(values)),
        }
    } else if step.meets(|value| value.ty.is_float() && value.is_zero() && value.is_negative()) {
        Reason::MeetsMinusZero
    } else if flags.ftz && step.meets_subnormal(Ty::F64) {
        Reason::MeetsSubnormalDouble
    } else if step.meets(|value| value.ty.is_float() && !value.is_finite()) {
        Reason::MeetsInfinity
    } else if step.op.instruction.is_some() {
        Reason::IsInstruction
    } else if step.op.concept == "lanes"
        || steps.operands(index).any(|(place, operand)| is_equal(operand) && !is_condition(step, place))
    {
        Reason::PassesValueOn
    } else if step.op.syntax == Syntax::Call || (step.op.group != Group::BuiltIn && step.chosen_argument().is_none()) {
        Reason::IsDefinedByNvidia
    } else {
        Reason::IsOperator
    }
}

fn is_condition(step: &Step, place: usize) -> bool {
    place == 0 && step.op.syntax == Syntax::Conditional
}

fn is_approximate(step: &Step, flags: Flags) -> bool {
    flags.approximates(step.op) && special(step.op, &as_f64(&step.values()), Outcome::Exact).is_none()
}

/// By how many values the whole result moves when a step goes to either end of its error bound.
fn spread(steps: &Steps, index: usize) -> u128 {
    let (step, whole) = (&steps.all()[index], steps.all()[0].value);
    let Ok(allowed) = at_point(step.op, &step.values()) else { return 0 };
    let ends = allowed.runs().iter().flat_map(|&(first, last)| [first, last]);
    let results = ends.filter_map(|rank| steps.result_with(index, Value::from_rank(step.value.ty, rank)));
    let is_measurable = |value: &Value| !value.ty.is_pair() && !value.is_nan() && !whole.is_nan();
    results.filter(is_measurable).map(|value| value.distance(whole)).max().unwrap_or(0)
}

/// Whether any of a few other values of the step would change the whole result.
fn affects_result(steps: &Steps, index: usize) -> bool {
    let (value, whole) = (steps.all()[index].value, steps.all()[0].value);
    other_values(value).into_iter().filter_map(|other| steps.result_with(index, other)).any(|it| !it.is_like(whole))
}

/// Values that a wrong step might plausibly give.
fn other_values(value: Value) -> Vec<Value> {
    let ty = value.ty;
    if let [first, second] = value.lanes()[..] {
        let lanes = other_values(first).into_iter().zip(other_values(second));
        return lanes.map(|(first, second)| Value::pair(ty, [first, second])).collect();
    }
    let plain = [0, 1, -1].map(|number: i8| match ty.is_float() {
        true => Value::from_f64(ty, number.into()),
        false => Value::from_rank(ty, number.into()),
    });
    // A step of this size doubles or halves a float.
    let far = if ty.is_float() { 1 << (ty.precision() - 1) } else { 2 };
    let near = [1, -1, far, -far].into_iter().filter_map(|count| value.stepped(count));
    plain.into_iter().chain(near).collect()
}
