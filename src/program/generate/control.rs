//! Makes branches, loops and jumps.

use super::policy::{BoundKind, StatementKind};
use super::{Context, Generator, Together};
use crate::number::{Ty, Value};
use crate::ops;
use crate::program::syntax::{
    Arm, Assignment, Expr, Extent, Loop, LoopKind, Place, Statement, Unroll, Variable, WarpOp,
};

/// A variable that goes from its start to a bound, and that nothing else changes.
struct Counter {
    variable: usize,
    declaration: Statement,
    condition: Expr,
    step: Expr,
    iterations: usize,
    is_uniform: bool,
}

/// The magnitude of a bound that has no mask. Any counter's type holds twice as much, and some steps more.
const GREATEST_BOUND: i128 = 32;

fn is_uniform(variable: &Variable) -> bool {
    variable.is_given() && variable.extent == Extent::Single && variable.scalar_type().is_some_and(Ty::is_integer)
}

impl Generator<'_, '_> {
    /// A variable that is the same in every lane, if there is one.
    fn uniform_input(&mut self) -> Option<Expr> {
        let input = self.scalar(|this, it| is_uniform(&this.program.variables[it.variable]));
        input.map(|(variable, ty)| Expr::variable(variable, ty))
    }

    /// A condition, and the context of the block that it guards.
    fn guard(&mut self, context: &Context) -> (Expr, Context) {
        let wants_uniform = context.lanes != Together::Unknown && self.has_warp_operations() && self.choices.chance(30);
        match wants_uniform.then(|| self.uniform_input()).flatten() {
            Some(input) => {
                let ty = input.ty().promoted();
                let operands = [input.cast(ty), self.literal(ty)];
                (Expr::named(self.choices.pick(&["!=", "<", ">"]), operands), context.nested())
            }
            None => (self.condition(self.policy.most_depth - 1), context.divergent()),
        }
    }

    fn has_warp_operations(&self) -> bool {
        self.policy.statements.iter().any(|(kind, _)| *kind == StatementKind::WarpOperation)
    }

    pub(super) fn branch(&mut self, context: &Context, block: &mut Vec<Statement>) {
        self.spend(1);
        let (condition, inner) = self.guard(context);
        let yes = self.block(&inner);
        let has_else = self.statements_left > 0 && self.choices.chance(self.policy.else_chance);
        block.push(Statement::If(condition, yes, if has_else { self.block(&inner) } else { Vec::new() }));
    }

    pub(super) fn flag(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let (ty, (condition, inner)) = (self.any_type(), self.guard(context));
        let (first, second) = (self.literal(ty), self.literal(ty));
        let variable = self.declare_as(first, context, block);
        self.spend(2);
        // With more in it, the branch is less likely to become a select early on.
        let mut body = Vec::new();
        match self.choices.below(3) {
            1 if self.result.is_none() => self.output(&mut body),
            2 => body = self.block(&inner),
            _ => {}
        }
        body.push(Statement::assign(Place::of(variable), second));
        block.push(Statement::If(condition, body, Vec::new()));
    }

    pub(super) fn switch(&mut self, context: &Context, block: &mut Vec<Statement>) {
        self.spend(1);
        let ty = self.integer_type().promoted();
        let (value, count) = (self.value(ty, 1), self.choices.pick(&[4, 8, 5]));
        let value = if self.choices.chance(70) { self.below(value, count) } else { value };
        let inner = Context { can_break: true, ..context.divergent() };
        let mut arms: Vec<Arm> = Vec::new();
        for number in 0..2 + self.choices.below(count - 1) {
            let label = match self.choices.below(8) {
                0..=5 => Some(Value::from_rank(ty, number as i128)),
                6 => self.literal(ty).literal(),
                _ => None,
            };
            if arms.iter().all(|arm| arm.value != label) && (arms.is_empty() || self.statements_left > 1) {
                let mut body = self.block(&inner);
                if !self.choices.chance(self.policy.fall_through_chance) {
                    self.push(&mut body, Statement::Break);
                }
                arms.push(Arm { value: label, body });
            }
        }
        block.push(Statement::Switch(value, arms));
    }

    /// A variable whose range lets it be the bound of a loop here.
    fn small_variable(&mut self, context: &Context) -> Option<Expr> {
        let most = GREATEST_BOUND.min((self.policy.most_nested_iterations / context.iterations) as i128);
        let fits = |(least, greatest): (i128, i128)| least >= -GREATEST_BOUND && (2..=most).contains(&greatest);
        let (variable, ty) = self.scalar(|this, it| this.ranges[it.variable].is_some_and(fits))?;
        Some(Expr::variable(variable, ty))
    }

