//! What `-fmad` allows: a product may reach an addition without being rounded.
//!
//! The product may be hidden. An optimiser sees through `fabs(a * b)` or a selection, turns `x / 2` and `x + x`
//! into products, and inlines routines that end in one, as an approximate division does.

use super::evaluate::Evaluator;
use super::operation::over_sets;
use super::{Allowed, Doubt, Liberty, Set};
use crate::lang::{Expr, Ty, Value};
use crate::ops::{self, Family, Op, Role};

/// A form in which a term may reach an addition.
#[derive(Clone)]
pub enum Unrounded {
    /// The exact product of a value from each set.
    Product(Set, Set),
    /// Any real number within the set's span.
    Span(Set),
}

impl Unrounded {
    pub fn negated(&self) -> Unrounded {
        match self {
            Unrounded::Product(left, right) => Unrounded::Product(left.negated(), right.clone()),
            Unrounded::Span(span) => Unrounded::Span(span.negated()),
        }
    }
}

fn is_sum_with_product(expr: &Expr) -> bool {
    let role = |expr: &Expr| expr.op().map(|op| op.role);
    matches!(role(expr), Some(Role::Add | Role::Subtract))
        && expr.args().iter().any(|term| role(term) == Some(Role::Multiply))
}

/// Whether a value may have overflowed or underflowed.
fn is_at_range_end(set: &Set) -> bool {
    let (least_normal, (least, greatest)) = (1 << (set.ty.precision() - 1), set.ty.ranks());
    let ends = [(-1 - least_normal, least_normal), (least, least), (greatest, greatest)];
    set.ty.is_float() && ends.into_iter().any(|end| set.touches(end))
}

impl<'a> Evaluator<'a> {
    pub fn contract(&self, expr: &'a Expr, operands: &[&Set], set: &mut Set) -> Result<(), Doubt> {
        let Expr::Apply(op, args) = expr else { return Ok(()) };
        if op.role == Role::Divide {
            return self.reciprocal_root(args, operands, set);
        }
        if !self.may_fuse(op.result) {
            return Ok(());
        }
        match op.role {
            Role::Add | Role::Subtract => {
                let subtracts = op.role == Role::Subtract;
                let right = if subtracts { operands[1].negated() } else { operands[1].clone() };
                for form in self.unrounded(&args[0])? {
                    set.include(&self.fused(&form, &right)?);
                }
                for form in self.unrounded(&args[1])? {
                    set.include(&self.fused(&if subtracts { form.negated() } else { form }, operands[0])?);
                }
            }
            // As one operation, -(a * b + c) may give an exact zero the other sign.
            Role::Negate if is_sum_with_product(&args[0]) => *set = set.clone().with_both_zeros(),
            Role::Fma | Role::Difference => set.include(&self.with_unrounded_arguments(op, args, operands)?),
            // A scaling is a product too, and the two may be rounded as one.
            _ if matches!(op.concept, "ldexp" | "directed-multiply" | "directed-divide")
                && operands.iter().any(|it| is_at_range_end(it)) =>
            {
                set.include(&self.with_unrounded_arguments(op, args, operands)?)
            }
            _ if self.subject.flags.approximates(op) => {
                set.include(&self.with_unrounded_arguments(op, args, operands)?)
            }
            _ => {}
        }
        Ok(())
    }

    /// Only the `_rn` forms of the 16-bit functions are documented never to fuse, whatever `-fmad` says.
    fn may_fuse(&self, ty: Ty) -> bool {
        self.subject.flags.fmad || matches!(ty, Ty::F16 | Ty::BF16)
    }

    pub fn fused(&self, term: &Unrounded, addend: &Set) -> Allowed {
        let ty = addend.ty;
        match term {
            Unrounded::Product(left, right) => self.apply(ops::fma(ty), &[left, right, addend]),
            Unrounded::Span(span) => Ok(self.apply(ops::row("+", &[ty, ty]), &[span, addend])?.hull()),
        }
    }

