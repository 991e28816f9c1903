//! Turns a program without loops and with one output into one expression, which the expression oracle can judge.

use super::ProgramCase;
use super::run::has_unsequenced_effects;
use super::syntax::{Expr, Extent, Program, Statement, Storage, cast_row};
use crate::expr::lang::{self, Binding, Case, Leaf};
use crate::number::{Ty, Value};
use crate::ops::{self, Reference};

/// A local that is used twice is written out twice, so an expression can grow much larger than its program.
const MOST_NODES: usize = 500;

impl ProgramCase {
    /// The one output of one lane as an expression on that lane's inputs. A branch becomes `?:`.
    pub fn as_expression(&self, lane: usize) -> Option<Case> {
        self.output_as_expression(only_output(&self.program)?, lane)
    }

    /// The same for one of several outputs.
    pub(super) fn output_as_expression(&self, output: usize, lane: usize) -> Option<Case> {
        let leaf = |index: usize| {
            let variable = &self.program.variables[index];
            let value = self.inputs[index].get(if variable.extent == Extent::PerLane { lane } else { 0 })?;
            let is_parameter = variable.storage == Storage::Parameter;
            Some(Leaf::fixed(*value, if is_parameter { Binding::Parameter } else { Binding::Memory }))
        };
        let index = Leaf::fixed(Value::from_rank(Ty::U32, lane as i128), Binding::Memory);
        inlined(&self.program, output, &leaf, Some(index)).map(|(expr, leaves)| Case::new(&expr, &leaves))
    }
}

/// The variable, if there is no other output.
pub fn only_output(program: &Program) -> Option<usize> {
    let [(output, _)] = program.stored_in(Storage::Output).collect::<Vec<_>>()[..] else { return None };
    Some(output)
}

/// The expression and its leaves. Those start with one for each variable, and `leaf` gives those of the inputs.
pub fn inlined(
    program: &Program,
    output: usize,
    leaf: &dyn Fn(usize) -> Option<Leaf>,
    lane: Option<Leaf>,
) -> Option<(lang::Expr, Vec<Leaf>)> {
    if has_unsequenced_effects(program) {
        return None;
    }
    let (mut leaves, mut values) = (Vec::new(), Vec::new());
    for (index, variable) in program.variables.iter().enumerate() {
        let ty = variable.scalar_type().filter(|_| variable.storage != Storage::Shared)?;
        let given = leaf(index).filter(|_| variable.is_given());
        leaves.push(given.unwrap_or(Leaf::open(ty, Binding::Memory)));
        values.push(given.map(|_| lang::Expr::Leaf(index, ty)));
    }
    let lane = lane.map(|leaf| leaf.added_to(&mut leaves));
    let mut inliner = Inliner { output, lane, leaves, values, path: Vec::new(), results: Vec::new() };
    if inliner.block(&program.body)? {
        inliner.finish()?;
    }
    // Every path ends in one of the results, so the last needs no condition.
    let (_, last) = inliner.results.pop()?;
    let chosen = inliner.results.into_iter().rev().try_fold(last, |later, (path, result)| {
        let reached = path.into_iter().reduce(|a, b| lang::Expr::Apply(ops::row("&&", &[Ty::Bool; 2]), vec![a, b]))?;
        selected(reached, result, later)
    });
    Some((chosen?, inliner.leaves))
}

fn applied(op: &'static ops::Op, args: Vec<lang::Expr>) -> Option<lang::Expr> {
    Some(lang::Expr::Apply(op, args)).filter(|expr| expr.nodes().count() <= MOST_NODES)
}

fn selected(condition: lang::Expr, yes: lang::Expr, no: lang::Expr) -> Option<lang::Expr> {
    if yes == no {
        return Some(yes);
    }
    applied(ops::spelled("?:").find(|op| op.result == yes.ty())?, vec![condition, yes, no])
}

fn cast(expr: lang::Expr, ty: Ty) -> Option<lang::Expr> {
    if expr.ty() == ty { Some(expr) } else { applied(cast_row(expr.ty(), ty)?, vec![expr]) }
}

struct Inliner {
    output: usize,
    lane: Option<lang::Expr>,
    leaves: Vec<Leaf>,
    /// What each variable holds. `None` while it may have no value.
    values: Vec<Option<lang::Expr>>,
    /// The conditions of the enclosing branches.
    path: Vec<lang::Expr>,
    /// The output at each `return`, with the conditions that lead there.
    results: Vec<(Vec<lang::Expr>, lang::Expr)>,
}

impl Inliner {
    fn finish(&mut self) -> Option<()> {
        self.results.push((self.path.clone(), self.values[self.output].clone()?));
        Some(())
    }

    /// Says whether control can reach the end of the block.
    fn block(&mut self, block: &[Statement]) -> Option<bool> {
        for statement in block {
            match statement {
                Statement::Declare(variable, values) => {
                    self.values[*variable] = if let [value] = &values[..] { Some(self.expr(value)?) } else { None };
                }
                Statement::Evaluate(expr) => drop(self.expr(expr)?),
                Statement::Return(None) => return self.finish().map(|()| false),
                Statement::If(condition, yes, no) if self.branch(condition, yes, no)? => {}
                Statement::If(..) => return Some(false),
                _ => return None,
            }
        }
        Some(true)
    }

    fn branch(&mut self, condition: &Expr, yes: &[Statement], no: &[Statement]) -> Option<bool> {
        let condition = self.expr(condition)?;
        let before = self.values.clone();
        self.path.push(condition.clone());
        let yes_goes_on = self.block(yes)?;
        let after_yes = std::mem::replace(&mut self.values, before);
        *self.path.last_mut()? = applied(ops::row("!", &[Ty::Bool]), vec![condition.clone()])?;
        let no_goes_on = self.block(no)?;
        self.path.pop();
        for (value, yes) in self.values.iter_mut().zip(after_yes).filter(|_| yes_goes_on) {
            *value = match (yes, value.take()) {
                (yes, _) if !no_goes_on => yes,
                (Some(yes), Some(no)) => Some(selected(condition.clone(), yes, no)?),
                _ => None,
            };
        }
        Some(yes_goes_on || no_goes_on)
    }

    fn expr(&mut self, expr: &Expr) -> Option<lang::Expr> {
        match expr {
            Expr::Literal(value) => Some(Leaf::literal(*value).added_to(&mut self.leaves)),
            Expr::Lane => self.lane.clone(),
            Expr::Read(place, _) if place.is_whole_variable() => self.values[place.variable].clone(),
            Expr::Apply(op, args) => {
                let is_conditional = matches!(op.reference, Reference::Select | Reference::ShortCircuit(_));
                if is_conditional && args[1..].iter().any(|arg| arg.any(&|node| node.target().is_some())) {
                    return None;
                }
                applied(op, args.iter().map(|arg| self.expr(arg)).collect::<Option<_>>()?)
            }
            Expr::Assign(it) if it.place.is_whole_variable() => {
                let (old, mut new) = (self.values[it.place.variable].clone(), self.expr(&it.value)?);
                if let Some(op) = it.op {
                    new = cast(applied(op, vec![cast(old.clone()?, op.params[0])?, new])?, it.ty)?;
                }
                self.values[it.place.variable] = Some(new.clone());
                if it.is_postfix { old } else { Some(new) }
            }
            _ => None,
        }
    }
}