    fn counter(&mut self, context: &Context) -> Counter {
        let most = self.policy.most_iterations.min(self.policy.most_nested_iterations / context.iterations);
        let kind = self.choices.weighted(&self.policy.bounds);
        let unmasked = (kind == BoundKind::Unmasked).then(|| self.small_variable(context)).flatten();
        let (least, greatest) = unmasked.as_ref().map_or((0, 0), |bound| self.range(bound));
        let ty = if self.choices.chance(30) { self.integer_type() } else { Ty::I32 };
        let ty = if least < 0 && !ty.is_signed_integer() { Ty::I32 } else { ty };
        let wide = ty.promoted();
        let source = match kind {
            BoundKind::Constant | BoundKind::Unmasked => None,
            BoundKind::Uniform => self.uniform_input().map(|input| (input.cast(wide), true)),
            BoundKind::PerLane => Some((self.value(wide, 0), false)),
        };
        let iterations = if unmasked.is_some() { greatest as usize } else { 2 + self.choices.below(most - 1) };
        let (bound, is_uniform) = match (unmasked, source) {
            (Some(bound), _) => {
                let is_uniform = bound.place().is_some_and(|it| is_uniform(&self.program.variables[it.variable]));
                (bound.cast(wide), is_uniform)
            }
            (None, Some((value, is_uniform))) => (self.below(value, iterations + 1), is_uniform),
            (None, None) => (Expr::number(wide, iterations as i128), true),
        };
        // A loop that tests at its end can go one step past its bound, or one below zero.
        let stride = self.choices.pick(&[1, 1, 1, 1, 2, 3]);
        let counts_down = ty.is_signed_integer() && self.choices.chance(25);
        let range = (if counts_down { least.min(0) - 2 * stride } else { 0 }, iterations as i128 + 2 * stride);
        let variable = self.add(Variable::local(ty), Some(range));
        let (read, zero) = (Expr::variable(variable, ty).cast(wide), Expr::number(wide, 0));
        let (is_inclusive, first) = (self.choices.chance(12), Expr::number(wide, self.choices.chance(12).into()));
        let (start, condition, symbol) = match counts_down {
            true => (bound, Expr::named(if is_inclusive { ">=" } else { ">" }, [read, zero]), "-"),
            false => (first, Expr::named(if is_inclusive { "<=" } else { "<" }, [read, bound]), "+"),
        };
        let (op, value) = (Some(ops::row(symbol, &[wide; 2])), Expr::number(wide, stride));
        let is_postfix = stride == 1 && self.choices.chance(50);
        let step = Expr::Assign(Box::new(Assignment { place: Place::of(variable), ty, op, value, is_postfix }));
        let declaration = Statement::Declare(variable, vec![start.cast(ty)]);
        Counter { variable, declaration, condition, step, iterations, is_uniform }
    }

    /// Declares the counter before its loop, so that it is still there afterwards.
    fn declare_counter(&mut self, counter: &Counter, context: &Context, block: &mut Vec<Statement>) {
        self.push(block, counter.declaration.clone());
        self.reserve_result(context);
        self.show(counter.variable, false);
    }

    fn loop_context(context: &Context, counter: &Counter) -> Context {
        Context {
            iterations: context.iterations * counter.iterations,
            can_break: true,
            can_continue: true,
            ..context.divergent()
        }
    }

