//! Finds the products in a term, which an addition of that term may absorb.
//!
//! The product may be hidden. An optimiser sees through `fabs(a * b)`, a selection or a bit cast, turns `x / 2` and
//! `x + x` into products, and inlines routines that end in one, as an approximate division does.

use super::evaluate::{Evaluator, Side};
use super::work::STEPS_PER_VISIT;
use super::{AllowedTransform, Set, UndecidedReason};
use crate::expr::lang::{Expr, Ty, Value};
use crate::ops::{self, Family, Op, Role};

/// A form in which a term may reach an addition.
#[derive(Clone)]
pub enum Unrounded {
    /// The exact product of a value from each set.
    Product(Set, Set),
    /// A product whose factors are not known, somewhere within the set's span.
    Span(Set),
}

impl Unrounded {
    pub fn negated(&self) -> Unrounded {
        match self {
            Unrounded::Product(left, right) => Unrounded::Product(left.negated(), right.clone()),
            Unrounded::Span(span) => Unrounded::Span(span.negated()),
        }
    }

    /// Marks a product as one that is only suspected of reaching the addition, unless it is known to.
    fn suspected_unless(self, is_known: bool) -> Unrounded {
        match self {
            Unrounded::Product(left, right) => {
                let is_known = is_known && left.count() == 1 && right.count() == 1;
                Unrounded::Product(left.approximate_if(!is_known), right)
            }
            span => span,
        }
    }
}

/// Whether a value may have overflowed or underflowed.
pub fn is_at_range_end(set: &Set) -> bool {
    let (least_normal, (least, greatest)) = (1 << (set.ty.precision() - 1), set.ty.ranks());
    let ends = [(-1 - least_normal, least_normal), (least, least), (greatest, greatest)];
    set.ty.is_float() && ends.into_iter().any(|end| set.touches(end))
}

fn is_power_of_two(set: &Set) -> bool {
    set.only_value().and_then(Value::exact).is_some_and(|number| number.significand.is_power_of_two())
}

impl<'a> Evaluator<'a> {
    pub fn unrounded(&self, term: &'a Expr) -> Result<Vec<Unrounded>, UndecidedReason> {
        let mut forms = Vec::new();
        if !self.may_fuse(term.ty()) {
            return Ok(forms);
        }
        let value = self.allowed(term)?;
        // Each node comes with whether all those above it only pass a value on.
        let mut pending = vec![(term, true)];
        while let Some((node, is_passed_on)) = pending.pop() {
            self.work.spend(STEPS_PER_VISIT)?;
            // The directed-rounding intrinsics are documented never to fuse.
            let Some(op) = node.op().filter(|op| op.family != Family::Directed) else { continue };
            if !op.result.is_float() {
                // Work on a product's bits may come down to nothing, or to a change of its sign.
                let is_on_bits = op.family == Family::BitCast || op.params.iter().all(|ty| ty.is_integer());
                pending.extend(node.args().iter().filter(|_| is_on_bits).map(|arg| (arg, false)));
                continue;
            }
            if op.is_exact() {
                let passes_on = |index| is_passed_on && self.passes_on(op, node.args(), index);
                pending.extend(node.args().iter().enumerate().map(|(index, arg)| (arg, passes_on(index))));
            }
            // A node in an arm that is not chosen may be undefined.
            let Ok(own) = self.allowed(node) else { continue };
            let is_term = std::ptr::eq(node, term);
            match self.side {
                Side::Outer if is_term => forms.extend(self.own_form(node, op, &own)?),
                Side::Outer => forms.extend(self.hidden_forms(node, op, own, &value, is_passed_on)?),
                Side::Inner if is_passed_on => {
                    for (left, right) in self.known_factors(node, op)? {
                        match is_term {
                            true => forms.push(Unrounded::Product(left, right)),
                            false => forms.extend(self.known_hidden_forms([left, right], &value)?),
                        }
                    }
                }
                Side::Inner => {}
            }
        }
        Ok(forms)
    }

    /// Whether an optimiser can see that the operation gives one of its arguments, but for the sign.
    fn passes_on(&self, op: &Op, args: &'a [Expr], index: usize) -> bool {
        let other_is = |neutral: f64| {
            let other = self.allowed(&args[1 - index]).ok().and_then(|set| set.only_value());
            other.is_some_and(|other| other.to_f64().abs() == neutral)
        };
        match op.role {
            Role::Negate => true,
            Role::Add | Role::Subtract => other_is(0.0),
            Role::Multiply => other_is(1.0),
            Role::Divide => index == 0 && other_is(1.0),
            Role::CopySign => index == 0,
            _ => matches!(op.family, Family::Sign | Family::MinMax | Family::Logic | Family::Cast),
        }
    }

