//! What constant evaluation in higher precision allows: a constant operand may keep more bits than its type has.

use super::evaluate::Evaluator;
use super::operation::{at_real_point, combinations};
use super::{Doubt, Set};
use crate::lang::{Expr, Ty};
use crate::ops::{Family, Op, Reference, Role, Syntax, real};
use rug::Float;
use rug::float::Round;

/// Double, x87 extended, quadruple, and enough for an exact sum of any two doubles.
const PRECISIONS: [u32; 4] = [53, 64, 113, 2200];
const MOST_CANDIDATES: usize = 256;

/// An intrinsic or a narrowing cast is there to round, so nothing passes it unrounded.
fn always_rounds(op: &Op) -> bool {
    let narrows = op.params == [Ty::F64] && op.result == Ty::F32;
    !op.result.is_float() || narrows || matches!(op.family, Family::Directed | Family::Conversion)
}

impl<'a> Evaluator<'a> {
    pub fn in_higher_precision(&self, expr: &'a Expr, set: &mut Set) -> Result<(), Doubt> {
        let is_constant = self.subject.may_be_constant || self.subject.case.is_constant(expr);
        let Some(op) = expr.op().filter(|op| is_constant && matches!(op.reference, Reference::Real(_))) else {
            return Ok(());
        };
        // Functions of given values are documented to round once; only an operator may be rounded twice.
        let rounds_twice = op.syntax == Syntax::Infix && op.result.is_float();
        if !rounds_twice && expr.only_op().is_some() {
            return Ok(());
        }
        for precision in PRECISIONS {
            for args in self.argument_lists(expr, precision)? {
                // NaN signs are followed by the sets alone.
                if !(matches!(op.role, Role::CopySign | Role::SignBit) && args.iter().any(Float::is_nan)) {
                    set.include(&self.flushed(at_real_point(op, &args)?, true));
                }
                if let Some(value) = kept(op, &args, precision).filter(|_| rounds_twice) {
                    let rounded = real::to_value(&value, op.result, Round::Nearest).ok_or(Doubt::Undefined)?;
                    set.include(&self.flushed(Set::computed(rounded), true));
                }
            }
        }
        Ok(())
    }

    fn argument_lists(&self, expr: &'a Expr, precision: u32) -> Result<Vec<Vec<Float>>, Doubt> {
        let choices = expr.args().iter().map(|arg| self.candidates(arg, precision)).collect::<Result<Vec<_>, _>>()?;
        if choices.iter().map(Vec::len).product::<usize>() > MOST_CANDIDATES {
            return Err(Doubt::TooWide);
        }
        Ok(combinations(&choices).map(|args| args.into_vec()).collect())
    }

    /// The values that `expr` may hand to its parent: rounded to its type, or kept at `precision`.
    fn candidates(&self, expr: &'a Expr, precision: u32) -> Result<Vec<Float>, Doubt> {
        let rounded = self.allowed(expr)?;
        if rounded.count() > MOST_CANDIDATES as u128 {
            return Err(Doubt::TooWide);
        }
        let mut values: Vec<Float> = rounded.values().map(real::to_float).collect();
        let Some(op) = expr.op().filter(|op| !always_rounds(op)) else { return Ok(values) };
        let unrounded: Vec<Float> = match op.reference {
            Reference::Select => {
                let arms =
                    self.allowed(&expr.args()[0])?.values().map(|holds| 2 - holds.bits as usize).collect::<Vec<_>>();
                arms.into_iter()
                    .map(|arm| self.candidates(&expr.args()[arm], precision))
                    .collect::<Result<Vec<_>, _>>()?
                    .concat()
            }
            _ => self.argument_lists(expr, precision)?.iter().filter_map(|args| kept(op, args, precision)).collect(),
        };
        for value in unrounded {
            if !values.iter().any(|known| known.total_cmp(&value).is_eq()) {
                values.push(value);
            }
        }
        Ok(values)
    }
}

fn kept(op: &Op, args: &[Float], precision: u32) -> Option<Float> {
    let Reference::Real(reference) = op.reference else { return None };
    // No compiler evaluates a routine to thousands of bits, and it would take long here.
    let mut value = Float::new(if op.is_exact() { precision } else { precision.min(113) });
    reference(args, &mut value, Round::Nearest);
    Some(value)
}
