//! Names the operation that has undefined behaviour, and says how a GPU comes to the observed value there.

use super::Hint;
use super::computation::{Computation, applied};
use crate::expr::lang::{Expr, Observed, Ty, cast};
use crate::expr::oracle::{AllowedTransform, UndecidedReason};
use crate::ops::{Op, Reference};

pub fn explain(typed: &Computation, observed: Option<Observed>) -> Option<Hint> {
    let node = first_without_value(typed, typed.expr());
    let (op, step) = (node.op()?, typed.with_expr(node.clone()));
    if step.with_subject(|it| it.allowed(AllowedTransform::AsWritten)) != Err(UndecidedReason::Undefined) {
        return None;
    }
    let ty = op.result;
    let divides_by_zero = node.args().last().and_then(|arg| typed.value_of(arg)).is_some_and(|it| it.is_zero());
    let count = node.args().last().and_then(|arg| typed.value_of(arg)).map_or(0, |it| it.rank());
    let (cause, on_gpu) = match op.concept {
        "truncate-to-integer" => (
            format!("`{ty}` cannot hold the value"),
            "the GPU's conversion clamps to the limits of an integer type, where a CPU often wraps around",
        ),
        "shift" if !(0..ty.width().into()).contains(&count) => (
            format!("the count is not from 0 to {}", ty.width() - 1),
            "the GPU shifts all the bits out, where x86 uses only the low bits of the count",
        ),
        "integer-divide" if divides_by_zero => ("it divides by zero".into(), ""),
        "shift" | "abs" | "integer-add" | "integer-multiply" | "integer-negate" | "integer-divide" => {
            (format!("the result overflows `{ty}`"), "here it wrapped around")
        }
        _ => (format!("`{}` is not defined for such arguments", op.name), ""),
    };
    let text = format!("{} has undefined behaviour, since {cause}", typed.step_text(node));
    let by_instruction =
        |new: Expr| typed.with_replaced(node, &new).hint_if_it_gives(observed?, |_| format!("{text}; {on_gpu}"));
    let seen = instructions(op, node.args()).into_iter().flatten().find_map(by_instruction);
    Some(seen.unwrap_or_else(|| Hint { text: format!("{text}; so any result may come"), command: step.command(None) }))
}

/// The innermost node without a value, among those that are evaluated.
fn first_without_value<'a>(typed: &Computation, node: &'a Expr) -> &'a Expr {
    let is_false = || typed.value_of(&node.args()[0]).is_some_and(|it| it.is_zero());
    let is_skipped = |index: usize| {
        index == 1 && node.op().is_some_and(|op| matches!(op.reference, Reference::Select)) && is_false()
    };
    let lacking =
        node.args().iter().enumerate().find(|(index, arg)| !is_skipped(*index) && typed.value_of(arg).is_none());
    lacking.map_or(node, |(_, arg)| first_without_value(typed, arg))
}

/// What nvcc may compile the operation to, in forms that are defined for every input.
fn instructions(op: &Op, args: &[Expr]) -> Vec<Option<Expr>> {
    let ty = op.result;
    let unsigned = if ty.bytes() == 8 { Ty::U64 } else { Ty::U32 };
    let suffix = |ty: Ty| {
        let letter = if ty.is_float() {
            'f'
        } else if ty.is_signed_integer() {
            's'
        } else {
            'u'
        };
        format!("{letter}{}", ty.width())
    };
    let conversion = |to: Ty| applied(&format!("ptx_cvt_rzi_{}_{}", suffix(to), suffix(op.params[0])), args.to_vec());
    let shift = |name: String, ty| applied(&name, vec![cast(args[0].clone(), ty)?, cast(args[1].clone(), Ty::U32)?]);
    let wrapping = || applied(&op.name, args.iter().map(|arg| cast(arg.clone(), unsigned)).collect::<Option<_>>()?);
    let forms = match (op.concept, op.name.as_str()) {
        ("truncate-to-integer", _) => [ty, Ty::U32, Ty::I32, Ty::I64].map(conversion).into(),
        ("shift", "<<") => vec![shift(format!("ptx_shl_b{}", ty.width()), unsigned)],
        ("shift", _) => vec![shift(format!("ptx_shr_{}", suffix(ty)), ty)],
        ("integer-add" | "integer-multiply" | "integer-negate", _) => vec![wrapping()],
        ("abs", _) => vec![Some(args[0].clone())],
        _ => Vec::new(),
    };
    forms.into_iter().map(|form| cast(form?, ty)).collect()
}