    pub(super) fn counted_loop(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let mut counter = self.counter(context);
        let is_counter_kept = context.can_declare && self.statements_left > 4 && self.choices.chance(55);
        let kind = if is_counter_kept {
            self.choices.pick(&[LoopKind::For, LoopKind::While, LoopKind::Do])
        } else {
            LoopKind::For
        };
        let outer = self.visible.len();
        if is_counter_kept {
            self.declare_counter(&counter, context, block);
        } else {
            self.show(counter.variable, false);
        }
        self.spend(if kind == LoopKind::For { 1 } else { 2 });
        let mut inner = Self::loop_context(context, &counter);
        let can_converge = context.lanes != Together::Unknown && self.has_warp_operations();
        if let Some(mask) =
            self.mask(context).filter(|_| can_converge && self.choices.chance(self.policy.converged_loop_chance))
        {
            (inner.lanes, inner.can_return, inner.exit) = (context.lanes, false, None);
            if !counter.is_uniform {
                // All lanes stay until the last is done, so a counter can pass its own lane's bound.
                let (least, greatest) = self.ranges[counter.variable].unwrap_or_default();
                self.ranges[counter.variable] = Some((if least < 0 { least - greatest } else { 0 }, greatest));
                counter.condition = Expr::Warp(WarpOp::Any, vec![mask, counter.condition.cast(Ty::I32)]);
            }
        }
        self.last_variable = Some(counter.variable);
        // Outside a `for`, a `continue` would skip a step at the end of the body.
        let steps_first = kind != LoopKind::For && self.choices.chance(50);
        inner.can_continue = kind == LoopKind::For || steps_first;
        let is_empty = is_counter_kept && self.choices.chance(self.policy.empty_loop_chance);
        let (mut body, mut steps) = (Vec::new(), Vec::new());
        match () {
            _ if is_empty => {}
            // A loop that is one test of its counter can be split where the outcome changes.
            _ if self.choices.chance(self.policy.counter_test_chance / 2) => self.branch(&inner, &mut body),
            _ => body = self.block(&inner),
        }
        match kind {
            LoopKind::For => steps.push(counter.step),
            _ => body.insert(if steps_first { 0 } else { body.len() }, Statement::Evaluate(counter.step)),
        }
        self.visible.truncate(outer + usize::from(is_counter_kept));
        let start = if is_counter_kept { Vec::new() } else { vec![counter.declaration] };
        let counts = [Unroll::Fully, Unroll::By(1), Unroll::By(2), Unroll::By(3), Unroll::By(4)];
        let unroll = self.choices.pick_if(self.policy.unroll_chance, &counts);
        block.push(Statement::Loop(Box::new(Loop { kind, unroll, start, condition: counter.condition, steps, body })));
    }

    /// A jump under a condition, perhaps after an assignment.
    fn guarded(&mut self, condition: Expr, jump: Statement, block: &mut Vec<Statement>) {
        self.spend(2);
        let mut body = Vec::new();
        if self.statements_left > 0 && self.choices.chance(40) {
            self.assignment(&mut body);
        }
        body.push(jump);
        block.push(Statement::If(condition, body, Vec::new()));
    }

    pub(super) fn jump(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let jumps = [
            context.can_break.then_some(Statement::Break),
            context.can_continue.then_some(Statement::Continue),
            context.exit.map(Statement::Goto),
        ];
        let jump = self.choices.pick(&jumps.into_iter().flatten().collect::<Vec<_>>());
        let mut condition = self.condition(1);
        if let Some(mask) = self.mask(context) {
            // Lanes that are together must jump together.
            condition = Expr::Warp(self.choices.pick(&[WarpOp::All, WarpOp::Any]), vec![mask, condition.cast(Ty::I32)]);
        }
        self.guarded(condition, jump, block);
    }

    pub(super) fn early_return(&mut self, block: &mut Vec<Statement>) {
        let (condition, value) = (self.condition(1), self.result.map(|ty| self.any_value(ty)));
        self.may_have_returned |= self.result.is_none();
        self.guarded(condition, Statement::Return(value), block);
    }

    fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    pub(super) fn forward_goto(&mut self, context: &Context, block: &mut Vec<Statement>) {
        self.spend(1);
        let label = self.new_label();
        let inner = Context { can_declare: false, exit: Some(label), ..context.divergent() };
        let mut skipped = self.block(&inner);
        if !skipped.iter().any(|statement| statement.any(&|it| *it == Statement::Goto(label))) {
            let condition = self.condition(1);
            self.guarded(condition, Statement::Goto(label), block);
        }
        block.append(&mut skipped);
        block.push(Statement::Label(label));
    }

    pub(super) fn backward_goto(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let (counter, label) = (self.counter(context), self.new_label());
        self.declare_counter(&counter, context, block);
        self.spend(4);
        let inner =
            Context { can_declare: false, iterations: context.iterations * counter.iterations, ..context.divergent() };
        block.push(Statement::Label(label));
        block.extend(self.block(&inner));
        block.push(Statement::Evaluate(counter.step));
        block.push(Statement::If(counter.condition, vec![Statement::Goto(label)], Vec::new()));
    }

    pub(super) fn goto_into_loop(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let (counter, label) = (self.counter(context), self.new_label());
        self.declare_counter(&counter, context, block);
        self.spend(2);
        let entry = self.condition(1);
        self.guarded(entry, Statement::Goto(label), block);
        let inner = Self::loop_context(context, &counter);
        let mut body = self.block(&Context { can_declare: false, ..inner.clone() });
        body.push(Statement::Label(label));
        body.extend(self.block(&inner));
        let (condition, steps) = (counter.condition, vec![counter.step]);
        let repetition = Loop { kind: LoopKind::For, unroll: None, start: Vec::new(), condition, steps, body };
        block.push(Statement::Loop(Box::new(repetition)));
    }
}
