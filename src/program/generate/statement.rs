//! Chooses statements, and makes those that set variables and outputs.

use super::policy::StatementKind;
use super::{Context, Generator, Together};
use crate::expr::lang::typing;
use crate::number::Ty;
use crate::program::syntax::{Assignment, Expr, Extent, Place, Statement, Storage, Variable};

/// The most statements that a construct needs beside its blocks. With fewer left, none is started.
const FRAME_STATEMENTS: usize = 3;

impl Generator<'_, '_> {
    /// Adds at least one statement to a block.
    pub(super) fn statement(&mut self, context: &Context, block: &mut Vec<Statement>) {
        use StatementKind::*;
        let context = &Context {
            lanes: if self.may_have_returned { Together::Unknown } else { context.lanes },
            ..context.clone()
        };
        let can_nest = context.nesting < self.policy.most_nesting && self.statements_left > 1;
        let has_room = can_nest && context.can_declare && self.statements_left > FRAME_STATEMENTS;
        let can_repeat = context.iterations * 2 <= self.policy.most_nested_iterations;
        let is_possible = |kind: StatementKind| match kind {
            Assign | Copy | Memcpy | Splice => true,
            Output => self.result.is_none(),
            Declare => context.can_declare && self.statements_left > 1,
            DeclareAggregate => context.can_declare && self.statements_left > FRAME_STATEMENTS,
            Branch | KnownValue => can_nest,
            Flag => has_room,
            Switch => can_nest && self.statements_left > FRAME_STATEMENTS,
            Loop => can_nest && can_repeat,
            Jump => self.statements_left > 1 && (context.can_break || context.can_continue || context.exit.is_some()),
            Return => self.statements_left > 1 && context.can_return,
            ForwardGoto => has_room,
            Sum => can_nest && can_repeat && context.can_declare,
            BackwardGoto | GotoIntoLoop => has_room && can_repeat,
            WarpOperation => context.lanes != Together::Unknown,
            MaskedBranch => has_room && context.lanes != Together::Unknown,
            Exchange => has_room && context.lanes == Together::All && self.shared.is_some(),
        };
        let mut possible: Vec<_> =
            self.policy.statements.iter().copied().filter(|(kind, _)| is_possible(*kind)).collect();
        // A summing loop mostly adds.
        possible.extend((!self.terms.is_empty()).then(|| (Assign, possible.iter().map(|it| 2 * it.1).sum())));
        let before = block.len();
        match self.choices.weighted(&possible) {
            Assign => {}
            Declare => self.declare(context, block),
            Output => self.output(block),
            Branch => self.branch(context, block),
            KnownValue => self.known_value(block),
            Flag => self.flag(context, block),
            Switch => self.switch(context, block),
            Loop => self.counted_loop(context, block),
            Sum => self.summing_loop(context, block),
            Splice => self.splice(block),
            Jump => self.jump(context, block),
            Return => self.early_return(block),
            ForwardGoto => self.forward_goto(context, block),
            BackwardGoto => self.backward_goto(context, block),
            GotoIntoLoop => self.goto_into_loop(context, block),
            DeclareAggregate => self.declare_aggregate(context, block),
            Copy => self.copy(block),
            Memcpy => self.memcpy(block),
            WarpOperation => self.warp_operation(context, block),
            MaskedBranch => self.masked_branch(context, block),
            Exchange => self.exchange(context, block),
        }
        // Some kinds add nothing when there is no variable that suits them.
        if block.len() == before {
            self.assignment(block);
        }
    }

    pub(super) fn push(&mut self, block: &mut Vec<Statement>, statement: Statement) {
        self.spend(1);
        block.push(statement);
    }

    /// A short block in a scope of its own. What it declares is merged into an outer variable at its end.
    pub(super) fn block(&mut self, context: &Context) -> Vec<Statement> {
        let (outer, mut block) = (self.visible.len(), Vec::new());
        for number in 0..=self.choices.below(self.policy.most_block_statements) {
            if number == 0 || self.statements_left > 0 {
                self.statement(context, &mut block);
            }
        }
        if self.visible.len() > outer {
            let outside = |this: &Self, it: &super::Visible| {
                it.is_writable && this.visible[..outer].iter().any(|own| own.variable == it.variable)
            };
            if let Some((variable, ty)) = self.scalar(outside) {
                let summary = self.summary(ty, outer);
                let merged = self.merged(Expr::variable(variable, ty), summary);
                self.push(&mut block, Statement::assign(Place::of(variable), merged));
            }
        }
        self.visible.truncate(outer);
        block
    }

