//! Makes variables that loops add to, and that nothing reads before the loop has ended.

use super::{Context, Generator};
use crate::number::Ty;
use crate::ops;
use crate::program::syntax::{Assignment, Expr, Place, Statement, Variable};

/// A signed sum has at most so many statements, each runs at most 1024 times, and so terms of this size cannot overflow.
const MOST_TERMS: usize = 3;
const GREATEST_TERM: i128 = 1 << 18;

impl Generator<'_, '_> {
    /// One or two sums with their loop. Now and then one is never read, and is left for the compiler to remove.
    pub(super) fn summing_loop(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let mut sums = Vec::new();
        for _ in 0..self.choices.pick(&[1, 1, 2]) {
            let own = self.integer_type();
            let ty = self.choices.pick(&[Ty::I32, Ty::I32, Ty::U32, Ty::U32, Ty::I64, Ty::Bool, own]);
            let (sum, start) = (self.add(Variable::local(ty), None), self.choices.pick(&[0, 0, 1]));
            self.push(block, Statement::Declare(sum, vec![Expr::number(ty, start)]));
            self.terms.extend([sum; MOST_TERMS]);
            sums.push(sum);
        }
        self.counted_loop(context, block);
        self.terms.retain(|sum| !sums.contains(sum));
        for (place, sum) in sums.into_iter().enumerate() {
            if place == 0 || self.choices.chance(60) {
                self.reserve_result(context);
                self.show(sum, true);
            }
        }
    }

    /// The term of a total, a distance or a dot product.
    fn joined_variables(&mut self) -> Expr {
        let operands = [(); 2].map(|()| {
            let variable = self.any_variable();
            self.convert(variable, Ty::I32)
        });
        let symbol = self.choices.pick(&["+", "-", "*"]);
        self.without_overflow(symbol, operands)
    }

    /// In a summing loop, this takes the place of most assignments. Says whether it added one.
    pub(super) fn term(&mut self, block: &mut Vec<Statement>) -> bool {
        if self.terms.is_empty() || !self.choices.chance(85) {
            return false;
        }
        let sum = self.terms.swap_remove(self.choices.below(self.terms.len()));
        let (place, ty) = (Place::of(sum), self.program.variables[sum].element.fields()[0].ty);
        let wide = ty.promoted();
        let assignment = if matches!(ty, Ty::I32 | Ty::I64) || self.choices.chance(50) {
            let value = if self.choices.chance(40) { self.joined_variables() } else { self.any_value(Ty::I32) };
            let (least, greatest) = self.range(&value);
            let is_safe = !wide.is_signed_integer() || greatest.max(-least) <= GREATEST_TERM;
            let value = if is_safe { value } else { value.cast(Ty::I16) }.cast(wide);
            let op = Some(ops::row(self.choices.pick(&["+", "+", "+", "-"]), &[wide; 2]));
            Expr::Assign(Box::new(Assignment { place, ty, op, value, is_postfix: false }))
        } else {
            self.compound_assignment(place, ty)
        };
        self.push(block, Statement::Evaluate(assignment));
        true
    }
}
