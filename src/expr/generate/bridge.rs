//! Takes a value to another type by way of its bits or its lanes, as code does that keeps any value in any register.

use super::constants::one_of;
use super::draft::{Draft, integer, is_word};
use crate::expr::lang::{Expr, Ty, Value};
use crate::ops::{self, Op};
use fastrand::Rng;

/// The row that gives all the bits of a pair of 16-bit floats as a word, or the other way round.
fn pair_move(from: Ty, to: Ty) -> Option<&'static Op> {
    let names = ["ptx_mov_b32_to_f16x2", "ptx_mov_b32_from_f16x2", "ptx_mov_b32_to_bf16x2", "ptx_mov_b32_from_bf16x2"];
    names.into_iter().flat_map(ops::spelled).find(|op| op.params == [from] && op.result == to)
}

impl Draft {
    /// Between a type and the unsigned integer of its width.
    fn same_bits(&mut self, expr: Expr, ty: Ty) -> Option<Expr> {
        let rows = pair_move(expr.ty(), ty).map(|op| vec![op]).or_else(|| ops::reinterpretation(expr.ty(), ty))?;
        rows.into_iter().try_fold(expr, |expr, op| self.apply(op, [expr]))
    }

    /// Of a wider integer it keeps the low bits, or sometimes the high ones.
    fn resized(&mut self, mut expr: Expr, ty: Ty, rng: &mut Rng) -> Option<Expr> {
        if expr.ty().width() > ty.width() && rng.u8(..4) == 0 {
            let count = self.literal(Value::from_rank(Ty::I32, (expr.ty().width() - ty.width()).into()));
            expr = self.operator(">>", vec![expr, count])?;
        }
        self.converted(expr, ty)
    }

    /// The value in any other type. Mostly it keeps its bits, and else its number.
    pub fn bridged(&mut self, expr: Expr, ty: Ty, rng: &mut Rng) -> Option<Expr> {
        let from = expr.ty();
        if from == ty {
            Some(expr)
        } else if from.lane() == Some(ty) {
            self.apply(ops::row(one_of(&[".x", ".y"], rng)?, &[from]), [expr])
        } else if ty.lane() == Some(from) {
            let mut lanes = [if rng.bool() { expr.clone() } else { self.some_variable(from, rng) }, expr];
            rng.shuffle(&mut lanes);
            self.apply(ops::row(ty.constructor(), &[from; 2]), lanes)
        } else if is_word(from) && is_word(ty) {
            self.resized(expr, ty, rng)
        } else if from == Ty::Bool || ty == Ty::Bool || (!ty.is_pair() && !from.is_pair() && rng.u8(..4) == 0) {
            self.converted(expr, ty)
        } else {
            let bits = self.same_bits(expr, integer(from.width(), false))?;
            let bits = self.resized(bits, integer(ty.width(), false), rng)?;
            self.same_bits(bits, ty)
        }
    }
}
