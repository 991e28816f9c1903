//! The last steps for an idiom or a deep shape: instructions in place of operators, and the binding of its variables.

use super::draft::{Draft, before_cast, bits_of, is_integer_cast, is_shift_count, is_word, size};
use super::menu::{Menu, is_instruction};
use super::{constants, limits, mutate, probes};
use crate::expr::lang::{Binding, Case, Expr, Leaf, Rows};
use crate::ops::Op;
use fastrand::Rng;

const MOST_OPERATIONS: usize = 16;
const MOST_VARIABLES: usize = 5;

/// What it takes to compile a case, in units of one exact operation.
pub fn cost(case: &Case) -> usize {
    case.expr.ops().filter(|op| !is_integer_cast(op)).map(Op::compile_cost).sum::<usize>().max(1)
}

struct Respelling<'a> {
    menu: &'a Menu,
    draft: Draft,
    percent: u8,
    /// Equal subtrees are spelt alike, so that they stay one value.
    done: Vec<(&'a Expr, Expr)>,
}

impl<'a> Respelling<'a> {
    fn of(&mut self, node: &'a Expr, rng: &mut Rng) -> Option<Expr> {
        let Expr::Apply(op, args) = node else { return Some(node.clone()) };
        if let Some((_, new)) = self.done.iter().find(|(old, _)| *old == node) {
            return Some(new.clone());
        }
        let only_changes_sign = is_integer_cast(op) && bits_of(op.params[0]) == op.result.width();
        let is_chosen = rng.u8(..100) < self.percent && !is_instruction(op) && !only_changes_sign;
        let narrow = self.narrow_operation(node).filter(|_| is_chosen).and_then(|inner| {
            Some((constants::one_of(self.menu.instructions_for(inner.op()?, true), rng)?, inner.args()))
        });
        let same = if is_chosen { constants::one_of(self.menu.instructions_for(op, false), rng) } else { None };
        let (op, args) = narrow.unwrap_or((same.unwrap_or(op), args));
        let args: Vec<Expr> = args.iter().map(|arg| self.of(arg, rng)).collect::<Option<_>>()?;
        let new = self.draft.apply(op, args)?;
        let new = self.draft.converted(new, node.ty())?;
        self.done.push((node, new.clone()));
        Some(new)
    }

    /// The operation of a node that is C++'s way to work in 16 bits: on extended operands, with its result cut.
    fn narrow_operation(&self, node: &'a Expr) -> Option<&'a Expr> {
        let mut inner = node;
        while let Some(operand) = before_cast(inner).filter(|_| node.ty().width() == 16) {
            inner = operand;
        }
        let op = inner.op().filter(|op| !is_integer_cast(op) && bits_of(node.ty()) <= 16)?;
        let is_narrow = |(param, mut arg): (usize, &Expr)| {
            while let Some(operand) = before_cast(arg).filter(|_| arg.ty().width() > 16) {
                arg = operand;
            }
            is_shift_count(op, param) || arg.ty().width() <= 16 || self.draft.value_of(arg).is_some()
        };
        let is_wide = op.params.iter().any(|&ty| is_word(ty) && ty.width() == 32);
        (is_wide && op.params.iter().all(|ty| ty.is_integer()) && inner.args().iter().enumerate().all(is_narrow))
            .then_some(inner)
    }
}

/// The case with about `percent` of its operations as PTX instructions, which nvcc's optimiser cannot rewrite.
pub fn respelled(case: &Case, menu: &Menu, percent: u8, rng: &mut Rng) -> Option<Case> {
    let mut respelling = Respelling { menu, draft: Draft::of(case), percent, done: Vec::new() };
    let expr = respelling.of(&case.expr, rng)?;
    Some(respelling.draft.finish(&expr))
}

/// The case ready to be bound: defined on most inputs, and within the menu. `None` if it cannot be made so.
pub fn usable(case: Case, menu: &Menu, rng: &mut Rng) -> Option<Case> {
    let variables = case.leaves.iter().filter(|leaf| leaf.value.is_none()).count();
    if case.expr.op().is_none() || size(&case.expr) > MOST_OPERATIONS || !(1..=MOST_VARIABLES).contains(&variables) {
        return None;
    }
    let percents: &[u8] = match case.expr.ops().any(is_instruction) {
        _ if !menu.has_instructions => &[0],
        false if menu.topic.own_types().is_empty() => &[50, 100, 100],
        _ => &[0, 0, 50, 100],
    };
    let case = match constants::one_of(percents, rng)? {
        0 => case,
        percent => respelled(&case, menu, percent, rng)?,
    };
    probes::defined(case, rng).filter(|case| menu.allows(case) && mutate::is_safe_to_run(case))
}

/// Most variables are loaded, and some are kernel parameters. Without a GPU only what is folded can be judged, so
/// they become literals, with values that put an inner result on a limit.
pub fn bound(mut case: Case, runs_code: bool, rng: &mut Rng) -> Case {
    if !runs_code {
        let probes: Rows = probes::rows(&case, rng).into_iter().collect();
        let rows = limits::rows(&case, &probes, 4, rng).into_iter().chain(probes.iter());
        let row = rows.into_iter().find(|row| crate::expr::oracle::nominal(&case.expr, row).is_some());
        case.leaves = row.unwrap_or(probes.at(0)).into_iter().map(Leaf::literal).collect();
        return case;
    }
    let percent = [0, 0, 0, 0, 0, 0, 0, 0, 50, 100][rng.usize(..10)];
    for leaf in case.leaves.iter_mut().filter(|leaf| leaf.value.is_none()) {
        leaf.binding = if rng.u8(..100) < percent { Binding::Parameter } else { Binding::Memory };
    }
    case
}
