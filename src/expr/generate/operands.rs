//! Fills the operands that a shape leaves open, with constants, variables and values that it has already.

use super::constants::{self, one_of};
use super::draft::{Draft, integer, is_division, is_shift_count, is_word, working_type};
use crate::expr::lang::{Expr, Ty, Value};
use crate::ops::{Domain, Op};
use fastrand::Rng;

const MOST_VARIABLES: usize = 3;

/// Whether one type may stand for another without a conversion between integer and float.
pub fn is_alike(a: Ty, b: Ty) -> bool {
    a == b || (is_word(a) && is_word(b))
}

/// Whether a parameter is one that is mostly a constant in programs: a count, a selector or a divisor.
pub fn is_control(op: &Op, param: usize) -> bool {
    let are_unsigned = |points: &[f64]| points.iter().all(|&point| point >= 0.0);
    let has_points = matches!(op.domains[param], Domain::Near(points) if are_unsigned(points));
    let has_points = has_points && is_word(op.params[param]) && param > 0;
    has_points || matches!(op.domains[param], Domain::Only(_)) || (is_division(op) && param == 1)
}

impl Draft {
    pub fn literals(&self) -> Vec<Value> {
        self.leaves.iter().filter(|leaf| leaf.binding.is_constant()).filter_map(|leaf| leaf.value).collect()
    }

    /// One of the variables so far, or a new one.
    pub fn some_variable(&mut self, ty: Ty, rng: &mut Rng) -> Expr {
        let variables = self.variables();
        let is_full = variables.len() >= MOST_VARIABLES;
        let fits = |other: Ty| is_alike(other, ty) && (is_full || other.width() == ty.width());
        let fitting: Vec<Expr> = variables.into_iter().filter(|it| fits(it.ty())).collect();
        one_of(&fitting, rng).filter(|_| is_full || rng.bool()).unwrap_or_else(|| self.variable(ty))
    }

    /// A comparison of one of the variables.
    pub fn some_condition(&mut self, ty: Ty, rng: &mut Rng) -> Option<Expr> {
        let ty = if ty == Ty::Bool || ty.is_pair() { Ty::I32 } else { ty };
        let left = self.some_variable(ty, rng);
        let right = match rng.bool() {
            true => self.literal(constants::value(left.ty(), &self.literals(), rng)),
            false => self.variable(left.ty()),
        };
        self.operator(one_of(&["<", "<=", ">", "==", "!="], rng)?, vec![left, right])
    }

    /// `given` with its gaps filled, for an operation that works in `width` bits if that is narrower than its row.
    /// A gap may take one of the `values`, which then has a second use.
    pub fn operands(
        &mut self,
        op: &Op,
        width: Option<u32>,
        mut given: Vec<Option<Expr>>,
        values: &[Expr],
        rng: &mut Rng,
    ) -> Option<Vec<Expr>> {
        given.resize(op.params.len(), None);
        let type_of = |param: usize| match (op.params[param], width) {
            (ty, Some(width)) if is_word(ty) && !is_shift_count(op, param) => integer(width, ty.is_signed_integer()),
            (ty, _) => ty,
        };
        if given.iter().all(Option::is_none) {
            let is_data = |&param: &usize| !is_control(op, param) && op.params[param] != Ty::Bool;
            let data: Vec<usize> = (0..given.len()).filter(is_data).collect();
            if let Some(param) = one_of(&data, rng).map(|param| if rng.bool() { data[0] } else { param }) {
                given[param] = Some(self.some_variable(type_of(param), rng));
            }
        }
        for param in 0..given.len() {
            if given[param].is_some() {
                continue;
            }
            let ty = type_of(param);
            let constant_percent = match op.domains[param] {
                Domain::Only(_) => 100,
                _ if is_division(op) && param == 1 => 100,
                _ if is_control(op, param) => 85,
                _ if ty == Ty::Bool => 0,
                _ => 45,
            };
            let is_unused = |value: &Expr| !given.iter().flatten().any(|other| other == value);
            let fits = |value: &&Expr| is_alike(value.ty(), ty) && value.ty().width() == ty.width() && is_unused(value);
            let earlier = one_of(&values.iter().filter(fits).collect::<Vec<_>>(), rng).filter(|_| rng.u8(..3) == 0);
            given[param] = Some(if rng.u8(..100) < constant_percent {
                self.literal(constants::operand(op, param, width, &self.literals(), rng))
            } else if let Some(earlier) = earlier {
                earlier.clone()
            } else if ty == Ty::Bool {
                self.some_condition(width.map_or(working_type(op), |_| type_of(1)), rng)?
            } else {
                // `x op x` mostly simplifies.
                let variable = self.some_variable(ty, rng);
                if is_unused(&variable) || rng.u8(..4) == 0 { variable } else { self.variable(ty) }
            });
        }
        given.into_iter().collect()
    }

    /// `op` on the given operands and on further ones.
    pub fn completed(&mut self, op: &'static Op, given: Vec<Option<Expr>>, rng: &mut Rng) -> Option<Expr> {
        let args = self.operands(op, None, given, &[], rng)?;
        self.apply(op, args)
    }
}
