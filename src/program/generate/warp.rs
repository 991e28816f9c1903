//! Makes the statements in which lanes work together.

use super::memory::{SharedArray, Usage};
use super::{Context, Generator, Together};
use crate::number::Ty;
use crate::program::syntax::{Atomic, Expr, Part, Place, Statement, Variable, WARP, WarpOp};

impl Generator<'_, '_> {
    /// The mask of the lanes that are sure to be here.
    pub(super) fn mask(&self, context: &Context) -> Option<Expr> {
        match context.lanes {
            Together::All => Some(Expr::number(Ty::U32, -1)),
            Together::Masked(variable) => Some(Expr::variable(variable, Ty::U32)),
            Together::Unknown => None,
        }
    }

    pub(super) fn warp_operation(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let Some(mask) = self.mask(context) else { return };
        let is_whole_warp = context.lanes == Together::All;
        // Under a partial mask, only a plain shuffle can be sure to read a lane that is there.
        let is_possible = |op: &WarpOp| {
            op.least_arch() <= self.policy.arch
                && (is_whole_warp || !op.is_shuffle() || *op == WarpOp::Shuffle)
                && (context.can_declare || *op != WarpOp::MatchAll)
        };
        let mut ops: Vec<_> = WarpOp::ALL.into_iter().filter(is_possible).collect();
        if self.choices.chance(35) {
            ops.retain(|op| op.is_shuffle());
        }
        let op = self.choices.pick(&ops);
        let ty =
            Some(self.any_type().promoted()).filter(|ty| op.value_types().contains(ty)).unwrap_or(op.value_types()[0]);
        let value = match () {
            _ if op.is_vote() => self.condition(1).cast(ty),
            // Only ptxas knows what comes of a literal here, and learns it late.
            _ if self.choices.chance(30) => self.literal(ty),
            _ => self.value(ty, 1),
        };
        let value = if op.is_match() && self.choices.chance(50) { self.below(value, 2) } else { value };
        let mut args = vec![mask.clone(), value];
        if op.is_shuffle() && is_whole_warp {
            let width = self.choices.pick(&[WARP, WARP, WARP, 16, 8, 4, 2]);
            let source = Some(*self.index(width)).filter(|_| self.choices.chance(50));
            let source =
                source.unwrap_or_else(|| Expr::number(Ty::I32, 1 << self.choices.below(width.ilog2() as usize)));
            args.extend([source.cast(op.params(ty)[2]), Expr::number(Ty::I32, width as i128)]);
        } else if op.is_shuffle() {
            let first = Expr::named("-", [Expr::named("__ffs", [mask.cast(Ty::I32)]), Expr::number(Ty::I32, 1)]);
            args.extend([first, Expr::number(Ty::I32, WARP as i128)]);
        }
        // In a loop, the next round may then branch on the result.
        let tested = self.comparisons.last().and_then(|[left, _]| left.place()).map(|place| place.variable);
        let tested = tested.filter(|_| context.iterations > 1);
        let target = self.scalar(|_, it| it.is_writable && Some(it.variable) == tested);
        let target = target.or_else(|| self.scalar(|_, it| it.is_writable));
        if op == WarpOp::MatchAll {
            args.push(Expr::variable(self.declare_as(Expr::number(Ty::I32, 0), context, block), Ty::I32));
        }
        let result = Expr::Warp(op, args);
        let statement = match target {
            Some((variable, ty)) if !context.can_declare || self.choices.chance(60) => {
                Statement::assign(Place::of(variable), self.convert(result, ty))
            }
            _ if context.can_declare => {
                self.declare_as(result, context, block);
                return;
            }
            _ => self.store(result),
        };
        self.push(block, statement);
    }

    pub(super) fn masked_branch(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let Some(outer) = self.mask(context) else { return };
        let (condition, mask) = (self.condition(1), self.add(Variable::local(Ty::U32), None));
        let ballot = Expr::Warp(WarpOp::Ballot, vec![outer, condition.clone().cast(Ty::I32)]);
        self.push(block, Statement::Declare(mask, vec![ballot]));
        self.spend(1);
        let inner = Context { lanes: Together::Masked(mask), ..context.divergent() };
        let (visible, mut body) = (self.visible.len(), Vec::new());
        self.warp_operation(&Context { can_declare: false, ..inner.clone() }, &mut body);
        if self.statements_left > 0 && self.choices.chance(50) {
            let rest = self.block(&inner);
            body = if self.may_have_returned || self.choices.chance(50) { [body, rest] } else { [rest, body] }.concat();
        }
        self.visible.truncate(visible);
        block.push(Statement::If(condition, body, Vec::new()));
    }

    fn barrier(&mut self) -> Statement {
        self.choices.pick(&[Statement::SyncThreads, Statement::SyncWarp(Expr::number(Ty::U32, -1))])
    }

    /// Between two barriers, lanes use the shared array in another way. Nothing may jump past the second.
    pub(super) fn exchange(&mut self, context: &Context, block: &mut Vec<Statement>) {
        let Some(outer @ SharedArray { variable, .. }) = self.shared else { return };
        let ty = self.program.variables[variable].element.fields()[0].ty;
        let atomics: Vec<_> = Atomic::ALL.into_iter().filter(|atomic| atomic.types().contains(&ty)).collect();
        let usage = match self.choices.pick_if(self.policy.atomic_chance, &atomics) {
            Some(atomic) => Usage::Atomic(atomic),
            None if self.choices.chance(60) => Usage::ReadOnly,
            None => Usage::Exclusive(self.choices.between(1, WARP as i128 - 1) as u32),
        };
        self.spend(2);
        block.push(self.barrier());
        self.shared = Some(SharedArray { variable, usage });
        let first = match (self.shared_element(true), self.shared_element(false), self.scalar(|_, it| it.is_writable)) {
            (Some((place, _)), ..) => Statement::assign(place, self.any_value(ty)),
            (_, Some((place, _)), Some((target, to))) => {
                Statement::assign(Place::of(target), self.convert(Expr::Read(place, ty), to))
            }
            (_, Some((place, _)), None) => self.store(Expr::Read(place, ty)),
            _ => self.atomic_statement().unwrap_or(Statement::SyncThreads),
        };
        self.push(block, first);
        if self.statements_left > 0 && self.choices.chance(50) {
            let (can_break, can_continue, can_return, can_declare) = (false, false, false, false);
            block.extend(self.block(&Context {
                can_break,
                can_continue,
                can_return,
                can_declare,
                exit: None,
                ..context.nested()
            }));
        }
        self.shared = Some(outer);
        block.push(self.barrier());
    }

    fn atomic_statement(&mut self) -> Option<Statement> {
        let SharedArray { variable, usage: Usage::Atomic(atomic) } = self.shared? else { return None };
        let count = self.choices.pick(&[1, 4, WARP]);
        let index = if count == 1 { Box::new(Expr::number(Ty::I32, 0)) } else { self.index(count) };
        let ty = self.program.variables[variable].element.fields()[0].ty;
        let value = if self.choices.chance(35) { self.two_valued(ty, 0) } else { self.second_operand(ty, 1) };
        Some(Statement::Atomic(atomic, Place { variable, index: Some(index), part: Part::Whole }, value))
    }

    /// Where atomics are allowed, one takes the place of half of the assignments. Says whether it added one.
    pub(super) fn atomic(&mut self, block: &mut Vec<Statement>) -> bool {
        let is_wanted = self.shared.is_some() && self.choices.chance(50);
        is_wanted.then(|| self.atomic_statement()).flatten().map(|atomic| self.push(block, atomic)).is_some()
    }
}
