//! Makes expressions without side effects.

use super::Generator;
use super::policy::{LeafKind, ValueKind};
use super::range::{Range, range_of};
use crate::expr::generate::edges;
use crate::number::Ty;
use crate::ops::Domain;
use crate::program::syntax::Expr;

/// Keeps repeated expressions from growing with each use.
const MOST_REPEATED_DEPTH: usize = 5;
const COMPARISONS: [&str; 6] = ["==", "!=", "<", ">", "<=", ">="];

pub fn other_signedness(ty: Ty) -> Ty {
    match ty {
        Ty::I32 => Ty::U32,
        Ty::U32 => Ty::I32,
        Ty::I64 => Ty::U64,
        Ty::U64 => Ty::I64,
        other => other,
    }
}

impl Generator<'_, '_> {
    pub(super) fn range(&self, expr: &Expr) -> Range {
        range_of(expr, &self.ranges)
    }

    /// Whether every variable that it names may be named here, and in the same way.
    fn is_usable(&self, expr: &Expr) -> bool {
        let is_visible = |variable| self.visible.iter().any(|it| it.variable == variable);
        !expr.any(&|node| node.place().is_some_and(|place| !is_visible(place.variable)))
    }

    /// One of the visible scalars that pass the test, often the one that was used last.
    pub(super) fn scalar(&mut self, test: impl Fn(&Self, &super::Visible) -> bool) -> Option<(usize, Ty)> {
        let typed = |it: &super::Visible| Some((it.variable, self.program.variables[it.variable].scalar_type()?));
        let scalars: Vec<_> = self.visible.iter().filter(|it| test(self, it)).filter_map(typed).collect();
        let last = scalars.iter().copied().find(|(variable, _)| Some(*variable) == self.last_variable);
        let last = last.filter(|_| self.choices.chance(self.policy.same_variable_chance));
        let chosen = last.or_else(|| self.choices.pick_if(100, &scalars))?;
        self.last_variable = Some(chosen.0);
        Some(chosen)
    }

    /// A variable of any type.
    pub(super) fn any_variable(&mut self) -> Expr {
        self.scalar(|_, _| true).map_or(Expr::Lane, |(variable, ty)| Expr::variable(variable, ty))
    }

    fn leaf(&mut self, ty: Ty) -> Expr {
        let leaf = match self.choices.weighted(&self.policy.leaves) {
            LeafKind::Scalar => None,
            LeafKind::Literal => Some(self.literal(ty)),
            LeafKind::LaneIndex => Some(Expr::Lane),
            LeafKind::Part => self.part(false).map(|(place, ty)| Expr::Read(place, ty)),
            LeafKind::Byte => self.byte(false).map(|place| Expr::Read(place, Ty::U8)),
        };
        let leaf = leaf.unwrap_or_else(|| self.any_variable());
        self.convert(leaf, ty)
    }

    /// A value of the policy's usual depth.
    pub(super) fn any_value(&mut self, ty: Ty) -> Expr {
        self.value(ty, self.policy.most_depth)
    }

    pub(super) fn value(&mut self, ty: Ty, depth: usize) -> Expr {
        let Some(below) = depth.checked_sub(1) else { return self.leaf(ty) };
        let expr = match self.choices.weighted(&self.policy.values) {
            ValueKind::Leaf => return self.leaf(ty),
            _ if ty == Ty::Bool => Some(self.condition(below)),
            ValueKind::Operator if ty.is_integer() => Some(self.operator(ty.promoted(), below)),
            ValueKind::Operator | ValueKind::Function => self.table_call(ty, below),
            ValueKind::Select => {
                Some(Expr::named("?:", [self.condition(below), self.value(ty, below), self.second_operand(ty, below)]))
            }
            ValueKind::Condition => Some(self.condition(below)),
            ValueKind::Conversion => {
                let other = self.any_type();
                Some(if other.is_integer() {
                    self.operator(other.promoted(), below).cast(other)
                } else {
                    self.value(other, below)
                })
            }
            ValueKind::Repeat => self.choices.pick_if(100, &self.exprs).filter(|expr| self.is_usable(expr)),
            ValueKind::TwoValued => ty.is_integer().then(|| self.two_valued(ty, below)),
            ValueKind::Call => self.own_call(below),
        };
        let expr = match expr {
            Some(expr) => expr,
            None if ty.is_integer() => self.operator(ty.promoted(), below),
            None => Expr::named("-", [self.value(ty, below)]),
        };
        if expr.depth() <= MOST_REPEATED_DEPTH {
            self.exprs.push(expr.clone());
        }
        self.convert(expr, ty)
    }

    /// It is a literal more often than the first operand is.
    pub(super) fn second_operand(&mut self, ty: Ty, depth: usize) -> Expr {
        if self.choices.chance(40) { self.literal(ty) } else { self.value(ty, depth) }
    }

    fn operator(&mut self, ty: Ty, depth: usize) -> Expr {
        let (symbol, left) = (self.choices.weighted(&self.policy.operators), self.value(ty, depth));
        match symbol {
            "~" => Expr::named("~", [left]),
            "negate" => self.without_overflow("-", [left]),
            _ => {
                let right = self.right_operand(symbol, ty, depth);
                self.without_overflow(symbol, [left, right])
            }
        }
    }

