//! Carries allowed sets up through a tree, under the flags and a level of liberty.

use super::operation::over_sets;
use super::set::{Nan, is_flushed};
use super::{Allowed, Doubt, Liberty, Set, Subject};
use crate::lang::{Binding, Expr, Ty, Value};
use crate::ops::{self, Family, Group, Op, Reference, Role};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;

pub struct Evaluator<'a> {
    pub subject: Subject<'a>,
    pub liberty: Liberty,
    /// The liberties look at a subtree again from each ancestor, which without this would take exponential time.
    known: RefCell<FxHashMap<*const Expr, Allowed>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(subject: Subject<'a>, liberty: Liberty) -> Evaluator<'a> {
        Evaluator { subject, liberty, known: RefCell::default() }
    }

    pub fn allowed(&self, expr: &'a Expr) -> Allowed {
        if self.liberty == Liberty::AsWritten {
            return self.compute(expr);
        }
        let key = std::ptr::from_ref(expr);
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        let allowed = self.compute(expr);
        self.known.borrow_mut().insert(key, allowed.clone());
        allowed
    }

    fn compute(&self, expr: &'a Expr) -> Allowed {
        let (op, args) = match expr {
            Expr::Apply(op, args) => (*op, args),
            Expr::Leaf(index, _) => return Ok(self.flushed(Set::given(self.subject.row[*index]), false)),
        };
        match op.reference {
            Reference::Select => {
                return self.branches(&args[0], op.result, |holds| self.allowed(&args[if holds { 1 } else { 2 }]));
            }
            Reference::ShortCircuit(decisive) => {
                let decided = Set::computed(Value::from_rank(Ty::Bool, decisive.into()));
                return self.branches(&args[0], op.result, |holds| {
                    if holds == decisive { Ok(decided.clone()) } else { self.allowed(&args[1]) }
                });
            }
            _ => {}
        }
        let operands: SmallVec<[Allowed; 4]> = args.iter().map(|arg| self.allowed(arg)).collect();
        if let Some(&doubt) = operands.iter().filter_map(|operand| operand.as_ref().err()).min() {
            return Err(doubt);
        }
        let operands: SmallVec<[&Set; 4]> = operands.iter().flatten().collect();
        let is_reciprocal = || args[0].leaf().is_some_and(|index| self.is_literal_one(index));
        let mut set = self.apply_as(op, &operands, op.role == Role::Divide && is_reciprocal())?;
        if self.liberty >= Liberty::Contraction {
            self.contract(expr, &operands, &mut set)?;
        }
        if self.liberty >= Liberty::Reassociation {
            self.regroup(expr, &mut set)?;
        }
        if self.liberty >= Liberty::HigherPrecision {
            self.in_higher_precision(expr, &mut set)?;
        }
        if self.liberty == Liberty::Unmeasured {
            self.unmeasured(op, &operands)?;
        }
        Ok(set)
    }

    /// Only the arms that the condition can choose are evaluated, so the others may be undefined.
    fn branches(&self, condition: &'a Expr, ty: Ty, arm: impl Fn(bool) -> Allowed) -> Allowed {
        let mut set = Set::empty(ty);
        for holds in self.allowed(condition)?.values() {
            set.include(&arm(holds.bits != 0)?);
        }
        // A selection may be compiled into arithmetic, such as a minimum.
        Ok(set.with_any_nan())
    }

    fn is_literal_one(&self, leaf: usize) -> bool {
        self.subject.case.leaves[leaf].binding == Binding::Literal && self.subject.row[leaf].to_f64() == 1.0
    }

    /// One operation, with what the precision flags allow it.
    pub fn apply(&self, op: &Op, operands: &[&Set]) -> Allowed {
        self.apply_as(op, operands, false)
    }

    fn apply_as(&self, op: &Op, operands: &[&Set], is_reciprocal: bool) -> Allowed {
        let flags = self.subject.flags;
        let mut set = over_sets(op, operands)?;
        if op.result == Ty::F32 {
            let divides_roughly = op.role == Role::Divide && !flags.precise_division;
            if divides_roughly && (flags.fast_math || !is_reciprocal) {
                set = set.widened(2);
                set.include(&over_sets(ops::row("__fdividef", &op.params), operands)?);
            } else if divides_roughly || (op.role == Role::SquareRoot && !flags.precise_sqrt) {
                set = set.widened(1);
            }
            // A fold may still use the precise function.
            if let Some(fast) = op.fast.as_ref().filter(|_| flags.fast_math) {
                set.include(&over_sets(ops::row(fast, &op.params), operands)?);
            }
        }
        Ok(self.flushed(set, op.family != Family::BitCast))
    }

    /// Under `-ftz` the GPU flushes a subnormal and a fold may not, so both stay.
    pub fn flushed(&self, mut set: Set, was_rounded: bool) -> Set {
        if self.subject.flags.ftz {
            set.flush(was_rounded);
            if self.liberty == Liberty::Unmeasured && is_flushed(set.ty) && set.touches((-1, 0)) {
                self.interchangeable(set.ty).for_each(|subnormal| set.include(&Set::given(subnormal)));
            }
        }
        set
    }

    /// Under `-ftz` a subnormal compares equal to zero, so a fold that trusts a comparison may put one for the other.
    fn interchangeable(&self, ty: Ty) -> impl Iterator<Item = Value> {
        let expr = &self.subject.case.expr;
        let compares = expr.ops().any(|op| matches!(op.family, Family::Comparison | Family::MinMax));
        let values = expr.nodes().filter(move |_| compares).filter_map(|node| super::nominal(node, self.subject.row));
        values.filter(move |value| value.ty == ty && value.is_subnormal())
    }

    fn unmeasured(&self, op: &Op, operands: &[&Set]) -> Result<(), Doubt> {
        let flags = self.subject.flags;
        // The headers compute these 16-bit functions in float.
        let is_half_routine = op.result.is_class() && (op.family.is_routine() || op.role == Role::Divide);
        let is_float_routine = is_half_routine || (op.family.is_routine() && op.params.contains(&Ty::F32));
        // The fast intrinsics, and so the functions that become them, are documented to obey `-ftz` alone.
        if is_float_routine && flags.loosen_floats() && !(flags.fast_math && op.fast.is_some()) {
            return Err(Doubt::PrecisionFlags);
        }
        // The least e8m0 is a subnormal float, and its conversions pass through float.
        if flags.ftz
            && op.group == Group::Fp8
            && operands[0].contains(Value::zero(operands[0].ty))
            && op.params == [Ty::E8M0]
        {
            return Err(Doubt::PrecisionFlags);
        }
        // "Any operation may change a payload."
        if op.family == Family::BitCast && matches!(operands[0].nan, Nan::Given(_)) {
            return Err(Doubt::NanBits);
        }
        Ok(())
    }
}