    /// A value that depends on both, which have the same type.
    fn merged(&mut self, first: Expr, second: Expr) -> Expr {
        let ty = first.ty();
        match ty {
            Ty::F32 => Expr::named("__fadd_rn", [first, second]),
            Ty::F64 => Expr::named("__dadd_rn", [first, second]),
            _ => {
                let symbol = self.choices.pick(&["^", "+", "-"]);
                self.without_overflow(symbol, [first, second].map(|it| it.cast(ty.promoted()))).cast(ty)
            }
        }
    }

    /// A value that depends on each visible local from the `first` on, so that none of them is dead.
    pub(super) fn summary(&mut self, ty: Ty, first: usize) -> Expr {
        let mut summary = None;
        for position in first..self.visible.len() {
            let read = self.read_of(self.visible[position].variable);
            let read = self.convert(read, ty);
            summary = Some(match summary {
                Some(earlier) => self.merged(earlier, read),
                None => read,
            });
        }
        summary.unwrap_or_else(|| self.literal(ty))
    }

    fn new_value(&mut self, ty: Ty) -> Expr {
        if self.choices.chance(self.policy.literal_value_chance) { self.literal(ty) } else { self.any_value(ty) }
    }

    /// Counts the statement that will store an outermost local of the kernel at the end.
    pub(super) fn reserve_result(&mut self, context: &Context) {
        self.spend(usize::from(context.nesting == 0 && self.result.is_none()));
    }

    pub(super) fn declare(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let ty = self.any_type();
        let value = self.new_value(ty);
        self.declare_as(value, context, block);
    }

    pub(super) fn declare_as(&mut self, value: Expr, context: &Context, block: &mut Vec<Statement>) -> usize {
        let variable = self.add(Variable::local(value.ty()), None);
        self.push(block, Statement::Declare(variable, vec![value]));
        self.reserve_result(context);
        self.show(variable, true);
        self.last_variable = Some(variable);
        variable
    }

    pub(super) fn assignment(&mut self, block: &mut Vec<Statement>) {
        if self.atomic(block) || self.term(block) {
            return;
        }
        let target = match self.choices.weighted(&self.policy.leaves) {
            super::policy::LeafKind::Part => self.part(true),
            super::policy::LeafKind::Byte => self.byte(true).map(|place| (place, Ty::U8)),
            _ => None,
        };
        let target =
            target.or_else(|| self.scalar(|_, it| it.is_writable).map(|(variable, ty)| (Place::of(variable), ty)));
        let Some((place, ty)) = target else { return self.output(block) };
        let old = Expr::Read(place.clone(), ty);
        let assignment = if !self.choices.chance(self.policy.compound_assignment_chance) {
            let value = Some(self.new_value(ty)).filter(|value| *value != old).unwrap_or_else(|| self.literal(ty));
            Expr::assign(place, value)
        } else if ty.is_float() {
            let value = self.any_value(ty);
            Expr::assign(place, self.merged(old, value))
        } else {
            self.compound_assignment(place, ty)
        };
        self.push(block, Statement::Evaluate(assignment));
    }

    pub(super) fn compound_assignment(&mut self, place: Place, ty: Ty) -> Expr {
        let symbol = Some(self.choices.weighted(&self.policy.operators)).filter(|it| !matches!(*it, "~" | "negate"));
        let (symbol, wide) = (symbol.unwrap_or("+"), ty.promoted());
        let args = [Expr::Read(place.clone(), ty).cast(wide), self.right_operand(symbol, wide, self.policy.most_depth)];
        match typing::operator(symbol, &[ty, args[1].ty()]).ok().filter(|op| self.cannot_overflow(op, &args)) {
            Some(op) => {
                let [_, value] = args;
                Expr::Assign(Box::new(Assignment { place, ty, op: Some(op), value, is_postfix: false }))
            }
            None => Expr::assign(place, self.without_overflow(symbol, args).cast(ty)),
        }
    }

    /// The statement that writes a value to a new output.
    pub(super) fn store(&mut self, value: Expr) -> Statement {
        let output = self.add(Variable::scalar(Storage::Output, value.ty(), Extent::PerLane), None);
        Statement::assign(Place::of(output), value)
    }

    pub(super) fn output(&mut self, block: &mut Vec<Statement>) {
        let ty = self.any_type();
        let value = if self.choices.chance(50) { self.any_variable() } else { self.any_value(ty) };
        let store = self.store(value);
        self.push(block, store);
    }

    /// Writes each outermost local to an output.
    pub(super) fn store_results(&mut self, block: &mut Vec<Statement>) {
        for visible in self.visible.clone() {
            let variable = self.program.variables[visible.variable].clone();
            match variable.scalar_type() {
                _ if variable.storage != Storage::Local => {}
                Some(ty) => block.push(self.store(Expr::variable(visible.variable, ty))),
                None => block.push(self.store_aggregate(visible.variable)),
            }
        }
        block.extend(self.store_shared());
    }
}