    /// A right operand that is valid for the operator, apart from an overflow.
    pub(super) fn right_operand(&mut self, symbol: &str, ty: Ty, depth: usize) -> Expr {
        let width = ty.width() as usize;
        match symbol {
            "<<" | ">>" if self.choices.chance(70) => {
                let step = self.choices.pick(&[1, 8]);
                Expr::number(Ty::I32, (step * (1 + self.choices.below(width / step - 1))) as i128)
            }
            "<<" | ">>" => {
                let count = self.value(Ty::I32, depth);
                self.below(count, width)
            }
            "/" | "%" => {
                let divisor = self.second_operand(ty, depth);
                self.divisor(divisor)
            }
            _ => self.second_operand(ty, depth),
        }
    }

    fn table_call(&mut self, ty: Ty, depth: usize) -> Option<Expr> {
        let fitting = self.policy.functions.iter().copied().filter(|op| op.result.is_float() == ty.is_float());
        let mut rows: Vec<_> = fitting.collect();
        // Concepts get even shares, however many rows they have.
        let mut concepts: Vec<_> = rows.iter().map(|op| op.concept).collect();
        concepts.sort_unstable();
        concepts.dedup();
        let concept = self.choices.pick_if(100, &concepts)?;
        rows.retain(|op| op.concept == concept);
        if rows.iter().any(|op| op.result == ty) && self.choices.chance(70) {
            rows.retain(|op| op.result == ty);
        }
        let op = self.choices.pick(&rows);
        let arg = |(place, &ty): (usize, &Ty)| {
            let has_own_values = op.instruction.is_some() && matches!(op.domains[place], Domain::Near(_));
            if has_own_values && self.choices.chance(60) {
                return Expr::Literal(self.choices.pick(&edges::landmarks(op, place)));
            }
            if place == 0 { self.value(ty, depth) } else { self.second_operand(ty, depth) }
        };
        let args = op.params.iter().enumerate().map(arg).collect();
        Some(self.defined_call(op, args))
    }

    fn own_call(&mut self, depth: usize) -> Option<Expr> {
        // Calls between functions would multiply the iterations of their loops.
        let count = if self.result.is_none() { self.program.functions.len() } else { 0 };
        let index = (count > 0).then(|| self.choices.below(count))?;
        let function = &self.program.functions[index];
        let types: Vec<_> = function.params.iter().filter_map(|&it| self.program.variables[it].scalar_type()).collect();
        let result = function.result;
        Some(Expr::Call(index, types.into_iter().map(|ty| self.value(ty, depth)).collect(), result))
    }

    /// The operands of a comparison of the latest counter, in either signedness, and often with another counter or a count.
    fn counter_test(&mut self) -> Option<[Expr; 2]> {
        let is_counter = |&index: &usize| self.ranges[index].is_some() && !self.program.variables[index].is_given();
        let counter = self.visible.iter().map(|it| it.variable).rfind(is_counter)?;
        self.choices.chance(self.policy.counter_test_chance).then_some(())?;
        let left = self.read_of(counter);
        let ty = self.choices.pick(&[left.ty().promoted(), other_signedness(left.ty().promoted())]);
        let other = self.scalar(|this, it| it.variable != counter && this.ranges[it.variable].is_some());
        let other = other.filter(|_| self.choices.chance(40)).map(|(variable, own)| Expr::variable(variable, own));
        let mut operands = [left.cast(ty), other.unwrap_or_else(|| self.leaf(ty)).cast(ty)];
        operands.swap(0, self.choices.below(2));
        Some(operands)
    }

    pub(super) fn condition(&mut self, depth: usize) -> Expr {
        if depth > 0 && self.choices.chance(20) {
            let (first, symbol) = (self.condition(depth - 1), self.choices.pick(&["&&", "||", "!"]));
            return if symbol == "!" {
                Expr::named("!", [first])
            } else {
                Expr::named(symbol, [first, self.condition(depth - 1)])
            };
        }
        if let Some(operands) = self.counter_test() {
            return Expr::named(self.choices.pick(&COMPARISONS), operands);
        }
        let earlier = self.choices.pick_if(self.policy.same_operands_chance, &self.comparisons);
        let operands = match earlier.filter(|operands| operands.iter().all(|it| self.is_usable(it))) {
            Some(operands) if self.choices.chance(40) => operands.map(|it| it.clone().cast(other_signedness(it.ty()))),
            Some(operands) => operands,
            None => {
                let variable = self.any_variable();
                let ty = variable.ty().promoted();
                let left = if self.choices.chance(60) { variable.cast(ty) } else { self.value(ty, depth.max(1)) };
                let right = self.second_operand(ty, depth.saturating_sub(1));
                let right = if right == left { self.literal(ty) } else { right };
                self.comparisons.push([left.clone(), right.clone()]);
                [left, right]
            }
        };
        Expr::named(self.choices.pick(&COMPARISONS), operands)
    }
}