    /// The products in `term` that an addition of it may absorb.
    pub fn unrounded(&self, term: &'a Expr) -> Result<Vec<Unrounded>, Doubt> {
        let mut forms = Vec::new();
        if !self.may_fuse(term.ty()) {
            return Ok(forms);
        }
        let value = self.allowed(term)?;
        let mut pending = vec![term];
        while let Some(node) = pending.pop() {
            // The directed-rounding intrinsics are documented never to fuse.
            let Some(op) = node.op().filter(|op| op.family != Family::Directed && op.result.is_float()) else {
                continue;
            };
            if op.is_exact() {
                pending.extend(node.args());
            }
            // A node in an arm that is not chosen may be undefined.
            let Ok(mut own) = self.allowed(node) else { continue };
            let Some(mut form) = self.own_form(node, op, &own)? else { continue };
            // An optimiser may move the product into the sum's type, as `(float)(3.0 * x)` becomes `3.0f * x`.
            if own.ty != value.ty {
                let Some(cast) = ops::cast(own.ty, value.ty) else { continue };
                form = Unrounded::Span(self.apply(cast, &[&own.widened(1)])?.hull().widened(1));
                own = self.apply(cast, &[&own])?;
            }
            let is_term = std::ptr::eq(node, term);
            if !is_term && value.meets(&own.negated()) {
                forms.push(form.negated());
            }
            if is_term || value.meets(&own) {
                forms.push(form);
            }
        }
        Ok(forms)
    }

    fn own_form(&self, node: &'a Expr, op: &Op, own: &Set) -> Result<Option<Unrounded>, Doubt> {
        let args = node.args();
        let span = || Some(Unrounded::Span(own.widened(1)));
        let is_chain =
            || args.iter().any(|arg| arg.op().is_some_and(|op| matches!(op.role, Role::Multiply | Role::Divide)));
        let regroups =
            self.liberty >= Liberty::Reassociation && matches!(op.role, Role::Multiply | Role::Divide) && is_chain();
        let product = || Ok(Some(Unrounded::Product(self.allowed(&args[0])?, self.allowed(&args[1])?)));
        // A scaling by a power of two is exact, so its rounding shows only where it overflows or underflows.
        let is_scaling =
            || op.role == Role::Divide || op.family == Family::Exponent || (op.role == Role::Add && args[0] == args[1]);
        let has_finite_operands = || {
            args.iter().all(|arg| {
                self.allowed(arg).is_ok_and(|set| set.only_value().is_none_or(|x| x.is_finite() && !x.is_zero()))
            })
        };
        match op.role {
            _ if regroups => Ok(span()),
            Role::Multiply => product(),
            Role::Fma if self.allowed(&args[2])?.touches((-1, 0)) => product(),
            _ if self.subject.flags.approximates(op)
                || (is_scaling() && is_at_range_end(own) && has_finite_operands()) =>
            {
                Ok(span())
            }
            _ => Ok(None),
        }
    }

    /// Once a function is inlined, its own additions may absorb a product in its argument.
    fn with_unrounded_arguments(&self, op: &Op, args: &'a [Expr], operands: &[&Set]) -> Allowed {
        let is_unit = |set: &Set| [1.0, -1.0].iter().any(|&one| set.contains(Value::from_f64(set.ty, one)));
        let is_addition = op.role != Role::Fma || is_unit(operands[0]) || is_unit(operands[1]);
        let mut loosened = Vec::new();
        for (arg, &operand) in args.iter().zip(operands) {
            let fusable = is_addition && arg.ty().is_float() && !self.unrounded(arg)?.is_empty();
            loosened.push(if fusable { operand.widened(1) } else { operand.clone() });
        }
        if loosened.iter().zip(operands).all(|(loose, &operand)| loose == operand) {
            return Ok(Set::empty(op.result));
        } else if !op.monotone && op.role == Role::Difference {
            return Err(Doubt::Fusion);
        }
        Ok(self.apply(op, &loosened.iter().collect::<Vec<_>>())?.hull())
    }

    /// The guide lets the compiler turn `1 / sqrtf(x)` into `rsqrtf(x)`, and does not say when.
    fn reciprocal_root(&self, args: &'a [Expr], operands: &[&Set], set: &mut Set) -> Result<(), Doubt> {
        let is_root = set.ty == Ty::F32 && args[1].op().is_some_and(|op| op.role == Role::SquareRoot);
        let is_one = operands[0].contains(Value::from_f64(set.ty, 1.0));
        if is_root && (is_one || !self.subject.flags.precise_division) {
            let root = over_sets(ops::row("rsqrtf", &[Ty::F32]), &[&self.allowed(&args[1].args()[0])?])?;
            set.include(&self.apply(ops::row("*", &[Ty::F32; 2]), &[operands[0], &root])?);
        }
        Ok(())
    }
}