    /// The forms of a node below the term, if the term's `value` may be that node's or its negation.
    fn hidden_forms(
        &self,
        node: &'a Expr,
        op: &Op,
        mut own: Set,
        value: &Set,
        is_passed_on: bool,
    ) -> Result<Vec<Unrounded>, UndecidedReason> {
        let Some(mut form) = self.own_form(node, op, &own)? else { return Ok(Vec::new()) };
        // An optimiser may move the product into the sum's type, as `(float)(3.0 * x)` becomes `3.0f * x`.
        if own.ty != value.ty {
            let Some(cast) = ops::cast(own.ty, value.ty) else { return Ok(Vec::new()) };
            form = Unrounded::Span(self.apply(cast, &[&own.widened(1)])?.hull().widened(1));
            own = self.apply(cast, &[&own])?;
        }
        let is_known = is_passed_on && !value.is_approximate() && !own.is_approximate();
        Ok(with_matching_signs(form.suspected_unless(is_known), &own, value))
    }

    /// The same for known factors, which must each be one number that the term's type holds.
    fn known_hidden_forms(&self, factors: [Set; 2], value: &Set) -> Result<Vec<Unrounded>, UndecidedReason> {
        if factors.iter().any(|factor| factor.count() > 1) {
            self.note_omission();
        }
        let in_type = |factor: Set| factor.only_value()?.exactly_as(value.ty).map(Set::computed);
        let [Some(left), Some(right)] = factors.map(in_type) else { return Ok(Vec::new()) };
        let rounded = self.apply(ops::row("*", &[value.ty; 2]), &[&left, &right])?;
        Ok(with_matching_signs(Unrounded::Product(left, right), &rounded, value))
    }

    /// A form that covers every product that the node may end in.
    fn own_form(&self, node: &'a Expr, op: &Op, own: &Set) -> Result<Option<Unrounded>, UndecidedReason> {
        let args = node.args();
        let span = || Some(Unrounded::Span(own.widened(1)));
        let product = |is_approximate| {
            Ok(Some(Unrounded::Product(
                self.allowed(&args[0])?.approximate_if(is_approximate),
                self.allowed(&args[1])?,
            )))
        };
        // A scaling by a power of two is exact, so its rounding shows only where it overflows or underflows.
        let is_scaling =
            || op.role == Role::Divide || op.family == Family::Exponent || (op.role == Role::Add && args[0] == args[1]);
        let has_finite_operands = || {
            args.iter().all(|arg| {
                self.allowed(arg).is_ok_and(|set| set.only_value().is_none_or(|x| x.is_finite() && !x.is_zero()))
            })
        };
        match op.role {
            _ if self.regroups_factors(node) => Ok(span()),
            Role::Multiply => product(false),
            Role::Fma if self.allowed(&args[2])?.touches((-1, 0)) => product(self.allowed(&args[2])?.is_approximate()),
            _ if self.at_input.flags.approximates(op)
                || (is_scaling() && is_at_range_end(own) && has_finite_operands()) =>
            {
                Ok(span())
            }
            _ => Ok(None),
        }
    }

    fn regroups_factors(&self, node: &Expr) -> bool {
        let multiplies = |expr: &Expr| expr.op().is_some_and(|op| matches!(op.role, Role::Multiply | Role::Divide));
        self.transform >= AllowedTransform::Reassociation && multiplies(node) && node.args().iter().any(multiplies)
    }

    /// The products that the node is known to be able to end in. Those inside a routine are not among them.
    fn known_factors(&self, node: &'a Expr, op: &Op) -> Result<Vec<(Set, Set)>, UndecidedReason> {
        let (args, ty): (_, Ty) = (node.args(), op.result);
        let (arg, number) = (|index: usize| self.allowed(&args[index]), |x| Set::computed(Value::from_f64(ty, x)));
        let mut factors = if self.regroups_factors(node) { self.last_factors(node)? } else { Vec::new() };
        let second = match op.role {
            Role::Multiply => Some(arg(1)?),
            Role::Fma if arg(2)?.touches((-1, 0)) => Some(arg(1)?),
            Role::Add if args[0] == args[1] => Some(number(2.0)),
            _ if op.role == Role::Divide || op.name == "__fdividef" => {
                let reciprocal = self.over_sets(ops::row("/", &[ty; 2]), &[&number(1.0), &arg(1)?])?;
                match self.at_input.flags.approximates(op) {
                    true => Some(reciprocal.widened(1)),
                    false => (is_power_of_two(&arg(1)?) && is_power_of_two(&reciprocal)).then_some(reciprocal),
                }
            }
            _ if op.concept == "ldexp" => Some(self.over_sets(op, &[&number(1.0), &arg(1)?])?).filter(is_power_of_two),
            _ => None,
        };
        if let Some(second) = second {
            factors.push((arg(0)?, second));
        }
        Ok(factors)
    }
}

/// The form, its negation, both or neither: as the term's `value` may be the `rounded` product or its negation.
fn with_matching_signs(form: Unrounded, rounded: &Set, value: &Set) -> Vec<Unrounded> {
    let negated = value.meets(&rounded.negated()).then(|| form.negated());
    negated.into_iter().chain(value.meets(rounded).then_some(form)).collect()
}
