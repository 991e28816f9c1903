//! What constant evaluation in higher precision allows: a constant operand may keep more bits than its type has.

use super::evaluate::Evaluator;
use super::operation::{at_real_point, combinations, pieces};
use super::set::Nan;
use super::{Doubt, Set};
use crate::lang::{Expr, Value};
use crate::ops::{Family, Op, Reference, Role, Syntax, real};
use rug::Float;
use rug::float::Round;

/// Double, x87 extended, quadruple, and enough for an exact sum of any two doubles.
const PRECISIONS: [u32; 4] = [53, 64, 113, 2200];
const MOST_CANDIDATES: usize = 256;

/// An intrinsic or a narrowing cast is there to round, so nothing passes it unrounded.
fn always_rounds(op: &Op) -> bool {
    let narrows =
        op.family == Family::Cast && op.params[0].is_float() && op.params[0].precision() > op.result.precision();
    let is_arithmetic = op.result.is_float() && matches!(op.reference, Reference::Real(_) | Reference::Select);
    !is_arithmetic || narrows || matches!(op.family, Family::Directed | Family::Conversion)
}

/// Items that stand for themselves, or, once there were too many, for everything between them as well.
struct Sample<T> {
    items: Vec<T>,
    is_span: bool,
}

/// The least and the greatest of each sign and class.
fn extremes(mut values: Vec<Float>) -> Vec<Float> {
    values.sort_by(Float::total_cmp);
    let classes = values.chunk_by(|a, b| (a.is_sign_negative(), a.classify()) == (b.is_sign_negative(), b.classify()));
    classes.flat_map(|class| [&class[0], &class[class.len() - 1]].into_iter().take(class.len()).cloned()).collect()
}

impl<'a> Evaluator<'a> {
    pub fn in_higher_precision(&self, expr: &'a Expr, set: &mut Set) -> Result<(), Doubt> {
        let is_constant = self.subject.may_be_constant || self.subject.case.is_constant(expr);
        let Some(op) = expr.op().filter(|op| is_constant && matches!(op.reference, Reference::Real(_))) else {
            return Ok(());
        };
        // Functions of given values are documented to round once; only an operator may be rounded twice.
        let rounds_twice = op.syntax == Syntax::Infix && op.result.is_float();
        if !rounds_twice && expr.args().iter().all(|arg| arg.op().is_none_or(always_rounds)) {
            return Ok(());
        }
        for precision in PRECISIONS
            .into_iter()
            .filter(|&precision| precision >= op.params.iter().map(|ty| ty.precision()).max().unwrap_or(0))
        {
            let (lists, mut results) = (self.argument_lists(op, expr.args(), precision)?, Set::empty(op.result));
            for args in &lists.items {
                // NaN signs are followed by the sets alone.
                if !(matches!(op.role, Role::CopySign | Role::SignBit) && args.iter().any(Float::is_nan)) {
                    results.include(&at_real_point(op, args)?);
                }
                if let Some(value) = rounds_twice.then(|| kept(op, args, precision)).flatten() {
                    results.include(&Set::computed(
                        real::to_value(&value, op.result, Round::Nearest).ok_or(Doubt::Undefined)?,
                    ));
                }
            }
            if lists.is_span && results.nan != Nan::No {
                return Err(Doubt::TooWide);
            }
            set.include(&self.flushed(if lists.is_span { results.hull() } else { results }, true));
        }
        Ok(())
    }

    fn argument_lists(&self, op: &Op, args: &'a [Expr], precision: u32) -> Result<Sample<Vec<Float>>, Doubt> {
        let samples = args.iter().map(|arg| self.candidates(arg, precision)).collect::<Result<Vec<_>, _>>()?;
        let count = samples.iter().map(|sample| sample.items.len()).product::<usize>();
        let is_span = count > MOST_CANDIDATES || samples.iter().any(|sample| sample.is_span);
        if is_span && !op.monotone {
            return Err(Doubt::TooWide);
        }
        let choices: Vec<_> =
            samples.into_iter().map(|sample| if is_span { extremes(sample.items) } else { sample.items }).collect();
        Ok(Sample { items: combinations(&choices).map(|args| args.into_vec()).collect(), is_span })
    }

    /// The values that `expr` may hand to its parent: rounded to its type, or kept at `precision`.
    fn candidates(&self, expr: &'a Expr, precision: u32) -> Result<Sample<Float>, Doubt> {
        let rounded = self.allowed(expr)?;
        let is_span = rounded.count() > MOST_CANDIDATES as u128;
        let values: Vec<Value> = if is_span { pieces(&rounded).concat() } else { rounded.values().collect() };
        let mut sample = Sample { items: values.into_iter().map(real::to_float).collect(), is_span };
        match expr.op().filter(|op| !always_rounds(op)) {
            Some(op) if matches!(op.reference, Reference::Select) => {
                for holds in self.allowed(&expr.args()[0])?.values() {
                    let arm = self.candidates(&expr.args()[2 - holds.bits as usize], precision)?;
                    sample.items.extend(arm.items);
                    sample.is_span |= arm.is_span;
                }
            }
            Some(op) => {
                let lists = self.argument_lists(op, expr.args(), precision)?;
                sample.items.extend(lists.items.iter().filter_map(|args| kept(op, args, precision)));
                sample.is_span |= lists.is_span;
            }
            None => {}
        }
        sample.items.sort_by(Float::total_cmp);
        sample.items.dedup_by(|a, b| a.total_cmp(b).is_eq());
        Ok(sample)
    }
}

fn kept(op: &Op, args: &[Float], precision: u32) -> Option<Float> {
    let Reference::Real(reference) = op.reference else { return None };
    // No compiler evaluates a routine to thousands of bits, and it would take long here.
    let mut value = Float::new(if op.is_exact() { precision } else { precision.min(113) });
    reference(args, &mut value, Round::Nearest);
    Some(value)
}
