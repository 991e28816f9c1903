//! Makes values of which most bits are known, and statements that replace some bits of a variable.

use super::Generator;
use crate::number::Ty;
use crate::ops;
use crate::program::syntax::{Expr, Place, Statement};

impl Generator<'_, '_> {
    /// An integer that has one of two values.
    pub(super) fn two_valued(&mut self, ty: Ty, depth: usize) -> Expr {
        let (wide, any) = (ty.promoted(), self.choices.below(ty.width() as usize));
        let (top, unsigned) = (ty.width() as usize - 1, if wide.bytes() == 8 { Ty::U64 } else { Ty::U32 });
        let (place, count) = (self.choices.pick(&[0, top, any]), |n: usize| Expr::number(Ty::I32, n as i128));
        match self.choices.below(7) {
            0 => Expr::named("<<", [self.value(unsigned, depth), count(top)]),
            1 => Expr::named(">>", [self.value(ty, depth).cast(wide), count(top)]),
            2 => Expr::named("&", [self.value(wide, depth), Expr::number(wide, 1 << place)]),
            3 => Expr::named("|", [self.value(wide, depth), Expr::number(wide, !(1 << place))]),
            4 => Expr::named("<<", [self.condition(depth).cast(unsigned), count(place)]),
            5 => Expr::named("-", [self.condition(depth).cast(wide)]),
            _ => Expr::named("?:", [self.condition(depth), self.literal(ty), self.literal(ty)]),
        }
        .cast(ty)
    }

    /// Gives one half of an unsigned variable a new value, and keeps the other or clears it.
    pub(super) fn splice(&mut self, block: &mut Vec<Statement>) {
        let is_word = |ty: Ty| matches!(ty, Ty::U32 | Ty::U64);
        let fits = |this: &Self, it: &super::Visible| {
            it.is_writable && this.program.variables[it.variable].scalar_type().is_some_and(is_word)
        };
        let Some((variable, ty)) = self.scalar(fits) else { return };
        let (half, kept) = (if ty == Ty::U64 { Ty::U32 } else { Ty::U16 }, self.choices.below(2));
        let [join, part] = ["join2", &format!("part{kept}_of2")].map(|form| {
            let row = ops::spelled(&format!("ptx_mov_b{}_{form}", ty.width())).next();
            row.filter(|op| self.policy.functions.contains(op))
        });
        let (old, count) = (Expr::variable(variable, ty), Expr::number(Ty::I32, half.width().into()));
        let moves = join.zip(part).filter(|_| self.choices.chance(70));
        let mut halves = [self.any_value(half), Expr::number(half, 0)];
        if self.choices.chance(70) {
            halves[1] = match moves {
                Some((_, part)) => Expr::apply(part, vec![old]),
                None if kept == 0 => old.cast(half),
                None => Expr::named(">>", [old, count.clone()]).cast(half),
            };
        }
        halves.swap(1, kept);
        let value = match (moves, halves) {
            (Some((join, _)), halves) => Expr::apply(join, halves.into()),
            (None, [low, high]) => Expr::named("|", [Expr::named("<<", [high.cast(ty), count]), low.cast(ty)]),
        };
        self.push(block, Statement::assign(Place::of(variable), value));
    }
}
